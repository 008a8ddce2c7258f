/* Means, moments and lengths. */
#include "base/float_mode.h"
#include "ops/reductions.h"

float line_length(eg_expr x, dim_set dims)
{
    const eg_shape *shape = expr_shape(x);
    int64_t length = 1;
    for (int dim = 0; dim <= shape->rank; dim++)
        if (dims & dim_bit(dim))
            length *= dim_size(shape, dim);
    return host_float(length);
}

float headroom_for(float count)
{
    float headroom = 1;
    while (headroom * count > 1)
        headroom /= 2;
    return headroom;
}

static dim_set item_dims(eg_expr x)
{
    return (dim_set)(dim_bit(expr_shape(x)->rank + 1) - 2);
}

eg_expr sum_of_item(eg_expr x)
{
    return expr_is_live(x) ? sum_over(x, item_dims(x)) : x;
}

static eg_expr mean_gradient(const struct backward_step *step)
{
    return eg_div_const(step->upstream, step->constant);
}

eg_expr mean_of_sums(eg_expr sum, eg_expr scaled_sum, float count)
{
    static const struct op op = CUSTOM_GRADIENT_OP("mean", mean_gradient);
    eg_expr is_finite = compare_const(MAP_LESS, eg_abs(sum), INFINITY);
    eg_expr plain = eg_div_const(sum, count);
    eg_expr rescaled = eg_div_const(scaled_sum, count * headroom_for(count));
    return custom_gradient(&op, eg_where(is_finite, plain, rescaled), sum, 0, count);
}

static eg_expr mean_over(eg_expr x, dim_set dims)
{
    if (!expr_is_live(x))
        return x;
    const float length = line_length(x, dims);
    eg_expr scaled_sum = sum_over(eg_mul_const(x, headroom_for(length)), dims);
    return mean_of_sums(sum_over(x, dims), scaled_sum, length);
}

eg_expr eg_mean(eg_expr x, eg_axes axes)
{
    REQUIRE_LIVE("mean", x);
    dim_set dims;
    REQUIRE("mean", shape_find_reduced_axes(expr_shape(x), &axes, &dims));
    return as_asked("mean", mean_over(x, dims), &axes, dims, x);
}

/* Raises x to a positive power by squaring, from the exponent's highest bit down. */
static eg_expr whole_power(eg_expr x, unsigned exponent)
{
    eg_expr power = x;
    for (int bit = 30 - __builtin_clz(exponent); bit >= 0; bit--) {
        power = eg_square(power);
        if (exponent >> bit & 1)
            power = eg_mul(power, x);
    }
    return power;
}

eg_expr eg_moment(eg_expr x, eg_axes axes, int order)
{
    REQUIRE_LIVE("moment", x);
    dim_set dims;
    REQUIRE("moment", shape_find_reduced_axes(expr_shape(x), &axes, &dims));
    if (order < 1)
        return REFUSE("moment: order is %d, but must be at least 1", order);
    if (order == 1)
        return as_asked("moment", mean_over(x, dims), &axes, dims, x);

    /* A power may overflow though its share of the mean does not. */
    const float length = line_length(x, dims);
    eg_expr share = eg_mul_const(whole_power(x, (unsigned)order / 2), headroom_for(length));
    share = eg_mul(share, whole_power(x, (unsigned)(order - order / 2)));
    eg_expr sum = sum_over(whole_power(x, (unsigned)order), dims);
    return as_asked("moment", mean_of_sums(sum, sum_over(share, dims), length), &axes, dims, x);
}

static eg_expr sum_of_squares_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[1];
    return mul_no_nan(repeat_over(eg_mul_const(step->upstream, 2), step->dims, x), x);
}

eg_expr sum_of_squares(eg_expr x, dim_set dims)
{
    static const struct op op = CUSTOM_GRADIENT_OP("sum_of_squares", sum_of_squares_gradient);
    return custom_gradient(&op, sum_over(eg_square(x), dims), x, dims, 0);
}

eg_expr eg_squared_norm(eg_expr x)
{
    REQUIRE_LIVE("squared_norm", x);
    return named("squared_norm", sum_of_squares(x, item_dims(x)));
}

/* A power of two for each line that brings its squares well within range. */
static eg_expr scale_for_squares(eg_expr x, dim_set dims)
{
    eg_expr unscaled = sum_over(eg_square(x), dims);
    eg_expr up = eg_mul_const(compare_const(MAP_LESS, unscaled, 0x1p-80F), 0x1p90F);
    eg_expr down = eg_mul_const(const_compare(MAP_LESS, 0x1p100F, unscaled), 0x1p-90F);
    return unless_zero(eg_add(up, down), 1);
}

static eg_expr root_of_squares_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[1];
    eg_expr root = repeat_over(unless_zero(step->result, INFINITY), step->dims, x);
    eg_expr direction = eg_div(x, root);
    eg_expr upstream = eg_div_const(step->upstream, step->constant);
    return weigh(direction, repeat_over(upstream, step->dims, x));
}

static const struct op root_op = CUSTOM_GRADIENT_OP("root_of_squares", root_of_squares_gradient);

static eg_expr unscaled_root(eg_expr x, dim_set dims, float divisor)
{
    return eg_sqrt(eg_div_const(sum_over(eg_square(x), dims), divisor));
}

/* sqrt(sum(x^2) / divisor), even where the squares would leave the range. The slopes come from the
 * scaled line, so they are right even where the root is not a normal float. */
static eg_expr root_of_squares(eg_expr x, dim_set dims, float divisor)
{
    static const struct op op = CUSTOM_GRADIENT_OP("scaled_root", unchanged_gradient);
    eg_expr scale = scale_for_squares(x, dims);
    eg_expr scaled = eg_mul(x, repeat_over(scale, dims, x));
    eg_expr root =
        custom_gradient(&root_op, unscaled_root(scaled, dims, divisor), scaled, dims, divisor);
    eg_expr direction = eg_div(scaled, repeat_over(unless_zero(root, INFINITY), dims, x));
    eg_expr source = eg_div_const(sum_over(with_slope(direction, x), dims), divisor);
    return custom_gradient(&op, eg_div(root, scale), source, dims, 0);
}

eg_expr direction_of_item(eg_expr x)
{
    const dim_set dims = item_dims(x);
    eg_expr scaled = eg_mul(x, scale_for_squares(x, dims));
    eg_expr length = custom_gradient(&root_op, unscaled_root(scaled, dims, 1), scaled, dims, 1);
    return eg_div(scaled, unless_zero(length, INFINITY));
}

eg_expr eg_l2_norm(eg_expr x)
{
    REQUIRE_LIVE("l2_norm", x);
    return named("l2_norm", root_of_squares(x, item_dims(x), 1));
}

/* Subtracts a rough mean, and then the mean of what is left. The second step undoes any shift, so
 * the first needs no gradient. */
eg_expr centred(eg_expr x, eg_expr rough_mean, dim_set dims, line_reduction *mean)
{
    if (!expr_is_live(x))
        return x;
    eg_expr nearly = eg_sub(x, repeat_over(eg_stop_gradient(rough_mean), dims, x));
    return eg_sub(nearly, with_kept_dims(mean(nearly, dims), dims, x));
}

/* 1 for each line, or a half where the distance from its mean could overflow. */
static eg_expr scale_for_deviations(eg_expr x, dim_set dims)
{
    eg_expr is_huge = const_compare(MAP_LESS, 0x1p100F, eg_abs(mean_over(x, dims)));
    return unless_zero(eg_mul_const(is_huge, 0.5F), 1);
}

eg_expr eg_std(eg_expr x, eg_axes axes)
{
    REQUIRE_LIVE("std", x);
    dim_set dims;
    REQUIRE("std", shape_find_reduced_axes(expr_shape(x), &axes, &dims));
    eg_expr scale = scale_for_deviations(x, dims);
    eg_expr scaled = eg_mul(x, with_kept_dims(scale, dims, x));
    eg_expr deviations = centred(scaled, mean_over(scaled, dims), dims, mean_over);
    eg_expr root = root_of_squares(deviations, dims, line_length(x, dims));
    return as_asked("std", eg_div(root, scale), &axes, dims, x);
}
