/* Elementwise ops. Operands broadcast as in NumPy, and a batch of 1 broadcasts to any other.
 *
 * Where the upstream gradient is exactly 0, so is the operand's, whatever the slope. So an element
 * that the loss never reads, such as the side that eg_where drops, adds nothing. */
#ifndef EQUIGRAD_OPS_ELEMENTWISE_H
#define EQUIGRAD_OPS_ELEMENTWISE_H

#include <equigrad/graph.h>

/* Within 2 ULP, and their derivatives within 8. Special values follow C's Annex F. */
EG_API eg_expr eg_sin(eg_expr x);
EG_API eg_expr eg_cos(eg_expr x);
EG_API eg_expr eg_tan(eg_expr x);
EG_API eg_expr eg_asin(eg_expr x);
EG_API eg_expr eg_acos(eg_expr x);
EG_API eg_expr eg_atan(eg_expr x);
EG_API eg_expr eg_sinh(eg_expr x);
EG_API eg_expr eg_cosh(eg_expr x);
EG_API eg_expr eg_tanh(eg_expr x);
EG_API eg_expr eg_asinh(eg_expr x);
EG_API eg_expr eg_acosh(eg_expr x);
EG_API eg_expr eg_atanh(eg_expr x);

/* docs/numerics.md gives the bounds of these. */
EG_API eg_expr eg_exp(eg_expr x);
EG_API eg_expr eg_log(eg_expr x);
EG_API eg_expr eg_expm1(eg_expr x); /* e^x - 1 */
EG_API eg_expr eg_log1p(eg_expr x); /* log(1 + x) */
EG_API eg_expr eg_sqrt(eg_expr x);
EG_API eg_expr eg_erf(eg_expr x);
EG_API eg_expr eg_lgamma(eg_expr x); /* log |Gamma(x)| */
EG_API eg_expr eg_pow(eg_expr a, eg_expr b);
EG_API eg_expr eg_hypot(eg_expr a, eg_expr b); /* sqrt(a^2 + b^2); the slopes at 0, 0 are 0 */

EG_API eg_expr eg_sigmoid(eg_expr x);
EG_API eg_expr eg_log_sigmoid(eg_expr x);
EG_API eg_expr eg_relu(eg_expr x);             /* the slope at 0 is 0, and a NaN passes */
EG_API eg_expr eg_elu(eg_expr x, float alpha); /* x > 0 ? x : alpha (e^x - 1), for a finite alpha */
EG_API eg_expr eg_selu(eg_expr x);
EG_API eg_expr eg_silu(eg_expr x, float beta); /* x sigmoid(beta x), for a finite beta */
EG_API eg_expr eg_softsign(eg_expr x);         /* x / (1 + |x|) */

/* x times the normal distribution function of x, and its approximation
 * x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2. Both are accurate in the negative tail. */
EG_API eg_expr eg_gelu(eg_expr x);
EG_API eg_expr eg_gelu_tanh(eg_expr x);

EG_API eg_expr eg_neg(eg_expr x);
EG_API eg_expr eg_abs(eg_expr x);  /* the slope at 0 is 0 */
EG_API eg_expr eg_sign(eg_expr x); /* -1 or 1, or else x itself; its gradient is zero */
EG_API eg_expr eg_square(eg_expr x);
EG_API eg_expr eg_cube(eg_expr x);

EG_API eg_expr eg_add_const(eg_expr x, float c); /* x + c */
EG_API eg_expr eg_const_sub(float c, eg_expr x); /* c - x */
EG_API eg_expr eg_mul_const(eg_expr x, float c); /* x * c */
EG_API eg_expr eg_div_const(eg_expr x, float c); /* x / c */

EG_API eg_expr eg_add(eg_expr a, eg_expr b);
EG_API eg_expr eg_sub(eg_expr a, eg_expr b);
EG_API eg_expr eg_mul(eg_expr a, eg_expr b);
EG_API eg_expr eg_div(eg_expr a, eg_expr b);

/* A NaN wins, and a tie goes to b, with all of the gradient. */
EG_API eg_expr eg_minimum(eg_expr a, eg_expr b);
EG_API eg_expr eg_maximum(eg_expr a, eg_expr b);

/* 1 where C's comparison holds, and else 0. Their gradients are zero. */
EG_API eg_expr eg_less(eg_expr a, eg_expr b);
EG_API eg_expr eg_less_equal(eg_expr a, eg_expr b);
EG_API eg_expr eg_greater(eg_expr a, eg_expr b);
EG_API eg_expr eg_greater_equal(eg_expr a, eg_expr b);
EG_API eg_expr eg_equal(eg_expr a, eg_expr b);
EG_API eg_expr eg_not_equal(eg_expr a, eg_expr b);

/* condition != 0 ? a : b. The other one's gradient is exactly zero there. */
EG_API eg_expr eg_where(eg_expr condition, eg_expr a, eg_expr b);

EG_API eg_expr eg_round(eg_expr x, eg_gradient_mode mode);      /* halves go away from zero */
EG_API eg_expr eg_round_even(eg_expr x, eg_gradient_mode mode); /* or to the even neighbour */
EG_API eg_expr eg_ceil(eg_expr x, eg_gradient_mode mode);
EG_API eg_expr eg_floor(eg_expr x, eg_gradient_mode mode);

/* x itself, with its gradient pruned, or multiplied. A factor of -1 reverses the gradient. */
EG_API eg_expr eg_stop_gradient(eg_expr x);
EG_API eg_expr eg_scale_gradient(eg_expr x, float factor);

#endif
