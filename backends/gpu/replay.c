/* A replay is a list of launches whose arguments are set once. A changed command is planned again
 * and overwrites its launches; only if it needs other kernels is the whole list made anew. */
#include "gpu.h"
#include "process.h"

/* Takes a command's launches in place of the driver. */
struct writer {
    struct gpu *gpu;
    struct launch_list *list;
    size_t next, end; /* the launches to overwrite */
    bool fits;
};

static eg_status allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    struct gpu *gpu = ((struct writer *)state)->gpu;
    return gpu->calls->allocate(gpu, bytes, memory, why);
}

static eg_status build(void *state, const struct kernel_key *key, struct kernel **built,
                       struct message *why)
{
    return gpu_build(((struct writer *)state)->gpu, key, built, why);
}

static eg_status append(void *state, const struct kernel *kernel, int64_t groups,
                        const struct argument *arguments, int count, struct message *why)
{
    const struct writer *writer = state;
    struct launch_list *list = writer->list;
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 16;
        struct kept_launch *grown = realloc(list->launches, capacity * sizeof *grown);
        if (!grown)
            return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
        list->launches = grown;
        list->capacity = capacity;
    }
    struct kept_launch *launch = &list->launches[list->count++];
    *launch = (struct kept_launch){kernel, groups, NULL};
    return writer->gpu->calls->set_launch(writer->gpu, list, launch, arguments, count, why);
}

static eg_status overwrite(void *state, const struct kernel *kernel, int64_t groups,
                           const struct argument *arguments, int count, struct message *why)
{
    struct writer *writer = state;
    struct launch_list *list = writer->list;
    writer->fits &= writer->next < writer->end && list->launches[writer->next].kernel == kernel;
    if (!writer->fits)
        return EG_OK;
    struct kept_launch *launch = &list->launches[writer->next++];
    launch->groups = groups;
    return writer->gpu->calls->set_launch(writer->gpu, list, launch, arguments, count, why);
}

static eg_status fill_list(struct gpu *gpu, const struct replay *replay, struct launch_list *list,
                           struct message *why)
{
    struct writer writer = {.gpu = gpu, .list = list};
    const struct launcher launcher = {&writer, gpu->shape, &gpu->scratch, allocate, build, append};
    TRY(gpu_build_in_parallel(gpu, replay->commands, replay->count, why));
    for (size_t i = 0; i < replay->count; i++) {
        TRY(gpu_dispatch(gpu, &launcher, &replay->commands[i], why));
        list->starts[i + 1] = list->count;
    }
    return gpu->calls->finish_list ? gpu->calls->finish_list(gpu, list, why) : EG_OK;
}

static void free_list(struct gpu *gpu, struct launch_list *list)
{
    if (!list)
        return;
    if (!is_forked())
        gpu->calls->free_list(gpu, list);
    free(list->launches);
    free(list);
}

/* A failure leaves the replay the list that it had. */
static eg_status replace_list(struct gpu *gpu, struct replay *replay, struct message *why)
{
    struct launch_list *list = calloc(1, sizeof *list + (replay->count + 1) * sizeof *list->starts);
    if (!list)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    const eg_status status = fill_list(gpu, replay, list, why);
    free_list(gpu, status == EG_OK ? replay->prepared : list);
    if (status == EG_OK)
        replay->prepared = list;
    return status;
}

static eg_status update_list(struct gpu *gpu, struct replay *replay, struct message *why)
{
    struct launch_list *list = replay->prepared;
    for (size_t i = 0; i < replay->changed_count; i++) {
        const uint32_t changed = replay->changed[i];
        struct writer writer = {gpu, list, list->starts[changed], list->starts[changed + 1], true};
        const struct launcher launcher = {&writer,  gpu->shape, &gpu->scratch,
                                          allocate, build,      overwrite};
        TRY(gpu_dispatch(gpu, &launcher, &replay->commands[changed], why));
        if (!writer.fits || writer.next != writer.end)
            return replace_list(gpu, replay, why);
    }
    return EG_OK;
}

eg_status gpu_prepare_replay(void *state, struct replay *replay, struct message *why)
{
    struct gpu *gpu = state;
    replay->prepared = NULL;
    TRY(refuse_if_forked(why));
    pthread_mutex_lock(&gpu->mutex);
    const eg_status status = replace_list(gpu, replay, why);
    pthread_mutex_unlock(&gpu->mutex);
    return status;
}

/* The mutex keeps a replay from coming between two launches that share the scratch memory. */
eg_status gpu_replay(void *state, struct replay *replay, struct message *why)
{
    struct gpu *gpu = state;
    TRY(refuse_if_forked(why));
    pthread_mutex_lock(&gpu->mutex);
    eg_status status = update_list(gpu, replay, why);
    if (status == EG_OK)
        status = gpu->calls->run_list(gpu, replay->prepared, why);
    pthread_mutex_unlock(&gpu->mutex);
    return status;
}

void gpu_end_replay(void *state, struct replay *replay)
{
    free_list(state, replay->prepared);
    replay->prepared = NULL;
}
