/* The stages of an update, in the order that a plan needs them. */
#include "nn/recorded_update.h"

#include "base/hash_index.h"
#include "nn/update.h"

#include <math.h>

_Static_assert((int)RECORDED_NORM_WORDS >= NORM_WORDS, "a norm fits");

eg_status update_check(const eg_trainer *trainer, const eg_gradients *set)
{
    if (set->device != eg_model_device(trainer->model))
        return FAIL(EG_INVALID_ARGUMENT,
                    "set lives on one device (%s), and the model on another (%s)",
                    set->device->name, eg_model_device(trainer->model)->name);
    if (trainer->uses_average)
        return FAIL(EG_INVALID_ARGUMENT,
                    "the moving average is in use; put the weights back first");
    return EG_OK;
}

eg_status update_check_method(const eg_trainer *trainer)
{
    if (methods[trainer->method].rule == PROPOSED_RULE)
        return FAIL(EG_UNAVAILABLE, "%s: the host checks its weights, so it cannot be replayed",
                    methods[trainer->method].name);
    return EG_OK;
}

eg_status update_prepare(eg_trainer *trainer, eg_gradients *set)
{
    TRY(update_check(trainer, set));
    const struct schedule schedule = next_schedule(trainer);
    eg_status status = list_targets(trainer, set);
    if (status == EG_OK)
        status = make_slots(trainer, &schedule);
    end_targets(trainer->update, &trainer->update->graph->stream);
    return status;
}

/* Averages are listed whether or not this step takes one, since a later step may. */
static eg_status place_target(const struct update_context *context, struct target *target)
{
    for (int role = WEIGHTS_ROLE; role < UPDATE_ROLES; role++) {
        const eg_parameter *tensor = tensor_in_role(target, context->schedule, role, true);
        if (tensor)
            target->from[role] = target->to[role] = tensor->value->memory;
    }
    return target->kind == FROZEN_PART
               ? read_frozen_weights(context->stream, target, target->parameter->value)
               : EG_OK;
}

static eg_status submit_targets(eg_trainer *trainer, const struct update_context *context)
{
    struct update *update = trainer->update;
    TRY(take_gradients(update, context->stream));
    TRY(submit_norm(trainer, context->stream, context->fault, context->norm));
    struct target *targets = update->targets.items;
    const size_t count = update->targets.count;
    for (size_t i = 0; i < count; i++)
        TRY(place_target(context, &targets[i]));
    return count > 0 ? submit_updates(context, targets, targets + count) : EG_OK;
}

eg_status update_submit_in_place(eg_trainer *trainer, eg_gradients *set, struct stream *stream,
                                 void *fault, void *norm)
{
    const struct schedule schedule = next_schedule(trainer);
    eg_status status = list_targets(trainer, set);
    if (status == EG_OK)
        status = submit_targets(trainer, &(struct update_context){stream, &schedule, fault, norm});
    end_targets(trainer->update, stream);
    return status;
}

bool update_amend(const eg_trainer *trainer, struct command *command)
{
    if (command->kind == COMMAND_NORM) {
        const struct norm_layout old = command->norm;
        command->norm = norm_layout_of(trainer, old.partials);
        return command->norm.limit != old.limit ||
               command->norm.limit_exponent != old.limit_exponent;
    }
    if (command->kind != COMMAND_UPDATE)
        return false;
    const struct schedule schedule = next_schedule(trainer);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
    if (memcmp(&command->update.rule, &schedule.rule, sizeof schedule.rule) == 0)
        return false;
    set_rule(&command->update, &schedule.rule);
    return true;
}

uint64_t update_structure(const eg_trainer *trainer)
{
    const struct schedule schedule = next_schedule(trainer);
    const unsigned choices = (trainer->progress.settings[EG_SPARSE_UPDATES] != 0) +
                             2U * schedule.needs_remainders + 4U * schedule.has_fine_decay +
                             8U * trainer->uses_average;
    uint64_t hash = hash_mix(hash_mix(hash_mix(0, choices), trainer->slot_changes),
                             trainer->model->parameters.count);
    for (size_t i = 0; i < trainer->states.count; i++) {
        const eg_parameter *parameter = trainer->model->parameters.items[i];
        const bool is_frozen = parameter->is_frozen;
        const bool lacks_slot =
            lacks_average(&trainer->states.items[i], is_frozen, schedule.average_weight) &&
            shape_count(&parameter->shape) > 0;
        hash = hash_mix(hash, is_frozen + 2U * lacks_slot);
    }
    return hash;
}

void update_count_step(eg_trainer *trainer)
{
    struct progress *progress = &trainer->progress;
    const double average_weight = next_average_weight(progress);
    progress->steps++;
    if (average_weight > 0) {
        progress->averages++;
        progress->average_weight = average_weight;
    }
}

eg_status update_fault(const eg_trainer *trainer, const int32_t fault[FAULT_WORDS])
{
    return FAIL(
        EG_NOT_FINITE, "the gradient of \"%.200s\" holds %s",
        full_name_in(trainer->model, trainer->model->parameters.items[fault[FAULT_CULPRIT]]),
        fault[FAULT_KIND] == NAN_GRADIENT ? "a NaN" : "an infinity");
}

double norm_of(const double *words)
{
    return ldexp(words[NORM_ROOT], (int)words[NORM_EXPONENT]);
}

void update_set_norm(eg_trainer *trainer, const double norm[RECORDED_NORM_WORDS])
{
    trainer->norm = norm_of(norm);
}
