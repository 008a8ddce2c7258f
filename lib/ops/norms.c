/* Normalisations. A divisor of 0 counts as infinite, which gives zeros and no gradient. */
#include "ops/statistics.h"

static eg_expr unscaled_mean(eg_expr x, dim_set dims)
{
    return expr_is_live(x) ? eg_div_const(sum_over(x, dims), line_length(x, dims)) : x;
}

static eg_expr standardised(eg_expr x, dim_set dims, float epsilon)
{
    eg_expr deviations = centred(x, dims, unscaled_mean);
    eg_expr variance = eg_div_const(sum_of_squares(deviations, dims), line_length(x, dims));
    eg_expr spread = eg_sqrt(unless_zero(eg_add_const(variance, epsilon), INFINITY));
    return eg_mul(deviations, lined_up(reciprocal(spread), dims, x));
}

eg_expr eg_layer_norm(eg_expr x, eg_expr gain, eg_expr bias, float epsilon)
{
    REQUIRE_LIVE("layer_norm", x, gain, bias);
    int rank = expr_shape(x)->rank, normalised = expr_shape(gain)->rank;
    if (normalised > rank)
        return REFUSE("layer_norm: gain has shape %s, with more axes than x's %s",
                      SHAPE_TEXT(expr_shape(gain)), SHAPE_TEXT(expr_shape(x)));
    if (!(epsilon >= 0))
        return REFUSE("layer_norm: epsilon is %g, but must be at least 0", epsilon);
    REQUIRE("layer_norm", check_broadcast("x", x, "gain", gain));
    REQUIRE("layer_norm", check_broadcast("x", x, "bias", bias));
    dim_set dims = (dim_set)(dim_bit(rank + 1) - dim_bit(rank + 1 - normalised));
    return named("layer_norm", eg_add(eg_mul(standardised(x, dims, epsilon), gain), bias));
}

eg_expr eg_weight_norm(eg_expr w, eg_expr gain)
{
    REQUIRE_LIVE("weight_norm", w, gain);
    REQUIRE("weight_norm", check_broadcast("w", w, "gain", gain));
    return named("weight_norm", eg_mul(direction_of_item(w), gain));
}
