/* The buffer pool. */
#include "device/buffer.h"

#include "base/array.h"
#include "base/lock.h"
#include "base/shape.h"
#include "device/device.h"
#include "device/loan.h"
#include "device/recording.h"

#include <stdlib.h>

/* Idle buffers are dropped once they come to this, plus twice the most that was ever in use. */
static const size_t idle_allowance = (size_t)64 << 20;

static size_t class_bytes(const eg_device *device, int size_class)
{
    if (size_class == BORROWED_CLASS)
        return 0;
    const size_t bytes = bytes_of_class(size_class);
    return bytes < device->traits.max_buffer_bytes ? bytes : device->traits.max_buffer_bytes;
}

static void push(struct buffer **list, struct buffer *buffer)
{
    buffer->next = *list;
    *list = buffer;
}

static struct buffer *pop(struct buffer **list)
{
    struct buffer *buffer = *list;
    if (buffer)
        *list = buffer->next;
    return buffer;
}

static void pool_put(eg_device *device, struct buffer *buffer)
{
    if (buffer->size_class != BORROWED_CLASS && is_temporary(buffer->memory))
        return;
    if (buffer->is_retiring) {
        buffer->next = device->pool.retired;
        device->pool.retired = buffer;
        return;
    }
    push(&device->pool.idle[buffer->size_class], buffer);
    device->pool.idle_bytes += buffer->bytes;
}

void pool_free_retired(eg_device *device)
{
    struct buffer_pool *pool = &device->pool;
    if (!atomic_load_explicit(&pool->retired, memory_order_relaxed))
        return;
    shared_lock();
    struct buffer *retired = atomic_exchange(&pool->retired, NULL);
    for (const struct buffer *buffer = retired; buffer; buffer = buffer->next)
        pool->held_bytes -= buffer->bytes;
    shared_unlock();
    while (retired) {
        struct buffer *buffer = pop(&retired);
        if (buffer->bytes > 0)
            device->backend->release(device->state, buffer->memory);
        free(buffer);
    }
}

/* The caller holds the shared lock. */
static void retire_idle(eg_device *device, int size_class)
{
    for (struct buffer *buffer; (buffer = pop(&device->pool.idle[size_class]));) {
        device->pool.idle_bytes -= buffer->bytes;
        buffer->is_retiring = true;
        pool_put(device, buffer);
    }
}

void pool_trim(eg_device *device)
{
    shared_lock();
    for (int size_class = 0; size_class < SIZE_CLASSES; size_class++)
        retire_idle(device, size_class);
    shared_unlock();
    pool_free_retired(device);
}

static eg_status allocate_memory(eg_device *device, size_t bytes, void **memory)
{
    pool_free_retired(device);
    struct message why;
    eg_status status = device->backend->allocate(device->state, bytes, memory, &why);
    if (status != EG_OK)
        return FAIL(status, "cannot allocate %zu bytes on %s: %s", bytes, device->name, why.text);
    shared_lock();
    device->pool.held_bytes += bytes;
    device->pool.allocations++;
    shared_unlock();
    return EG_OK;
}

static struct buffer *pop_fitting(eg_device *device, int wanted)
{
    struct buffer_pool *pool = &device->pool;
    for (int size_class = wanted; class_serves(size_class, wanted) && size_class < SIZE_CLASSES;
         size_class++) {
        if (pool->idle[size_class]) {
            pool->idle_bytes -= pool->idle[size_class]->bytes;
            return pop(&pool->idle[size_class]);
        }
    }
    return NULL;
}

static eg_status new_buffer(eg_device *device, uint8_t size_class, size_t bytes,
                            struct buffer **made)
{
    struct buffer *buffer = allocate_zeroed(1, sizeof *buffer);
    if (!buffer)
        return EG_OUT_OF_MEMORY;
    const eg_status status = bytes ? allocate_memory(device, bytes, &buffer->memory) : EG_OK;
    if (status != EG_OK) {
        free(buffer);
        return status;
    }
    static _Atomic uint64_t serial;
    buffer->serial = ++serial;
    buffer->size_class = size_class;
    buffer->bytes = bytes;
    buffer->is_retiring = size_class == UNPOOLED_CLASS;
    atomic_init(&buffer->holders, 1);
    *made = buffer;
    return EG_OK;
}

eg_status pool_take(eg_device *device, uint8_t size_class, struct buffer **taken)
{
    struct buffer_pool *pool = &device->pool;
    shared_lock();
    struct buffer *buffer = pop_fitting(device, size_class);
    if (pool->held_bytes - pool->idle_bytes > pool->most_bytes_in_use)
        pool->most_bytes_in_use = pool->held_bytes - pool->idle_bytes;
    bool is_bloated = pool->idle_bytes > idle_allowance + 2 * pool->most_bytes_in_use;
    shared_unlock();

    if (!buffer) {
        if (is_bloated)
            pool_trim(device);
        return new_buffer(device, size_class, class_bytes(device, size_class), taken);
    }
    atomic_store_explicit(&buffer->holders, 1, memory_order_relaxed);
    buffer->shared = false;
    *taken = buffer;
    return EG_OK;
}

static eg_status take_weights_once(eg_device *device, int64_t count, bool takes_idle,
                                   struct buffer **taken)
{
    const size_t bytes = (size_t)count * type_size(device->traits.type);
    const uint8_t size_class = size_class_of(bytes);
    shared_lock();
    const bool is_at_hand = takes_idle && device->pool.idle[size_class];
    shared_unlock();
    return is_at_hand || count <= MOST_SMALL_WEIGHTS
               ? pool_take(device, size_class, taken)
               : new_buffer(device, UNPOOLED_CLASS, bytes, taken);
}

eg_status pool_take_weights(eg_device *device, int64_t count, bool takes_idle,
                            struct buffer **taken)
{
    TRY(buffer_check_size(device, count));
    const eg_status status = take_weights_once(device, count, takes_idle, taken);
    if (status != EG_OUT_OF_MEMORY)
        return status;
    pool_trim(device);
    return take_weights_once(device, count, false, taken);
}

struct storage storage_of(eg_type type, const eg_shape *shape)
{
    const int64_t length = shape->rank > 0 ? shape->sizes[shape->rank - 1] : 1;
    return (struct storage){type, length > 0 ? shape_count(shape) / length : 0, length};
}

eg_status pool_take_stored(eg_device *device, const struct storage *storage, struct buffer **taken)
{
    TRY(pool_take_weights(device, storage_count(storage), false, taken));
    buffer_set_storage(*taken, storage);
    return EG_OK;
}

eg_status pool_wrap(eg_device *device, void *memory, struct buffer **made)
{
    TRY(new_buffer(device, UNPOOLED_CLASS, 0, made));
    (*made)->memory = memory;
    return EG_OK;
}

eg_status buffer_check_size(const eg_device *device, int64_t count)
{
    const size_t bytes = (size_t)count * type_size(device->traits.type);
    if (bytes > device->traits.max_buffer_bytes)
        return FAIL(EG_OUT_OF_MEMORY,
                    "%zu bytes of memory is too large to allocate on %s, whose limit is %zu", bytes,
                    device->name, device->traits.max_buffer_bytes);
    return EG_OK;
}

struct buffer *buffer_share(struct buffer *buffer)
{
    if (!buffer->shared)
        buffer->shared = true;
    atomic_fetch_add_explicit(&buffer->holders, 1, memory_order_relaxed);
    return buffer;
}

void pool_drop_forms_locked(eg_device *device, struct buffer *buffer)
{
    if (!buffer->was_multiplied[0] && !buffer->was_multiplied[1])
        return;
    device->pool.multiplied_bytes -= atomic_exchange(&buffer->matrix_bytes, 0);
    for (int orientation = 0; orientation < 2; orientation++) {
        buffer->was_multiplied[orientation] = false;
        struct buffer *form = atomic_exchange(&buffer->packed[orientation], NULL);
        if (!form)
            continue;
        device->pool.packed_bytes -= packed_key_bytes(form->key);
        /* Memory that is wrapped anew in each step should find its form's buffer in the pool. */
        form->is_retiring = buffer->is_retiring && buffer->bytes > 0;
        pool_put(device, form);
    }
}

void pool_release_locked(eg_device *device, struct buffer *buffer)
{
    while (buffer && atomic_fetch_sub_explicit(&buffer->holders, 1, memory_order_relaxed) == 1) {
        pool_drop_forms_locked(device, buffer);
        if (buffer->loan) {
            buffer->loan->next = device->pool.ended_loans;
            device->pool.ended_loans = buffer->loan;
            buffer->loan = NULL;
        }
        struct buffer *narrow = buffer->narrow;
        buffer->narrow = NULL;
        buffer->storage.type = EG_NO_TYPE;
        buffer->is_rewritten = false;
        pool_put(device, buffer);
        buffer = narrow;
    }
}

void pool_release(eg_device *device, struct buffer *buffer)
{
    shared_lock();
    pool_release_locked(device, buffer);
    shared_unlock();
    pool_free_retired(device);
}

void pool_release_weights(eg_device *device, struct buffer *buffer, int64_t count)
{
    if (buffer && count > MOST_SMALL_WEIGHTS) {
        shared_lock();
        buffer->is_retiring = true;
        retire_idle(device, size_class_of((size_t)count * type_size(device->traits.type)));
        shared_unlock();
    }
    pool_release(device, buffer);
}
