/* Which parameters and slots an update changes. */
#include "lower/stored.h"
#include "nn/update.h"

/* Once an average's weights sum to more than this, it needs a remainder, or it would stall over
 * 256 ULP short of constant parameters. */
enum { LONG_AVERAGE = 256 };

static eg_status find_gradient(const eg_trainer *trainer, eg_gradients *set, struct target *target)
{
    const struct gradient *gradient = target->gradient = gradients_entry(set, target->parameter);
    if (!gradient)
        return EG_OUT_OF_MEMORY;
    TRY(gradient_check_order(gradient));
    target->has_gradient = gradient->dense.value || gradient->lookups.count > 0;
    const bool is_sparse = target->parameter->is_table && !gradient->dense.value &&
                           trainer->progress.settings[EG_SPARSE_UPDATES] != 0;
    target->kind = is_sparse ? SPARSE_PART : DENSE_PART;
    return EG_OK;
}

/* A parameter that was frozen during training goes on adding its weights to its moving average. */
eg_status list_targets(eg_trainer *trainer, eg_gradients *set)
{
    struct update *update = trainer->update;
    TRY(trainer_reserve_states(trainer));
    TRY(ARRAY_RESERVE(&update->targets, trainer->states.count));
    struct target *targets = update->targets.items;
    for (size_t i = 0, first_sparse = 0; i < trainer->states.count; i++) {
        struct target target = {trainer->model->parameters.items[i], &trainer->states.items[i],
                                (int)i, .kind = FROZEN_PART};
        if (!target.parameter->is_frozen)
            TRY(find_gradient(trainer, set, &target));
        else if (!target.state->slots[AVERAGE])
            continue;
        if (shape_count(&target.parameter->shape) == 0)
            continue;
        const size_t last = update->targets.count++;
        const size_t place = target.kind == SPARSE_PART ? last : first_sparse++;
        if (place != last)
            targets[last] = targets[place];
        targets[place] = target;
    }
    return EG_OK;
}

void end_targets(struct update *update, struct stream *stream)
{
    while (update->targets.count > 0) {
        struct target *target = &update->targets.items[--update->targets.count];
        entry_sums_release(stream, &target->sums);
        buffer_release(stream, target->dense);
    }
}

/* Weights without a gradient have no noise to average out rounding. */
static bool owes_decay(const struct target *target, const struct schedule *schedule)
{
    return schedule->has_fine_decay && target->kind != FROZEN_PART &&
           (target->parameter->is_table || !target->has_gradient);
}

bool lacks_average(const struct parameter_state *state, bool is_frozen, double average_weight)
{
    if (!state->slots[AVERAGE])
        return average_weight > 0 && !is_frozen;
    return average_weight > LONG_AVERAGE && !state->slots[AVERAGE_REMAINDER];
}

/* A moment that has a remainder keeps it. */
static bool needs_slot(const eg_trainer *trainer, const struct target *target,
                       const struct schedule *schedule, int slot)
{
    const int moments = target->kind == FROZEN_PART ? 0 : methods[trainer->method].moment_count;
    if (slot < FIRST_REMAINDER)
        return slot < moments;
    if (slot < AVERAGE)
        return slot - FIRST_REMAINDER < moments &&
               (schedule->needs_remainders || target->state->slots[FIRST_REMAINDER]);
    return slot == OWED_DECAY ? owes_decay(target, schedule)
                              : schedule->average_weight > (slot == AVERAGE ? 0 : LONG_AVERAGE);
}

/* An average starts as the weights, and any other slot as zeros. */
static eg_status make_slot(eg_parameter *parameter, int slot, eg_parameter **made)
{
    const eg_status status =
        eg_parameter_new(parameter->device, parameter->name, parameter->shape, NULL, made);
    if (status != EG_OK)
        return FAIL_IN(status, "\"%.200s\"", parameter->name);
    if (slot == AVERAGE)
        parameter_replace(*made, parameter_hold(parameter));
    return EG_OK;
}

eg_status make_slots(eg_trainer *trainer, const struct schedule *schedule)
{
    for (size_t i = 0; i < trainer->update->targets.count; i++) {
        const struct target *target = &trainer->update->targets.items[i];
        for (int slot = 0; slot < SLOT_COUNT; slot++) {
            if (target->state->slots[slot] || !needs_slot(trainer, target, schedule, slot))
                continue;
            trainer->slot_changes++;
            TRY(make_slot(target->parameter, slot, &target->state->slots[slot]));
        }
    }
    return EG_OK;
}

eg_parameter *tensor_in_role(const struct target *target, const struct schedule *schedule, int role,
                             bool with_averages)
{
    const bool takes_part = role == OWED_DECAY_ROLE ? owes_decay(target, schedule)
                            : role >= AVERAGE_ROLE  ? with_averages
                                                    : target->kind != FROZEN_PART;
    if (!takes_part)
        return NULL;
    return role == WEIGHTS_ROLE ? target->parameter : target->state->slots[role - MOMENT_ROLE];
}

eg_status read_frozen_weights(struct stream *stream, struct target *target,
                              const struct buffer *weights)
{
    if (buffer_is_narrow(weights)) {
        TRY(buffer_acquire(stream, shape_count(&target->parameter->shape), &target->dense));
        TRY(lower_widen(stream, weights, 0, weights->storage.rows, target->dense->memory));
        weights = target->dense;
    }
    target->from[WEIGHTS_ROLE] = weights->memory;
    return EG_OK;
}
