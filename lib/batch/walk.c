/* Finds the nodes that a loss needs, for a pass that seeks gradients. Such a pass keeps nothing and
 * may yet fall back, so unlike plan/needed.c this walk leaves no trace in the nodes. */
#include "graph/walk.h"
#include "batch/batcher.h"
#include "graph/parameter_uses.h"

/* Also lists, in the graph's `terms`, the kept nodes that pass a gradient on. */
static eg_status list_needed(struct batcher *batcher, node_id loss)
{
    eg_graph *graph = batcher->graph;
    struct walk walk;
    TRY(ARRAY_RESERVE(&batcher->readers, graph->nodes.count));
    TRY(ARRAY_RESERVE(&graph->terms, graph->nodes.count));
    TRY(walk_begin(&walk, graph));
    uint8_t *readers = batcher->readers.items;
    graph->terms.count = 0;
    walk_mark_root(&walk, loss);
    while (walk.waiting > 0) {
        const struct node *node = walk_next(&walk);
        if (node->kept) {
            if (node->op->gradient && !node->holds_indices)
                graph->terms.items[graph->terms.count++] = (node_id)(node - walk.nodes);
            graph->visited.count = --walk.count;
            continue;
        }
        /* A custom gradient may go through nodes that no value needs. */
        const int operands =
            node->op->flags & HAS_CUSTOM_GRADIENT ? node_arity(node) : node_operands(node);
        for (int which = 0; which < operands; which++) {
            const node_id id = argument_id(graph, node, which);
            readers[id] = (uint8_t)(walk.marks[id] ? readers[id] + (readers[id] < UINT8_MAX) : 1);
            walk_mark(&walk, id);
        }
    }
    return EG_OK;
}

static eg_status find_parameter_behind(eg_graph *graph, const node_list *kept, bool *is_found)
{
    struct walk walk;
    TRY(walk_begin(&walk, graph));
    for (size_t i = 0; i < kept->count; i++)
        walk_mark_root(&walk, kept->items[i]);
    while (walk.waiting > 0) {
        const struct node *node = walk_next(&walk);
        *is_found |= node->op->flags & HAS_PARAMETER && !parameter_use_is_frozen(graph, node);
        for (int which = 0; !*is_found && !node->holds_indices && which < node_arity(node); which++)
            if (passes_gradient(node, which))
                walk_mark(&walk, argument_id(graph, node, which));
    }
    return EG_OK;
}

/* A gradient would go on from a kept node, to values that the pass does not have. A kept constant,
 * such as a mask or scaled data, needs none. */
eg_status walk_from_loss(struct batcher *batcher, node_id loss)
{
    eg_graph *graph = batcher->graph;
    TRY(list_needed(batcher, loss));
    if (graph->terms.count == 0)
        return EG_OK;
    bool is_cut = false;
    TRY(find_parameter_behind(graph, &graph->terms, &is_cut));
    return is_cut ? fall_back(batcher, "a gradient passes through a kept value")
                  : list_needed(batcher, loss);
}
