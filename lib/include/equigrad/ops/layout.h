/* Ops that move elements. They work on integers as well as on numbers. With nothing to do,
 * eg_reshape, eg_broadcast and eg_concat return x itself, whose gradient counts its other uses. */
#ifndef EQUIGRAD_OPS_LAYOUT_H
#define EQUIGRAD_OPS_LAYOUT_H

#include <equigrad/graph.h>

/* The same elements in the same order. A shape that holds one item keeps x's batch. One size may
 * be -1, for whatever fits: in one item, or in all of x if the shape has a batch other than 1. */
EG_API eg_expr eg_reshape(eg_expr x, eg_shape shape);

/* Broadcasts x to `shape`. */
EG_API eg_expr eg_broadcast(eg_expr x, eg_shape shape);

/* The result's axis i is x's axis order[i]. If `order` names the batch too, its first entry becomes
 * the result's batch. */
EG_API eg_expr eg_transpose(eg_expr x, eg_axes order);

/* Positions start, start + step and so on, short of stop. If step is positive, 0 <= start <= stop
 * <= size. If it is negative, -1 <= stop <= start < size, so (size - 1, -1, -1) reverses the axis.
 */
EG_API eg_expr eg_slice(eg_expr x, int axis, int64_t start, int64_t stop, int64_t step);

/* Joins along an axis, or along a new one that the result has at `axis`. The other axes are equal,
 * and a batch of 1 broadcasts unless the batches are what is joined. */
EG_API eg_expr eg_concat(const eg_expr *xs, size_t n, int axis);
EG_API eg_expr eg_stack(const eg_expr *xs, size_t n, int axis);

#endif
