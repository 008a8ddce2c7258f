/* A binding's calls that compute ahead of a read. */
#include "run/lasting.h"

#include "graph/indices.h"
#include "ops/append.h"
#include "ops/index_check.h"
#include "ops/logits.h"
#include "run/evaluate.h"
#include <stdlib.h>

eg_status check_binding_call(eg_graph *graph, const eg_expr *xs, size_t n, const char *call)
{
    TRY(graph_check(graph, call));
    if (graph->is_planned)
        return FAIL(EG_INVALID_ARGUMENT, "%s: the graph belongs to a plan", call);
    if (graph->running_rules)
        return FAIL(EG_INVALID_ARGUMENT, "%s: it cannot be called from a gradient rule", call);
    if (n == 0)
        return EG_OK;
    TRY(tensors_check(xs, n, call));
    return xs[0].graph_ == graph
               ? EG_OK
               : FAIL(EG_INVALID_ARGUMENT, "%s: xs belong to another graph", call);
}

eg_status list_unwritten(const eg_graph *graph, node_list *nodes)
{
    for (node_id id = graph->flushed; id < graph->nodes.count; id++) {
        const struct node *node = &graph->nodes.items[id];
        if (node->op->flags & FINDS_OWN_BUFFER && is_append(node) && is_to_be_written(graph, node))
            TRY(ARRAY_APPEND(nodes, id));
    }
    return EG_OK;
}

/* Whether a computation that failed so could work when it is tried again. */
static bool is_transient(eg_status status)
{
    return status == EG_INTERRUPTED || status == EG_OUT_OF_MEMORY || status == EG_DEVICE_FAILED;
}

eg_status keep_what_computes(eg_graph *graph, const node_list *nodes, enum value_form accepts)
{
    eg_status status = evaluate_and_keep_nodes(graph, nodes->items, nodes->count, accepts);
    const bool takes_turns = status != EG_OK && nodes->count > 1;
    for (size_t i = 0; takes_turns && i < nodes->count && !is_transient(status); i++)
        status = evaluate_and_keep_nodes(graph, &nodes->items[i], 1, accepts);
    return is_transient(status) ? status : EG_OK;
}

static eg_status list_unless_kept(const eg_graph *graph, node_id id, node_list *nodes)
{
    return id == NO_NODE || graph->nodes.items[id].kept ? EG_OK : ARRAY_APPEND(nodes, id);
}

/* Lists the nodes without a value that reading x, or applying an op to it, could need. */
static eg_status list_needed(eg_expr x, node_list *nodes)
{
    eg_graph *graph = x.graph_;
    TRY(list_unless_kept(graph, low_words(x).node_, nodes));
    TRY(list_unless_kept(graph, high_node(x), nodes));
    graph->addends.count = 0;
    TRY(list_path_to_logits(x, &graph->addends));
    for (size_t i = 0; i < graph->addends.count; i++) {
        const struct node *node = &graph->nodes.items[graph->addends.items[i]];
        for (int which = 0; which < node_arity(node); which++)
            TRY(list_unless_kept(graph, argument_id(graph, node, which), nodes));
    }
    return EG_OK;
}

static eg_status list_all_needed(const eg_expr *xs, size_t n, node_list *nodes)
{
    for (size_t i = 0; i < n; i++)
        TRY(list_needed(xs[i], nodes));
    return EG_OK;
}

static eg_status materialize(eg_graph *graph, const eg_expr *xs, size_t n, node_list *nodes)
{
    TRY(list_all_needed(xs, n, nodes));
    TRY(list_unwritten(graph, nodes));
    TRY(keep_what_computes(graph, nodes, ANY_VIEW));
    graph->flushed = (node_id)graph->nodes.count;
    return EG_OK;
}

eg_status eg_graph_materialize(eg_graph *graph, const eg_expr *xs, size_t n)
{
    TRY(check_binding_call(graph, xs, n, "graph_materialize"));
    node_list nodes = {0};
    const eg_status status = materialize(graph, xs, n, &nodes);
    free(nodes.items);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "graph_materialize");
}

eg_status eg_keep(const eg_expr *xs, size_t n)
{
    if (n == 0)
        return EG_OK;
    TRY(tensors_check(xs, n, "keep"));
    eg_graph *graph = xs[0].graph_;
    TRY(check_binding_call(graph, NULL, 0, "keep"));
    graph->terms.count = 0;
    if (list_all_needed(xs, n, &graph->terms) != EG_OK)
        return FAIL_IN(EG_OUT_OF_MEMORY, "keep");
    for (size_t i = 0; i < graph->terms.count; i++)
        graph->nodes.items[graph->terms.items[i]].keep_after_pass = true;
    return EG_OK;
}

/* The message is that of the op whose indices are wrong. */
eg_status eg_graph_check_indices(eg_graph *graph)
{
    TRY(graph_check(graph, "graph_check_indices"));
    const node_id first = graph->checked, end = (node_id)graph->nodes.count;
    graph->checked = end;
    for (node_id id = first; id < end && !graph->is_planned; id++) {
        const struct node *node = &graph->nodes.items[id];
        if (node->holds_indices && !node->kept && is_index_check(node))
            TRY(evaluate_and_keep_nodes(graph, &id, 1, ANY_VIEW));
    }
    return EG_OK;
}
