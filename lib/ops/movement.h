/* The movement ops, as other ops use them: reshape, slice, transpose and concat. The expressions
 * here are untagged. */
#ifndef EG_OPS_MOVEMENT_H
#define EG_OPS_MOVEMENT_H

#include "graph/graph.h"

/* Reshapes x to a valid shape of the same count. An error expression passes on. */
eg_expr reshape_to(eg_expr x, const eg_shape *shape);
bool is_reshape(const struct node *node);

/* Slices `count` positions along one dimension of x, which is live. The positions must exist, and
 * `step` may be negative. */
eg_expr slice_of(eg_expr x, dim_set dim, int64_t start, int64_t count, int64_t step);

/* Whether x, which is live, is another tensor with its last two axes swapped. */
bool is_matrix_transpose(eg_expr x, eg_expr *original);

extern const struct op concat_op;

#endif
