/* Turning a command into its launches, whether they are to run now or in a replay. */
#include "any_op.h"
#include "gpu.h"
#include "process.h"
#include "top.h"

/* A replay cannot wait to see which primitives earn a kernel. Up to this many elements, their time
 * is that of a launch in any case. */
enum { SMALL_MAP = 1 << 12 };

/* Builds the command's kernel, and plans the launch in groups that it allows. */
static eg_status prepare(const struct launcher *launcher, const struct command *command,
                         struct launch *launch, struct kernel **kernel, struct message *why)
{
    struct kernel_shape shape = *launcher->shape;
    *launch = plan_launch(&shape, command);
    TRY(launcher->build(launcher->state, &launch->key, kernel, why));
    if (!narrow_groups(&shape, (size_t)(*kernel)->group_size))
        return EG_OK;
    if (launch->key.is_cooperative &&
        command->line.block > (int64_t)shape.group_size * shape.thread_elements)
        return EXPLAIN(why, EG_DEVICE_FAILED,
                       "an OpenCL kernel failed to build while the work was planned; try again");
    *launch = plan_launch(&shape, command);
    return EG_OK;
}

static eg_status dispatch(struct gpu *gpu, const struct launcher *launcher,
                          const struct command *command, struct message *why)
{
    if (gpu->calls->check)
        TRY(gpu->calls->check(gpu, command, why));
    if (command->kind == COMMAND_PRODUCT)
        return run_product(launcher, command, why);
    if (command->kind == COMMAND_TOP && !launcher->shape->cores)
        return run_top(launcher, command, why);
    struct launch launch;
    struct kernel *kernel;
    struct argument arguments[MOST_ARGUMENTS];
    TRY(prepare(launcher, command, &launch, &kernel, why));
    const int count = list_arguments(command, &launch, arguments);
    return launcher->launch(launcher->state, kernel, launch.groups, arguments, count, why);
}

/* Where FMA is in software, the shared kernel takes as long to build as twenty others. */
static bool may_share_kernel(const struct gpu *gpu, const struct command *command)
{
    return suits_any_op(command) && !gpu->traits->wants_own_kernels && !gpu->traits->never_fuses;
}

static eg_status dispatch_as_any_op(struct gpu *gpu, const struct launcher *launcher,
                                    const struct map *map, struct message *why)
{
    return dispatch(gpu, launcher, &(struct command){COMMAND_MAP, .map = as_any_op(map)}, why);
}

eg_status gpu_dispatch(struct gpu *gpu, const struct launcher *launcher,
                       const struct command *command, struct message *why)
{
    if (may_share_kernel(gpu, command) && command->map.layout.count <= SMALL_MAP)
        return dispatch_as_any_op(gpu, launcher, &command->map, why);
    return dispatch(gpu, launcher, command, why);
}

eg_status gpu_enqueue(struct gpu *gpu, const struct command *command, struct message *why)
{
    const struct launcher launcher = {
        gpu, gpu->shape, &gpu->scratch, gpu->calls->allocate, gpu_build, gpu->calls->launch};
    if (may_share_kernel(gpu, command) && !primitive_pays(&gpu->kernels, &command->map))
        return dispatch_as_any_op(gpu, &launcher, &command->map, why);
    return dispatch(gpu, &launcher, command, why);
}

bool gpu_runs_as_in_replay(const struct gpu *gpu, const struct command *command)
{
    const struct map *map = &command->map;
    if (command->kind != COMMAND_MAP || gpu->traits->wants_own_kernels)
        return true;
    if (map->chain.step_count > 1 || map->sums)
        return kernel_pays_at_once(&gpu->kernels, map);
    return !may_share_kernel(gpu, command) || map->layout.count <= SMALL_MAP;
}

bool gpu_fuses(void *state, const struct map *map)
{
    struct gpu *gpu = state;
    if (is_forked() || gpu->traits->never_fuses)
        return false;
    pthread_mutex_lock(&gpu->mutex);
    const bool pays = kernel_pays(&gpu->kernels, map);
    pthread_mutex_unlock(&gpu->mutex);
    return pays;
}
