/* Sine, cosine and tangent. */
#ifndef EG_MATH_TRIG_H
#define EG_MATH_TRIG_H

#include "bits.h"
#include "coefficients.h"
#include "huge_angle.h"

/* Up to here, pi in three floats is enough, and the multiple to remove is never far off. */
#define HUGE_ANGLE 0x1p16f

/* x - n pi. */
MATH_FUNCTION vfloat subtract_half_turns(vfloat x, vfloat n)
{
    return v_fma(n, -PI_LOW, v_fma(n, -PI_MIDDLE, v_fma(n, -PI_HIGH, x)));
}

/* sin(r + n pi), for |r| up to pi/2. Only the lowest bit of n is read. */
MATH_FUNCTION vfloat reduced_sin(vfloat r, vuint n)
{
    vfloat square = r * r;
    return v_flip(v_fma(r * square, sin_polynomial(square), r), n << 31);
}

/* tan(r + n pi/2), for |r| up to pi/4. Only the lowest bit of n is read. */
MATH_FUNCTION vfloat reduced_tan(struct angle r, vuint n)
{
    vfloat square = r.head * r.head;
    vfloat tangent = r.head + v_fma(r.head * square, tan_polynomial(square), r.tail);
    return v_select(v_signed(n << 31) < 0, v_div(-1.0f, tangent), tangent);
}

/* sin(x + phase) for positive x, with the phase in 2^-32 turns. */
MATH_RARE_FUNCTION vfloat huge_sin(vfloat x, unsigned phase)
{
    struct turns turns = turns_from_radians(x);
    turns.high += phase;
    vuint n = (turns.high + QUARTER_TURN) >> 31;
    turns.high -= n << 31;
    struct angle r = radians_from_turns(turns);
    return v_select(x < INFINITY, reduced_sin(r.head + r.tail, n), NAN);
}

MATH_RARE_FUNCTION vfloat huge_tan(vfloat x)
{
    struct turns turns = turns_from_radians(x);
    vuint n = (turns.high + QUARTER_TURN / 2u) >> 30;
    turns.high -= n << 30;
    return v_select(x < INFINITY, reduced_tan(radians_from_turns(turns), n), NAN);
}

MATH_FUNCTION vfloat math_sin(vfloat x)
{
    vfloat size = v_abs(x);
    vfloat shifted = v_fma(size, ONE_OVER_PI, INTEGER_SHIFT);
    vfloat y = reduced_sin(subtract_half_turns(size, shifted - INTEGER_SHIFT), v_bits(shifted));
    vmask huge = size > HUGE_ANGLE;
    if (v_any(huge))
        y = v_select(huge, huge_sin(size, 0u), y);
    return v_flip(y, v_sign(x));
}

MATH_FUNCTION vfloat math_cos(vfloat x)
{
    vfloat size = v_abs(x);
    vfloat shifted = v_fma(size, ONE_OVER_PI, 0.5f) + INTEGER_SHIFT;
    vfloat r = subtract_half_turns(size, (shifted - INTEGER_SHIFT) - 0.5f);
    vfloat y = reduced_sin(r, v_bits(shifted));
    vmask huge = size > HUGE_ANGLE;
    if (v_any(huge))
        y = v_select(huge, huge_sin(size, QUARTER_TURN), y);
    return y;
}

MATH_FUNCTION vfloat math_tan(vfloat x)
{
    vfloat size = v_abs(x);
    vfloat shifted = v_fma(size, 2.0f * ONE_OVER_PI, INTEGER_SHIFT);
    vfloat n = shifted - INTEGER_SHIFT;

    /* The tangent magnifies the rounding error of the reduced angle, so the tail keeps it. */
    vfloat coarse = v_fma(n, -0.5f * PI_HIGH, size);
    struct angle r;
    r.head = coarse - n * (0.5f * PI_MIDDLE);
    r.tail = v_fma(n, -0.5f * PI_LOW, v_fma(n, -0.5f * PI_MIDDLE, coarse - r.head));

    vfloat y = reduced_tan(r, v_bits(shifted));
    vmask huge = size > HUGE_ANGLE;
    if (v_any(huge))
        y = v_select(huge, huge_tan(size), y);
    return v_flip(y, v_sign(x));
}

MATH_FUNCTION vfloat math_tan_slope(vfloat x)
{
    vfloat cosine = math_cos(x);
    return v_div(1.0f, cosine * cosine);
}

#endif
