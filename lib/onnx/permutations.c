/* Orders of axes, as permutations. */
#include "onnx/importer.h"

#include <string.h>

bool is_same_order(eg_axes a, eg_axes b)
{
    return a.count == b.count && memcmp(a.list, b.list, (size_t)a.count * sizeof *a.list) == 0;
}

eg_axes plain_order(int rank)
{
    eg_axes order = {0};
    for (; order.count < rank && order.count < EG_MAX_RANK; order.count++)
        order.list[order.count] = order.count;
    return order;
}

eg_axes channels_last(int rank)
{
    eg_axes order = plain_order(rank);
    for (int place = 1; place < order.count; place++)
        order.list[place] = place + 1 < order.count ? place + 1 : 1;
    return order;
}

eg_axes last_two_swapped(int rank)
{
    eg_axes order = plain_order(rank);
    order.list[rank - 2] = rank - 1;
    order.list[rank - 1] = rank - 2;
    return order;
}

bool is_among(eg_axes axes, int axis)
{
    for (int i = 0; i < axes.count; i++)
        if (axes.list[i] == axis)
            return true;
    return false;
}

int place_in_order(eg_axes order, int axis)
{
    for (int place = 0; place < order.count; place++)
        if (order.list[place] == axis)
            return place;
    return axis;
}

eg_axes places_in_order(eg_axes order, eg_axes axes)
{
    for (int i = 0; i < axes.count; i++)
        axes.list[i] = place_in_order(order, axes.list[i]);
    return axes;
}

eg_axes inverse_order(eg_axes order)
{
    eg_axes inverse = plain_order(order.count);
    for (int axis = 0; axis < inverse.count; axis++)
        inverse.list[axis] = place_in_order(order, axis);
    return inverse;
}
