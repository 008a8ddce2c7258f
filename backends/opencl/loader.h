/* OpenCL's ICD loader, found at run time. A module that linked it could not go in a wheel, which
 * would have to bring a copy that may not know where this machine's drivers are. */
#ifndef EG_OPENCL_LOADER_H
#define EG_OPENCL_LOADER_H

#include "device/backend.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* clang-format off */
#define LOADER_FUNCTIONS(X)                                                                    \
    X(clBuildProgram) X(clCreateBuffer) X(clCreateCommandQueue) X(clCreateContext)             \
    X(clCreateKernel) X(clCreateProgramWithBinary) X(clCreateProgramWithSource)                \
    X(clCreateSubBuffer) X(clEnqueueBarrierWithWaitList) X(clEnqueueMarkerWithWaitList)        \
    X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clEnqueueWriteBuffer) X(clFinish)       \
    X(clFlush) X(clGetCommandQueueInfo) X(clGetDeviceIDs) X(clGetDeviceInfo) X(clGetEventInfo) \
    X(clGetKernelInfo) X(clGetKernelWorkGroupInfo) X(clGetMemObjectInfo) X(clGetPlatformIDs)   \
    X(clGetPlatformInfo) X(clGetProgramBuildInfo) X(clGetProgramInfo) X(clReleaseCommandQueue) \
    X(clReleaseContext) X(clReleaseEvent) X(clReleaseKernel) X(clReleaseMemObject)             \
    X(clReleaseProgram) X(clRetainMemObject) X(clSetKernelArg) X(clWaitForEvents)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define FUNCTION_POINTER(name) __typeof__(name) *name;

extern struct loader {
    LOADER_FUNCTIONS(FUNCTION_POINTER)
} loader;

/* Fills `loader`, once. */
eg_status loader_start(struct message *why);

#endif
