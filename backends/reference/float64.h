/* The oracle's `float64_name` for each row of MAP_OPS: textbook formulas over the C math library,
 * sharing nothing with backends/math. */
#ifndef EG_REFERENCE_FLOAT64_H
#define EG_REFERENCE_FLOAT64_H

#include <math.h>

#define FORMULA(name, formula)                                     \
    static double float64_##name(__attribute__((unused)) double x, \
                                 __attribute__((unused)) double y) \
    {                                                              \
        return formula;                                            \
    }

static double square(double x)
{
    return x * x;
}

static double logistic(double x)
{
    return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
}

static double lgamma_of(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* The gamma function's derivatives use recurrences up to here, and asymptotic series beyond. */
enum { ASYMPTOTIC = 20 };
static const double bernoulli[] = {1.0 / 6,   -1.0 / 30, 1.0 / 42,
                                   -1.0 / 30, 5.0 / 66,  -691.0 / 2730};
enum { BERNOULLI_TERMS = sizeof bernoulli / sizeof *bernoulli };

static double positive_digamma(double x)
{
    double far = x + ASYMPTOTIC, sum = log(far) - 0.5 / far, power = 1;
    for (int k = 0; k < BERNOULLI_TERMS; k++) {
        power /= far * far;
        sum -= bernoulli[k] * power / (2 * k + 2);
    }
    for (int k = ASYMPTOTIC; k-- > 0;)
        sum -= 1 / (x + k);
    return sum;
}

static double digamma(double x)
{
    if (x == 0)
        return -1 / x;
    if (!(x < 0))
        return positive_digamma(x);
    return x == floor(x) ? (double)NAN
                         : positive_digamma(1 - x) - M_PI / tan(M_PI * remainder(x, 1));
}

static double positive_zeta(double x, double s)
{
    double far = x + ASYMPTOTIC, term = pow(far, -s);
    double sum = pow(far, 1 - s) / (s - 1) + term / 2;
    term *= s / (2 * far);
    for (int k = 0; k < BERNOULLI_TERMS; k++) {
        sum += bernoulli[k] * term;
        term *= (s + 2 * k + 1) * (s + 2 * k + 2) / ((2 * k + 3) * (2 * k + 4) * far * far);
    }
    for (int k = ASYMPTOTIC; k-- > 0;)
        sum += pow(x + k, -s);
    return sum;
}

static double zeta(double x, double s)
{
    if (!(x < 0))
        return positive_zeta(x, s);
    double negatives = positive_zeta(fabs(ceil(x) - x), s) - positive_zeta(1 - x, s);
    return positive_zeta(x - floor(x), s) + pow(-1, s) * negatives;
}

static double pow_slope(double a, double b)
{
    if (b == 0)
        return b;
    if (isnan(a) || (a < 0 && isfinite(a) && b != floor(b)))
        return NAN;
    /* b - 1 may be rounded, and so lose its parity. */
    double power = signbit(a) && fmod(b, 2) == 0 ? -pow(-a, b - 1) : pow(fabs(a), b - 1);
    return power == 0 ? copysign(1, b) * power : b * power;
}

static double total_weight(double rivals, double score)
{
    return rivals == 0 && score == -INFINITY ? 1 : rivals + exp(score);
}

static double poisson(double x, double count)
{
    if (x == INFINITY)
        return x + lgamma_of(count + 1);
    if (count < ASYMPTOTIC || !isfinite(count))
        return exp(x) - (count == 0 || x == 0 ? 0 : count * x) + lgamma_of(count + 1);
    double d = x - log(count), sum = log(2 * M_PI * count) / 2, power = count;
    for (int k = 0; k < BERNOULLI_TERMS; k++) {
        power /= count * count;
        sum += bernoulli[k] * power / ((2 * k + 2) * (2 * k + 1));
    }
    return count * (expm1(d) - d) + sum;
}

static double hypot_slope(double a, double b)
{
    if (isinf(a) && isfinite(b))
        return copysign(1, a);
    return a == 0 && b == 0 ? a : a / hypot(a, b);
}

/* The product, but zero times infinity is zero: an exponential outruns its polynomial factor. */
static double damped(double exponential, double factor)
{
    return exponential == 0 ? copysign(0, factor) : exponential * factor;
}

static double normal_below(double x)
{
    return erfc(-x * M_SQRT1_2) / 2;
}

/* Twice the argument of GELU's tanh; or with a `cubic` of 3, x times the derivative of that. */
static double gelu_gate(double x, double cubic)
{
    return sqrt(8 / M_PI) * (x + cubic * 0.044715 * x * x * x);
}

FORMULA(copy, x)
FORMULA(to_float, x)
FORMULA(neg, -x)
FORMULA(add, x + y)
FORMULA(sub, x - y)
FORMULA(mul, (x * y))
FORMULA(div, x / y)
FORMULA(mul_no_nan, x == 0 && !isfinite(y) ? 0 : x * y)
FORMULA(mul_absorbing, (x == 0 || y == 0) && isnan(x * y) ? 0 : x * y)
FORMULA(div_no_nan, x == 0 && (y == 0 || isnan(y)) ? 0 : x / y)
FORMULA(div_slope, x / y / y)
FORMULA(round, round(x))
FORMULA(round_even, nearbyint(x))
FORMULA(ceil, ceil(x))
FORMULA(floor, floor(x))
FORMULA(sin, sin(x))
FORMULA(cos, cos(x))
FORMULA(tan, tan(x))
FORMULA(asin, asin(x))
FORMULA(acos, acos(x))
FORMULA(atan, atan(x))
FORMULA(sinh, sinh(x))
FORMULA(cosh, cosh(x))
FORMULA(tanh, tanh(x))
FORMULA(asinh, asinh(x))
FORMULA(acosh, acosh(x))
FORMULA(atanh, atanh(x))
FORMULA(tan_slope, 1 / square(cos(x)))
FORMULA(asin_slope, 1 / sqrt((1 - x) * (1 + x)))
FORMULA(atan_slope, 1 / (1 + x * x))
FORMULA(tanh_slope, 1 / square(cosh(x)))
FORMULA(asinh_slope, 1 / hypot(x, 1))
FORMULA(acosh_slope, x < 1 ? (double)NAN : 1 / (sqrt(x - 1) * sqrt(x + 1)))
FORMULA(atanh_slope, fabs(x) > 1 ? (double)NAN : 1 / ((1 - x) * (1 + x)))
FORMULA(abs, fabs(x))
FORMULA(sign, x > 0 ? 1 : x < 0 ? -1 : x)
FORMULA(sqrt, sqrt(x))
FORMULA(exp, exp(x))
FORMULA(log, log(x))
FORMULA(expm1, expm1(x))
FORMULA(log1p, log1p(x))
FORMULA(hypot, hypot(x, y))
FORMULA(hypot_slope, hypot_slope(x, y))
FORMULA(log_domain, x < 0 ? (double)NAN : x)
FORMULA(pow, pow(x, y))
FORMULA(pow_slope, pow_slope(x, y))
FORMULA(scaled_pow, pow(x, y))
FORMULA(erf, erf(x))
FORMULA(erf_slope, (M_2_SQRTPI * exp(-x * x)))
FORMULA(lgamma, lgamma_of(x))
FORMULA(digamma, digamma(x))
FORMULA(zeta, zeta(x, y))
FORMULA(sigmoid, logistic(x))
FORMULA(sigmoid_slope, logistic(x) * logistic(-x))
FORMULA(log_sigmoid, x < 0 ? x - log1p(exp(x)) : -log1p(exp(-x)))
FORMULA(silu, damped(logistic(x *y), x))
FORMULA(silu_slope, damped(logistic(x *y), 1 + damped(logistic(-x * y), x *y)))
FORMULA(gelu, damped(normal_below(x), x))
FORMULA(gelu_slope, normal_below(x) == 0
                        ? -0.0
                        : normal_below(x) + damped(exp(-square(x) / 2), x) / sqrt(2 * M_PI))
FORMULA(gelu_tanh, damped(logistic(gelu_gate(x, 1)), x))
FORMULA(gelu_tanh_slope,
        damped(logistic(gelu_gate(x, 1)), 1 + damped(logistic(-gelu_gate(x, 1)), gelu_gate(x, 3))))
FORMULA(elu, x > 0 ? x : y * expm1(x))
FORMULA(elu_slope, x > 0 ? 1 : y * exp(x))
FORMULA(selu, 1.0507009873554805 * (x > 0 ? x : 1.6732632423543772 * expm1(x)))
FORMULA(softsign, isinf(x) ? copysign(1, x) : x / (1 + fabs(x)))
FORMULA(exp_gap, x == y ? 1 : exp(x - y))
FORMULA(log_total, y < 1.5 ? log1p(x) : log(y))
FORMULA(cross_entropy, (x + expm1(y) < 0 ? 0 : log1p(x + expm1(y))) - y)
FORMULA(rivals_slope, 1 / total_weight(x, y))
FORMULA(score_slope, y == 0 ? -x / total_weight(x, y) : exp(y) / total_weight(x, y) - 1)
FORMULA(poisson, poisson(x, y))
FORMULA(poisson_slope, exp(x) - y)
FORMULA(poisson_count_slope, digamma(y + 1) - x)
FORMULA(minimum, x < y || isnan(x) ? x : y)
FORMULA(maximum, x > y || isnan(x) ? x : y)
FORMULA(less, x < y)
FORMULA(less_equal, x <= y)
FORMULA(equal, x == y)
FORMULA(not_equal, x != y)
FORMULA(gap, x == y ? 0 : x - y)
FORMULA(weigh, x == 0 || y == 0 ? 0 : x * y)
FORMULA(keep_if, x != 0 ? y : 0)
FORMULA(keep_unless, x != 0 ? 0 : y)
FORMULA(either, x == 0 && !signbit(x) ? y : x)

/* Float64 has the range for every slope and every square. */
FORMULA(unit_scale, 1)
FORMULA(div_slope_scale, 1)
FORMULA(pow_slope_scale, 1)
FORMULA(pow_scale, 1)

#endif
