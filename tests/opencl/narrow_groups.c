/* Preloaded, this makes an OpenCL driver allow each kernel only a small group, as a GPU that is
 * short of registers does. The limits differ, so that a summary and its command disagree. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <dlfcn.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static size_t limit_of(cl_kernel kernel)
{
    char name[64] = "";
    (void)clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    return strstr(name, "sum_") ? 16 : strstr(name, "argmax_") ? 4 : 96;
}

EXPORTED cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                         cl_kernel_work_group_info property, size_t size,
                                         void *value, size_t *size_used)
{
    cl_int code = REAL(clGetKernelWorkGroupInfo)(kernel, device, property, size, value, size_used);
    if (code == CL_SUCCESS && property == CL_KERNEL_WORK_GROUP_SIZE && value)
        *(size_t *)value = limit_of(kernel);
    return code;
}

EXPORTED cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                                       const size_t *offset, const size_t *items,
                                       const size_t *group, cl_uint wait_count,
                                       const cl_event *waits, cl_event *event)
{
    if (group && *group > limit_of(kernel))
        return CL_INVALID_WORK_GROUP_SIZE;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, items, group, wait_count,
                                        waits, event);
}
