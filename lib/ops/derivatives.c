/* The gradient rule of each primitive, and the table of their ops. Rules build primitives, whose
 * rules build others, so all are in this file, and call no op from another. */
#include "ops/masks.h"
#include "ops/primitives.h"
#include <math.h>

static eg_expr neg(eg_expr x)
{
    return unary(MAP_NEG, x);
}

static eg_expr mul(eg_expr a, eg_expr b)
{
    return binary(MAP_MUL, a, b);
}

/* The ops with a constant that the rules below need. */

eg_expr eg_add_const(eg_expr x, float c)
{
    static const struct op op = {"add_const", 1, IS_MAP | HAS_CONSTANT, MAP_ADD,
                                 .gradient = unchanged_gradient};
    return with_constant(&op, x, c);
}

eg_expr mul_const_gradient(const struct backward_step *step)
{
    return isfinite(step->constant)
               ? eg_mul_const(step->upstream, step->constant)
               : mul_no_nan(step->upstream, fill_like(step->upstream, step->constant));
}

eg_expr eg_mul_const(eg_expr x, float c)
{
    static const struct op op = {"mul_const", 1, IS_MAP | HAS_CONSTANT, MAP_MUL,
                                 .gradient = mul_const_gradient};
    return with_constant(&op, x, c);
}

static eg_expr elu_slope_gradient(const struct backward_step *step)
{
    eg_expr is_linear = const_compare(MAP_LESS, 0, step->arguments[0]);
    return keep_unless(is_linear, mul_no_nan(step->upstream, step->result));
}

const struct op elu_slope_op = {"elu_slope", 1, IS_MAP | HAS_CONSTANT, MAP_ELU_SLOPE,
                                .gradient = elu_slope_gradient};

static eg_expr selu_slope(eg_expr x)
{
    return eg_mul_const(with_constant(&elu_slope_op, x, 1.6732632423543772F), 1.0507009873554805F);
}

/* Rules for the arithmetic ops. */

#define copy_gradient unchanged_gradient
#define round_gradient unchanged_gradient
#define round_even_gradient unchanged_gradient
#define ceil_gradient unchanged_gradient
#define floor_gradient unchanged_gradient
#define log_domain_gradient unchanged_gradient

eg_expr neg_gradient(const struct backward_step *step)
{
    return neg(step->upstream);
}

static eg_expr add_gradient(const struct backward_step *step)
{
    return sum_like(step->upstream, step->arguments[step->which]);
}

static eg_expr sub_gradient(const struct backward_step *step)
{
    return step->which == 0 ? add_gradient(step) : neg(add_gradient(step));
}

static eg_expr mul_gradient(const struct backward_step *step)
{
    return sum_like(mul_no_nan(step->upstream, step->arguments[1 - step->which]),
                    step->arguments[step->which]);
}

static eg_expr mul_absorbing_gradient(const struct backward_step *step)
{
    return sum_like(binary(MAP_MUL_ABSORBING, step->upstream, step->arguments[1 - step->which]),
                    step->arguments[step->which]);
}

/* Where the first factor is 0, the product does not depend on the second. */
static eg_expr mul_no_nan_gradient(const struct backward_step *step)
{
    return step->which == 0 ? mul_gradient(step) : mul_absorbing_gradient(step);
}

/* The upstream times a slope of a and b that comes as two factors; see math/slope_scale.h. */
static eg_expr times_scaled(eg_expr upstream, enum map_op scale, enum map_op slope, eg_expr a,
                            eg_expr b)
{
    eg_expr scaled = mul(upstream, binary(scale, a, b));
    return mul_no_nan(scaled, binary(slope, a, b));
}

static eg_expr div_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1];
    if (step->which == 0)
        return sum_like(div_no_nan(step->upstream, b), a);
    return neg(sum_like(times_scaled(step->upstream, MAP_DIV_SLOPE_SCALE, MAP_DIV_SLOPE, a, b), b));
}

static eg_expr div_no_nan_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1], share = div_no_nan(step->upstream, b);
    return step->which == 0 ? sum_like(share, a) : neg(sum_like(weigh(share, step->result), b));
}

static eg_expr div_slope_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1];
    eg_expr times_b = step->which == 0
                          ? div_no_nan(step->upstream, mul(b, binary(MAP_DIV_SLOPE_SCALE, a, b)))
                          : eg_mul_const(mul_no_nan(step->upstream, step->result), -2);
    return sum_like(div_no_nan(times_b, b), step->arguments[step->which]);
}

/* The next three rules divide, since the slope alone may overflow. */

static eg_expr sqrt_gradient(const struct backward_step *step)
{
    return div_no_nan(step->upstream, eg_mul_const(step->result, 2));
}

static eg_expr log_gradient(const struct backward_step *step)
{
    return div_no_nan(step->upstream, unary(MAP_LOG_DOMAIN, step->arguments[0]));
}

static eg_expr log1p_gradient(const struct backward_step *step)
{
    return div_no_nan(step->upstream, unary(MAP_LOG_DOMAIN, eg_add_const(step->arguments[0], 1)));
}

static eg_expr hypot_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[step->which], other = step->arguments[1 - step->which];
    return sum_like(mul_no_nan(step->upstream, binary(MAP_HYPOT_SLOPE, x, other)), x);
}

/* With the cosine as the result, its slopes are sine^2 / length and -cosine sine / length. */
static eg_expr hypot_slope_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1], sine = binary(MAP_HYPOT_SLOPE, b, a);
    eg_expr turn = mul(sine, step->which == 0 ? sine : neg(step->result));
    eg_expr slope = binary(MAP_DIV, turn, unless_zero(binary(MAP_HYPOT, a, b), 1));
    return sum_like(mul_no_nan(step->upstream, slope), step->arguments[step->which]);
}

/* log a, but 0 where a is 0 and b is not negative: those powers do not grow with b. */
static eg_expr log_of_base(eg_expr a, eg_expr b)
{
    return unary(MAP_LOG, binary(MAP_ADD, a, keep_unless(a, const_compare(MAP_LESS_EQUAL, 0, b))));
}

static eg_expr through_power(eg_expr upstream, eg_expr a, eg_expr b, int which)
{
    if (which == 0)
        return times_scaled(upstream, MAP_POW_SLOPE_SCALE, MAP_POW_SLOPE, a, b);
    eg_expr scaled = mul(upstream, binary(MAP_POW_SCALE, a, b));
    eg_expr power = binary(MAP_SCALED_POW, a, b);
    return mul_no_nan(scaled, mul(power, log_of_base(a, b)));
}

static eg_expr pow_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1];
    return sum_like(through_power(step->upstream, a, b, step->which), step->arguments[step->which]);
}

static eg_expr scaled_pow_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1];
    eg_expr upstream = binary(MAP_DIV, step->upstream, binary(MAP_POW_SCALE, a, b));
    return sum_like(through_power(upstream, a, b, step->which), step->arguments[step->which]);
}

static eg_expr pow_slope_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1], lowered = eg_add_const(b, -1);
    eg_expr unscaled = binary(MAP_DIV, step->upstream, binary(MAP_POW_SLOPE_SCALE, a, b));
    if (step->which == 0)
        return sum_like(through_power(mul_no_nan(unscaled, b), a, lowered, 0), a);
    eg_expr from_factor = mul_no_nan(unscaled, binary(MAP_POW, a, lowered));
    eg_expr from_power = mul_no_nan(step->upstream, mul(step->result, log_of_base(a, b)));
    return sum_like(binary(MAP_ADD, from_factor, from_power), b);
}

static eg_expr hurwitz_zeta(eg_expr x, float s);

static eg_expr hurwitz_gradient(const struct backward_step *step)
{
    eg_expr next = hurwitz_zeta(step->arguments[0], step->constant + 1);
    return mul_no_nan(step->upstream, eg_mul_const(next, -step->constant));
}

static eg_expr hurwitz_zeta(eg_expr x, float s)
{
    static const struct op op = {"zeta", 1, IS_MAP | HAS_CONSTANT, MAP_ZETA,
                                 .gradient = hurwitz_gradient};
    return with_constant(&op, x, s);
}

/* Divides twice, since the divisor's square overflows while the slope is still a float. */
static eg_expr softsign_gradient(const struct backward_step *step)
{
    eg_expr divisor = eg_add_const(unary(MAP_ABS, step->arguments[0]), 1);
    return div_no_nan(div_no_nan(step->upstream, divisor), divisor);
}

/* Rules for the likelihoods. */

static eg_expr exp_gap_gradient(const struct backward_step *step)
{
    eg_expr sum = sum_like(weigh(step->result, step->upstream), step->arguments[step->which]);
    return step->which == 0 ? sum : neg(sum);
}

/* All of the gradient goes through the total. */
static eg_expr log_total_gradient(const struct backward_step *step)
{
    return div_no_nan(step->upstream, unless_zero(step->arguments[1], 1));
}

static eg_expr cross_entropy_gradient(const struct backward_step *step)
{
    return mul_no_nan(step->upstream, binary(step->which == 0 ? MAP_RIVALS_SLOPE : MAP_SCORE_SLOPE,
                                             step->arguments[0], step->arguments[1]));
}

/* With the total t = rivals + e^score, the slopes are 1 / t and -rivals / t. */
static eg_expr rivals_slope_gradient(const struct backward_step *step)
{
    eg_expr by_rivals = neg(mul(step->result, step->result));
    return mul_no_nan(step->upstream, step->which == 0
                                          ? by_rivals
                                          : mul(by_rivals, unary(MAP_EXP, step->arguments[1])));
}

static eg_expr score_slope_gradient(const struct backward_step *step)
{
    eg_expr inverse = binary(MAP_RIVALS_SLOPE, step->arguments[0], step->arguments[1]);
    eg_expr p = mul(unary(MAP_EXP, step->arguments[1]), inverse);
    return mul_no_nan(step->upstream, neg(mul(p, step->which == 0 ? inverse : step->result)));
}

static eg_expr poisson_gradient(const struct backward_step *step)
{
    eg_expr slope = binary(step->which == 0 ? MAP_POISSON_SLOPE : MAP_POISSON_COUNT_SLOPE,
                           step->arguments[0], step->arguments[1]);
    return sum_like(mul_no_nan(step->upstream, slope), step->arguments[step->which]);
}

static eg_expr poisson_slope_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[0];
    return sum_like(step->which == 0 ? weigh(step->upstream, unary(MAP_EXP, x))
                                     : neg(step->upstream),
                    step->arguments[step->which]);
}

static eg_expr poisson_count_slope_gradient(const struct backward_step *step)
{
    eg_expr count = step->arguments[1];
    return sum_like(step->which == 0
                        ? neg(step->upstream)
                        : mul_no_nan(step->upstream, hurwitz_zeta(eg_add_const(count, 1), 2)),
                    step->arguments[step->which]);
}

/* The primitives below are only built with a constant, by ops that have rules of their own. */
#define unit_scale_gradient NULL
#define zeta_gradient NULL
#define silu_gradient NULL
#define silu_slope_gradient NULL
#define elu_gradient NULL
#define elu_slope_gradient NULL

/* Rules for the selections. No gradient passes a condition, or an op without a rule. */

#define sign_gradient NULL
#define less_gradient NULL
#define less_equal_gradient NULL
#define equal_gradient NULL
#define not_equal_gradient NULL
#define to_float_gradient NULL
#define div_slope_scale_gradient NULL
#define pow_slope_scale_gradient NULL
#define pow_scale_gradient NULL
#define either_gradient add_gradient
#define gap_gradient sub_gradient

static eg_expr weigh_gradient(const struct backward_step *step)
{
    return sum_like(weigh(step->upstream, step->arguments[1 - step->which]),
                    step->arguments[step->which]);
}

static eg_expr keep_if_gradient(const struct backward_step *step)
{
    return sum_like(keep_if(step->arguments[0], step->upstream), step->arguments[1]);
}

static eg_expr keep_unless_gradient(const struct backward_step *step)
{
    return sum_like(keep_unless(step->arguments[0], step->upstream), step->arguments[1]);
}

/* Beside a NaN, neither argument loses. */
static eg_expr winner_gradient(const struct backward_step *step, eg_expr low, eg_expr high)
{
    eg_expr loses = step->which == 0
                        ? with_condition("less_equal", MAP_LESS_EQUAL, low, high, false)
                        : with_condition("less", MAP_LESS, high, low, false);
    return sum_like(keep_unless(loses, step->upstream), step->arguments[step->which]);
}

static eg_expr minimum_gradient(const struct backward_step *step)
{
    return winner_gradient(step, step->arguments[1], step->arguments[0]);
}

static eg_expr maximum_gradient(const struct backward_step *step)
{
    return winner_gradient(step, step->arguments[0], step->arguments[1]);
}

/* The normal density times 2 - x^2. */
static eg_expr gelu_curvature(eg_expr x)
{
    eg_expr density = unary(MAP_ERF_SLOPE, eg_mul_const(x, 0.70710678F));
    return weigh(density, eg_mul_const(eg_add_const(mul(x, x), -2), -0.35355339F));
}

/* With t twice the argument of tanh, sigmoid'(t) (2 t' + x t'' - x t'^2 tanh(t/2)). */
static eg_expr gelu_tanh_curvature(eg_expr x)
{
    const float linear = 1.5957691F, cubic = 0.071354816F;
    eg_expr cubic_part = eg_mul_const(mul(x, x), cubic);
    eg_expr t = mul(x, eg_add_const(cubic_part, linear));
    eg_expr steepness = eg_add_const(eg_mul_const(cubic_part, 3), linear);
    eg_expr rise = eg_add_const(eg_mul_const(cubic_part, 12), 2 * linear);
    eg_expr fall = mul(mul(mul(x, steepness), steepness), unary(MAP_TANH, eg_mul_const(t, 0.5F)));
    return weigh(unary(MAP_SIGMOID_SLOPE, t), binary(MAP_SUB, rise, fall));
}

/* Rules for the functions: upstream times the derivative, in terms of the argument x and the
 * result y. */
#define DERIVATIVE(name, derivative)                                              \
    static eg_expr name##_gradient(const struct backward_step *step)              \
    {                                                                             \
        __attribute__((unused)) eg_expr x = step->arguments[0], y = step->result; \
        return mul_no_nan(step->upstream, derivative);                            \
    }

DERIVATIVE(sin, unary(MAP_COS, x))
DERIVATIVE(cos, neg(unary(MAP_SIN, x)))
DERIVATIVE(tan, unary(MAP_TAN_SLOPE, x))
DERIVATIVE(asin, unary(MAP_ASIN_SLOPE, x))
DERIVATIVE(acos, neg(unary(MAP_ASIN_SLOPE, x)))
DERIVATIVE(atan, unary(MAP_ATAN_SLOPE, x))
DERIVATIVE(sinh, unary(MAP_COSH, x))
DERIVATIVE(cosh, unary(MAP_SINH, x))
DERIVATIVE(tanh, unary(MAP_TANH_SLOPE, x))
DERIVATIVE(asinh, unary(MAP_ASINH_SLOPE, x))
DERIVATIVE(acosh, unary(MAP_ACOSH_SLOPE, x))
DERIVATIVE(atanh, unary(MAP_ATANH_SLOPE, x))
DERIVATIVE(abs, sign_of(x))
DERIVATIVE(exp, y)
DERIVATIVE(expm1, unary(MAP_EXP, x))
DERIVATIVE(erf, unary(MAP_ERF_SLOPE, x))
DERIVATIVE(lgamma, unary(MAP_DIGAMMA, x))
DERIVATIVE(sigmoid, unary(MAP_SIGMOID_SLOPE, x))
DERIVATIVE(log_sigmoid, unary(MAP_SIGMOID, neg(x)))
DERIVATIVE(selu, selu_slope(x))
DERIVATIVE(gelu, unary(MAP_GELU_SLOPE, x))
DERIVATIVE(gelu_tanh, unary(MAP_GELU_TANH_SLOPE, x))

/* x * y comes first: it is near 1 where x is huge and y tiny. */
DERIVATIVE(tan_slope, mul(eg_mul_const(unary(MAP_TAN, x), 2), y))
DERIVATIVE(asin_slope, mul(mul(mul(x, y), y), y))
DERIVATIVE(atan_slope, mul(eg_mul_const(mul(x, y), -2), y))
DERIVATIVE(tanh_slope, mul(eg_mul_const(unary(MAP_TANH, x), -2), y))
DERIVATIVE(asinh_slope, neg(mul(mul(mul(x, y), y), y)))
DERIVATIVE(acosh_slope, neg(mul(mul(mul(x, y), y), y)))
DERIVATIVE(atanh_slope, mul(eg_mul_const(mul(x, y), 2), y))
DERIVATIVE(erf_slope, eg_mul_const(weigh(y, x), -2))
DERIVATIVE(digamma, hurwitz_zeta(x, 2))
DERIVATIVE(sigmoid_slope, mul(unary(MAP_TANH, eg_mul_const(x, -0.5F)), y))
DERIVATIVE(gelu_slope, gelu_curvature(x))
DERIVATIVE(gelu_tanh_slope, gelu_tanh_curvature(x))

#define IS_ROUNDING(primitive) ((primitive) >= MAP_ROUND && (primitive) <= MAP_FLOOR)
#define MAP_OP(constant, name, operands, cost)                                        \
    {#name, operands, IS_MAP | (IS_ROUNDING(MAP_##constant) ? HAS_GRADIENT_MODE : 0), \
     MAP_##constant, .gradient = name##_gradient},

const struct op map_ops[MAP_OP_COUNT] = {MAP_OPS(MAP_OP)};
