/* Activation functions. */
#include "onnx/ops/elementwise.h"

static eg_expr relu(eg_expr x)
{
    return is_integer(x) ? eg_maximum(x, scalar_like(x, 0)) : eg_relu(x);
}

static eg_expr softplus(eg_expr x)
{
    return eg_neg(eg_log_sigmoid(eg_neg(x)));
}

static eg_expr mish(eg_expr x)
{
    return eg_mul(x, eg_tanh(softplus(x)));
}

static eg_expr hard_sigmoid(eg_expr x, float alpha, float beta)
{
    return eg_minimum(eg_relu(eg_add_const(eg_mul_const(x, alpha), beta)), scalar_like(x, 1));
}

static eg_expr hard_swish(eg_expr x)
{
    return eg_mul(x, hard_sigmoid(x, 1.0F / 6, 0.5F));
}

static eg_expr import_hard_sigmoid(struct call *call)
{
    const float alpha = float_attribute(call, "alpha", 0.2F);
    return hard_sigmoid(input(call, 0), alpha, float_attribute(call, "beta", 0.5F));
}

static eg_expr import_elu(struct call *call)
{
    const eg_expr x = input(call, 0);
    return eg_elu(x, float_attribute(call, "alpha", 1));
}

static eg_expr import_selu(struct call *call)
{
    const float alpha = float_attribute(call, "alpha", 1.67326319F),
                gamma = float_attribute(call, "gamma", 1.05070102F);
    return eg_mul_const(eg_elu(input(call, 0), alpha), gamma);
}

/* The minimum keeps the side that is dropped from overflowing, whatever alpha's sign. */
static eg_expr import_celu(struct call *call)
{
    const eg_expr x = input(call, 0), zero = scalar_like(x, 0);
    const float alpha = float_attribute(call, "alpha", 1);
    const eg_expr below = eg_mul_const(eg_expm1(eg_div_const(eg_minimum(zero, x), alpha)), alpha);
    return eg_where(eg_greater(x, zero), x, below);
}

static eg_expr leaky(eg_expr x, eg_expr slope)
{
    return eg_where(eg_less(x, scalar_like(x, 0)), eg_mul(x, slope), x);
}

/* With a slope between 0 and 1, the larger of x and its multiple is the same, and quicker. */
static eg_expr import_leaky_relu(struct call *call)
{
    const eg_expr x = input(call, 0);
    const float alpha = float_attribute(call, "alpha", 0.01F);
    return alpha > 0 && alpha < 1 ? eg_maximum(x, eg_mul_const(x, alpha))
                                  : leaky(x, scalar_like(x, alpha));
}

static eg_expr import_prelu(struct call *call)
{
    const eg_expr x = input(call, 0);
    return leaky(x, input(call, 1));
}

static eg_expr import_thresholded_relu(struct call *call)
{
    const eg_expr x = input(call, 0), alpha = scalar_like(x, float_attribute(call, "alpha", 1));
    return eg_where(eg_greater(x, alpha), x, scalar_like(x, 0));
}

static eg_expr import_shrink(struct call *call)
{
    const eg_expr given = input(call, 0), x = as_numbers(given);
    const float lambda = float_attribute(call, "lambd", 0.5F),
                bias = float_attribute(call, "bias", 0);
    const eg_expr above =
        eg_where(eg_greater(x, scalar_like(x, lambda)), eg_add_const(x, -bias), scalar_like(x, 0));
    return cast_like(eg_where(eg_less(x, scalar_like(x, -lambda)), eg_add_const(x, bias), above),
                     given);
}

static eg_expr import_gelu(struct call *call)
{
    const eg_expr x = input(call, 0);
    return choice_attribute(call, "approximate") ? eg_gelu_tanh(x) : eg_gelu(x);
}

static eg_expr import_swish(struct call *call)
{
    const eg_expr x = input(call, 0);
    return eg_silu(x, float_attribute(call, "alpha", 1));
}

static eg_expr import_geglu(struct call *call)
{
    const eg_expr gate = import_gelu(call);
    return eg_mul(gate, input(call, 1));
}

static eg_expr import_swiglu(struct call *call)
{
    const eg_expr gate = import_swish(call);
    return eg_mul(gate, input(call, 1));
}

const struct importer activation_importers[] = {
    UNARY("HardSwish", 14, hard_swish),
    UNARY("Mish", 18, mish),
    UNARY("Relu", 6, relu),
    UNARY("Sigmoid", 6, eg_sigmoid),
    UNARY("Softplus", 1, softplus),
    UNARY("Softsign", 1, eg_softsign),
    UNARY("Tanh", 6, eg_tanh),
    {"Celu", 12, import_celu, "alpha", .flags = ELEMENTWISE},
    {"Elu", 6, import_elu, "alpha", .flags = ELEMENTWISE},
    {"GeGLU", 29, import_geglu, "approximate=none|tanh", .flags = ELEMENTWISE},
    {"Gelu", 20, import_gelu, "approximate=none|tanh", .flags = ELEMENTWISE},
    {"HardSigmoid", 6, import_hard_sigmoid, "alpha beta", .flags = ELEMENTWISE},
    {"LeakyRelu", 6, import_leaky_relu, "alpha", .flags = ELEMENTWISE},
    {"PRelu", 7, import_prelu, .flags = ELEMENTWISE | TAKES_WEIGHTS},
    {"Selu", 6, import_selu, "alpha gamma", .flags = ELEMENTWISE},
    {"Shrink", 9, import_shrink, "bias lambd", .flags = ELEMENTWISE},
    {"SwiGLU", 28, import_swiglu, "alpha", .flags = ELEMENTWISE},
    {"Swish", 24, import_swish, "alpha", .flags = ELEMENTWISE},
    {"ThresholdedRelu", 10, import_thresholded_relu, "alpha", .flags = ELEMENTWISE},
    {0},
};
