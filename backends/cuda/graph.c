/* A replay is a CUDA graph: a chain of kernel nodes, which one call launches. */
#include "device.h"

/* The driver copies the arguments, and runs that are under way keep their own. */
eg_status cuda_set_launch(void *state, struct launch_list *list, struct kept_launch *launch,
                          const struct argument *arguments, int count, struct message *why)
{
    (void)state;
    const void *values[MOST_ARGUMENTS];
    for (int i = 0; i < count; i++)
        values[i] = arguments[i].value;
    const CUDA_KERNEL_NODE_PARAMS node = {.func = launch->kernel->function,
                                          .gridDimX = (unsigned)launch->groups,
                                          .gridDimY = 1,
                                          .gridDimZ = 1,
                                          .blockDimX = (unsigned)launch->kernel->group_size,
                                          .blockDimY = 1,
                                          .blockDimZ = 1,
                                          .kernelParams = (void **)values};
    if (launch->handle)
        return DRIVER(why, cuGraphExecKernelNodeSetParams, list->executable, launch->handle, &node);

    const bool is_first = launch == list->launches;
    if (is_first) {
        CUgraph graph;
        TRY(DRIVER(why, cuGraphCreate, &graph, 0));
        list->graph = graph;
    }
    CUgraphNode added, before = is_first ? NULL : launch[-1].handle;
    TRY(DRIVER(why, cuGraphAddKernelNode, &added, list->graph, is_first ? NULL : &before,
               is_first ? 0 : 1, &node));
    launch->handle = added;
    return EG_OK;
}

/* The graph is kept, since its nodes name those of the executable. */
eg_status cuda_finish_list(void *state, struct launch_list *list, struct message *why)
{
    (void)state;
    CUgraphExec executable;
    TRY(DRIVER(why, cuGraphInstantiate, &executable, list->graph, 0));
    list->executable = executable;
    return EG_OK;
}

eg_status cuda_run_list(void *state, const struct launch_list *list, struct message *why)
{
    const struct cuda *cuda = state;
    cuda->gpu.traits->launches++;
    return DRIVER(why, cuGraphLaunch, list->executable, cuda->stream);
}

/* The driver frees a graph that is running once it ends. A failure means a broken context, whose
 * next use says so. */
void cuda_free_list(void *state, const struct launch_list *list)
{
    struct message unheard;
    if (cuda_enter(state, &unheard) != EG_OK)
        return;
    if (list->executable)
        (void)driver.cuGraphExecDestroy(list->executable);
    if (list->graph)
        (void)driver.cuGraphDestroy(list->graph);
    (void)cuda_leave(EG_OK, &unheard);
}

void cuda_build_ahead(void *state, struct command *commands, size_t count)
{
    struct message ignored;
    if (cuda_enter(state, &ignored) != EG_OK)
        return;
    gpu_build_ahead(state, commands, count);
    (void)cuda_leave(EG_OK, &ignored);
}

eg_status cuda_prepare_replay(void *state, struct replay *replay, struct message *why)
{
    replay->prepared = NULL;
    TRY(cuda_enter(state, why));
    const eg_status status = cuda_leave(gpu_prepare_replay(state, replay, why), why);
    if (status != EG_OK)
        gpu_end_replay(state, replay);
    return status;
}

eg_status cuda_replay(void *state, struct replay *replay, struct message *why)
{
    TRY(cuda_enter(state, why));
    return cuda_leave(gpu_replay(state, replay, why), why);
}
