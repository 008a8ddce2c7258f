/* An update is a graph, so it fuses and runs on the device. Every new value is computed before any
 * parameter changes. */
#include "nn/update.h"

#include "base/float_mode.h"
#include "base/lock.h"
#include "nn/methods.h"
#include "ops/gather.h"
#include "plan/evaluate.h"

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
    /* An update has a message of its own for a NaN, and its parameters are no examples. */
    (*update)->graph->watches_nan = false;
    (*update)->graph->autobatch = EG_AUTOBATCH_OFF;
    return EG_OK;
}

void update_free(struct update *update)
{
    eg_graph_free(update->graph);
    free(update->trainees.items);
    free(update->changes.items);
    free(update->exprs.items);
    free(update->squares.items);
    free(update);
}

struct plan {
    const struct method *method;
    struct schedule schedule;
    float clipping;
    double average_weight; /* after this update; 0 if it takes no average */
};

/* An average starts as the weights, and a moment as zeros. */
static eg_status ensure_slot(const struct trainee *trainee, enum slot slot)
{
    eg_parameter *parameter = trainee->parameter, **made = &trainee->state->slots[slot];
    if (*made)
        return EG_OK;
    TRY(eg_parameter_new(parameter->device, parameter->name, parameter->shape, NULL, made));
    if (slot == AVERAGE)
        parameter_replace(*made, parameter_hold(parameter));
    return EG_OK;
}

/* What the trainee's gradient covers of its weights, or of one of its slots. */
static eg_expr covered(eg_graph *graph, const struct trainee *trainee, eg_parameter *source)
{
    return trainee->is_sparse ? eg_lookup(source, trainee->entries) : eg_use(graph, source);
}

static eg_status add_change(struct update *update, eg_parameter *target, eg_expr value)
{
    TRY(eg_expr_status(value));
    return ARRAY_APPEND(&update->changes, (struct change){target, .value = value});
}

/* For what `covered` gave as the old value. */
static eg_status change_covered(struct update *update, const struct trainee *trainee,
                                eg_parameter *target, eg_expr old_value, eg_expr value)
{
    if (!trainee->is_sparse)
        return add_change(update, target, value);
    TRY(eg_expr_status(value));
    const struct change change = {target, value, true, trainee->entries, .old_value = old_value};
    return eg_count_of(value) == 0 ? EG_OK : ARRAY_APPEND(&update->changes, change);
}

/* All of a table, with these rows in place, and the others decayed. */
static eg_expr whole_table(const struct plan *plan, const struct trainee *trainee, eg_expr rows)
{
    const eg_shape *shape = &trainee->parameter->shape;
    eg_expr rest = eg_mul_const(eg_use(trainee->entries.graph_, trainee->parameter),
                                (float)plan->schedule.kept_share);
    eg_expr is_new = scatter_rows(fill_like(rows, 1), trainee->entries, shape);
    return eg_where(is_new, scatter_rows(rows, trainee->entries, shape), rest);
}

static eg_status plan_average(struct update *update, const struct plan *plan,
                              const struct trainee *trainee, eg_expr weights)
{
    TRY(ensure_slot(trainee, AVERAGE));
    eg_parameter *slot = trainee->state->slots[AVERAGE];
    if (plan->average_weight == 1)
        return add_change(update, slot, weights);
    eg_expr average = eg_use(update->graph, slot);
    eg_expr change = eg_div_const(eg_sub(weights, average), (float)plan->average_weight);
    return add_change(update, slot, eg_add(average, change));
}

/* The rule would turn a negative weight's whole distribution into NaNs. */
static eg_status check_positive(eg_expr weights)
{
    double least = 0;
    if (eg_count_of(weights) > 0)
        TRY(eg_read_double(eg_min(weights, EG_ALL_AXES), &least, 1));
    if (!(least >= 0))
        return FAIL(EG_INVALID_ARGUMENT,
                    "it holds %g, but this method needs weights that are not negative", least);
    return EG_OK;
}

static eg_status plan_trainee(struct update *update, const struct plan *plan,
                              const struct trainee *trainee)
{
    eg_graph *graph = update->graph;
    eg_parameter **slots = trainee->state->slots;
    struct step step = {covered(graph, trainee, trainee->parameter),
                        .is_table = trainee->parameter->is_table};
    if (plan->method == &methods[EG_EXPONENTIATED_GRADIENT])
        TRY(check_positive(step.weights));
    for (int slot = 0; slot < plan->method->moment_count; slot++) {
        TRY(ensure_slot(trainee, (enum slot)slot));
        step.moments[slot] = covered(graph, trainee, slots[slot]);
    }
    step.gradient =
        plan->clipping < 1 ? eg_mul_const(trainee->gradient, plan->clipping) : trainee->gradient;
    const struct step old = step;
    plan->method->rule(&plan->schedule, &step);
    for (int slot = 0; slot < plan->method->moment_count; slot++)
        TRY(change_covered(update, trainee, slots[slot], old.moments[slot], step.moments[slot]));

    if (plan->schedule.kept_share == 1 && plan->average_weight == 0)
        return change_covered(update, trainee, trainee->parameter, old.weights, step.weights);
    eg_expr weights = trainee->is_sparse ? whole_table(plan, trainee, step.weights) : step.weights;
    TRY(add_change(update, trainee->parameter, weights));
    return plan->average_weight > 0 ? plan_average(update, plan, trainee, weights) : EG_OK;
}

static struct plan make_plan(const eg_trainer *trainer, double norm)
{
    const struct progress *progress = &trainer->progress;
    const double limit = progress->settings[EG_CLIP_NORM];
    const uint64_t period = (uint64_t)progress->settings[EG_AVERAGE_PERIOD];
    const bool averages = period > 0 && progress->steps % period == 0;
    return (struct plan){
        &methods[trainer->method], next_schedule(trainer),
        limit > 0 && norm > limit ? (float)(limit / norm) : 1,
        averages ? progress->settings[EG_AVERAGE_DECAY] * progress->average_weight + 1 : 0};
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
                ? parameter_claim(change->target, &update->graph->allocator, &change->next)
                : hold_value(update->graph, node_of(change->value), &change->next));
    return EG_OK;
}

static eg_status write_entries(struct update *update, const struct change *change, eg_expr rows)
{
    if (!change->is_sparse)
        return EG_OK;
    const eg_shape *shape = &change->target->shape;
    const struct pattern pattern = row_pattern((int64_t)eg_count_of(change->entries), shape);
    return lower_scatter(&update->graph->allocator, &pattern, false, node_of(rows)->value->memory,
                         node_of(change->entries)->value->memory, change->next->memory,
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

static eg_status run_update(eg_trainer *trainer, eg_gradients *set)
{
    struct update *update = trainer->update;
    double norm;
    TRY(take_gradients(trainer, set));
    TRY(measure_gradients(update, &norm));
    const struct plan plan = make_plan(trainer, norm);
    update->changes.count = 0;
    for (size_t i = 0; i < update->trainees.count; i++) {
        const struct trainee *trainee = &update->trainees.items[i];
        eg_status status = plan_trainee(update, &plan, trainee);
        if (status != EG_OK)
            return FAIL_IN(status, "\"%.200s\"", trainee->parameter->name);
    }
    TRY(apply_changes(update));

    for (size_t i = 0; i < trainer->states.count; i++)
        gradient_reset(set, trainer->model->parameters.items[i]);
    trainer->norm = norm;
    trainer->progress.steps++;
    if (plan.average_weight > 0) {
        trainer->progress.averages++;
        trainer->progress.average_weight = plan.average_weight;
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
    gradients_lock(set);
    float_mode callers = float_mode_enter();
    eg_status status = run_update(trainer, set);
    float_mode_leave(&callers);
    eg_graph_clear(trainer->update->graph);
    gradients_unlock(set);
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
