/* Choosing a kernel and its grid. */
#include "launch.h"

#include "attention.h"
#include "loops/partition.h"
#include "loops/top_grid.h"
#include "matvec.h"
#include "move_launch.h"

bool narrow_groups(struct kernel_shape *shape, size_t limit)
{
    int before = shape->group_size;
    while (shape->group_size > 1 && (size_t)shape->group_size > limit)
        shape->group_size /= 2;
    return shape->group_size < before;
}

bool runs_cooperatively(const struct kernel_shape *shape, enum command_kind kind,
                        const struct axis_shape *lines)
{
    return !shape->cores && has_trait(kind, CUTS_LINES) && lines->inner == 1;
}

int64_t choose_kernel_block(const struct kernel_shape *shape, enum command_kind kind,
                            const struct axis_shape *lines)
{
    if (kind == COMMAND_MAP) {
        int block = shape->summed_elements;
        return block && (lines->outer == 1 || lines->length % block == 0) ? block : 0;
    }
    if (shape->cores)
        return block_for_cores(kind, lines, shape->cores);
    if (has_trait(kind, COPIES_IN_TASKS))
        return 1;
    if (kind == COMMAND_TOP)
        return (int64_t)shape->group_size * THREAD_ENTRIES;
    if (lines->inner > 1)
        return GPU_COLUMN_BLOCK;
    int64_t threads = 1;
    while (threads < shape->group_size && threads * shape->thread_elements < lines->length)
        threads *= 2;
    return threads * shape->thread_elements;
}

static int64_t items_for_cores(const struct kernel_shape *shape, int64_t elements, int64_t tasks)
{
    int64_t items = elements < 16384 ? 1 : INT64_C(16) * shape->cores;
    return items < tasks ? items : tasks;
}

int map_elements(const struct kernel_shape *shape, const struct chain *chain)
{
    return chain->step_count > 2 || chain->strided ? shape->chain_elements : shape->map_elements;
}

static struct launch plan_map(const struct kernel_shape *shape, const struct map *map)
{
    int64_t count = map->layout.count;
    int64_t share = shape->cores ? divide_up(count, 64 * items_for_cores(shape, count, count)) * 64
                                 : map_elements(shape, &map->chain);
    return (struct launch){{COMMAND_MAP, .chain = map->chain},
                           divide_up(count, share * shape->group_size),
                           .work = share};
}

/* The threads of a GPU that share a task, as loops/team.h describes. */
static int team_size(const struct kernel_shape *shape, const struct command *command)
{
    enum { SHARE = 8 }; /* ROW_SHARE, with one lane */
    const int64_t wanted = command->kind == COMMAND_RMS_NORM ? RMS_CHAINS
                           : command->kind == COMMAND_ROWS   ? divide_up(command->row.length, SHARE)
                                                             : 1;
    int size = 1;
    while (size < wanted && size < shape->group_size)
        size *= 2;
    return size;
}

struct launch plan_launch(const struct kernel_shape *shape, const struct command *command)
{
    if (command->kind == COMMAND_MAP)
        return plan_map(shape, &command->map);
    if (command->kind == COMMAND_MATVEC)
        return plan_matvec(shape, command);
    if (command->kind == COMMAND_BYTE_PRODUCT)
        return plan_byte_product(shape, command);
    const struct axis_shape *lines = &command->line.lines;

    int64_t tasks = shape->cores ? count_tasks(command, CORE_TILE)
                                 : count_tasks(command, 1) * team_size(shape, command);
    bool of_rows = has_trait(command->kind, CUTS_LINES) && lines->inner == 1;
    bool is_cooperative = runs_cooperatively(shape, command->kind, lines);
    int64_t items = shape->cores     ? items_for_cores(shape, count_elements(command), tasks)
                    : is_cooperative ? tasks * (command->line.block / shape->thread_elements)
                                     : tasks;
    /* A group shares each task of an update, but for the sums of its rows. */
    if (!shape->cores && has_trait(command->kind, IS_OF_UPDATE) &&
        command->kind != COMMAND_ENTRY_SUMS)
        items = tasks * shape->group_size;
    if (!shape->cores && command->kind == COMMAND_QUANTIZE)
        items = tasks * shape->group_size;
    struct launch launch = {
        {.kind = (uint8_t)command->kind, .of_rows = of_rows, .is_cooperative = is_cooperative},
        divide_up(items, shape->group_size),
        .work = tasks};
    if (command->kind == COMMAND_INTEGER_PRODUCT && !shape->cores)
        launch.groups = count_integer_tiles(&command->stored, shape->group_size);
    if (is_attention(command->kind) && !shape->cores) {
        launch.key.variant = (uint8_t)attention_variant(command);
        launch.groups = count_attention_groups(command, shape->group_size);
    }
    for (int i = 0; i < command_types[command->kind].inputs; i++)
        launch.offsets.of[i] = command->in[i].offset;
    if (has_grid(shape, command->kind))
        plan_grid(command, shape->group_size, &launch);
    return launch;
}

/* The structs come together, since a driver may count their padding towards its limit. */
static struct argument *list_map_arguments(const struct map *map, const struct launch *launch,
                                           struct argument *next)
{
    enum { NARROW_BYTES = offsetof(struct strides, dims) + NARROW_DIMS * sizeof(struct stride) };
    const struct chain *chain = &map->chain;
    *next++ = ARGUMENT(map->layout);
    for (int i = 0; i < chain->input_count; i++)
        if (chain->wide >> i & 1)
            *next++ = ARGUMENT(map->strides[i]);
    for (int i = 0; i < chain->input_count; i++)
        if ((chain->strided & ~chain->wide) >> i & 1)
            *next++ = (struct argument){&map->strides[i], NARROW_BYTES, NARROW_BYTES};
    *next++ = ARGUMENT(launch->work);
    for (int i = 0; i < chain->input_count; i++)
        *next++ = ARGUMENT(map->in[i]);
    for (int i = 0; i < chain->step_count; i++)
        if (chain->steps[i].flags & STORED)
            *next++ = ARGUMENT(map->out[i]);
    if (map->sums)
        *next++ = ARGUMENT(map->sums);
    return next;
}

int list_arguments(const struct command *command, const struct launch *launch,
                   struct argument *arguments)
{
    if (command->kind == COMMAND_MAP)
        return (int)(list_map_arguments(&command->map, launch, arguments) - arguments);
    const struct command_type *type = &command_types[command->kind];
    struct argument *next = arguments;
    *next++ = launch->has_grid
                  ? ARGUMENT(launch->grid)
                  : argument_at((const char *)command + offsetof(struct command, layout),
                                type->layout_bytes);
    /* A WIDE_KERNEL takes four vectors, which this layout does not fill. */
    if (command->kind == COMMAND_CONVOLVE)
        arguments->padded_size = sizeof(int64_t[4][16]);
    *next++ = ARGUMENT(launch->work);
    if (type->traits & LISTS_ARRAYS) {
        for (int i = 0; i < LISTED_ARRAYS; i++)
            *next++ = ARGUMENT(command->arrays.of[i]);
        return (int)(next - arguments);
    }
    *next++ = ARGUMENT(launch->offsets);
    for (int i = 0; i < type->inputs; i++)
        *next++ = ARGUMENT(command->in[i].memory);
    *next++ = ARGUMENT(command->out);
    return (int)(next - arguments);
}
