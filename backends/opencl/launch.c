/* Launching kernels. */
#include "opencl.h"

/* A launch over this many elements is sent off at once, rather than when the driver sees fit. */
enum { WORTH_FLUSHING = 1 << 16 };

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

    const struct {
        size_t size;
        const void *value;
    } arguments[KERNEL_ARGUMENTS] = {
        {command->kind == COMMAND_MAP ? sizeof command->map : sizeof command->line, &command->map},
        {sizeof launch.work, &launch.work},
        {sizeof(cl_mem), &command->in[0]},
        {sizeof(cl_mem), &command->in[1]},
        {sizeof(cl_mem), &command->out}};
    for (cl_uint i = 0; i < KERNEL_ARGUMENTS; i++)
        TRY(opencl_check(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value),
                         "clSetKernelArg", why));

    size_t group = (size_t)opencl->tuning.shape.group_size, items = (size_t)launch.groups * group;
    opencl->enqueued++;
    TRY(opencl_check(
        clEnqueueNDRangeKernel(opencl->queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
        "clEnqueueNDRangeKernel", why));
    return launch.elements < WORTH_FLUSHING ? EG_OK
                                            : opencl_check(clFlush(opencl->queue), "clFlush", why);
}

eg_status opencl_run(void *state, const struct command *command, struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    pthread_mutex_lock(&opencl->mutex);
    eg_status status = enqueue(opencl, command, why);
    pthread_mutex_unlock(&opencl->mutex);
    return status;
}
