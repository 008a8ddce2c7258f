/* Device memory, pooled by size. A shared buffer is never written again. */
#ifndef EG_DEVICE_BUFFER_H
#define EG_DEVICE_BUFFER_H

#include "base/types.h"
#include "device/backend.h"
#include "device/size_class.h"

enum { BORROWED_CLASS = 0 };

/* The class of a buffer that is never reused: an exact one, or one over a tensor's wrapped memory.
 */
enum { UNPOOLED_CLASS = SIZE_CLASSES };

/* Weights of up to this many elements are pooled like any other value. */
enum { MOST_SMALL_WEIGHTS = 1024 };

enum { GUARD_ELEMENTS = 256 };

/* How a product reads a matrix. */
struct packed_key {
    int64_t depth, width;
    bool is_transposed;
};

static inline size_t packed_key_bytes(struct packed_key key)
{
    return (size_t)(key.depth * key.width) * sizeof(float);
}

/* How a buffer of a narrow type holds its elements. The type is EG_NO_TYPE for any other buffer. */
struct storage {
    eg_type type;
    int64_t rows, length;
};

/* A row is a tensor's last axis. */
struct storage storage_of(eg_type type, const eg_shape *shape);

static inline size_t storage_bytes(const struct storage *storage)
{
    return (size_t)storage->rows * row_bytes(storage->type, storage->length);
}

struct buffer {
    void *memory;
    size_t bytes;        /* that were allocated for it */
    struct buffer *next; /* while it is idle */
    uint64_t serial;     /* tells its memory from any earlier that had the same handle */
    atomic_uint holders;
    uint8_t size_class;
    bool shared;    /* it has had a second holder, who may be on another thread */
    bool is_output; /* it borrows the array that a read fills, so it must not outlast the read */

    bool is_rewritten; /* it is a plan's input, and so has new values in each run */

    bool is_retiring;  /* after its last holder, its memory goes back to the backend */
    struct loan *loan; /* see device/loan.h; a buffer with a loan is never written */

    /* A narrow buffer is always shared. So is a widened copy of all of one, which holds on to it as
     * `narrow`, for the ops that need its integers. */
    struct storage storage;
    struct buffer *narrow;

    /* See device/packed.h. The arrays have an entry for each orientation. */
    atomic_bool was_multiplied[2];
    _Atomic(struct buffer *) packed[2];
    struct packed_key key;       /* if it is such a form itself */
    _Atomic size_t matrix_bytes; /* its share of the pool's `multiplied_bytes` */

    /* See store/token_log.h. Such a buffer is shared, and yet grows at its end. */
    _Atomic int64_t claimed_tokens, written_tokens;
};

static inline bool buffer_is_narrow(const struct buffer *buffer)
{
    return buffer->storage.type != EG_NO_TYPE;
}

/* Returns the buffer that holds the same elements in a narrow type, or NULL. */
static inline struct buffer *narrow_form(struct buffer *buffer)
{
    return buffer_is_narrow(buffer) ? buffer : buffer->narrow;
}

/* Says what a new buffer holds, if that is narrow. */
static inline void buffer_set_storage(struct buffer *buffer, const struct storage *storage)
{
    if (!is_narrow(storage->type))
        return;
    buffer->storage = *storage;
    buffer->shared = true;
}

/* The device's elements that a buffer needs for this storage. */
static inline int64_t storage_count(const struct storage *storage)
{
    return is_narrow(storage->type) ? divide_up((int64_t)storage_bytes(storage), sizeof(float))
                                    : storage->rows * storage->length;
}

/* A device's idle buffers, under the shared lock. */
struct buffer_pool {
    struct buffer *idle[SIZE_CLASSES];
    size_t held_bytes, idle_bytes, most_bytes_in_use;
    uint64_t allocations;

    /* What could not be given back under the lock. Both may be tested for NULL without it. */
    _Atomic(struct buffer *) retired;
    _Atomic(struct loan *) ended_loans;

    _Atomic size_t multiplied_bytes, packed_bytes; /* see device/packed.c */
};

/* Whether one buffer could hold so many elements. */
eg_status buffer_check_size(const eg_device *device, int64_t count);

/* Whether an idle buffer may serve a request for this class. Sizes vary from step to step, so a
 * large buffer may be up to twice as large as was asked for. Otherwise each class would keep its
 * own, or have its pages mapped again and again. */
static inline bool class_serves(int idle, int wanted)
{
    enum { CLASSES_TO_A_DOUBLING = 4 };
    return idle >= wanted && idle <= wanted + (wanted < SMALL_CLASSES ? 0 : CLASSES_TO_A_DOUBLING);
}

/* A buffer with one holder. */
eg_status pool_take(eg_device *device, uint8_t size_class, struct buffer **taken);

/* The same for `count` weights, which stay for long, and so are not rounded up to a size class.
 * With `takes_idle`, an idle buffer of their class serves too. */
eg_status pool_take_weights(eg_device *device, int64_t count, bool takes_idle,
                            struct buffer **taken);

/* The same for a tensor of a narrow type, or of the device's own. */
eg_status pool_take_stored(eg_device *device, const struct storage *storage, struct buffer **taken);

/* A buffer over memory that is not the pool's, for the caller to give a loan. */
eg_status pool_wrap(eg_device *device, void *memory, struct buffer **made);

/* Adds a holder, who may be on another thread. */
struct buffer *buffer_share(struct buffer *buffer);

/* Adds a holder on this thread, such as a view. Unless the buffer is shared, that takes no lock
 * and no atomic operation, and the last holder may still write over it. */
static inline struct buffer *buffer_hold(struct buffer *buffer)
{
    if (buffer->shared)
        return buffer_share(buffer);
    atomic_store_explicit(&buffer->holders,
                          atomic_load_explicit(&buffer->holders, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return buffer;
}

static inline bool buffer_is_exclusive(const struct buffer *buffer)
{
    return !buffer->shared && atomic_load_explicit(&buffer->holders, memory_order_relaxed) == 1;
}

/* These drop a holder, and ignore NULL. The second is for a caller who holds the shared lock. */
void pool_release(eg_device *device, struct buffer *buffer);
void pool_release_locked(eg_device *device, struct buffer *buffer);

/* For a freed parameter of `count` elements. Its buffer goes back to the backend, and so do the
 * idle ones of that size, which held its other versions and its gradients. */
void pool_release_weights(eg_device *device, struct buffer *buffer, int64_t count);

/* Drops a buffer's packed forms. The caller holds the shared lock, and is its only user. */
void pool_drop_forms_locked(eg_device *device, struct buffer *buffer);

/* Frees the buffers that pool_release_locked has retired. */
void pool_free_retired(eg_device *device);

/* Returns the pool's idle buffers to the backend. */
void pool_trim(eg_device *device);

#endif
