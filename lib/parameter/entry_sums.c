/* A stable sort of the entries brings the rows of each together, in their order. */
#include "parameter/entry_sums.h"

#include "lower/move.h"

#include <inttypes.h>

static eg_status append(struct stream *stream, const struct buffer *part, int64_t first,
                        int64_t count, const struct buffer *whole, int64_t whole_count)
{
    const struct pattern pattern = {first, .rank = 1, .dims = {{count, 1, 0}}};
    return lower_scatter(stream, &pattern, false, operand_at(part->memory), NO_OPERAND,
                         whole->memory, whole_count);
}

static eg_status join(struct stream *stream, struct lookup_list lookups, int64_t length,
                      struct entry_sums *sums, struct buffer **rows)
{
    TRY(buffer_acquire(stream, sums->count, &sums->joined_entries));
    TRY(buffer_acquire(stream, sums->count * length, rows));
    const struct lookups *next = lookups.items;
    for (int64_t first = 0; first < sums->count; first += next++->count) {
        TRY(append(stream, next->entries, first, next->count, sums->joined_entries, sums->count));
        TRY(append(stream, next->rows, first * length, next->count * length, *rows,
                   sums->count * length));
    }
    return EG_OK;
}

static eg_status sort_and_sum(struct stream *stream, struct entry_sums *sums,
                              struct command *command)
{
    TRY(buffer_acquire(stream, sums->count, &sums->order));
    TRY(lower_top(stream, (struct axis_shape){1, sums->count, 1}, sums->count,
                  operand_at(sums->entries), sums->order->memory));
    if (!command->entry_sums.table_rows) {
        TRY(buffer_acquire(stream, sums->count * command->entry_sums.length, &sums->sums));
        command->out = sums->sums->memory;
    }
    command->in[ENTRY_INDICES] = operand_at(sums->entries);
    command->in[ENTRY_ORDER] = operand_at(sums->order->memory);
    return submit(stream, command);
}

/* Adds the sums to `whole`, or if that is NULL gives them a buffer. */
static eg_status sum_entries(struct stream *stream, struct lookup_list lookups,
                             const eg_shape *table, void *whole, struct entry_sums *sums)
{
    const int64_t length = shape_count(table) / table->sizes[0];
    *sums = (struct entry_sums){0};
    for (size_t i = 0; i < lookups.count; i++)
        sums->count += lookups.items[i].count;
    if (sums->count > INT32_MAX)
        return FAIL(EG_INVALID_ARGUMENT, "a sparse gradient has %" PRId64 " rows, but may have %d",
                    sums->count, INT32_MAX);

    if (table->sizes[0] > LARGEST_SORTED_INDEX)
        return FAIL(EG_INVALID_ARGUMENT,
                    "a table with a sparse gradient has %" PRId64 " entries, but may have %d",
                    table->sizes[0], LARGEST_SORTED_INDEX);

    struct buffer *rows = NULL;
    eg_status status = lookups.count > 1 ? join(stream, lookups, length, sums, &rows) : EG_OK;
    if (status == EG_OK) {
        sums->entries = (rows ? sums->joined_entries : lookups.items->entries)->memory;
        struct command command = {
            COMMAND_ENTRY_SUMS, .out = whole,
            .in = {[ENTRY_ROWS] = operand_at((rows ? rows : lookups.items->rows)->memory),
                   [ENTRY_CARRIES] = operand_at(lookups.carries ? lookups.carries->memory : NULL)},
            .entry_sums = {sums->count, length, lookups.carries ? lookups.items->count : 0,
                           whole ? table->sizes[0] : 0}};
        status = sort_and_sum(stream, sums, &command);
    }
    buffer_release(stream, rows);
    return status;
}

eg_status entry_sums_compute(struct stream *stream, struct lookup_list lookups,
                             const eg_shape *table, struct entry_sums *sums)
{
    return sum_entries(stream, lookups, table, NULL, sums);
}

void entry_sums_release(struct stream *stream, struct entry_sums *sums)
{
    buffer_release(stream, sums->sums);
    buffer_release(stream, sums->order);
    buffer_release(stream, sums->joined_entries);
    *sums = (struct entry_sums){0};
}

eg_status entry_sums_to_table(struct stream *stream, const struct gradient *gradient,
                              const eg_shape *table, void *out)
{
    const struct buffer *dense = gradient->dense.value;
    const int64_t count = shape_count(table);
    TRY(dense ? lower_primitive(stream, MAP_COPY, operand_at(dense->memory), NO_OPERAND, out, count)
              : lower_fill(stream, 0, out, count));
    struct entry_sums sums;
    const eg_status status = sum_entries(stream, lookups_of(gradient), table, out, &sums);
    entry_sums_release(stream, &sums);
    return status;
}
