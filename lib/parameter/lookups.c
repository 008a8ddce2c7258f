/* Coalescing a sparse gradient: the host finds the unique entries, and the device adds the rows. */
#include "parameter/lookups.h"

#include "base/lock.h"
#include "device/transfer.h"
#include "lower/move.h"

/* Coalescing waits for the device, so a training step with fewer backward passes than this skips
 * it. */
enum { FEW_PASSES = 64 };

static eg_status fetch_entries(struct coalesce_scratch *scratch, const struct gradient *gradient)
{
    scratch->indices.count = 0;
    TRY(ARRAY_RESERVE(&scratch->indices, (size_t)gradient->row_count));
    for (size_t i = 0; i < gradient->lookups.count; i++) {
        const struct lookups *lookups = &gradient->lookups.items[i];
        TRY(transfer_out(gradient->set->device, lookups->entries,
                         scratch->indices.items + scratch->indices.count, EG_INT32,
                         lookups->count));
        scratch->indices.count += (size_t)lookups->count;
    }
    return EG_OK;
}

/* Lists the unique entries, and replaces each of `indices` with its position in that list. */
static eg_status find_unique(struct coalesce_scratch *scratch, int64_t table_size)
{
    TRY(ARRAY_RESERVE(&scratch->positions, (size_t)table_size));
    TRY(ARRAY_RESERVE(&scratch->unique, scratch->indices.count));
    int32_t *positions = scratch->positions.items, *indices = scratch->indices.items;
    scratch->unique.count = 0;
    for (size_t i = 0; i < scratch->indices.count; i++) {
        if (positions[indices[i]] == 0) {
            scratch->unique.items[scratch->unique.count++] = indices[i];
            positions[indices[i]] = (int32_t)scratch->unique.count;
        }
        indices[i] = positions[indices[i]] - 1;
    }
    for (size_t i = 0; i < scratch->unique.count; i++)
        positions[scratch->unique.items[i]] = 0;
    return EG_OK;
}

/* Whether some entry has more than PLAIN_TERMS rows, and so needs Kahan's summation. */
static bool has_long_sum(struct coalesce_scratch *scratch)
{
    if (scratch->indices.count - scratch->unique.count < PLAIN_TERMS)
        return false;
    int32_t *counts = scratch->positions.items;
    bool is_long = false;
    for (size_t i = 0; i < scratch->indices.count && !is_long; i++)
        is_long = ++counts[scratch->indices.items[i]] > PLAIN_TERMS;
    memset(counts, 0, scratch->unique.count * sizeof *counts);
    return is_long;
}

static eg_status add_rows(struct stream *stream, void *rows, const int32_t *positions,
                          const struct pattern *pattern, const struct running_sums *whole)
{
    struct buffer *uploaded;
    TRY(transfer_in(stream, positions, EG_INT32, pattern->dims[0].size, &uploaded));
    eg_status status =
        lower_scatter_add(stream, pattern, operand_at(rows), operand_at(uploaded->memory), whole);
    buffer_release(stream, uploaded);
    return status;
}

/* Starts from the sums and carries of lookups that were coalesced earlier. Their entries come
 * first among the unique ones, so they are copied to the front. */
static eg_status resume_sums(struct stream *stream, const struct gradient *gradient, int64_t count,
                             const struct running_sums *whole)
{
    const struct pattern sums = {.rank = 1, .dims = {{count, 1, 0}}};
    const struct pattern carries = {.rank = 2,
                                    .dims = {{CARRY_ARRAYS, whole->count, 0}, {count, 1, 0}}};
    TRY(lower_scatter(stream, &sums, false, operand_at(gradient->lookups.items[0].rows->memory),
                      NO_OPERAND, whole->sums, whole->count));
    return lower_scatter(stream, &carries, false, operand_at(gradient->carries->memory), NO_OPERAND,
                         whole->carries->memory, CARRY_ARRAYS * whole->count);
}

static eg_status add_lookups(struct stream *stream, const struct gradient *gradient,
                             const eg_shape *table, const struct running_sums *whole)
{
    TRY(lower_fill(stream, 0, whole->sums, whole->count));
    const struct lookups *lookups = gradient->lookups.items;
    const int32_t *positions = gradient->set->scratch.indices.items;
    for (size_t i = 0; i < gradient->lookups.count; positions += lookups[i++].count) {
        const struct pattern pattern = row_pattern(lookups[i].count, table);
        if (i == 0 && gradient->carries)
            TRY(resume_sums(stream, gradient, lookups[i].count * pattern.per_index, whole));
        else
            TRY(add_rows(stream, lookups[i].rows->memory, positions, &pattern, whole));
    }
    return EG_OK;
}

/* Leaves `*carries` NULL if they are neither wanted nor needed. */
static eg_status sum_rows(struct stream *stream, const struct gradient *gradient,
                          const eg_shape *table, bool wants_carries, struct buffer **sums,
                          struct buffer **carries)
{
    struct coalesce_scratch *scratch = &gradient->set->scratch;
    *sums = *carries = NULL;
    TRY(fetch_entries(scratch, gradient));
    TRY(find_unique(scratch, table->sizes[0]));
    eg_shape shape = *table;
    shape.sizes[0] = (int64_t)scratch->unique.count;
    const int64_t count = shape_count(&shape);
    TRY(buffer_acquire(stream, count, sums));
    if (wants_carries || gradient->carries || has_long_sum(scratch))
        TRY(acquire_carries(stream, count, carries));
    if (count == 0)
        return EG_OK;
    return add_lookups(stream, gradient, table,
                       &(struct running_sums){(*sums)->memory, count, *carries});
}

eg_status lookups_sum(struct stream *stream, const struct gradient *gradient, const eg_shape *table,
                      struct buffer **sums)
{
    struct buffer *carries;
    eg_status status = sum_rows(stream, gradient, table, false, sums, &carries);
    buffer_release(stream, carries);
    return status;
}

eg_status lookups_sum_with_carries(struct stream *stream, const struct gradient *gradient,
                                   const eg_shape *table, struct buffer **sums,
                                   struct buffer **carries)
{
    return sum_rows(stream, gradient, table, true, sums, carries);
}

eg_status lookups_coalesce(struct stream *stream, struct gradient *gradient, const eg_shape *table)
{
    if (gradient->lookups.count < FEW_PASSES || gradient->row_count < 2 * table->sizes[0])
        return EG_OK;
    const struct coalesce_scratch *scratch = &gradient->set->scratch;
    struct lookups all;
    struct buffer *carries;
    eg_status status = lookups_sum_with_carries(stream, gradient, table, &all.rows, &carries);
    all.count = (int64_t)scratch->unique.count;
    if (status == EG_OK)
        status = transfer_in(stream, scratch->unique.items, EG_INT32, all.count, &all.entries);
    if (status != EG_OK) {
        buffer_release(stream, carries);
        buffer_release(stream, all.rows);
        return status;
    }
    shared_lock();
    gradient_drop_lookups(gradient);
    gradient->lookups.items[gradient->lookups.count++] = all;
    gradient->row_count = all.count;
    gradient->carries = carries;
    shared_unlock();
    return EG_OK;
}
