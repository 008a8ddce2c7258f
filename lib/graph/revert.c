/* Checkpoints. A checkpoint is a node, whose attributes say how long the graph's arrays were.
 * Reverting changes the graph's stamp, since new nodes will take the numbers of those it drops. An
 * expression with an earlier stamp is still live if no revert since then has reached its node. */
#include "device/loan.h"
#include "graph/gradient_cache.h"
#include "graph/parameter_uses.h"

struct lengths {
    struct table_lengths tables;
    size_t borrowed, parameter_uses, rules, names, displaced;
};

static const struct op checkpoint_op = {.name = "checkpoint"};

eg_mark eg_graph_checkpoint(eg_graph *graph)
{
    eg_status status = graph_check(graph, "graph_checkpoint");
    if (status != EG_OK)
        return (eg_mark){error_expr(status)};
    if (graph->nodes.count > 0 && graph->nodes.items[graph->nodes.count - 1].op == &checkpoint_op)
        return (eg_mark){expr_at(graph, (node_id)graph->nodes.count - 1)};

    struct node node = {.op = &checkpoint_op};
    status = graph_add_attributes(graph, NULL, sizeof(struct lengths), &node);
    if (status != EG_OK)
        return (eg_mark){error_expr(FAIL_IN(status, "graph_checkpoint"))};
    eg_expr added = graph_add(graph, &(eg_shape){.rank = 1, .batch = 1}, &node);
    const struct lengths lengths = {tables_measure(graph),       graph->borrowed.count,
                                    graph->parameter_uses.count, graph->rules.count,
                                    graph->names.count,          graph->displaced.count};
    memcpy(graph->attributes.items + node.index, &lengths, sizeof lengths);
    if (expr_is_live(added))
        graph->latest_mark = added.node_;
    return (eg_mark){added};
}

/* Records a revert, and forgets the earlier ones that it goes at least as far back as. */
static void note_revert(eg_graph *graph)
{
    const node_id left = (node_id)graph->nodes.count;
    while (graph->reverts.count > 0 &&
           graph->reverts.items[graph->reverts.count - 1].nodes_left >= left)
        graph->reverts.count--;
    graph->reverts.items[graph->reverts.count++] = (struct revert){graph->stamp, left};
    graph->stamp += 2;
}

eg_status eg_graph_revert(eg_graph *graph, eg_mark mark)
{
    TRY(graph_check(graph, "graph_revert"));
    TRY(expr_check(mark.last_, "graph_revert", "mark"));
    if (mark.last_.graph_ != graph)
        return FAIL(EG_INVALID_ARGUMENT, "graph_revert: mark belongs to another graph");
    if (graph->running_rules)
        return FAIL(EG_INVALID_ARGUMENT, "graph_revert: it cannot be called from a gradient rule");
    if (graph->is_planned)
        return FAIL(EG_INVALID_ARGUMENT, "graph_revert: the graph belongs to a plan");
    if (ARRAY_MAKE_ROOM(&graph->reverts) != EG_OK)
        return FAIL_IN(EG_OUT_OF_MEMORY, "graph_revert");

    struct lengths lengths;
    memcpy(&lengths, node_attributes(graph, node_of(mark.last_)), sizeof lengths);
    restore_gradients(graph, lengths.displaced);
    graph_truncate(graph, mark.last_.node_ + 1);
    graph->latest_mark = mark.last_.node_;
    parameter_uses_truncate(graph, lengths.parameter_uses);
    borrowed_truncate(&graph->borrowed, lengths.borrowed);
    tables_truncate(graph, lengths.tables);
    rules_truncate(graph, lengths.rules);
    graph->names.count = lengths.names;
    note_revert(graph);
    pool_tidy(graph->stream.device);
    return EG_OK;
}
