/* The records of ops/layout.h, ops/indices.h and ops/constants.h. */
#include "records.h"

static eg_expr call_with_shape(const struct call *call)
{
    return call->op->callee.with_shape(call->x[0], call->with->shape);
}

static eg_expr call_list_along(const struct call *call)
{
    return call->op->callee.list_along(call->x, call->count, call->with->axis);
}

static eg_expr call_indexed_along(const struct call *call)
{
    return call->op->callee.indexed_along(call->x[0], call->with->axis, indices_of(call));
}

static eg_expr slice(const struct call *call)
{
    const struct attributes *with = call->with;
    return eg_slice(call->x[0], with->axis, with->start, with->stop, with->step);
}

static eg_expr top_indices(const struct call *call)
{
    return eg_top_indices(call->x[0], call->with->axis, call->with->n);
}

static eg_expr scatter(const struct call *call)
{
    return eg_scatter(call->x[0], call->with->axis, indices_of(call), call->x[1],
                      (eg_scatter_mode)call->with->scatter_mode);
}

static eg_expr scatter_slices(const struct call *call)
{
    return eg_scatter_slices(call->x[0], call->with->axis, indices_of(call), call->x[1],
                             (eg_scatter_mode)call->with->scatter_mode);
}

static eg_expr constant(const struct call *call)
{
    return eg_constant(call->graph, call->with->shape, call->with->c);
}

static eg_expr arange(const struct call *call)
{
    return eg_arange(call->graph, call->with->c, call->with->d, call->with->e);
}

static eg_expr arange_indices(const struct call *call)
{
    const struct attributes *with = call->with;
    return eg_arange_indices(call->graph, as_int32(with->start), as_int32(with->stop),
                             as_int32(with->step));
}

static eg_expr one_hot(const struct call *call)
{
    return eg_one_hot(indices_of(call), call->with->n);
}

static eg_expr sparse(const struct call *call)
{
    return eg_sparse(call->with->shape, indices_of(call), call->x[0], call->with->c);
}

/* Two neighbouring axes merge, or else the batch becomes an axis. */
static void draw_reshape(struct draw *draw)
{
    eg_shape *shape = &draw->with.shape;
    if (shape->rank < 2) {
        *shape = EG_SHAPE(shape->rank ? shape->sizes[0] : 1, shape->batch);
        return;
    }
    int axis = (int)draw_between(draw, 1, shape->rank - 1);
    shape->sizes[axis - 1] *= shape->sizes[axis];
    *shape = shape_without(*shape, axis);
    if (one_in(draw->random, 2))
        shape->batch = 1;
}

static void draw_stretch(struct draw *draw)
{
    eg_shape x = draw->shapes[0];
    draw->with.shape =
        eg_batched(*need_rank(draw, x.rank + (x.rank < 3), EG_MAX_RANK), draw->batch);
    draw->shapes[0] = x;
    for (int axis = -x.rank; axis < 0; axis++)
        if (*size_along(&x, axis) == 1)
            *size_along(&draw->with.shape, axis) = draw_between(draw, 0, 3);
}

static void draw_transpose(struct draw *draw)
{
    int rank = draw->shapes[0].rank;
    eg_axes *order = &draw->with.axes;
    order->count = rank + one_in(draw->random, 4);
    for (int i = 0; i < order->count; i++) {
        int other = (int)draw_between(draw, 0, i);
        order->list[i] = order->list[other];
        order->list[other] = draw_axis(draw, i, rank);
    }
}

static void draw_slice(struct draw *draw)
{
    int64_t size = *size_along(&draw->shapes[0], draw->with.axis);
    draw->with.start = draw_between(draw, 0, size / 2);
    draw->with.stop = draw_between(draw, (draw->with.start + size + 1) / 2, size);
}

static void draw_concat(struct draw *draw)
{
    draw_alike(draw);
    for (int i = 1; i < draw->count; i++)
        if (one_in(draw->random, 2))
            *size_along(&draw->shapes[i], draw->with.axis) = draw_between(draw, 0, 3);
}

static void draw_stack(struct draw *draw)
{
    int rank = need_rank(draw, 0, EG_MAX_RANK - 1)->rank + 1;
    draw->with.axis = draw_axis(draw, (int)draw_between(draw, 0, rank - 1), rank);
    draw_alike(draw);
}

/* Returns the size of the axis that is indexed. */
static int64_t draw_indexed(struct draw *draw)
{
    int64_t *size = size_along(&draw->shapes[0], draw->with.axis);
    clamp_size(size, 1, INT64_MAX);
    if (draw->with.axis == EG_BATCH_AXIS)
        draw->batch = 1;
    return *size;
}

static void draw_take(struct draw *draw)
{
    int64_t size = draw_indexed(draw);
    bool is_list = draw->with.axis == EG_BATCH_AXIS || draw->shapes[0].rank == EG_MAX_RANK;
    eg_shape shape = {(int)draw_between(draw, 0, is_list ? 1 : 2), 1, {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = draw_between(draw, axis, 5);
    draw_indices(draw, draw_batch(draw, shape), size);
}

static void draw_pick(struct draw *draw)
{
    int64_t size = draw_indexed(draw);
    eg_shape lines = shape_without(draw->shapes[0], draw->with.axis);
    draw_indices(draw, draw_broadcastable(draw, lines), size);
}

static void draw_take_along(struct draw *draw)
{
    int64_t size = draw_indexed(draw);
    eg_shape shape = draw_batch(draw, draw->shapes[0]);
    for (int axis = 0; axis < shape.rank; axis++)
        if (one_in(draw->random, 4))
            shape.sizes[axis] = 1;
    *size_along(&shape, draw->with.axis) = draw_between(draw, 1, 4);
    draw_indices(draw, shape, size);
}

static void draw_scatter(struct draw *draw)
{
    const int axis = draw->with.axis;
    draw_take_along(draw);
    draw->shapes[1] = draw_batch(draw, draw->shapes[0]);
    *size_along(&draw->shapes[1], axis) = *size_along(&draw->with.indices.shape, axis);
}

static void draw_scatter_slices(struct draw *draw)
{
    const int64_t size = draw_indexed(draw), count = draw_between(draw, 0, 11);
    draw_indices(draw, draw_batch(draw, EG_SHAPE(count)), size);
    draw->shapes[1] = draw_batch(draw, draw->shapes[0]);
    *size_along(&draw->shapes[1], draw->with.axis) = count;
    draw->shapes[1] = eg_batched(draw->shapes[1], draw->shapes[1].batch);
}

static void draw_any_indices(struct draw *draw)
{
    draw_indices(draw, draw->shapes[0], INT64_C(1) << draw_between(draw, 3, 31));
}

static void draw_arange_indices(struct draw *draw)
{
    draw->with.start = draw_between(draw, -20, 20);
    draw->with.stop = draw_between(draw, -20, 600);
    if (draw->with.stop < draw->with.start)
        draw->with.step *= -1;
}

static void draw_one_hot(struct draw *draw)
{
    draw_indices(draw, *need_rank(draw, 0, EG_MAX_RANK - 1), draw->with.n);
}

static void draw_sparse(struct draw *draw)
{
    draw->with.shape = eg_batched(EG_SHAPE(2, draw_between(draw, 1, 9)), 2);
    draw_indices(draw, draw->shapes[0], (int64_t)eg_shape_count(draw->with.shape));
}

/* clang-format off */
#define TO_SHAPE(function) \
    {1, 1, call_with_shape, .with_shape = (function)}, {WITH_SHAPE, WITH_BATCH}
#define JOINING(function) \
    {1, MAX_INPUTS, call_list_along, .list_along = (function)}, {WITH_AXIS_OR_0}
#define INDEXED(function, id) \
    {1, 1, call_indexed_along, .indexed_along = (function)}, {WITH_AXIS_OR_0, id}

static const struct op_record records[] = {
    {"reshape", TO_SHAPE(eg_reshape), draw_reshape, {-4, 4}, SELECTS},
    {"broadcast", TO_SHAPE(eg_broadcast), draw_stretch, {-4, 4}, SELECTS},
    {"transpose", OVER(eg_transpose), {WITH_ORDER}, draw_transpose, {-4, 4}, SELECTS,
     .sample = sample_transposes},
    {"slice", ADAPTED(1, 1, slice), {WITH_AXIS_OR_0, WITH_START, WITH_STOP, WITH_STEP}, draw_slice,
     {-4, 4}, SELECTS},
    {"concat", JOINING(eg_concat), draw_concat, {-4, 4}, SELECTS},
    {"stack", JOINING(eg_stack), draw_stack, {-4, 4}, SELECTS},

    {"take", INDEXED(eg_take, WITH_INDEX_LIST), draw_take, {-4, 4}, SELECTS,
     .sample = sample_gathers},
    {"pick", INDEXED(eg_pick, WITH_INDEX_PER_ITEM), draw_pick, {-4, 4}, SELECTS},
    {"take_along", INDEXED(eg_take_along, WITH_INDEX_LIST), draw_take_along, {-4, 4}, SELECTS},
    {"scatter", ADAPTED(2, 2, scatter), {WITH_AXIS_OR_0, WITH_INDEX_LIST, WITH_SCATTER_MODE},
     draw_scatter, {-2, 2}, COMPOSITE},
    {"scatter_slices", ADAPTED(2, 2, scatter_slices),
     {WITH_AXIS_OR_0, WITH_INDEX_LIST, WITH_SCATTER_MODE}, draw_scatter_slices, {-2, 2}, COMPOSITE},
    {"argmax_index", ALONG(eg_argmax_index), {WITH_AXIS_OR_0}, draw_nonempty, {-4, 4}, SELECTS,
     .slope = ZERO},
    {"top_indices", ADAPTED(1, 1, top_indices), {WITH_AXIS_OR_0, WITH_K}, draw_top, {-4, 4},
     SELECTS, .slope = ZERO, .sample = sample_sorts},
    {"to_float", ADAPTED(0, 0, indices_of), {WITH_INDEX_LIST}, draw_any_indices,
     .value = BOUND(RESULT, 0.5F)},

    {"constant", ADAPTED(0, 0, constant), {WITH_SHAPE, WITH_BATCH, WITH_VALUE},
     .value = BOUND(RESULT, 0)},
    {"arange", ADAPTED(0, 0, arange), {WITH_REAL_START, WITH_REAL_STOP, WITH_REAL_STEP},
     .value = BOUND(RESULT, 0.5F)},
    {"arange_indices", ADAPTED(0, 0, arange_indices), {WITH_START, WITH_STOP, WITH_STEP},
     draw_arange_indices, .value = BOUND(RESULT, 0.5F)},
    {"one_hot", ADAPTED(0, 0, one_hot), {WITH_INDEX_PER_ITEM, WITH_SIZE}, draw_one_hot,
     .value = BOUND(RESULT, 0)},
    {"sparse", ADAPTED(1, 1, sparse), {WITH_SHAPE, WITH_BATCH, WITH_INDEX_LIST, WITH_FILL},
     draw_sparse, {-4, 4}, .value = BOUND(CHAINED, 0)},
};
/* clang-format on */

const struct family layout_family = {records, COUNT(records)};
