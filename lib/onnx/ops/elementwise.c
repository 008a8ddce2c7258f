/* Arithmetic, and functions of one number. */
#include "onnx/ops/elementwise.h"

eg_expr import_unary(struct call *call)
{
    return call->importer->unary(input(call, 0));
}

eg_expr import_binary(struct call *call)
{
    const eg_expr a = input(call, 0);
    return call->importer->binary(a, input(call, 1));
}

/* Combines any number of inputs from the left. */
static eg_expr import_chain(struct call *call)
{
    eg_expr y = input(call, 0);
    for (size_t i = 1; i < call->input_count; i++)
        y = call->importer->binary(y, input(call, i));
    return y;
}

static eg_expr import_mean(struct call *call)
{
    return eg_div_const(import_chain(call), (float)call->input_count);
}

static eg_expr round_up(eg_expr x)
{
    return eg_ceil(x, EG_ZERO_GRADIENT);
}

static eg_expr round_down(eg_expr x)
{
    return eg_floor(x, EG_ZERO_GRADIENT);
}

static eg_expr round_to_even(eg_expr x)
{
    return eg_round_even(x, EG_ZERO_GRADIENT);
}

static eg_expr reciprocal(eg_expr x)
{
    return eg_div(scalar_like(x, 1), x);
}

/* Before opset 13, Erf took integers too. */
static eg_expr error_function(eg_expr x)
{
    return cast_like(eg_erf(as_numbers(x)), x);
}

/* The exponent may have another type than the base. Squares and cubes are products, as they are in
 * PyTorch. */
static eg_expr import_pow(struct call *call)
{
    const eg_expr base = input(call, 0);
    float power;
    if (!is_integer(base) && is_constant_scalar(call, 1, &power) &&
        input_shape(call, 1).rank <= input_shape(call, 0).rank && (power == 2 || power == 3))
        return power == 2 ? eg_square(base) : eg_cube(base);
    const eg_expr exponent = input(call, 1);
    if (!is_integer(base) || !is_integer(exponent))
        return cast_like(eg_pow(as_numbers(base), as_numbers(exponent)), base);
    return cast_like(eg_pow(eg_cast(base, EG_INT64), eg_cast(exponent, EG_INT64)), base);
}

static eg_expr import_mod(struct call *call)
{
    const eg_expr a = input(call, 0), b = input(call, 1);
    return integer_attribute(call, "fmod", 0) ? eg_fmod(a, b) : eg_remainder(a, b);
}

/* x comes second, so that it gets the gradient where it equals a bound. */
static eg_expr clip_side(struct call *call, eg_expr x, const char *name, size_t number,
                         eg_expr (*choose)(eg_expr, eg_expr))
{
    if (has_attribute(call, name))
        return choose(scalar_like(x, float_attribute(call, name, 0)), x);
    return has_input(call, number) ? choose(input(call, number), x) : x;
}

static eg_expr import_clip(struct call *call)
{
    return clip_side(call, clip_side(call, input(call, 0), "min", 1, eg_maximum), "max", 2,
                     eg_minimum);
}

const struct importer elementwise_importers[] = {
    UNARY("Abs", 6, eg_abs),
    UNARY("Acos", 7, eg_acos),
    UNARY("Acosh", 9, eg_acosh),
    UNARY("Asin", 7, eg_asin),
    UNARY("Asinh", 9, eg_asinh),
    UNARY("Atan", 7, eg_atan),
    UNARY("Atanh", 9, eg_atanh),
    UNARY("Ceil", 6, round_up),
    UNARY("Cos", 7, eg_cos),
    UNARY("Cosh", 9, eg_cosh),
    UNARY("Erf", 9, error_function),
    UNARY("Exp", 6, eg_exp),
    UNARY("Expm1", 29, eg_expm1),
    UNARY("Floor", 6, round_down),
    UNARY("Log", 6, eg_log),
    UNARY("Log1p", 29, eg_log1p),
    UNARY("Neg", 6, eg_neg),
    UNARY("Reciprocal", 6, reciprocal),
    UNARY("Round", 11, round_to_even),
    UNARY("Sign", 9, eg_sign),
    UNARY("Sin", 7, eg_sin),
    UNARY("Sinh", 9, eg_sinh),
    UNARY("Sqrt", 6, eg_sqrt),
    UNARY("Tan", 7, eg_tan),
    BINARY("Add", 7, eg_add),
    BINARY("Div", 7, eg_div),
    BINARY("Mul", 7, eg_mul),
    BINARY("Sub", 7, eg_sub),
    {"Clip", 6, import_clip, "min max", ELEMENTWISE, .fixed_inputs = INPUT(1) | INPUT(2)},
    {"Max", 6, import_chain, .flags = ELEMENTWISE, .binary = eg_maximum},
    {"Mean", 6, import_mean, .flags = ELEMENTWISE, .binary = eg_add},
    {"Min", 6, import_chain, .flags = ELEMENTWISE, .binary = eg_minimum},
    {"Mod", 10, import_mod, "fmod=0|1", .flags = ELEMENTWISE},
    {"Pow", 7, import_pow, .flags = ELEMENTWISE},
    {"Sum", 6, import_chain, .flags = ELEMENTWISE, .binary = eg_add},
    {0},
};
