/* Constants and polynomials. Written by tools/dev/derive_coefficients.py: do not edit. */
#ifndef EG_MATH_COEFFICIENTS_H
#define EG_MATH_COEFFICIENTS_H

#define ONE_OVER_PI 0x1.45f306p-2f
#define ONE_OVER_LN2 0x1.715476p+0f
#define SQRT_HALF 0x1.6a09e6p-1f
#define TWELFTH 0x1.555556p-4f
#define TWO_OVER_SQRT_PI 0x1.20dd76p+0f
#define DIGAMMA_OF_2 0x1.b0ee6p-2f

/* Sums of floats. Every part of pi is positive, so subtracting 0 pi keeps -0. */
#define PI_HIGH 0x1.921fb4p+1f
#define PI_MIDDLE 0x1.4442dp-23f
#define PI_LOW 0x1.846988p-47f
#define LN2_HIGH 0x1.62e43p-1f
#define LN2_LOW (-0x1.05c61p-29f)
#define DIGAMMA_ROOT_HIGH 0x1.762d86p+0f
#define DIGAMMA_ROOT_LOW 0x1.ab5f2p-27f
#define SILU_ROOT_HIGH (-0x1.474974p+0f)
#define SILU_ROOT_LOW 0x1.bdf6fap-27f
#define GELU_ROOT_HIGH 0x1.80ead2p-1f
#define GELU_ROOT_LOW (-0x1.a03fd4p-27f)
#define GELU_TANH_ROOT_HIGH 0x1.8142ap-1f
#define GELU_TANH_ROOT_LOW (-0x1.85a06cp-27f)
#define GELU_LINEAR_HIGH 0x1.988454p+0f
#define GELU_LINEAR_LOW (-0x1.857936p-25f)
#define GELU_CUBIC_HIGH 0x1.2444f2p-4f
#define GELU_CUBIC_LOW 0x1.49b16ap-29f

/* A product of floats, so that one FMA adds pi to 40 bits. */
#define PI_FACTOR 0x1.006726p+0f
#define PI_COFACTOR 0x1.917dfp+1f

/* 1/(2 pi) in base 2^32. Word 0 is the integer part. */
#define TURNS_PER_RADIAN_0 0x00000000u
#define TURNS_PER_RADIAN_1 0x28be60dbu
#define TURNS_PER_RADIAN_2 0x9391054au
#define TURNS_PER_RADIAN_3 0x7f09d5f4u
#define TURNS_PER_RADIAN_4 0x7d4d3770u
#define TURNS_PER_RADIAN_5 0x36d8a566u
#define TURNS_PER_RADIAN_6 0x4f10e410u
#define TURNS_PER_RADIAN_7 0x7f9458eau

/* sin r = r + r^3 P(r^2) on [0, 1.575]; relative error 7.1e-09. */
MATH_FUNCTION vfloat sin_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(0x1.5d789p-19f, x, -0x1.9f6cfcp-13f);
    vfloat terms1_3 = v_fma(terms2_3, x, 0x1.110ecep-7f);
    return v_fma(terms1_3, x, -0x1.55554cp-3f);
}

/* r cot r = 1 + r^2 P(r^2) on [0, 0.789]; relative error 6.1e-09. */
MATH_FUNCTION vfloat cot_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(-0x1.04468ep-12f, x, -0x1.12c2d6p-9f);
    vfloat terms1_3 = v_fma(terms2_3, x, -0x1.6c28dep-6f);
    return v_fma(terms1_3, x, -0x1.555542p-2f);
}

/* acos(1 - t/2) = sqrt(t) (1 + t P(t)) on [0, 2]; relative error 2.3e-09. */
MATH_FUNCTION vfloat acos_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.334f9cp-8f, x, 0x1.55551ap-5f);
    vfloat terms2_3 = v_fma(0x1.27121ap-13f, x, 0x1.69160ep-11f);
    vfloat terms4_5 = v_fma(0x1.c4f012p-16f, x, -0x1.0bb73p-17f);
    vfloat terms6_7 = v_fma(0x1.029416p-19f, x, -0x1.1f417p-17f);
    vfloat x2 = x * x;
    vfloat terms0_3 = v_fma(terms2_3, x2, terms0_1);
    vfloat terms4_7 = v_fma(terms6_7, x2, terms4_5);
    vfloat x4 = x2 * x2;
    return v_fma(terms4_7, x4, terms0_3);
}

/* atan r = r + r^3 P(r^2) on [0, 1]; relative error 1.7e-08. */
MATH_FUNCTION vfloat atan_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(0x1.b4dfdcp-4f, x, -0x1.230abp-3f);
    vfloat terms4_5 = v_fma(0x1.61f756p-5f, x, -0x1.3553f4p-4f);
    vfloat terms6_7 = v_fma(0x1.7ec1c4p-9f, x, -0x1.0c23fep-6f);
    vfloat x2 = x * x;
    vfloat terms4_7 = v_fma(terms6_7, x2, terms4_5);
    vfloat terms2_7 = v_fma(terms4_7, x2, terms2_3);
    vfloat terms1_7 = v_fma(terms2_7, x, 0x1.9978eep-3f);
    return v_fma(terms1_7, x, -0x1.5554dcp-2f);
}

/* e^r = 1 + r P(r) on [-0.3467, 0.3467]; relative error 3.8e-09. */
MATH_FUNCTION vfloat exp_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.fffff8p-2f, x, 0x1p+0f);
    vfloat terms2_3 = v_fma(0x1.555b82p-5f, x, 0x1.55548cp-3f);
    vfloat terms4_5 = v_fma(0x1.686aa2p-10f, x, 0x1.123d02p-7f);
    vfloat x2 = x * x;
    vfloat terms2_5 = v_fma(terms4_5, x2, terms2_3);
    return v_fma(terms2_5, x2, terms0_1);
}

/* 2^r = 1 + r P(r) on [-0.5, 0.5]; relative error 9.5e-08. */
MATH_FUNCTION vfloat exp2_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(0x1.c6b69ap-5f, x, 0x1.ebf9bap-3f);
    vfloat terms3_4 = v_fma(0x1.5bfd58p-10f, x, 0x1.3ceaf8p-7f);
    vfloat x2 = x * x;
    vfloat terms1_4 = v_fma(terms3_4, x2, terms1_2);
    return v_fma(terms1_4, x, 0x1.62e42ap-1f);
}

/* sinh r = r + r^3 P(r^2) on [0, 0.6932]; relative error 1.4e-09. */
MATH_FUNCTION vfloat sinh_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(0x1.a557ep-13f, x, 0x1.110b6ep-7f);
    return v_fma(terms1_2, x, 0x1.55555cp-3f);
}

/* cosh r = 1 + r^2 P(r^2) on [0, 0.6932]; relative error 1.1e-08. */
MATH_FUNCTION vfloat cosh_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(0x1.720b96p-10f, x, 0x1.55484ep-5f);
    return v_fma(terms1_2, x, 0x1.00001p-1f);
}

/* tanh x = x + x^3 P(x^2) on [0, 0.75]; relative error 3.3e-08. */
MATH_FUNCTION vfloat tanh_polynomial(vfloat x)
{
    vfloat terms3_4 = v_fma(-0x1.389e62p-8f, x, 0x1.4234d4p-6f);
    vfloat terms2_4 = v_fma(terms3_4, x, -0x1.b5608ep-5f);
    vfloat terms1_4 = v_fma(terms2_4, x, 0x1.10ed68p-3f);
    return v_fma(terms1_4, x, -0x1.5554a4p-2f);
}

/* log(1 + m) = m + m^2 P(m) on [-0.293, 0.4143]; absolute error 6.6e-09. */
MATH_FUNCTION vfloat log_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.5557acp-2f, x, -0x1.fffff2p-2f);
    vfloat terms2_3 = v_fma(0x1.98a6eap-3f, x, -0x1.0006f2p-2f);
    vfloat terms4_5 = v_fma(0x1.32b59ap-3f, x, -0x1.52ef92p-3f);
    vfloat terms6_7 = v_fma(0x1.66c272p-4f, x, -0x1.281424p-3f);
    vfloat x2 = x * x;
    vfloat terms0_3 = v_fma(terms2_3, x2, terms0_1);
    vfloat terms4_7 = v_fma(terms6_7, x2, terms4_5);
    vfloat x4 = x2 * x2;
    return v_fma(terms4_7, x4, terms0_3);
}

/* log(1 + m) = m + m^2 P(m) on [-0.293, 0.4143]; relative error 3.0e-08. */
MATH_FUNCTION vfloat log1p_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(-0x1.0004b4p-2f, x, 0x1.5556f4p-2f);
    vfloat terms3_4 = v_fma(-0x1.5358e8p-3f, x, 0x1.98d2a8p-3f);
    vfloat terms5_6 = v_fma(-0x1.252096p-3f, x, 0x1.31825ep-3f);
    vfloat x2 = x * x;
    vfloat terms1_4 = v_fma(terms3_4, x2, terms1_2);
    vfloat terms5_7 = v_fma(0x1.6618dep-4f, x2, terms5_6);
    vfloat x4 = x2 * x2;
    vfloat terms1_7 = v_fma(terms5_7, x4, terms1_4);
    return v_fma(terms1_7, x, -0x1.fffffap-2f);
}

/* asinh x = x + x^3 P(x^2) on [0, 0.625]; relative error 1.3e-08. */
MATH_FUNCTION vfloat asinh_polynomial(vfloat x)
{
    vfloat terms3_4 = v_fma(-0x1.4e156ep-7f, x, 0x1.ab0e62p-6f);
    vfloat terms2_4 = v_fma(terms3_4, x, -0x1.677a58p-5f);
    vfloat terms1_4 = v_fma(terms2_4, x, 0x1.32f372p-4f);
    return v_fma(terms1_4, x, -0x1.55547ep-3f);
}

/* acosh(1 + t/2) = sqrt(t) (1 + t P(t)) on [0, 0.375]; relative error 1.8e-08. */
MATH_FUNCTION vfloat acosh_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(-0x1.44d436p-11f, x, 0x1.321fcap-8f);
    return v_fma(terms1_2, x, -0x1.55533ep-5f);
}

/* atanh r = r + r^3 P(r^2) on [0, 0.3334]; relative error 4.5e-09. */
MATH_FUNCTION vfloat atanh_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.99d1cep-3f, x, 0x1.555502p-2f);
    vfloat terms2_3 = v_fma(0x1.1ecc3cp-3f, x, 0x1.1ebff8p-3f);
    vfloat x2 = x * x;
    return v_fma(terms2_3, x2, terms0_1);
}

/* e^r - 1 = r + r^2 P(r) on [-0.3467, 0.3467]; relative error 1.4e-08. */
MATH_FUNCTION vfloat expm1_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(0x1.555716p-5f, x, 0x1.5554bp-3f);
    vfloat terms3_4 = v_fma(0x1.6b7376p-10f, x, 0x1.12279ep-7f);
    vfloat x2 = x * x;
    vfloat terms1_4 = v_fma(terms3_4, x2, terms1_2);
    return v_fma(terms1_4, x, 0x1.fffffep-2f);
}

/* log(1 + e) = e + e^2 P(e) on [0, 1]; relative error 5.3e-09. */
MATH_FUNCTION vfloat softplus_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(0x1.935568p-3f, x, -0x1.ff2556p-3f);
    vfloat terms4_5 = v_fma(0x1.b53c48p-4f, x, -0x1.3a6736p-3f);
    vfloat terms6_7 = v_fma(0x1.4a9226p-6f, x, -0x1.d7efa8p-5f);
    vfloat x2 = x * x;
    vfloat terms2_5 = v_fma(terms4_5, x2, terms2_3);
    vfloat terms6_8 = v_fma(-0x1.b22adep-9f, x2, terms6_7);
    vfloat x4 = x2 * x2;
    vfloat terms2_8 = v_fma(terms6_8, x4, terms2_5);
    vfloat terms1_8 = v_fma(terms2_8, x, 0x1.554ddap-2f);
    return v_fma(terms1_8, x, -0x1.ffffd2p-2f);
}

/* 1 + t + e^t = d P(d) at t = SILU_ROOT + d on [-0.126, 0.125]; relative error 8.3e-08. */
MATH_FUNCTION vfloat silu_root_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.1d25dp-3f, x, 0x1.474972p+0f);
    vfloat terms2_3 = v_fma(0x1.7c4d5cp-7f, x, 0x1.7c8528p-5f);
    vfloat x2 = x * x;
    return v_fma(terms2_3, x2, terms0_1);
}

/* 2 atanh(s/2) = s + s^3 (TWELFTH + P(s^2)) on [0, 0.3433]; relative error 4.8e-12. */
MATH_FUNCTION vfloat wide_log_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.999a7ap-7f, x, -0x1.01ed2p-28f);
    vfloat terms2_3 = v_fma(0x1.e2f46ep-12f, x, 0x1.2438eep-9f);
    vfloat x2 = x * x;
    return v_fma(terms2_3, x2, terms0_1);
}

/* erf x = x + x P(x^2) on [0, 0.875]; relative error 1.4e-08. */
MATH_FUNCTION vfloat erf_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(-0x1.b6e418p-6f, x, 0x1.ce1fd2p-4f);
    vfloat terms4_5 = v_fma(-0x1.440b16p-11f, x, 0x1.4979b2p-8f);
    vfloat x2 = x * x;
    vfloat terms2_5 = v_fma(terms4_5, x2, terms2_3);
    vfloat terms1_5 = v_fma(terms2_5, x, -0x1.8127p-2f);
    return v_fma(terms1_5, x, 0x1.06eba6p-3f);
}

/* erfc x = 2^P(x) on [0.875, 4]; absolute error 1.8e-09. */
MATH_FUNCTION vfloat erfc_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(-0x1.d664ecp-1f, x, -0x1.a0902ep+0f);
    vfloat terms3_4 = v_fma(0x1.088246p-5f, x, -0x1.34053ap-3f);
    vfloat terms5_6 = v_fma(0x1.2e65bcp-12f, x, -0x1.23648ap-8f);
    vfloat x2 = x * x;
    vfloat terms3_6 = v_fma(terms5_6, x2, terms3_4);
    vfloat terms1_6 = v_fma(terms3_6, x2, terms1_2);
    return v_fma(terms1_6, x, -0x1.b48534p-13f);
}

/* a Q(a) e^(a^2/2) = q + q^2 P(q), where q = a / (a + 2) on [0, 0.883]; relative error 2.6e-08. */
MATH_FUNCTION vfloat gelu_polynomial(vfloat x)
{
    vfloat terms3_4 = v_fma(0x1.6d6804p-3f, x, 0x1.3e32c8p-4f);
    vfloat terms5_6 = v_fma(0x1.5b7d1cp-1f, x, -0x1.9cb93ap-2f);
    vfloat terms7_8 = v_fma(0x1.a071d4p-2f, x, -0x1.860d78p-1f);
    vfloat x2 = x * x;
    vfloat terms3_6 = v_fma(terms5_6, x2, terms3_4);
    vfloat terms7_9 = v_fma(-0x1.41a2c6p-4f, x2, terms7_8);
    vfloat x4 = x2 * x2;
    vfloat terms3_9 = v_fma(terms7_9, x4, terms3_6);
    vfloat terms2_9 = v_fma(terms3_9, x, 0x1.69fe3ep-4f);
    vfloat terms1_9 = v_fma(terms2_9, x, -0x1.88accp-3f);
    return v_fma(terms1_9, x, -0x1.31082p-1f);
}

/* Q(a) e^(a^2/2) - a / sqrt(2 pi) = (GELU_ROOT - a) P(q) on [0, 0.883]; relative error 3.4e-08. */
MATH_FUNCTION vfloat gelu_slope_polynomial(vfloat x)
{
    vfloat terms3_4 = v_fma(0x1.b9016p-7f, x, 0x1.9eb48ap-5f);
    vfloat terms5_6 = v_fma(0x1.6cb382p-10f, x, -0x1.6b1dacp-8f);
    vfloat terms7_8 = v_fma(0x1.683a92p-7f, x, -0x1.52427ep-6f);
    vfloat x2 = x * x;
    vfloat terms5_8 = v_fma(terms7_8, x2, terms5_6);
    vfloat terms3_8 = v_fma(terms5_8, x2, terms3_4);
    vfloat terms2_8 = v_fma(terms3_8, x, 0x1.2e4338p-5f);
    vfloat terms1_8 = v_fma(terms2_8, x, -0x1.69c8bep-2f);
    return v_fma(terms1_8, x, 0x1.54851ap-1f);
}

/* 1 + e^-t - a t' = d P(d) at a = GELU_TANH_ROOT + d on [-0.753, 0.75]; relative error 5.2e-08. */
MATH_FUNCTION vfloat gelu_tanh_root_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(0x1.372a8cp-4f, x, -0x1.9a0e2p-2f);
    vfloat terms4_5 = v_fma(0x1.702c3ep-7f, x, -0x1.f3deacp-6f);
    vfloat terms6_7 = v_fma(0x1.5299fep-10f, x, -0x1.dab4ap-9f);
    vfloat x2 = x * x;
    vfloat terms2_5 = v_fma(terms4_5, x2, terms2_3);
    vfloat terms6_8 = v_fma(-0x1.ca75bcp-12f, x2, terms6_7);
    vfloat x4 = x2 * x2;
    vfloat terms2_8 = v_fma(terms6_8, x4, terms2_5);
    vfloat terms1_8 = v_fma(terms2_8, x, -0x1.993d3cp-4f);
    return v_fma(terms1_8, x, -0x1.3af6cep+1f);
}

/* sin(pi r) / pi = r + r^3 P(r^2) on [0, 0.5]; relative error 6.3e-09. */
MATH_FUNCTION vfloat sin_pi_polynomial(vfloat x)
{
    vfloat terms2_3 = v_fma(0x1.95019ap-6f, x, -0x1.8607dp-3f);
    vfloat terms1_3 = v_fma(terms2_3, x, 0x1.9f993cp-1f);
    return v_fma(terms1_3, x, -0x1.a51a5ap+0f);
}

/* lgamma(2 + v) = (1 + v) v (DIGAMMA_OF_2 + P(v)) on [-1, 1]; relative error 6.3e-09. */
MATH_FUNCTION vfloat lgamma_polynomial(vfloat x)
{
    vfloat terms3_4 = v_fma(0x1.47a5d6p-8f, x, -0x1.95d52p-7f);
    vfloat terms5_6 = v_fma(0x1.dd4cc6p-11f, x, -0x1.137d92p-9f);
    vfloat terms7_8 = v_fma(0x1.9b2a78p-13f, x, -0x1.bebf18p-12f);
    vfloat terms9_10 = v_fma(0x1.4fbddep-16f, x, -0x1.b4065p-15f);
    vfloat terms11_12 = v_fma(0x1.454dep-16f, x, -0x1.46311cp-15f);
    vfloat x2 = x * x;
    vfloat terms3_6 = v_fma(terms5_6, x2, terms3_4);
    vfloat terms7_10 = v_fma(terms9_10, x2, terms7_8);
    vfloat x4 = x2 * x2;
    vfloat terms7_12 = v_fma(terms11_12, x4, terms7_10);
    vfloat terms3_12 = v_fma(terms7_12, x4, terms3_6);
    vfloat terms2_12 = v_fma(terms3_12, x, 0x1.0e0c8p-5f);
    vfloat terms1_12 = v_fma(terms2_12, x, -0x1.9ae648p-4f);
    return v_fma(terms1_12, x, 0x1.eeefd4p-28f);
}

/* lgamma x = (x - 1/2) (log x - 1) + P(1/x) on [0, 0.3334]; absolute error 1.4e-08. */
MATH_FUNCTION vfloat stirling_polynomial(vfloat x)
{
    vfloat terms1_2 = v_fma(0x1.5ae18ap-16f, x, 0x1.55543cp-4f);
    vfloat terms3_4 = v_fma(0x1.2f1c2cp-11f, x, -0x1.81963ap-9f);
    vfloat x2 = x * x;
    vfloat terms1_4 = v_fma(terms3_4, x2, terms1_2);
    return v_fma(terms1_4, x, 0x1.acfe3ap-2f);
}

/* x digamma x = (x - DIGAMMA_ROOT) P(x - 1) on [-1, 1]; relative error 8.0e-08. */
MATH_FUNCTION vfloat digamma_polynomial(vfloat x)
{
    vfloat terms3_4 = v_fma(-0x1.085e48p-6f, x, 0x1.36d78p-5f);
    vfloat terms5_6 = v_fma(-0x1.e12a6p-9f, x, 0x1.dcbb58p-8f);
    vfloat terms7_8 = v_fma(-0x1.04d858p-11f, x, 0x1.02ce6cp-9f);
    vfloat terms9_10 = v_fma(-0x1.dec394p-12f, x, 0x1.7a9194p-15f);
    vfloat x2 = x * x;
    vfloat terms3_6 = v_fma(terms5_6, x2, terms3_4);
    vfloat terms7_10 = v_fma(terms9_10, x2, terms7_8);
    vfloat x4 = x2 * x2;
    vfloat terms7_11 = v_fma(0x1.3a388cp-12f, x4, terms7_10);
    vfloat terms3_11 = v_fma(terms7_11, x4, terms3_6);
    vfloat terms2_11 = v_fma(terms3_11, x, -0x1.a2ba2ep-4f);
    vfloat terms1_11 = v_fma(terms2_11, x, 0x1.952eb6p-2f);
    return v_fma(terms1_11, x, 0x1.4018eap+0f);
}

/* digamma(1/t) = t^2 P(t^2) - t/2 - log t on [0, 0.5]; absolute error 4.4e-09. */
MATH_FUNCTION vfloat far_digamma_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(0x1.10378ep-7f, x, -0x1.5554b2p-4f);
    vfloat terms2_3 = v_fma(0x1.f7fb9cp-10f, x, -0x1.d8f85ep-9f);
    vfloat x2 = x * x;
    return v_fma(terms2_3, x2, terms0_1);
}

/* asin x = x + x t (first(x^2) + t second(x^2)) on [0, 1], with t = 1 - sqrt(1 - x^2);
 * relative error 1.2e-08. */
MATH_FUNCTION vfloat asin_first_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(-0x1.bfd356p-2f, x, 0x1.5555bap-2f);
    vfloat terms2_3 = v_fma(-0x1.f98946p-4f, x, 0x1.6e70c6p-2f);
    vfloat x2 = x * x;
    vfloat terms2_4 = v_fma(0x1.6db8b2p-7f, x2, terms2_3);
    return v_fma(terms2_4, x2, terms0_1);
}

MATH_FUNCTION vfloat asin_second_polynomial(vfloat x)
{
    vfloat terms0_1 = v_fma(-0x1.cf917ep-1f, x, 0x1.0207f6p+0f);
    vfloat terms2_3 = v_fma(-0x1.d0f752p-5f, x, 0x1.88a246p-2f);
    vfloat x2 = x * x;
    return v_fma(terms2_3, x2, terms0_1);
}

#endif
