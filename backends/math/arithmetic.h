/* Arithmetic and rounding to integers. All are exact or correctly rounded. */
#ifndef EG_MATH_ARITHMETIC_H
#define EG_MATH_ARITHMETIC_H

#include "bits.h"

MATH_FUNCTION vfloat math_copy(vfloat x)
{
    return x;
}

/* Converts an int32 index, whose bits `x` holds, to a float. */
MATH_FUNCTION vfloat math_to_float(vfloat x)
{
    return v_to_float(v_signed(v_bits(x)));
}

MATH_FUNCTION vfloat math_neg(vfloat x)
{
    return -x;
}

MATH_FUNCTION vfloat math_abs(vfloat x)
{
    return v_abs(x);
}

/* -1, 1, or x itself if that is a zero or a NaN. */
MATH_FUNCTION vfloat math_sign(vfloat x)
{
    return v_select(v_abs(x) > 0.0f, v_flip(v_splat(1.0f), v_sign(x)), x);
}

MATH_FUNCTION vfloat math_add(vfloat a, vfloat b)
{
    return a + b;
}

MATH_FUNCTION vfloat math_sub(vfloat a, vfloat b)
{
    return a - b;
}

MATH_FUNCTION vfloat math_mul(vfloat a, vfloat b)
{
    return a * b;
}

MATH_FUNCTION vfloat math_div(vfloat a, vfloat b)
{
    return v_div(a, b);
}

MATH_FUNCTION vfloat math_sqrt(vfloat x)
{
    return v_sqrt(x);
}

/* Halves go away from zero. Adding a full 0.5 would carry the float just below 0.5 up to 1. */
MATH_FUNCTION vfloat math_round(vfloat x)
{
    return v_trunc(x + v_flip(v_splat(0x1.fffffep-2f), v_sign(x)));
}

/* Adding and subtracting 2^23 would do, but some compilers fold that away. */
MATH_FUNCTION vfloat math_round_even(vfloat x)
{
    const vfloat away = math_round(x);
    return v_select(v_abs(away - x) == 0.5f, 2.0f * v_trunc(0.5f * away), away);
}

MATH_FUNCTION vfloat math_ceil(vfloat x)
{
    return v_ceil(x);
}

MATH_FUNCTION vfloat math_floor(vfloat x)
{
    return v_floor(x);
}

#endif
