/* The largest and the smallest elements, and where they lie. */
#include "graph/indices.h"
#include "lower/lines.h"
#include "ops/integer_nodes.h"
#include "ops/integer_ranges.h"
#include "ops/reductions.h"

typedef eg_status line_lowering(struct stream *stream, struct axis_shape lines, struct operand in,
                                void *out);

static eg_status lower_along(line_lowering *lower, eg_graph *graph, const struct node *node,
                             void *out)
{
    const struct node *x = node_argument(graph, node, 0);
    return lower(&graph->stream, lines_along(node_shape(graph, x), node->dims),
                 node_operand(graph, x), out);
}

#define LOWER_ALONG(name)                                                                     \
    static eg_status lower_##name##_node(eg_graph *graph, const struct node *node, void *out) \
    {                                                                                         \
        return lower_along(lower_##name, graph, node, out);                                   \
    }

LOWER_ALONG(argmax)
LOWER_ALONG(max)
LOWER_ALONG(locate)

static eg_status lower_top_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct node *x = node_argument(graph, node, 0);
    return lower_top(&graph->stream, lines_along(node_shape(graph, x), node->dims),
                     dim_size(node_shape(graph, node), only_dim(node->dims)),
                     node_operand(graph, x), out);
}

static const struct op argmax_op = {"argmax", 1, HAS_AXIS | HAS_GRADIENT_MODE,
                                    .lower = lower_argmax_node, unchanged_gradient};

/* A node that looks along `dims` of x, and passes no gradient. */
static struct node search(const struct op *op, eg_expr x, dim_set dims)
{
    return (struct node){.op = op, .arguments = {x.node_}, .dims = dims, .zero_gradient = true};
}

static eg_expr mark_first_maximum(eg_expr x, dim_set dims)
{
    const struct node node = search(&argmax_op, x, dims);
    return expr_is_live(x) ? graph_add_like(x, &node) : x;
}

eg_expr eg_argmax(eg_expr x, int axis, eg_gradient_mode mode)
{
    REQUIRE_LIVE("argmax", x);
    struct node node = search(&argmax_op, x, 0);
    REQUIRE("argmax", shape_find_axis(expr_shape(x), axis, &node.dims));
    REQUIRE("argmax", set_gradient_mode(&node, mode));
    return graph_add_like(x, &node);
}

/* Returns the upstream at the first maximum of `scores`, and 0 elsewhere. */
static eg_expr send_to_first_maximum(const struct backward_step *step, eg_expr scores)
{
    eg_expr marks = mark_first_maximum(scores, step->dims);
    return keep_if(marks, repeat_over(step->upstream, step->dims, step->arguments[step->which]));
}

static eg_expr max_gradient(const struct backward_step *step)
{
    return send_to_first_maximum(step, step->arguments[0]);
}

static eg_expr min_gradient(const struct backward_step *step)
{
    return send_to_first_maximum(step, eg_neg(step->arguments[1]));
}

/* max_of_run and min_of_run reduce a run of neighbouring dimensions, which leaves `shape`. */
static eg_expr max_of_run(eg_expr x, dim_set run, const eg_shape *shape)
{
    static const struct op op = {"max", 1, IS_MAX | HAS_AXES, .lower = lower_max_node,
                                 max_gradient};
    if (!expr_is_live(x))
        return x;
    return graph_add(x.graph_, shape,
                     &(struct node){.op = &op, .arguments = {x.node_}, .dims = run});
}

static eg_expr min_of_run(eg_expr x, dim_set run, const eg_shape *shape)
{
    static const struct op op = CUSTOM_GRADIENT_OP("min", min_gradient);
    return custom_gradient(&op, eg_const_sub(0, max_of_run(eg_neg(x), run, shape)), x, run, 0);
}

/* Going from the innermost run outwards finds the first extreme in row-major order. */
static eg_expr reduce_runs(eg_expr (*reduce)(eg_expr, dim_set, const eg_shape *), eg_expr x,
                           dim_set dims)
{
    const eg_shape result = shape_without(expr_shape(x), dims);
    for (eg_shape shape = *expr_shape(x);;) {
        const dim_set run = innermost_run(&shape, dims);
        shape = shape_flattened(&shape, run);
        if (!innermost_run(&shape, dims))
            return reduce(x, run, &result);
        x = reduce(x, run, &shape);
    }
}

static bool reduces_nothing(const eg_shape *shape, dim_set dims)
{
    for (int dim = 0; dim <= shape->rank; dim++)
        if (dims & dim_bit(dim) && dim_size(shape, dim) == 0)
            return true;
    return false;
}

eg_expr max_over(eg_expr x, dim_set dims)
{
    if (!expr_is_live(x))
        return x;
    if (reduces_nothing(expr_shape(x), dims))
        return eg_constant(x.graph_, shape_without(expr_shape(x), dims), -INFINITY);
    return reduce_runs(max_of_run, x, dims);
}

static eg_status check_not_empty(const eg_shape *shape, dim_set dims)
{
    if (reduces_nothing(shape, dims))
        return FAIL(EG_INVALID_ARGUMENT, "an empty axis of shape %s has no extreme",
                    SHAPE_TEXT(shape));
    return EG_OK;
}

static eg_expr extreme(const char *call, eg_expr (*reduce)(eg_expr, dim_set, const eg_shape *),
                       enum integer_op of_integers, eg_expr x, const eg_axes *axes)
{
    x = untagged(x);
    REQUIRE_LIVE(call, x);
    dim_set dims;
    REQUIRE(call, shape_find_reduced_axes(expr_shape(x), axes, &dims));
    REQUIRE(call, check_not_empty(expr_shape(x), dims));
    const eg_expr reduced = node_of(x)->holds_indices ? integer_reduce(of_integers, x, dims)
                                                      : reduce_runs(reduce, x, dims);
    return tagged(as_asked(call, reduced, axes, dims, x));
}

eg_expr eg_max(eg_expr x, eg_axes axes)
{
    return extreme("max", max_of_run, INTEGER_MAXIMUM, x, &axes);
}

eg_expr eg_min(eg_expr x, eg_axes axes)
{
    return extreme("min", min_of_run, INTEGER_MINIMUM, x, &axes);
}

/* Finds an axis, and the range of the indices along it. */
static eg_status find_indexed_axis(eg_expr x, int axis, dim_set *dim, struct index_range *range)
{
    TRY(shape_find_axis(expr_shape(x), axis, dim));
    const int64_t size = dim_size(expr_shape(x), only_dim(*dim));
    if (size > LARGEST_SORTED_INDEX)
        return FAIL(EG_INVALID_ARGUMENT,
                    "an axis of %" PRId64 " is too long for indices, whose limit is %d", size,
                    LARGEST_SORTED_INDEX);
    *range = (struct index_range){0, (int32_t)size - 1, false};
    return EG_OK;
}

/* Whether floats hold all of these integers exactly. */
static bool fits_floats(eg_expr x)
{
    return bounds_of(x).lowest >= -(1 << FLT_MANT_DIG) && bounds_of(x).highest <= 1 << FLT_MANT_DIG;
}

/* Returns numbers that have their first maximum where the integers have. */
static eg_expr peaks_of_integers(eg_expr x, dim_set dim)
{
    if (fits_floats(x))
        return eg_to_float(x);
    const eg_expr peak = with_kept_dims(integer_reduce(INTEGER_MAXIMUM, x, dim), dim, x);
    return eg_to_float(integer_binary("argmax_index", INTEGER_EQUAL, x, peak, false));
}

eg_expr eg_argmax_index(eg_expr x, int axis)
{
    static const struct op op = {"locate", 1, HAS_AXES, .lower = lower_locate_node};
    x = untagged(x);
    REQUIRE_LIVE("argmax_index", x);
    dim_set dim;
    struct index_range range;
    REQUIRE("argmax_index", find_indexed_axis(x, axis, &dim, &range));
    REQUIRE("argmax_index", check_not_empty(expr_shape(x), dim));
    const eg_shape shape = shape_without(expr_shape(x), dim);
    eg_expr marks =
        mark_first_maximum(node_of(x)->holds_indices ? peaks_of_integers(x, dim) : x, dim);
    if (!expr_is_live(marks))
        return marks;
    const struct node node = search(&op, marks, dim);
    return tagged(graph_add_indices(x.graph_, &shape, range, &node));
}

/* The positions of x's k largest elements, numbers or indices, from the largest down. */
static eg_expr sort_order(eg_expr x, dim_set dim, int64_t k)
{
    static const struct op op = {"sort", 1, HAS_AXIS | MOVES_ELEMENTS, .lower = lower_top_node};
    eg_shape shape = *expr_shape(x);
    const int64_t size = dim_size(&shape, only_dim(dim));
    set_dim_size(&shape, only_dim(dim), k);
    shape_mark(&shape);
    const struct node node = search(&op, x, dim);
    const struct index_range range = {0, (int32_t)size - 1, k == size};
    return graph_add_indices(x.graph_, &shape, range, &node);
}

static eg_expr order_of_small(eg_expr integers, dim_set dim, int64_t k)
{
    const eg_expr numbers = eg_to_float(integers);
    return expr_is_live(numbers) ? sort_order(numbers, dim, k) : numbers;
}

/* A radix sort: a stable sort by each digit that a float can hold, from the lowest digit up. */
static eg_expr order_of_integers(eg_expr x, int axis, dim_set dim, int64_t k)
{
    if (fits_floats(x))
        return order_of_small(x, dim, k);
    eg_graph *graph = x.graph_;
    const eg_type type = integer_type_of(x);
    const int64_t size = dim_size(expr_shape(x), only_dim(dim));
    const eg_expr mask = eg_constant_integer(graph, EG_SCALAR, type, (1 << FLT_MANT_DIG) - 1);
    const eg_expr step = eg_constant_integer(graph, EG_SCALAR, type, FLT_MANT_DIG);
    eg_expr order = order_of_small(eg_bitwise_and(x, mask), dim, size);
    for (int left = 8 * (int)type_size(type) - FLT_MANT_DIG; left > 0; left -= FLT_MANT_DIG) {
        const bool is_last = left <= FLT_MANT_DIG;
        x = eg_shift_right(x, step);
        const eg_expr digits = eg_take_along(is_last ? x : eg_bitwise_and(x, mask), axis, order);
        order = eg_take_along(order, axis, order_of_small(digits, dim, is_last ? k : size));
    }
    return untagged(order);
}

static eg_expr top_indices(const char *call, eg_expr x, int axis, int64_t k, dim_set *dim)
{
    REQUIRE_LIVE(call, x);
    struct index_range range;
    REQUIRE(call, find_indexed_axis(x, axis, dim, &range));
    if (k < 0 || k > range.highest + 1)
        return REFUSE("%s: k is %" PRId64 ", but must be from 0 to the axis's size, %d", call, k,
                      range.highest + 1);
    return named(call, node_of(x)->holds_indices ? order_of_integers(x, axis, *dim, k)
                                                 : sort_order(x, *dim, k));
}

eg_expr eg_top_indices(eg_expr x, int axis, int64_t k)
{
    dim_set dim;
    return tagged(top_indices("top_indices", untagged(x), axis, k, &dim));
}

eg_expr eg_kmax_pool(eg_expr x, int axis, int64_t k)
{
    dim_set dim = 0;
    eg_expr top = top_indices("kmax_pool", x, axis, k, &dim);
    if (!expr_is_live(top))
        return top;
    eg_expr last_first = sort_order(top, dim, k);
    if (!expr_is_live(last_first))
        return named("kmax_pool", last_first);
    eg_expr in_order = eg_take_along(top, axis, slice_of(last_first, dim, k - 1, k, -1));
    return named("kmax_pool", eg_take_along(x, axis, in_order));
}
