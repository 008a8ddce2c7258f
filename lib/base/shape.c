/* Shapes and sets of axes. */
#include "base/shape.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

/* The limit keeps a count of bytes, rounded up, within 63 bits. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

/* Constructors cannot fail, so they leave these in `rank` or `count` for the check to find. */
enum { NULL_LIST = INT_MIN, ITEM_AXES = -1, ALL_AXES = -2 };

/* eg_kept_axes adds this to a valid `count`, since the struct's size is part of the ABI. */
enum { KEPT = -64 };

/* An initialiser that leaves out the batch sets it to 0, and the unused sizes too. The library's
 * own shapes have this marker as their last size, and a batch of 0 is accepted only with it. */
#define BATCH_IS_SET INT64_MIN

/* A shape of the highest rank has no unused size for the marker. Its batch of 0 is accepted once
 * the library has made such a shape itself. */
static atomic_bool has_made_full_empty_batch;

void shape_mark(eg_shape *shape)
{
    if (shape->rank < EG_MAX_RANK)
        shape->sizes[EG_MAX_RANK - 1] = BATCH_IS_SET;
    else if (shape->batch == 0)
        has_made_full_empty_batch = true;
}

static bool is_marked(const eg_shape *shape)
{
    return shape->rank < EG_MAX_RANK ? shape->sizes[EG_MAX_RANK - 1] == BATCH_IS_SET
                                     : has_made_full_empty_batch;
}

eg_shape eg_shape_from(int rank, const int64_t *sizes)
{
    eg_shape shape = {.rank = rank > 0 && !sizes ? NULL_LIST : rank,
                      .batch = 1,
                      .sizes[EG_MAX_RANK - 1] = BATCH_IS_SET};
    if (sizes && rank > 0 && rank <= EG_MAX_RANK)
        memcpy(shape.sizes, sizes, (size_t)rank * sizeof *sizes);
    return shape;
}

eg_shape eg_batched(eg_shape shape, int64_t batch)
{
    shape.batch = batch;
    shape_mark(&shape);
    return shape;
}

size_t eg_shape_count(eg_shape shape)
{
    return shape_check(&shape) == EG_OK ? (size_t)shape_count(&shape) : 0;
}

bool eg_shape_equal(eg_shape a, eg_shape b)
{
    return a.rank == b.rank && a.rank >= 0 && a.rank <= EG_MAX_RANK && a.batch == b.batch &&
           memcmp(a.sizes, b.sizes, (size_t)a.rank * sizeof *a.sizes) == 0;
}

eg_axes eg_axes_from(size_t count, const int *axes)
{
    if (count > 0 && !axes)
        return (eg_axes){.count = NULL_LIST};
    eg_axes set = {.count = count > INT_MAX ? INT_MAX : (int)count};
    if (count > 0 && count <= EG_MAX_RANK + 1)
        memcpy(set.list, axes, count * sizeof *axes);
    return set;
}

eg_axes eg_every_axis(bool with_batch)
{
    return (eg_axes){.count = with_batch ? ALL_AXES : ITEM_AXES};
}

eg_axes eg_kept_axes(eg_axes axes)
{
    if (axes.count >= ALL_AXES && axes.count <= EG_MAX_RANK + 1)
        axes.count += KEPT;
    return axes;
}

bool axes_are_kept(const eg_axes *axes)
{
    return axes->count >= KEPT + ALL_AXES && axes->count <= KEPT + EG_MAX_RANK + 1;
}

eg_short_text eg_shape_text(eg_shape shape)
{
    if (shape.rank < 0 || shape.rank > EG_MAX_RANK)
        return (eg_short_text){"(no shape)"};
    eg_short_text text = {"{"};
    char *end = text.chars + 1;
    for (int axis = 0; axis < shape.rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? "," : "", shape.sizes[axis]);
    *end++ = '}';
    if (shape.batch != 1)
        (void)sprintf(end, " batch %" PRId64, shape.batch);
    return text;
}

eg_status shape_check(const eg_shape *shape)
{
    if (shape->rank == NULL_LIST)
        return FAIL(EG_INVALID_ARGUMENT, "shape was made from NULL sizes");
    if (shape->rank < 0 || shape->rank > EG_MAX_RANK)
        return FAIL(EG_INVALID_ARGUMENT, "shape has rank %d, outside 0 to %d", shape->rank,
                    EG_MAX_RANK);

    /* An empty axis counts as 1, since a sum over it leaves the others. */
    int64_t count = 1;
    for (int dim = 0; dim <= shape->rank; dim++) {
        int64_t size = dim_size(shape, dim);
        if (size < 0)
            return FAIL(EG_INVALID_ARGUMENT, "shape %s has a negative %s", SHAPE_TEXT(shape),
                        dim == 0 ? "batch" : "size");
        if (__builtin_mul_overflow(count, size ? size : 1, &count) || count > MAX_ELEMENTS)
            return FAIL(EG_INVALID_ARGUMENT,
                        "shape %s is too large: its size overflows the limit of 2^56 elements",
                        SHAPE_TEXT(shape));
    }
    return EG_OK;
}

eg_status shape_check_given(const eg_shape *shape)
{
    TRY(shape_check(shape));
    if (shape->batch == 0 && !is_marked(shape))
        return FAIL(EG_INVALID_ARGUMENT,
                    "shape %s was written without its batch; use EG_SHAPE or set .batch = 1, or "
                    "for an empty batch use eg_batched(shape, 0)",
                    eg_shape_text(eg_batched(*shape, 1)).chars);
    return EG_OK;
}

int64_t shape_count(const eg_shape *shape)
{
    int64_t count = shape->batch;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->sizes[axis];
    return count;
}

/* The size that `part` brings to a dimension of a broadcast of the given rank. */
static int64_t aligned_size(const eg_shape *part, int rank, int dim)
{
    int axis = dim - 1 - (rank - part->rank);
    return dim == 0 ? part->batch : axis < 0 ? 1 : part->sizes[axis];
}

eg_status shape_broadcast(const eg_shape *a, const eg_shape *b, eg_shape *result)
{
    *result = (eg_shape){.rank = a->rank > b->rank ? a->rank : b->rank};
    for (int dim = 0; dim <= result->rank; dim++) {
        int64_t from_a = aligned_size(a, result->rank, dim);
        int64_t from_b = aligned_size(b, result->rank, dim);
        if (from_a != from_b && from_a != 1 && from_b != 1)
            return FAIL(EG_INVALID_ARGUMENT, "%s %" PRId64 " and %" PRId64 " do not broadcast",
                        dim == 0 ? "batches" : "sizes", from_a, from_b);
        set_dim_size(result, dim, from_a == 1 ? from_b : from_a);
    }
    if (result->batch == 0)
        shape_mark(result);
    return shape_check(result);
}

dim_set shape_broadcast_dims(const eg_shape *part, const eg_shape *whole)
{
    dim_set dims = 0;
    for (int dim = 0; dim <= whole->rank; dim++)
        if (aligned_size(part, whole->rank, dim) != dim_size(whole, dim))
            dims |= dim_bit(dim);
    return dims;
}

eg_shape shape_without(const eg_shape *shape, dim_set dims)
{
    eg_shape result = {.batch = dims & dim_bit(0) ? 1 : shape->batch};
    for (int dim = 1; dim <= shape->rank; dim++)
        if (!(dims & dim_bit(dim)))
            result.sizes[result.rank++] = dim_size(shape, dim);
    shape_mark(&result);
    return result;
}

eg_shape shape_flattened(const eg_shape *shape, dim_set dims)
{
    eg_shape result = *shape;
    for (int dim = 0; dim <= shape->rank; dim++)
        if (dims & dim_bit(dim))
            set_dim_size(&result, dim, 1);
    return result;
}

eg_shape shape_inserted(const eg_shape *shape, int dim, int64_t size)
{
    eg_shape result = {.rank = shape->rank + 1};
    for (int to = 0; to <= result.rank; to++)
        set_dim_size(&result, to, to == dim ? size : dim_size(shape, to - (to > dim)));
    shape_mark(&result);
    return result;
}

eg_status shape_find_axis(const eg_shape *shape, int axis, dim_set *dim)
{
    if (axis != EG_BATCH_AXIS && (axis < -shape->rank || axis >= shape->rank))
        return FAIL(EG_INVALID_ARGUMENT, "axis %d is out of range for shape %s", axis,
                    SHAPE_TEXT(shape));
    *dim = dim_bit(axis == EG_BATCH_AXIS ? 0 : 1 + (axis < 0 ? axis + shape->rank : axis));
    return EG_OK;
}

eg_status shape_find_axes(const eg_shape *shape, const eg_axes *axes, dim_set *dims)
{
    if (axes->count == ITEM_AXES || axes->count == ALL_AXES) {
        *dims = (dim_set)(dim_bit(shape->rank + 1) - (axes->count == ALL_AXES ? 1 : 2));
        return EG_OK;
    }
    if (axes_are_kept(axes))
        return FAIL(EG_INVALID_ARGUMENT, "the axes are from eg_kept_axes, which is for reductions");
    if (axes->count == NULL_LIST)
        return FAIL(EG_INVALID_ARGUMENT, "axes were made from a NULL list");
    if (axes->count < 0 || axes->count > EG_MAX_RANK + 1)
        return FAIL(EG_INVALID_ARGUMENT, "%d axes are listed for shape %s", axes->count,
                    SHAPE_TEXT(shape));
    *dims = 0;
    for (int i = 0; i < axes->count; i++) {
        dim_set dim;
        TRY(shape_find_axis(shape, axes->list[i], &dim));
        if (*dims & dim && dim == dim_bit(0))
            return FAIL(EG_INVALID_ARGUMENT, "the batch axis is listed twice for shape %s",
                        SHAPE_TEXT(shape));
        if (*dims & dim)
            return FAIL(EG_INVALID_ARGUMENT, "axis %d is listed twice for shape %s", axes->list[i],
                        SHAPE_TEXT(shape));
        *dims |= dim;
    }
    return EG_OK;
}

eg_status shape_find_reduced_axes(const eg_shape *shape, const eg_axes *axes, dim_set *dims)
{
    if (!axes_are_kept(axes))
        return shape_find_axes(shape, axes, dims);
    eg_axes plain = *axes;
    plain.count -= KEPT;
    return shape_find_axes(shape, &plain, dims);
}

eg_status shape_check_array(const eg_shape *shape, const char *name, const void *array,
                            size_t count)
{
    int64_t held = shape_count(shape);
    if (count != (size_t)held)
        return FAIL(EG_INVALID_ARGUMENT, "count is %zu, but shape %s holds %" PRId64, count,
                    SHAPE_TEXT(shape), held);
    if (!array && count > 0)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL, for shape %s", name, SHAPE_TEXT(shape));
    return EG_OK;
}

eg_status shape_list_axes(const eg_shape *shape, const eg_axes *axes, int *dims, int *count)
{
    dim_set rest;
    TRY(shape_find_axes(shape, axes, &rest));
    for (*count = 0; rest; ++*count) {
        dim_set dim = dim_bit(only_dim(rest));
        if (axes->count > 0)
            TRY(shape_find_axis(shape, axes->list[*count], &dim));
        dims[*count] = only_dim(dim);
        rest ^= dim;
    }
    return EG_OK;
}
