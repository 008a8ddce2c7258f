/* From a command to a kernel launch. */
#include "loops/partition.h"
#include "opencl.h"

/* A launch over this many elements is sent off at once, rather than when the driver sees fit. */
enum { WORTH_FLUSHING = 1 << 16 };

struct launch {
    int kernel;
    int64_t items;
    cl_long work; /* what this means is up to the kernel */
    int64_t elements;
};

int64_t opencl_choose_block(void *state, enum command_kind kind, const struct lines *lines)
{
    const struct tuning *tuning = &((struct opencl *)state)->tuning;
    if (!tuning->for_gpu)
        return block_for_cores(kind, lines, tuning->cores);
    if (lines->inner > 1)
        return GPU_COLUMN_BLOCK;
    int64_t team = 1;
    while (team < tuning->group_size && team * MEMBER_ELEMENTS < lines->length)
        team *= 2;
    return team * MEMBER_ELEMENTS;
}

/* A CPU device gets a few work-items a core, each with a long loop. */
static int64_t items_for_cores(const struct tuning *tuning, int64_t elements, int64_t units)
{
    int64_t items = elements < 16384 ? 1 : INT64_C(16) * tuning->cores;
    return items < units ? items : units;
}

static struct launch plan_map(const struct tuning *tuning, const struct command *command)
{
    int64_t count = command->map.count;
    int64_t share = tuning->for_gpu
                        ? GPU_LANES
                        : divide_up(count, 64 * items_for_cores(tuning, count, count)) * 64;
    return (struct launch){(int)command->op, divide_up(count, share), share, count};
}

static struct launch plan_lines(const struct tuning *tuning, const struct command *command)
{
    const struct lines *lines = &command->line.lines;
    int64_t elements = lines->outer * lines->length * lines->inner;
    int64_t units = count_units(command, tuning->for_gpu ? 1 : CORE_TILE);
    struct launch launch = {FIRST_UNIT_KERNEL + (int)command->kind, units, units, elements};
    if (!tuning->for_gpu) {
        launch.items = items_for_cores(tuning, elements, units);
    } else if (lines->inner == 1 && command->kind != COMMAND_TREE) {
        launch.kernel = FIRST_TEAM_KERNEL + (int)command->kind;
        launch.items = units * (command->line.block / MEMBER_ELEMENTS);
    }
    return launch;
}

static eg_status enqueue(struct opencl *opencl, const struct command *command, struct message *why)
{
    bool is_map = command->kind == COMMAND_MAP;
    struct launch launch = (is_map ? plan_map : plan_lines)(&opencl->tuning, command);
    cl_kernel kernel;
    TRY(opencl_kernel(opencl, launch.kernel, &kernel, why));

    const struct {
        size_t size;
        const void *value;
    } arguments[] = {{is_map ? sizeof command->map : sizeof command->line, &command->map},
                     {sizeof launch.work, &launch.work},
                     {sizeof(cl_mem), &command->in[0]},
                     {sizeof(cl_mem), &command->in[1]},
                     {sizeof(cl_mem), &command->out}};
    for (cl_uint i = 0; i < sizeof arguments / sizeof *arguments; i++)
        TRY(opencl_check(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value),
                         "clSetKernelArg", why));

    size_t group = (size_t)opencl->tuning.group_size;
    size_t items = (size_t)divide_up(launch.items, opencl->tuning.group_size) * group;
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
    TRY(opencl_check_process(why));
    pthread_mutex_lock(&opencl->mutex);
    eg_status status = enqueue(opencl, command, why);
    pthread_mutex_unlock(&opencl->mutex);
    return status;
}
