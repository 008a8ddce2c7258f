/* Orders and merges a pattern's dimensions, and cuts them into tasks. */
#include "lower/move.h"

enum {
    /* A task that strides through memory is this narrow, so that its lines stay in the cache. */
    STRIDED_WIDTH = 16,
    /* A GPU wants about this many tasks, and gets them by sharing out a scatter's indices. */
    WANTED_TASKS = 1 << 15,
    MOST_SHARDS = 64
};

static void append_dim(struct move *move, struct pattern_dim dim, int64_t part_step)
{
    int at = move->layout.rank++;
    move->layout.sizes[at] = dim.size;
    move->part.steps[at] = part_step;
    move->whole.steps[at] = dim.whole;
    move->indices.steps[at] = dim.index;
}

static bool continues(const struct move *move, int last, struct pattern_dim dim, int64_t part_step)
{
    int64_t size = move->layout.sizes[last];
    return part_step == move->part.steps[last] * size &&
           dim.whole == move->whole.steps[last] * size &&
           dim.index == move->indices.steps[last] * size;
}

/* Appends the dimensions along which a scatter's elements may meet, or else the others. Returns how
 * many positions they have. */
static int64_t append_dims(struct command *command, const struct pattern *pattern,
                           const int64_t *part_steps, bool that_meet)
{
    struct move *move = &command->move;
    const int first = move->layout.rank;
    int64_t dense_step = 1, positions = 1;
    for (int64_t i = pattern->rank; i-- > 0; dense_step *= pattern->dims[i].size) {
        const int64_t part_step = part_steps ? part_steps[i] : dense_step;
        const struct pattern_dim dim = pattern->dims[i];
        if (dim.size == 1 || (command->kind == COMMAND_SCATTER && dim.whole == 0) != that_meet)
            continue;
        int last = move->layout.rank - 1;
        if (last >= first && continues(move, last, dim, part_step))
            move->layout.sizes[last] *= dim.size;
        else
            append_dim(move, dim, part_step);
        positions *= dim.size;
    }
    return positions;
}

static void swap_with_second(int64_t *values, int dim)
{
    int64_t second = values[1];
    values[1] = values[dim];
    values[dim] = second;
}

/* In a transposition, a task's rows should be neighbours on the side that it strides through. */
static void choose_rows(struct move *move, const struct move_steps *strided)
{
    for (int dim = 2; dim < move->layout.rank; dim++) {
        if (strided->steps[dim] != 1)
            continue;
        swap_with_second(move->layout.sizes, dim);
        swap_with_second(move->part.steps, dim);
        swap_with_second(move->whole.steps, dim);
        swap_with_second(move->indices.steps, dim);
        return;
    }
}

/* Sets only what must be set: clearing a whole command would show in small graphs. */
int64_t describe_move(const eg_device *device, const struct pattern *pattern,
                      const int64_t *part_steps, struct command *command)
{
    struct move *move = &command->move;
    struct move_layout *layout = &move->layout;
    layout->rank = 0;
    move->part.start = move->indices.start = layout->first_iteration = 0;
    move->whole.start = pattern->start;
    move->per_index = pattern->per_index;
    int64_t owned = append_dims(command, pattern, part_steps, false);
    while (layout->rank < 2)
        append_dim(move, (struct pattern_dim){1, 0, 0}, 0);
    const struct move_steps *strided =
        part_steps && move->whole.steps[0] == 1 ? &move->part : &move->whole;
    choose_rows(move, strided);
    layout->parallel_rank = layout->rank;
    int64_t iterations = layout->end_iteration = append_dims(command, pattern, part_steps, true);
    move->part_count = owned * iterations;

    int64_t task = device->backend->choose_block(device->state, command->kind,
                                                 &(struct axis_shape){1, owned, 1});
    bool is_strided = strided->steps[0] != 1 && strided->steps[1] == 1;
    int64_t width = is_strided && task > STRIDED_WIDTH ? STRIDED_WIDTH : task;
    layout->width = (int)(width < layout->sizes[0] ? width : layout->sizes[0]);
    layout->height = layout->sizes[1] == 1 ? 1 : (int)task / layout->width;
    layout->shards = 1;
    while (task == 1 && layout->shards < MOST_SHARDS && layout->shards < iterations &&
           layout->shards * owned < WANTED_TASKS)
        layout->shards *= 2;
    return iterations;
}

eg_status lower_gather(struct stream *stream, const struct pattern *pattern, struct operand whole,
                       struct operand indices, void *part)
{
    struct command command;
    begin_move(&command, COMMAND_GATHER, whole, indices, part);
    (void)describe_move(stream->device, pattern, NULL, &command);
    return submit(stream, &command);
}

eg_status lower_copy(struct stream *stream, const struct view *view, void *out, int64_t count)
{
    const struct strides dense = {0, 1, {{count, 1}}};
    const struct strides *strides = view->strides ? view->strides : &dense;
    struct pattern pattern;
    pattern.start = pattern.per_index = 0;
    pattern.rank = strides->rank;
    bool repeats = false;
    for (int64_t dim = 0; dim < strides->rank; dim++) {
        pattern.dims[strides->rank - 1 - dim] =
            (struct pattern_dim){strides->dims[dim].size, strides->dims[dim].step, 0};
        repeats |= strides->dims[dim].step == 0;
    }
    /* A map would treat indices as numbers. */
    return repeats && view->type != EG_INT32
               ? lower_strided_copy(stream, view, out, count)
               : lower_gather(stream, &pattern, view_operand(view), NO_OPERAND, out);
}
