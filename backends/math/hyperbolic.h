/* Hyperbolic sine, cosine and tangent. */
#ifndef EG_MATH_HYPERBOLIC_H
#define EG_MATH_HYPERBOLIC_H

#include "bits.h"
#include "coefficients.h"
#include "exp_log.h"

/* Just past 129 log 2, where sinh and cosh overflow. Larger arguments are clamped to it. */
#define HYPERBOLIC_LIMIT 89.5f

/* Within 1.82 ULP; worst at 0x1.0498dap+5. */
MATH_FUNCTION vfloat math_sinh(vfloat x)
{
    /* sinh(a + r) = sinh a cosh r + cosh a sinh r, where a = n log 2. Erring low with n leaves
     * no negative term to cancel, and 2^(n-1) cannot overflow before the result does. */
    vfloat size = v_min(HYPERBOLIC_LIMIT, v_abs(x));
    vfloat n = v_floor(size * (ONE_OVER_LN2 - 0x1p-23f));
    vfloat r = subtract_octaves(size, n);
    vfloat rising = power_of_two(n + (EXPONENT_SHIFT - 1.0f));
    /* 2^(-n-1), or something as negligible where that would underflow. */
    vfloat falling = v_from_bits(2u * v_bits(0.5f) - v_bits(v_min(rising, 0x1p64f)));
    vfloat sinh_a = rising - falling;
    vfloat cosh_a = rising + falling;

    vfloat square = r * r;
    vfloat curve = v_fma(cosh_a * r, sinh_polynomial(square), sinh_a * cosh_polynomial(square));
    return v_flip(v_fma(square, curve, v_fma(cosh_a, r, sinh_a)), v_sign(x));
}

/* Within 1.45 ULP; worst at 0x1.230aa8p+2. Never below 1. */
MATH_FUNCTION vfloat math_cosh(vfloat x)
{
    vfloat quarter = quarter_exp(v_min(HYPERBOLIC_LIMIT, v_abs(x)));
    return v_fma(quarter, 2.0f, v_div(0.125f, quarter));
}

/* Within 1.58 ULP; worst at 0x1.83d50ep-1. Never above 1 in size. */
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

/* 1/cosh^2 x. Within 6.02 ULP; worst at 0x1.8ffb46p+1. */
MATH_FUNCTION vfloat math_tanh_slope(vfloat x)
{
    /* 1/cosh x = 2 e^-x / (1 + e^-2x). Squaring it last reaches the subnormal slopes. */
    vfloat quarter = quarter_exp(-v_min(60.0f, v_abs(x)));
    vfloat secant = v_div(quarter, v_fma(quarter + quarter, quarter, 0.125f));
    return secant * secant;
}

#endif
