/* The softmax and its logarithms. Each first takes a line's peak from it. No result depends on that
 * shift, so it counts as a constant in derivatives of every order. */
#include "ops/primitives.h"
#include "ops/reductions.h"
#include "ops/rows.h"

eg_expr shift_for(eg_expr peak)
{
    static const struct op op = {"shift", 1, IS_MAP | HAS_CONSTANT, MAP_MAXIMUM, .gradient = NULL};
    return with_constant(&op, peak, -FLT_MAX);
}

eg_expr below_peak(eg_expr x, dim_set dims)
{
    return gap(x, repeat_over(shift_for(max_over(x, dims)), dims, x));
}

eg_expr weight_gradient(const struct backward_step *step)
{
    return weigh(step->result, step->upstream);
}

eg_expr weight_of(eg_expr x)
{
    static const struct op op = {"exp", 1, IS_MAP, MAP_EXP, .gradient = weight_gradient};
    return with_constant(&op, x, 0);
}

eg_expr weights_below(eg_expr x, eg_expr shift, dim_set dims)
{
    return binary(MAP_EXP_GAP, x, repeat_over(shift, dims, x));
}

/* A peak weighs 1, so only a line of -inf has no weight. Its total counts as 1. */
static eg_expr total_of(eg_expr weights, dim_set dims)
{
    return unless_zero(sum_over(weights, dims), 1);
}

eg_expr log_of_total(eg_expr total, eg_expr below_peaks)
{
    const struct node node = {.op = &map_ops[MAP_LOG_TOTAL],
                              .arguments = {below_peaks.node_, total.node_},
                              .zero_gradient = true};
    return add_broadcast(node.op->name, below_peaks, total, &node);
}

/* `statistics` are those of a ROW_LOGSUMEXP, or NULL. */
static eg_expr log_total_of(eg_expr shifted, dim_set dims, const eg_expr *statistics)
{
    eg_expr weights = weight_of(shifted);
    eg_expr total = shortcut_to_statistic(statistics, ROW_WEIGHT, sum_over(weights, dims));
    return log_of_total(total, sum_over(keep_if(shifted, weights), dims));
}

/* Takes from each element its probability's share of the line's sum. */
static eg_expr less_share_of_sum(eg_expr x, eg_expr probabilities, dim_set dims)
{
    eg_expr deficit = eg_neg(sum_over(x, dims));
    return eg_add(x, weigh(probabilities, repeat_over(deficit, dims, x)));
}

/* A line's gradient sums to 0, but a probability near 1 leaves its own element to a difference that
 * cancels. These two rules take the error back out, which leaves that element as minus the others.
 */

static eg_expr softmax_gradient(const struct backward_step *step)
{
    eg_expr y = step->result;
    eg_expr expected = sum_over(weigh(y, step->upstream), step->dims);
    eg_expr rough = weigh(y, eg_sub(step->upstream, repeat_over(expected, step->dims, y)));
    return gradient_by_rows(ROW_SOFTMAX_GRADIENT, step, less_share_of_sum(rough, y, step->dims));
}

static eg_expr log_softmax_gradient(const struct backward_step *step)
{
    eg_expr y = weight_of(step->result);
    eg_expr rough = less_share_of_sum(step->upstream, y, step->dims);
    return gradient_by_rows(ROW_LOG_SOFTMAX_GRADIENT, step,
                            less_share_of_sum(rough, y, step->dims));
}

static eg_expr value_by_rows(enum row_op op, eg_expr x, dim_set dims, eg_expr composition)
{
    if (!runs_by_rows(composition, dims))
        return composition;
    return shortcut(row_node(&(struct row_call){op, dims, 1, .arguments = {x}}), composition);
}

eg_expr softmax_over(eg_expr x, dim_set dims)
{
    static const struct op op = CUSTOM_GRADIENT_OP("softmax", softmax_gradient);
    eg_expr weights = weights_below(x, shift_for(max_over(x, dims)), dims);
    eg_expr share = reciprocal(total_of(weights, dims));
    eg_expr value = eg_mul(weights, repeat_over(share, dims, x));
    return custom_gradient(&op, value_by_rows(ROW_SOFTMAX, x, dims, value), x, dims, 0);
}

eg_expr eg_softmax(eg_expr x, int axis)
{
    REQUIRE_LIVE("softmax", x);
    dim_set dim;
    REQUIRE("softmax", shape_find_axis(expr_shape(x), axis, &dim));
    return named("softmax", softmax_over(x, dim));
}

eg_expr log_softmax_over(eg_expr x, dim_set dims)
{
    static const struct op op = CUSTOM_GRADIENT_OP("log_softmax", log_softmax_gradient);
    eg_expr shifted = below_peak(x, dims);
    eg_expr value = eg_sub(shifted, repeat_over(log_total_of(shifted, dims, NULL), dims, x));
    return custom_gradient(&op, value_by_rows(ROW_LOG_SOFTMAX, x, dims, value), x, dims, 0);
}

eg_expr eg_log_softmax(eg_expr x, int axis)
{
    REQUIRE_LIVE("log_softmax", x);
    dim_set dim;
    REQUIRE("log_softmax", shape_find_axis(expr_shape(x), axis, &dim));
    return named("log_softmax", log_softmax_over(x, dim));
}

eg_expr masked(eg_expr is_masked, eg_expr x)
{
    return eg_where(is_masked, fill_like(is_masked, -INFINITY), x);
}

eg_expr eg_restricted_log_softmax(eg_expr x, eg_expr allowed)
{
    static const char call[] = "restricted_log_softmax";
    REQUIRE_LIVE(call, x);
    dim_set dim;
    REQUIRE(call, shape_find_axis(expr_shape(x), -1, &dim));
    eg_expr is_allowed = membership(call, x, allowed);
    if (!expr_is_live(is_allowed))
        return is_allowed;
    eg_expr is_barred = eg_const_sub(1, is_allowed);
    return named(call, masked(is_barred, log_softmax_over(masked(is_barred, x), dim)));
}

eg_expr eg_logsumexp(eg_expr x, eg_axes axes)
{
    REQUIRE_LIVE("logsumexp", x);
    dim_set dims;
    REQUIRE("logsumexp", shape_find_reduced_axes(expr_shape(x), &axes, &dims));
    eg_expr found;
    const eg_expr *statistics =
        find_statistics(&(struct row_call){ROW_LOGSUMEXP, dims, 1, .arguments = {x}}, &found);
    eg_expr peak = eg_stop_gradient(max_over(x, dims));
    eg_expr shift = shortcut_to_statistic(statistics, ROW_SHIFT, shift_for(peak));
    eg_expr sum = eg_add(peak, log_total_of(gap(x, repeat_over(shift, dims, x)), dims, statistics));
    return as_asked("logsumexp", shortcut_to_statistic(statistics, ROW_RESULT, sum), &axes, dims,
                    x);
}
