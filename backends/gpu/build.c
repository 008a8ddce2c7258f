/* Building each kernel once, while other threads build others. */
#include "gpu.h"

static eg_status compile(struct gpu *gpu, struct kernel *kernel, struct message *why)
{
    struct kernel made = *kernel;
    kernel->is_building = true;
    if (!gpu->compiles_alone)
        pthread_mutex_unlock(&gpu->mutex);
    const eg_status status = gpu->calls->compile(gpu, &made, why);
    if (!gpu->compiles_alone)
        pthread_mutex_lock(&gpu->mutex);
    kernel->function = status == EG_OK ? made.function : NULL;
    kernel->module = made.module;
    kernel->group_size = made.group_size;
    kernel->is_building = false;
    pthread_cond_broadcast(&gpu->has_built);
    return status;
}

eg_status gpu_build(void *state, const struct kernel_key *key, struct kernel **built,
                    struct message *why)
{
    struct gpu *gpu = state;
    struct kernel *kernel = *built = kernel_find(&gpu->kernels, key);
    if (!kernel)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    while (kernel->is_building)
        pthread_cond_wait(&gpu->has_built, &gpu->mutex);
    return kernel->function ? EG_OK : compile(gpu, kernel, why);
}
