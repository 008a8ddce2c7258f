/* The sizes and tasks of the commands that serve any tensor, for the command table. */
#ifndef EG_DEVICE_TENSOR_COMMAND_SIZES_H
#define EG_DEVICE_TENSOR_COMMAND_SIZES_H

#include "base/integer.h"
#include "command_table.h"

/* Maps. */

static inline int64_t map_elements(const struct command *command)
{
    return command->map.layout.count;
}

static inline int64_t map_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->map.layout.count;
}

/* The elements that a strided input spans, if each position of its slowest dimension keeps to its
 * own equal part of them; or else 0. */
static inline int64_t span_in_rows(const struct strides *strides)
{
    const struct stride slowest = strides->dims[strides->rank - 1];
    int64_t highest = strides->offset;
    for (int64_t dim = 0; dim + 1 < strides->rank; dim++) {
        if (strides->dims[dim].step < 0)
            return 0;
        highest += (strides->dims[dim].size - 1) * strides->dims[dim].step;
    }
    return highest < slowest.step ? slowest.size * slowest.step : 0;
}

static inline int64_t map_rows(const struct command *command)
{
    const struct map *map = &command->map;
    int64_t rows = map->sums ? map->layout.count / map->row_length : map->layout.count;
    for (int input = 0; input < map->chain.input_count; input++) {
        const struct strides *strides = &map->strides[input];
        if (!is_strided(&map->chain, input))
            continue;
        /* A transposed input is read in bands of its own, which strips would cut up. */
        if (transposed_dim(strides) > 0)
            return 1;
        if (span_in_rows(strides) > 0)
            rows = gcd(rows, strides->dims[strides->rank - 1].size);
    }
    return rows;
}

/* Commands along an axis. */

static inline int64_t line_elements(const struct command *command)
{
    const struct axis_shape *lines = &command->line.lines;
    return lines->outer * lines->length * lines->inner;
}

static inline int64_t count_lines(const struct command *command)
{
    return command->line.lines.outer * command->line.lines.inner;
}

static inline int64_t blocks_in_line(const struct command *command)
{
    return divide_up(command->line.lines.length, command->line.block);
}

static inline int64_t partial_elements(const struct command *command)
{
    return count_lines(command) * blocks_in_line(command);
}

static inline int64_t block_tasks(const struct command *command, int tile)
{
    const struct axis_shape *lines = &command->line.lines;
    return lines->outer * blocks_in_line(command) * divide_up(lines->inner, tile);
}

/* Blocks of equal length are as independent as lines. */
static inline int64_t reduction_rows(const struct command *command)
{
    const struct line_layout *line = &command->line;
    return line->lines.outer *
           (line->lines.length % line->block == 0 ? blocks_in_line(command) : 1);
}

static inline int64_t tree_tasks(const struct command *command, int tile)
{
    (void)tile;
    return count_lines(command) *
           divide_up(command->line.lines.length, command->line.block * TREE_RADIX);
}

static inline int64_t merge_tasks(const struct command *command, int tile)
{
    return count_lines(command) * divide_up(command->line.lines.length, tile);
}

static inline int64_t locate_tasks(const struct command *command, int tile)
{
    return divide_up(line_elements(command), tile);
}

static inline int64_t top_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->top.lines.outer * command->top.lines.inner;
}

static inline int64_t top_elements(const struct command *command)
{
    return top_tasks(command, 1) * command->top.lines.length;
}

static inline int64_t top_outputs(const struct command *command)
{
    return top_tasks(command, 1) * command->top.k;
}

/* Products. */

static inline int64_t product_elements(const struct command *command)
{
    return command->product.count * command->product.rows * command->product.columns;
}

/* Moves. */

static inline int64_t part_elements(const struct command *command)
{
    return command->move.part_count;
}

static inline int64_t whole_elements(const struct command *command)
{
    return command->move.whole_count;
}

static inline int64_t move_tasks(const struct command *command, int tile)
{
    (void)tile;
    const struct move_layout *layout = &command->move.layout;
    int64_t tasks = divide_up(layout->sizes[0], layout->width) *
                    divide_up(layout->sizes[1], layout->height) * layout->shards;
    for (int dim = 2; dim < layout->parallel_rank; dim++)
        tasks *= layout->sizes[dim];
    return tasks;
}

static inline int64_t stack_elements(const struct command *command)
{
    return command->stack.rows * command->stack.length;
}

static inline int64_t stack_outputs(const struct command *command)
{
    return command->stack.count;
}

static inline int64_t stack_tasks(const struct command *command, int tile)
{
    return command->stack.rows * divide_up(command->stack.length, tile);
}

static inline int64_t join_elements(const struct command *command)
{
    return command->join.rows * command->join.width;
}

static inline int64_t join_outputs(const struct command *command)
{
    return command->join.rows * command->join.row_length;
}

static inline int64_t join_tasks(const struct command *command, int tile)
{
    return command->join.rows * divide_up(command->join.width, tile);
}

/* Integers. */

static inline int64_t integer_outputs(const struct command *command)
{
    return command->integer.outputs;
}

static inline int64_t integer_elements(const struct command *command)
{
    const struct axis_shape *lines = &command->integer.lines;
    return lines->outer * lines->length * lines->inner;
}

static inline int64_t integer_tasks(const struct command *command, int tile)
{
    const struct integer_layout *layout = &command->integer;
    if (layout->form == INTEGER_SCAN)
        return layout->lines.outer * divide_up(layout->lines.length, INTEGER_BLOCK) *
               layout->lines.inner;
    return divide_up(layout->outputs, layout->form == INTEGER_REDUCE ? 1 : tile);
}

/* Random numbers. */

static inline int64_t random_elements(const struct command *command)
{
    return command->random.count;
}

static inline int64_t random_tasks(const struct command *command, int tile)
{
    return divide_up(count_random_blocks(command->random.count), tile);
}

/* Windows of images. */

static inline int64_t folded_elements(const struct command *command)
{
    return count_folded(&command->windows);
}

static inline int64_t unfolded_elements(const struct command *command)
{
    return count_unfolded(&command->windows);
}

static inline int64_t unfold_tasks(const struct command *command, int tile)
{
    const struct window_layout *layout = &command->windows;
    return layout->images * layout->rows.count * divide_up(layout->columns.count, tile);
}

static inline int64_t fold_tasks(const struct command *command, int tile)
{
    const struct window_layout *layout = &command->windows;
    return layout->images * layout->rows.size * divide_up(layout->columns.size, tile);
}

#endif
