/* Running groups of nodes, and saying which node failed. */
#include "run/step.h"

#include "graph/parameter_uses.h"
#include "lower/stored.h"
#include "ops/convolution_nodes.h"
#include "plan/node_commands.h"
#include "run/blame.h"
#include "run/watch.h"
#include <inttypes.h>

static eg_status explain(const eg_graph *graph, node_id id, eg_status status)
{
    if (status == EG_OK)
        return EG_OK;
    const node_id original = original_of(graph, id);
    const struct node *node = &graph->nodes.items[original];
    if (status == EG_CHECK_FAILED)
        return blame(graph, node);
    const bool is_batch = node_count(graph, &graph->nodes.items[id]) > node_count(graph, node);
    return FAIL_IN(status, "%s (v%" PRIu32 ", shape %s%s)", node->op->name, original,
                   SHAPE_TEXT(node_shape(graph, node)),
                   is_batch ? ", or a node batched with it" : "");
}

eg_status make_dense(eg_graph *graph, node_id id)
{
    struct node *node = &graph->nodes.items[id];
    const struct view view = node_view(graph, node);
    const int64_t count = node_count(graph, node);
    struct buffer *copy = NULL;
    eg_status status = buffer_acquire(&graph->stream, count, &copy);
    if (status == EG_OK && count > 0)
        status = lower_widened_copy(&graph->stream, &view, copy->memory, count);
    if (status == EG_OK)
        status = stream_flush(&graph->stream);
    if (status != EG_OK) {
        buffer_release(&graph->stream, copy);
        return explain(graph, id, status);
    }
    if (node_is_narrow(node) && !view.is_part && is_contiguous(view.strides) &&
        count == view.buffer->storage.rows * view.buffer->storage.length) {
        copy->narrow = buffer_share(view.buffer);
        copy->shared = true;
    }
    node_release(graph, node);
    node->value = copy;
    return EG_OK;
}

/* Copies the operands that the node cannot read as views. The search for NaNs reads no views. */
static inline eg_status prepare_operands(eg_graph *graph, const struct node *node)
{
    for (int which = 0; which < node_operands(node); which++) {
        const struct node *argument = node_argument(graph, node, which);
        if (argument->is_view && (graph->watches_nan || needs_dense_copy(graph, node, argument)))
            TRY(make_dense(graph, argument_id(graph, node, which)));
    }
    return EG_OK;
}

static inline void end_computation(eg_graph *graph, struct node *node)
{
    count_computation(node);
    for (int which = 0; which < node_operands(node); which++)
        end_use(graph, &graph->nodes.items[argument_id(graph, node, which)]);
}

static eg_status fetch_parameter(eg_graph *graph, struct node *node)
{
    struct buffer *value;
    TRY(parameter_use_fetch(graph, node, &value));
    return node_set_value(graph, node, value);
}

static eg_status run_node(eg_graph *graph, node_id id)
{
    struct node *node = &graph->nodes.items[id];
    /* Holding on to a parameter's value would save nothing, so it never counts as computed. */
    if (node->op->flags & HAS_PARAMETER)
        return explain(graph, id, fetch_parameter(graph, node));

    TRY(prepare_operands(graph, node));
    const eg_status planned = plan_node(graph, id);
    TRY(explain(graph, id, planned == EG_OK ? stream_flush(&graph->stream) : planned));
    if (node->op->flags & IS_VIEW && ((node->is_view && graph->watches_nan) ||
                                      (node->keep_after_pass && !may_keep_as_view(graph, node))))
        TRY(make_dense(graph, id));
    if (graph->watches_nan)
        TRY(watch_node(graph, node));
    end_computation(graph, node);
    return node->is_view && wastes_its_buffer(graph, node) ? make_dense(graph, id) : EG_OK;
}

static eg_status run_each(eg_graph *graph, const node_id *nodes, int count)
{
    for (int i = 0; i < count; i++)
        TRY(run_node(graph, nodes[i]));
    return EG_OK;
}

static eg_status run_unfused(eg_graph *graph, const struct group *group)
{
    TRY(run_each(graph, group->members, group->member_count));
    return run_each(graph, group->epilogue, group->epilogue_count);
}

/* Finds the culprit after the memory watch has failed a fused group: a member that fails on its own
 * too, or else the fusion. */
static eg_status blame_group(eg_graph *graph, const struct group *group)
{
    TRY(run_unfused(graph, group));
    return FAIL_IN(blame(graph, &graph->nodes.items[group->members[group->member_count - 1]]),
                   "only when %d nodes are fused", group->member_count);
}

static bool is_worth_fusing(const struct stream *stream, const struct group *group,
                            const struct map *map, const struct map_bindings *bindings)
{
    const eg_device *device = stream->device;
    /* A map of one step is no kernel of its own. But a lone member may be a view, which is free. */
    if (map->chain.step_count == 1 && !bindings->sum)
        return group->member_count > 1;
    /* A recorded chain will run often. */
    if (stream->recording && !device->traits.never_fuses)
        return true;
    return device->fusion == FUSE_ALWAYS || device->backend->fuses(device->state, map) ||
           device->fusing_checks;
}

eg_status run_step(eg_graph *graph, const struct group *group)
{
    if (group->member_count == 1 && group->epilogue_count == 0)
        return run_node(graph, group->members[0]);

    const struct node *nodes = graph->nodes.items;
    for (int i = 0; i < group->member_count; i++) {
        const struct node *member = &nodes[group->members[i]];
        if (nodes[member->arguments[0]].is_view || nodes[member->arguments[1]].is_view)
            TRY(prepare_operands(graph, member));
    }
    struct command *command = stream_next_command(&graph->stream);
    struct map_bindings bindings;
    describe_map(graph, group, command, &bindings);
    if (!is_worth_fusing(&graph->stream, group, &command->map, &bindings))
        return run_unfused(graph, group);

    eg_status status = plan_map(graph, command, &bindings);
    if (status == EG_OK)
        status = stream_flush(&graph->stream);
    if (status == EG_CHECK_FAILED)
        return blame_group(graph, group);
    TRY(explain(graph, group->members[group->member_count - 1], status));
    for (int i = 0; i < group->member_count; i++)
        end_computation(graph, &graph->nodes.items[group->members[i]]);
    const int done = bindings.sum != NULL;
    if (bindings.sum)
        end_computation(graph, bindings.sum);
    return run_each(graph, group->epilogue + done, group->epilogue_count - done);
}

/* Views cost nothing, and once they exist a join can see through them. */
static eg_status run_early_views(struct window *window)
{
    for (int place = 1; place < window->count;) {
        const struct node *node = window_at(window, place);
        if (node->op->flags & IS_VIEW && has_computed_operands(window, node)) {
            window_take(window, node);
            TRY(run_node(window->graph, *window->end));
        } else {
            place++;
        }
    }
    return EG_OK;
}

/* A convolution's scale, shift and bounds may be made after it, from parameters. */
static eg_status run_early_operands(struct window *window, int64_t largest)
{
    for (int place = 1; place < window->count;) {
        const struct node *node = window_at(window, place);
        if (node->op->flags & (IS_MAP | IS_VIEW | HAS_PARAMETER) &&
            node_count(window->graph, node) <= largest && has_computed_operands(window, node)) {
            window_take(window, node);
            TRY(run_node(window->graph, *window->end));
        } else {
            place++;
        }
    }
    return EG_OK;
}

eg_status run_joined(struct window *window)
{
    eg_graph *graph = window->graph;
    const node_id id = window->end[-1];
    const struct node *head = window_at(window, 0);
    TRY(prepare_operands(graph, head));
    const bool is_convolution = may_join_convolution(graph, head);
    if (is_convolution)
        TRY(run_early_operands(window, finishable_channels(graph, head)));
    TRY(run_early_views(window));
    struct joined joined;
    joined.count = 0;
    const eg_status status = (is_convolution           ? join_convolution
                              : may_join_product(head) ? join_product
                                                       : join_appends)(window, &joined);
    TRY(explain(graph, id, status == EG_OK ? stream_flush(&graph->stream) : status));
    if (joined.count == 0) {
        window_take(window, head);
        return run_node(graph, id);
    }
    for (int i = 0; i < joined.count; i++) {
        window_take(window, joined.members[i]);
        end_computation(graph, joined.members[i]);
    }
    return EG_OK;
}
