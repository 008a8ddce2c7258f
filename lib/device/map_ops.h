/* The elementwise primitives. A row's `name` selects `math_name` in backends/math, `float64_name`
 * in the oracle and `name_gradient` in lib/ops/derivatives.c. */
#ifndef EG_DEVICE_MAP_OPS_H
#define EG_DEVICE_MAP_OPS_H

/* X(CONSTANT, name, operands, cost). Cost is the rough time of an element, in copies. */
#define MAP_OPS(X)                                     \
    X(COPY, copy, 1, 1)                                \
    X(TO_FLOAT, to_float, 1, 1)                        \
    X(NEG, neg, 1, 1)                                  \
    X(ADD, add, 2, 1)                                  \
    X(SUB, sub, 2, 1)                                  \
    X(MUL, mul, 2, 1)                                  \
    X(DIV, div, 2, 2)                                  \
    X(MUL_NO_NAN, mul_no_nan, 2, 1)                    \
    X(MUL_ABSORBING, mul_absorbing, 2, 1)              \
    X(DIV_NO_NAN, div_no_nan, 2, 2)                    \
    X(DIV_SLOPE, div_slope, 2, 4)                      \
    X(DIV_SLOPE_SCALE, div_slope_scale, 2, 2)          \
    X(ROUND, round, 1, 1)                              \
    X(ROUND_EVEN, round_even, 1, 2)                    \
    X(CEIL, ceil, 1, 1)                                \
    X(FLOOR, floor, 1, 1)                              \
    X(SIN, sin, 1, 4)                                  \
    X(COS, cos, 1, 4)                                  \
    X(TAN, tan, 1, 4)                                  \
    X(ASIN, asin, 1, 4)                                \
    X(ACOS, acos, 1, 4)                                \
    X(ATAN, atan, 1, 4)                                \
    X(SINH, sinh, 1, 4)                                \
    X(COSH, cosh, 1, 4)                                \
    X(TANH, tanh, 1, 4)                                \
    X(ASINH, asinh, 1, 8)                              \
    X(ACOSH, acosh, 1, 8)                              \
    X(ATANH, atanh, 1, 8)                              \
    X(TAN_SLOPE, tan_slope, 1, 4)                      \
    X(ASIN_SLOPE, asin_slope, 1, 4)                    \
    X(ATAN_SLOPE, atan_slope, 1, 2)                    \
    X(TANH_SLOPE, tanh_slope, 1, 4)                    \
    X(ASINH_SLOPE, asinh_slope, 1, 4)                  \
    X(ACOSH_SLOPE, acosh_slope, 1, 4)                  \
    X(ATANH_SLOPE, atanh_slope, 1, 2)                  \
    X(ABS, abs, 1, 1)                                  \
    X(SIGN, sign, 1, 1)                                \
    X(SQRT, sqrt, 1, 2)                                \
    X(EXP, exp, 1, 4)                                  \
    X(LOG, log, 1, 4)                                  \
    X(EXPM1, expm1, 1, 4)                              \
    X(LOG1P, log1p, 1, 4)                              \
    X(HYPOT, hypot, 2, 2)                              \
    X(HYPOT_SLOPE, hypot_slope, 2, 4)                  \
    X(LOG_DOMAIN, log_domain, 1, 1)                    \
    X(POW, pow, 2, 16)                                 \
    X(POW_SLOPE, pow_slope, 2, 16)                     \
    X(POW_SLOPE_SCALE, pow_slope_scale, 2, 8)          \
    X(SCALED_POW, scaled_pow, 2, 16)                   \
    X(POW_SCALE, pow_scale, 2, 8)                      \
    X(ERF, erf, 1, 4)                                  \
    X(ERF_SLOPE, erf_slope, 1, 4)                      \
    X(LGAMMA, lgamma, 1, 16)                           \
    X(DIGAMMA, digamma, 1, 8)                          \
    X(ZETA, zeta, 2, 32)                               \
    X(SIGMOID, sigmoid, 1, 4)                          \
    X(SIGMOID_SLOPE, sigmoid_slope, 1, 4)              \
    X(LOG_SIGMOID, log_sigmoid, 1, 8)                  \
    X(SILU, silu, 2, 4)                                \
    X(SILU_SLOPE, silu_slope, 2, 8)                    \
    X(GELU, gelu, 1, 8)                                \
    X(GELU_SLOPE, gelu_slope, 1, 8)                    \
    X(GELU_TANH, gelu_tanh, 1, 8)                      \
    X(GELU_TANH_SLOPE, gelu_tanh_slope, 1, 8)          \
    X(ELU, elu, 2, 4)                                  \
    X(ELU_SLOPE, elu_slope, 2, 4)                      \
    X(SELU, selu, 1, 4)                                \
    X(SOFTSIGN, softsign, 1, 2)                        \
    X(EXP_GAP, exp_gap, 2, 4)                          \
    X(LOG_TOTAL, log_total, 2, 4)                      \
    X(CROSS_ENTROPY, cross_entropy, 2, 8)              \
    X(RIVALS_SLOPE, rivals_slope, 2, 4)                \
    X(SCORE_SLOPE, score_slope, 2, 4)                  \
    X(POISSON, poisson, 2, 32)                         \
    X(POISSON_SLOPE, poisson_slope, 2, 16)             \
    X(POISSON_COUNT_SLOPE, poisson_count_slope, 2, 16) \
    X(UNIT_SCALE, unit_scale, 2, 1)                    \
    X(MINIMUM, minimum, 2, 1)                          \
    X(MAXIMUM, maximum, 2, 1)                          \
    X(LESS, less, 2, 1)                                \
    X(LESS_EQUAL, less_equal, 2, 1)                    \
    X(EQUAL, equal, 2, 1)                              \
    X(NOT_EQUAL, not_equal, 2, 1)                      \
    X(GAP, gap, 2, 1)                                  \
    X(WEIGH, weigh, 2, 1)                              \
    X(KEEP_IF, keep_if, 2, 1)                          \
    X(KEEP_UNLESS, keep_unless, 2, 1)                  \
    X(EITHER, either, 2, 1)

#define MAP_OP_CONSTANT(constant, name, operands, cost) MAP_##constant,
enum map_op { MAP_OPS(MAP_OP_CONSTANT) MAP_OP_COUNT };

#endif
