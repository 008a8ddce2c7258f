/* Means, moments and lengths. */
#include "ops/statistics.h"

float line_length(eg_expr x, dim_set dims)
{
    const eg_shape *shape = expr_shape(x);
    double length = 1;
    for (int dim = 0; dim <= shape->rank; dim++)
        if (dims & dim_bit(dim))
            length *= (double)dim_size(shape, dim);
    return (float)length;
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

static eg_expr mean_over(eg_expr x, dim_set dims)
{
    if (!expr_is_live(x))
        return x;
    float length = line_length(x, dims), headroom = headroom_for(length);
    return eg_div_const(sum_over(eg_mul_const(x, headroom), dims), length * headroom);
}

eg_expr eg_mean(eg_expr x, eg_axes axes)
{
    REQUIRE_LIVE("mean", x);
    dim_set dims;
    REQUIRE("mean", shape_find_axes(expr_shape(x), &axes, &dims));
    return named("mean", mean_over(x, dims));
}

/* By squaring, from the exponent's highest bit down. */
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
    REQUIRE("moment", shape_find_axes(expr_shape(x), &axes, &dims));
    if (order < 1)
        return REFUSE("moment: order is %d, but must be at least 1", order);
    return named("moment", mean_over(whole_power(x, (unsigned)order), dims));
}

static eg_expr sum_of_squares_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[1];
    return weigh(repeat_over(eg_mul_const(step->upstream, 2), step->dims, x), x);
}

eg_expr sum_of_squares(eg_expr x, dim_set dims)
{
    static const struct op op = SHORTCUT_OP("sum_of_squares", sum_of_squares_gradient);
    return shortcut(&op, sum_over(eg_square(x), dims), x, dims, 0);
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

/* sqrt(sum(x^2) / divisor), even where the squares would leave the range. */
static eg_expr root_of_squares(eg_expr x, dim_set dims, float divisor)
{
    static const struct op op = SHORTCUT_OP("root_of_squares", root_of_squares_gradient);
    eg_expr scale = scale_for_squares(x, dims);
    eg_expr squares = eg_square(eg_mul(x, repeat_over(scale, dims, x)));
    eg_expr root = eg_sqrt(eg_div_const(sum_over(squares, dims), divisor));
    return shortcut(&op, eg_div(root, scale), x, dims, divisor);
}

eg_expr eg_l2_norm(eg_expr x)
{
    REQUIRE_LIVE("l2_norm", x);
    return named("l2_norm", root_of_squares(x, item_dims(x), 1));
}

/* The second step undoes any shift, so the first needs no gradient. */
eg_expr centred(eg_expr x, dim_set dims, line_reduction *mean)
{
    eg_expr nearly = eg_sub(x, repeat_over(eg_stop_gradient(mean(x, dims)), dims, x));
    return eg_sub(nearly, lined_up(mean(nearly, dims), dims, x));
}

eg_expr eg_std(eg_expr x, eg_axes axes)
{
    REQUIRE_LIVE("std", x);
    dim_set dims;
    REQUIRE("std", shape_find_axes(expr_shape(x), &axes, &dims));
    return named("std", root_of_squares(centred(x, dims, mean_over), dims, line_length(x, dims)));
}
