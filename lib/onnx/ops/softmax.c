/* Softmax, LogSoftmax and Hardmax. */
#include "onnx/importer.h"

enum { SOFTMAX, LOG_SOFTMAX, HARDMAX };

/* ONNX's formulas give NaNs for a line whose maximum is infinite, where our ops give numbers. */
static eg_expr along(struct call *call, eg_expr x, int axis)
{
    if (eg_count_of(x) == 0)
        return x;
    if (call->importer->variant == HARDMAX)
        return eg_argmax(x, axis, EG_ZERO_GRADIENT);
    const eg_expr highest = eg_max(eg_stop_gradient(x), eg_kept_axes(EG_AXES(axis)));
    return eg_add(call->importer->variant == SOFTMAX ? eg_softmax(x, axis)
                                                     : eg_log_softmax(x, axis),
                  eg_sub(highest, highest));
}

/* Before opset 13, a line is all the axes from `axis` on. */
static eg_expr import_softmax(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const bool flattens = call->opset < 13;
    const int axis =
        checked_axis(call, integer_attribute(call, "axis", flattens ? 1 : -1), shape.rank);
    if (has_failed(call))
        return (eg_expr){0};
    if (flattens && axis < shape.rank - 1) {
        const eg_shape rows =
            EG_SHAPE(size_between(shape, 0, axis), size_between(shape, axis, shape.rank));
        return reshape_item(along(call, reshape_item(input(call, 0), rows), 1), shape);
    }
    const eg_axes order = input_order(call, 0);
    const eg_expr x = input_in_order(call, 0, order);
    return from_order(call, along(call, x, place_in_order(order, axis)), order);
}

const struct importer softmax_importers[] = {
    {"Hardmax", 1, import_softmax, "axis", .variant = HARDMAX},
    {"LogSoftmax", 1, import_softmax, "axis", .variant = LOG_SOFTMAX},
    {"Softmax", 1, import_softmax, "axis", .variant = SOFTMAX},
    {0},
};
