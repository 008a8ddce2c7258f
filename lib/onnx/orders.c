/* Values in other orders of axes. A transpose is put off for as long as the nodes after it can work
 * on the value as it lies, so that images stay channels-last from one convolution to the next. */
#include "onnx/builder.h"

static bool is_plain(eg_axes order)
{
    return is_same_order(order, plain_order(order.count));
}

eg_axes input_order(struct call *call, size_t number)
{
    const struct value *value = input_value(call, number);
    return value->order.count ? value->order : plain_order(rank_of(value->expr));
}

eg_axes order_for_summing(struct call *call, size_t number, eg_axes axes)
{
    const eg_axes stored = input_order(call, number);
    eg_axes order = {0};
    for (int place = 0, passed = 0; place < stored.count; place++) {
        if (!is_among(axes, stored.list[place]))
            order.list[order.count++] = stored.list[place];
        else if (++passed == axes.count)
            for (int axis = 0; axis < stored.count; axis++)
                if (is_among(axes, axis))
                    order.list[order.count++] = axis;
    }
    return order.count == stored.count ? order : stored;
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
