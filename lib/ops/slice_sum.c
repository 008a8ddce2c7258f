/* The gradient of a tensor that was cut into slices, such as a cell's gates, is those slices'
 * gradients side by side. One join writes it, in place of a fill and a scatter for each slice. */
#include "ops/slice_sum.h"

#include "lower/join.h"

enum { MOST_SLICES = 64 };

/* Some columns of the whole, seen as a matrix of `rows` rows. */
struct slice {
    int64_t rows, start, width;
    struct operand in;
};

static bool find_slice(const struct pattern *pattern, int64_t whole_count, struct slice *slice)
{
    struct strides strides;
    if (!strides_through(NULL, pattern, &strides))
        return false;
    const struct stride fastest = strides.dims[0];
    int64_t row_length = whole_count;
    slice->start = strides.offset;
    slice->width = fastest.step == 1 ? fastest.size : 1;
    slice->rows = is_contiguous(&strides) ? 1 : strides.dims[strides.rank - 1].size;
    if (slice->rows > 1 && !step_between_rows(&strides, slice->width, &row_length))
        return false;
    return slice->rows * row_length == whole_count && slice->start + slice->width <= row_length;
}

/* Lists the parts from left to right, and returns their number; or 0, unless all are slices of one
 * matrix. */
static int list_slices(const eg_graph *graph, const struct scatter_list *list, struct slice *slices)
{
    int count = 0;
    for (struct scatter_part part = {0}; list->next_part(graph, list->node, &part);) {
        struct slice slice;
        if (part.indices.memory || count == MOST_SLICES ||
            !find_slice(part.pattern, node_count(graph, list->node), &slice) ||
            (count > 0 && slice.rows != slices[0].rows) ||
            !is_worth_joining(&graph->stream, slice.width))
            return 0;
        slice.in = part.values;
        int place = count++;
        for (; place > 0 && slices[place - 1].start > slice.start; place--)
            slices[place] = slices[place - 1];
        slices[place] = slice;
    }
    for (int i = 1; i < count; i++)
        if (slices[i - 1].start + slices[i - 1].width > slices[i].start)
            return 0;
    return count;
}

eg_status try_lower_slice_sum(eg_graph *graph, const struct scatter_list *list, void *out,
                              bool *is_done)
{
    struct slice slices[MOST_SLICES];
    const int count = list_slices(graph, list, slices);
    *is_done = count > 0;
    if (!*is_done)
        return EG_OK;

    const int64_t row_length = node_count(graph, list->node) / slices->rows;
    struct joiner joiner;
    join_begin(&joiner, &graph->stream, out, slices->rows, row_length, true);
    int64_t column = 0;
    for (const struct slice *slice = slices; slice < slices + count; slice++) {
        TRY(join_append(&joiner, (struct joined_part){.width = slice->start - column}));
        TRY(join_append(&joiner, (struct joined_part){slice->in, slice->width, slice->width}));
        column = slice->start + slice->width;
    }
    TRY(join_append(&joiner, (struct joined_part){.width = row_length - column}));
    return join_flush(&joiner);
}
