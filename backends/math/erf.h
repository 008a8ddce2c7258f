/* The error function. */
#ifndef EG_MATH_ERF_H
#define EG_MATH_ERF_H

#include "bits.h"
#include "coefficients.h"
#include "wide.h"

/* Within 1.79 ULP; worst at 0x1.c14716p-1. */
MATH_FUNCTION vfloat math_erf(vfloat x)
{
    vfloat size = v_min(4.0f, v_abs(x));
    vfloat near_zero = v_fma(size, erf_polynomial(size * size), size);

    /* 1 - erfc x damps the exponential's error, so a short one is enough. */
    vfloat exponent = erfc_polynomial(size);
    vfloat shifted = exponent + EXPONENT_SHIFT;
    vfloat r = exponent - (shifted - EXPONENT_SHIFT);
    vfloat near_one = v_fma(-power_of_two(shifted), v_fma(r, exp2_polynomial(r), 1.0f), 1.0f);

    return v_flip(v_select(size < 0.875f, near_zero, near_one), v_sign(x));
}

/* 2/sqrt(pi) e^(-x^2). Within 1.45 ULP; worst at 0x1.573f56p+2. */
MATH_FUNCTION vfloat math_erf_slope(vfloat x)
{
    return times_exp(v_splat(TWO_OVER_SQRT_PI), wide_product(-x, x));
}

#endif
