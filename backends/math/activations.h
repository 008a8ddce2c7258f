/* The sigmoid, and other activation functions. */
#ifndef EG_MATH_ACTIVATIONS_H
#define EG_MATH_ACTIVATIONS_H

#include "bits.h"
#include "coefficients.h"
#include "exp_log.h"
#include "wide.h"

MATH_RARE_FUNCTION vfloat saturated_sigmoid(vfloat x)
{
    return v_select(x > 0.0f, 1.0f, math_exp(x));
}

/* Within 2.00 ULP; worst at -0x1.69c008p-12. */
MATH_FUNCTION vfloat math_sigmoid(vfloat x)
{
    /* 2^n / (2^n + e^r), where r = n log 2 - x. */
    vfloat shifted = v_fma(x, ONE_OVER_LN2, EXPONENT_SHIFT);
    vfloat n = shifted - EXPONENT_SHIFT;
    vfloat r = v_fma(n, LN2_LOW, v_fma(n, LN2_HIGH, -x));
    vfloat scale = power_of_two(shifted);
    vfloat y = v_div(scale, v_fma(r, exp_polynomial(r), scale) + 1.0f);
    vmask saturated = is_beyond(x, NORMAL_EXP_LIMIT);
    if (v_any(saturated))
        y = v_select(saturated, saturated_sigmoid(x), y);
    return y;
}

/* Within 2.38 ULP; worst at 0x1.6275dcp+2. */
MATH_FUNCTION vfloat math_sigmoid_slope(vfloat x)
{
    vfloat small = math_exp(-v_abs(x));
    return v_div(small, v_fma(small, small + 2.0f, 1.0f));
}

/* Within 1.94 ULP; worst at -0x1.6bf4ap-6. */
MATH_FUNCTION vfloat math_log_sigmoid(vfloat x)
{
    vfloat small = math_exp(-v_abs(x));
    return -(v_fma(small * small, softplus_polynomial(small), small) + v_max(-x, 0.0f));
}

MATH_RARE_FUNCTION vfloat saturated_gate(vfloat x, vfloat high, vfloat low)
{
    struct wide gate = {high, low};
    vfloat vanishing = times_exp(v_min(0x1p90f, v_abs(x)), gate);
    return v_select(high > 0.0f, x, v_flip(vanishing, v_sign(x)));
}

/* x / (1 + e^-gate). */
MATH_FUNCTION vfloat times_sigmoid(vfloat x, struct wide gate)
{
    vfloat shifted = v_fma(gate.high, -ONE_OVER_LN2, EXPONENT_SHIFT);
    vfloat r = subtract_octaves(-gate.high, shifted - EXPONENT_SHIFT) - gate.low;
    vfloat scale = power_of_two(shifted);
    vfloat sum = scale + 1.0f;
    vfloat rest = v_fma(scale * r, exp_polynomial(r), scale + (1.0f - sum));

    /* The remainder undoes the roundings of the divisor and of its inverse. */
    vfloat divisor = sum + rest;
    vfloat inverse = v_div(1.0f, divisor);
    vfloat size = v_abs(x);
    vfloat rough = size * inverse;
    vfloat excess = v_fma(rough, (sum - divisor) + rest, v_fma(rough, divisor, -size));
    vfloat y = v_flip(v_fma(excess, -inverse, rough), v_sign(x));
    vmask saturated = is_beyond(gate.high, NORMAL_EXP_LIMIT);
    if (v_any(saturated))
        y = v_select(saturated, saturated_gate(x, gate.high, gate.low), y);
    return y;
}

/* x / (1 + e^(-beta x)), for a beta of 0 or at least 2^-64 in size. With 1 it is within 1.38 ULP;
 * worst at -0x1.76b704p+5. */
MATH_FUNCTION vfloat math_silu(vfloat x, vfloat beta)
{
    return times_sigmoid(x, wide_product(x, beta));
}

/* With a beta of 1, within 5.32 ULP; worst at -0x1.479252p+0, beside its zero. */
MATH_FUNCTION vfloat math_silu_slope(vfloat x, vfloat beta)
{
    /* With t = beta x and e = e^-|t|, the slope is (1 + e (1 + t)) / (1 + e)^2 for a positive t,
     * and e (1 + t + e) / (1 + e)^2 for a negative one. e is carried 2^32 times too large. */
    struct wide gate = wide_product(v_flip(v_abs(x), v_sign(-beta)), beta);
    vfloat t = v_flip(v_max(-120.0f, gate.high), v_sign(x) ^ v_sign(-beta));
    vfloat lifted = times_exp(v_splat(0x1p32f), gate);
    vfloat e = lifted * 0x1p-32f;

    /* 1 + t + e would cancel beside its zero. */
    vfloat d = (gate.high - SILU_ROOT_HIGH) + (gate.low - SILU_ROOT_LOW);
    vfloat bend =
        v_select(v_abs(d) < 0.125f, d * silu_root_polynomial(d), v_fma(x, beta, 1.0f) + e);
    vfloat top =
        v_select(t < 0.0f, lifted * v_max(-120.0f, bend), v_fma(lifted, 1.0f + t, 0x1p32f));
    return v_div(top, v_fma(e, e + 2.0f, 1.0f)) * 0x1p-32f;
}

/* alpha (e^x - 1), for an x of at most 0. */
MATH_FUNCTION vfloat times_expm1(vfloat alpha, vfloat x)
{
    vfloat bounded = v_max(-20.0f, x);
    vfloat shifted = v_fma(bounded, ONE_OVER_LN2, EXPONENT_SHIFT);
    vfloat r = v_fma(shifted - EXPONENT_SHIFT, -LN2_HIGH, bounded);
    vfloat scale = power_of_two(shifted);
    vfloat gap = v_fma(-scale, r, 1.0f - scale);
    vfloat size = v_abs(alpha);
    vfloat y = v_fma(size, gap, -size * (scale * r * r * expm1_polynomial(r)));
    return v_flip(y, v_sign(x) ^ v_sign(alpha));
}

/* With an alpha of 1, within 1.23 ULP; worst at -0x1.89119ap-2. */
MATH_FUNCTION vfloat math_elu(vfloat x, vfloat alpha)
{
    return v_select(x > 0.0f, x, times_expm1(alpha, x));
}

MATH_FUNCTION vfloat math_elu_slope(vfloat x, vfloat alpha)
{
    return v_select(x > 0.0f, 1.0f, alpha * math_exp(v_min(0.0f, x)));
}

/* Within 1.67 ULP; worst at -0x1.ae3822p-1. */
MATH_FUNCTION vfloat math_selu(vfloat x)
{
    return v_select(x > 0.0f, x * 1.0507009873554805f,
                    times_expm1(v_splat(1.7580993408473768f), x));
}

/* Within 1.50 ULP; worst at 0x1.ffd7fep+10. */
MATH_FUNCTION vfloat math_softsign(vfloat x)
{
    vfloat size = v_min(0x1p30f, v_abs(x));
    return v_flip(v_div(size, 1.0f + size), v_sign(x));
}

#endif
