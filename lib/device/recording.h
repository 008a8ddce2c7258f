/* A recording keeps a stream's commands instead of running them. Its buffers, the temporaries, have
 * a handle but no memory, so that lib/replay can lay them out once their lifetimes are known. */
#ifndef EG_DEVICE_RECORDING_H
#define EG_DEVICE_RECORDING_H

#include "base/hash_index.h"
#include "device/stream.h"

/* A packed form of a matrix; see device/packed.h. */
struct recorded_form {
    const void *source;
    struct packed_key key;
    void *memory; /* NULL until a product packs the matrix */
};

/* A check of indices, for the message when it fails. */
struct recorded_check {
    const char *call;
    int64_t size;
    bool is_unsigned;
    int64_t end_note; /* its notes follow those of the check before, up to this one */
};

/* A rehearsal needs only the kinds of command, which repeat. */
enum { MOST_REHEARSED = 4096 };

struct recording {
    bool is_rehearsal; /* the commands will never run; see run/rehearsal.h */
    ARRAY(struct command) commands;
    ARRAY(struct strips) strips; /* with no `commands` yet, since those may still move */
    ARRAY(size_t) strip_starts;
    ARRAY(struct buffer *) temporaries;
    ARRAY(struct buffer *) constants; /* real buffers that only the commands need */
    eg_status status;                 /* of keeping strips, whose callers expect no failure */

    ARRAY(struct recorded_form) forms;
    struct hash_index form_index;
    size_t packing_budget;   /* the bytes left for forms that last from run to run */
    ARRAY(uint32_t) packers; /* the commands that fill those */

    ARRAY(struct recorded_check) checks;
    struct buffer *notes; /* see COMMAND_CHECK */
};

static inline bool is_rehearsing(const struct stream *stream)
{
    return stream->recording && stream->recording->is_rehearsal;
}

/* Real memory is aligned, so an odd handle is free to hold a temporary's number. */
static inline bool is_temporary(const void *memory)
{
    return (uintptr_t)memory & 1;
}

static inline size_t temporary_number(const void *memory)
{
    return (uintptr_t)memory >> 1;
}

/* A temporary with one holder. The recording frees it, whoever holds it. */
eg_status recording_acquire(struct recording *recording, size_t bytes, struct buffer **made);

/* A real buffer that the recording holds too, so that no command is planned to write over it. */
eg_status recording_acquire_constant(struct recording *recording, eg_device *device, int64_t count,
                                     struct buffer **made);

eg_status recording_add(struct recording *recording, const struct command *command);

/* Adds the strips' commands, and then `count` that were deferred. A failure goes to `status`. */
void recording_add_strips(struct recording *recording, const struct strips *strips,
                          const struct command *deferred, int count);

/* Sets a product's packed form of `count` elements, if one pays. */
eg_status recording_pack(struct recording *recording, eg_device *device, struct buffer *source,
                         struct packed_key key, int64_t count, struct product_aids *aids);

/* No stream may still have the temporaries. */
void recording_free(struct recording *recording, eg_device *device);

#endif
