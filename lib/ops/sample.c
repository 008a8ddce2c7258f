/* Sampling from logits. One uniform number for each line chooses a place in the running sum of its
 * weights. That sum never decreases, and stays level at a weight of 0, so that is never chosen. */
#include "base/float_mode.h"
#include "ops/reductions.h"

#include <stdlib.h>

static const char call[] = "sample";

static dim_set last_dim(eg_expr x)
{
    return dim_bit(expr_shape(x)->rank);
}

/* The probabilities, times a factor that makes each line's largest 1. */
static eg_expr weights_of(eg_expr logits, dim_set dim, float temperature)
{
    if (!expr_is_live(logits))
        return logits;
    return eg_exp(eg_div_const(below_peak(logits, dim), temperature));
}

/* Sorts the logits that top_p could keep. Those that weigh less than an equal share of what it
 * drops cannot be among them, and as -inf they follow the others at no cost. */
static eg_expr order_of_nucleus(eg_expr logits, eg_expr weights, float top_p)
{
    const dim_set dim = last_dim(logits);
    const eg_expr dropped = eg_mul_const(sum_over(weights, dim), host_difference(1, top_p));
    const eg_expr least = eg_div_const(dropped, line_length(logits, dim));
    return descending_order(masked(eg_less(weights, with_kept_dims(least, dim, logits)), logits));
}

/* Returns 1 from the place in each line of `weights` that the line's uniform number chooses. With a
 * top_p below 1, the lines are sorted. */
static eg_expr mark_choice(eg_expr weights, float top_p, eg_expr uniform)
{
    const eg_expr sums = eg_cumsum(weights, -1);
    if (!expr_is_live(sums))
        return sums;
    const dim_set dim = last_dim(sums);
    eg_expr total = slice_of(sums, dim, dim_size(expr_shape(sums), only_dim(dim)) - 1, 1, 1);
    if (top_p < 1) {
        const eg_expr last = eg_argmax_index(eg_less_equal(eg_mul_const(total, top_p), sums), -1);
        total = with_kept_dims(eg_pick(sums, -1, last), dim, sums);
    }
    return eg_less(eg_mul(total, uniform), sums);
}

/* Draws a number for each line, from copies of the generators. */
static eg_expr draw_for_lines(eg_graph *graph, const eg_shape *lines, const eg_random *randoms,
                              size_t count)
{
    eg_random state = *randoms;
    if (count == 1)
        return eg_random_uniform(graph, *lines, 0, 1, &state);
    eg_expr *draws = allocate_zeroed(count, sizeof *draws);
    if (!draws)
        return error_expr(EG_OUT_OF_MEMORY);
    for (size_t i = 0; i < count; i++) {
        state = randoms[i];
        draws[i] = eg_random_uniform(graph, EG_SHAPE(1), 0, 1, &state);
    }
    const eg_expr all = eg_concat(draws, count, 0);
    free(draws);
    return reshape_to(all, lines);
}

static eg_expr sample(eg_expr logits, float temperature, int64_t top_k, float top_p,
                      eg_expr uniform)
{
    const dim_set dim = last_dim(logits);
    eg_expr order, weights;
    if (top_k > 0 && top_k < dim_size(expr_shape(logits), only_dim(dim))) {
        order = eg_top_indices(logits, -1, top_k);
        weights = weights_of(eg_take_along(logits, -1, order), dim, temperature);
    } else {
        weights = weights_of(logits, dim, temperature);
        if (top_p == 1) {
            /* The gap is 0 but at a NaN, which then comes first, as it does in a sorted line. */
            const eg_expr marks = mark_choice(weights, top_p, uniform);
            return eg_argmax_index(eg_add(marks, gap(logits, logits)), -1);
        }
        order = order_of_nucleus(logits, weights, top_p);
        weights = eg_take_along(weights, -1, order);
    }
    return eg_pick(order, -1, eg_argmax_index(mark_choice(weights, top_p, uniform), -1));
}

eg_expr eg_sample(eg_expr logits, float temperature, int64_t top_k, float top_p, eg_random *randoms,
                  size_t count)
{
    REQUIRE_LIVE(call, logits);
    dim_set dim;
    REQUIRE(call, shape_find_axis(expr_shape(logits), -1, &dim));
    if (dim_size(expr_shape(logits), only_dim(dim)) == 0)
        return REFUSE("%s: logits has shape %s, with nothing to choose from", call,
                      SHAPE_TEXT(expr_shape(logits)));
    if (!(temperature >= 0 && temperature <= FLT_MAX))
        return REFUSE("%s: temperature is %g, but must be finite and at least 0", call,
                      temperature);
    if (top_k < 0)
        return REFUSE("%s: top_k is %" PRId64 ", but must be at least 0", call, top_k);
    if (!(top_p >= 0 && top_p <= 1))
        return REFUSE("%s: top_p is %g, but must be from 0 to 1", call, top_p);
    if (temperature == 0)
        return named(call, eg_pick(eg_top_indices(logits, -1, 1), -1, eg_index(logits.graph_, 0)));

    const eg_shape lines = shape_flattened(expr_shape(logits), dim);
    const int64_t line_count = shape_count(&lines);
    if (count != 1 && count != (size_t)line_count)
        return REFUSE("%s: count is %zu, but must be 1, or %" PRId64
                      " for a generator to each line of shape %s",
                      call, count, line_count, SHAPE_TEXT(expr_shape(logits)));
    if (count == 0)
        return named(call, eg_argmax_index(logits, -1));
    if (!randoms)
        return REFUSE("%s: randoms is NULL", call);
    const eg_expr uniform = draw_for_lines(logits.graph_, &lines, randoms, count);
    const eg_expr chosen = sample(logits, temperature, top_k, top_p, uniform);
    for (size_t i = 0; chosen.graph_ && i < count; i++)
        randoms[i].counter += (uint64_t)count_random_blocks(count == 1 ? line_count : 1);
    return named(call, chosen);
}
