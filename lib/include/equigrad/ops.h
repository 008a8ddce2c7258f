/* The operations. Each works at any rank and batch size, on every backend, and has gradients of
 * every order. */
#ifndef EQUIGRAD_OPS_H
#define EQUIGRAD_OPS_H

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

EG_API eg_expr eg_add_const(eg_expr x, float c); /* x + c */
EG_API eg_expr eg_const_sub(float c, eg_expr x); /* c - x */
EG_API eg_expr eg_mul_const(eg_expr x, float c); /* x * c */

/* Axes broadcast as in NumPy, and a batch of 1 stretches to any other. */
EG_API eg_expr eg_add(eg_expr a, eg_expr b);
EG_API eg_expr eg_sub(eg_expr a, eg_expr b);
EG_API eg_expr eg_mul(eg_expr a, eg_expr b);
EG_API eg_expr eg_div(eg_expr a, eg_expr b);

/* The gradient of a step function. */
typedef enum eg_gradient_mode {
    EG_ZERO_GRADIENT = 0,   /* the path is pruned: exactly zero, even beside infinities */
    EG_STRAIGHT_THROUGH = 1 /* the gradient passes unchanged */
} eg_gradient_mode;

EG_API eg_expr eg_round(eg_expr x, eg_gradient_mode mode); /* halves go away from zero */
EG_API eg_expr eg_ceil(eg_expr x, eg_gradient_mode mode);
EG_API eg_expr eg_floor(eg_expr x, eg_gradient_mode mode);

/* One-hot along `axis`, shaped like x. Marks the first NaN, or else the first maximum. */
EG_API eg_expr eg_argmax(eg_expr x, int axis, eg_gradient_mode mode);

/* The inclusive running sum along `axis`. On non-negative input it never decreases. */
EG_API eg_expr eg_cumsum(eg_expr x, int axis);

/* Sums over `axes` and removes them; a summed batch becomes 1. The sum of nothing is 0. */
EG_API eg_expr eg_sum(eg_expr x, eg_axes axes);

#endif
