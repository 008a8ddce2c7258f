/* From ONNX's {B, heads, tokens, size} to our attention, whose items are {tokens, heads, size}. */
#include "onnx/ops/heads.h"

eg_axes tokens_first(int rank)
{
    eg_axes order = plain_order(rank);
    order.list[rank - 3] = rank - 2;
    order.list[rank - 2] = rank - 3;
    return order;
}

/* Moves all but the last three axes into the batch, stretched to those of `whole`. What all items
 * share stays one item. */
static eg_expr as_items(eg_expr x, eg_shape whole)
{
    x = with_rank(x, whole.rank);
    if (eg_expr_status(x) != EG_OK)
        return x;
    const int outer = whole.rank - 3;
    const eg_shape own = eg_shape_of(x), item = eg_shape_from(3, own.sizes + outer);
    if (own.batch == 1 && size_between(own, 0, outer) == 1)
        return eg_reshape(x, item);
    for (int axis = outer; axis < whole.rank; axis++)
        whole.sizes[axis] = own.sizes[axis];
    return eg_reshape(eg_broadcast(x, whole),
                      eg_batched(item, whole.batch * size_between(whole, 0, outer)));
}

eg_expr attend_by_head(struct call *call, eg_expr q, eg_expr k, eg_expr v,
                       eg_attend_options options)
{
    enum { OPERANDS = 5 };
    const eg_expr *all[OPERANDS] = {&q, &k, &v, options.mask, options.bias};
    eg_shape shape = eg_shape_of(q);
    for (int i = 0; i < OPERANDS; i++) {
        if (all[i] && !succeeded(call, eg_expr_status(*all[i])))
            return *all[i];
        if (all[i] && shape.batch == 1)
            shape.batch = eg_shape_of(*all[i]).batch;
    }
    const int rank = shape.rank;
    q = eg_broadcast(q, shape);
    shape.sizes[rank - 1] = eg_shape_of(v).sizes[rank - 1];
    if (eg_shape_count(shape) == 0 || eg_count_of(v) == 0)
        return eg_constant(call->graph, shape, 0);

    const eg_axes order = tokens_first(rank);
    eg_expr mask, bias;
    if (options.mask) {
        mask = as_items(*options.mask, shape);
        options.mask = &mask;
    }
    if (options.bias) {
        bias = as_items(*options.bias, shape);
        options.bias = &bias;
    }
    options.size = sizeof options;
    q = as_items(eg_transpose(q, order), shape);
    k = as_items(eg_transpose(k, order), shape);
    v = as_items(eg_transpose(v, order), shape);
    eg_shape stored = shape;
    stored.sizes[rank - 3] = shape.sizes[rank - 2];
    stored.sizes[rank - 2] = shape.sizes[rank - 3];
    return from_order(call, eg_reshape(eg_attend(q, k, v, &options), stored), order);
}

eg_expr grouped_product(eg_expr x, eg_expr matrices)
{
    if (eg_expr_status(x) != EG_OK || eg_expr_status(matrices) != EG_OK)
        return eg_add(x, matrices);
    const eg_shape a = eg_shape_of(x), b = eg_shape_of(matrices);
    const eg_shape groups =
        EG_SHAPE(a.sizes[0], b.sizes[1], a.sizes[1] / b.sizes[1], a.sizes[2], a.sizes[3]);
    const eg_shape shared = EG_SHAPE(b.sizes[0], b.sizes[1], 1, b.sizes[2], b.sizes[3]);
    return reshape_item(eg_matmul(reshape_item(x, groups), reshape_item(matrices, shared)),
                        EG_SHAPE(a.sizes[0], a.sizes[1], a.sizes[2], b.sizes[3]));
}
