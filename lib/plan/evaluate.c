/* Runs nodes in creation order, and releases each value after its last use.
 *
 * A value that was dropped is recomputed when it is needed again. It is then kept if it is wanted
 * for itself or by a node that is new, so reading after every step of a loop takes linear time. */
#include "plan/evaluate.h"

#include "base/float_mode.h"
#include "check/report.h"
#include "check/watch.h"
#include "device/transfer.h"
#include "graph/walk.h"
#include "parameter/use.h"

#include <inttypes.h>

eg_status requests_begin(eg_graph *graph, size_t count)
{
    graph->requests.count = 0;
    return ARRAY_RESERVE(&graph->requests, count);
}

static void need(struct walk *walk, node_id id, bool for_new_use)
{
    struct node *node = &walk->graph->nodes.items[id];
    if (node->kept)
        return;
    walk_mark(walk, id);
    node->pending_uses++;
    node->keep_after_pass |= for_new_use && node->computed_before;
}

static eg_status find_needed(eg_graph *graph)
{
    struct walk walk;
    TRY(walk_begin(&walk, graph));
    for (size_t i = 0; i < graph->requests.count; i++) {
        const struct request *request = &graph->requests.items[i];
        need(&walk, request->node, true);
        graph->nodes.items[request->node].keep_after_pass |= request->keep;
    }
    while (walk.waiting > 0) {
        const struct node *node = walk_next(&walk);
        for (int which = 0; which < node->op->arity; which++)
            need(&walk, node->arguments[which], !node->computed_before);
    }
    return EG_OK;
}

static void end_use(eg_graph *graph, node_id id)
{
    struct node *node = &graph->nodes.items[id];
    if (node->kept || --node->pending_uses > 0)
        return;
    node->kept = node->keep_after_pass;
    if (!node->kept) {
        buffer_release(&graph->allocator, node->value);
        node->value = NULL;
    }
}

static eg_status place_results(eg_graph *graph)
{
    for (size_t i = 0; i < graph->requests.count; i++) {
        const struct request *request = &graph->requests.items[i];
        struct node *node = &graph->nodes.items[request->node];
        if (request->place && node->op->compute && !node->value && !node->keep_after_pass)
            TRY(buffer_borrow(&graph->allocator, request->place, &node->value));
    }
    return EG_OK;
}

static eg_status compute(eg_graph *graph, struct node *node)
{
    /* Holding on to a parameter's value would save nothing, so it never counts as computed. */
    if (node->op->attributes & HAS_PARAMETER)
        return parameter_use_fetch(graph, node, &node->value);

    int64_t count = node_count(graph, node);
    if (!node->value)
        TRY(buffer_acquire(&graph->allocator, count, &node->value));
    eg_status status = count > 0 ? node->op->compute(graph, node, node->value->memory) : EG_OK;
    if (status != EG_OK)
        return status == EG_CHECK_FAILED ? blame(graph, node) : status;
    if (graph->watches_nan)
        TRY(watch_node(graph, node));
    node->computed_before = true;
    for (int which = 0; which < node->op->arity; which++)
        end_use(graph, node->arguments[which]);
    return EG_OK;
}

static eg_status compute_needed(eg_graph *graph)
{
    TRY(place_results(graph));
    for (size_t i = graph->walked.count; i-- > 0;) {
        struct node *node = &graph->nodes.items[graph->walked.items[i]];
        eg_status status = compute(graph, node);
        if (status == EG_CHECK_FAILED)
            return status;
        if (status != EG_OK)
            return FAIL_IN(status, "%s (v%" PRIu32 ", shape %s)", node->op->name,
                           graph->walked.items[i], SHAPE_TEXT(node_shape(graph, node)));
    }
    return EG_OK;
}

static void abandon_pass(eg_graph *graph)
{
    for (size_t i = 0; i < graph->walked.count; i++) {
        struct node *node = &graph->nodes.items[graph->walked.items[i]];
        buffer_release(&graph->allocator, node->value);
        node->value = NULL;
        node->pending_uses = 0;
        node->kept = node->keep_after_pass = false;
    }
}

eg_status requests_evaluate(eg_graph *graph)
{
    TRY(find_needed(graph));
    float_mode callers = float_mode_enter();
    eg_status status = compute_needed(graph);
    float_mode_leave(&callers);
    if (status != EG_OK)
        abandon_pass(graph);
    return status;
}

void requests_end(eg_graph *graph)
{
    for (size_t i = 0; i < graph->requests.count; i++)
        end_use(graph, graph->requests.items[i].node);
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
