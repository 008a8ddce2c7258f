/* Inverse hyperbolic sine, cosine and tangent. */
#ifndef EG_MATH_INVERSE_HYPERBOLIC_H
#define EG_MATH_INVERSE_HYPERBOLIC_H

#include "bits.h"
#include "coefficients.h"
#include "exp_log.h"

/* Beyond this, x^2 is about to overflow, and asinh and acosh have long been log 2x. */
#define HUGE_TO_SQUARE 0x1p63f

MATH_RARE_FUNCTION vfloat huge_log_of_twice(vfloat x)
{
    return v_select(x < INFINITY, log_of_sum(x * 0x1p-4f, v_splat(0.0f), 5u), x);
}

/* Within 1.53 ULP; worst at 0x1.241d26p+0. */
MATH_FUNCTION vfloat math_asinh(vfloat x)
{
    vfloat size = v_abs(x);
    vfloat square = x * x;
    vfloat near_zero = v_fma(size * square, asinh_polynomial(square), size);
    vfloat logarithm = log_of_sum(v_sqrt(v_fma(x, x, 1.0f)), size, 0u);
    vfloat y = v_select(size < 0.625f, near_zero, logarithm);
    vmask huge = size > HUGE_TO_SQUARE;
    if (v_any(huge))
        y = v_select(huge, huge_log_of_twice(size), y);
    return v_flip(y, v_sign(x));
}

/* Within 1.76 ULP; worst at 0x1.08051ap+0. */
MATH_FUNCTION vfloat math_acosh(vfloat x)
{
    /* The two forms share one square root, which also makes the NaN for x below 1. */
    vfloat t = v_fma(x, 2.0f, -2.0f);
    vmask is_near_one = x < 1.1875f;
    vfloat root = v_sqrt(v_select(is_near_one, t, v_fma(x, x, -1.0f)));
    vfloat near_one = v_fma(root * t, acosh_polynomial(t), root);
    vfloat y = v_select(is_near_one, near_one, log_of_sum(x, root, 0u));
    vmask huge = x > HUGE_TO_SQUARE;
    if (v_any(huge))
        y = v_select(huge, huge_log_of_twice(x), y);
    return y;
}

/* Within 1.37 ULP; worst at 0x1.304becp-1. */
MATH_FUNCTION vfloat math_atanh(vfloat x)
{
    /* With 2^n the power of two just below (1 + x)/(1 - x), atanh x = n log(2)/2 + atanh r for
     * r = (x + b)/(2 + x - b) and b = 1 - 2^n (1 - x). That b is exact, and for n = 0, r is x.
     * 1 + x is kept from rounding up to 2, for n must not pass 24. */
    vfloat size = v_abs(x);
    vuint ratio = v_bits(v_fma(size, 0x1.fffffcp-1f, 1.0f)) - v_bits(1.0f - size);
    vuint exponent = ratio & EXPONENT_BITS;
    vfloat scale = v_from_bits(exponent + v_bits(1.0f));
    vfloat b = v_fma(scale, size, 1.0f - scale);
    vfloat r = v_div(size + b, 2.0f + (size - b));

    vfloat square = r * r;
    vfloat y = v_fma(r * square, atanh_polynomial(square), r);
    y = v_fma(v_to_float(v_signed(exponent)), LN2_HIGH * 0x1p-24f, y);
    if (v_any(size >= 1.0f))
        y = v_select(size < 1.0f, y, v_select(size == 1.0f, INFINITY, NAN));
    return v_flip(y, v_sign(x));
}

/* 1/sqrt(x^2 + 1). Within 1.99 ULP; worst at 0x1.422758p-4. */
MATH_FUNCTION vfloat math_asinh_slope(vfloat x)
{
    /* |x| + 1 bounds the root, and takes over from it when the square overflows. */
    return v_div(1.0f, v_min(v_abs(x) + 1.0f, v_sqrt(v_fma(x, x, 1.0f))));
}

/* 1/sqrt(x^2 - 1). Within 2.38 ULP; worst at 0x1.1e8e6ep+0. */
MATH_FUNCTION vfloat math_acosh_slope(vfloat x)
{
    /* This x^2 - 1 is negative for every x below 1. When it overflows, x takes over. */
    vfloat root = v_sqrt((x - 1.0f) * (v_abs(x) + 1.0f));
    return v_div(1.0f, v_min(x, root));
}

/* 1/(1 - x^2). Within 1.50 ULP; worst at 0x1.69fc0cp-1. */
MATH_FUNCTION vfloat math_atanh_slope(vfloat x)
{
    vfloat gap = v_fma(-x, x, 1.0f);
    return v_select(gap < 0.0f, NAN, v_div(1.0f, gap));
}

#endif
