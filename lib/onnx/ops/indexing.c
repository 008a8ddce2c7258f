/* Gathers and scatters, and the masks that are built from positions. */
#include "onnx/positions.h"

static eg_expr index_input(struct call *call, size_t number)
{
    const eg_type type = input_type(call, number);
    if (type != EG_INT32 && type != EG_INT64)
        return refuse(call, "input %zu holds indices, so it must be int32 or int64", number);
    return input(call, number);
}

/* Input 1, which is constant, as positions from the start of an axis. */
static struct integers constant_positions(struct call *call, int64_t size)
{
    const struct integers given = integers_input(call, 1);
    int64_t *items = scratch(call, (int64_t)given.count, sizeof *items);
    for (size_t i = 0; i < given.count && !has_failed(call); i++) {
        if (given.items[i] < -size || given.items[i] >= size)
            (void)refuse(call, "index %" PRId64 " is out of range for an axis of %" PRId64,
                         given.items[i], size);
        else
            items[i] = given.items[i] + (given.items[i] < 0 ? size : 0);
    }
    return (struct integers){items, has_failed(call) ? 0 : given.count};
}

/* Input 1 as positions from the start. Constant ones are checked now, and not at each run. */
static eg_expr positions_input(struct call *call, int64_t size)
{
    eg_expr indices = index_input(call, 1);
    if (!is_constant(call, 1))
        return from_start(indices, size);
    return listed_indices(call, input_shape(call, 1), constant_positions(call, size).items);
}

/* The distance from each position to the next, or 0 if they are not evenly spaced. */
static int64_t even_step(struct integers positions)
{
    const int64_t step = positions.count > 1 ? positions.items[1] - positions.items[0] : 1;
    for (size_t i = 2; i < positions.count; i++)
        if (positions.items[i] - positions.items[i - 1] != step)
            return 0;
    return positions.count > 0 ? step : 0;
}

static eg_expr gather(struct call *call)
{
    eg_expr x = input(call, 0), indices = index_input(call, 1);
    const eg_shape shape = input_shape(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 0), shape.rank);
    if (has_failed(call))
        return x;
    if (!is_constant(call, 1))
        return eg_take(x, axis, from_start(indices, shape.sizes[axis]));

    const struct integers at = constant_positions(call, shape.sizes[axis]);
    const int64_t step = even_step(at);
    /* A slice would unpack all of a quantised table. */
    if (step == 0 || eg_type_of(x) == EG_INT8 || eg_type_of(x) == EG_UINT8)
        return eg_take(x, axis, listed_indices(call, input_shape(call, 1), at.items));
    const int64_t stop = at.items[at.count - 1] + (step > 0 ? 1 : -1);
    return reshape_item(eg_slice(x, axis, at.items[0], stop, step),
                        spliced(call, shape, axis, axis + 1, input_shape(call, 1)));
}

/* Finds the axis of an op on elements, and checks that the indices fit the data on the others. */
static int element_axis(struct call *call)
{
    const eg_shape data = input_shape(call, 0), indices = input_shape(call, 1);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 0), data.rank);
    bool fits = data.rank == indices.rank;
    for (int i = 0; fits && i < data.rank; i++)
        fits = i == axis || indices.sizes[i] <= data.sizes[i];
    if (!fits)
        (void)refuse(call, "indices of shape %s do not fit data of shape %s",
                     eg_shape_text(indices).chars, eg_shape_text(data).chars);
    return axis;
}

static eg_expr gather_elements(struct call *call)
{
    eg_expr x = input(call, 0);
    const eg_shape data = input_shape(call, 0), indices = input_shape(call, 1);
    const int axis = element_axis(call);
    if (has_failed(call))
        return x;
    for (int i = 0; i < data.rank; i++)
        if (i != axis && indices.sizes[i] < data.sizes[i])
            x = range_along(x, i, 0, indices.sizes[i]);
    return eg_take_along(x, axis, positions_input(call, data.sizes[axis]));
}

/* How tuples of indices address data, whose first `depth` axes count as one list of slices. */
struct tuples {
    int depth;
    eg_shape list, taken; /* the data as that list, and the slices that the tuples give */
};

static struct tuples describe_tuples(struct call *call, int64_t shared)
{
    const eg_shape data = input_shape(call, 0), indices = input_shape(call, 1);
    bool fits = shared >= 0 && shared < indices.rank && shared <= data.rank &&
                indices.sizes[indices.rank - 1] <= data.rank - shared;
    for (int axis = 0; fits && axis < shared; axis++)
        fits = indices.sizes[axis] == data.sizes[axis];
    if (!fits) {
        (void)refuse(call, "indices of shape %s do not fit data of shape %s",
                     eg_shape_text(indices).chars, eg_shape_text(data).chars);
        return (struct tuples){0};
    }
    const int depth = (int)(shared + indices.sizes[indices.rank - 1]);
    const eg_shape each = eg_shape_from(indices.rank - 1, indices.sizes);
    const struct tuples tuples = {
        depth, spliced(call, data, 0, depth, EG_SHAPE(size_between(data, 0, depth))),
        spliced(call, data, 0, depth, each)};
    if (tuples.list.sizes[0] > INT32_MAX)
        (void)refuse(call, "the indices address more than %d slices", INT32_MAX);
    if (tuples.list.sizes[0] == 0 && eg_shape_count(each) > 0)
        (void)refuse(call, "indices address an empty axis of shape %s", eg_shape_text(data).chars);
    return tuples;
}

/* Each tuple's place in the list. A lookup checks each index against its own axis, as it scales
 * it. */
static eg_expr places_of_tuples(struct call *call, int shared, int depth)
{
    const eg_shape data = input_shape(call, 0), indices = input_shape(call, 1);
    const eg_shape each = eg_shape_from(indices.rank - 1, indices.sizes);
    eg_expr tuples = index_input(call, 1);
    if (depth == 1 && shared == 0)
        return reshape_item(positions_input(call, data.sizes[0]), each);
    eg_expr places = eg_constant_integer(call->graph, each, EG_INT32, 0);
    for (int axis = 0; axis < depth; axis++) {
        eg_expr offsets =
            counting(call, data.sizes[axis], axis < shared ? each.rank - 1 - axis : 0);
        offsets =
            eg_mul(offsets, scalar_like(offsets, (double)size_between(data, axis + 1, depth)));
        if (axis >= shared) {
            eg_expr own = range_along(tuples, -1, axis - shared, axis - shared + 1);
            offsets = eg_take(offsets, 0, from_start(reshape_item(own, each), data.sizes[axis]));
        }
        places = eg_add(places, offsets);
    }
    return places;
}

static eg_expr gather_nd(struct call *call)
{
    eg_expr x = input(call, 0);
    const int64_t shared = integer_attribute(call, "batch_dims", 0);
    const struct tuples tuples = describe_tuples(call, shared);
    if (has_failed(call))
        return x;
    if (eg_shape_count(tuples.taken) == 0)
        return filled_like(x, tuples.taken, 0);
    return eg_take(reshape_item(x, tuples.list), 0,
                   places_of_tuples(call, (int)shared, tuples.depth));
}

/* The choices are in the order of eg_scatter_mode, and then comes the mean. */
#define REDUCTION "reduction=none|add|mul|max|min|mean"
enum { MEAN = EG_SCATTER_MIN + 1 };

typedef eg_expr scatter_op(eg_expr x, int axis, eg_expr indices, eg_expr updates,
                           eg_scatter_mode mode);

static eg_expr scatter_with_reduction(struct call *call, scatter_op *scatter, eg_expr x, int axis,
                                      eg_expr indices, eg_expr updates)
{
    const int reduction = choice_attribute(call, "reduction");
    if (eg_type_of(x) == EG_BOOL && reduction != EG_SCATTER_REPLACE) {
        const bool is_and = reduction == EG_SCATTER_MULTIPLY || reduction == EG_SCATTER_MIN;
        return eg_cast(scatter(eg_cast(x, EG_UINT8), axis, indices, eg_cast(updates, EG_UINT8),
                               is_and ? EG_SCATTER_MIN : EG_SCATTER_MAX),
                       EG_BOOL);
    }
    if (reduction != MEAN)
        return scatter(x, axis, indices, updates, (eg_scatter_mode)reduction);
    eg_expr terms = is_integer(x) && eg_type_of(x) != EG_UINT64 ? eg_cast(x, EG_INT64) : x;
    eg_expr sums = scatter(terms, axis, indices, cast_like(updates, terms), EG_SCATTER_ADD);
    eg_expr counts = scatter(filled_like(terms, eg_shape_of(x), 1), axis, indices,
                             filled_like(terms, eg_shape_of(updates), 1), EG_SCATTER_ADD);
    if (is_integer(x)) /* to round down */
        sums = eg_sub(sums, eg_remainder(sums, counts));
    return cast_like(eg_div(sums, counts), x);
}

static void require_updates(struct call *call, size_t number, eg_shape shape)
{
    const eg_shape given = eg_batched(input_shape(call, number), 1);
    shape = eg_batched(shape, 1);
    if (!eg_shape_equal(given, shape))
        (void)refuse(call, "the updates have shape %s, but must have %s",
                     eg_shape_text(given).chars, eg_shape_text(shape).chars);
}

/* Where the indices are shorter than the data on another axis, the rest is cut off and put back. */
static eg_expr scatter_elements(struct call *call)
{
    eg_expr x = input(call, 0), rests[EG_MAX_RANK];
    const eg_shape data = input_shape(call, 0), indices = input_shape(call, 1);
    const int axis = element_axis(call);
    require_updates(call, 2, indices);
    if (has_failed(call))
        return x;
    for (int i = 0; i < data.rank; i++) {
        if (i == axis || indices.sizes[i] == data.sizes[i])
            continue;
        rests[i] = range_along(x, i, indices.sizes[i], data.sizes[i]);
        x = range_along(x, i, 0, indices.sizes[i]);
    }
    eg_expr at = positions_input(call, data.sizes[axis]);
    x = scatter_with_reduction(call, eg_scatter, x, axis, at, input(call, 2));
    for (int i = data.rank; i-- > 0;)
        if (i != axis && indices.sizes[i] != data.sizes[i])
            x = joined(x, rests[i], i);
    return x;
}

static eg_expr scatter_nd(struct call *call)
{
    eg_expr x = input(call, 0);
    const struct tuples tuples = describe_tuples(call, 0);
    if (!has_failed(call))
        require_updates(call, 2, tuples.taken);
    if (has_failed(call) || eg_shape_count(tuples.taken) == 0)
        return x;
    eg_expr at = places_of_tuples(call, 0, tuples.depth);
    return reshape_item(scatter_with_reduction(call, eg_scatter_slices,
                                               reshape_item(x, tuples.list), 0, at, input(call, 2)),
                        input_shape(call, 0));
}

/* Input `number`, which has an integer for each position along `axis` of input 0, as int64 in a
 * shape that broadcasts so. */
static eg_expr integers_along(struct call *call, size_t number, int axis)
{
    eg_shape shape = input_shape(call, 0);
    const eg_shape given = input_shape(call, number);
    if (given.rank != 1 || given.sizes[0] != shape.sizes[axis])
        return refuse(call, "input %zu has shape %s, but must have {%" PRId64 "}", number,
                      eg_shape_text(given).chars, shape.sizes[axis]);
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = i == axis ? shape.sizes[i] : 1;
    return reshape_item(eg_cast(index_input(call, number), EG_INT64), shape);
}

static eg_expr tensor_scatter(struct call *call)
{
    eg_expr cache = input(call, 0);
    const eg_shape shape = input_shape(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", -2), shape.rank);
    if (axis == 0)
        return refuse(call, "the axis of the sequence cannot be that of the batch");
    const int64_t length = input_shape(call, 1).sizes[axis];
    require_updates(call, 1, resized(shape, axis, length));
    if (has_failed(call) || eg_count_of(input(call, 1)) == 0)
        return cache;
    eg_expr at = eg_cast(counting(call, length, shape.rank - 1 - axis), EG_INT64);
    for (int i = 0; i < axis; i++)
        at = with_new_axis(call, at, 0);
    if (has_input(call, 2))
        at = eg_add(at, integers_along(call, 2, 0));
    if (choice_attribute(call, "mode") == 1)
        at = eg_remainder(at, scalar_like(at, (double)shape.sizes[axis]));
    return eg_scatter(cache, axis, at, input(call, 1), EG_SCATTER_REPLACE);
}

static eg_expr reverse_sequence(struct call *call)
{
    eg_expr x = input(call, 0);
    const eg_shape shape = input_shape(call, 0);
    const int time = (int)integer_attribute(call, "time_axis", 0);
    if (shape.rank < 2 || time == integer_attribute(call, "batch_axis", 1))
        return refuse(call, "the input needs one axis for time, and another for the batch");
    eg_expr lengths = integers_along(call, 1, 1 - time);
    if (eg_count_of(x) == 0)
        return x;
    eg_expr steps = eg_cast(counting(call, shape.sizes[time], shape.rank - 1 - time), EG_INT64);
    eg_expr mirrored = eg_sub(eg_sub(lengths, scalar_like(lengths, 1)), steps);
    eg_expr is_negative = eg_less(lengths, scalar_like(lengths, 0)); /* so the lookup fails */
    return eg_take_along(
        x, time,
        eg_where(is_negative, lengths, eg_where(eg_less(steps, lengths), mirrored, steps)));
}

static eg_expr one_hot(struct call *call)
{
    eg_expr indices = eg_cast(input(call, 0), EG_INT64), values = input(call, 2);
    const int rank = input_shape(call, 0).rank + 1;
    const int axis = checked_axis(call, integer_attribute(call, "axis", -1), rank);
    const int64_t depth = integer_input(call, 1, 0);
    if (depth < 0 || !eg_shape_equal(eg_batched(input_shape(call, 2), 1), EG_SHAPE(2)))
        return refuse(call, "the depth must not be negative, and there must be two values");
    const eg_shape shape = spliced(call, input_shape(call, 0), axis, axis, EG_SHAPE(depth));
    call->float_type = is_integer(values) ? call->float_type : input_type(call, 2);
    if (has_failed(call) || eg_count_of(indices) == 0)
        return filled_like(values, shape, 0);
    eg_expr classes = eg_cast(counting(call, depth, rank - 1 - axis), EG_INT64);
    eg_expr is_hot = eg_equal(with_new_axis(call, from_start(indices, depth), axis), classes);
    return eg_where(is_hot, range_along(values, 0, 1, 2), range_along(values, 0, 0, 1));
}

/* For a matrix, each element's column less its row. */
static eg_expr diagonals(struct call *call, int64_t rows, int64_t columns)
{
    eg_expr row = counting(call, rows, 1);
    return eg_cast(eg_sub(counting(call, columns, 0), row), EG_INT64);
}

static eg_expr trilu(struct call *call)
{
    eg_expr x = input(call, 0);
    const eg_shape shape = input_shape(call, 0);
    if (shape.rank < 2)
        return refuse(call, "the input has shape %s, and no matrix", eg_shape_text(shape).chars);
    if (eg_count_of(x) == 0)
        return x;
    eg_expr all = diagonals(call, shape.sizes[shape.rank - 2], shape.sizes[shape.rank - 1]);
    eg_expr k = has_input(call, 1)
                    ? reshape_item(eg_cast(index_input(call, 1), EG_INT64), EG_SCALAR)
                    : scalar_like(all, 0);
    eg_expr is_kept =
        integer_attribute(call, "upper", 1) ? eg_greater_equal(all, k) : eg_less_equal(all, k);
    return eg_where(is_kept, x, scalar_like(x, 0));
}

static eg_expr eye_like(struct call *call)
{
    const eg_shape shape = eg_batched(input_shape(call, 0), 1);
    const eg_type type = type_attribute(call, "dtype", input_type(call, 0));
    if (shape.rank != 2)
        return refuse(call, "the input has shape %s, and is no matrix", eg_shape_text(shape).chars);
    call->float_type = eg_type_is_integer(type) ? call->float_type : type;
    eg_expr k =
        eg_constant_integer(call->graph, EG_SCALAR, EG_INT64, integer_attribute(call, "k", 0));
    eg_expr eye = eg_shape_count(shape) == 0
                      ? eg_constant(call->graph, shape, 0)
                      : eg_equal(diagonals(call, shape.sizes[0], shape.sizes[1]), k);
    return eg_cast(eye, eg_type_is_integer(type) ? type : EG_FLOAT32);
}

const struct importer indexing_importers[] = {
    {"Gather", 1, gather, "axis", .flags = TAKES_WEIGHTS},
    {"GatherElements", 11, gather_elements, .attributes = "axis"},
    {"GatherND", 11, gather_nd, .attributes = "batch_dims"},
    {"Scatter", 9, scatter_elements, .attributes = "axis " REDUCTION},
    {"ScatterElements", 11, scatter_elements, .attributes = "axis " REDUCTION},
    {"ScatterND", 11, scatter_nd, .attributes = REDUCTION},
    {"TensorScatter", 24, tensor_scatter, .attributes = "axis mode=linear|circular"},
    {"ReverseSequence", 10, reverse_sequence, .attributes = "batch_axis=0|1 time_axis=0|1"},
    {"OneHot", 9, one_hot, "axis", .fixed_inputs = INPUT(0) | INPUT(1)},
    {"Trilu", 14, trilu, .attributes = "upper"},
    {"EyeLike", 9, eye_like, "dtype:type k", .unread_inputs = INPUT(0)},
    {0},
};
