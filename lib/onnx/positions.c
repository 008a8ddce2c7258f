/* Lists of positions, and the shapes that go with them. */
#include "onnx/positions.h"

eg_expr counting(struct call *call, int64_t count, int trailing)
{
    enum { LONGEST_LIST = 1 << 28 };
    if (count < 0 || count > LONGEST_LIST)
        return refuse(call, "a size of %" PRId64 " is not from 0 to %d", count, LONGEST_LIST);
    eg_shape shape = EG_SHAPE(count);
    while (shape.rank <= trailing && shape.rank < EG_MAX_RANK)
        shape.sizes[shape.rank++] = 1;
    return reshape_item(eg_arange_indices(call->graph, 0, (int32_t)count, 1), shape);
}

eg_expr listed_indices(struct call *call, eg_shape shape, const int64_t *items)
{
    const size_t count = eg_shape_count(shape);
    int32_t *narrow = scratch(call, (int64_t)count, sizeof *narrow);
    if (has_failed(call))
        return (eg_expr){0};
    for (size_t i = 0; i < count; i++) {
        if (items[i] > INT32_MAX)
            return refuse(call, "index %" PRId64 " is over the limit of %d", items[i], INT32_MAX);
        narrow[i] = (int32_t)items[i];
    }
    return eg_input_indices(call->graph, shape, narrow);
}

eg_expr filled_like(eg_expr like, eg_shape shape, double value)
{
    return eg_broadcast(scalar_like(like, value), shape);
}

eg_shape spliced(struct call *call, eg_shape shape, int first, int end, eg_shape inner)
{
    if (shape.rank < 0 || inner.rank < 0)
        return EG_SCALAR;
    if (first + inner.rank + shape.rank - end > EG_MAX_RANK) {
        (void)refuse(call, "the result would have more than %d axes", EG_MAX_RANK);
        return EG_SCALAR;
    }
    int64_t sizes[EG_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < first; axis++)
        sizes[rank++] = shape.sizes[axis];
    for (int axis = 0; axis < inner.rank; axis++)
        sizes[rank++] = inner.sizes[axis];
    for (int axis = end; axis < shape.rank; axis++)
        sizes[rank++] = shape.sizes[axis];
    return eg_batched(eg_shape_from(rank, sizes), shape.batch);
}

eg_expr with_new_axis(struct call *call, eg_expr x, int axis)
{
    return reshape_item(x, spliced(call, eg_shape_of(x), axis, axis, EG_SHAPE(1)));
}

/* Without a sign, adding the size makes an index smaller only if it is from -size to -1. */
eg_expr from_start(eg_expr indices, int64_t size)
{
    const bool is_wide = size > INT32_MAX || eg_type_of(indices) == EG_INT64;
    const eg_expr given = eg_cast(indices, is_wide ? EG_UINT64 : EG_UINT32);
    const eg_expr wrapped = eg_add(given, scalar_like(given, (double)size));
    return eg_cast(eg_minimum(given, wrapped), is_wide ? EG_INT64 : EG_INT32);
}
