/* Scalar arithmetic on integers of any type, held in 64 bits. Nothing here traps or overflows a
 * signed type. Floats are handled as their bits, so no driver's conversions decide a result. */
#ifndef EG_LOOPS_INTEGER_MATH_H
#define EG_LOOPS_INTEGER_MATH_H

/* `long` has 64 bits in every dialect. */
typedef unsigned long wide_bits;

union float_word {
    float number;
    int bits;
};

MATH_FUNCTION float float_of_word(int bits)
{
    union float_word word;
    word.bits = bits;
    return word.number;
}

MATH_FUNCTION int word_of_float(float number)
{
    union float_word word;
    word.number = number;
    return word.bits;
}

MATH_FUNCTION int64_t negated_if(bool negates, wide_bits x)
{
    return (int64_t)(negates ? 0 - x : x);
}

MATH_FUNCTION wide_bits magnitude_of(int64_t x, bool is_unsigned)
{
    return (wide_bits)negated_if(x < 0 && !is_unsigned, (wide_bits)x);
}

MATH_FUNCTION int64_t cut_to_width(int64_t x, int width, bool is_unsigned)
{
    const wide_bits top = (wide_bits)x << (64 - width);
    return is_unsigned ? (int64_t)(top >> (64 - width)) : (int64_t)top >> (64 - width);
}

MATH_FUNCTION bool integer_less(int64_t a, int64_t b, bool is_unsigned)
{
    return is_unsigned ? (wide_bits)a < (wide_bits)b : a < b;
}

MATH_FUNCTION int64_t integer_division(int op, int64_t a, int64_t b, bool is_unsigned)
{
    if (b == 0)
        return 0;
    const bool signs_differ = !is_unsigned && (a < 0) != (b < 0);
    const wide_bits size = magnitude_of(a, is_unsigned), divisor = magnitude_of(b, is_unsigned);
    const wide_bits quotient = size / divisor;
    if (op == INTEGER_DIV)
        return negated_if(signs_differ, quotient);
    const int64_t rest = negated_if(a < 0 && !is_unsigned, size - quotient * divisor);
    return op == INTEGER_REMAINDER && signs_differ && rest != 0 ? rest + b : rest;
}

/* A negative power truncates to 0, unless the base is 1 or -1. */
MATH_FUNCTION int64_t integer_power(int64_t a, int64_t b, bool is_unsigned)
{
    if (b < 0 && !is_unsigned)
        return a != 1 && a != -1 ? 0 : b & 1 ? a : 1;
    wide_bits result = 1, square = (wide_bits)a;
    for (wide_bits rest = (wide_bits)b; rest != 0; rest >>= 1, square *= square)
        result *= rest & 1 ? square : 1;
    return (int64_t)result;
}

/* A float's size is its significand times 2 to the power of its exponent. */
MATH_FUNCTION wide_bits significand_of(int bits)
{
    return (wide_bits)((bits & 0x7fffff) | (bits & 0x7f800000 ? 0x800000 : 0));
}

MATH_FUNCTION int exponent_of_unit(int bits)
{
    return bits & 0x7f800000 ? (bits >> 23 & 0xff) - 150 : -149;
}

MATH_FUNCTION int64_t integer_of_float(int bits, int width, bool is_unsigned)
{
    const int exponent = exponent_of_unit(bits);
    if ((bits & 0x7fffffff) > 0x7f800000 || exponent < -23 || (bits < 0 && is_unsigned))
        return 0;
    const wide_bits all = ~(wide_bits)0;
    const wide_bits most = (all >> (64 - width + !is_unsigned)) + (bits < 0 ? 1 : 0);
    const wide_bits size = exponent > 40  ? all
                           : exponent < 0 ? significand_of(bits) >> -exponent
                                          : significand_of(bits) << exponent;
    return negated_if(bits < 0, size < most ? size : most);
}

/* Bits that are shifted out leave a mark in the lowest, so that the one rounding is right. */
MATH_FUNCTION int float_of_integer(int64_t x, bool is_unsigned)
{
    wide_bits size = magnitude_of(x, is_unsigned);
    int shifted = 0;
    for (; size >> 31 != 0; shifted += 4)
        size = size >> 4 | (size & 15 ? 1 : 0);
    return word_of_float((float)(int)negated_if(x < 0 && !is_unsigned, size)) + (shifted << 23);
}

/* Long division of the significands, many bits at a time. */
MATH_FUNCTION int float_fmod(int a, int b)
{
    enum { STRIDE = 39, INFINITE = 0x7f800000 };
    const int of_a = a & 0x7fffffff, of_b = b & 0x7fffffff;
    if (of_a >= INFINITE || of_b > INFINITE || of_b == 0)
        return 0x7fc00000;
    if (of_a < of_b)
        return a;
    const wide_bits divisor = significand_of(b);
    int exponent = exponent_of_unit(b);
    wide_bits rest = significand_of(a);
    for (int left = exponent_of_unit(a) - exponent; left >= 0; left -= STRIDE)
        rest = (rest << (left < STRIDE ? left : STRIDE)) % divisor;
    for (; rest != 0 && rest < 0x800000 && exponent > -149; exponent--)
        rest <<= 1;
    return (a ^ of_a) | (rest == 0 ? 0 : ((exponent + 149) << 23) + (int)rest);
}

MATH_FUNCTION int float_remainder(int op, int a, int b)
{
    const int rest = float_fmod(a, b);
    if (op == INTEGER_FLOAT_FMOD || (rest < 0) == (b < 0))
        return rest;
    return rest & 0x7fffffff ? word_of_float(float_of_word(rest) + float_of_word(b))
                             : b & ~0x7fffffff;
}

/* The ops that reductions and scans take too. */
MATH_FUNCTION int64_t integer_combine(int op, int64_t a, int64_t b, bool is_unsigned)
{
    if (op == INTEGER_ADD)
        return (int64_t)((wide_bits)a + (wide_bits)b);
    if (op == INTEGER_MUL)
        return (int64_t)((wide_bits)a * (wide_bits)b);
    return integer_less(a, b, is_unsigned) == (op == INTEGER_MINIMUM) ? a : b;
}

/* The result has yet to be cut to the width. */
MATH_FUNCTION int64_t integer_apply(int op, int64_t a, int64_t b, int width, bool is_unsigned)
{
    switch (op) {
    case INTEGER_NEG:
        return negated_if(true, (wide_bits)a);
    case INTEGER_ABS:
        return (int64_t)magnitude_of(a, is_unsigned);
    case INTEGER_SIGN:
        return a < 0 && !is_unsigned ? -1 : a != 0;
    case INTEGER_NOT:
        return ~a;
    case INTEGER_ADD:
    case INTEGER_MUL:
    case INTEGER_MINIMUM:
    case INTEGER_MAXIMUM:
        return integer_combine(op, a, b, is_unsigned);
    case INTEGER_SUB:
        return (int64_t)((wide_bits)a - (wide_bits)b);
    case INTEGER_DIV:
    case INTEGER_FMOD:
    case INTEGER_REMAINDER:
        return integer_division(op, a, b, is_unsigned);
    case INTEGER_POW:
        return integer_power(a, b, is_unsigned);
    case INTEGER_AND:
        return a & b;
    case INTEGER_OR:
        return a | b;
    case INTEGER_XOR:
        return a ^ b;
    case INTEGER_SHIFT_LEFT:
        return (wide_bits)b > 63 ? 0 : (int64_t)((wide_bits)a << b);
    case INTEGER_SHIFT_RIGHT:
        if (is_unsigned)
            return (wide_bits)b > 63 ? 0 : (int64_t)((wide_bits)a >> b);
        return a >> ((wide_bits)b > 63 ? 63 : b);
    case INTEGER_LESS:
        return integer_less(a, b, is_unsigned);
    case INTEGER_LESS_EQUAL:
        return !integer_less(b, a, is_unsigned);
    case INTEGER_EQUAL:
        return a == b;
    case INTEGER_NOT_EQUAL:
        return a != b;
    case INTEGER_WHERE:
        return b != 0 ? a : a >> 32;
    case INTEGER_OF_FLOAT:
        return integer_of_float((int)a, width, is_unsigned);
    case INTEGER_FLOAT_FMOD:
    case INTEGER_FLOAT_REMAINDER:
        return float_remainder(op, (int)a, (int)b);
    case INTEGER_TO_FLOAT:
        return float_of_integer(a, is_unsigned);
    default:
        return a;
    }
}

#endif
