/* Loading kernels, from the disk cache where possible, and launching them. */
#include "compiler.h"
#include "device.h"
#include "gpu/disk_cache.h"
#include "gpu/program.h"

int64_t cuda_choose_block(void *state, enum command_kind kind, const struct lines *lines)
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

static eg_status load_module(struct cuda *cuda, const char *source, CUmodule *module,
                             struct message *why)
{
    char versions[64];
    (void)snprintf(versions, sizeof versions, "driver %d, sm_%d", driver.version, cuda->target);
    const char *texts[] = {cuda->name, versions, compiler_identity(), source};
    uint64_t key = disk_cache_key(texts, sizeof texts / sizeof *texts);

    size_t size;
    unsigned char *cached = disk_cache_load(key, &size);
    bool is_loaded = cached && load_cubin(cached, module, why) == EG_OK;
    free(cached);
    if (is_loaded)
        return EG_OK;

    struct compiled compiled;
    cuda->traits->compilations++;
    eg_status status = compiler_compile(source, cuda->target, NULL, &compiled, why);
    if (status == EG_OK)
        status = load_cubin(compiled.cubin, module, why);
    if (status == EG_OK)
        disk_cache_store(key, compiled.cubin, compiled.cubin_size);
    free(compiled.cubin);
    free(compiled.ptx);
    return status;
}

static eg_status load_kernel(struct cuda *cuda, int number, struct message *why)
{
    struct program program = generate_program(&cuda_kernel_shape, number);
    if (!program.source)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    CUmodule *module = &cuda->modules[number];
    eg_status status = *module ? EG_OK : load_module(cuda, program.source, module, why);
    free(program.source);
    TRY(status);
    CUfunction kernel;
    TRY(DRIVER(why, cuModuleGetFunction, &kernel, *module, program.kernel));
    cuda->kernels[number] = kernel;
    return EG_OK;
}

static eg_status enqueue(struct cuda *cuda, const struct command *command, struct message *why)
{
    struct launch launch = plan_launch(&cuda_kernel_shape, command);
    pthread_mutex_lock(&cuda->mutex);
    eg_status status = cuda->kernels[launch.kernel] ? EG_OK : load_kernel(cuda, launch.kernel, why);
    CUfunction kernel = cuda->kernels[launch.kernel];
    pthread_mutex_unlock(&cuda->mutex);
    TRY(status);

    const void *arguments[] = {&command->map, &launch.work, &command->in[0], &command->in[1],
                               &command->out};
    return DRIVER(why, cuLaunchKernel, kernel, (unsigned)launch.groups, 1, 1,
                  (unsigned)cuda_kernel_shape.group_size, 1, 1, 0, cuda->stream, (void **)arguments,
                  NULL);
}

eg_status cuda_run(void *state, const struct command *command, struct message *why)
{
    TRY(cuda_enter(state, why));
    return cuda_leave(enqueue(state, command, why), why);
}
