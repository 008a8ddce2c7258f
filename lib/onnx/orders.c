/* Orders of axes. A transpose is put off for as long as the nodes after it can work on the value
 * as it lies, so that images stay channels-last from one convolution to the next. */
#include "onnx/builder.h"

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

static bool is_plain(eg_axes order)
{
    return is_same_order(order, plain_order(order.count));
}

eg_axes input_order(struct call *call, size_t number)
{
    const struct value *value = input_value(call, number);
    return value->order.count ? value->order : plain_order(rank_of(value->expr));
}

/* Of inputs of one size, the latest wins. In a residual block that is the branch, whose
 * convolutions or products the next block will have too. */
eg_axes common_order(struct call *call, size_t input_count)
{
    const struct value *largest = NULL;
    int rank = 0;
    for (size_t i = 0; i < input_count; i++) {
        if (!has_input(call, i) || !reads_input(call->node, i))
            continue;
        const struct value *value = input_value(call, i);
        rank = rank_of(value->expr) > rank ? rank_of(value->expr) : rank;
        const size_t count = eg_count_of(value->expr),
                     most = largest ? eg_count_of(largest->expr) : 0;
        if (!value->is_constant && (!largest || count > most || (count == most && value > largest)))
            largest = value;
    }
    return largest && largest->order.count == rank ? largest->order : plain_order(rank);
}

eg_expr input_in_order(struct call *call, size_t number, eg_axes order)
{
    struct value *value = input_value(call, number);
    if (value->order.count && is_same_order(value->order, order))
        return value->stored;
    if (is_plain(order))
        return with_rank(value_expr(call, value), order.count);
    const eg_expr moved = eg_transpose(with_rank(value->expr, order.count), order);
    return value->is_constant ? copy_to_graph(call, moved) : moved;
}

eg_expr input(struct call *call, size_t number)
{
    struct value *value = input_value(call, number);
    return is_plain(call->operand_order) || rank_of(value->expr) == 0
               ? value_expr(call, value)
               : input_in_order(call, number, call->operand_order);
}

eg_expr from_order(struct call *call, eg_expr stored, eg_axes order)
{
    if (is_plain(order))
        return stored;
    call->latest_ordered.stored = stored;
    call->latest_ordered.order = order;
    return call->latest_ordered.expr = eg_transpose(stored, inverse_order(order));
}
