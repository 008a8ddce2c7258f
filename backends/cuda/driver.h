/* The CUDA driver, found at run time, so that the module loads without one and can say so. */
#ifndef EG_CUDA_DRIVER_H
#define EG_CUDA_DRIVER_H

#include "device/backend.h"
#include "gpu/symbols.h"

#include <cuda.h>

/* cuda.h maps some of these names to versioned ones, which are the same in toolkits 12 and 13. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                    \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuDeviceGetCount) X(cuDeviceGet)       \
    X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) \
    X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuStreamCreate)      \
    X(cuStreamDestroy) X(cuStreamSynchronize) X(cuEventCreate) X(cuEventDestroy)               \
    X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) X(cuMemAlloc) X(cuMemFree)          \
    X(cuMemAllocHost) X(cuMemFreeHost) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)               \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)           \
    X(cuPointerGetAttributes) X(cuStreamWaitEvent) X(cuGraphCreate) X(cuGraphDestroy)          \
    X(cuGraphAddKernelNode) X(cuGraphInstantiate) X(cuGraphExecKernelNodeSetParams)            \
    X(cuGraphLaunch) X(cuGraphExecDestroy)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration */
#define FUNCTION_POINTER(name) __typeof__(name) *name;

extern struct driver {
    DRIVER_FUNCTIONS(FUNCTION_POINTER)
    int version; /* 1000 * major + 10 * minor */
} driver;

/* Loads and initialises the driver, once. */
eg_status driver_start(struct message *why);

eg_status driver_check(CUresult result, const char *call, struct message *why);

/* Calls a driver function, and evaluates to an eg_status. */
#define DRIVER(why, function, ...) driver_check(driver.function(__VA_ARGS__), #function, why)

/* toolkit.c: the major version of the newest toolkit whose libraries suit both that driver and us.
 */
int newest_toolkit(int driver_version);

/* Opens the newest libSTEM that suits: on the loader's path, in CUDA_HOME, or in a Python
 * environment. May be NULL. */
void *open_toolkit_library(const char *stem, int driver_version);

#define QUOTED(name) #name

#endif
