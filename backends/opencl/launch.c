/* Launching kernels. */
#include "gpu/product.h"
#include "opencl.h"
#include <sys/param.h>

enum {
    /* The queue is flushed after a large launch or several small ones, not left to the driver. */
    FLUSHED_ELEMENTS = 1 << 16,
    FLUSHED_LAUNCHES = 32,
    /* Each queued launch holds host memory, so a program that never reads must wait at times. */
    LONGEST_QUEUE = 4096
};

/* If the kernel does not build, launching it says why. */
static void narrow_to_cooperative_kernel(struct opencl *opencl, enum command_kind kind,
                                         struct kernel_shape *shape)
{
    const struct kernel_key key = {.kind = (uint8_t)kind, .of_rows = true, .is_cooperative = true};
    struct kernel *kernel;
    struct message ignored;
    pthread_mutex_lock(&opencl->mutex);
    if (opencl_build(opencl, &key, &kernel, &ignored) == EG_OK)
        narrow_groups(shape, (size_t)kernel->group_size);
    pthread_mutex_unlock(&opencl->mutex);
}

/* A block's threads must fit in the groups of the command's kernel, and of the one that computes
 * its partials. */
int64_t opencl_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines)
{
    struct opencl *opencl = state;
    struct kernel_shape shape = opencl->tuning.shape;
    if (runs_cooperatively(&shape, kind, lines) && !is_forked()) {
        narrow_to_cooperative_kernel(opencl, kind, &shape);
        if (choose_kernel_block(&shape, kind, lines) < lines->length)
            narrow_to_cooperative_kernel(opencl, kind == COMMAND_ARGMAX ? COMMAND_MAX : COMMAND_SUM,
                                         &shape);
    }
    return choose_kernel_block(&shape, kind, lines);
}

/* Builds the command's kernel, and plans the launch in groups that it allows. */
static eg_status prepare(struct opencl *opencl, const struct command *command,
                         struct launch *launch, struct kernel **kernel, struct message *why)
{
    struct kernel_shape shape = opencl->tuning.shape;
    *launch = plan_launch(&shape, command);
    TRY(opencl_build(opencl, &launch->key, kernel, why));
    if (!narrow_groups(&shape, (size_t)(*kernel)->group_size))
        return EG_OK;
    if (launch->key.is_cooperative &&
        command->line.block > (int64_t)shape.group_size * shape.thread_elements)
        return EXPLAIN(why, EG_DEVICE_FAILED,
                       "an OpenCL kernel failed to build while the work was planned; try again");
    *launch = plan_launch(&shape, command);
    return EG_OK;
}

static eg_status launch_kernel(void *state, const struct kernel *kernel, int64_t groups,
                               const struct argument *arguments, int count, struct message *why)
{
    struct opencl *opencl = state;
    cl_uint number = 0;
    for (const struct argument *argument = arguments; argument < arguments + count; argument++) {
        for (size_t done = 0; done < argument->size; done += sizeof(cl_long16)) {
            cl_long16 words = {0};
            memcpy(&words, (const char *)argument->value + done,
                   MIN(argument->size - done, sizeof words));
            TRY(opencl_check(clSetKernelArg(kernel->function, number++,
                                            MIN(argument->padded_size, sizeof words), &words),
                             "clSetKernelArg", why));
        }
    }
    size_t group = (size_t)kernel->group_size, items = (size_t)groups * group;
    opencl->enqueued++;
    opencl->traits->launches++;
    return opencl_check(clEnqueueNDRangeKernel(opencl->queue, kernel->function, 1, NULL, &items,
                                               &group, 0, NULL, NULL),
                        "clEnqueueNDRangeKernel", why);
}

static eg_status check_loop(int64_t length, int64_t most, const char *what, struct message *why)
{
    if (length <= most)
        return EG_OK;
    return EXPLAIN(why, EG_DEVICE_FAILED, "this device ends long loops, so it takes only %lld %s",
                   (long long)most, what);
}

static eg_status check_attention_loops(const struct command *command, struct message *why)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t reach = layout->end_seen - layout->first_seen;
    const int64_t rows = MIN(layout->queries, reach) * (layout->heads / layout->key_heads);
    const int64_t keys = MIN(layout->keys, reach);
    const int64_t longest = (command->kind == COMMAND_ATTEND ? keys : MAX(keys, rows)) +
                            (reach < MAX(layout->keys, layout->queries) ? KEY_BLOCK : 0);
    return check_loop(longest, 15000 / (layout->key_size + layout->value_size + 4),
                      "rows in the reach of a head of this size", why);
}

/* llvmpipe silently ends a work-item's loops after 65,535 iterations in all. These are the commands
 * whose tasks may take more. The bounds allow for loops that are not unrolled. */
static eg_status check_loops(const struct command *command, struct message *why)
{
    if (is_attention(command->kind))
        return check_attention_loops(command, why);
    if (command->kind == COMMAND_STORED_PRODUCT)
        return check_loop(command->stored.depth, 1 << 15, "terms in a narrow product", why);
    if (command->kind == COMMAND_INTEGER_PRODUCT)
        return check_loop(command->stored.depth, 1 << 17, "terms in an integer product", why);
    return EG_OK;
}

static eg_status enqueue(struct opencl *opencl, const struct command *command, struct message *why)
{
    if (command->kind == COMMAND_PRODUCT)
        return run_product(&(struct launcher){opencl, &opencl->tuning.shape, &opencl->scratch,
                                              opencl_allocate, opencl_build, launch_kernel},
                           command, why);
    if (opencl->tuning.ends_long_loops)
        TRY(check_loops(command, why));
    struct launch launch;
    struct kernel *kernel;
    struct argument arguments[MOST_ARGUMENTS];
    TRY(prepare(opencl, command, &launch, &kernel, why));
    int count = list_arguments(command, &launch, arguments);
    return launch_kernel(opencl, kernel, launch.groups, arguments, count, why);
}

bool opencl_fuses(void *state, const struct map *map)
{
    struct opencl *opencl = state;
    if (is_forked() || opencl->traits->never_fuses)
        return false;
    pthread_mutex_lock(&opencl->mutex);
    bool pays = kernel_pays(&opencl->kernels, map);
    pthread_mutex_unlock(&opencl->mutex);
    return pays;
}

static eg_status run(struct opencl *opencl, const struct command *command, bool by_vendor,
                     struct message *why)
{
    TRY(refuse_if_forked(why));
    pthread_mutex_lock(&opencl->mutex);
    eg_status status = (by_vendor ? opencl_enqueue_blas : enqueue)(opencl, command, why);
    bool is_due = command->kind == COMMAND_PRODUCT || count_elements(command) >= FLUSHED_ELEMENTS ||
                  opencl->enqueued % FLUSHED_LAUNCHES == 0;
    bool is_far_ahead = opencl->enqueued - opencl->finished >= LONGEST_QUEUE;
    pthread_mutex_unlock(&opencl->mutex);
    TRY(status);

    /* The command is on its way, so it must not be tried again. A flush only hastens it, and the
     * next wait flushes too. */
    if (is_far_ahead)
        return opencl_wait(opencl, why) == EG_OK ? EG_OK : EG_DEVICE_FAILED;
    if (is_due)
        (void)clFlush(opencl->queue);
    return EG_OK;
}

eg_status opencl_run(void *state, const struct command *command, struct message *why)
{
    return run(state, command, false, why);
}

eg_status opencl_run_blas(void *state, const struct command *command, struct message *why)
{
    return run(state, command, true, why);
}
