/* The cross-entropy with a label that stands for no target. No range can prove that such labels are
 * in bounds, so they are checked once they are computed. */
#include "device/transfer.h"
#include "graph/indices.h"
#include "lower/index_check.h"
#include "ops/compose.h"
#include "ops/masks.h"

static const char call[] = "cross_entropy_ignoring";

struct label_filter {
    int64_t classes, ignored;
    int64_t gives_mask; /* 1 where a label is ignored; otherwise the labels, with 0 for those */
};

static eg_status check_label(const struct label_filter *filter, int32_t label)
{
    if (label == filter->ignored || (label >= 0 && label < filter->classes))
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT,
                "label %" PRId32 " is out of range for size %" PRId64
                ", and is not the ignored label, %" PRId64,
                label, filter->classes, filter->ignored);
}

static eg_status lower_filter_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct label_filter *filter = node_attributes(graph, node);
    const int64_t count = node_count(graph, node);
    if (graph->stream.recording)
        return lower_index_check(
            &graph->stream, call,
            &(struct check_layout){count, filter->classes, filter->ignored, filter->gives_mask},
            argument_operand(graph, node, 0), out);

    eg_device *device = graph->stream.device;
    TRY(ARRAY_RESERVE(&graph->fetched, (size_t)count));
    int32_t *labels = graph->fetched.items;
    TRY(stream_finish(&graph->stream));
    TRY(transfer_from(device, argument_operand(graph, node, 0), labels, EG_INT32, count));
    for (int64_t i = 0; i < count; i++) {
        TRY(check_label(filter, labels[i]));
        const bool is_ignored = labels[i] == filter->ignored;
        labels[i] = filter->gives_mask ? is_ignored : is_ignored ? 0 : labels[i];
    }
    return transfer_to(device, operand_at(out), labels, EG_INT32, count);
}

static eg_expr filtered(eg_expr labels, struct label_filter filter)
{
    static const struct op op = {"filter_labels", 1, .lower = lower_filter_node};
    struct node node = {.op = &op, .arguments = {labels.node_}};
    REQUIRE(call, graph_add_attributes(labels.graph_, &filter, sizeof filter, &node));
    const int64_t end = filter.gives_mask ? 2 : filter.classes;
    const struct index_range range = {0, end > INT32_MAX ? INT32_MAX : (int32_t)(end - 1), false};
    const eg_shape shape = *expr_shape(labels);
    return tagged(graph_add_indices(labels.graph_, &shape, range, &node));
}

eg_expr eg_cross_entropy_ignoring(eg_expr scores, eg_expr labels, int32_t ignored)
{
    labels = untagged(labels);
    REQUIRE_LIVE(call, scores, labels);
    const eg_status status = indices_check(labels, call, "labels");
    if (status != EG_OK)
        return error_expr(status);
    dim_set dim;
    REQUIRE(call, shape_find_axis(expr_shape(scores), -1, &dim));
    struct label_filter filter = {dim_size(expr_shape(scores), only_dim(dim)), ignored, false};

    const struct index_range range = index_range_of(labels);
    /* With no classes, no label can take an ignored one's place. */
    if (ignored < range.lowest || ignored > range.highest || filter.classes == 0)
        return named(call, eg_cross_entropy(scores, tagged(labels)));
    if (range.is_tight) {
        REQUIRE(call, check_label(&filter, range.lowest));
        REQUIRE(call, check_label(&filter, range.highest));
    }
    /* The losses' rules give 0 under an upstream of 0, whatever the scores are. */
    const eg_expr losses = eg_cross_entropy(scores, filtered(labels, filter));
    filter.gives_mask = true;
    return named(call, keep_unless(eg_to_float(filtered(labels, filter)), losses));
}
