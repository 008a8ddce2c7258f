/* The CUDA backend: a device's primary context, and one stream in it. */
#include "compiler.h"
#include "device.h"
#include "gpu/process.h"

/* A kernel has at most a thread an element, so this keeps grids within their 2^31 - 1 blocks. */
static const size_t largest_buffer = (size_t)1 << 40;

/* A part starts on the boundary that cuMemAlloc keeps, so its accesses coalesce as well. */
enum { PART_ALIGNMENT = 256 };

static eg_status cuda_list(struct device_list *list, struct message *why)
{
    int count;
    TRY(driver_start(why));
    TRY(DRIVER(why, cuDeviceGetCount, &count));
    if (count == 0)
        return EXPLAIN(why, EG_UNAVAILABLE, "the CUDA driver found no device");
    TRY(compiler_start(driver.version, why));
    for (list->count = 0; list->count < count && list->count < MAX_DEVICES; list->count++) {
        struct device_entry *entry = &list->entries[list->count];
        CUdevice device;
        TRY(DRIVER(why, cuDeviceGet, &device, list->count));
        TRY(DRIVER(why, cuDeviceGetName, entry->name, sizeof entry->name, device));
        entry->is_gpu = true;
    }
    return EG_OK;
}

static eg_status free_contents(struct cuda *cuda, struct message *why)
{
    if (cuda->stream)
        TRY(DRIVER(why, cuStreamSynchronize, cuda->stream));
    TRY(cuda_stop_blas(cuda, why));
    TRY(cuda_free_stages(cuda, why));
    if (cuda->gpu.scratch)
        TRY(DRIVER(why, cuMemFree, (CUdeviceptr)cuda->gpu.scratch));
    for (struct kernel *kernel = kernel_list(&cuda->gpu.kernels); kernel; kernel = kernel->next)
        if (kernel->module)
            TRY(DRIVER(why, cuModuleUnload, kernel->module));
    return cuda->stream ? DRIVER(why, cuStreamDestroy, cuda->stream) : EG_OK;
}

/* Closing cannot report failure. A failure means a broken context, whose release frees the rest. */
static void cuda_close(void *state)
{
    struct cuda *cuda = state;
    struct message unheard;
    if (cuda->context && !is_forked()) {
        if (cuda_enter(cuda, &unheard) == EG_OK)
            (void)cuda_leave(free_contents(cuda, &unheard), &unheard);
        (void)DRIVER(&unheard, cuDevicePrimaryCtxRelease, cuda->device);
    }
    staging_free(&cuda->gpu.staging);
    kernel_table_free(&cuda->gpu.kernels);
    free(cuda);
}

static eg_status start(struct cuda *cuda, int index, struct message *why)
{
    int major, minor;
    size_t memory;
    TRY(DRIVER(why, cuDeviceGet, &cuda->device, index));
    TRY(DRIVER(why, cuDeviceGetName, cuda->name, sizeof cuda->name, cuda->device));
    TRY(DRIVER(why, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
               cuda->device));
    TRY(DRIVER(why, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
               cuda->device));
    TRY(compiler_choose_target(10 * major + minor, &cuda->target, why));
    cuda->shape = cuda_kernel_shape;
    TRY(DRIVER(why, cuDeviceGetAttribute, &cuda->shape.processors,
               CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, cuda->device));
    TRY(DRIVER(why, cuDeviceTotalMem, &memory, cuda->device));
    *cuda->gpu.traits = (struct device_traits){
        EG_FLOAT32,
        false,
        .joins = true,
        .epilogue_stages = 1,
        .max_buffer_bytes = memory < largest_buffer ? memory : largest_buffer,
        .part_alignment = PART_ALIGNMENT};

    CUcontext context;
    TRY(DRIVER(why, cuDevicePrimaryCtxRetain, &context, cuda->device));
    cuda->context = context;
    TRY(cuda_enter(cuda, why));
    TRY(cuda_leave(DRIVER(why, cuStreamCreate, &cuda->stream, CU_STREAM_NON_BLOCKING), why));
    cuda->gpu.traits->native = (eg_native){EG_CUDA_MEMORY, context, cuda->stream, .ordinal = index};
    return EG_OK;
}

static eg_status cuda_open(int index, void **state, struct device_traits *traits,
                           struct message *why)
{
    struct cuda *cuda = malloc(sizeof *cuda);
    if (!cuda)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    *cuda = (struct cuda){.gpu = GPU_INITIALIZER(&cuda_calls, &cuda->shape, traits)};
    eg_status status = start(cuda, index, why);
    if (status == EG_OK)
        *state = cuda;
    else
        cuda_close(cuda);
    return status;
}

const struct backend eg_backend_module = {
    .contract = BACKEND_CONTRACT,
    .list = cuda_list,
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .choose_block = cuda_choose_block,
    .fuses = gpu_fuses,
    .run = cuda_run,
    .start_blas = cuda_start_blas,
    .run_blas = cuda_run_blas,
    .has_passed = cuda_has_passed,
    .record_verdict = cuda_record_verdict,
    .upload = cuda_upload,
    .download = cuda_download,
    .wait = cuda_wait,
    .carve = cuda_carve,
    .release_part = cuda_release_part,
    .build_ahead = cuda_build_ahead,
    .prepare_replay = cuda_prepare_replay,
    .replay = cuda_replay,
    .end_replay = gpu_end_replay,
    .import = cuda_import,
    .end_import = cuda_end_import,
    .order = cuda_order,
};
