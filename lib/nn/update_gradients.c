/* The gradients of an update, and the commands that take their joint norm. */
#include "nn/update.h"

#include <math.h>

eg_status take_lookups(struct stream *stream, struct target *target, struct lookup_list lookups)
{
    entry_sums_release(stream, &target->sums);
    TRY(entry_sums_compute(stream, lookups, &target->parameter->shape, &target->sums));
    target->from[GRADIENT_ROLE] = target->sums.sums->memory;
    target->from[ENTRIES_ROLE] = target->sums.entries;
    target->from[ORDER_ROLE] = target->sums.order->memory;
    return EG_OK;
}

static eg_status take_gradient(struct stream *stream, struct target *target)
{
    const struct gradient *gradient = target->gradient;
    if (target->kind == SPARSE_PART)
        return take_lookups(stream, target, lookups_of(gradient));
    if (gradient->lookups.count > 0) {
        const eg_shape *shape = &target->parameter->shape;
        TRY(buffer_acquire(stream, shape_count(shape), &target->dense));
        TRY(entry_sums_to_table(stream, gradient, shape, target->dense->memory));
    }
    target->from[GRADIENT_ROLE] = (target->dense ? target->dense : gradient->dense.value)->memory;
    return EG_OK;
}

eg_status take_gradients(struct update *update, struct stream *stream)
{
    for (size_t i = 0; i < update->targets.count; i++)
        if (update->targets.items[i].has_gradient)
            TRY(take_gradient(stream, &update->targets.items[i]));
    return EG_OK;
}

/* A sparse gradient's rows are summed one by one, so that its norm does not depend on their order
 * or on their repeats. */
static int64_t row_length(const struct target *target)
{
    const eg_shape *shape = &target->parameter->shape;
    return shape_count(shape) / (target->kind == SPARSE_PART ? shape->sizes[0] : 1);
}

static int64_t count_partials(const struct target *target)
{
    const int64_t rows = target->kind == SPARSE_PART ? target->sums.count : target->has_gradient;
    return rows * divide_up(row_length(target), SQUARES_BLOCK);
}

static eg_status flush_squares(struct stream *stream, struct command *command)
{
    struct squares_layout *layout = &command->squares;
    struct array_list *arrays = &command->arrays;
    for (int i = arrays->count - 1; i < SQUARES_PARTS; i++) {
        layout->parts[i] = (struct squares_part){.first_task = layout->tasks};
        arrays->of[i + 1] = NULL;
    }
    TRY(submit(stream, command));
    layout->first_partial += layout->tasks;
    layout->tasks = 0;
    arrays->count = 1;
    return EG_OK;
}

static eg_status submit_squares(const struct update *update, struct stream *stream, void *partials,
                                int count)
{
    struct command command = {COMMAND_SQUARES, .squares = {.partials = count},
                              .arrays = {{partials}, 1, .is_written = 1, .is_updated = 1}};
    struct squares_layout *layout = &command.squares;
    for (size_t i = 0; i < update->targets.count; i++) {
        const struct target *target = &update->targets.items[i];
        if (!target->has_gradient)
            continue;
        layout->parts[command.arrays.count - 1] =
            (struct squares_part){row_length(target), layout->tasks, target->number};
        layout->tasks += (int)count_partials(target);
        command.arrays.of[command.arrays.count++] = target->from[GRADIENT_ROLE];
        if (command.arrays.count > SQUARES_PARTS)
            TRY(flush_squares(stream, &command));
    }
    return layout->tasks > 0 ? flush_squares(stream, &command) : EG_OK;
}

struct norm_layout norm_layout_of(const eg_trainer *trainer, int64_t partials)
{
    struct norm_layout layout = {.partials = partials};
    layout.limit = (float)frexp(trainer->progress.settings[EG_CLIP_NORM], &layout.limit_exponent);
    return layout;
}

eg_status submit_norm(const eg_trainer *trainer, struct stream *stream, void *fault, void *norm)
{
    const struct update *update = trainer->update;
    int64_t count = 0;
    for (size_t i = 0; i < update->targets.count; i++)
        count += count_partials(&update->targets.items[i]);
    if (count > INT32_MAX)
        return FAIL(EG_INVALID_ARGUMENT, "the gradients have over %d rows in all", INT32_MAX);

    struct buffer *partials = NULL;
    if (count > 0)
        TRY(buffer_acquire(stream, count * PARTIAL_WORDS, &partials));
    void *memory = partials ? partials->memory : NULL;
    eg_status status = submit_squares(update, stream, memory, (int)count);
    if (status == EG_OK)
        status = submit(stream, &(struct command){COMMAND_NORM, .out = norm,
                                                  .in = {operand_at(memory), operand_at(fault)},
                                                  .norm = norm_layout_of(trainer, count)});
    buffer_release(stream, partials);
    return status;
}
