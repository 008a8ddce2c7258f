/* Loading kernels, from the disk cache where possible, and launching them. */
#include "compiler.h"
#include "device.h"
#include "gpu/disk_cache.h"
#include "gpu/environment.h"
#include "gpu/program.h"
#include "gpu/verdict.h"

int64_t cuda_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines)
{
    (void)state;
    return choose_kernel_block(&cuda_kernel_shape, kind, lines);
}

static eg_status load_cubin(const void *cubin, CUmodule *module, struct message *why)
{
    CUmodule loaded;
    TRY(DRIVER(why, cuModuleLoadData, &loaded, cubin));
    *module = loaded;
    return EG_OK;
}

/* Covers all that decides a cubin, but for its source. */
static uint64_t cache_key(const struct cuda *cuda)
{
    char versions[64];
    (void)snprintf(versions, sizeof versions, "driver %d, sm_%d", driver.version, cuda->target);
    const char *texts[] = {cuda->name, versions, compiler_identity()};
    return key_with_environment(
        key_with_file(disk_cache_key(texts, sizeof texts / sizeof *texts), compiler_file()));
}

bool cuda_has_passed(void *state, const struct probe_case *probe)
{
    return verdict_is_pass(cache_key(state), &cuda_kernel_shape, probe);
}

void cuda_record_verdict(void *state, const struct probe_case *probe, bool has_passed)
{
    verdict_store(cache_key(state), &cuda_kernel_shape, probe, has_passed);
}

static eg_status load_module(struct cuda *cuda, const char *source, CUmodule *module,
                             struct message *why)
{
    const uint64_t key = fnv1a(cache_key(cuda), source, strlen(source));
    size_t size;
    unsigned char *cached = disk_cache_load(key, &size);
    bool is_loaded = cached && load_cubin(cached, module, why) == EG_OK;
    free(cached);
    if (is_loaded)
        return EG_OK;

    struct compiled compiled;
    cuda->gpu.traits->compilations++;
    eg_status status = compiler_compile(source, cuda->target, NULL, &compiled, why);
    if (status == EG_OK)
        status = load_cubin(compiled.cubin, module, why);
    if (status == EG_OK)
        disk_cache_store(key, compiled.cubin, compiled.cubin_size);
    free(compiled.cubin);
    free(compiled.ptx);
    return status;
}

static eg_status load_kernel(struct cuda *cuda, struct kernel *kernel, struct message *why)
{
    struct program program = generate_program(&cuda_kernel_shape, &kernel->key);
    if (!program.source)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    CUmodule module = kernel->module;
    eg_status status = module ? EG_OK : load_module(cuda, program.source, &module, why);
    free(program.source);
    TRY(status);
    kernel->module = module;
    CUfunction function;
    TRY(DRIVER(why, cuModuleGetFunction, &function, module, program.kernel));
    kernel->function = function;
    kernel->group_size = group_size_of(&cuda_kernel_shape, &kernel->key);
    return EG_OK;
}

/* A thread that only compiles has no context yet. */
static eg_status compile(void *state, struct kernel *kernel, struct message *why)
{
    TRY(cuda_enter(state, why));
    return cuda_leave(load_kernel(state, kernel, why), why);
}

static eg_status launch_kernel(void *state, const struct kernel *kernel, int64_t groups,
                               const struct argument *arguments, int count, struct message *why)
{
    const struct cuda *cuda = state;
    const void *values[MOST_ARGUMENTS];
    for (int i = 0; i < count; i++)
        values[i] = arguments[i].value;
    cuda->gpu.traits->launches++;
    return DRIVER(why, cuLaunchKernel, kernel->function, (unsigned)groups, 1, 1,
                  (unsigned)kernel->group_size, 1, 1, 0, cuda->stream, (void **)values, NULL);
}

const struct gpu_calls cuda_calls = {.allocate = cuda_allocate,
                                     .compile = compile,
                                     .launch = launch_kernel,
                                     .set_launch = cuda_set_launch,
                                     .finish_list = cuda_finish_list,
                                     .run_list = cuda_run_list,
                                     .free_list = cuda_free_list,
                                     .staging = &cuda_staging};

eg_status cuda_run(void *state, const struct command *command, struct message *why)
{
    struct gpu *gpu = state;
    TRY(cuda_enter(state, why));
    pthread_mutex_lock(&gpu->mutex);
    const eg_status status = gpu_enqueue(gpu, command, why);
    pthread_mutex_unlock(&gpu->mutex);
    return cuda_leave(status, why);
}
