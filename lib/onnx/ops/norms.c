/* Normalisations of rows. Those of channels are in channel_norms.c. */
#include "onnx/ops/norms.h"

/* The order in which the input lies, but with these axes last. */
static eg_axes order_ending_with(eg_axes stored, unsigned axes)
{
    eg_axes order = {0};
    for (int place = 0; place < stored.count; place++)
        if (!(axes >> stored.list[place] & 1))
            order.list[order.count++] = stored.list[place];
    for (int axis = 0; axis < stored.count; axis++)
        if (axes >> axis & 1)
            order.list[order.count++] = axis;
    return order;
}

/* Puts a gain or a bias in that order. Returns true if it is one whole row, which it then has the
 * shape of. */
static bool arrange(eg_expr *x, eg_axes order, eg_shape row)
{
    *x = with_rank(*x, order.count);
    bool is_row = true;
    for (int place = 0, own = row.rank - order.count; place < order.count; place++, own++)
        is_row &= eg_shape_of(*x).sizes[order.list[place]] == (own < 0 ? 1 : row.sizes[own]);
    *x = is_row ? reshape_item(*x, row) : eg_transpose(*x, order);
    return is_row;
}

/* A gain or a bias that is no row is applied afterwards, which gives the same bits. */
eg_expr normalize(struct call *call, struct call *reader, size_t number, struct norm norm)
{
    const eg_axes order = order_ending_with(input_order(reader, number), norm.axes);
    const eg_expr x = input_in_order(reader, number, order);
    if (!succeeded(call, eg_expr_status(x)) || eg_count_of(x) == 0)
        return from_order(call, x, order);
    const int count = __builtin_popcount(norm.axes);
    const eg_shape shape = eg_shape_of(x);
    const eg_shape row = eg_shape_from(count, shape.sizes + shape.rank - count);
    eg_expr gain = norm.gain ? *norm.gain : x, bias = norm.bias ? *norm.bias : x;
    const bool takes_gain = norm.gain && arrange(&gain, order, row);
    const bool takes_bias =
        norm.bias && arrange(&bias, order, row) && norm.is_centred && (takes_gain || !norm.gain);

    const eg_expr row_gain = takes_gain ? gain : eg_constant(call->graph, row, 1);
    eg_expr y =
        norm.is_centred
            ? eg_layer_norm(x, row_gain, takes_bias ? bias : eg_constant(call->graph, row, -0.0F),
                            norm.epsilon)
            : eg_rms_norm(x, row_gain, norm.epsilon);
    if (norm.gain && !takes_gain)
        y = eg_mul(y, gain);
    if (norm.bias && !takes_bias)
        y = eg_add(y, bias);
    return from_order(call, y, order);
}

static eg_expr stretching_input(struct call *call, size_t number)
{
    const eg_shape shape = input_shape(call, number), whole = input_shape(call, 0);
    return stretches_to(shape, whole)
               ? input(call, number)
               : refuse(call, "input %zu has shape %s, which does not broadcast to %s", number,
                        eg_shape_text(shape).chars, eg_shape_text(whole).chars);
}

static void set_statistics(struct call *call, int first, float epsilon)
{
    const eg_expr x = input(call, 0);
    eg_axes axes = {0};
    for (int axis = first; axis < rank_of(x); axis++)
        axes.list[axes.count++] = axis;
    const eg_expr deviation = eg_std(x, eg_kept_axes(axes));
    const eg_expr variance = eg_add_const(eg_square(deviation), epsilon);
    const eg_type type = call->float_type;
    call->float_type = type_attribute(call, "stash_type", EG_FLOAT32);
    set_output(call, 1, eg_mean(x, eg_kept_axes(axes)));
    set_output(call, 2, eg_div(scalar_like(x, 1), eg_sqrt(variance)));
    call->float_type = type;
}

static eg_expr import_norm(struct call *call)
{
    const int rank = input_shape(call, 0).rank;
    const int first = checked_axis(call, integer_attribute(call, "axis", -1), rank);
    const bool is_centred = call->importer->variant, has_bias = is_centred && has_input(call, 2);
    const eg_expr gain = stretching_input(call, 1);
    const eg_expr bias = has_bias ? stretching_input(call, 2) : gain;
    const struct norm norm = {(1U << rank) - (1U << first), is_centred,
                              float_attribute(call, "epsilon", 1e-5F), &gain,
                              has_bias ? &bias : NULL};
    if (has_failed(call))
        return (eg_expr){0};
    if (!is_centred)
        call->float_type = input_type(call, 1);
    else if (wants_output(call, 1) || wants_output(call, 2))
        set_statistics(call, first, norm.epsilon);
    return normalize(call, call, 0, norm);
}

static eg_expr import_lp_norm(struct call *call)
{
    const eg_axes order = input_order(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", -1), order.count);
    const eg_axes axes = eg_kept_axes(EG_AXES(place_in_order(order, axis)));
    const eg_expr x = input_in_order(call, 0, order);
    const eg_expr norm = integer_attribute(call, "p", 2) == 1 ? eg_sum(eg_abs(x), axes)
                                                              : eg_sqrt(eg_sum(eg_square(x), axes));
    return from_order(call, eg_where(norm, eg_div(x, norm), scalar_like(x, 0)), order);
}

static eg_expr import_mean_variance_norm(struct call *call)
{
    static const int64_t of_images[] = {0, 2, 3};
    const eg_expr x = input(call, 0);
    const struct integers listed = has_attribute(call, "axes") ? integers_attribute(call, "axes")
                                                               : (struct integers){of_images, 3};
    const eg_axes axes = eg_kept_axes(listed.count > 0 ? checked_axes(call, listed, rank_of(x))
                                                       : plain_order(rank_of(x)));
    return eg_div(eg_sub(x, eg_mean(x, axes)),
                  eg_add_const(eg_std(x, axes), float_attribute(call, "epsilon", 1e-9F)));
}

const struct importer norm_importers[] = {
    {"LayerNormalization", 1, import_norm, "axis epsilon stash_type:type", TAKES_WEIGHTS,
     .variant = true},
    {"LpNormalization", 1, import_lp_norm, .attributes = "axis p=1|2"},
    {"MeanVarianceNormalization", 9, import_mean_variance_norm, .attributes = "axes epsilon"},
    {"RMSNormalization", 23, import_norm, "axis epsilon stash_type:type", TAKES_WEIGHTS,
     .variant = false},
    {0},
};
