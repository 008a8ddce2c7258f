/* Finds the nodes that a pass needs, and counts their uses.
 *
 * A value that was dropped is recomputed when it is needed again. It is then kept if it is wanted
 * for itself or by a node that is new, so reading after every step of a loop takes linear time. */
#include "plan/evaluate.h"

#include "base/float_mode.h"
#include "device/transfer.h"
#include "graph/walk.h"
#include "plan/compute.h"
#include "plan/fuse.h"
#include "plan/transposes.h"

eg_status requests_begin(eg_graph *graph, size_t count)
{
    graph->requests.count = 0;
    return ARRAY_RESERVE(&graph->requests, count);
}

/* Returns whether this is the first that the pass has heard of it. */
static bool need(struct node *node, bool for_new_use)
{
    if (node->kept) {
        node->pending_uses += node->pending_uses < UINT16_MAX; /* batching looks for popular ones */
        return false;
    }
    if (for_new_use && node->computed_before)
        node->keep_after_pass = true;
    return node->pending_uses++ == 0;
}

static eg_status find_needed(eg_graph *graph)
{
    struct node *nodes = graph->nodes.items;
    struct walk walk;
    TRY(walk_begin(&walk, graph));
    for (size_t i = 0; i < graph->requests.count; i++) {
        const struct request *request = &graph->requests.items[i];
        if (need(&nodes[request->node], true))
            walk_mark_root(&walk, request->node);
        nodes[request->node].keep_after_pass |= request->keep;
    }

    /* A parameter is never kept, so walking back to it would make every step of a loop cross all
     * the steps before. Parameters wait at the far end of the list instead. */
    size_t first_parameter = graph->nodes.count;
    /* eg_backward computes all its gradients at once, so it keeps nothing for later ones. */
    const bool keeps_for_gradients = !graph->requests.items[0].destination;
    while (walk.waiting > 0) {
        const struct node *node = walk_next(&walk);
        const bool is_new =
            !node->computed_before && (keeps_for_gradients || node->serves == NO_NODE);
        for (int which = node_operands(node); which-- > 0;) {
            node_id argument = argument_id(graph, node, which);
            if (!need(&nodes[argument], is_new))
                continue;
            if (nodes[argument].op->attributes & HAS_PARAMETER)
                graph->walked.items[--first_parameter] = argument;
            else
                walk_mark(&walk, argument);
        }
    }
    while (first_parameter < graph->nodes.count)
        graph->walked.items[graph->walked.count++] = graph->walked.items[first_parameter++];
    return EG_OK;
}

static eg_status place_results(eg_graph *graph)
{
    for (size_t i = 0; i < graph->requests.count; i++) {
        const struct request *request = &graph->requests.items[i];
        struct node *node = &graph->nodes.items[request->node];
        if (request->place && !node_is_leaf(node) && !node->value && !node->keep_after_pass)
            TRY(buffer_borrow(&graph->allocator, request->place, &node->value));
    }
    return EG_OK;
}

static eg_status compute_needed(eg_graph *graph)
{
    if (graph->has_transposed_factors)
        choose_transposes_in_place(graph);
    TRY(place_results(graph));
    return compute_walked(graph);
}

static void abandon_pass(eg_graph *graph)
{
    for (size_t i = 0; i < graph->walked.count; i++) {
        struct node *node = &graph->nodes.items[graph->walked.items[i]];
        buffer_release(&graph->allocator, node->value);
        node->value = NULL;
        node->pending_uses = node->group = 0;
        node->kept = node->keep_after_pass = false;
    }
}

static eg_status settle_pass(eg_graph *graph, eg_status status)
{
    if (status != EG_OK)
        abandon_pass(graph);
    return status;
}

static eg_status run_unbatched(eg_graph *graph)
{
    TRY(find_needed(graph));
    return settle_pass(graph, compute_needed(graph));
}

eg_status requests_evaluate(eg_graph *graph)
{
    TRY(find_needed(graph));
    float_mode callers = float_mode_enter();
    enum batching outcome = NOT_WORTH_BATCHING;
    eg_status status = may_batch(graph, graph->walked.count)
                           ? run_batched(graph, run_unbatched, NULL, &outcome)
                           : EG_OK;
    if (status == EG_OK && outcome != BATCHED)
        status = compute_needed(graph);
    float_mode_leave(&callers);
    return settle_pass(graph, status);
}

eg_status evaluate_batched_gradients(eg_expr loss, const struct gradient_taker *taker,
                                     enum batching *outcome)
{
    eg_graph *graph = loss.graph_;
    /* A guard's finding should name the node of the backward step. */
    *outcome = NEEDS_GRADIENT_NODES;
    if (!may_batch(graph, graph->nodes.count) || graph->allocator.is_guarded)
        return EG_OK;
    TRY(requests_begin(graph, 1));
    requests_add(graph, (struct request){.node = loss.node_, .keep = true});
    float_mode callers = float_mode_enter();
    eg_status status = run_batched(graph, run_unbatched, taker, outcome);
    float_mode_leave(&callers);
    if (status == EG_OK && *outcome == BATCHED) {
        node_of(loss)->keep_after_pass = true;
        requests_end(graph);
    }
    return status;
}

void requests_end(eg_graph *graph)
{
    for (size_t i = 0; i < graph->requests.count; i++)
        end_use(graph, &graph->nodes.items[graph->requests.items[i].node]);
}

eg_status evaluate_and_keep(const eg_expr *xs, size_t n)
{
    eg_graph *graph = xs[0].graph_;
    TRY(requests_begin(graph, n));
    for (size_t i = 0; i < n; i++)
        requests_add(graph, (struct request){.node = xs[i].node_, .keep = true});
    TRY(requests_evaluate(graph));
    requests_end(graph);
    return EG_OK;
}

eg_status hold_value(eg_graph *graph, const struct node *node, struct buffer **held)
{
    if (node->value->size_class != BORROWED_CLASS) {
        *held = buffer_share(node->value);
        return EG_OK;
    }
    return transfer_in(&graph->allocator, node->value->memory, EG_FLOAT32, node_count(graph, node),
                       held);
}
