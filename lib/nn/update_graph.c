/* Building an update's graph: the new weights, moments and averages. */
#include "nn/methods.h"
#include "nn/update.h"
#include "ops/gather.h"

/* A smaller weight decay is under 128 ULP, so its rounding error shows unless gradient noise
 * averages it out. */
static const double FINE_DECAY = 0x1p-17;

/* Once an average's weights sum to more than this, it needs a remainder, or it would stall over
 * 256 ULP short of constant parameters. */
enum { LONG_AVERAGE = 256 };

struct update_settings {
    const struct method *method;
    struct schedule schedule;
    double clipping;
    double average_weight; /* as in struct progress, after this update; 0 for no average */
};

/* An average starts as the weights, and any other slot as zeros. */
static eg_status ensure_slot(const struct trainable *trainable, enum slot slot)
{
    eg_parameter *parameter = trainable->parameter, **made = &trainable->state->slots[slot];
    if (*made)
        return EG_OK;
    TRY(eg_parameter_new(parameter->device, parameter->name, parameter->shape, NULL, made));
    if (slot == AVERAGE)
        parameter_replace(*made, parameter_hold(parameter));
    return EG_OK;
}

/* The part of `source`, the parameter or one of its slots, that the update changes: the rows
 * that were looked up if it is sparse, and else all of it. */
static eg_expr updated_part(eg_graph *graph, const struct trainable *trainable,
                            eg_parameter *source)
{
    return trainable->is_sparse ? eg_lookup(source, trainable->entries) : eg_use(graph, source);
}

static eg_status add_change(struct update *update, eg_parameter *target, eg_expr value)
{
    TRY(eg_expr_status(value));
    return ARRAY_APPEND(&update->changes, (struct change){target, .value = value});
}

/* Records the new value of the part that updated_part gave as `old_value`. */
static eg_status change_updated_part(struct update *update, const struct trainable *trainable,
                                     eg_parameter *target, eg_expr old_value, eg_expr value)
{
    if (!trainable->is_sparse)
        return add_change(update, target, value);
    TRY(eg_expr_status(value));
    const struct change change = {target, value, true, trainable->entries, .old_value = old_value};
    return eg_count_of(value) == 0 ? EG_OK : ARRAY_APPEND(&update->changes, change);
}

/* Exponentiated gradient takes the weights' logarithms, so one negative weight would make its
 * whole distribution NaN. */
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

/* Lists the slots that the rule uses, and returns their number. A moment that has a remainder
 * keeps it. */
static int list_slots(const struct update_settings *settings, const struct trainable *trainable,
                      enum slot *slots)
{
    const int moments = settings->method->moment_count;
    const bool has_remainders =
        settings->schedule.needs_remainders || trainable->state->slots[FIRST_REMAINDER];
    int count = 0;
    for (int i = 0; i < moments; i++) {
        slots[count++] = (enum slot)(FIRST_MOMENT + i);
        if (has_remainders && i < MAX_REMAINDERS)
            slots[count++] = (enum slot)(FIRST_REMAINDER + i);
    }
    return count;
}

static eg_expr *place_in(struct step *step, enum slot slot)
{
    return slot < FIRST_REMAINDER ? &step->moments[slot].value
                                  : &step->moments[slot - FIRST_REMAINDER].remainder;
}

/* Applies the method's rule: records the new moments, and replaces `*weights`, which came from
 * updated_part. */
static eg_status build_rule(struct update *update, const struct update_settings *settings,
                            const struct trainable *trainable, eg_expr *weights)
{
    eg_parameter **states = trainable->state->slots;
    struct step old = {*weights, .is_table = trainable->parameter->is_table};
    if (settings->method == &methods[EG_EXPONENTIATED_GRADIENT])
        TRY(check_positive(*weights));
    enum slot slots[MAX_MOMENTS + MAX_REMAINDERS];
    const int count = list_slots(settings, trainable, slots);
    for (int i = 0; i < count; i++) {
        TRY(ensure_slot(trainable, slots[i]));
        *place_in(&old, slots[i]) = updated_part(update->graph, trainable, states[slots[i]]);
    }
    struct step step = old;
    step.gradient = scaled(trainable->gradient, settings->clipping);
    settings->method->rule(&settings->schedule, &step);
    for (int i = 0; i < count; i++)
        TRY(change_updated_part(update, trainable, states[slots[i]], *place_in(&old, slots[i]),
                                *place_in(&step, slots[i])));
    *weights = step.weights;
    return EG_OK;
}

/* The whole table, with the updated `rows` in place and the other rows decayed. */
static eg_expr whole_table(const struct trainable *trainable, eg_expr rows, double decay)
{
    const eg_shape *shape = &trainable->parameter->shape;
    eg_expr rest = decayed(eg_use(trainable->entries.graph_, trainable->parameter), decay);
    eg_expr is_new = scatter_rows(fill_like(rows, 1), trainable->entries, shape);
    return eg_where(is_new, scatter_rows(rows, trainable->entries, shape), rest);
}

static eg_status build_fine_decay(struct update *update, const struct trainable *trainable,
                                  double decay, eg_expr *weights)
{
    TRY(ensure_slot(trainable, OWED_DECAY));
    eg_parameter *slot = trainable->state->slots[OWED_DECAY];
    eg_expr owed = eg_use(update->graph, slot);
    *weights = decayed_compensated(*weights, decay, &owed);
    return add_change(update, slot, owed);
}

static eg_status build_average(struct update *update, const struct update_settings *settings,
                               const struct trainable *trainable, eg_expr weights)
{
    eg_parameter **slots = trainable->state->slots;
    TRY(ensure_slot(trainable, AVERAGE));
    if (settings->average_weight > LONG_AVERAGE)
        TRY(ensure_slot(trainable, AVERAGE_REMAINDER));
    struct running average = {.value = eg_use(update->graph, slots[AVERAGE])};
    if (slots[AVERAGE_REMAINDER])
        average.remainder = eg_use(update->graph, slots[AVERAGE_REMAINDER]);
    if (settings->average_weight == 1)
        average = (struct running){weights, fill_like(weights, 0)};
    else
        add_increment(&average, eg_div_const(eg_sub(weights, average.value),
                                             (float)settings->average_weight));
    TRY(add_change(update, slots[AVERAGE], average.value));
    return slots[AVERAGE_REMAINDER]
               ? add_change(update, slots[AVERAGE_REMAINDER], average.remainder)
               : EG_OK;
}

static eg_status build_trainable(struct update *update, struct update_settings settings,
                                 const struct trainable *trainable)
{
    /* Weights without a gradient have no noise to average out rounding, so a fine decay is
     * applied to them in a separate, compensated step. */
    const double decay = settings.schedule.decay;
    const bool decays_apart = decay > 0 && decay < FINE_DECAY &&
                              (trainable->parameter->is_table || !trainable->has_gradient);
    if (decays_apart) {
        settings.schedule.step_scale /= 1 - decay;
        settings.schedule.decay = 0;
    }
    const eg_expr old_weights = updated_part(update->graph, trainable, trainable->parameter);
    eg_expr weights = old_weights;
    TRY(build_rule(update, &settings, trainable, &weights));
    if (decay == 0 && settings.average_weight == 0)
        return change_updated_part(update, trainable, trainable->parameter, old_weights, weights);

    if (trainable->is_sparse)
        weights = whole_table(trainable, weights, settings.schedule.decay);
    if (decays_apart)
        TRY(build_fine_decay(update, trainable, decay, &weights));
    TRY(add_change(update, trainable->parameter, weights));
    return settings.average_weight > 0 ? build_average(update, &settings, trainable, weights)
                                       : EG_OK;
}

/* A parameter that was frozen during training goes on adding its weights to its moving average. */
static eg_status build_frozen_averages(eg_trainer *trainer, const struct update_settings *settings)
{
    struct update *update = trainer->update;
    for (size_t i = 0, next = 0; i < trainer->states.count; i++) {
        const struct trainable frozen = {trainer->model->parameters.items[i],
                                         .state = &trainer->states.items[i]};
        if (next < update->trainables.count &&
            update->trainables.items[next].parameter == frozen.parameter)
            next++;
        else if (frozen.state->slots[AVERAGE])
            TRY(build_average(update, settings, &frozen, eg_use(update->graph, frozen.parameter)));
    }
    return EG_OK;
}

eg_status build_changes(eg_trainer *trainer, double norm, double average_weight, size_t first,
                        size_t end)
{
    struct update *update = trainer->update;
    const double limit = trainer->progress.settings[EG_CLIP_NORM];
    const double clipping = limit > 0 && norm > limit ? limit / norm : 1;
    const struct update_settings settings = {&methods[trainer->method],
                                             next_schedule(trainer, norm * clipping), clipping,
                                             average_weight};
    update->changes.count = 0;
    for (size_t i = first; i < end; i++) {
        const struct trainable *trainable = &update->trainables.items[i];
        eg_status status = build_trainable(update, settings, trainable);
        if (status != EG_OK)
            return FAIL_IN(status, "\"%.200s\"", trainable->parameter->name);
    }
    const bool is_last = end == update->trainables.count;
    return average_weight > 0 && is_last ? build_frozen_averages(trainer, &settings) : EG_OK;
}
