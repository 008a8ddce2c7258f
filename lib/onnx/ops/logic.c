/* Comparisons, logic, bits and casts. */
#include "onnx/ops/elementwise.h"

#include <math.h>

static eg_expr import_comparison(struct call *call)
{
    return eg_cast(import_binary(call), EG_BOOL);
}

static eg_expr is_nan(eg_expr x)
{
    return eg_cast(eg_not_equal(x, x), EG_BOOL);
}

static eg_expr import_is_inf(struct call *call)
{
    const eg_expr x = input(call, 0);
    const bool above = integer_attribute(call, "detect_positive", 1),
               below = integer_attribute(call, "detect_negative", 1);
    const float wanted = above ? INFINITY : below ? -INFINITY : NAN;
    return eg_cast(eg_equal(above && below ? eg_abs(x) : x, scalar_like(x, wanted)), EG_BOOL);
}

static eg_expr import_where(struct call *call)
{
    const eg_expr condition = input(call, 0), chosen = input(call, 1);
    return eg_where(condition, chosen, input(call, 2));
}

static eg_expr import_bit_shift(struct call *call)
{
    if (!has_attribute(call, "direction"))
        return refuse(call, "it has no direction");
    const eg_expr x = input(call, 0), count = input(call, 1);
    return choice_attribute(call, "direction") ? eg_shift_right(x, count) : eg_shift_left(x, count);
}

/* A 16-bit result is rounded, and then held in float32 like all numbers. Numbers that already have
 * the type are left alone, though they were computed in float32. */
static eg_expr cast_input(struct call *call, eg_type type)
{
    const eg_expr x = input(call, 0);
    if (type == EG_NO_TYPE)
        return refuse(call, "it has no type to cast to");
    if (eg_type_is_integer(type))
        return eg_cast(x, type);
    call->float_type = type;
    return type == EG_FLOAT32 || type == input_type(call, 0)
               ? as_numbers(x)
               : eg_convert(eg_convert(as_numbers(x), type), EG_FLOAT32);
}

static eg_expr import_cast(struct call *call)
{
    return cast_input(call, type_attribute(call, "to", EG_NO_TYPE));
}

static eg_expr import_cast_like(struct call *call)
{
    return cast_input(call, input_type(call, 1));
}

static eg_expr import_bit_cast(struct call *call)
{
    const eg_type from = input_type(call, 0), to = type_attribute(call, "to", EG_NO_TYPE);
    if (from == EG_FLOAT16 || from == EG_BFLOAT16)
        return refuse(call, "16-bit floats are computed in float32, and have no bits to show");
    call->float_type = EG_FLOAT32;
    return eg_bit_cast(input(call, 0), to);
}

#define COMPARISON(name, since, function)                                          \
    {                                                                              \
        name, since, import_comparison, .flags = ELEMENTWISE, .binary = (function) \
    }

const struct importer logic_importers[] = {
    COMPARISON("Equal", 7, eg_equal),
    COMPARISON("Greater", 7, eg_greater),
    COMPARISON("GreaterOrEqual", 12, eg_greater_equal),
    COMPARISON("Less", 7, eg_less),
    COMPARISON("LessOrEqual", 12, eg_less_equal),
    BINARY("And", 7, eg_bitwise_and),
    BINARY("BitwiseAnd", 18, eg_bitwise_and),
    BINARY("BitwiseOr", 18, eg_bitwise_or),
    BINARY("BitwiseXor", 18, eg_bitwise_xor),
    BINARY("Or", 7, eg_bitwise_or),
    BINARY("Xor", 7, eg_bitwise_xor),
    UNARY("BitwiseNot", 18, eg_bitwise_not),
    UNARY("IsNaN", 9, is_nan),
    UNARY("Not", 1, eg_bitwise_not),
    {"BitCast", 26, import_bit_cast, "to=1|2|3|4|5|6|7|9|12|13", .flags = ELEMENTWISE},
    {"BitShift", 11, import_bit_shift, "direction=LEFT|RIGHT", .flags = ELEMENTWISE},
    {"Cast", 6, import_cast, "to:type saturate round_mode", .flags = ELEMENTWISE},
    {"CastLike", 15, import_cast_like, "saturate round_mode", ELEMENTWISE,
     .unread_inputs = INPUT(1)},
    {"IsInf", 10, import_is_inf, "detect_negative detect_positive", .flags = ELEMENTWISE},
    {"Where", 9, import_where, .flags = ELEMENTWISE},
    {0},
};
