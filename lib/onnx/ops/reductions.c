/* Reductions, the places of extremes, and running totals. */
#include "onnx/positions.h"

#include <math.h>

enum reduction { SUM, MEAN, PROD, MAX, MIN, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP };

static int64_t line_length(eg_expr x, eg_axes axes)
{
    const eg_shape shape = eg_shape_of(x);
    int64_t length = 1;
    for (int i = 0; i < axes.count; i++)
        length *= shape.sizes[axes.list[i]];
    return length;
}

/* The maximum or the minimum of nothing: the far end of the type's range. */
static eg_expr extreme_of_nothing(eg_expr x, eg_axes axes, bool is_max)
{
    eg_expr zeros = eg_sum(x, eg_kept_axes(axes));
    if (!is_integer(x))
        return eg_add_const(zeros, is_max ? -INFINITY : INFINITY);
    eg_expr infinity = eg_constant(eg_graph_of(x), EG_SCALAR, is_max ? -INFINITY : INFINITY);
    return eg_add(zeros, cast_like(infinity, x));
}

static eg_expr extreme(eg_expr x, eg_axes axes, bool is_max)
{
    const bool is_bool = eg_type_of(x) == EG_BOOL;
    x = is_bool ? eg_cast(x, EG_UINT8) : x;
    x = line_length(x, axes) == 0 ? extreme_of_nothing(x, axes, is_max)
                                  : (is_max ? eg_max : eg_min)(x, eg_kept_axes(axes));
    return is_bool ? eg_cast(x, EG_BOOL) : x;
}

static eg_expr integer_mean(eg_expr x, eg_axes axes)
{
    eg_expr sums = eg_sum(eg_type_of(x) == EG_INT32 ? eg_cast(x, EG_INT64) : x, eg_kept_axes(axes));
    return cast_like(eg_div(sums, scalar_like(sums, (double)line_length(x, axes))), x);
}

/* Where the norm is 0, so is its gradient. */
static eg_expr norm(eg_expr x, eg_axes kept)
{
    eg_expr squares = eg_sum(eg_square(x), kept);
    return eg_where(squares, eg_sqrt(squares), scalar_like(squares, 0));
}

/* The axes stay, at size 1. */
static eg_expr reduce_over(enum reduction reduction, eg_expr x, eg_axes axes)
{
    const eg_axes kept = eg_kept_axes(axes);

    switch (reduction) {
    case SUM:
        return eg_sum(x, kept);
    case MEAN:
        return is_integer(x) ? integer_mean(x, axes) : eg_mean(x, kept);
    case PROD:
        return eg_prod(x, kept);
    case MAX:
    case MIN:
        return extreme(x, axes, reduction == MAX);
    case L1:
        return eg_sum(eg_abs(x), kept);
    case L2:
        return cast_like(norm(as_numbers(x), kept), x);
    case SUM_SQUARE:
        return eg_sum(eg_mul(x, x), kept);
    case LOG_SUM:
        return cast_like(eg_log(eg_sum(as_numbers(x), kept)), x);
    default:
        return cast_like(eg_logsumexp(as_numbers(x), kept), x);
    }
}

/* Takes a result that lies in `order`, with ONNX's `axes` at size 1, and removes those unless they
 * are to be kept. */
static eg_expr reduced_result(struct call *call, eg_expr stored, eg_axes order, eg_axes axes)
{
    if (integer_attribute(call, "keepdims", 1))
        return from_order(call, stored, order);
    unsigned is_removed = 0;
    for (int i = 0; i < axes.count; i++)
        is_removed |= 1U << axes.list[i];
    const eg_shape before = eg_shape_of(stored);
    eg_shape shape = EG_SCALAR;
    eg_axes rest = EG_NO_AXES;
    for (int place = 0; place < before.rank; place++) {
        const int axis = order.list[place];
        if (is_removed >> axis & 1)
            continue;
        shape.sizes[shape.rank++] = before.sizes[place];
        rest.list[rest.count++] = axis - __builtin_popcount(is_removed & ((1U << axis) - 1));
    }
    return from_order(call, reshape_item(stored, shape), rest);
}

static eg_expr reduce(struct call *call)
{
    const int rank = input_shape(call, 0).rank;
    eg_axes axes = checked_axes(call, integers_either(call, "axes", 1), rank);
    if (axes.count == 0 && !integer_attribute(call, "noop_with_empty_axes", 0))
        axes = plain_order(rank);
    const eg_axes order = order_for_summing(call, 0, axes);
    eg_expr x = input_in_order(call, 0, order);
    if (has_failed(call) || eg_expr_status(x) != EG_OK)
        return x;
    const eg_axes places = places_in_order(order, axes);
    return reduced_result(call, reduce_over((enum reduction)call->importer->variant, x, places),
                          order, axes);
}

static eg_expr place_of_extreme(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 0), shape.rank);
    const eg_axes order = input_order(call, 0);
    eg_expr x = input_in_order(call, 0, order);
    if (has_failed(call))
        return x;
    const int place = place_in_order(order, axis);
    const bool takes_last = integer_attribute(call, "select_last_index", 0);
    if (call->importer->variant == MIN)
        x = is_integer(x) ? eg_bitwise_not(x) : eg_neg(x);
    eg_expr at =
        eg_cast(eg_argmax_index(takes_last ? reversed_along(x, place) : x, place), EG_INT64);
    if (takes_last)
        at = eg_sub(scalar_like(at, (double)(shape.sizes[axis] - 1)), at);
    return reduced_result(call, with_new_axis(call, at, place), order, EG_AXES(axis));
}

static eg_expr running_total(struct call *call)
{
    eg_expr x = input(call, 0);
    const eg_shape shape = input_shape(call, 0);
    if (!has_input(call, 1))
        return refuse(call, "the axis is missing");
    const int axis = checked_axis(call, integer_input(call, 1, 0), shape.rank);
    if (has_failed(call) || eg_count_of(x) == 0)
        return x;
    const bool is_reversed = integer_attribute(call, "reverse", 0);
    const bool multiplies = call->importer->variant == PROD;
    if (is_reversed)
        x = reversed_along(x, axis);
    x = (multiplies ? eg_cumprod : eg_cumsum)(x, axis);
    if (integer_attribute(call, "exclusive", 0))
        x = joined(filled_like(x, resized(shape, axis, 1), multiplies),
                   range_along(x, axis, 0, shape.sizes[axis] - 1), axis);
    return is_reversed ? reversed_along(x, axis) : x;
}

/* Hillis and Steele's scan. One shift for a whole line would lose the prefixes before its peak. */
static eg_expr log_cum_sum_exp(struct call *call)
{
    eg_expr x = input(call, 0);
    const eg_shape shape = input_shape(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 0), shape.rank);
    const int64_t length = has_failed(call) ? 0 : shape.sizes[axis];
    for (int64_t gap = 1; gap < length; gap *= 2) {
        const eg_expr terms[] = {range_along(x, axis, 0, length - gap),
                                 range_along(x, axis, gap, length)};
        x = joined(range_along(x, axis, 0, gap), eg_logsumexp_n(terms, 2), axis);
    }
    return x;
}

/* clang-format off */
#define REDUCE(name, reduction) \
    {name, 1, reduce, "axes keepdims noop_with_empty_axes", .variant = (reduction)}
/* clang-format on */

const struct importer reduction_importers[] = {
    REDUCE("ReduceSum", SUM),
    REDUCE("ReduceMean", MEAN),
    REDUCE("ReduceProd", PROD),
    REDUCE("ReduceMax", MAX),
    REDUCE("ReduceMin", MIN),
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceSumSquare", SUM_SQUARE),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    {"ArgMax", 1, place_of_extreme, "axis keepdims select_last_index", .variant = MAX},
    {"ArgMin", 1, place_of_extreme, "axis keepdims select_last_index", .variant = MIN},
    {"CumSum", 11, running_total, "exclusive reverse", .variant = SUM},
    {"CumProd", 26, running_total, "exclusive reverse", .variant = PROD},
    {"LogCumSumExp", 29, log_cum_sum_exp, .attributes = "axis"},
    {0},
};
