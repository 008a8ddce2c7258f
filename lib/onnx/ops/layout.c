/* Ops that reshape, reorder, cut, join and repeat. */
#include "onnx/importer.h"

/* Neighbouring axes of a reshape's input and of its result, which hold the same elements. */
struct axis_group {
    int first, end, new_first, new_end;
    int place; /* in memory, of the fastest axis that is longer than 1 */
};

static int group_axes(eg_shape old, eg_axes order, eg_shape shape, struct axis_group *groups)
{
    int count = 0;
    for (int axis = 0, new_axis = 0; axis < old.rank; count++) {
        struct axis_group group = {axis, .new_first = new_axis,
                                   .place = place_in_order(order, axis)};
        int64_t size = old.sizes[axis++], new_size = shape.sizes[new_axis++];
        while (size != new_size || (axis == old.rank) != (new_axis == shape.rank)) {
            if (new_axis < shape.rank && (new_size < size || axis == old.rank)) {
                new_size *= shape.sizes[new_axis++];
                continue;
            }
            if (old.sizes[axis] > 1 && (size == 1 || place_in_order(order, axis) > group.place))
                group.place = place_in_order(order, axis);
            size *= old.sizes[axis++];
        }
        group.end = axis;
        group.new_end = new_axis;
        groups[count] = group;
    }
    return count;
}

/* Keeps the groups of axes in the order in which they lie, so that an image stays channels-last
 * through a split or a shuffle of its channels. */
static eg_expr reshape_in_order(struct call *call, eg_shape shape)
{
    const eg_shape old = input_shape(call, 0);
    const int64_t elements = size_between(old, 0, old.rank);
    const eg_axes order = input_order(call, 0);
    if (has_failed(call) || elements < 2 || elements != size_between(shape, 0, shape.rank) ||
        order.list[old.rank - 1] == old.rank - 1)
        return reshape_item(input(call, 0), shape);
    struct axis_group groups[EG_MAX_RANK];
    const int count = group_axes(old, order, shape, groups);
    eg_axes from = plain_order(0), to = from;
    eg_shape stored = shape;
    for (int place = 0; place < old.rank; place++) {
        for (const struct axis_group *group = groups; group < groups + count; group++) {
            for (int axis = group->first; group->place == place && axis < group->end; axis++)
                from.list[from.count++] = axis;
            for (int axis = group->new_first; group->place == place && axis < group->new_end;
                 axis++) {
                stored.sizes[to.count] = shape.sizes[axis];
                to.list[to.count++] = axis;
            }
        }
    }
    return from_order(call, reshape_item(input_in_order(call, 0, from), stored), to);
}

static eg_expr import_reshape(struct call *call)
{
    const eg_shape old = input_shape(call, 0);
    const struct integers given = integers_input(call, 1);
    const bool copies_zeros = !integer_attribute(call, "allowzero", 0);
    int64_t sizes[EG_MAX_RANK];
    int open = -1;
    for (int axis = 0; axis < (int)given.count && axis < EG_MAX_RANK; axis++) {
        sizes[axis] = given.items[axis];
        if (sizes[axis] == 0 && copies_zeros)
            sizes[axis] = old.sizes[checked_axis(call, axis, old.rank)];
        else if (sizes[axis] == -1 && open < 0)
            sizes[open = axis] = 1;
    }
    eg_shape shape = checked_shape(call, (struct integers){sizes, given.count});
    const int64_t known = size_between(shape, 0, shape.rank),
                  count = size_between(old, 0, old.rank);
    if (open >= 0 && (known == 0 || count % known != 0))
        return refuse(call, "no size in place of -1 fits shape %s", eg_shape_text(old).chars);
    if (open >= 0)
        shape.sizes[open] = count / known;
    return reshape_in_order(call, shape);
}

static eg_expr import_flatten(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int64_t given = integer_attribute(call, "axis", 1);
    const int axis = given == shape.rank ? shape.rank : checked_axis(call, given, shape.rank);
    return reshape_item(input(call, 0), EG_SHAPE(size_between(shape, 0, axis),
                                                 size_between(shape, axis, shape.rank)));
}

static eg_expr import_squeeze(struct call *call)
{
    const eg_shape old = input_shape(call, 0);
    const eg_axes axes = checked_axes(call, integers_either(call, "axes", 1), old.rank);
    int64_t sizes[EG_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < old.rank; axis++) {
        if (is_among(axes, axis) && old.sizes[axis] != 1)
            return refuse(call, "axis %d of shape %s is not 1", axis, eg_shape_text(old).chars);
        if (axes.count ? !is_among(axes, axis) : old.sizes[axis] != 1)
            sizes[rank++] = old.sizes[axis];
    }
    return reshape_item(input(call, 0), eg_shape_from(rank, sizes));
}

static eg_expr import_unsqueeze(struct call *call)
{
    const eg_shape old = input_shape(call, 0);
    const struct integers given = integers_either(call, "axes", 1);
    if (given.count > (size_t)(EG_MAX_RANK - old.rank))
        return refuse(call, "a tensor may have at most %d axes", EG_MAX_RANK);
    const int rank = old.rank + (int)given.count;
    const eg_axes axes = checked_axes(call, given, rank);
    int64_t sizes[EG_MAX_RANK];
    for (int axis = 0, next = 0; axis < rank; axis++)
        sizes[axis] = is_among(axes, axis) ? 1 : old.sizes[next++];
    return reshape_item(input(call, 0), eg_shape_from(rank, sizes));
}

/* Only the order changes in which the stored value is seen. */
static eg_expr import_transpose(struct call *call)
{
    const eg_axes old = input_order(call, 0);
    eg_axes perm = checked_axes(call, integers_attribute(call, "perm"), old.count);
    if (!has_attribute(call, "perm"))
        for (; perm.count < old.count; perm.count++)
            perm.list[perm.count] = old.count - 1 - perm.count;
    if (perm.count != old.count)
        return refuse(call, "perm has %d axes, but the input has %d", perm.count, old.count);
    eg_axes order = old;
    for (int place = 0; place < old.count; place++)
        order.list[place] = place_in_order(perm, old.list[place]);
    return from_order(call, input_in_order(call, 0, old), order);
}

static eg_expr import_concat(struct call *call)
{
    const eg_axes order = common_order(call, call->input_count);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 1), order.count);
    eg_expr *parts = scratch(call, (int64_t)call->input_count, sizeof *parts);
    if (!parts)
        return (eg_expr){0};
    for (size_t i = 0; i < call->input_count; i++) {
        if (input_shape(call, i).rank != order.count)
            return refuse(call, "its inputs have different ranks");
        parts[i] = input_in_order(call, i, order);
    }
    return from_order(call, eg_concat(parts, call->input_count, place_in_order(order, axis)),
                      order);
}

static eg_expr import_split(struct call *call)
{
    const eg_axes order = input_order(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 0), order.count);
    const struct integers sizes = integers_either(call, "split", 1);
    const int64_t parts = (int64_t)call->output_count, size = input_shape(call, 0).sizes[axis];
    if (parts == 0 || integer_attribute(call, "num_outputs", parts) != parts ||
        (sizes.count && sizes.count != call->output_count))
        return refuse(call, "the number of parts is not that of its outputs");
    if (!sizes.count && !has_attribute(call, "num_outputs") && size % parts != 0)
        return refuse(call, "%" PRId64 " cannot be split evenly in %" PRId64, size, parts);

    const eg_expr x = input_in_order(call, 0, order);
    int64_t start = 0;
    for (size_t i = 0; i < call->output_count && !has_failed(call); i++) {
        const int64_t even = (size + parts - 1) / parts, left = size - start,
                      length = sizes.count   ? sizes.items[i]
                               : even < left ? even
                                             : left;
        if (length < 0 || length > left || (i + 1 == call->output_count && length != left))
            return refuse(call, "its parts do not add up to %" PRId64, size);
        const eg_expr part = eg_slice(x, place_in_order(order, axis), start, start + length, 1);
        set_output(call, i, from_order(call, part, order));
        start += length;
    }
    return (eg_expr){0};
}

static int64_t slice_bound(int64_t position, int64_t size, int64_t least, int64_t most)
{
    position = position < 0 ? position + size : position;
    position = position < least ? least : position;
    return position > most ? most : position;
}

static eg_expr slice_axis(eg_expr x, int axis, int64_t start, int64_t end, int64_t step)
{
    const int64_t size = eg_shape_of(x).sizes[axis], last = step > 0 ? size : size - 1;
    start = slice_bound(start, size, 0, last);
    end = slice_bound(end, size, step > 0 ? 0 : -1, last);
    if (step > 0 ? end <= start : end >= start)
        return eg_slice(x, axis, 0, 0, 1);
    if (step == 1 && end - start == size)
        return x;
    return eg_slice(x, axis, start, end, step > size ? size : step < -size ? -size : step);
}

static eg_expr import_slice(struct call *call)
{
    const eg_axes order = input_order(call, 0);
    const struct integers starts = integers_either(call, "starts", 1),
                          ends = integers_either(call, "ends", 2),
                          given = integers_either(call, "axes", 3), steps = integers_input(call, 4);
    const eg_axes axes = given.count ? checked_axes(call, given, order.count) : order;
    if (ends.count != starts.count || (steps.count && steps.count != starts.count) ||
        (given.count ? (size_t)axes.count != starts.count : starts.count > (size_t)order.count))
        return refuse(call, "its starts, ends, axes and steps do not match");
    eg_expr x = input_in_order(call, 0, order);
    for (size_t i = 0; i < starts.count && rank_of(x) >= 0; i++) {
        const int64_t step = steps.count ? steps.items[i] : 1;
        if (step == 0)
            return refuse(call, "a step is 0");
        const int axis = place_in_order(order, given.count ? axes.list[i] : (int)i);
        x = slice_axis(x, axis, starts.items[i], ends.items[i], step);
    }
    return from_order(call, x, order);
}

/* The shape broadcasts too: a 1 in it keeps the input's size. */
static eg_expr import_expand(struct call *call)
{
    const eg_shape old = input_shape(call, 0), given = checked_shape(call, integers_input(call, 1));
    const int rank = old.rank > given.rank ? old.rank : given.rank;
    int64_t sizes[EG_MAX_RANK];
    for (int back = 1; back <= rank; back++) {
        const int64_t size = back <= given.rank ? given.sizes[given.rank - back] : 1;
        sizes[rank - back] = size == 1 && back <= old.rank ? old.sizes[old.rank - back] : size;
    }
    return broadcast_item(input(call, 0), eg_shape_from(rank, sizes));
}

static eg_expr import_tile(struct call *call)
{
    eg_shape shape = input_shape(call, 0);
    const eg_shape repeats = checked_shape(call, integers_input(call, 1));
    if (repeats.rank != shape.rank)
        return refuse(call, "it has %d repeats for %d axes", repeats.rank, shape.rank);
    eg_expr x = input(call, 0);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (repeats.sizes[axis] == 1)
            continue;
        const int64_t outer = size_between(shape, 0, axis),
                      inner = size_between(shape, axis, shape.rank);
        x = broadcast_item(reshape_item(x, EG_SHAPE(outer, 1, inner)),
                           EG_SHAPE(outer, repeats.sizes[axis], inner));
        if (__builtin_mul_overflow(shape.sizes[axis], repeats.sizes[axis], &shape.sizes[axis]))
            return refuse(call, "its result is too large");
        x = reshape_item(x, shape);
        if (rank_of(x) < 0)
            break;
    }
    return x;
}

const struct importer layout_importers[] = {
    {"Concat", 4, import_concat, .attributes = "axis"},
    {"Expand", 8, import_expand, .fixed_inputs = INPUT(1)},
    {"Flatten", 1, import_flatten, .attributes = "axis"},
    {"Reshape", 5, import_reshape, "allowzero", .fixed_inputs = INPUT(1)},
    {"Slice", 1, import_slice, "starts ends axes",
     .fixed_inputs = INPUT(1) | INPUT(2) | INPUT(3) | INPUT(4)},
    {"Split", 2, import_split, "axis split num_outputs", .fixed_inputs = INPUT(1)},
    {"Squeeze", 1, import_squeeze, "axes", .fixed_inputs = INPUT(1)},
    {"Tile", 6, import_tile, .fixed_inputs = INPUT(1)},
    {"Transpose", 1, import_transpose, .attributes = "perm"},
    {"Unsqueeze", 1, import_unsqueeze, "axes", .fixed_inputs = INPUT(1)},
    {0},
};
