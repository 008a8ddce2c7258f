/* Cutting a selection's lines into parts. */
#include "top.h"

#include "loops/top_grid.h"

/* A part fills over half of a group. The second launch has one group for a line, so it gets no more
 * positions than a part has elements. */
static int64_t count_parts(const struct top_layout *top, int64_t slots)
{
    const int64_t length = top->lines.length, most = divide_up(length, slots);
    int64_t parts = 1;
    while (parts < most && (parts + 1) * (parts + 1) * top->k <= length)
        parts++;
    return parts;
}

/* The groups for so many parts, of `length` elements each. */
static int64_t count_groups(int64_t parts, int64_t length, int group_size)
{
    int64_t threads = 1;
    while (threads < group_size && threads * THREAD_ENTRIES < length)
        threads *= 2;
    return divide_up(parts * threads, group_size);
}

static eg_status launch_pass(const struct launcher *launcher, const struct kernel *kernel,
                             const struct command *command, const struct launch *launch,
                             struct message *why)
{
    struct argument arguments[MOST_ARGUMENTS];
    const int count = list_arguments(command, launch, arguments);
    return launcher->launch(launcher->state, kernel, launch->groups, arguments, count, why);
}

eg_status run_top(const struct launcher *launcher, const struct command *command,
                  struct message *why)
{
    const struct top_layout *top = &command->top;
    struct launch launch = {{.kind = COMMAND_TOP, .of_rows = true, .is_cooperative = true},
                            .offsets = {{command->in[0].offset}}};
    struct kernel *kernel;
    TRY(launcher->build(launcher->state, &launch.key, &kernel, why));
    const int64_t slots = (int64_t)kernel->group_size * THREAD_ENTRIES;
    if (top->lines.length > slots && top->k > slots / 2)
        return EXPLAIN(why, EG_DEVICE_FAILED,
                       "an OpenCL kernel failed to build while the work was planned; try again");

    const int64_t lines = top->lines.outer * top->lines.inner, parts = count_parts(top, slots);
    struct command first = {COMMAND_TOP, .in = {command->in[0]},
                            .out = parts > 1 ? command->in[1].memory : command->out, .top = *top};
    launch.work = parts;
    launch.groups =
        count_groups(lines * parts, divide_up(top->lines.length, parts), kernel->group_size);
    TRY(launch_pass(launcher, kernel, &first, &launch, why));
    if (parts == 1)
        return EG_OK;
    launch.groups = count_groups(lines, parts * top->k, kernel->group_size);
    return launch_pass(launcher, kernel, command, &launch, why);
}
