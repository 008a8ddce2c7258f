/* Checking the axes and shapes that a model gives, and small helpers on expressions. */
#include "onnx/importer.h"

int checked_axis(struct call *call, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    (void)refuse(call, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return 0;
}

eg_axes checked_axes(struct call *call, struct integers axes, int rank)
{
    eg_axes checked = {0};
    unsigned seen = 0;
    for (size_t i = 0; i < axes.count && !has_failed(call); i++) {
        const int axis = checked_axis(call, axes.items[i], rank);
        if (axis >= EG_MAX_RANK)
            (void)refuse(call, "a tensor may have at most %d axes", EG_MAX_RANK);
        else if (seen >> axis & 1)
            (void)refuse(call, "axis %d is named twice", axis);
        else {
            seen |= 1U << axis;
            checked.list[checked.count++] = axis;
        }
    }
    return has_failed(call) ? EG_NO_AXES : checked;
}

eg_shape checked_shape(struct call *call, struct integers sizes)
{
    const int64_t most_elements = INT64_C(1) << 56;
    if (sizes.count > EG_MAX_RANK)
        (void)refuse(call, "a tensor may have at most %d axes, not %zu", EG_MAX_RANK, sizes.count);
    int64_t count = 1;
    for (size_t i = 0; i < sizes.count && !has_failed(call); i++) {
        const int64_t size = sizes.items[i];
        if (size < 0 || size > most_elements / count)
            (void)refuse(call, "a size of %" PRId64 " is negative, or too large", size);
        else
            count *= size ? size : 1;
    }
    return has_failed(call) ? EG_SCALAR : eg_shape_from((int)sizes.count, sizes.items);
}

int64_t size_between(eg_shape shape, int first, int end)
{
    int64_t size = 1;
    for (int axis = first; axis < end && axis < shape.rank; axis++)
        size *= shape.sizes[axis];
    return size;
}

static eg_shape with_batch_of(eg_expr x, eg_shape shape)
{
    const eg_shape own = eg_shape_of(x);
    return own.rank < 0 ? shape : eg_batched(shape, own.batch);
}

eg_expr reshape_item(eg_expr x, eg_shape shape)
{
    return eg_reshape(x, with_batch_of(x, shape));
}

eg_expr broadcast_item(eg_expr x, eg_shape shape)
{
    return eg_broadcast(x, with_batch_of(x, shape));
}

eg_expr repeat_each(eg_expr x, int64_t count, int64_t times)
{
    x = broadcast_item(reshape_item(x, EG_SHAPE(count, 1)), EG_SHAPE(count, times));
    /* The product is dense. A map would read the view's short repeats element by element. */
    return eg_mul_const(reshape_item(x, EG_SHAPE(count * times)), 1);
}

eg_expr slice_at(eg_expr x, int axis, int64_t position)
{
    const eg_expr slice = eg_slice(x, axis, position, position + 1, 1);
    eg_shape shape = eg_shape_of(slice);
    if (shape.rank < 0)
        return slice;
    for (int later = axis + 1; later < shape.rank; later++)
        shape.sizes[later - 1] = shape.sizes[later];
    return reshape_item(slice, eg_shape_from(shape.rank - 1, shape.sizes));
}

eg_expr scalar_like(eg_expr x, double value)
{
    const double most = 0x1p62;
    eg_graph *graph = eg_graph_of(x);
    if (!graph)
        return x;
    if (!is_integer(x))
        return eg_constant(graph, EG_SCALAR, (float)value);
    const double clamped = value > most ? most : value > -most ? value : -most;
    return eg_constant_integer(graph, EG_SCALAR, eg_type_of(x), (int64_t)clamped);
}

eg_expr cast_like(eg_expr x, eg_expr like)
{
    return is_integer(like) ? eg_cast(x, eg_type_of(like)) : as_numbers(x);
}

eg_expr clamped(eg_expr x, double low, double high)
{
    return eg_minimum(eg_maximum(x, scalar_like(x, low)), scalar_like(x, high));
}

eg_expr with_rank(eg_expr x, int rank)
{
    const eg_shape given = eg_shape_of(x);
    if (given.rank < 0 || given.rank >= rank)
        return x;
    int64_t sizes[EG_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = axis < rank - given.rank ? 1 : given.sizes[axis - (rank - given.rank)];
    return reshape_item(x, eg_shape_from(rank, sizes));
}

bool stretches_to(eg_shape shape, eg_shape whole)
{
    bool fits = shape.rank <= whole.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++)
        fits = shape.sizes[axis] == 1 ||
               shape.sizes[axis] == whole.sizes[axis + whole.rank - shape.rank];
    return fits;
}
