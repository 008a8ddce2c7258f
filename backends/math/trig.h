/* Sine, cosine and tangent. */
#ifndef EG_MATH_TRIG_H
#define EG_MATH_TRIG_H

#include "bits.h"
#include "coefficients.h"
#include "huge_angle.h"

/* Up to here, pi in three floats is enough, and the multiple to remove is never far off. */
#define HUGE_ANGLE 0x1p16f

/* sin(r + n pi), for |r| up to pi/2. Only the lowest bit of n is read. */
MATH_FUNCTION vfloat reduced_sin(vfloat r, vfloat square, vuint n)
{
    r = v_flip(r, n << 31);
    /* Adding zero makes the cube of -0 positive, and so its sine -0. */
    vfloat cube = v_fma(r, square, 0.0f);
    return v_fma(cube, sin_polynomial(square), r);
}

/* sin(x - multiple * pi + n pi), where the multiple brings x within pi/2 of zero. */
MATH_FUNCTION vfloat moderate_sin(vfloat x, vfloat multiple, vuint n)
{
    /* The last part of pi matters only where the square does not, so the square need not wait. */
    vfloat r = v_fma(multiple, -PI_MIDDLE, v_fma(multiple, -PI_HIGH, x));
    return reduced_sin(v_fma(multiple, -PI_LOW, r), r * r, n);
}

/* sin(x + phase) for positive x, with the phase in 2^-32 turns. */
MATH_RARE_FUNCTION vfloat huge_sin(vfloat x, unsigned phase)
{
    struct turns turns = turns_from_radians(x);
    turns.high += phase;
    vuint n = (turns.high + QUARTER_TURN) >> 31;
    turns.high -= n << 31;
    vfloat r = radians_from_turns(turns).head;
    return v_select(x < INFINITY, reduced_sin(r, r * r, n), NAN);
}

/* Within 1.89 ULP; worst at 0x1.8b206p+62. Never above 1 in size. */
MATH_FUNCTION vfloat math_sin(vfloat x)
{
    vfloat shifted = v_fma(x, ONE_OVER_PI, INTEGER_SHIFT);
    vfloat y = moderate_sin(x, shifted - INTEGER_SHIFT, v_bits(shifted));
    vmask huge = v_abs(x) > HUGE_ANGLE;
    if (v_any(huge))
        y = v_select(huge, v_flip(huge_sin(v_abs(x), 0u), v_sign(x)), y);
    return y;
}

/* Within 1.89 ULP; worst at 0x1.741122p+112. Never above 1 in size. */
MATH_FUNCTION vfloat math_cos(vfloat x)
{
    vfloat size = v_abs(x);
    vfloat n = v_floor(size * ONE_OVER_PI);
    vfloat y = moderate_sin(size, n + 0.5f, v_bits(n + (INTEGER_SHIFT + 1.0f)));
    vmask huge = size > HUGE_ANGLE;
    if (v_any(huge))
        y = v_select(huge, huge_sin(size, QUARTER_TURN), y);
    return y;
}

/* tan(r + n pi/2), for |r| up to pi/4. Only the lowest bit of n is read.
 *
 * With c = r cot r, that is r/c for even n and -c/r for odd. Dividing outright would round three
 * times, so the division only corrects a guess: a/b = guess - (guess b - a)/b. */
MATH_FUNCTION vfloat reduced_tan(struct angle r, vuint n)
{
    vmask odd = v_signed(n << 31) < 0;
    vfloat square = r.head * r.head;
    vfloat curve = cot_polynomial(square);

    /* Negating a float's bits negates its logarithm, roughly. This is about -0.93/r. */
    vfloat inverse = v_from_bits(v_bits(-0x1.cp126f) - v_bits(r.head));
    vfloat inverse_error = v_fma(-inverse, r.excess, v_fma(inverse, r.head, 1.0f));

    vfloat guess = v_select(odd, inverse, r.head);
    vfloat weight = v_select(odd, square, r.head * square);
    vfloat residual = v_fma(weight, curve, v_select(odd, inverse_error, r.excess));
    vfloat divisor = v_select(odd, r.head - r.excess, v_fma(square, curve, 1.0f));
    return guess - v_div(residual, divisor);
}

MATH_RARE_FUNCTION vfloat huge_tan(vfloat x)
{
    struct turns turns = turns_from_radians(v_abs(x));
    vuint n = (turns.high + QUARTER_TURN / 2u) >> 30;
    turns.high -= n << 30;
    vfloat y = v_flip(reduced_tan(radians_from_turns(turns), n), v_sign(x));
    return v_select(v_abs(x) < INFINITY, y, NAN);
}

/* Within 1.67 ULP; worst at 0x1.bb226ep+68. */
MATH_FUNCTION vfloat math_tan(vfloat x)
{
    vfloat shifted = v_fma(x, 2.0f * ONE_OVER_PI, INTEGER_SHIFT);
    vfloat n = shifted - INTEGER_SHIFT;

    /* The tangent magnifies the rounding error of the reduced angle, so that is kept. */
    vfloat coarse = v_fma(n, -0.5f * PI_HIGH, x);
    struct angle r;
    r.head = coarse - n * (0.5f * PI_MIDDLE);
    r.excess = v_fma(n, 0.5f * PI_LOW, v_fma(n, 0.5f * PI_MIDDLE, r.head - coarse));

    vfloat y = reduced_tan(r, v_bits(shifted));
    vmask huge = v_abs(x) > HUGE_ANGLE;
    if (v_any(huge))
        y = v_select(huge, huge_tan(x), y);
    return y;
}

/* 1/cos^2 x. Within 6.01 ULP; worst at 0x1.a4b0eep+15. */
MATH_FUNCTION vfloat math_tan_slope(vfloat x)
{
    vfloat cosine = math_cos(x);
    return v_div(1.0f, cosine * cosine);
}

#endif
