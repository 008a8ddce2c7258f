/* A check's arguments are the low words of the indices, and the high ones if they matter. */
#include "ops/index_check.h"

#include "base/bounds.h"
#include "device/transfer.h"
#include "lower/index_check.h"
#include "ops/integer_nodes.h"

struct check {
    const char *call;
    int64_t size, ignored, gives_mask, is_unsigned;
};

static eg_status refuse(const struct check *check, int64_t index)
{
    if (check->ignored == NO_IGNORED_INDEX)
        return refuse_index(check->call, index, check->is_unsigned, check->size);
    return refuse_label(index, check->size, check->ignored);
}

eg_status refuse_label(int64_t label, int64_t size, int64_t ignored)
{
    return FAIL(EG_INVALID_ARGUMENT,
                "label %" PRId64 " is out of range for size %" PRId64
                ", and is not the ignored label, %" PRId64,
                label, size, ignored);
}

static eg_status check_on_host(eg_graph *graph, const struct check *check,
                               struct checked_indices indices, int64_t count, void *out)
{
    eg_device *device = graph->stream.device;
    TRY(ARRAY_RESERVE(&graph->fetched, (size_t)count * (indices.high.memory ? 2 : 1)));
    int32_t *low = graph->fetched.items, *high = low + count;
    TRY(stream_finish(&graph->stream));
    TRY(transfer_from(device, indices.low, low, EG_INT32, count));
    if (indices.high.memory)
        TRY(transfer_from(device, indices.high, high, EG_INT32, count));
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = indices.high.memory ? join_words(low[i], high[i]) : low[i];
        const bool is_ignored = index == low[i] && index == check->ignored;
        if (!is_ignored && (index < 0 || index >= check->size))
            return refuse(check, index);
        low[i] = check->gives_mask ? is_ignored : is_ignored ? 0 : low[i];
    }
    return transfer_to(device, operand_at(out), low, EG_INT32, count);
}

static eg_status lower_check_node(eg_graph *graph, const struct node *node, void *out)
{
    struct check check;
    memcpy(&check, node_attributes(graph, node), sizeof check);
    const struct checked_indices indices = {
        argument_operand(graph, node, 0),
        node->op->arity == 2 ? argument_operand(graph, node, 1) : NO_OPERAND, check.is_unsigned};
    const struct check_layout layout = {node_count(graph, node), check.size, check.ignored,
                                        check.gives_mask};
    return graph->stream.recording
               ? lower_index_check(&graph->stream, check.call, &layout, indices, out)
               : check_on_host(graph, &check, indices, layout.count, out);
}

bool is_index_check(const struct node *node)
{
    return node->op->lower == lower_check_node;
}

#define CHECK_OP(name, arity)                                     \
    {                                                             \
        name, arity, SHARES_NO_OPERAND, .lower = lower_check_node \
    }

eg_expr checked_indices(const char *call, eg_expr indices, struct check_layout layout)
{
    static const struct op ops[2][2] = {
        {CHECK_OP("check_indices", 1), CHECK_OP("check_indices", 2)},
        {CHECK_OP("filter_labels", 1), CHECK_OP("filter_labels", 2)}};
    const struct check check = {call, least(layout.size, INT32_MAX + INT64_C(1)), layout.ignored,
                                layout.gives_mask, is_unsigned(integer_type_of(indices))};
    if (integer_type_of(indices) == EG_UINT32)
        indices = integer_cast(indices, EG_INT64);
    if (!indices.graph_)
        return indices;
    struct node node = {
        .op = &ops[layout.ignored != NO_IGNORED_INDEX][is_pair(indices)],
        .arguments = {low_words(indices).node_, is_pair(indices) ? high_node(indices) : 0}};
    REQUIRE(call, graph_add_attributes(indices.graph_, &check, sizeof check, &node));
    const int64_t highest = least(greatest(index_range_of(indices).highest, 0), check.size - 1);
    const struct index_range range = {0, check.gives_mask ? 1 : (int32_t)highest, false};
    const eg_shape shape = *expr_shape(indices);
    return graph_add_indices(indices.graph_, &shape, range, &node);
}
