/* The program's own definitions come before those of the ICD loader. */
#include "driver.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(function) *)dlsym(loader, #function))

static void *loader;
static _Atomic long live_objects;

void watch_driver(void)
{
    loader = dlopen("libOpenCL.so.1", RTLD_NOW);
}

long count_live_objects(void)
{
    return live_objects;
}

static void *counted(void *object)
{
    live_objects += !!object;
    return object;
}

static void *failure(cl_int code, cl_int *errcode_ret)
{
    if (errcode_ret)
        *errcode_ret = code;
    return NULL;
}

/* The specification allows either error. */
EXPORTED cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                               cl_int *errcode_ret)
{
    static unsigned turn;
    return refuses(ALLOCATION)
               ? failure(turn++ % 3 ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES,
                         errcode_ret)
               : counted(REAL(clCreateBuffer)(context, flags, size, host_ptr, errcode_ret));
}

EXPORTED cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags,
                                  cl_buffer_create_type buffer_create_type,
                                  const void *buffer_create_info, cl_int *errcode_ret)
{
    return refuses(ALLOCATION) ? failure(CL_MEM_OBJECT_ALLOCATION_FAILURE, errcode_ret)
                               : counted(REAL(clCreateSubBuffer)(buffer, flags, buffer_create_type,
                                                                 buffer_create_info, errcode_ret));
}

EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                              const char **strings, const size_t *lengths,
                                              cl_int *errcode_ret)
{
    return counted(REAL(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret));
}

EXPORTED cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                              const cl_device_id *device_list,
                                              const size_t *lengths, const unsigned char **binaries,
                                              cl_int *binary_status, cl_int *errcode_ret)
{
    return counted(REAL(clCreateProgramWithBinary)(context, num_devices, device_list, lengths,
                                                   binaries, binary_status, errcode_ret));
}

EXPORTED cl_int clBuildProgram(cl_program program, cl_uint num_devices,
                               const cl_device_id *device_list, const char *options,
                               void (*pfn_notify)(cl_program, void *), void *user_data)
{
    return refuses(COMPILATION) ? CL_BUILD_PROGRAM_FAILURE
                                : REAL(clBuildProgram)(program, num_devices, device_list, options,
                                                       pfn_notify, user_data);
}

EXPORTED cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    return refuses(LOAD) ? failure(CL_OUT_OF_RESOURCES, errcode_ret)
                         : counted(REAL(clCreateKernel)(program, kernel_name, errcode_ret));
}

EXPORTED cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel,
                                       cl_uint work_dim, const size_t *global_work_offset,
                                       const size_t *global_work_size,
                                       const size_t *local_work_size,
                                       cl_uint num_events_in_wait_list,
                                       const cl_event *event_wait_list, cl_event *event)
{
    return refuses(LAUNCH)
               ? CL_OUT_OF_RESOURCES
               : REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                              global_work_size, local_work_size,
                                              num_events_in_wait_list, event_wait_list, event);
}

EXPORTED cl_int clEnqueueWriteBuffer(cl_command_queue command_queue, cl_mem buffer,
                                     cl_bool blocking_write, size_t offset, size_t size,
                                     const void *ptr, cl_uint num_events_in_wait_list,
                                     const cl_event *event_wait_list, cl_event *event)
{
    return refuses(TRANSFER)
               ? CL_OUT_OF_RESOURCES
               : REAL(clEnqueueWriteBuffer)(command_queue, buffer, blocking_write, offset, size,
                                            ptr, num_events_in_wait_list, event_wait_list, event);
}

EXPORTED cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer,
                                    cl_bool blocking_read, size_t offset, size_t size, void *ptr,
                                    cl_uint num_events_in_wait_list,
                                    const cl_event *event_wait_list, cl_event *event)
{
    return refuses(TRANSFER)
               ? CL_OUT_OF_RESOURCES
               : REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read, offset, size, ptr,
                                           num_events_in_wait_list, event_wait_list, event);
}

EXPORTED cl_int clEnqueueMarkerWithWaitList(cl_command_queue command_queue,
                                            cl_uint num_events_in_wait_list,
                                            const cl_event *event_wait_list, cl_event *event)
{
    const cl_int code = REAL(clEnqueueMarkerWithWaitList)(command_queue, num_events_in_wait_list,
                                                          event_wait_list, event);
    live_objects += event && code == CL_SUCCESS;
    return code;
}

EXPORTED cl_int clReleaseEvent(cl_event event)
{
    live_objects--;
    return REAL(clReleaseEvent)(event);
}

/* Nothing may depend on it. */
EXPORTED cl_int clFlush(cl_command_queue command_queue)
{
    (void)command_queue;
    return CL_OUT_OF_RESOURCES;
}

EXPORTED cl_int clReleaseMemObject(cl_mem memobj)
{
    live_objects--;
    return REAL(clReleaseMemObject)(memobj);
}

EXPORTED cl_int clReleaseProgram(cl_program program)
{
    live_objects--;
    return REAL(clReleaseProgram)(program);
}

EXPORTED cl_int clReleaseKernel(cl_kernel kernel)
{
    live_objects--;
    return REAL(clReleaseKernel)(kernel);
}
