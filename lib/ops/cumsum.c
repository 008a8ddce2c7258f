/* Running sums. */
#include "lower/lines.h"
#include "ops/integer_nodes.h"

static eg_status lower_cumsum_node(eg_graph *graph, const struct node *node, void *out)
{
    return lower_scan(&graph->stream, lines_along(node_shape(graph, node), node->dims),
                      node->reverse, argument_operand(graph, node, 0), out);
}

/* The gradient is the running sum from the other end. */
static eg_expr cumsum_gradient(const struct backward_step *step)
{
    return graph_add_like(step->upstream, &(struct node){.op = step->op,
                                                         .arguments = {step->upstream.node_},
                                                         .dims = step->dims,
                                                         .reverse = !step->reverse});
}

eg_expr eg_cumsum(eg_expr x, int axis)
{
    static const struct op op = {"cumsum", 1, HAS_AXIS, .lower = lower_cumsum_node,
                                 cumsum_gradient};
    x = untagged(x);
    if (!expr_is_live(x))
        return REJECT_X(op.name, x);
    struct node node = {.op = &op, .arguments = {x.node_}};
    REQUIRE(op.name, shape_find_axis(expr_shape(x), axis, &node.dims));
    return node_of(x)->holds_indices ? tagged(integer_scan(INTEGER_ADD, x, node.dims))
                                     : graph_add_like(x, &node);
}
