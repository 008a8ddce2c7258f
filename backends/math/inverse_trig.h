/* Arcsine, arccosine and arctangent. */
#ifndef EG_MATH_INVERSE_TRIG_H
#define EG_MATH_INVERSE_TRIG_H

#include "bits.h"
#include "coefficients.h"

MATH_FUNCTION vfloat math_asin(vfloat x)
{
    /* As a function of the angle's cosine, asin(x)/x is smooth all the way: no cases needed. */
    vfloat t = 1.0f - v_sqrt(v_fma(-x, x, 1.0f));
    return v_fma(x * t, asin_polynomial(t), x);
}

MATH_FUNCTION vfloat math_acos(vfloat x)
{
    vfloat t = v_fma(v_abs(x), -2.0f, 2.0f);
    vfloat chord = v_sqrt(t);
    vfloat angle = v_fma(chord * t, acos_polynomial(t), chord);
    /* pi - angle for negative x; the other lanes get 0 - angle, and lose the sign again. */
    return v_abs(v_fma(v_keep(x < 0.0f, PI_FACTOR), PI_COFACTOR, -angle));
}

MATH_FUNCTION vfloat math_atan(vfloat x)
{
    vfloat size = v_abs(x);
    vfloat r = v_min(v_div(1.0f, size), size);
    vfloat square = r * r;
    vfloat angle = v_fma(r * square, atan_polynomial(square), r);
    /* pi/2 - angle beyond 1, in the manner of acos. */
    angle = v_abs(v_fma(v_keep(size > 1.0f, PI_FACTOR), 0.5f * PI_COFACTOR, -angle));
    return v_flip(angle, v_sign(x));
}

MATH_FUNCTION vfloat math_asin_slope(vfloat x)
{
    return v_div(1.0f, v_sqrt(v_fma(-x, x, 1.0f)));
}

MATH_FUNCTION vfloat math_atan_slope(vfloat x)
{
    /* Scaled, so that the square overflows only after the slope has underflowed to zero. */
    vfloat scaled = x * 0x1p-16f;
    return v_div(0x1p-32f, v_fma(scaled, scaled, 0x1p-32f));
}

#endif
