/* Scatters as commands. A long one is cut into several, and on a GPU sorts its indices first. */
#include "lower/move.h"

enum {
    /* Drivers end a kernel that loops for too long. */
    MOST_ITERATIONS = 4096,
    /* Past this many iterations, sorting the indices is quicker than passing over them in each
       task. */
    LONGEST_WALK = 512
};

/* Whether the scatter's indices are dense lines along its serial loops, which it then finds. */
static bool find_lines_of_indices(const struct move *move, struct axis_shape *lines)
{
    const struct move_layout *layout = &move->layout;
    const int64_t *steps = move->indices.steps;
    *lines = (struct axis_shape){1, 1, steps[layout->parallel_rank]};
    for (int dim = layout->parallel_rank; dim < layout->rank; lines->length *= layout->sizes[dim++])
        if (steps[dim] <= 0 || steps[dim] != lines->inner * lines->length)
            return false;
    const int64_t slab = lines->inner * lines->length;
    int64_t last_column = 0;
    for (int dim = 0; dim < layout->parallel_rank; dim++) {
        if (steps[dim] < 0)
            return false;
        if (steps[dim] % slab == 0)
            lines->outer += steps[dim] / slab * (layout->sizes[dim] - 1);
        else
            last_column += steps[dim] * (layout->sizes[dim] - 1);
    }
    return last_column + 1 == lines->inner;
}

static bool has_single_tasks(const eg_device *device)
{
    const struct axis_shape any = {1, 1, 1};
    return !device->traits.host_memory &&
           device->backend->choose_block(device->state, COMMAND_SCATTER, &any) == 1;
}

/* On a GPU, gives a long scatter the order of its indices, so that each term is visited once. The
 * caller releases `*order`. */
static eg_status sort_indices(struct stream *stream, struct command *command, struct buffer **order)
{
    const struct move *move = &command->move;
    struct axis_shape lines;
    if (move->layout.end_iteration <= LONGEST_WALK || !command->in[1].memory ||
        move->whole_count > LARGEST_SORTED_INDEX || !find_lines_of_indices(move, &lines) ||
        !has_single_tasks(stream->device))
        return EG_OK;
    TRY(buffer_acquire(stream, lines.outer * lines.length * lines.inner, order));
    command->in[3] = operand_at((*order)->memory);
    return lower_top(stream, lines, lines.length, command->in[1], (*order)->memory);
}

static eg_status submit_scatter(struct stream *stream, const struct pattern *pattern,
                                const int64_t *part_steps, bool adds, int64_t whole_count,
                                struct command *command)
{
    struct move_layout *layout = &command->move.layout;
    int64_t iterations = describe_move(stream->device, pattern, part_steps, command);
    layout->adds = adds;
    command->move.whole_count = whole_count;
    struct buffer *order = NULL;
    eg_status status = sort_indices(stream, command, &order);
    for (; layout->first_iteration < iterations && status == EG_OK;
         layout->first_iteration = layout->end_iteration) {
        layout->end_iteration = iterations - layout->first_iteration > MOST_ITERATIONS
                                    ? layout->first_iteration + MOST_ITERATIONS
                                    : iterations;
        status = submit(stream, command);
    }
    buffer_release(stream, order);
    return status;
}

eg_status lower_scatter(struct stream *stream, const struct pattern *pattern, bool adds,
                        struct operand part, struct operand indices, void *whole,
                        int64_t whole_count)
{
    struct command command;
    begin_move(&command, COMMAND_SCATTER, part, indices, whole);
    return submit_scatter(stream, pattern, NULL, adds, whole_count, &command);
}

eg_status acquire_carries(struct stream *stream, int64_t whole_count, struct buffer **carries)
{
    const int64_t count = CARRY_ARRAYS * whole_count;
    TRY(buffer_acquire(stream, count, carries));
    return count > 0 ? lower_fill(stream, 0, (*carries)->memory, count) : EG_OK;
}

eg_status lower_scatter_add(struct stream *stream, const struct pattern *pattern,
                            struct operand part, struct operand indices,
                            const struct running_sums *whole)
{
    struct command command;
    begin_move(&command, COMMAND_SCATTER, part, indices, whole->sums);
    command.in[2] = operand_at(whole->carries ? whole->carries->memory : NULL);
    return submit_scatter(stream, pattern, NULL, true, whole->count, &command);
}

eg_status lower_strided_scatter(struct stream *stream, const struct pattern *pattern,
                                struct operand part, const int64_t *steps, void *whole,
                                int64_t whole_count)
{
    struct command command;
    begin_move(&command, COMMAND_SCATTER, part, NO_OPERAND, whole);
    return submit_scatter(stream, pattern, steps, false, whole_count, &command);
}
