/* The records of ops/elementwise.h. */
#include "records.h"

static eg_expr call_with_number(const struct call *call)
{
    return call->op->callee.with_number(call->x[0], call->with->c);
}

static eg_expr call_rounding(const struct call *call)
{
    return call->op->callee.rounding(call->x[0], call->with->gradient);
}

static eg_expr const_sub(eg_expr x, float c)
{
    return eg_const_sub(c, x);
}

static eg_expr where(const struct call *call)
{
    return eg_where(call->x[0], call->x[1], call->x[2]);
}

static void draw_power(struct draw *draw)
{
    draw_broadcast(draw);
    draw->ranges[1] = (struct range){-3, 3};
}

/* clang-format off */
#define FUNCTION(function) UNARY(function), {0}, NULL
#define WITH_NUMBER(function, id) {1, 1, call_with_number, .with_number = (function)}, {id}, NULL
#define ROUNDING(function) {1, 1, call_rounding, .rounding = (function)}, {WITH_GRADIENT}, NULL
#define OF_TWO(function) BINARY(function), {0}, draw_broadcast
/* clang-format on */

#define ELEMENTWISE .is_elementwise = true, .sample = sample_elementwise

/* The bounds of the value and of the gradients. */
#define ULP(of_value, of_gradient) \
    .value = BOUND(RESULT, of_value), .gradient = BOUND(PAIRWISE, of_gradient), ELEMENTWISE

/* The elementwise ops share their loops, so only a few of them get large samples. */
#define LARGE_TOO .is_elementwise = true, .sample = sample_large_elementwise

/* clang-format off */
static const struct op_record records[] = {
    {"sin", FUNCTION(eg_sin), {-10, 10}, ULP(2, 8)},
    {"cos", FUNCTION(eg_cos), {-10, 10}, ULP(2, 8)},
    {"tan", FUNCTION(eg_tan), {-10, 10}, ULP(2, 8)},
    {"asin", FUNCTION(eg_asin), {-0.99F, 0.99F}, ULP(2, 8)},
    {"acos", FUNCTION(eg_acos), {-0.99F, 0.99F}, ULP(2, 8)},
    {"atan", FUNCTION(eg_atan), {-10, 10}, ULP(2, 8)},
    {"sinh", FUNCTION(eg_sinh), {-5, 5}, ULP(2, 8)},
    {"cosh", FUNCTION(eg_cosh), {-5, 5}, ULP(2, 8)},
    {"tanh", FUNCTION(eg_tanh), {-5, 5}, BOUND(RESULT, 2), BOUND(RESULT, 8), LARGE_TOO},
    {"asinh", FUNCTION(eg_asinh), {-10, 10}, ULP(2, 8)},
    {"acosh", FUNCTION(eg_acosh), {1.01F, 10}, ULP(2, 8)},
    {"atanh", FUNCTION(eg_atanh), {-0.99F, 0.99F}, ULP(2, 8)},

    {"exp", FUNCTION(eg_exp), {-5, 5}, ULP(2, 8)},
    {"log", FUNCTION(eg_log), {0.01F, 10}, ULP(2, 8)},
    {"expm1", FUNCTION(eg_expm1), {-5, 5}, ULP(2, 8)},
    {"log1p", FUNCTION(eg_log1p), {-0.99F, 10}, ULP(2, 8)},
    {"sqrt", FUNCTION(eg_sqrt), {0.01F, 10}, ULP(0.5F, 8)},
    {"erf", FUNCTION(eg_erf), {-3, 3}, ULP(2, 8)},
    {"lgamma", FUNCTION(eg_lgamma), {0.1F, 10}, {RESULT, 2, .negative_ulp = 5},
     {RESULT, 8, .negative_ulp = 20}, ELEMENTWISE},
    {"pow", BINARY(eg_pow), {0}, draw_power, {0.25F, 4}, BOUND(RESULT, 2), BOUND(CONDITIONED, 16),
     ELEMENTWISE},
    {"hypot", OF_TWO(eg_hypot), {-10, 10}, ULP(2, 8)},

    {"sigmoid", FUNCTION(eg_sigmoid), {-10, 10}, ULP(2, 8)},
    {"log_sigmoid", FUNCTION(eg_log_sigmoid), {-10, 10}, ULP(2, 8)},
    {"relu", FUNCTION(eg_relu), {-10, 10}, ULP(0, 0)},
    {"elu", WITH_NUMBER(eg_elu, WITH_ALPHA), {-5, 5}, ULP(2, 8)},
    {"selu", FUNCTION(eg_selu), {-5, 5}, ULP(2, 8)},
    {"silu", WITH_NUMBER(eg_silu, WITH_BETA), {-5, 5}, ULP(2, 8)},
    {"gelu", FUNCTION(eg_gelu), {-8, 8}, ULP(4, 8)},
    {"gelu_tanh", FUNCTION(eg_gelu_tanh), {-8, 8}, ULP(2, 8)},
    {"softsign", FUNCTION(eg_softsign), {-10, 10}, ULP(2, 8)},

    {"neg", FUNCTION(eg_neg), {-10, 10}, ULP(0, 0)},
    {"abs", FUNCTION(eg_abs), {-10, 10}, ULP(0, 0)},
    {"sign", FUNCTION(eg_sign), {-10, 10}, ULP(0, 0), .slope = ZERO},
    {"square", FUNCTION(eg_square), {-10, 10}, ULP(0.5F, 0.5F)},
    {"cube", FUNCTION(eg_cube), {-5, 5}, ULP(1.5F, 1.5F)},

    {"add_const", WITH_NUMBER(eg_add_const, WITH_C), {-10, 10}, ULP(0.5F, 0)},
    {"const_sub", WITH_NUMBER(const_sub, WITH_C), {-10, 10}, ULP(0.5F, 0)},
    {"mul_const", WITH_NUMBER(eg_mul_const, WITH_C), {-10, 10}, ULP(0.5F, 0.5F)},
    {"div_const", WITH_NUMBER(eg_div_const, WITH_C), {-10, 10}, ULP(0.5F, 0.5F)},

    {"add", OF_TWO(eg_add), {-10, 10}, ULP(0.5F, 0)},
    {"sub", OF_TWO(eg_sub), {-10, 10}, ULP(0.5F, 0)},
    {"mul", OF_TWO(eg_mul), {-10, 10}, BOUND(RESULT, 0.5F), BOUND(PAIRWISE, 0.5F), LARGE_TOO},
    /* The divisor's gradient is rounded three times. */
    {"div", OF_TWO(eg_div), {-10, 10}, BOUND(RESULT, 0.5F), {PAIRWISE, 0.5F, .later_ulp = 3},
     ELEMENTWISE},

    {"minimum", OF_TWO(eg_minimum), {-10, 10}, SELECTS, ELEMENTWISE},
    {"maximum", OF_TWO(eg_maximum), {-10, 10}, SELECTS, ELEMENTWISE},
    {"less", OF_TWO(eg_less), {-2, 2}, SELECTS, .slope = ZERO, ELEMENTWISE},
    {"less_equal", OF_TWO(eg_less_equal), {-2, 2}, SELECTS, .slope = ZERO, ELEMENTWISE},
    {"greater", OF_TWO(eg_greater), {-2, 2}, SELECTS, .slope = ZERO, ELEMENTWISE},
    {"greater_equal", OF_TWO(eg_greater_equal), {-2, 2}, SELECTS, .slope = ZERO, ELEMENTWISE},
    {"equal", OF_TWO(eg_equal), {-2, 2}, SELECTS, .slope = ZERO, ELEMENTWISE},
    {"not_equal", OF_TWO(eg_not_equal), {-2, 2}, SELECTS, .slope = ZERO, ELEMENTWISE},
    {"where", ADAPTED(3, 3, where), {0}, draw_broadcast, {-1, 1}, SELECTS, ELEMENTWISE},

    {"round", ROUNDING(eg_round), {-10, 10}, ULP(0, 0), .slope = BY_MODE},
    {"round_even", ROUNDING(eg_round_even), {-10, 10}, ULP(0, 0), .slope = BY_MODE},
    {"ceil", ROUNDING(eg_ceil), {-10, 10}, ULP(0, 0), .slope = BY_MODE},
    {"floor", ROUNDING(eg_floor), {-10, 10}, ULP(0, 0), .slope = BY_MODE},

    {"stop_gradient", FUNCTION(eg_stop_gradient), {-10, 10}, ULP(0, 0), .slope = ZERO},
    {"scale_gradient", WITH_NUMBER(eg_scale_gradient, WITH_FACTOR), {-10, 10}, ULP(0, 0.5F),
     .slope = BY_FACTOR},
};
/* clang-format on */

const struct family elementwise_family = {records, COUNT(records)};
