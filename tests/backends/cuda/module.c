/* The emulator's modules and launches. */
#include "emulator.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct CUmod_st {
    int file; /* stays open, since the loader tells libraries apart by their paths */
    void *library;
};

enum { PARAMETER_ALIGNMENT = 16 };

struct launch {
    int holders;
    struct kernel *kernel;
    struct index3 grid;
    unsigned threads;
    alignas(PARAMETER_ALIGNMENT) unsigned char parameters[];
};

struct launches {
    struct operation operation;
    size_t count;
    struct launch *of[];
};

static size_t parameter_room(const struct kernel *kernel, int parameter)
{
    return ((size_t)kernel->parameter_sizes[parameter] / PARAMETER_ALIGNMENT + 1U) *
           PARAMETER_ALIGNMENT;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    const struct cubin_header *header = image;
    if (strcmp(header->magic, CUBIN_MAGIC) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    struct CUmod_st loaded = {memfd_create("cubin", MFD_CLOEXEC), NULL};
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", loaded.file);
    if (write(loaded.file, header + 1, header->size) == (ssize_t)header->size)
        loaded.library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!loaded.library || !(*module = malloc(sizeof loaded)))
        return CUDA_ERROR_INVALID_IMAGE;
    **module = loaded;
    emulator_controls.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    dlclose(hmod->library);
    close(hmod->file);
    free(hmod);
    emulator_controls.live_objects--;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    struct kernel *kernel = dlsym(hmod->library, "emulated_kernel");
    if (strcmp(kernel->name, name) != 0)
        return CUDA_ERROR_NOT_FOUND;
    *hfunc = (CUfunction)kernel;
    return CUDA_SUCCESS;
}

static CUresult run_grid(const struct launch *launch, void **parameters)
{
    struct kernel *kernel = launch->kernel;
    struct index3 grid = launch->grid;
    bool reverse = is_set("EMULATOR_WARP_ORDER", "reverse");
    size_t blocks = (size_t)grid.x * grid.y * grid.z;
    CUresult result = CUDA_SUCCESS;
    kernel->is_misaligned = kernel->has_partial_mask = 0;
    for (size_t i = 0; i < blocks && result == CUDA_SUCCESS; i++) {
        size_t block = reverse ? blocks - 1 - i : i;
        kernel->block =
            (struct index3){(unsigned)(block % grid.x), (unsigned)(block / grid.x % grid.y),
                            (unsigned)(block / grid.x / grid.y)};
        memset(kernel->shared_begin, 0xff, (size_t)(kernel->shared_end - kernel->shared_begin));
        result = run_block(kernel, parameters, launch->threads, reverse);
    }
    return kernel->is_misaligned      ? CUDA_ERROR_MISALIGNED_ADDRESS
           : kernel->has_partial_mask ? CUDA_ERROR_NOT_SUPPORTED
                                      : result;
}

static CUresult run_launch(struct launch *launch)
{
    unsigned char *next = launch->parameters;
    const struct kernel *kernel = launch->kernel;
    void *parameters[MAX_PARAMETERS], *pointers[MAX_PARAMETERS];
    CUdeviceptr addresses[MAX_PARAMETERS] = {0};
    for (int i = 0; i < kernel->parameter_count; i++) {
        parameters[i] = next;
        next += parameter_room(kernel, i);
        if (kernel->parameter_is_pointer[i])
            memcpy(&addresses[i], parameters[i], sizeof *addresses);
        if (addresses[i]) {
            parameters[i] = &pointers[i];
            if (!(pointers[i] = resolve(addresses[i], 1)))
                return CUDA_ERROR_ILLEGAL_ADDRESS;
        }
    }
    CUresult result = run_grid(launch, parameters);
    for (int i = 0; i < MAX_PARAMETERS; i++)
        if (addresses[i] && !guards_are_intact(addresses[i]))
            return CUDA_ERROR_ILLEGAL_ADDRESS;
    return result;
}

static bool is_within(unsigned size, unsigned limit)
{
    return size >= 1 && size <= limit;
}

CUresult make_launch(const CUDA_KERNEL_NODE_PARAMS *wanted, struct launch **made)
{
    struct kernel *kernel = (struct kernel *)wanted->func;
    if (!kernel || !is_within(wanted->gridDimX, INT_MAX) || !is_within(wanted->gridDimY, 65535) ||
        !is_within(wanted->gridDimZ, 65535) || !is_within(wanted->blockDimX, 1024) ||
        wanted->blockDimX > kernel->most_threads || !wanted->kernelParams == !wanted->extra)
        return CUDA_ERROR_INVALID_VALUE;
    if (wanted->blockDimX % 32 || wanted->blockDimY != 1 || wanted->blockDimZ != 1 ||
        wanted->sharedMemBytes || wanted->extra)
        return CUDA_ERROR_NOT_SUPPORTED;

    size_t bytes = 0;
    for (int i = 0; i < kernel->parameter_count; i++)
        bytes += parameter_room(kernel, i);
    struct launch *launch = *made = malloc(sizeof *launch + bytes);
    if (!launch)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *launch = (struct launch){
        1, kernel, {wanted->gridDimX, wanted->gridDimY, wanted->gridDimZ}, wanted->blockDimX};
    unsigned char *next = launch->parameters;
    for (int i = 0; i < kernel->parameter_count; next += parameter_room(kernel, i++))
        memcpy(next, wanted->kernelParams[i], kernel->parameter_sizes[i]);
    return CUDA_SUCCESS;
}

struct launch *retain_launch(struct launch *launch)
{
    launch->holders++;
    return launch;
}

void release_launch(struct launch *launch)
{
    if (--launch->holders == 0)
        free(launch);
}

static CUresult run_launches(struct operation *operation)
{
    const struct launches *launches = (struct launches *)operation;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < launches->count && result == CUDA_SUCCESS; i++)
        result = run_launch(launches->of[i]);
    return result;
}

static void release_launches(struct operation *operation)
{
    const struct launches *launches = (struct launches *)operation;
    for (size_t i = 0; i < launches->count; i++)
        release_launch(launches->of[i]);
}

CUresult enqueue_launches(CUstream stream, struct launch *const *launches, size_t count)
{
    struct launches *queued = malloc(sizeof *queued + count * sizeof(struct launch *));
    if (!queued)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *queued = (struct launches){{.run = run_launches, .discard = release_launches}, count};
    for (size_t i = 0; i < count; i++)
        queued->of[i] = retain_launch(launches[i]);
    return enqueue(stream, &queued->operation);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    struct launch *launch;
    CUresult result = make_launch(
        &(CUDA_KERNEL_NODE_PARAMS){f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                   sharedMemBytes, kernelParams, .extra = extra},
        &launch);
    if (result != CUDA_SUCCESS)
        return result;
    result = enqueue_launches(hStream, &launch, 1);
    release_launch(launch);
    return result;
}
