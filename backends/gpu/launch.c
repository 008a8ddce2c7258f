/* Choosing a kernel and its grid. */
#include "launch.h"

#include "loops/partition.h"

bool narrow_groups(struct kernel_shape *shape, size_t limit)
{
    int before = shape->group_size;
    while (shape->group_size > 1 && (size_t)shape->group_size > limit)
        shape->group_size /= 2;
    return shape->group_size < before;
}

bool runs_by_teams(const struct kernel_shape *shape, enum command_kind kind,
                   const struct lines *lines)
{
    return !shape->cores && lines->inner == 1 && kind != COMMAND_TREE;
}

int64_t choose_kernel_block(const struct kernel_shape *shape, enum command_kind kind,
                            const struct lines *lines)
{
    if (shape->cores)
        return block_for_cores(kind, lines, shape->cores);
    if (lines->inner > 1)
        return GPU_COLUMN_BLOCK;
    int64_t team = 1;
    while (team < shape->group_size && team * shape->member_elements < lines->length)
        team *= 2;
    return team * shape->member_elements;
}

static int64_t items_for_cores(const struct kernel_shape *shape, int64_t elements, int64_t units)
{
    int64_t items = elements < 16384 ? 1 : INT64_C(16) * shape->cores;
    return items < units ? items : units;
}

static struct launch plan_map(const struct kernel_shape *shape, const struct command *command)
{
    int64_t count = command->map.count;
    int64_t share = shape->cores ? divide_up(count, 64 * items_for_cores(shape, count, count)) * 64
                                 : shape->map_elements;
    return (struct launch){(command->map.rank > 1 ? FIRST_STRIDED_KERNEL : 0) + (int)command->op,
                           divide_up(count, share * shape->group_size), share, count};
}

struct launch plan_launch(const struct kernel_shape *shape, const struct command *command)
{
    if (command->kind == COMMAND_MAP)
        return plan_map(shape, command);
    const struct lines *lines = &command->line.lines;
    int64_t elements = lines->outer * lines->length * lines->inner;
    int64_t units = count_units(command, shape->cores ? CORE_TILE : 1);
    bool by_teams = runs_by_teams(shape, command->kind, lines);
    int64_t items = shape->cores ? items_for_cores(shape, elements, units)
                    : by_teams   ? units * (command->line.block / shape->member_elements)
                                 : units;
    return (struct launch){(by_teams ? FIRST_TEAM_KERNEL : FIRST_UNIT_KERNEL) + (int)command->kind,
                           divide_up(items, shape->group_size), units, elements};
}
