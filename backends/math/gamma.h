/* The logarithm of the gamma function, and its derivatives. */
#ifndef EG_MATH_GAMMA_H
#define EG_MATH_GAMMA_H

#include "bits.h"
#include "coefficients.h"
#include "exp_log.h"
#include "wide.h"

/* Below this size, only the pole at 0 counts. */
#define NEAR_GAMMA_POLE 0x1p-28f

/* sin(pi r) / pi, for r in [-1/2, 1/2]. */
MATH_FUNCTION vfloat sin_pi_over_pi(vfloat r)
{
    vfloat square = r * r;
    return v_fma(r * square, sin_pi_polynomial(square), r);
}

/* x minus a nearest whole number. It is exact, and NaN for an infinity. */
MATH_FUNCTION vfloat off_whole(vfloat x)
{
    vfloat fraction = x - v_trunc(x);
    return fraction - v_trunc(fraction + fraction);
}

/* lgamma(-size) = -log |size sin(pi size) / pi| - lgamma(size). */
MATH_RARE_FUNCTION vfloat reflected_lgamma(vfloat size, vfloat mirrored)
{
    vfloat sine = v_abs(sin_pi_over_pi(off_whole(size)));
    struct wide logarithm = wide_log(size * sine);
    vfloat y = -(mirrored + logarithm.high) - logarithm.low;
    return v_select(size < NEAR_GAMMA_POLE, mirrored, v_select(sine > 0.0f, y, INFINITY));
}

/* Within 1.30 ULP for a positive x; worst at 0x1.072566p+0. For a negative x, within 4.55 ULP of
 * the larger of the result and 1; worst at -0x1.fffdeap+2. */
MATH_FUNCTION vfloat math_lgamma(vfloat x)
{
    vfloat size = v_abs(x);
    struct wide logarithm = wide_log(size);

    /* Below 1, lgamma x = lgamma(1 + x) - log x. The zeros at 1 and 2 are exact factors. */
    vmask is_small = size < 1.0f;
    vfloat steps = v_keep(size >= 1.0f, 1.0f);
    vfloat v = size - (steps + 1.0f);
    struct wide zeros = wide_product(size - steps, v);
    vfloat low = v_fma(zeros.low, DIGAMMA_OF_2, -v_keep(is_small, logarithm.low));
    vfloat near = v_fma(zeros.high, DIGAMMA_OF_2, v_fma(zeros.high, lgamma_polynomial(v), low));
    near = near - v_keep(is_small, logarithm.high);

    vfloat lowered = logarithm.high - 1.0f;
    vfloat rest = v_fma(lowered, -0.5f, stirling_polynomial(v_div(1.0f, size)));
    vfloat far = v_fma(size, lowered, v_fma(size - 0.5f, logarithm.low, rest));

    vfloat y = v_select(size < 3.0f, near, far);
    y = v_select((size == 0.0f) | (size == INFINITY), INFINITY, y);
    if (v_any(x < 0.0f))
        y = v_select(x < 0.0f, reflected_lgamma(size, y), y);
    return y;
}

/* digamma(-size) = digamma(size) + 1/size + pi cot(pi size). */
MATH_RARE_FUNCTION vfloat reflected_digamma(vfloat size, vfloat mirrored)
{
    vfloat r = off_whole(size);
    vfloat cotangent = v_div(sin_pi_over_pi(0.5f - v_abs(r)), sin_pi_over_pi(r));
    vfloat y = v_fma(cotangent, PI_HIGH, mirrored) + v_fma(cotangent, PI_MIDDLE, v_div(1.0f, size));
    return v_select(size < NEAR_GAMMA_POLE, -mirrored, v_select(r == 0.0f, NAN, y));
}

/* The slope of lgamma. It is NaN at the negative poles, where it has no one sign. Within 4.78 ULP
 * for a positive x; worst at 0x1.0800ecp-5. For a negative x, within 18.92 ULP of the larger of the
 * result and 1; worst at -0x1.dec99ep+19. */
MATH_FUNCTION vfloat math_digamma(vfloat x)
{
    vfloat size = v_abs(x);
    vmask is_near = size < 2.0f;
    vfloat from_root = (size - DIGAMMA_ROOT_HIGH) - DIGAMMA_ROOT_LOW;
    vfloat quotient =
        v_div(v_select(is_near, from_root * digamma_polynomial(size - 1.0f), 1.0f), size);
    vfloat far =
        v_fma(quotient, v_fma(quotient, far_digamma_polynomial(quotient * quotient), -0.5f),
              math_log(size));
    vfloat y = v_select(is_near, quotient, far);
    vmask is_negative = v_signed(v_bits(x)) < 0;
    if (v_any(is_negative))
        y = v_select(is_negative, reflected_digamma(size, y), y);
    return y;
}

/* x^n, for a whole n below 256. */
MATH_RARE_FUNCTION vfloat whole_power(vfloat x, vfloat n)
{
    vfloat power = v_splat(1.0f);
    for (vuint bits = v_bits(n + INTEGER_SHIFT) & 255u; v_any(bits != 0u); bits = bits >> 1) {
        power = v_select((bits & 1u) != 0u, power * x, power);
        x = x * x;
    }
    return power;
}

/* Six terms, and the Euler-Maclaurin formula for the rest. */
MATH_RARE_FUNCTION vfloat positive_zeta(vfloat x, vfloat s)
{
    vfloat inverse = v_div(1.0f, x + 6.0f);
    vfloat square = inverse * inverse;
    /* Each term is the one before times these, and -1/60, -1/42 or -1/40. */
    vfloat series = v_fma((s + 5.0f) * (s + 6.0f) * square, -0.025f, 1.0f);
    series = v_fma((s + 3.0f) * (s + 4.0f) * square * series, -0.023809524f, 1.0f);
    series = v_fma((s + 1.0f) * (s + 2.0f) * square * series, -0.016666667f, 1.0f);
    series = v_fma(s * inverse * series, TWELFTH, 0.5f);
    vfloat sum = v_fma(series, inverse, v_div(1.0f, s - 1.0f)) * whole_power(inverse, s - 1.0f);
    for (int k = 5; k > 0; k--)
        sum = sum + whole_power(v_div(1.0f, x + (float)k), s);
    return sum + whole_power(v_div(1.0f, x), s);
}

/* Hurwitz's zeta function, the sum of (x + k)^-s over k >= 0, for a whole s from 2 to 255. The
 * higher derivatives of lgamma are multiples of it. Samples were within 5 ULP for an s of 2, and 11
 * for 7; with an odd s and a negative x, terms of size 2^s cancel. */
MATH_FUNCTION vfloat math_zeta(vfloat x, vfloat s)
{
    vmask is_negative = x < 0.0f;
    vfloat y = positive_zeta(v_select(is_negative, x - v_floor(x), x), s);
    if (v_any(is_negative)) {
        /* The terms with a negative x + k are the start of another such sum. */
        vfloat negatives = positive_zeta(v_abs(v_ceil(x) - x), s) - positive_zeta(1.0f - x, s);
        y = v_select(is_negative, y + v_flip(negatives, v_bits(s + INTEGER_SHIFT) << 31), y);
    }
    return y;
}

#endif
