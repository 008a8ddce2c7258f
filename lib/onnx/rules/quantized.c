/* Quantised products as quantisers export them. */
#include "onnx/ops/convolution.h"
#include "onnx/ops/quantization.h"
#include "onnx/positions.h"
#include "onnx/rules/rules.h"

static bool is_float(struct call *call, size_t number)
{
    return has_input(call, number) && !eg_type_is_integer(input_type(call, number));
}

/* Finds Mul(Cast(MatMulInteger), scale), whose bits do not change. */
static bool find_scaled_product(struct call *mul, struct call *product, size_t *scale)
{
    for (size_t side = 0; side < 2 && is_float(mul, 0) && is_float(mul, 1); side++) {
        *scale = 1 - side;
        if (producer(mul, side, "Cast", product) && producer(product, 0, "MatMulInteger", product))
            return input_type(mul, side) == EG_FLOAT32;
    }
    return false;
}

/* An input as ONNX has it, whatever order an elementwise node has chosen. */
static eg_expr plain_input(struct call *call, size_t number)
{
    return input_in_order(call, number, plain_order(input_shape(call, number).rank));
}

static bool build_scaled_product(struct call *mul, const eg_expr *bias, eg_expr *result)
{
    struct call product;
    size_t scale;
    if (!find_scaled_product(mul, &product, &scale))
        return false;
    *result = scaled_matmul_integer(&product, plain_input(mul, scale), bias);
    return true;
}

bool match_scaled_product(struct call *call, eg_expr *result)
{
    return build_scaled_product(call, NULL, result);
}

/* A DequantizeLinear of bytes, whose scale and zero point are scalars or vectors. */
struct dequantized {
    struct call node;
    eg_expr scale, zero;
};

enum { NO_AXIS = -1 };

/* The scales may vary along `axis`, and no other. */
static bool find_dequantized(struct call *call, size_t number, int axis, struct dequantized *found)
{
    struct call *node = &found->node;
    if (!producer(call, number, "DequantizeLinear", node) ||
        (input_type(node, 0) != EG_INT8 && input_type(node, 0) != EG_UINT8) ||
        integer_attribute(node, "block_size", 0) != 0)
        return false;
    const int64_t own = integer_attribute(node, "axis", 1);
    const bool is_one =
        is_single(input_shape(node, 1)) && (!has_input(node, 2) || is_single(input_shape(node, 2)));
    if (!is_one && (own < 0 ? own + input_shape(node, 0).rank : own) != axis)
        return false;
    found->scale = input(node, 1);
    found->zero = zero_points_of(node, 0, 2);
    return true;
}

static eg_expr factor_of(struct dequantized *x, bool is_transposed)
{
    return is_transposed ? input_in_order(&x->node, 0, EG_AXES(1, 0)) : input(&x->node, 0);
}

/* A product of two dequantised matrices is summed in integers, and scaled once. */
static bool build_dequantized_product(struct call *product, const eg_expr *bias, eg_expr *result)
{
    struct dequantized a, b;
    const bool transposes = integer_attribute(product, "transB", 0) != 0;
    const int rank = has_input(product, 1) ? input_shape(product, 1).rank : 0;
    if (rank < 2 || !find_dequantized(product, 0, NO_AXIS, &a) ||
        !find_dequantized(product, 1, transposes ? 0 : rank - 1, &b))
        return false;
    const eg_expr left = factor_of(&a, integer_attribute(product, "transA", 0) != 0);
    const eg_expr right = factor_of(&b, transposes), scale = eg_mul(a.scale, b.scale);
    *result = eg_scaled_integer_matmul(left, a.zero, right, b.zero, scale, bias);
    return true;
}

bool match_dequantized_matmul(struct call *call, eg_expr *result)
{
    return build_dequantized_product(call, NULL, result);
}

bool match_dequantized_gemm(struct call *call, eg_expr *result)
{
    if (float_attribute(call, "alpha", 1) != 1 || float_attribute(call, "beta", 1) != 1 ||
        !is_float(call, 0) || input_shape(call, 0).rank != 2 || input_shape(call, 1).rank != 2)
        return false;
    if (!has_input(call, 2))
        return build_dequantized_product(call, NULL, result);
    const eg_expr bias = input(call, 2);
    return build_dequantized_product(call, &bias, result);
}

bool match_biased_product(struct call *call, eg_expr *result)
{
    for (size_t side = 0; side < 2 && is_float(call, 0) && is_float(call, 1); side++) {
        struct call source, product;
        size_t scale;
        if (input_shape(call, 1 - side).rank > 1 || !producer(call, side, "Mul", &source) ||
            !find_scaled_product(&source, &product, &scale))
            continue;
        const eg_expr bias = plain_input(call, 1 - side);
        return build_scaled_product(&source, &bias, result);
    }
    return false;
}

/* Only the rows that are taken from a table are dequantised. The bits do not change. */
bool match_dequantized_gather(struct call *call, eg_expr *result)
{
    struct dequantized table;
    if (!find_dequantized(call, 0, NO_AXIS, &table) || integer_attribute(call, "axis", 0) != 0 ||
        input_shape(call, 0).rank == 0 ||
        (input_type(call, 1) != EG_INT32 && input_type(call, 1) != EG_INT64))
        return false;
    const eg_expr indices = from_start(input(call, 1), input_shape(call, 0).sizes[0]);
    const eg_expr rows = eg_take(input(&table.node, 0), 0, indices);
    const eg_expr scale = reshape_item(table.scale, EG_SCALAR);
    *result = eg_dequantize(rows, scale, reshape_item(table.zero, EG_SCALAR));
    return true;
}

/* A short sum would run in floats in any case. */
bool match_dequantized_conv(struct call *call, eg_expr *result)
{
    enum { SHORT_SUM = 256 };
    struct dequantized x, w;
    eg_conv_options options;
    if (!find_dequantized(call, 0, NO_AXIS, &x) || !find_dequantized(call, 1, 0, &w) ||
        size_between(input_shape(call, 1), 1, input_shape(call, 1).rank) <= SHORT_SUM ||
        (has_input(call, 2) && input_shape(call, 2).rank != 1) ||
        !read_conv_options(call, input_shape(call, 0), input_shape(call, 1), &options))
        return false;
    const int rank = input_shape(call, 0).rank;
    const eg_expr image = input_in_order(&x.node, 0, channels_last(rank));
    const eg_expr filter = input_in_order(&w.node, 0, filter_order(rank));
    const eg_expr sums = eg_integer_conv(image, x.zero, filter, w.zero, &options);
    const eg_expr scale = eg_mul(x.scale, w.scale), y = eg_mul(eg_cast(sums, EG_FLOAT32), scale);
    *result =
        from_order(call, has_input(call, 2) ? eg_add(y, input(call, 2)) : y, channels_last(rank));
    return true;
}
