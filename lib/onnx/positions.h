/* Lists of positions, and cuts along an axis, which several families need. */
#ifndef EG_ONNX_POSITIONS_H
#define EG_ONNX_POSITIONS_H

#include "onnx/importer.h"

/* The indices from 0 up to `count`, along the first of `trailing` + 1 axes. */
eg_expr counting(struct call *call, int64_t count, int trailing);

/* Indices from a list on the host, whose items are in range. */
eg_expr listed_indices(struct call *call, eg_shape shape, const int64_t *items);

/* A tensor of one value, with the type of `like`. */
eg_expr filled_like(eg_expr like, eg_shape shape, double value);

/* x with a new axis of size 1, which the result has at `axis`. */
eg_expr with_new_axis(struct call *call, eg_expr x, int axis);

/* `shape` with the sizes of `inner` in the place of its axes from `first` up to `end`. */
eg_shape spliced(struct call *call, eg_shape shape, int first, int end, eg_shape inner);

static inline eg_shape resized(eg_shape shape, int axis, int64_t size)
{
    shape.sizes[axis] = size;
    return shape;
}

static inline eg_expr range_along(eg_expr x, int axis, int64_t start, int64_t stop)
{
    return eg_slice(x, axis, start, stop, 1);
}

static inline eg_expr reversed_along(eg_expr x, int axis)
{
    return eg_slice(x, axis, eg_shape_of(x).sizes[axis] - 1, -1, -1);
}

static inline eg_expr joined(eg_expr first, eg_expr second, int axis)
{
    return eg_concat((eg_expr[]){first, second}, 2, axis);
}

/* Counts negative indices from the end. One that is out of range stays as it is, for the message.
 */
eg_expr from_start(eg_expr indices, int64_t size);

#endif
