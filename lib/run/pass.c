/* Running a pass. Nodes go to the fuser in creation order, and each group that it closes is planned
 * and run. Tiny nodes take a fast path round both. */
#include "run/pass.h"

#include "graph/values.h"
#include "plan/fuse.h"
#include "plan/needed.h"
#include "run/step.h"
#include "run/tiny.h"

static eg_status borrow_outputs(eg_graph *graph)
{
    for (size_t i = 0; i < graph->requests.count; i++) {
        const struct request *request = &graph->requests.items[i];
        struct node *node = &graph->nodes.items[request->node];
        if (request->out_memory && !node_is_leaf(node) && !node->value && !node->keep_after_pass &&
            !(node->op->flags & HAS_TYPE)) {
            TRY(buffer_borrow(&graph->stream, request->out_memory, &node->value));
            node->value->is_output = true;
        }
    }
    return EG_OK;
}

/* Returns whether the tiny path may run. That path writes memory at once, so it must not overtake
 * commands that wait to run in strips. Those are run first, unless `next` could join them as
 * arithmetic on each of their rows. */
static bool clear_tiny_path(eg_graph *graph, const struct node *next)
{
    struct stream *stream = &graph->stream;
    if (stream->has_strips && is_tiny(graph, next) &&
        node_count(graph, next) % stream->list->plan.strips.rows != 0)
        (void)stream_finish(stream); /* strips never fail */
    return !stream->has_strips;
}

static eg_status run_ready(const struct fuser *fuser)
{
    for (int i = 0; i < fuser->ready_count; i++)
        TRY(run_step(fuser->graph, &fuser->ready[i]));
    return EG_OK;
}

/* Where launches cost nothing, only a large result repays looking ahead. */
static bool may_join(const eg_graph *graph, const struct node *node)
{
    enum { LARGE = 1 << 13 };
    if (!graph->stream.device->traits.joins)
        return may_join_product(node) && node_count(graph, node) >= LARGE;
    return (may_join_product(node) || may_join_appends(node)) && node_count(graph, node) > 0;
}

/* Runs the next of the `*left` nodes that remain, with any that join it. */
static eg_status run_next_joined(struct fuser *fuser, size_t *left)
{
    node_id *needed = fuser->graph->visited.items;
    /* Any waiting map may be an operand of a convolution's steps. */
    if (may_join_convolution(fuser->graph, &fuser->nodes[needed[*left - 1]]))
        fuser_end(fuser);
    else
        fuser_close_operands(fuser, needed[*left - 1]);
    TRY(run_ready(fuser));
    struct window window = {fuser->graph, needed + *left,
                            *left < WINDOW_NODES ? (int)*left : WINDOW_NODES};
    TRY(run_joined(&window));
    *left = (size_t)(window.end - needed);
    return EG_OK;
}

static eg_status run_needed(eg_graph *graph, bool fuses)
{
    const bool has_tiny_path = can_compute_tiny(graph);
    const bool joins = fuses && graph->stream.device->traits.epilogue_stages > 0;
    const node_id *needed = graph->visited.items;
    struct fuser fuser;
    fuser_begin(&fuser, graph, fuses);
    for (size_t left = graph->visited.count; left > 0;) {
        if (has_tiny_path && clear_tiny_path(graph, &fuser.nodes[needed[left - 1]]) &&
            (left = compute_tiny(graph, left)) == 0)
            break;
        if (graph->binding.is_interrupted && graph->binding.is_interrupted(graph->binding.context))
            return FAIL(EG_INTERRUPTED, "the pass was interrupted");
        if ((joins && may_join(graph, &fuser.nodes[needed[left - 1]])) ||
            (fuses && may_join_convolution(graph, &fuser.nodes[needed[left - 1]]))) {
            TRY(run_next_joined(&fuser, &left));
            continue;
        }
        fuser_add(&fuser, needed[--left]);
        TRY(run_ready(&fuser));
    }
    fuser_end(&fuser);
    return run_ready(&fuser);
}

/* A plan hands out the needed nodes in parts, some of them twice. */
static eg_status run_parts(eg_graph *graph, bool fuses, struct recomputation *plan)
{
    const node_list needed = graph->visited;
    eg_status status;
    do {
        if (plan)
            graph->visited = recomputation_next(graph, plan);
        status = run_needed(graph, fuses);
    } while (plan && status == EG_OK && graph->visited.count > 0);
    graph->visited = needed;
    return status;
}

static eg_status copy_unwanted_views(eg_graph *graph)
{
    for (size_t i = 0; i < graph->requests.count; i++) {
        const struct request *request = &graph->requests.items[i];
        const struct node *node = &graph->nodes.items[request->node];
        const struct strides *strides = node_strides(graph, node);
        if (strides && (request->accepts == DENSE_VALUE ||
                        (request->accepts == CONTIGUOUS_VALUE &&
                         (!is_contiguous(strides) || node_is_narrow(node)))))
            TRY(make_dense(graph, request->node));
    }
    return EG_OK;
}

eg_status run_pass(eg_graph *graph, struct recomputation *plan)
{
    const bool fuses = graph->stream.device->fusion != FUSE_NEVER && !graph->watches_nan;
    struct command_list list;
    stream_open_list(&graph->stream, &list, fuses);
    eg_status status = borrow_outputs(graph);
    if (status == EG_OK)
        status = run_parts(graph, fuses, plan);
    if (status == EG_OK)
        status = copy_unwanted_views(graph);
    status = stream_close_list(&graph->stream, status);
    if (status != EG_OK)
        pass_abandon(graph);
    return status;
}
