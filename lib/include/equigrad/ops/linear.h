/* Linear algebra. A batch of 1 broadcasts to any other. A NULL `bias` is none. */
#ifndef EQUIGRAD_OPS_LINEAR_H
#define EQUIGRAD_OPS_LINEAR_H

#include <equigrad/graph.h>

/* As in NumPy: {m,k} by {k,n} gives {m,n}, a vector stands for a row on the left and a column on
 * the right, and further leading axes broadcast. An operand that eg_transpose made is read in
 * place. */
EG_API eg_expr eg_matmul(eg_expr a, eg_expr b);

/* bias + W1 x1 + W2 x2 ..., from terms = {bias, W1, x1, W2, x2, ...}. Up to 256 pairs are added in
 * that order; more are added so that the sum does not drift. */
EG_API eg_expr eg_affine(const eg_expr *terms, size_t n);

/* The sum of a * b over each item. The items have one shape. */
EG_API eg_expr eg_dot(eg_expr a, eg_expr b);

/* y[i,j] = sum over k of a[i,j,k] v[k], and y[i] = sum over j and k of a[i,j,k] u[k] v[j].
 * Further axes of a come first, and are kept. `bias` broadcasts with the result. */
EG_API eg_expr eg_contract3d_1d(eg_expr a, eg_expr v, const eg_expr *bias);
EG_API eg_expr eg_contract3d_1d_1d(eg_expr a, eg_expr u, eg_expr v, const eg_expr *bias);

/* These work on the square matrices in the last two axes. The logdet is NaN if the determinant is
 * negative, with the gradient of log |det|. If it is exactly 0, the logdet is -inf, and the inverse
 * and every gradient are all NaN. The host computes these, so they wait for the device. */
EG_API eg_expr eg_inverse(eg_expr a);
EG_API eg_expr eg_det(eg_expr a);
EG_API eg_expr eg_logdet(eg_expr a);

#endif
