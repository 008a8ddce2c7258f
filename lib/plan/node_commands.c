/* Planning a single node, which is a view, a map, or an op that lowers itself. */
#include "plan/node_commands.h"

#include "lower/stored.h"
#include "ops/convolution_nodes.h"
#include "plan/map_command.h"

static bool strides_of_view(const eg_graph *graph, const struct node *node, struct pattern *pattern,
                            struct strides *strides)
{
    node->op->pattern(graph, node, pattern);
    return strides_through(node_strides(graph, node_argument(graph, node, 0)), pattern, strides);
}

/* Only a whole matrix is packed. So a small slice that many products read is quicker as a copy. */
static bool is_worth_packing(const eg_graph *graph, const struct node *factor)
{
    enum { MANY_PRODUCTS = 16, SMALL_MATRIX = 1 << 20 };
    return factor->pending_uses >= MANY_PRODUCTS && !factor->kept &&
           node_view(graph, factor).is_part && node_count(graph, factor) <= SMALL_MATRIX &&
           graph->stream.device->backend->product_needs;
}

bool needs_dense_copy(const eg_graph *graph, const struct node *user, const struct node *argument)
{
    const struct strides *strides = node_strides(graph, argument);
    const unsigned flags = user->op->flags;
    if (node_is_narrow(argument)) {
        if (flags & NEEDS_INTEGERS)
            return argument != node_argument(graph, user, 1) ||
                   user->arguments[0] == user->arguments[1];
        if (!(flags & (READS_NARROW | IS_VIEW)))
            return true;
    } else if (flags & IS_PRODUCT && is_worth_packing(graph, argument)) {
        return true;
    }
    if (is_contiguous(strides) || node_count(graph, user) == 0)
        return false;
    if (is_filter_in_panels(graph, user, argument))
        return false;
    if (flags & IS_VIEW) {
        struct pattern pattern;
        struct strides own;
        return user->op->pattern && !strides_of_view(graph, user, &pattern, &own);
    }
    if (flags & IS_MAP)
        return !map_can_read(graph, user, argument);
    if (user->op->reads_view)
        return !user->op->reads_view(graph, user, argument);
    int64_t steps[MAX_DIMS];
    return !(flags & READS_STRIDES) || !steps_by_dim(strides, node_shape(graph, argument), steps);
}

static bool leaves_some_out(const struct pattern *pattern, int64_t whole_count)
{
    int64_t count = 1;
    for (int64_t i = 0; i < pattern->rank; i++)
        count *= pattern->dims[i].whole != 0 ? pattern->dims[i].size : 1;
    return count < whole_count || pattern->start > 0;
}

/* Makes the node a view, or a copy if strides cannot express it. A node that already has a buffer
 * is being read into the caller's array, so it is copied too. */
static eg_status plan_view(eg_graph *graph, struct node *node)
{
    const struct node *argument = node_argument(graph, node, 0);
    const int64_t count = node_count(graph, node);
    struct view view = node_view(graph, argument);
    struct pattern pattern;
    struct strides strides;
    if (node->op->pattern) {
        TRY(buffer_check_size(graph->stream.device, count));
        if (!strides_of_view(graph, node, &pattern, &strides)) {
            if (!node->value)
                TRY(buffer_acquire(&graph->stream, count, &node->value));
            return lower_widened_gather(&graph->stream, &pattern, &view, NO_OPERAND,
                                        node->value->memory);
        }
        view.strides = &strides;
        view.is_part |= leaves_some_out(&pattern, node_count(graph, argument));
    }
    return node->value ? lower_widened_copy(&graph->stream, &view, node->value->memory, count)
                       : node_set_view(graph, node, &view);
}

static eg_status plan_lone_map(eg_graph *graph, node_id id)
{
    struct group alone;
    alone.member_count = 1;
    alone.epilogue_count = 0;
    alone.members[0] = id;
    struct command *command = stream_next_command(&graph->stream);
    struct map_bindings bindings;
    describe_map(graph, &alone, command, &bindings);
    return plan_map(graph, command, &bindings);
}

static eg_status acquire_narrow_value(eg_graph *graph, struct node *node)
{
    const struct storage storage = storage_of((eg_type)node->index, node_shape(graph, node));
    struct buffer *value;
    TRY(acquire_stored(&graph->stream, &storage, &value));
    return node_set_value(graph, node, value);
}

eg_status plan_node(eg_graph *graph, node_id id)
{
    struct node *node = &graph->nodes.items[id];
    const int64_t count = node_count(graph, node);
    if (count > 0 && node->op->flags & IS_VIEW)
        return plan_view(graph, node);
    if (count > 0 && node->op->flags & IS_MAP)
        return plan_lone_map(graph, id);
    if (node->op->flags & FINDS_OWN_BUFFER)
        return node->op->lower(graph, node, NULL);
    if (node->op->flags & HAS_TYPE)
        TRY(acquire_narrow_value(graph, node));
    else if (!node->value)
        TRY(buffer_acquire(&graph->stream, count, &node->value));
    return count > 0 ? node->op->lower(graph, node, node->value->memory) : EG_OK;
}

bool may_keep_as_view(const eg_graph *graph, const struct node *node)
{
    if (node->value->size_class == BORROWED_CLASS && node->value->is_output)
        return false;
    if (!node_view(graph, node).is_part)
        return true;
    /* A copy on the way down has a buffer of its own, which is neither a kept node's nor shared. */
    const struct buffer *buffer = node->value;
    do {
        node = node_argument(graph, node, 0);
        if (node->op->flags & HAS_PARAMETER)
            return buffer->shared;
        if ((node->kept || node->keep_after_pass) && node->value == buffer)
            return true;
    } while (node->op->flags & IS_VIEW);
    return false;
}

bool wastes_its_buffer(const eg_graph *graph, const struct node *view)
{
    enum { LEAST_WASTE = 16 };
    const struct buffer *buffer = view->value;
    return buffer_is_exclusive(buffer) && buffer->size_class >= SMALL_CLASSES &&
           (size_t)node_count(graph, view) * sizeof(float) <= buffer->bytes / LEAST_WASTE;
}
