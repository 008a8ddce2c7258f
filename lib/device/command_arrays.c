/* The arrays that a command reads and writes. */
#include "command_table.h"

#include "model_command_sizes.h"
#include "tensor_command_sizes.h"

static bool is_input_of(const struct map *map, const void *memory)
{
    for (int input = 0; input < map->chain.input_count; input++)
        if (map->in[input] == memory)
            return true;
    return false;
}

static int map_accesses(const struct map *map, struct access *accesses)
{
    const int64_t count = map->layout.count;
    struct access *next = accesses;
    for (int input = 0; input < map->chain.input_count; input++)
        *next++ = (struct access){map->in[input], .count = is_strided(&map->chain, input)
                                                               ? span_in_rows(&map->strides[input])
                                                               : count};
    for (int step = 0; step < map->chain.step_count; step++)
        if (map->chain.steps[step].flags & STORED)
            *next++ = (struct access){map->out[step], count, true,
                                      .is_updated = is_input_of(map, map->out[step])};
    if (map->sums)
        *next++ = (struct access){map->sums,
                                  count / map->row_length * divide_up(map->row_length, map->block),
                                  .is_written = true};
    return (int)(next - accesses);
}

static int append_accesses(const struct command *command, struct access *accesses)
{
    const struct append_layout *layout = &command->append;
    struct access *next = accesses;
    for (int input = 0; input < APPEND_VALUE_CACHE; input++)
        if (command->in[input].memory)
            *next++ = (struct access){command->in[input].memory, .count = 0};
    if (layout->query_heads > 0)
        *next++ = (struct access){command->in[APPEND_TURNED_QUERIES].memory,
                                  layout->keys.tokens * layout->query_heads * layout->keys.size,
                                  .is_written = true};
    *next++ = (struct access){command->in[APPEND_VALUE_CACHE].memory,
                              cache_words(layout, layout->value_capacity, layout->value_size), true,
                              true, true};
    *next++ = (struct access){command->out, key_cache_words(command), true, true, true};
    return (int)(next - accesses);
}

static int64_t count_of_written(const struct command *command, int array)
{
    if (command->kind == COMMAND_SQUARES)
        return squares_outputs(command);
    const struct update_part *part = &command->update.parts[command->update.part_count - 1];
    while (part->first_array > array)
        part--;
    return part->rows * part->length;
}

static int listed_accesses(const struct command *command, struct access *accesses)
{
    const struct array_list *arrays = &command->arrays;
    struct access *next = accesses;
    for (int i = 0; i < arrays->count; i++)
        if (arrays->of[i] && !(arrays->is_written >> i & 1))
            *next++ = (struct access){.memory = arrays->of[i]};
    for (int i = 0; i < arrays->count; i++) {
        const bool is_updated = arrays->is_updated >> i & 1;
        if (arrays->is_written >> i & 1)
            *next++ = (struct access){arrays->of[i], count_of_written(command, i), true, is_updated,
                                      is_updated};
    }
    return (int)(next - accesses);
}

int command_accesses(const struct command *command, struct access *accesses)
{
    if (command->kind == COMMAND_MAP)
        return map_accesses(&command->map, accesses);
    if (has_trait(command->kind, LISTS_ARRAYS))
        return listed_accesses(command, accesses);
    if (command->kind == COMMAND_APPEND)
        return append_accesses(command, accesses);

    const struct command_type *type = &command_types[command->kind];
    struct access *next = accesses;
    for (const struct operand *in = command->in; in < command->in + type->inputs; in++)
        if (in->memory)
            *next++ = (struct access){
                in->memory, .count = type->rows && in->offset == 0 ? type->elements(command) : 0};
    const bool is_updated = type->traits & UPDATES_OUTPUT;
    const bool skips_last_block = command->kind == COMMAND_SUM && command->line.reverse;
    *next++ = (struct access){command->out, type->outputs(command), true, is_updated,
                              is_updated || skips_last_block || type->traits & WRITES_BYTES};
    return (int)(next - accesses);
}

int command_memories(struct command *command, void **places[MOST_ACCESSES])
{
    void ***next = places;
    if (command->kind == COMMAND_MAP) {
        struct map *map = &command->map;
        for (int input = 0; input < map->chain.input_count; input++)
            *next++ = &map->in[input];
        for (int step = 0; step < map->chain.step_count; step++)
            if (map->chain.steps[step].flags & STORED)
                *next++ = &map->out[step];
        *next++ = &map->sums;
    } else if (has_trait(command->kind, LISTS_ARRAYS)) {
        for (int i = 0; i < command->arrays.count; i++)
            *next++ = &command->arrays.of[i];
    } else {
        for (int input = 0; input < command_types[command->kind].inputs; input++)
            *next++ = &command->in[input].memory;
        *next++ = &command->out;
    }
    if (command->kind == COMMAND_PRODUCT) {
        *next++ = &command->aids.scratch;
        *next++ = &command->aids.packed;
    }
    return (int)(next - places);
}
