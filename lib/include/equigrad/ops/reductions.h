/* Ops over whole axes, and over lists of tensors. A reduction removes its axes, and a reduced batch
 * becomes 1. With eg_kept_axes they stay, at size 1: eg_sum(x, eg_kept_axes(EG_AXES(-1))). */
#ifndef EQUIGRAD_OPS_REDUCTIONS_H
#define EQUIGRAD_OPS_REDUCTIONS_H

#include <equigrad/graph.h>

/* The sum of nothing is 0, its mean NaN, and its logsumexp -inf. A mean cannot overflow. The
 * gradient of logsumexp is the softmax, infinities included. */
EG_API eg_expr eg_sum(eg_expr x, eg_axes axes);
EG_API eg_expr eg_mean(eg_expr x, eg_axes axes);
EG_API eg_expr eg_moment(eg_expr x, eg_axes axes, int order); /* the mean of x^order; order >= 1 */
EG_API eg_expr eg_logsumexp(eg_expr x, eg_axes axes);

/* The population standard deviation, which divides by the count. Where it is 0, so is its
 * gradient. */
EG_API eg_expr eg_std(eg_expr x, eg_axes axes);

/* A NaN wins, and a zero comes out as +0. The first extreme gets all of the gradient. The axes must
 * not be empty. */
EG_API eg_expr eg_min(eg_expr x, eg_axes axes);
EG_API eg_expr eg_max(eg_expr x, eg_axes axes);

/* The norms are of each item. Where the norm is 0, so is its gradient. Like std, l2_norm is right
 * even where the squares would overflow or underflow. */
EG_API eg_expr eg_squared_norm(eg_expr x);
EG_API eg_expr eg_l2_norm(eg_expr x);

/* One-hot along `axis`, shaped like x. Marks the first NaN, or else the first maximum. */
EG_API eg_expr eg_argmax(eg_expr x, int axis, eg_gradient_mode mode);

/* The inclusive running sum along `axis`. On non-negative input it never decreases. */
EG_API eg_expr eg_cumsum(eg_expr x, int axis);

/* The product, and the inclusive running product, of numbers or integers. The product of nothing is
 * 1, and a zero comes out as +0. Gradients divide by nothing, so they are right at zeros. */
EG_API eg_expr eg_prod(eg_expr x, eg_axes axes);
EG_API eg_expr eg_cumprod(eg_expr x, int axis);

/* Element by element over one or more tensors, which broadcast. They add in the pairwise order of
 * eg_sum. Of equal maxima, the last gets the gradient, as in eg_maximum. */
EG_API eg_expr eg_add_n(const eg_expr *xs, size_t n);
EG_API eg_expr eg_mean_n(const eg_expr *xs, size_t n);
EG_API eg_expr eg_maximum_n(const eg_expr *xs, size_t n);
EG_API eg_expr eg_logsumexp_n(const eg_expr *xs, size_t n);

#endif
