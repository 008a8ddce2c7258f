/* Lays a move out for a GPU's threads: what moves as one, and how a thread finds its place without
 * dividing. */
#include "move_launch.h"

#include <sys/param.h>

/* A narrower transposition would leave most of a square empty, and its lines stay in the cache. */
enum { LEAST_SIDE = SQUARE_SIDE / 2 };

/* Leaves room for the threads that a last group has to spare, and for a sum of two offsets. */
enum { LARGEST_IN_32_BITS = (1 << 30) - 1 };

/* Granlund and Montgomery's division by an invariant integer. */
static struct radix radix_of(int64_t size)
{
    if (size == 1 || size > INT32_MAX)
        return (struct radix){size, 0, 0};
    const int shift = 32 - __builtin_clz((unsigned)size - 1);
    return (struct radix){size, (unsigned)((((INT64_C(1) << shift) - size) << 32) / size + 1),
                          shift};
}

static uint8_t variant_for(int64_t largest)
{
    return largest > LARGEST_IN_32_BITS ? COUNTS_IN_64_BITS : COUNTS_IN_32_BITS;
}

static void describe_grid(const struct command *command, struct move_grid *grid)
{
    const struct move *move = &command->move;
    const struct move_layout *layout = &move->layout;
    const bool scatters = command->kind == COMMAND_SCATTER;
    const struct move_steps *from = scatters ? &move->part : &move->whole;
    const struct move_steps *to = scatters ? &move->whole : &move->part;
    *grid = (struct move_grid){.from = from->start,
                               .to = to->start,
                               .index = move->indices.start,
                               .per_index = move->per_index,
                               .whole_count = scatters ? move->whole_count : 0,
                               .first_iteration = layout->first_iteration,
                               .end_iteration = layout->end_iteration,
                               .shards = command->in[1].memory ? layout->shards : 1,
                               .adds = scatters && layout->adds};
    for (int dim = 0; dim < layout->rank; dim++) {
        if (layout->sizes[dim] == 1)
            continue;
        const int at =
            dim < layout->parallel_rank ? grid->parallel_rank++ : MAX_DIMS - ++grid->serial_rank;
        grid->dims[at] = (struct grid_dim){{.size = layout->sizes[dim]},
                                           from->steps[dim],
                                           to->steps[dim],
                                           move->indices.steps[dim]};
    }
}

/* The largest of the offsets, and of the iterations' numbers. */
static int64_t reach_of(const struct move_grid *grid)
{
    int64_t from = 0, to = 0, index = 0;
    for (const struct grid_dim *dim = grid->dims; dim < grid->dims + MAX_DIMS; dim++) {
        const int64_t last = dim->radix.size > 0 ? dim->radix.size - 1 : 0;
        from += last * llabs(dim->from);
        to += last * llabs(dim->to);
        index += last * llabs(dim->index);
    }
    return MAX(MAX(from, to), MAX(index, grid->end_iteration));
}

/* Makes each step along the dimension pass `length` elements. */
static void coarsen(struct grid_dim *dim, int length)
{
    dim->radix.size = divide_up(dim->radix.size, length);
    dim->from *= length;
    dim->to *= length;
}

static bool try_quads(const struct command *command, struct move_grid *grid)
{
    const struct grid_dim *first = grid->dims;
    int64_t offsets = first->radix.size | (grid->from + command->in[0].offset) | grid->to;
    offsets |= command->in[1].memory ? grid->per_index : 0;
    offsets |= command->kind == COMMAND_SCATTER && command->in[2].memory ? grid->whole_count : 0;
    for (int dim = 1; dim < MAX_DIMS; dim++)
        offsets |= grid->dims[dim].from | grid->dims[dim].to;
    if (grid->parallel_rank == 0 || first->from != 1 || first->to != 1 || first->index != 0 ||
        offsets % QUAD_ELEMENTS != 0)
        return false;
    coarsen(grid->dims, QUAD_ELEMENTS);
    return true;
}

/* The library has put a transposition's two dense dimensions first, in either order. */
static bool try_squares(const struct command *command, struct move_grid *grid)
{
    const bool has_carries = command->kind == COMMAND_SCATTER && command->in[2].memory;
    if (command->in[1].memory || has_carries || grid->serial_rank > 0 || grid->parallel_rank < 2)
        return false;
    const bool is_swapped = grid->dims[0].to != 1;
    const struct grid_dim columns = grid->dims[is_swapped], rows = grid->dims[!is_swapped];
    if (columns.to != 1 || rows.from != 1 || llabs(columns.from) <= 1 ||
        columns.radix.size < LEAST_SIDE || rows.radix.size < LEAST_SIDE)
        return false;
    grid->dims[0] = columns;
    grid->dims[1] = rows;
    grid->columns = columns.radix.size;
    grid->rows = rows.radix.size;
    coarsen(&grid->dims[0], SQUARE_SIDE);
    coarsen(&grid->dims[1], SQUARE_SIDE);
    return true;
}

static void plan_move(const struct command *command, int group_size, struct launch *launch)
{
    struct move_grid *grid = &launch->grid.move;
    describe_grid(command, grid);
    const int64_t reach = reach_of(grid);
    grid->unit = try_quads(command, grid)     ? MOVES_QUADS
                 : try_squares(command, grid) ? MOVES_SQUARES
                                              : MOVES_SINGLY;
    const bool is_sorted = command->kind == COMMAND_SCATTER && command->in[3].memory;
    launch->work = is_sorted ? grid->end_iteration - grid->first_iteration : grid->shards;
    for (int dim = 0; dim < MAX_DIMS; dim++) {
        if (grid->dims[dim].radix.size > 0)
            grid->dims[dim].radix = radix_of(grid->dims[dim].radix.size);
        launch->work *= dim < grid->parallel_rank ? grid->dims[dim].radix.size : 1;
    }
    launch->groups =
        grid->unit == MOVES_SQUARES ? launch->work : divide_up(launch->work, group_size);
    launch->key.variant = variant_for(MAX(reach, launch->work));
}

static int64_t reach_along(const struct window_axis *axis)
{
    return MAX(axis->count * axis->stride + axis->span, axis->size + axis->before);
}

static void plan_windows(const struct command *command, int group_size, struct launch *launch)
{
    const struct window_layout *layout = &command->windows;
    const struct window_axis *rows = &layout->rows, *columns = &layout->columns;
    const bool folds = command->kind == COMMAND_FOLD;
    const int width =
        (layout->channels | command->in[0].offset) % QUAD_ELEMENTS ? 1 : QUAD_ELEMENTS;
    launch->grid.windows = (struct window_grid){*layout,
                                                {radix_of(layout->channels / width),
                                                 radix_of(folds ? columns->size : columns->span),
                                                 radix_of(folds ? rows->size : rows->span),
                                                 radix_of(columns->count), radix_of(rows->count)},
                                                radix_of(rows->stride),
                                                radix_of(columns->stride),
                                                width == 1 ? MOVES_SINGLY : MOVES_QUADS};
    launch->work = (folds ? count_folded(layout) : count_unfolded(layout)) / width;
    launch->groups = divide_up(launch->work, group_size);
    launch->key.variant = variant_for(MAX(MAX(count_folded(layout), count_unfolded(layout)),
                                          MAX(reach_along(rows), reach_along(columns))));
}

void plan_grid(const struct command *command, int group_size, struct launch *launch)
{
    const bool is_move = command->kind == COMMAND_GATHER || command->kind == COMMAND_SCATTER;
    launch->has_grid = true;
    (is_move ? plan_move : plan_windows)(command, group_size, launch);
}
