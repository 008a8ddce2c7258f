/* Constants and polynomials. Written by tools/coefficients/derive.py: do not edit. */
#ifndef EG_MATH_COEFFICIENTS_H
#define EG_MATH_COEFFICIENTS_H

#define ONE_OVER_PI 0x1.45f306p-2f
#define ONE_OVER_LN2 0x1.715476p+0f
#define SQRT_HALF 0x1.6a09e6p-1f

/* Sums of floats. Every part of pi is positive, so subtracting 0 pi keeps -0. */
#define PI_HIGH 0x1.921fb4p+1f
#define PI_MIDDLE 0x1.4442dp-23f
#define PI_LOW 0x1.846988p-47f
#define LN2_HIGH 0x1.62e43p-1f
#define LN2_LOW (-0x1.05c61p-29f)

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
