/* eg_graph_collect: finds how much of each node is still needed, and cuts off the history that no
 * gradient can reach. A cut turns a node that has its value into an input. */
#include "device/loan.h"
#include "graph/compact.h"
#include "graph/gradient_cache.h"
#include "graph/indices.h"
#include "graph/values.h"
#include "ops/logits.h"
#include "ops/primitives.h"
#include "ops/rule.h"
#include "run/lasting.h"
#include <stdlib.h>

struct collection {
    eg_graph *graph;
    struct compaction compaction;
    node_list uncomputed; /* the nodes that could be cut if they had their values */

    /* In bytes: what cutting those would free, and what would then be held. */
    double behind_cuts, remaining;
};

static void need(struct collection *collection, node_id id, enum need how)
{
    uint8_t *needs = collection->compaction.needs;
    needs[id] = needs[id] > how ? needs[id] : (uint8_t)how;
}

/* A loss looks for the sigmoid behind a value, and so that must stay, or a bit would change. */
static eg_status need_value(struct collection *collection, node_id id)
{
    eg_graph *graph = collection->graph;
    need(collection, id, AS_VALUE);
    graph->addends.count = 0;
    TRY(list_path_to_logits(expr_at(graph, id), &graph->addends));
    for (size_t i = 0; i < graph->addends.count; i++)
        need(collection, graph->addends.items[i], AS_OP);
    return EG_OK;
}

static bool could_be_cut(eg_graph *graph, node_id id, enum need how)
{
    return how <= AS_VALUE && node_arity(&graph->nodes.items[id]) > 0 &&
           !is_pair(expr_at(graph, id));
}

/* An input is dense, or all of a narrow buffer. */
static bool has_value_of_input(const eg_graph *graph, const struct node *node)
{
    return node->kept && (!node->is_view || declared_type(graph, node) != EG_NO_TYPE);
}

static eg_status need_arguments(struct collection *collection, node_id id, enum need how)
{
    eg_graph *graph = collection->graph;
    const struct node *node = &graph->nodes.items[id];
    for (int which = 0; which < node_arity(node); which++) {
        const node_id argument = argument_id(graph, node, which);
        if (how == AS_HISTORY && node->op == &detach_op)
            TRY(need_value(collection, argument));
        else if (how == AS_HISTORY && !graph->nodes.items[argument].holds_indices)
            need(collection, argument, AS_HISTORY);
        else if (how >= AS_OP || (how == AS_VALUE && is_pair(expr_at(graph, id))))
            need(collection, argument, AS_VALUE);
        else
            need(collection, argument, AS_SOURCE);
    }
    if (id > 0 && graph->nodes.items[id - 1].op->flags & SERVES_NEXT)
        need(collection, id - 1, AS_SOURCE);
    return EG_OK;
}

/* Passes each node's need on to its arguments. */
static eg_status sweep(struct collection *collection)
{
    eg_graph *graph = collection->graph;
    collection->uncomputed.count = 0;
    collection->behind_cuts = collection->remaining = 0;
    for (node_id id = (node_id)graph->nodes.count; id-- > 0;) {
        const enum need how = collection->compaction.needs[id];
        if (how == NOT_NEEDED)
            continue;
        const struct node *node = &graph->nodes.items[id];
        *(how == AS_SOURCE ? &collection->behind_cuts : &collection->remaining) +=
            (double)(sizeof *node + (node->value ? node->value->bytes : 0));
        const bool is_cuttable = could_be_cut(graph, id, how);
        if (is_cuttable && has_value_of_input(graph, node))
            continue;
        if (is_cuttable && how == AS_VALUE) {
            TRY(ARRAY_APPEND(&collection->uncomputed, id));
            collection->remaining += (double)node_count(graph, node) * sizeof(float);
        }
        TRY(need_arguments(collection, id, how));
    }
    return EG_OK;
}

static bool need_gradient(struct collection *collection, struct displaced_gradient entry)
{
    uint8_t *needs = collection->compaction.needs;
    if (!gradient_is_wanted(needs, entry.node, entry.origin) || needs[entry.gradient] == AS_HISTORY)
        return false;
    needs[entry.gradient] = AS_HISTORY;
    return true;
}

/* Two gradients of one loss must share their nodes, so a cached gradient lives as long as its node
 * and its origin do. Returns whether that adds a need. */
static bool need_gradients(struct collection *collection)
{
    const eg_graph *graph = collection->graph;
    bool adds = false;
    for (node_id id = 0; graph->remembers_gradients && id < graph->nodes.count; id++) {
        const struct node *node = &graph->nodes.items[id];
        if (collection->compaction.needs[id] == AS_HISTORY)
            adds |= need_gradient(
                collection, (struct displaced_gradient){id, node->gradient, node->gradient_of});
    }
    for (size_t i = 0; i < graph->displaced.count; i++)
        adds |= need_gradient(collection, graph->displaced.items[i]);
    return adds;
}

static eg_status find_needs(struct collection *collection, const eg_expr *xs, size_t n,
                            size_t differentiable)
{
    memset(collection->compaction.needs, NOT_NEEDED, collection->graph->nodes.count);
    for (size_t i = 0; i < n; i++) {
        if (i < differentiable && !node_of(xs[i])->holds_indices)
            need(collection, xs[i].node_, AS_HISTORY);
        else
            TRY(need_value(collection, xs[i].node_));
    }
    do
        TRY(sweep(collection));
    while (need_gradients(collection));
    return EG_OK;
}

static void cut(const struct collection *collection)
{
    static const struct op narrow_input = {.name = "input", .flags = HAS_TYPE};
    eg_graph *graph = collection->graph;
    for (node_id id = 0; id < graph->nodes.count; id++) {
        const enum need how = collection->compaction.needs[id];
        struct node *node = &graph->nodes.items[id];
        if (how == NOT_NEEDED || how == AS_HISTORY)
            continue;
        if (could_be_cut(graph, id, how) && has_value_of_input(graph, node)) {
            node->index = declared_type(graph, node);
            node->op = node->index ? &narrow_input : &input_op;
            node->built_for = NO_NODE;
        } else if (node->op->flags & HAS_RULE) {
            node->op = &identity_op;
        }
    }
}

/* A value that does not fit only keeps its history. Failing would also keep all that is dead. */
static eg_status keep_if_possible(eg_graph *graph, const node_list *nodes, enum value_form accepts)
{
    const eg_status status = keep_what_computes(graph, nodes, accepts);
    return status == EG_OUT_OF_MEMORY ? EG_OK : status;
}

static eg_status collect(struct collection *collection, eg_expr *xs, size_t n,
                         size_t differentiable)
{
    eg_graph *graph = collection->graph;
    TRY(compaction_begin(graph, &collection->compaction));
    TRY(find_needs(collection, xs, n, differentiable));

    /* The values share a pass with the tokens, which they would otherwise compute again. */
    node_list *nodes = &collection->uncomputed;
    const size_t values = nodes->count;
    TRY(list_unwritten(graph, nodes));
    if (nodes->count > values || collection->behind_cuts > collection->remaining) {
        TRY(keep_if_possible(graph, nodes, ANY_VIEW));
        nodes->count = values;
        TRY(keep_if_possible(graph, nodes, DENSE_VALUE));
        TRY(find_needs(collection, xs, n, differentiable));
    }

    cut(collection);
    graph_compact(graph, &collection->compaction);
    for (size_t i = 0; i < n; i++)
        xs[i] = tagged(expr_at(graph, collection->compaction.moved_to[xs[i].node_]));
    return EG_OK;
}

eg_status eg_graph_collect(eg_graph *graph, eg_expr *xs, size_t n, size_t differentiable)
{
    TRY(check_binding_call(graph, xs, n, "graph_collect"));
    if (differentiable > n)
        return FAIL(EG_INVALID_ARGUMENT, "graph_collect: differentiable is %zu, but n is only %zu",
                    differentiable, n);
    if (graph->nodes.count == 0)
        return EG_OK;
    struct collection collection = {graph, .uncomputed = {0}};
    const eg_status status = collect(&collection, xs, n, differentiable);
    compaction_end(&collection.compaction);
    free(collection.uncomputed.items);
    pool_tidy(graph->stream.device);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "graph_collect");
}
