/* Slides the needed nodes down, and renumbers whatever refers to them. */
#include "graph/compact.h"

#include "graph/gradient_cache.h"
#include "graph/parameter_uses.h"
#include "graph/values.h"
#include <stdlib.h>

eg_status compaction_begin(eg_graph *graph, struct compaction *compaction)
{
    const size_t nodes = graph->nodes.count;
    *compaction = (struct compaction){allocate_zeroed(nodes + 1, sizeof *compaction->needs),
                                      allocate_zeroed(nodes + 1, sizeof *compaction->moved_to),
                                      allocate_zeroed(graph->shapes.count + 1, sizeof(uint32_t))};
    if (!compaction->needs || !compaction->moved_to || !compaction->scratch)
        return EG_OUT_OF_MEMORY;
    return ARRAY_RESERVE(&graph->terms, graph->lists.count);
}

void compaction_end(struct compaction *compaction)
{
    free(compaction->needs);
    free(compaction->moved_to);
    free(compaction->scratch);
}

static node_id renumbered(const struct compaction *compaction, node_id id)
{
    return id == NO_NODE ? NO_NODE : compaction->moved_to[id];
}

static struct origin renumbered_origin(const struct compaction *compaction, struct origin origin)
{
    return (struct origin){compaction->moved_to[origin.y], renumbered(compaction, origin.upstream)};
}

/* Lists are rebuilt in `terms`, since they need not lie in the order of their nodes. */
static void renumber_arguments(eg_graph *graph, struct node *node, const node_id *moved_to)
{
    if (node->op->arity != VARIADIC) {
        for (int which = 0; which < MAX_OPERANDS; which++)
            node->arguments[which] = which < node->op->arity ? moved_to[node->arguments[which]] : 0;
        return;
    }
    const node_id *list = graph->lists.items + node->arguments[0];
    node->arguments[0] = (node_id)graph->terms.count;
    for (node_id which = 0; which < node->arguments[1]; which++)
        graph->terms.items[graph->terms.count++] = moved_to[list[which]];
}

static void move_node(eg_graph *graph, const struct compaction *compaction, node_id id)
{
    struct node *node = &graph->nodes.items[compaction->moved_to[id]];
    *node = graph->nodes.items[id];
    if (node->is_view)
        graph->slot_of_node.items[compaction->moved_to[id]] = graph->slot_of_node.items[id];
    renumber_arguments(graph, node, compaction->moved_to);
    node->built_for = renumbered(compaction, node->built_for);
    if (gradient_is_wanted(compaction->needs, id, node->gradient_of)) {
        node->gradient_of = renumbered_origin(compaction, node->gradient_of);
        node->gradient = compaction->moved_to[node->gradient];
        graph->remembers_gradients = true;
    } else {
        node->gradient_of.y = NO_NODE;
    }
    graph->shape_changes +=
        node->op->arity <= 0 || graph->nodes.items[node->arguments[0]].shape != node->shape;
}

static void compact_nodes(eg_graph *graph, const struct compaction *compaction)
{
    node_id count = 0;
    for (size_t id = 0; id < graph->nodes.count; id++)
        compaction->moved_to[id] = compaction->needs[id] ? count++ : NO_NODE;
    for (size_t id = graph->nodes.count; id-- > 0;)
        if (!compaction->needs[id] && graph->nodes.items[id].value)
            node_release(graph, &graph->nodes.items[id]);

    graph->terms.count = graph->shape_changes = 0;
    graph->remembers_gradients = false;
    for (node_id id = 0; id < graph->nodes.count; id++)
        if (compaction->needs[id])
            move_node(graph, compaction, id);
    graph->nodes.count = count;
    const node_list lists = graph->terms;
    graph->terms = graph->lists;
    graph->lists = lists;
}

static void compact_rules(eg_graph *graph, const struct compaction *compaction)
{
    size_t count = 0;
    graph->names.count = 0;
    for (size_t i = 0; i < graph->rules.count; i++) {
        struct rule rule = graph->rules.items[i];
        if (compaction->needs[rule.first_node] != AS_HISTORY) {
            if (rule.release)
                rule.release(rule.context);
            continue;
        }
        const size_t size = strlen(graph->names.items + rule.name) + 1;
        memmove(graph->names.items + graph->names.count, graph->names.items + rule.name, size);
        rule.name = graph->names.count;
        graph->names.count += size;
        rule.first_node = compaction->moved_to[rule.first_node];
        for (uint32_t which = 0; which < rule.input_count; which++)
            graph->nodes.items[rule.first_node + which].index = (uint32_t)count;
        graph->rules.items[count++] = rule;
    }
    graph->rules.count = count;
}

/* A memo's node may be given to a new expression, so it must have all its history. */
static void compact_memos(eg_graph *graph, const struct compaction *compaction)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->memos.count; i++) {
        struct memo memo = graph->memos.items[i];
        if (compaction->needs[memo.node] != AS_HISTORY)
            continue;
        memo.node = compaction->moved_to[memo.node];
        graph->memos.items[count++] = memo;
    }
    graph->memos.count = count;
}

static void compact_blocks(eg_graph *graph, const struct compaction *compaction)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->recomputed.count; i++) {
        struct node_block block = graph->recomputed.items[i];
        while (block.first < block.end && !compaction->needs[block.first])
            block.first++;
        while (block.first < block.end && !compaction->needs[block.end - 1])
            block.end--;
        if (block.first < block.end)
            graph->recomputed.items[count++] = (struct node_block){
                compaction->moved_to[block.first], compaction->moved_to[block.end - 1] + 1};
    }
    graph->recomputed.count = count;
}

static void compact_displaced(eg_graph *graph, const struct compaction *compaction)
{
    const size_t count = graph->displaced.count;
    hash_truncate(&graph->displaced_index, graph->displaced.count = 0);
    for (size_t i = 0; i < count; i++) {
        const struct displaced_gradient entry = graph->displaced.items[i];
        if (!gradient_is_wanted(compaction->needs, entry.node, entry.origin))
            continue;
        /* The table has had room for more. */
        (void)add_displaced(
            graph, (struct displaced_gradient){compaction->moved_to[entry.node],
                                               compaction->moved_to[entry.gradient],
                                               renumbered_origin(compaction, entry.origin)});
        graph->remembers_gradients = true;
    }
}

void graph_compact(eg_graph *graph, const struct compaction *compaction)
{
    node_id checked = 0;
    for (node_id id = 0; id < graph->checked; id++)
        checked += compaction->needs[id] != NOT_NEEDED;
    compact_nodes(graph, compaction);
    parameter_uses_compact(graph, compaction->moved_to);
    compact_rules(graph, compaction);
    compact_memos(graph, compaction);
    compact_blocks(graph, compaction);
    compact_displaced(graph, compaction);
    tables_compact(graph, compaction->scratch);
    graph->checked = checked;
    graph->flushed = (node_id)graph->nodes.count;
    graph->generation++;
    graph->reverts.count = graph->latest_mark = 0;
    graph->first_stamp = graph->stamp += 2;
}
