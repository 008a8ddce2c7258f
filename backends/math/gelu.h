/* The Gaussian error linear unit, and its approximation by tanh.
 *
 * Both are x less a tail for a positive x, and minus that tail for a negative one, so each computes
 * the tail at a = |x|, where nothing cancels. Q(a) is the normal distribution's weight above a. */
#ifndef EG_MATH_GELU_H
#define EG_MATH_GELU_H

#include "activations.h"
#include "bits.h"
#include "coefficients.h"
#include "wide.h"

/* From here on, every tail and its slope round to 0. */
#define GELU_LIMIT 15.0f

MATH_FUNCTION vfloat times_gaussian(vfloat factor, vfloat a)
{
    return times_exp(factor, wide_product(a * -0.5f, a));
}

/* Within 3.94 ULP; worst at -0x1.8e360cp+3. */
MATH_FUNCTION vfloat math_gelu(vfloat x)
{
    vfloat a = v_min(GELU_LIMIT, v_abs(x));
    vfloat q = v_div(a, a + 2.0f);
    vfloat tail = times_gaussian(v_fma(q * q, gelu_polynomial(q), q), a);
    return v_select(x > 0.0f, x - tail, v_flip(tail, v_sign(x)));
}

/* Within 3.69 ULP; worst at -0x1.c27232p+0. */
MATH_FUNCTION vfloat math_gelu_slope(vfloat x)
{
    vfloat a = v_min(GELU_LIMIT, v_abs(x));
    vfloat to_root = (GELU_ROOT_HIGH - a) + GELU_ROOT_LOW;
    vfloat of_tail = times_gaussian(to_root * gelu_slope_polynomial(v_div(a, a + 2.0f)), a);
    return v_select(x > 0.0f, 1.0f - of_tail, of_tail);
}

/* Twice the argument of tanh: t = sqrt(8 / pi) (x + 0.044715 x^3). */
MATH_FUNCTION struct wide gelu_gate(vfloat x)
{
    struct wide square = wide_product(x, x);
    struct wide cubic = wide_product(square.high, v_splat(GELU_CUBIC_HIGH));
    vfloat larger = v_max(GELU_LINEAR_HIGH, cubic.high);
    vfloat sum = cubic.high + GELU_LINEAR_HIGH;
    vfloat rest = ((larger - sum) + v_min(GELU_LINEAR_HIGH, cubic.high)) + cubic.low;
    rest += v_fma(square.low, GELU_CUBIC_HIGH, v_fma(square.high, GELU_CUBIC_LOW, GELU_LINEAR_LOW));
    return wide_fma(x, sum, x * rest);
}

/* Within 1.61 ULP; worst at -0x1.40e968p+2. */
MATH_FUNCTION vfloat math_gelu_tanh(vfloat x)
{
    return times_sigmoid(x, gelu_gate(v_max(-GELU_LIMIT, v_min(GELU_LIMIT, x))));
}

/* Within 5.36 ULP; worst at -0x1.929242p+0. */
MATH_FUNCTION vfloat math_gelu_tanh_slope(vfloat x)
{
    /* With e = e^-t, the tail's slope is e (1 + e - a t') / (1 + e)^2. e is carried 2^32 times too
     * large, and a polynomial replaces the difference beside its zero. */
    vfloat a = v_min(GELU_LIMIT, v_abs(x));
    vfloat lifted = times_exp(v_splat(0x1p32f), gelu_gate(-a));
    vfloat e = lifted * 0x1p-32f;
    vfloat d = (a - GELU_TANH_ROOT_HIGH) - GELU_TANH_ROOT_LOW;
    vfloat steepness = v_fma(a * a, 3.0f * GELU_CUBIC_HIGH, GELU_LINEAR_HIGH);
    vfloat bend =
        v_select(a < 1.5f, d * gelu_tanh_root_polynomial(d), v_fma(-a, steepness, 1.0f + e));
    vfloat of_tail = v_div(lifted * bend, v_fma(e, e + 2.0f, 1.0f)) * 0x1p-32f;
    return v_select(x > 0.0f, 1.0f - of_tail, of_tail);
}

#endif
