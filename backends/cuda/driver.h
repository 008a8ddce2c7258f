/* The CUDA driver, found at run time, so that the module loads without one and can say so. */
#ifndef EG_CUDA_DRIVER_H
#define EG_CUDA_DRIVER_H

#include "device/backend.h"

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
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)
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

/* Calls the driver, and is the status. */
#define DRIVER(why, function, ...) driver_check(driver.function(__VA_ARGS__), #function, why)

/* Sets a table's function pointers from a library. Returns NULL, or the name of one that it lacks.
 */
struct symbol {
    const char *name;
    void *pointer; /* to the function pointer */
};
const char *find_symbols(void *library, const struct symbol *symbols, size_t count);

#define QUOTED(name) #name

#endif
