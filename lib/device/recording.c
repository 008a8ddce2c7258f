/* Keeping commands, and the buffers that they name. */
#include "device/recording.h"

#include "device/device.h"

#include <stdlib.h>

eg_status recording_acquire(struct recording *recording, size_t bytes, struct buffer **made)
{
    TRY(ARRAY_MAKE_ROOM(&recording->temporaries));
    struct buffer *buffer = allocate_zeroed(1, sizeof *buffer);
    if (!buffer)
        return EG_OUT_OF_MEMORY;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the handle is never followed */
    buffer->memory = (void *)(recording->temporaries.count << 1 | 1);
    buffer->bytes = bytes;
    buffer->size_class = size_class_of(bytes);
    atomic_init(&buffer->holders, 1);
    *made = recording->temporaries.items[recording->temporaries.count++] = buffer;
    return EG_OK;
}

eg_status recording_acquire_constant(struct recording *recording, eg_device *device, int64_t count,
                                     struct buffer **made)
{
    TRY(ARRAY_MAKE_ROOM(&recording->constants));
    TRY(pool_take_weights(device, count, false, made));
    recording->constants.items[recording->constants.count++] = buffer_share(*made);
    return EG_OK;
}

eg_status recording_add(struct recording *recording, const struct command *command)
{
    if (recording->is_rehearsal && recording->commands.count == MOST_REHEARSED)
        return EG_UNAVAILABLE;
    TRY(ARRAY_MAKE_ROOM(&recording->commands));
    command_copy(&recording->commands.items[recording->commands.count++], command);
    return EG_OK;
}

static eg_status add_strips(struct recording *recording, const struct strips *strips)
{
    TRY(ARRAY_APPEND(&recording->strip_starts, recording->commands.count));
    TRY(ARRAY_APPEND(&recording->strips, *strips));
    for (int i = 0; i < strips->command_count; i++)
        TRY(recording_add(recording, &strips->commands[i]));
    return EG_OK;
}

void recording_add_strips(struct recording *recording, const struct strips *strips,
                          const struct command *deferred, int count)
{
    if (recording->status == EG_OK)
        recording->status = add_strips(recording, strips);
    for (int i = 0; i < count && recording->status == EG_OK; i++)
        recording->status = recording_add(recording, &deferred[i]);
}

static eg_status find_form(struct recording *recording, const void *source, struct packed_key key,
                           struct recorded_form **form, bool *is_new)
{
    const struct hash_index *index = &recording->form_index;
    const uint32_t hash = hash_end(hash_mix(0, (uintptr_t)source));
    *is_new = false;
    for (uint32_t i = hash_first(index, hash); i != NO_ENTRY; i = hash_next(index, i)) {
        *form = &recording->forms.items[i];
        const struct packed_key own = (*form)->key;
        if ((*form)->source == source && own.depth == key.depth && own.width == key.width &&
            own.is_transposed == key.is_transposed)
            return EG_OK;
    }
    *is_new = true;
    TRY(ARRAY_MAKE_ROOM(&recording->forms));
    TRY(hash_add(&recording->form_index, hash));
    *form = &recording->forms.items[recording->forms.count++];
    **form = (struct recorded_form){source, key, NULL};
    return EG_OK;
}

/* The form of a matrix that no run changes lasts from run to run. Any other matrix is packed in
 * each run, by the second product that reads it, as in an ordinary pass. The caller has run the
 * stream's list, so the next command to be added is its product. */
eg_status recording_pack(struct recording *recording, eg_device *device, struct buffer *source,
                         struct packed_key key, int64_t count, struct product_aids *aids)
{
    enum { LARGEST_PASSING_FORM = 16 << 20 };
    struct recorded_form *form;
    bool is_new;
    if (!source->shared) /* so that nothing is written over it */
        source->shared = true;
    TRY(find_form(recording, source->memory, key, &form, &is_new));
    const size_t bytes = (size_t)count * sizeof(float);
    const bool lasts = !is_temporary(source->memory) && !source->is_rewritten &&
                       bytes <= recording->packing_budget;
    struct buffer *packed = NULL;
    if (!form->memory && lasts) {
        TRY(ARRAY_APPEND(&recording->packers, (uint32_t)recording->commands.count));
        TRY(recording_acquire_constant(recording, device, count, &packed));
        form->memory = packed->memory;
        pool_release(device, packed);
        recording->packing_budget -= bytes;
    } else if (!form->memory && !is_new && bytes <= LARGEST_PASSING_FORM) {
        TRY(recording_acquire(recording, bytes, &packed));
        form->memory = packed->memory;
    }
    aids->packed = form->memory;
    aids->must_pack = packed != NULL;
    return EG_OK;
}

void recording_free(struct recording *recording, eg_device *device)
{
    for (size_t i = 0; i < recording->temporaries.count; i++)
        free(recording->temporaries.items[i]);
    for (size_t i = 0; i < recording->constants.count; i++)
        pool_release(device, recording->constants.items[i]);
    hash_free(&recording->form_index);
    void *arrays[] = {recording->commands.items,     recording->strips.items,
                      recording->strip_starts.items, recording->temporaries.items,
                      recording->constants.items,    recording->forms.items,
                      recording->packers.items,      recording->checks.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    *recording = (struct recording){0};
}
