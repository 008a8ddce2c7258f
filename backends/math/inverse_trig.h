/* Arcsine, arccosine and arctangent. */
#ifndef EG_MATH_INVERSE_TRIG_H
#define EG_MATH_INVERSE_TRIG_H

#include "bits.h"
#include "coefficients.h"

/* Within 1.69 ULP; worst at 0x1.ffbc9ep-1. */
MATH_FUNCTION vfloat math_asin(vfloat x)
{
    /* As a function of t, the angle's versine, asin(x)/x is smooth all the way to 1. Since x^2 is
     * 2t - t^2, a polynomial in t splits into two in x^2, which need not wait for the root. */
    vfloat square = x * x;
    vfloat t = 1.0f - v_sqrt(v_fma(-x, x, 1.0f));
    vfloat curve = v_fma(t, asin_second_polynomial(square), asin_first_polynomial(square));
    return v_fma(x * t, curve, x);
}

/* Within 1.87 ULP; worst at -0x1.dcefdep-6. */
MATH_FUNCTION vfloat math_acos(vfloat x)
{
    vfloat t = v_fma(v_abs(x), -2.0f, 2.0f);
    vfloat chord = v_sqrt(t);
    vfloat angle = v_fma(chord * t, acos_polynomial(t), chord);
    /* pi - angle for negative x; the other lanes get 0 - angle, and lose the sign again. */
    return v_abs(v_fma(v_keep(x < 0.0f, PI_FACTOR), PI_COFACTOR, -angle));
}

/* Within 1.57 ULP; worst at 0x1.123568p+0. */
MATH_FUNCTION vfloat math_atan(vfloat x)
{
    /* Beyond 1, atan x = +-pi/2 + atan(-1/x). */
    vmask steep = v_abs(x) > 1.0f;
    vfloat r = v_select(steep, v_div(-1.0f, x), x);
    vfloat head = v_fma(v_flip(v_keep(steep, PI_FACTOR), v_sign(x)), 0.5f * PI_COFACTOR, r);
    vfloat square = r * r;
    /* Adding zero makes the cube of -0 positive, and so its arctangent -0. */
    return v_fma(v_fma(r, square, 0.0f), atan_polynomial(square), head);
}

/* 1/sqrt(1 - x^2). Within 1.94 ULP; worst at 0x1.b954a4p-1. */
MATH_FUNCTION vfloat math_asin_slope(vfloat x)
{
    return v_div(1.0f, v_sqrt(v_fma(-x, x, 1.0f)));
}

/* 1/(1 + x^2). Within 1.50 ULP; worst at 0x1.ae711p-7. */
MATH_FUNCTION vfloat math_atan_slope(vfloat x)
{
    /* Scaled, so that the square overflows only after the slope has underflowed to zero. */
    vfloat scaled = x * 0x1p-16f;
    return v_div(0x1p-32f, v_fma(scaled, scaled, 0x1p-32f));
}

#endif
