/* Summing over dimensions and repeating along them: each is the other's gradient. A node's `dims`
 * are those of the larger tensor; the smaller may have any shape with the right count. */
#include "lower/lines.h"
#include "lower/pattern.h"
#include "ops/compose.h"
#include "ops/integer_nodes.h"
#include "ops/movement.h"

static eg_status lower_sum_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct node *x = node_argument(graph, node, 0);
    if (node_count(graph, x) == 0)
        return lower_fill(&graph->stream, 0, out, node_count(graph, node));
    return lower_sum(&graph->stream, node_shape(graph, x), node->dims, node_operand(graph, x), out);
}

static void repeat_pattern(const eg_graph *graph, const struct node *node, struct pattern *pattern)
{
    *pattern = broadcast_pattern(node_shape(graph, node), node->dims);
}

static const struct op sum_op, repeat_op;

static eg_expr change_shape(const struct op *op, eg_expr x, dim_set dims, eg_expr like)
{
    if (node_of(x)->shape == node_of(like)->shape ||
        eg_shape_equal(*expr_shape(x), *expr_shape(like)))
        return x;
    if (op == &repeat_op && node_of(x)->op == &fill_op)
        return fill_like(like, node_of(x)->constant);
    return graph_add_like(like, &(struct node){.op = op, .arguments = {x.node_}, .dims = dims});
}

static eg_expr opposite_gradient(const struct backward_step *step)
{
    return change_shape(step->op == &sum_op ? &repeat_op : &sum_op, step->upstream, step->dims,
                        step->arguments[0]);
}

static const struct op sum_op = {"sum", 1, IS_SUM | HAS_AXES, .lower = lower_sum_node,
                                 opposite_gradient};
static const struct op repeat_op = {"repeat",
                                    1,
                                    IS_MAP | HAS_AXES | IS_VIEW,
                                    MAP_COPY,
                                    .gradient = opposite_gradient,
                                    .pattern = repeat_pattern};

eg_expr broadcast_like(eg_expr x, eg_expr like)
{
    if (!expr_is_live(x))
        return x;
    return change_shape(&repeat_op, x, shape_broadcast_dims(expr_shape(x), expr_shape(like)), like);
}

eg_expr broadcast_to(eg_expr x, const eg_shape *shape)
{
    return graph_add(x.graph_, shape,
                     &(struct node){.op = &repeat_op,
                                    .arguments = {x.node_},
                                    .dims = shape_broadcast_dims(expr_shape(x), shape)});
}

eg_expr sum_like(eg_expr x, eg_expr like)
{
    if (!expr_is_live(x))
        return x;
    return change_shape(&sum_op, x, shape_broadcast_dims(expr_shape(like), expr_shape(x)), like);
}

eg_expr repeat_over(eg_expr reduced, dim_set dims, eg_expr like)
{
    return expr_is_live(reduced) ? change_shape(&repeat_op, reduced, dims, like) : reduced;
}

eg_expr sum_over(eg_expr x, dim_set dims)
{
    if (!expr_is_live(x))
        return x;
    eg_shape shape = shape_without(expr_shape(x), dims);
    return graph_add(x.graph_, &shape,
                     &(struct node){.op = &sum_op, .arguments = {x.node_}, .dims = dims});
}

static eg_expr sum_of_integers(eg_expr x, dim_set dims, bool keeps_axes)
{
    const eg_shape kept = shape_flattened(expr_shape(x), dims);
    const eg_expr sum = integer_reduce(INTEGER_ADD, x, dims);
    return tagged(keeps_axes ? reshape_to(sum, &kept) : sum);
}

eg_expr eg_sum(eg_expr x, eg_axes axes)
{
    x = untagged(x);
    if (!expr_is_live(x))
        return REJECT_X("sum", x);
    dim_set dims;
    REQUIRE("sum", shape_find_reduced_axes(expr_shape(x), &axes, &dims));
    if (node_of(x)->holds_indices)
        return sum_of_integers(x, dims, axes_are_kept(&axes));
    if (!axes_are_kept(&axes))
        return sum_over(x, dims);
    const eg_shape shape = shape_flattened(expr_shape(x), dims);
    return graph_add(x.graph_, &shape,
                     &(struct node){.op = &sum_op, .arguments = {x.node_}, .dims = dims});
}
