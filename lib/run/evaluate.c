/* Chooses between a batched pass and a plain one, and hands out the results. */
#include "run/evaluate.h"

#include "base/float_mode.h"
#include "device/profile.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "graph/values.h"
#include "plan/needed.h"
#include "run/pass.h"
#include "run/rehearsal.h"

eg_status requests_begin(eg_graph *graph, size_t count)
{
    if (graph->is_planned && graph->running_rules)
        graph->rule_misdeed = "reads a value";
    if (graph->is_planned && (!graph->stream.recording || graph->running_rules))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the graph belongs to a plan, so only eg_plan_run computes it");
    graph->requests.count = 0;
    return ARRAY_RESERVE(&graph->requests, count);
}

static eg_status count_fallback(eg_device *device, const char *reason)
{
    const uint64_t count = ++device->batching_fallbacks;
    return device->is_profiled ? profile_fallback(device, reason, count) : EG_OK;
}

static eg_status run_whole_pass(eg_graph *graph)
{
    rehearse_if_cold(graph);
    return run_pass(graph, NULL);
}

/* Batching rewrites the pass as one of fewer, wider nodes, which runs as any other does. */
static eg_status run_batched(eg_graph *graph, const struct gradient_sink *sink,
                             enum batching *outcome)
{
    eg_status status = batch_begin(graph, sink, outcome);
    if (status == EG_OK && *outcome == BATCHED) {
        status = pass_find_needed(graph);
        if (status == EG_OK)
            status = run_whole_pass(graph);
        if (status == EG_OK && sink)
            status = sink->take(graph, sink->context);
        batch_end(graph, status == EG_OK);
    } else if (status == EG_OK && *outcome == NEEDS_GRADIENT_NODES) {
        status = count_fallback(graph->stream.device, batch_fallback_reason(graph));
    }
    return status;
}

static eg_status run_batched_or_plain(eg_graph *graph)
{
    enum batching outcome = NOT_WORTH_BATCHING;
    const eg_status status =
        may_batch(graph, graph->visited.count) ? run_batched(graph, NULL, &outcome) : EG_OK;
    if (status != EG_OK)
        pass_abandon(graph);
    return status != EG_OK || outcome == BATCHED ? status : run_whole_pass(graph);
}

/* A pass with reruns is not batched, which would bring all blocks' values to life together. */
__attribute__((noinline)) static eg_status run_with_blocks(eg_graph *graph)
{
    struct recomputation plan;
    eg_status status = recomputation_begin(graph, &plan);
    if (status != EG_OK)
        pass_abandon(graph);
    else
        status = plan.reruns.count > 0 ? run_pass(graph, &plan) : run_batched_or_plain(graph);
    recomputation_end(graph, &plan);
    return status;
}

eg_status requests_evaluate(eg_graph *graph)
{
    TRY(pass_find_needed(graph));
    float_mode callers = float_mode_enter();
    const eg_status status =
        graph->recomputed.count > 0 ? run_with_blocks(graph) : run_batched_or_plain(graph);
    float_mode_leave(&callers);
    return status;
}

eg_status evaluate_batched_gradients(eg_expr loss, const struct gradient_sink *sink,
                                     enum batching *outcome)
{
    eg_graph *graph = loss.graph_;
    /* A guard's finding should name the node of the backward step, and reruns need those nodes. */
    *outcome = NEEDS_GRADIENT_NODES;
    if (!may_batch(graph, graph->nodes.count) || graph->stream.is_guarded ||
        graph->recomputed.count > 0)
        return EG_OK;
    TRY(requests_begin(graph, 1));
    requests_add(graph, (struct request){.node = loss.node_, .keep = true});
    float_mode callers = float_mode_enter();
    eg_status status = run_batched(graph, sink, outcome);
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

eg_status evaluate_and_keep_as(const eg_expr *xs, size_t n, enum value_form accepts)
{
    eg_graph *graph = xs[0].graph_;
    TRY(requests_begin(graph, 2 * n));
    for (size_t i = 0; i < n; i++) {
        const node_id words[] = {low_words(xs[i]).node_, high_node(xs[i])};
        for (int which = 0; which < 2 && words[which] != NO_NODE; which++)
            requests_add(graph,
                         (struct request){.node = words[which], .keep = true, .accepts = accepts});
    }
    TRY(requests_evaluate(graph));
    requests_end(graph);
    return EG_OK;
}

eg_status evaluate_and_keep_nodes(eg_graph *graph, const node_id *nodes, size_t count,
                                  enum value_form accepts)
{
    if (count == 0)
        return EG_OK;
    TRY(requests_begin(graph, count));
    for (size_t i = 0; i < count; i++)
        requests_add(graph, (struct request){.node = nodes[i], .keep = true, .accepts = accepts});
    TRY(requests_evaluate(graph));
    requests_end(graph);
    return EG_OK;
}

eg_status evaluate_and_hold(eg_expr x, struct buffer **held)
{
    if (declared_type(x.graph_, node_of(x)) == EG_NO_TYPE) {
        TRY(evaluate_and_keep(&x, 1));
        return hold_value(x.graph_, node_of(x), held);
    }
    TRY(evaluate_and_keep_as(&x, 1, ANY_VIEW));
    *held = buffer_share(narrow_form(node_of(x)->value));
    return EG_OK;
}

eg_status hold_value(eg_graph *graph, const struct node *node, struct buffer **held)
{
    if (node->value->size_class != BORROWED_CLASS) {
        *held = buffer_share(node->value);
        return EG_OK;
    }
    return transfer_in(&graph->stream, node->value->memory, EG_FLOAT32, node_count(graph, node),
                       held);
}
