/* Adding nodes to a graph, and dropping them. */
#include "graph/graph.h"
#include "graph/values.h"

void graph_truncate(eg_graph *graph, size_t count)
{
    /* Buffers are released newest first, so that the next step finds them in the order of its
     * needs. */
    for (size_t i = graph->nodes.count; i-- > count;) {
        struct node *node = &graph->nodes.items[i];
        if (node->value)
            node_release(graph, node);
        if (count > 0 && node->op->arity == VARIADIC)
            graph->lists.count = node->arguments[0];
    }
    graph->nodes.count = count;
    graph->generation++;
    graph->checked = graph->checked < count ? graph->checked : (node_id)count;
    graph->flushed = graph->flushed < count ? graph->flushed : (node_id)count;
    while (graph->memos.count > 0 && graph->memos.items[graph->memos.count - 1].node >= count)
        graph->memos.count--;
    while (graph->recomputed.count > 0 &&
           graph->recomputed.items[graph->recomputed.count - 1].end > count)
        graph->recomputed.count--;
}

void rules_truncate(eg_graph *graph, size_t count)
{
    while (graph->rules.count > count) {
        const struct rule *rule = &graph->rules.items[--graph->rules.count];
        if (rule->release)
            rule->release(rule->context);
    }
}

size_t eg_graph_size(const eg_graph *graph)
{
    return graph ? graph->nodes.count : 0;
}

eg_status graph_check(const eg_graph *graph, const char *call)
{
    if (!graph || !graph->stream.device)
        return FAIL(EG_INVALID_ARGUMENT, "%s: graph is %s", call, graph ? "freed" : "NULL");
    return EG_OK;
}

eg_status graph_grow(eg_graph *graph, const struct op *op)
{
    enum { MOST_NODES = INT32_MAX };
    if (graph->nodes.count == MOST_NODES)
        return FAIL(EG_OUT_OF_MEMORY, "%s: the graph has reached its limit of %d nodes", op->name,
                    MOST_NODES);
    eg_status status = ARRAY_MAKE_ROOM(&graph->nodes);
    if (graph->nodes.capacity > MOST_NODES)
        graph->nodes.capacity = MOST_NODES;
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", op->name);
}

eg_expr graph_add(eg_graph *graph, const eg_shape *shape, const struct node *node)
{
    uint32_t index;
    eg_status status = graph_find_shape(graph, shape, NULL, &index);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", node->op->name));
    graph->shape_changes++;
    return graph_append(graph, index, node);
}

eg_expr graph_set_value(eg_graph *graph, eg_expr input, struct buffer *value)
{
    if (expr_is_live(input)) {
        node_of(input)->value = value;
        node_of(input)->kept = true;
    } else {
        buffer_release(&graph->stream, value);
    }
    return input;
}

bool expr_has_survived(eg_expr x)
{
    const eg_graph *graph = x.graph_;
    const uint32_t age = graph->stamp - x.stamp_;
    if (age % 2 || age > graph->stamp - graph->first_stamp)
        return false;
    size_t low = 0;
    for (size_t high = graph->reverts.count - 1; low < high;) {
        size_t middle = (low + high) / 2;
        if (graph->stamp - graph->reverts.items[middle].stamp > age)
            low = middle + 1;
        else
            high = middle;
    }
    return x.node_ < graph->reverts.items[low].nodes_left;
}
