/* Affine quantisation, and products and convolutions of quantised tensors. */
#include "onnx/ops/quantization.h"

#include "onnx/ops/convolution.h"

eg_expr zero_points_of(struct call *call, size_t integers, size_t zero)
{
    return has_input(call, zero)
               ? input(call, zero)
               : eg_constant_integer(call->graph, EG_SCALAR, input_type(call, integers), 0);
}

bool is_single(eg_shape shape)
{
    return shape.rank == 0 || (shape.rank == 1 && shape.sizes[0] == 1);
}

/* Repeats each of a blocked input's entries along the axis, for the elements of its block. */
static eg_expr for_each_block(struct call *call, size_t number, int axis, eg_axes order)
{
    const eg_shape x = input_shape(call, 0), own = input_shape(call, number);
    const int64_t size = x.sizes[axis], block = integer_attribute(call, "block_size", 0);
    eg_shape wanted = eg_batched(x, own.batch);
    wanted.sizes[axis] = size > 0 ? (size - 1) / block + 1 : 0;
    if (!eg_shape_equal(own, wanted))
        return refuse(call, "input %zu has shape %s, but blocks of %" PRId64 " need %s", number,
                      eg_shape_text(own).chars, block, eg_shape_text(wanted).chars);
    const eg_expr entries = input_in_order(call, number, order);
    const int place = place_in_order(order, axis);
    if (eg_shape_count(x) == 0)
        return eg_slice(entries, place, 0, size > 0, 1);
    int64_t *blocks = scratch(call, size, sizeof *blocks);
    if (!blocks)
        return entries;
    for (int64_t i = 0; i < size; i++)
        blocks[i] = i / block;
    return eg_take(entries, place, eg_input_typed(call->graph, EG_SHAPE(size), EG_INT64, blocks));
}

/* Returns a scale or a zero point so that it broadcasts to the first input, as that lies. */
static eg_expr for_each_element(struct call *call, size_t number, eg_axes order)
{
    const eg_shape x = input_shape(call, 0), own = input_shape(call, number);
    const int64_t block = integer_attribute(call, "block_size", 0);
    if (block < 0)
        return refuse(call, "block_size is negative");
    if (is_single(own))
        return reshape_item(input(call, number), EG_SCALAR);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 1), x.rank);
    if (has_failed(call))
        return input(call, number);
    if (block > 0)
        return for_each_block(call, number, axis, order);
    if (own.rank != 1 || own.sizes[0] != x.sizes[axis])
        return refuse(call, "input %zu has shape %s, but axis %d of x has size %" PRId64, number,
                      eg_shape_text(own).chars, axis, x.sizes[axis]);
    eg_shape shape = x;
    for (int place = 0; place < x.rank; place++)
        shape.sizes[place] = place == place_in_order(order, axis) ? own.sizes[0] : 1;
    return reshape_item(input(call, number), shape);
}

static eg_expr import_quantize(struct call *call)
{
    const eg_axes order = input_order(call, 0);
    const eg_expr x = eg_cast(input_in_order(call, 0, order), EG_FLOAT32);
    const eg_expr scale = eg_cast(for_each_element(call, 1, order), EG_FLOAT32);
    const eg_type given = has_input(call, 2) ? input_type(call, 2) : EG_UINT8;
    const eg_type type = integer_attribute(call, "output_dtype", 0)
                             ? type_attribute(call, "output_dtype", given)
                             : given;
    if (has_input(call, 2) && type != given)
        return refuse(call, "output_dtype is not the zero point's type");
    const eg_expr zero = has_input(call, 2) ? for_each_element(call, 2, order)
                                            : eg_constant_integer(call->graph, EG_SCALAR, type, 0);
    return from_order(call, eg_quantize(x, scale, zero), order);
}

static eg_expr import_dequantize(struct call *call)
{
    const eg_axes order = input_order(call, 0);
    const eg_expr x = input_in_order(call, 0, order), scale = for_each_element(call, 1, order);
    const eg_expr zero = has_input(call, 2) ? for_each_element(call, 2, order) : scalar_like(x, 0);
    if (integer_attribute(call, "output_dtype", 0))
        call->float_type = type_attribute(call, "output_dtype", EG_FLOAT32);
    if (eg_type_is_integer(call->float_type))
        return refuse(call, "output_dtype must be a type of numbers");
    return from_order(call, eg_dequantize(x, scale, zero), order);
}

static eg_expr import_dynamic_quantize(struct call *call)
{
    const eg_axes order = input_order(call, 0);
    const eg_expr x = input_in_order(call, 0, order), fit = eg_fit_quantization(x);
    const eg_expr scale = reshape_item(eg_slice(fit, 0, 0, 1, 1), EG_SCALAR);
    const eg_expr zero = eg_cast(reshape_item(eg_slice(fit, 0, 1, 2, 1), EG_SCALAR), EG_UINT8);
    set_output(call, 1, scale);
    set_output(call, 2, zero);
    return from_order(call, eg_quantize(x, scale, zero), order);
}

/* A vector of the left factor's scales or zero points has one for each row. */
static eg_expr per_row(eg_expr x)
{
    return rank_of(x) == 1 && !is_single(eg_shape_of(x)) ? eg_stack(&x, 1, 1) : x;
}

static eg_expr import_matmul_integer(struct call *call)
{
    const eg_expr a = input(call, 0), a_zero = per_row(zero_points_of(call, 0, 2));
    const eg_expr b = input(call, 1), b_zero = zero_points_of(call, 1, 3);
    return eg_integer_matmul(a, a_zero, b, b_zero);
}

eg_expr scaled_matmul_integer(struct call *call, eg_expr scale, const eg_expr *bias)
{
    const eg_expr a = input(call, 0), a_zero = per_row(zero_points_of(call, 0, 2));
    const eg_expr b = input(call, 1), b_zero = zero_points_of(call, 1, 3);
    return eg_scaled_integer_matmul(a, a_zero, b, b_zero, scale, bias);
}

/* The inputs that QLinearMatMul and QLinearConv have. */
enum { X, X_SCALE, X_ZERO, W, W_SCALE, W_ZERO, Y_SCALE, Y_ZERO, BIAS };

enum { SCALES = INPUT(X_SCALE) | INPUT(W_SCALE) | INPUT(Y_SCALE) };

static eg_expr single_input(struct call *call, size_t number)
{
    return reshape_item(input(call, number), EG_SCALAR);
}

static eg_expr as_single_or_not(eg_expr x)
{
    return is_single(eg_shape_of(x)) ? reshape_item(x, EG_SCALAR) : x;
}

/* What takes the sums to the result's scale. */
static eg_expr rescaling(struct call *call, eg_expr x_scale)
{
    const eg_expr both = eg_mul(x_scale, as_single_or_not(input(call, W_SCALE)));
    return eg_div(both, single_input(call, Y_SCALE));
}

static eg_expr rounded_result(struct call *call, eg_expr y)
{
    const eg_expr one = eg_constant(call->graph, EG_SCALAR, 1);
    return eg_quantize(y, one, single_input(call, Y_ZERO));
}

static eg_expr import_qlinear_matmul(struct call *call)
{
    const eg_expr a = input(call, X), a_zero = per_row(input(call, X_ZERO));
    const eg_expr b = input(call, W), b_zero = input(call, W_ZERO);
    const eg_expr scale = rescaling(call, per_row(as_single_or_not(input(call, X_SCALE))));
    return rounded_result(call, eg_scaled_integer_matmul(a, a_zero, b, b_zero, scale, NULL));
}

/* The sums, with the channels last. */
static eg_expr convolve(struct call *call, size_t x_zero, size_t w, size_t w_zero)
{
    eg_conv_options options;
    const int rank = input_shape(call, 0).rank;
    if (!read_conv_options(call, input_shape(call, 0), input_shape(call, w), &options))
        return refuse(call, "the shapes do not suit a convolution");
    const eg_expr x = input_in_order(call, 0, channels_last(rank));
    const eg_expr filter = input_in_order(call, w, filter_order(rank));
    const eg_expr zero = zero_points_of(call, 0, x_zero);
    return eg_integer_conv(x, zero, filter, zero_points_of(call, w, w_zero), &options);
}

static eg_expr import_conv_integer(struct call *call)
{
    return from_order(call, convolve(call, 2, 1, 3), channels_last(input_shape(call, 0).rank));
}

static eg_expr import_qlinear_conv(struct call *call)
{
    eg_expr sums = convolve(call, X_ZERO, W, W_ZERO);
    if (input_shape(call, W_SCALE).rank > 1 ||
        (has_input(call, BIAS) && input_shape(call, BIAS).rank != 1))
        return refuse(call, "w_scale and the bias must be vectors");
    if (has_input(call, BIAS))
        sums = eg_add(sums, input(call, BIAS));
    const eg_expr scale = rescaling(call, single_input(call, X_SCALE));
    return from_order(call, rounded_result(call, eg_mul(eg_cast(sums, EG_FLOAT32), scale)),
                      channels_last(input_shape(call, 0).rank));
}

static eg_axes order_of_factor(struct call *call, size_t number, eg_shape shape)
{
    return number == (size_t)call->importer->variant && shape.rank == 2 ? EG_AXES(1, 0)
                                                                        : EG_NO_AXES;
}

/* Dequantised weights of three axes or more are nearly always a convolution's. */
static eg_axes order_of_filter(struct call *call, size_t number, eg_shape shape)
{
    return number == (size_t)call->importer->variant && shape.rank > 2 ? filter_order(shape.rank)
                                                                       : EG_NO_AXES;
}

const struct importer quantization_importers[] = {
    {"ConvInteger", 10, import_conv_integer, CONVOLUTION_ATTRIBUTES,
     .weight_order = order_of_filter, .variant = 1},
    {"DequantizeLinear", 10, import_dequantize, "axis block_size output_dtype:type",
     .fixed_inputs = INPUT(1), .weight_order = order_of_filter, .variant = 0},
    {"DynamicQuantizeLinear", 11, import_dynamic_quantize, .attributes = NULL},
    {"MatMulInteger", 10, import_matmul_integer, .weight_order = order_of_factor, .variant = 1},
    {"QLinearConv", 10, import_qlinear_conv, CONVOLUTION_ATTRIBUTES, .fixed_inputs = SCALES,
     .weight_order = order_of_filter, .variant = W},
    {"QLinearMatMul", 10, import_qlinear_matmul, .fixed_inputs = SCALES,
     .weight_order = order_of_factor, .variant = W},
    {"QuantizeLinear", 10, import_quantize,
     "axis block_size output_dtype:type precision:type saturate", .fixed_inputs = INPUT(1)},
    {0},
};
