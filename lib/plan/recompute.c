/* Chooses the nodes that a pass computes twice. The graph does not change, and so no bit does.
 *
 * A use is late if a gradient node outside all blocks makes it. A node is computed again if it has
 * no uses but late ones and those inside its block, and a late use needs it, directly or through
 * other such nodes. Its first value then dies within the block. All of a block's second runs come
 * just before the first late use of any of them, and whatever else they read is held until then. */
#include "plan/recompute.h"

#include <stdlib.h>

/* A node's uses in this pass. */
struct use_tally {
    uint32_t inside, late;
    uint32_t by_second_runs;
    uint32_t skipped; /* by nodes that only gradients need, which have no first run */
    node_id first_late_user;
};

struct rerun {
    node_id due; /* the node that must wait for the rerun */
    size_t start, count;
};

eg_expr eg_recompute(eg_mark start, eg_expr y)
{
    if (!exprs_are_live(start.last_, y))
        return expr_reject("recompute", 2, (eg_expr[]){y, start.last_},
                           (const char *[]){"y", "start"});
    eg_graph *graph = y.graph_;
    if (ARRAY_MAKE_ROOM(&graph->recomputed) != EG_OK)
        return error_expr(FAIL_IN(EG_OUT_OF_MEMORY, "recompute"));
    struct node_block block = {start.last_.node_, (node_id)graph->nodes.count};
    for (; graph->recomputed.count > 0; graph->recomputed.count--) {
        const struct node_block earlier = graph->recomputed.items[graph->recomputed.count - 1];
        if (earlier.end <= block.first)
            break;
        block.first = earlier.first < block.first ? earlier.first : block.first;
    }
    graph->recomputed.items[graph->recomputed.count++] = block;
    return y;
}

/* Returns NULL for a node outside all blocks. */
static const struct node_block *block_of(const eg_graph *graph, node_id id)
{
    const struct node_block *blocks = graph->recomputed.items;
    size_t low = 0;
    for (size_t high = graph->recomputed.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (blocks[middle].end <= id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < graph->recomputed.count && blocks[low].first <= id ? &blocks[low] : NULL;
}

static void tally_operands(eg_graph *graph, node_id id, const struct node_block *block,
                           bool runs_again)
{
    const struct node *node = &graph->nodes.items[id];
    for (int which = 0; which < node_operands(node); which++) {
        const node_id operand = argument_id(graph, node, which);
        struct use_tally *tally = &graph->tallies.items[operand];
        if (graph->nodes.items[operand].kept)
            continue;
        tally->inside += block && operand >= block->first;
        tally->by_second_runs += runs_again;
        tally->skipped += node->pending_uses == 0;
        if (!block && node->built_for != NO_NODE) {
            tally->late++;
            tally->first_late_user = id;
        }
    }
}

/* Adds a node to its block's rerun. Nodes come from the newest to the oldest. */
static void add_second_run(const eg_graph *graph, struct recomputation *plan, node_id id,
                           const struct node_block *block)
{
    node_list *runs = &plan->second_runs;
    if (runs->count == 0 || runs->items[runs->count - 1] >= block->end)
        plan->reruns.items[plan->reruns.count++] = (struct rerun){NO_NODE, runs->count, 0};
    struct rerun *rerun = &plan->reruns.items[plan->reruns.count - 1];
    const struct use_tally *tally = &graph->tallies.items[id];
    if (tally->late > 0 && tally->first_late_user < rerun->due)
        rerun->due = tally->first_late_user;
    runs->items[runs->count++] = id;
    rerun->count++;
}

static int latest_first(const void *a, const void *b)
{
    const struct rerun *first = a, *second = b;
    return (first->due < second->due) - (first->due > second->due);
}

eg_status recomputation_begin(eg_graph *graph, struct recomputation *plan)
{
    const size_t count = graph->visited.count;
    *plan = (struct recomputation){0};
    TRY(ARRAY_RESERVE(&graph->tallies, graph->nodes.count));
    TRY(ARRAY_RESERVE(&plan->first_runs, count));
    TRY(ARRAY_RESERVE(&plan->second_runs, count));
    TRY(ARRAY_RESERVE(&plan->reruns,
                      count < graph->recomputed.count ? count : graph->recomputed.count));
    for (size_t i = 0; i < count; i++) {
        const node_id id = graph->visited.items[i];
        struct node *node = &graph->nodes.items[id];
        const struct use_tally *tally = &graph->tallies.items[id];
        const struct node_block *block = block_of(graph, id);
        const bool runs_again = block && !node_is_leaf(node) &&
                                tally->late + tally->by_second_runs > 0 &&
                                tally->inside + tally->late == node->pending_uses;
        if (runs_again) {
            node->pending_uses = tally->inside - tally->skipped;
            node->keep_after_pass = false;
            add_second_run(graph, plan, id, block);
        } else {
            node->pending_uses += tally->by_second_runs - tally->skipped;
        }
        if (node->pending_uses > 0)
            plan->first_runs.items[plan->first_runs.count++] = id;
        tally_operands(graph, id, block, runs_again);
    }
    if (plan->reruns.count > 1)
        qsort(plan->reruns.items, plan->reruns.count, sizeof *plan->reruns.items, latest_first);
    return EG_OK;
}

node_list recomputation_next(eg_graph *graph, struct recomputation *plan)
{
    const struct rerun *rerun =
        plan->reruns.count > 0 ? &plan->reruns.items[plan->reruns.count - 1] : NULL;
    node_list *runs = &plan->first_runs;
    const size_t end = runs->count;
    for (; runs->count > 0; runs->count--) {
        /* Parameters come first, whatever their numbers. */
        const node_id id = runs->items[runs->count - 1];
        if (rerun && id >= rerun->due && !node_is_leaf(&graph->nodes.items[id]))
            break;
    }
    if (runs->count < end || !rerun)
        return (node_list){.items = end ? runs->items + runs->count : NULL,
                           .count = end - runs->count};

    plan->reruns.count--;
    const node_list again = {.items = plan->second_runs.items + rerun->start,
                             .count = rerun->count};
    for (size_t i = 0; i < again.count; i++) {
        const struct use_tally *tally = &graph->tallies.items[again.items[i]];
        graph->nodes.items[again.items[i]].pending_uses = tally->late + tally->by_second_runs;
    }
    return again;
}

void recomputation_end(eg_graph *graph, struct recomputation *plan)
{
    for (size_t i = 0; i < graph->visited.count; i++)
        if (graph->visited.items[i] < graph->tallies.capacity)
            graph->tallies.items[graph->visited.items[i]] = (struct use_tally){0};
    free(plan->first_runs.items);
    free(plan->second_runs.items);
    free(plan->reruns.items);
}
