/* Map commands. */
#include "plan/lower.h"

/* Sets only the fields that a command of rank 1 uses: clearing all would show in tiny graphs. */
static void describe_flat(struct command *command, enum map_op op, int64_t count,
                          const struct source *sources, void *out)
{
    command->kind = COMMAND_MAP;
    command->op = op;
    command->out = out;
    command->map.rank = 1;
    command->map.count = command->map.sizes[0] = count;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        command->in[i] = sources[i].memory;
        command->map.constants[i] = sources[i].constant;
        command->map.strides[i][0] = sources[i].memory != NULL;
    }
}

eg_status lower_flat_map(struct allocator *allocator, enum map_op op, int64_t count,
                         const struct source sources[MAX_OPERANDS], void *out)
{
    struct command command;
    describe_flat(&command, op, count, sources, out);
    return submit(allocator, &command);
}

eg_status lower_map(struct allocator *allocator, enum map_op op, const eg_shape *shape,
                    const struct source sources[MAX_OPERANDS], void *out)
{
    struct command command;
    describe_flat(&command, op, shape_count(shape), sources, out);

    struct map_layout *map = &command.map;
    int64_t dense_strides[MAX_OPERANDS] = {1, 1};
    int rank = 0;
    for (int dim = shape->rank; dim >= 0; dim--) {
        int64_t size = dim_size(shape, dim), strides[MAX_OPERANDS];
        if (size == 1)
            continue;
        bool merges = rank > 0;
        for (int i = 0; i < MAX_OPERANDS; i++) {
            bool moves = sources[i].memory && !(sources[i].stretched & dim_bit(dim));
            strides[i] = moves ? dense_strides[i] : 0;
            dense_strides[i] *= moves ? size : 1;
            merges = merges && moves == (map->strides[i][rank - 1] != 0);
        }
        if (!merges) {
            for (int i = 0; i < MAX_OPERANDS; i++)
                map->strides[i][rank] = strides[i];
            map->sizes[rank] = 1;
            map->rank = ++rank;
        }
        map->sizes[rank - 1] *= size;
    }
    return submit(allocator, &command);
}
