/* The host numbers the entries, and the device adds the rows. */
#include "parameter/lookups.h"

#include "base/lock.h"
#include "device/transfer.h"
#include "plan/lower_move.h"

/* Condensing waits for the device, so a step of a few large passes goes without. */
enum { FEW_PASSES = 64 };

static eg_status fetch_entries(struct tally *tally, const struct gradient *gradient)
{
    tally->read.count = 0;
    TRY(ARRAY_RESERVE(&tally->read, (size_t)gradient->row_count));
    for (size_t i = 0; i < gradient->lookups.count; i++) {
        const struct lookups *lookups = &gradient->lookups.items[i];
        TRY(transfer_out(gradient->set->device, lookups->entries,
                         tally->read.items + tally->read.count, EG_INT32, lookups->count));
        tally->read.count += (size_t)lookups->count;
    }
    return EG_OK;
}

/* Lists the distinct entries, and turns each that was read into its place among them. */
static eg_status number_entries(struct tally *tally, int64_t table_size)
{
    TRY(ARRAY_RESERVE(&tally->places, (size_t)table_size));
    TRY(ARRAY_RESERVE(&tally->distinct, tally->read.count));
    int32_t *places = tally->places.items, *read = tally->read.items;
    tally->distinct.count = 0;
    for (size_t i = 0; i < tally->read.count; i++) {
        if (places[read[i]] == 0) {
            tally->distinct.items[tally->distinct.count++] = read[i];
            places[read[i]] = (int32_t)tally->distinct.count;
        }
        read[i] = places[read[i]] - 1;
    }
    for (size_t i = 0; i < tally->distinct.count; i++)
        places[tally->distinct.items[i]] = 0;
    return EG_OK;
}

static eg_status add_rows(struct allocator *allocator, const struct lookups *lookups,
                          const int32_t *places, const eg_shape *shape, void *sums)
{
    struct buffer *uploaded;
    TRY(transfer_in(allocator, places, EG_INT32, lookups->count, &uploaded));
    const struct pattern pattern = row_pattern(lookups->count, shape);
    eg_status status = lower_scatter(allocator, &pattern, true, lookups->rows->memory,
                                     uploaded->memory, sums, shape_count(shape));
    buffer_release(allocator, uploaded);
    return status;
}

eg_status lookups_sum(struct allocator *allocator, struct gradient *gradient, const eg_shape *table,
                      struct buffer **sums)
{
    struct tally *tally = &gradient->set->tally;
    *sums = NULL;
    TRY(fetch_entries(tally, gradient));
    TRY(number_entries(tally, table->sizes[0]));
    eg_shape shape = *table;
    shape.sizes[0] = (int64_t)tally->distinct.count;
    TRY(buffer_acquire(allocator, shape_count(&shape), sums));
    if (tally->distinct.count == 0)
        return EG_OK;
    TRY(lower_primitive(allocator, MAP_COPY, NULL, NULL, (*sums)->memory, shape_count(&shape)));
    const int32_t *places = tally->read.items;
    for (size_t i = 0; i < gradient->lookups.count; places += gradient->lookups.items[i++].count)
        TRY(add_rows(allocator, &gradient->lookups.items[i], places, &shape, (*sums)->memory));
    return EG_OK;
}

eg_status lookups_condense(struct allocator *allocator, struct gradient *gradient,
                           const eg_shape *table)
{
    if (gradient->lookups.count < FEW_PASSES || gradient->row_count < 2 * table->sizes[0])
        return EG_OK;
    const struct tally *tally = &gradient->set->tally;
    struct lookups all;
    eg_status status = lookups_sum(allocator, gradient, table, &all.rows);
    all.count = (int64_t)tally->distinct.count;
    if (status == EG_OK)
        status = transfer_in(allocator, tally->distinct.items, EG_INT32, all.count, &all.entries);
    if (status != EG_OK) {
        buffer_release(allocator, all.rows);
        return status;
    }
    shared_lock();
    gradient_drop_lookups(gradient);
    gradient->lookups.items[gradient->lookups.count++] = all;
    gradient->row_count = all.count;
    shared_unlock();
    return EG_OK;
}
