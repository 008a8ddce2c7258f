/* Distributions from scores. Those without an `axis` work along the last. A score of -inf gets no
 * weight and no gradient. */
#ifndef EQUIGRAD_OPS_SOFTMAX_H
#define EQUIGRAD_OPS_SOFTMAX_H

#include <equigrad/graph.h>

EG_API eg_expr eg_softmax(eg_expr x, int axis);
EG_API eg_expr eg_log_softmax(eg_expr x, int axis);

/* Normalises over the listed positions; the others are -inf, with a zero gradient. `allowed` is a
 * list of indices, or a batch of lists. */
EG_API eg_expr eg_restricted_log_softmax(eg_expr x, eg_expr allowed);

/* The distribution nearest to x, which has exact zeros. */
EG_API eg_expr eg_sparsemax(eg_expr x);

/* The softmax with each probability at most its bound. */
EG_API eg_expr eg_constrained_softmax(eg_expr x, eg_expr bounds);

#endif
