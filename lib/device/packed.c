/* Threads may pack one matrix at the same time. The first to finish has its form kept. */
#include "device/packed.h"

#include "device/device.h"

struct buffer *packed_find(const struct buffer *source, struct packed_key key)
{
    struct buffer *form = source->packed[key.is_transposed];
    return form && form->key.depth == key.depth && form->key.width == key.width ? form : NULL;
}

/* Packing pays most for matrices that stay in the cache. So a small model is packed whole, and a
 * large one is held once, but for a few forms. */
size_t packing_budget(size_t model)
{
    enum { SMALL_MODEL = 16 << 20, SMALL_BUDGET = 2 * SMALL_MODEL, SHARE_OF_LARGE = 32 };
    return model <= SMALL_MODEL ? SMALL_BUDGET : model / SHARE_OF_LARGE;
}

bool packed_is_due(struct stream *stream, struct buffer *source, struct packed_key key)
{
    struct buffer_pool *pool = &stream->device->pool;
    /* Such a buffer is not written again, and goes back to the pool, which drops its forms. */
    if (!source->shared)
        source->shared = true;
    if (source->packed[key.is_transposed])
        return false;
    if (atomic_exchange(&source->was_multiplied[key.is_transposed], true))
        return pool->packed_bytes + packed_key_bytes(key) <= packing_budget(pool->multiplied_bytes);
    size_t uncounted = 0;
    if (atomic_compare_exchange_strong(&source->matrix_bytes, &uncounted, packed_key_bytes(key)))
        pool->multiplied_bytes += packed_key_bytes(key);
    return false;
}

void packed_keep(struct stream *stream, struct buffer *source, struct packed_key key,
                 struct buffer *form)
{
    struct buffer *none = NULL;
    form->key = key;
    if (atomic_compare_exchange_strong(&source->packed[key.is_transposed], &none, form))
        stream->device->pool.packed_bytes += packed_key_bytes(key);
    else
        buffer_release(stream, form);
}
