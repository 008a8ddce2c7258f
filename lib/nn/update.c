/* An update is a graph, so it fuses and runs on the device. Every new value is computed before any
 * parameter changes, unless the trainer is piecewise. */
#include "nn/update.h"

#include "base/float_mode.h"
#include "base/lock.h"
#include "ops/gather.h"
#include "run/evaluate.h"

#include <stdlib.h>

eg_status update_new(eg_device *device, struct update **update)
{
    if (!(*update = allocate_zeroed(1, sizeof **update)))
        return EG_OUT_OF_MEMORY;
    eg_status status = eg_graph_new(device, &(*update)->graph);
    if (status != EG_OK) {
        free(*update);
        return status;
    }
    /* An update reports NaNs itself, by the parameter's name, and has no like examples to batch. */
    (*update)->graph->watches_nan = false;
    (*update)->graph->autobatch = EG_AUTOBATCH_OFF;
    return EG_OK;
}

void update_free(struct update *update)
{
    eg_graph_free(update->graph);
    free(update->trainables.items);
    free(update->changes.items);
    free(update->exprs.items);
    free(update->squares.items);
    free(update);
}

static eg_status compute_changes(struct update *update)
{
    const size_t count = update->changes.count;
    struct change *changes = update->changes.items;
    TRY(ARRAY_RESERVE(&update->exprs, 3 * count));
    eg_expr *end = update->exprs.items;
    for (size_t i = 0; i < count; i++) {
        *end++ = changes[i].value;
        if (changes[i].is_sparse) {
            *end++ = changes[i].entries;
            *end++ = changes[i].old_value;
        }
    }
    TRY(eg_eval(update->exprs.items, (size_t)(end - update->exprs.items)));
    for (struct change *change = changes; change < changes + count; change++)
        TRY(change->is_sparse
                ? parameter_claim(change->target, &update->graph->stream, &change->next)
                : hold_value(update->graph, node_of(change->value), &change->next));
    return EG_OK;
}

static eg_status write_entries(struct update *update, const struct change *change, eg_expr rows)
{
    if (!change->is_sparse)
        return EG_OK;
    const eg_shape *shape = &change->target->shape;
    const struct pattern pattern = row_pattern((int64_t)eg_count_of(change->entries), shape);
    return lower_scatter(&update->graph->stream, &pattern, false,
                         operand_at(node_of(rows)->value->memory),
                         operand_at(node_of(change->entries)->value->memory), change->next->memory,
                         shape_count(shape));
}

/* Rows are written in place, so a failure puts the old ones back. */
static eg_status write_all_entries(struct update *update)
{
    const struct change *changes = update->changes.items;
    eg_status status = EG_OK;
    size_t tried = 0;
    for (; status == EG_OK && tried < update->changes.count; tried++)
        status = write_entries(update, &changes[tried], changes[tried].value);
    while (status != EG_OK && tried-- > 0)
        (void)write_entries(update, &changes[tried], changes[tried].old_value);
    return status;
}

static eg_status apply_changes(struct update *update)
{
    eg_status status = compute_changes(update);
    if (status == EG_OK)
        status = write_all_entries(update);
    shared_lock();
    for (size_t i = 0; i < update->changes.count; i++) {
        const struct change *change = &update->changes.items[i];
        if (status == EG_OK)
            parameter_replace_locked(change->target, change->next);
        else if (change->is_sparse && change->next)
            parameter_abandon_locked(change->target, change->next);
        else
            pool_release_locked(change->target->device, change->next);
    }
    shared_unlock();
    return status;
}

/* The sum of the moving average's weights after the next update, or 0 if that update takes no
 * average. */
static double next_average_weight(const struct progress *progress)
{
    const uint64_t period = (uint64_t)progress->settings[EG_AVERAGE_PERIOD];
    const bool averages = period > 0 && progress->steps % period == 0;
    return averages ? progress->settings[EG_AVERAGE_DECAY] * progress->average_weight + 1 : 0;
}

/* The end of the trainables, from `first` on, that change together. */
static size_t end_of_piece(const eg_trainer *trainer, size_t first)
{
    enum { PIECE_ELEMENTS = 1 << 16 };
    const struct update *update = trainer->update;
    if (!trainer->is_piecewise)
        return update->trainables.count;
    size_t end = first;
    for (size_t elements = 0; end < update->trainables.count && elements < PIECE_ELEMENTS; end++)
        elements += eg_shape_count(update->trainables.items[end].parameter->shape);
    return end;
}

static eg_status change_parameters(eg_trainer *trainer, double norm, double average_weight)
{
    struct update *update = trainer->update;
    const eg_mark start = eg_graph_checkpoint(update->graph);
    for (size_t first = 0, end;; first = end) {
        end = end_of_piece(trainer, first);
        TRY(build_changes(trainer, norm, average_weight, first, end));
        TRY(apply_changes(update));
        if (end == update->trainables.count)
            return EG_OK;
        TRY(eg_graph_revert(update->graph, start)); /* which lets go of the old values */
    }
}

static eg_status run_update(eg_trainer *trainer, eg_gradients *set)
{
    struct update *update = trainer->update;
    const double average_weight = next_average_weight(&trainer->progress);
    double norm;
    TRY(collect_gradients(trainer, set));
    TRY(gradient_norm(update, &norm));
    TRY(change_parameters(trainer, norm, average_weight));

    for (size_t i = 0; i < trainer->states.count; i++)
        gradient_reset(set, trainer->model->parameters.items[i]);
    trainer->norm = norm;
    trainer->progress.steps++;
    if (average_weight > 0) {
        trainer->progress.averages++;
        trainer->progress.average_weight = average_weight;
    }
    return EG_OK;
}

static eg_status checked_update(const char *call, eg_trainer *trainer, eg_gradients *set)
{
    if (!trainer || !set)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is NULL", call, trainer ? "set" : "trainer");
    if (set->device != eg_model_device(trainer->model))
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s: set lives on one device (%s), and the model on another (%s)", call,
                    set->device->name, eg_model_device(trainer->model)->name);
    if (trainer->uses_average)
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s: the moving average is in use; put the weights back first", call);
    trainer_lock(trainer);
    gradients_lock(set);
    float_mode callers = float_mode_enter();
    eg_status status = run_update(trainer, set);
    float_mode_leave(&callers);
    eg_graph_clear(trainer->update->graph);
    gradients_unlock(set);
    trainer_unlock(trainer);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

eg_status eg_trainer_update(eg_trainer *trainer)
{
    return checked_update("trainer_update", trainer,
                          trainer ? eg_default_gradients(eg_model_device(trainer->model)) : NULL);
}

eg_status eg_trainer_update_from(eg_trainer *trainer, eg_gradients *set)
{
    return checked_update("trainer_update_from", trainer, set);
}
