/* Tensors that come from shapes, and from a few numbers. */
#include "onnx/importer.h"

static int64_t clamped_axis(int64_t axis, int rank)
{
    axis = axis < 0 ? axis + rank : axis;
    return axis < 0 ? 0 : axis > rank ? rank : axis;
}

static eg_expr import_shape(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int64_t start = clamped_axis(integer_attribute(call, "start", 0), shape.rank),
                  end = clamped_axis(integer_attribute(call, "end", shape.rank), shape.rank);
    return eg_input_typed(call->graph, EG_SHAPE(end > start ? end - start : 0), EG_INT64,
                          shape.sizes + start);
}

static eg_expr import_size(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    return eg_constant_integer(call->graph, EG_SCALAR, EG_INT64,
                               size_between(shape, 0, shape.rank));
}

static eg_expr import_constant_of_shape(struct call *call)
{
    const eg_shape shape = checked_shape(call, integers_input(call, 0));
    if (!has_attribute(call, "value"))
        return eg_constant(call->graph, shape, 0);
    return eg_broadcast(eg_reshape(tensor_attribute(call, "value"), EG_SCALAR), shape);
}

static eg_expr integer_range(struct call *call, eg_type type)
{
    const int64_t start = integer_input(call, 0, 0), limit = integer_input(call, 1, 0),
                  delta = integer_input(call, 2, 1);
    if (delta == 0)
        return refuse(call, "delta is 0");
    const bool rises = delta > 0, is_empty = rises ? limit <= start : limit >= start;
    const uint64_t span = ((uint64_t)limit - (uint64_t)start) * (rises ? 1 : UINT64_MAX),
                   step = rises ? (uint64_t)delta : -(uint64_t)delta,
                   count = is_empty ? 0 : (span - 1) / step + 1;
    int64_t *items = scratch(call, count > INT64_MAX ? INT64_MAX : (int64_t)count, sizeof *items);
    if (!items)
        return (eg_expr){0};
    for (uint64_t i = 0; i < count; i++)
        items[i] = (int64_t)((uint64_t)start + i * (uint64_t)delta);
    return eg_cast(eg_input_typed(call->graph, EG_SHAPE(count), EG_INT64, items), type);
}

static eg_expr import_range(struct call *call)
{
    if (!has_input(call, 1) || !has_input(call, 2))
        return refuse(call, "it needs a start, a limit and a delta");
    if (eg_type_is_integer(input_type(call, 0)))
        return integer_range(call, input_type(call, 0));
    const float start = float_input(call, 0, 0), limit = float_input(call, 1, 0),
                delta = float_input(call, 2, 1);
    return eg_arange(call->graph, start, limit, delta);
}

static eg_expr import_has_element(struct call *call)
{
    return eg_constant_integer(call->graph, EG_SCALAR, EG_BOOL, has_input(call, 0));
}

static eg_expr import_get_element(struct call *call)
{
    return input(call, 0);
}

/* Loading turns a Constant into a tensor of the model, and an Identity into a second name. */
const struct importer constant_importers[] = {
    {"Constant", 1, .attributes = "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", 9, import_constant_of_shape, "value", .fixed_inputs = INPUT(0)},
    {"Identity", .since = 1},
    {"OptionalGetElement", 18, import_get_element, .flags = ELEMENTWISE},
    {"OptionalHasElement", 18, import_has_element, .unread_inputs = INPUT(0)},
    {"Range", 11, import_range, "stash_type", .fixed_inputs = INPUT(0) | INPUT(1) | INPUT(2)},
    {"Shape", 1, import_shape, "start end", .unread_inputs = INPUT(0)},
    {"Size", 1, import_size, .unread_inputs = INPUT(0)},
    {0},
};
