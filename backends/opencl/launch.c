/* Launching kernels, at once or in a replay. */
#include "gpu/attention.h"
#include "opencl.h"
#include <sys/param.h>

/* The queue is flushed after a large launch or several small ones, not left to the driver. */
enum { FLUSHED_ELEMENTS = 1 << 16, FLUSHED_LAUNCHES = 32 };

/* If the kernel does not build, launching it says why. */
static void narrow_to_cooperative_kernel(struct opencl *opencl, enum command_kind kind,
                                         struct kernel_shape *shape)
{
    const struct kernel_key key = {.kind = (uint8_t)kind, .of_rows = true, .is_cooperative = true};
    struct kernel *kernel;
    struct message ignored;
    pthread_mutex_lock(&opencl->gpu.mutex);
    if (gpu_build(opencl, &key, &kernel, &ignored) == EG_OK)
        narrow_groups(shape, (size_t)kernel->group_size);
    pthread_mutex_unlock(&opencl->gpu.mutex);
}

/* llvmpipe would end the loops that select from a longer line, so such a line is merged. */
static int64_t choose_top_block(struct opencl *opencl, const struct axis_shape *lines)
{
    enum { LONGEST_LINE = 4096 /* blocks */ };
    struct kernel_shape shape = opencl->tuning.shape;
    if (!is_forked())
        narrow_to_cooperative_kernel(opencl, COMMAND_TOP, &shape);
    const int64_t block = choose_kernel_block(&shape, COMMAND_TOP, lines);
    return opencl->tuning.ends_long_loops && lines->length > LONGEST_LINE * block ? 0 : block;
}

/* A block's threads must fit in the groups of the command's kernel, and of the one that computes
 * its partials. */
int64_t opencl_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines)
{
    struct opencl *opencl = state;
    struct kernel_shape shape = opencl->tuning.shape;
    if (kind == COMMAND_TOP && !shape.cores)
        return choose_top_block(opencl, lines);
    if (runs_cooperatively(&shape, kind, lines) && !is_forked()) {
        narrow_to_cooperative_kernel(opencl, kind, &shape);
        if (choose_kernel_block(&shape, kind, lines) < lines->length)
            narrow_to_cooperative_kernel(opencl, kind == COMMAND_ARGMAX ? COMMAND_MAX : COMMAND_SUM,
                                         &shape);
    }
    return choose_kernel_block(&shape, kind, lines);
}

static eg_status set_arguments(cl_kernel kernel, const struct argument *arguments, int count,
                               struct message *why)
{
    cl_uint number = 0;
    for (const struct argument *argument = arguments; argument < arguments + count; argument++) {
        for (size_t done = 0; done < argument->padded_size; done += sizeof(cl_long16)) {
            cl_long16 words = {0};
            if (done < argument->size)
                memcpy(&words, (const char *)argument->value + done,
                       MIN(argument->size - done, sizeof words));
            TRY(opencl_check(loader.clSetKernelArg(kernel, number++,
                                                   MIN(argument->padded_size, sizeof words),
                                                   &words),
                             "clSetKernelArg", why));
        }
    }
    return EG_OK;
}

static eg_status enqueue_launch(struct opencl *opencl, const struct kept_launch *launch,
                                struct message *why)
{
    size_t group = (size_t)launch->kernel->group_size, items = (size_t)launch->groups * group;
    opencl->enqueued++;
    opencl->gpu.traits->launches++;
    return opencl_check(loader.clEnqueueNDRangeKernel(opencl->queue, launch->handle, 1, NULL,
                                                      &items, &group, 0, NULL, NULL),
                        "clEnqueueNDRangeKernel", why);
}

static eg_status launch_kernel(void *state, const struct kernel *kernel, int64_t groups,
                               const struct argument *arguments, int count, struct message *why)
{
    TRY(set_arguments(kernel->function, arguments, count, why));
    return enqueue_launch(state, &(struct kept_launch){kernel, groups, kernel->function}, why);
}

/* OpenCL 1.2 has no clCloneKernel. */
static eg_status clone_kernel(cl_kernel kernel, void **clone, struct message *why)
{
    cl_program program;
    char name[64];
    cl_int code =
        loader.clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
    if (code == CL_SUCCESS)
        code = loader.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    TRY(opencl_check(code, "clGetKernelInfo", why));
    *clone = loader.clCreateKernel(program, name, &code);
    return opencl_check(code, "clCreateKernel", why);
}

/* A kernel object keeps its arguments, so each launch of a replay has its own. */
static eg_status set_launch(void *state, struct launch_list *list, struct kept_launch *launch,
                            const struct argument *arguments, int count, struct message *why)
{
    (void)state, (void)list;
    if (!launch->handle)
        TRY(clone_kernel(launch->kernel->function, &launch->handle, why));
    return set_arguments(launch->handle, arguments, count, why);
}

/* Once a launch is queued, running out of memory no longer means that nothing was done. */
static eg_status run_list(void *state, const struct launch_list *list, struct message *why)
{
    struct opencl *opencl = state;
    for (size_t i = 0; i < list->count; i++) {
        const eg_status status = enqueue_launch(opencl, &list->launches[i], why);
        if (status != EG_OK)
            return i == 0 ? status : EG_DEVICE_FAILED;
        if ((i + 1) % FLUSHED_LAUNCHES == 0 || i + 1 == list->count)
            (void)loader.clFlush(opencl->queue);
    }
    return EG_OK;
}

/* The queue holds on to the kernels that it has yet to run. */
static void free_list(void *state, const struct launch_list *list)
{
    (void)state;
    for (size_t i = 0; i < list->count; i++)
        if (list->launches[i].handle)
            loader.clReleaseKernel(list->launches[i].handle);
}

static eg_status check_loop(int64_t length, int64_t most, const char *what, struct message *why)
{
    if (length <= most)
        return EG_OK;
    return EXPLAIN(why, EG_DEVICE_FAILED, "this device ends long loops, so it takes only %lld %s",
                   (long long)most, what);
}

/* A smaller group has longer loops, so the kernel is built first. */
static eg_status check_attention_loops(struct opencl *opencl, const struct command *command,
                                       struct message *why)
{
    const struct launch launch = plan_launch(&opencl->tuning.shape, command);
    struct kernel *kernel;
    TRY(gpu_build(opencl, &launch.key, &kernel, why));
    const struct attention_reach reach = attention_reach(command, kernel->group_size, 65535);
    return check_loop(reach.needed, reach.most, "rows in the reach of a head of this size", why);
}

/* llvmpipe silently ends a work-item's loops after 65,535 iterations in all. These are the commands
 * whose tasks may take more. The bounds allow for loops that are not unrolled. */
static eg_status check_loops(struct opencl *opencl, const struct command *command,
                             struct message *why)
{
    if (is_attention(command->kind))
        return check_attention_loops(opencl, command, why);
    if (command->kind == COMMAND_POOL)
        return check_loop(most_pooled(&command->pool), 1 << 12, "terms in pooling", why);
    if (command->kind == COMMAND_RESAMPLE)
        return check_loop(command->resample.longest_row, 1 << 13, "terms in resizing", why);
    if (command->kind == COMMAND_CONVOLVE)
        return check_loop(command->convolution.part_terms, 1 << 14, "terms in a convolution", why);
    if (command->kind == COMMAND_ENTRY_SUMS)
        return check_loop(command->entry_sums.rows, 65000, "rows in a sparse gradient", why);
    if (command->kind == COMMAND_MATVEC && !command->matvec.rounds)
        return check_loop(command->matvec.depth, 1 << 15, "terms in a narrow product", why);
    if (command->kind == COMMAND_MATVEC)
        return check_loop(command->matvec.depth, 1 << 17, "terms in an integer product", why);
    if (command->kind == COMMAND_INTEGER_PRODUCT)
        return check_loop(command->stored.depth, 1 << 17, "terms in an integer product", why);
    return EG_OK;
}

static eg_status check(void *state, const struct command *command, struct message *why)
{
    struct opencl *opencl = state;
    return opencl->tuning.ends_long_loops ? check_loops(opencl, command, why) : EG_OK;
}

const struct gpu_calls opencl_calls = {.allocate = opencl_allocate,
                                       .compile = opencl_build,
                                       .check = check,
                                       .launch = launch_kernel,
                                       .set_launch = set_launch,
                                       .run_list = run_list,
                                       .free_list = free_list,
                                       .staging = &opencl_staging};

static eg_status run(struct opencl *opencl, const struct command *command, bool by_vendor,
                     struct message *why)
{
    TRY(refuse_if_forked(why));
    pthread_mutex_lock(&opencl->gpu.mutex);
    eg_status status = by_vendor ? opencl_enqueue_blas(opencl, command, why)
                                 : gpu_enqueue(&opencl->gpu, command, why);
    bool is_due = command->kind == COMMAND_PRODUCT || count_elements(command) >= FLUSHED_ELEMENTS ||
                  opencl->enqueued % FLUSHED_LAUNCHES == 0;
    bool needs_marker = opencl->enqueued - opencl->marked >= MARKED_LAUNCHES;
    pthread_mutex_unlock(&opencl->gpu.mutex);
    TRY(status);

    /* A flush only hastens the command, and the next wait flushes too. */
    if (is_due)
        (void)loader.clFlush(opencl->queue);
    return needs_marker ? opencl_keep_pace(opencl, why) : EG_OK;
}

eg_status opencl_run(void *state, const struct command *command, struct message *why)
{
    return run(state, command, false, why);
}

eg_status opencl_run_blas(void *state, const struct command *command, struct message *why)
{
    return run(state, command, true, why);
}

eg_status opencl_replay(void *state, struct replay *replay, struct message *why)
{
    TRY(gpu_replay(state, replay, why));
    return opencl_keep_pace(state, why);
}
