/* The sigmoid, and other activation functions. */
#ifndef EG_MATH_ACTIVATIONS_H
#define EG_MATH_ACTIVATIONS_H

#include "bits.h"
#include "coefficients.h"
#include "exp_log.h"

MATH_RARE_FUNCTION vfloat saturated_sigmoid(vfloat x)
{
    return v_select(x > 0.0f, 1.0f, math_exp(x));
}

MATH_FUNCTION vfloat math_sigmoid(vfloat x)
{
    vfloat shifted = v_fma(x, ONE_OVER_LN2, EXPONENT_SHIFT);
    vfloat r = -subtract_octaves(x, shifted - EXPONENT_SHIFT);
    vfloat scale = power_of_two(shifted);
    vfloat sum = scale + 1.0f;
    vfloat y = v_div(scale, v_fma(r, exp_polynomial(r), scale + (1.0f - sum)) + sum);
    vmask saturated = is_beyond(x, NORMAL_EXP_LIMIT);
    if (v_any(saturated))
        y = v_select(saturated, saturated_sigmoid(x), y);
    return y;
}

MATH_FUNCTION vfloat math_sigmoid_slope(vfloat x)
{
    vfloat small = math_exp(-v_abs(x));
    return v_div(small, v_fma(small, small + 2.0f, 1.0f));
}

#endif
