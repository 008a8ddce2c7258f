/* Matrix products. */
#include "onnx/ops/linear.h"

/* Returns x with an axis of size 1 before its last `from_end` axes. */
static eg_expr with_unit_axis(eg_expr x, int from_end)
{
    return eg_stack(&x, 1, -1 - from_end);
}

/* Models multiply only small matrices of wide integers, so all the terms are stored. */
static eg_expr integer_matmul(eg_expr a, eg_expr b)
{
    if (rank_of(b) == 1)
        return eg_sum(eg_mul(a, b), EG_AXES(-1));
    const eg_expr right = rank_of(a) == 1 ? b : with_unit_axis(b, 2);
    return eg_sum(eg_mul(with_unit_axis(a, 0), right), EG_AXES(-2));
}

eg_expr any_matmul(struct call *call, eg_expr a, eg_expr b)
{
    if (!is_integer(a))
        return eg_matmul(a, b);
    const eg_shape left = eg_shape_of(a), right = eg_shape_of(b);
    if (left.rank < 1 || right.rank < 1 ||
        left.sizes[left.rank - 1] != right.sizes[right.rank > 1 ? right.rank - 2 : 0])
        return refuse(call, "shapes %s and %s cannot be multiplied", eg_shape_text(left).chars,
                      eg_shape_text(right).chars);
    return integer_matmul(a, b);
}

static eg_expr import_matmul(struct call *call)
{
    const eg_expr a = input(call, 0);
    return any_matmul(call, a, input(call, 1));
}

/* From opset 29, the first factor is a vector, or any stack of matrices. */
static eg_expr factor(struct call *call, size_t number, const char *transposes)
{
    const int rank = input_shape(call, number).rank;
    if (rank != 2 && (number > 0 || rank < 1 || call->opset < 29))
        return refuse(call, "input %zu is not a matrix", number);
    if (rank == 1 || !integer_attribute(call, transposes, 0))
        return input(call, number);
    return input_in_order(call, number, last_two_swapped(rank));
}

static eg_expr scaled(eg_expr x, float scale)
{
    return scale == 1 ? x : eg_mul_const(as_numbers(x), scale);
}

/* Integers with a scale that is not 1 go through floats. */
static eg_expr import_gemm(struct call *call)
{
    const eg_expr a = factor(call, 0, "transA"), b = factor(call, 1, "transB");
    const float alpha = float_attribute(call, "alpha", 1), beta = float_attribute(call, "beta", 1);
    const eg_expr product = scaled(any_matmul(call, a, b), alpha);
    if (!has_input(call, 2) || beta == 0)
        return cast_like(product, a);
    const eg_expr bias = scaled(input(call, 2), beta);
    const eg_expr y = alpha == 1 && beta == 1 ? eg_add(product, bias)
                                              : eg_add(as_numbers(product), as_numbers(bias));
    return cast_like(y, a);
}

const struct importer linear_importers[] = {
    {"Gemm", 7, import_gemm, "alpha beta transA transB", .flags = TAKES_WEIGHTS},
    {"MatMul", 1, import_matmul, .flags = TAKES_WEIGHTS},
    {0},
};
