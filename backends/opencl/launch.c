/* Launching kernels. */
#include "opencl.h"

enum {
    /* Large launches, and small ones in groups, are sent off rather than left to the driver. */
    FLUSHED_ELEMENTS = 1 << 16,
    FLUSHED_LAUNCHES = 32,
    /* Each queued launch holds host memory, so a program that never reads must wait at times. */
    LONGEST_QUEUE = 4096
};

int64_t opencl_choose_block(void *state, enum command_kind kind, const struct lines *lines)
{
    return choose_kernel_block(&((struct opencl *)state)->tuning.shape, kind, lines);
}

static eg_status enqueue(struct opencl *opencl, const struct command *command, struct message *why)
{
    struct launch launch = plan_launch(&opencl->tuning.shape, command);
    if (!opencl->kernels[launch.kernel])
        TRY(opencl_build(opencl, launch.kernel, why));
    cl_kernel kernel = opencl->kernels[launch.kernel];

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
        TRY(opencl_check(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value),
                         "clSetKernelArg", why));

    size_t group = (size_t)opencl->tuning.shape.group_size, items = (size_t)launch.groups * group;
    opencl->enqueued++;
    TRY(opencl_check(
        clEnqueueNDRangeKernel(opencl->queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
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
