/* The shapes of filters that are stored in panels. */
#include "onnx/panels.h"

bool can_be_in_panels(eg_shape shape, eg_axes order)
{
    if (order.count == 0 || shape.rank == EG_MAX_RANK)
        return false;
    const int64_t channels = shape.sizes[order.list[order.count - 1]];
    return channels > PANEL_CHANNELS && channels % PANEL_CHANNELS == 0;
}

eg_shape split_for_panels(eg_shape shape, eg_axes order)
{
    const int split = order.list[order.count - 1];
    for (int axis = shape.rank++; axis > split; axis--)
        shape.sizes[axis] = shape.sizes[axis - 1];
    shape.sizes[split] /= PANEL_CHANNELS;
    shape.sizes[split + 1] = PANEL_CHANNELS;
    return shape;
}

eg_axes order_of_panels(eg_axes order)
{
    const int split = order.list[order.count - 1];
    eg_axes panels = plain_order(order.count + 1);
    panels.list[0] = split;
    for (int place = 0; place < order.count; place++)
        panels.list[place + 1] = order.list[place] + (order.list[place] >= split);
    return panels;
}

eg_expr filter_of_panels(eg_expr panels)
{
    if (eg_expr_status(panels) != EG_OK)
        return panels;
    const int last = rank_of(panels) - 1;
    eg_axes order = plain_order(last + 1);
    for (int place = 0; place < last; place++)
        order.list[place] = (place + 1) % last;
    const eg_expr split = eg_transpose(panels, order);
    eg_shape shape = eg_shape_of(split);
    if (shape.rank < 0)
        return split;
    shape.sizes[last - 1] *= PANEL_CHANNELS;
    return eg_reshape(split, eg_shape_from(last, shape.sizes));
}
