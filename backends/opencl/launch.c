/* Launching kernels. */
#include "opencl.h"

enum {
    /* Large launches, and small ones in groups, are sent off rather than left to the driver. */
    FLUSHED_ELEMENTS = 1 << 16,
    FLUSHED_LAUNCHES = 32,
    /* Each queued launch holds host memory, so a program that never reads must wait at times. */
    LONGEST_QUEUE = 4096
};

/* If the kernel does not build, launching it says why. */
static void narrow_to_team_kernel(struct opencl *opencl, enum command_kind kind,
                                  struct kernel_shape *shape)
{
    int number = FIRST_TEAM_KERNEL + (int)kind;
    struct message ignored;
    pthread_mutex_lock(&opencl->mutex);
    if (opencl_build(opencl, number, &ignored) == EG_OK)
        narrow_groups(shape, (size_t)opencl->kernels[number].group_size);
    pthread_mutex_unlock(&opencl->mutex);
}

/* A block's team must fit in the groups of the command's kernel, and of its summary's. */
int64_t opencl_choose_block(void *state, enum command_kind kind, const struct lines *lines)
{
    struct opencl *opencl = state;
    struct kernel_shape shape = opencl->tuning.shape;
    if (runs_by_teams(&shape, kind, lines) && !is_forked()) {
        narrow_to_team_kernel(opencl, kind, &shape);
        if (choose_kernel_block(&shape, kind, lines) < lines->length)
            narrow_to_team_kernel(opencl, kind == COMMAND_ARGMAX ? COMMAND_MAX : COMMAND_SUM,
                                  &shape);
    }
    return choose_kernel_block(&shape, kind, lines);
}

/* Builds the command's kernel, and plans the launch in groups that it allows. */
static eg_status prepare(struct opencl *opencl, const struct command *command,
                         struct launch *launch, struct message *why)
{
    struct kernel_shape shape = opencl->tuning.shape;
    *launch = plan_launch(&shape, command);
    TRY(opencl_build(opencl, launch->kernel, why));
    if (!narrow_groups(&shape, (size_t)opencl->kernels[launch->kernel].group_size))
        return EG_OK;
    if (launch->kernel >= FIRST_TEAM_KERNEL &&
        command->line.block > (int64_t)shape.group_size * shape.member_elements)
        return EXPLAIN(why, EG_DEVICE_FAILED,
                       "an OpenCL kernel failed to build while the work was planned; try again");
    *launch = plan_launch(&shape, command);
    return EG_OK;
}

static eg_status enqueue(struct opencl *opencl, const struct command *command, struct message *why)
{
    struct launch launch;
    TRY(prepare(opencl, command, &launch, why));
    struct kernel kernel = opencl->kernels[launch.kernel];

    cl_long16 words[2] = {0};
    _Static_assert(sizeof command->map <= sizeof words && sizeof command->line <= sizeof words,
                   "kernels take a layout as 32 words");
    memcpy(words, &command->map,
           command->kind == COMMAND_MAP ? sizeof command->map : sizeof command->line);
    const struct {
        size_t size;
        const void *value;
    } arguments[] = {{sizeof *words, &words[0]},         {sizeof *words, &words[1]},
                     {sizeof launch.work, &launch.work}, {sizeof(cl_mem), &command->in[0]},
                     {sizeof(cl_mem), &command->in[1]},  {sizeof(cl_mem), &command->out}};
    for (cl_uint i = 0; i < sizeof arguments / sizeof *arguments; i++)
        TRY(opencl_check(clSetKernelArg(kernel.handle, i, arguments[i].size, arguments[i].value),
                         "clSetKernelArg", why));

    size_t group = (size_t)kernel.group_size, items = (size_t)launch.groups * group;
    opencl->enqueued++;
    TRY(opencl_check(clEnqueueNDRangeKernel(opencl->queue, kernel.handle, 1, NULL, &items, &group,
                                            0, NULL, NULL),
                     "clEnqueueNDRangeKernel", why));
    bool is_due = launch.elements >= FLUSHED_ELEMENTS || opencl->enqueued % FLUSHED_LAUNCHES == 0;
    return is_due ? opencl_check(clFlush(opencl->queue), "clFlush", why) : EG_OK;
}

eg_status opencl_run(void *state, const struct command *command, struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    pthread_mutex_lock(&opencl->mutex);
    eg_status status = enqueue(opencl, command, why);
    bool is_far_ahead = opencl->enqueued - opencl->finished >= LONGEST_QUEUE;
    pthread_mutex_unlock(&opencl->mutex);
    return status == EG_OK && is_far_ahead ? opencl_wait(opencl, why) : status;
}
