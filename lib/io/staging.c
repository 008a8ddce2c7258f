/* Staging the tensors of a load, and committing or undoing it. */
#include "io/staging.h"

#include "base/lock.h"
#include "nn/init.h"

#include <stdlib.h>

static eg_status read_pieces(struct staging *staging, const struct staged_tensor *staged)
{
    return placer_fill(&staging->placer, staged->tensor, staged->value);
}

/* After training, the pool has idle buffers of the weights' sizes, which cost no more memory. */
static eg_status read_into_new_buffer(struct staging *staging, struct staged_tensor *staged)
{
    TRY(pool_take_weights(staged->parameter->device, shape_count(&staged->parameter->shape), true,
                          &staged->value));
    return read_pieces(staging, staged);
}

eg_status staging_add(struct staging *staging, eg_parameter *parameter,
                      const struct stored_tensor *tensor, eg_type type)
{
    TRY(ARRAY_APPEND(&staging->tensors, (struct staged_tensor){parameter, .tensor = tensor}));
    struct staged_tensor *staged = &staging->tensors.items[staging->tensors.count - 1];
    const struct storage storage = storage_of(type, &parameter->shape);
    const bool is_initial = parameter->initialiser && parameter->version == 0;
    const eg_status status = is_narrow(type)
                                 ? placer_make(&staging->placer, tensor, &storage, &staged->value)
                             : is_initial ? read_pieces(staging, staged)
                                          : read_into_new_buffer(staging, staged);
    return with_tensor_context(status, tensor->about.name);
}

/* Whatever else holds the initial values keeps them, and the tensor then needs its own buffer. */
static eg_status read_over_initial(struct staging *staging, struct staged_tensor *staged)
{
    staged->value = parameter_claim_initial(staged->parameter);
    staged->is_in_place = staged->value != NULL;
    return staged->is_in_place ? read_pieces(staging, staged)
                               : read_into_new_buffer(staging, staged);
}

/* A parameter that cannot be restored gets a new version, so no graph takes it for the old one. */
static eg_status restore_initial_values(struct staging *staging, eg_status failure)
{
    const struct message cause = *last_error();
    bool are_all_restored = true;
    for (size_t i = 0; i < staging->tensors.count; i++) {
        struct staged_tensor *staged = &staging->tensors.items[i];
        if (!staged->is_in_place)
            continue;
        const bool is_restored = initialise_again(staged->parameter, staged->value) == EG_OK;
        are_all_restored &= is_restored;
        shared_lock();
        (is_restored ? parameter_abandon_locked : parameter_replace_locked)(staged->parameter,
                                                                            staged->value);
        shared_unlock();
        staged->value = NULL;
    }
    return FAIL(failure, "%s%s", cause.text,
                are_all_restored ? "" : "; and the model's initial values could not be restored");
}

eg_status staging_commit(struct staging *staging)
{
    for (size_t i = 0; i < staging->tensors.count; i++) {
        struct staged_tensor *staged = &staging->tensors.items[i];
        const eg_status status = staged->value ? EG_OK : read_over_initial(staging, staged);
        if (status != EG_OK)
            return restore_initial_values(staging,
                                          with_tensor_context(status, staged->tensor->about.name));
    }
    shared_lock();
    for (size_t i = 0; i < staging->tensors.count; i++) {
        parameter_replace_locked(staging->tensors.items[i].parameter,
                                 staging->tensors.items[i].value);
        gradients_discard(staging->tensors.items[i].parameter);
    }
    shared_unlock();
    staging->tensors.count = 0;
    return EG_OK;
}

void staging_free(struct staging *staging)
{
    for (size_t i = 0; i < staging->tensors.count; i++)
        pool_release(staging->tensors.items[i].parameter->device, staging->tensors.items[i].value);
    free(staging->tensors.items);
    placer_end(&staging->placer);
}
