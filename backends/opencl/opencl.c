/* The OpenCL backend: a context and one in-order queue a device. */
#include "opencl.h"

static void opencl_close(void *state)
{
    struct opencl *opencl = state;
    if (!is_forked() && opencl->queue)
        opencl_finish(opencl);
    opencl_free_stages(opencl);
    if (!is_forked()) {
        for (int i = 0; i < MARKERS; i++)
            if (opencl->markers[i])
                loader.clReleaseEvent(opencl->markers[i]);
        if (opencl->queue)
            loader.clReleaseCommandQueue(opencl->queue);
        for (struct kernel *kernel = kernel_list(&opencl->gpu.kernels); kernel;
             kernel = kernel->next)
            if (kernel->function)
                loader.clReleaseKernel(kernel->function);
        opencl_stop_blas(opencl);
        if (opencl->gpu.scratch)
            loader.clReleaseMemObject(opencl->gpu.scratch);
        if (opencl->context)
            loader.clReleaseContext(opencl->context);
    }
    kernel_table_free(&opencl->gpu.kernels);
    free(opencl);
}

static eg_status start(struct opencl *opencl, int index, struct message *why)
{
    TRY(opencl_find_device(index, &opencl->device, why));
    cl_ulong largest;
    cl_platform_id platform;
    TRY(opencl_check(loader.clGetDeviceInfo(opencl->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE,
                                            sizeof largest, &largest, NULL),
                     "clGetDeviceInfo", why));
    TRY(opencl_check(loader.clGetDeviceInfo(opencl->device, CL_DEVICE_PLATFORM,
                                            sizeof(cl_platform_id), &platform, NULL),
                     "clGetDeviceInfo", why));
    cl_uint part_bits;
    TRY(opencl_check(loader.clGetDeviceInfo(opencl->device, CL_DEVICE_MEM_BASE_ADDR_ALIGN,
                                            sizeof part_bits, &part_bits, NULL),
                     "clGetDeviceInfo", why));
    *opencl->gpu.traits = (struct device_traits){
        EG_FLOAT32,
        false,
        .joins = true,
        .epilogue_stages = 1,
        .max_buffer_bytes = largest,
        .part_alignment = part_bits / 8 > VECTOR_BYTES ? part_bits / 8 : VECTOR_BYTES};

    cl_int code;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    opencl->context = loader.clCreateContext(properties, 1, &opencl->device, NULL, NULL, &code);
    TRY(opencl_check(code, "clCreateContext", why));
    opencl->queue = loader.clCreateCommandQueue(opencl->context, opencl->device, 0, &code);
    TRY(opencl_check(code, "clCreateCommandQueue", why));
    opencl->gpu.traits->native =
        (eg_native){EG_OPENCL_MEMORY, opencl->context, opencl->queue, .device = opencl->device};
    return opencl_tune(opencl, why);
}

static eg_status opencl_open(int index, void **state, struct device_traits *traits,
                             struct message *why)
{
    struct opencl *opencl = malloc(sizeof *opencl);
    if (!opencl)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    *opencl = (struct opencl){.gpu = GPU_INITIALIZER(&opencl_calls, &opencl->tuning.shape, traits)};
    eg_status status = start(opencl, index, why);
    if (status == EG_OK)
        *state = opencl;
    else
        opencl_close(opencl);
    return status;
}

const struct backend eg_backend_module = {
    .contract = BACKEND_CONTRACT,
    .list = opencl_list,
    .open = opencl_open,
    .close = opencl_close,
    .allocate = opencl_allocate,
    .release = opencl_release,
    .choose_block = opencl_choose_block,
    .fuses = gpu_fuses,
    .run = opencl_run,
    .start_blas = opencl_start_blas,
    .run_blas = opencl_run_blas,
    .has_passed = opencl_has_passed,
    .record_verdict = opencl_record_verdict,
    .upload = opencl_upload,
    .download = opencl_download,
    .wait = opencl_wait,
    .carve = opencl_carve,
    .release_part = opencl_release,
    .build_ahead = gpu_build_ahead,
    .prepare_replay = gpu_prepare_replay,
    .replay = opencl_replay,
    .end_replay = gpu_end_replay,
    .import = opencl_import,
    .end_import = opencl_end_import,
    .order = opencl_order,
};
