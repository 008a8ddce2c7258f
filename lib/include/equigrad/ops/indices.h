/* Ops that take indices, of any integer type, or give them as EG_INT32. An index counts from 0 and
 * is never negative; one out of range is an error that names the op and the index. Indices have no
 * gradient. */
#ifndef EQUIGRAD_OPS_INDICES_H
#define EQUIGRAD_OPS_INDICES_H

#include <equigrad/graph.h>

/* The indices' axes take the place of `axis`, and their batch broadcasts with x's. So a table
 * {words, size} gives one embedding for each index. For the batch axis, the indices are one
 * unbatched number or list, which becomes the batch. */
EG_API eg_expr eg_take(eg_expr x, int axis, eg_expr indices);

/* Takes one element from each line along `axis`, which is removed. The indices broadcast with
 * what remains: a scalar takes a whole slice, and a batch of scalars one slice for each item. */
EG_API eg_expr eg_pick(eg_expr x, int axis, eg_expr indices);

/* Takes several elements from each line. The indices have x's rank, and broadcast on the other
 * axes. */
EG_API eg_expr eg_take_along(eg_expr x, int axis, eg_expr indices);

/* How an update meets the element at its index. Of several at one index, the last replaces, and the
 * last of equal extremes gets the gradient. docs/numerics.md orders the sums and the products. */
typedef enum eg_scatter_mode {
    EG_SCATTER_REPLACE = 0,
    EG_SCATTER_ADD = 1,
    EG_SCATTER_MULTIPLY = 2,
    EG_SCATTER_MAX = 3,
    EG_SCATTER_MIN = 4
} eg_scatter_mode;

/* x, with updates at the elements that eg_take_along would take. The updates have x's type, of
 * numbers or integers, and broadcast with what it would give. */
EG_API eg_expr eg_scatter(eg_expr x, int axis, eg_expr indices, eg_expr updates,
                          eg_scatter_mode mode);

/* The same at the slices that eg_take would take, to whose shape the updates broadcast. */
EG_API eg_expr eg_scatter_slices(eg_expr x, int axis, eg_expr indices, eg_expr updates,
                                 eg_scatter_mode mode);

/* The index at which eg_argmax has its 1. Removes `axis`, which must not be empty. */
EG_API eg_expr eg_argmax_index(eg_expr x, int axis);

/* The indices of the k largest elements along `axis`, the largest first. NaNs come before all,
 * and the first of equals before the others. */
EG_API eg_expr eg_top_indices(eg_expr x, int axis, int64_t k);

/* Converts each index to the nearest float. */
EG_API eg_expr eg_to_float(eg_expr indices);

#endif
