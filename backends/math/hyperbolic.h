/* Hyperbolic sine, cosine and tangent. */
#ifndef EG_MATH_HYPERBOLIC_H
#define EG_MATH_HYPERBOLIC_H

#include "bits.h"
#include "coefficients.h"
#include "exp_log.h"

/* Just past 129 log 2, where sinh and cosh overflow. Larger arguments are clamped to it. */
#define HYPERBOLIC_LIMIT 89.5f

MATH_FUNCTION vfloat math_sinh(vfloat x)
{
    /* sinh(a + r) = sinh a cosh r + cosh a sinh r, where a = n log 2. Rounding n down leaves no
     * negative term to cancel, and makes 2^(n-1) overflow exactly when the result does. */
    vfloat size = v_min(HYPERBOLIC_LIMIT, v_abs(x));
    vfloat n = v_floor(size * ONE_OVER_LN2);
    vfloat r = subtract_octaves(size, n);
    vfloat rising = power_of_two(n + (EXPONENT_SHIFT - 1.0f));
    vfloat falling = v_div(0.25f, rising);
    vfloat sinh_a = rising - falling;
    vfloat cosh_a = rising + falling;

    vfloat square = r * r;
    vfloat curve = v_fma(cosh_a * r, sinh_polynomial(square), sinh_a * cosh_polynomial(square));
    return v_flip(v_fma(cosh_a, r, v_fma(square, curve, sinh_a)), v_sign(x));
}

MATH_FUNCTION vfloat math_cosh(vfloat x)
{
    vfloat quarter = quarter_exp(v_min(HYPERBOLIC_LIMIT, v_abs(x)));
    return v_fma(quarter, 2.0f, v_div(0.125f, quarter));
}

MATH_FUNCTION vfloat math_tanh(vfloat x)
{
    vfloat size = v_min(10.0f, v_abs(x));
    vfloat square = size * size;
    vfloat near_zero = v_fma(size * square, tanh_polynomial(square), size);

    /* 1 - 2/(e^2x + 1) damps the exponential's error, so a short one in base 2 is enough. */
    vfloat shifted = v_fma(size, 2.0f * ONE_OVER_LN2, EXPONENT_SHIFT);
    vfloat r = v_fma(size, 2.0f * ONE_OVER_LN2, EXPONENT_SHIFT - shifted);
    vfloat scale = power_of_two(shifted);
    vfloat near_one = 1.0f - v_div(2.0f, v_fma(scale * r, exp2_polynomial(r), scale + 1.0f));

    return v_flip(v_select(size < 0.75f, near_zero, near_one), v_sign(x));
}

MATH_FUNCTION vfloat math_tanh_slope(vfloat x)
{
    /* Squaring last reaches the subnormal slopes, where cosh^2 would overflow. */
    vfloat secant = v_div(1.0f, math_cosh(x));
    return secant * secant;
}

#endif
