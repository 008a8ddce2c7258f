/* Holding, claiming and binding a plan's parameters. */
#include "replay/weights.h"

#include "base/lock.h"

#include "lower/stored.h"
#include "nn/trainer.h"

#include <stdlib.h>

static eg_status list_once(struct plan_weights *weights, struct hash_index *listed,
                           eg_parameter *parameter)
{
    const uint32_t hash = hash_end(hash_mix(0, (uintptr_t)parameter));
    for (uint32_t i = hash_first(listed, hash); i != NO_ENTRY; i = hash_next(listed, i))
        if (weights->parameters.items[i] == parameter)
            return EG_OK;
    TRY(ARRAY_RESERVE(&weights->states, weights->parameters.count + 1));
    TRY(ARRAY_MAKE_ROOM(&weights->parameters));
    TRY(hash_add(listed, hash));
    weights->parameters.items[weights->parameters.count++] = parameter_retain(parameter);
    return EG_OK;
}

static eg_status list_update(struct plan_weights *weights, struct hash_index *listed,
                             eg_trainer *trainer)
{
    TRY(trainer_reserve_states(trainer));
    eg_parameter *const *parameters = trainer->model->parameters.items;
    for (size_t i = 0; i < trainer->states.count; i++) {
        if (!parameters[i]->is_frozen)
            TRY(list_once(weights, listed, parameters[i]));
        for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
            if (trainer->states.items[i].slots[slot])
                TRY(list_once(weights, listed, trainer->states.items[i].slots[slot]));
    }
    weights->written = weights->parameters.count;
    for (size_t i = 0; i < trainer->states.count; i++)
        TRY(list_once(weights, listed, parameters[i]));
    return EG_OK;
}

eg_status weights_list(eg_plan *plan)
{
    const eg_graph *graph = plan->graph;
    struct hash_index listed = {0};
    weights_clear(&plan->weights);
    eg_status status = plan->trainer ? list_update(&plan->weights, &listed, plan->trainer) : EG_OK;
    for (size_t i = 0; i < graph->parameter_uses.count && status == EG_OK; i++)
        status = list_once(&plan->weights, &listed, graph->parameter_uses.items[i].parameter);
    hash_free(&listed);
    return status;
}

static eg_status replace_with_copy(const eg_parameter *parameter, struct weight *weight)
{
    struct stream stream = {.device = parameter->device};
    const struct view view = {weight->held, NULL, stream.device->traits.type, false};
    const int64_t count = shape_count(&parameter->shape);
    struct buffer *copy;
    TRY(pool_take_weights(stream.device, count, true, &copy));
    const eg_status status =
        count > 0 ? lower_widened_copy(&stream, &view, copy->memory, count) : EG_OK;
    stream_end(&stream);
    pool_release(stream.device, status == EG_OK ? weight->held : copy);
    if (status == EG_OK)
        weight->held = copy;
    weight->is_copy = status == EG_OK;
    return status;
}

eg_status weights_take(eg_plan *plan)
{
    const struct plan_weights *weights = &plan->weights;
    eg_parameter *const *parameters = weights->parameters.items;
    struct weight *states = weights->states.items;
    if (weights->parameters.count == 0)
        return EG_OK;
    (weights->written > 0 ? parameters_lock_to_claim
                          : parameters_lock_unclaimed)(parameters, weights->parameters.count);
    for (size_t i = 0; i < weights->parameters.count; i++) {
        states[i].is_copy = i < weights->written && !parameter_ready_to_overwrite(parameters[i]);
        states[i].held = buffer_share(parameters[i]->value);
        states[i].version = parameters[i]->version;
        if (i < weights->written)
            parameters[i]->claimed_in = process_generation();
    }
    shared_unlock();

    eg_status status = EG_OK;
    for (size_t i = 0; i < weights->written; i++) {
        states[i].is_copy &= status == EG_OK;
        if (states[i].is_copy)
            status = replace_with_copy(parameters[i], &states[i]);
    }
    if (status != EG_OK)
        weights_return(plan, false);
    return status;
}

/* A copy with the same type is the same version to any reader. */
void weights_return(eg_plan *plan, bool were_written)
{
    const struct plan_weights *weights = &plan->weights;
    if (weights->parameters.count == 0)
        return;
    shared_lock();
    for (size_t i = 0; i < weights->parameters.count; i++) {
        eg_parameter *parameter = weights->parameters.items[i];
        struct weight *state = &weights->states.items[i];
        if (i >= weights->written) {
            pool_release_locked(parameter->device, state->held);
        } else if (were_written || (state->is_copy && is_narrow(parameter->type))) {
            parameter_replace_locked(parameter, state->held);
        } else {
            struct buffer *spare = state->is_copy ? parameter->value : state->held;
            parameter->value = state->is_copy ? state->held : parameter->value;
            parameter_abandon_locked(parameter, spare);
        }
        state->held = NULL;
    }
    shared_unlock();
}

eg_status weights_bind(eg_plan *plan)
{
    for (size_t i = 0; i < plan->weights.parameters.count; i++) {
        struct weight *state = &plan->weights.states.items[i];
        state->type = state->held->storage.type;
        TRY(program_bind(&plan->program, state->held));
    }
    return EG_OK;
}

bool weights_fit(const eg_plan *plan)
{
    for (size_t i = 0; i < plan->weights.parameters.count; i++) {
        const struct weight *state = &plan->weights.states.items[i];
        if (state->held->storage.type != state->type ||
            !program_can_move(&plan->program, i, state->held))
            return false;
    }
    return true;
}

void weights_move(eg_plan *plan)
{
    bool has_new_values = false;
    for (size_t i = 0; i < plan->weights.parameters.count; i++) {
        struct weight *state = &plan->weights.states.items[i];
        program_move(&plan->program, i, state->held);
        has_new_values |= state->version != state->moved_version;
        state->moved_version = state->version;
    }
    if (has_new_values)
        program_repack(&plan->program);
}

bool weights_are_bound(const eg_plan *plan)
{
    const struct plan_weights *weights = &plan->weights;
    size_t same = 0;
    shared_lock();
    while (same < weights->parameters.count && weights->parameters.items[same]->value->serial ==
                                                   plan->program.bindings.items[same].serial)
        same++;
    shared_unlock();
    return same == weights->parameters.count;
}

void weights_uncount(const eg_plan *plan)
{
    for (size_t i = 0; i < plan->weights.written; i++)
        plan->weights.parameters.items[i]->void_versions++;
}

void weights_clear(struct plan_weights *weights)
{
    for (size_t i = 0; i < weights->parameters.count; i++)
        parameter_release(weights->parameters.items[i]);
    free(weights->parameters.items);
    free(weights->states.items);
    *weights = (struct plan_weights){0};
}
