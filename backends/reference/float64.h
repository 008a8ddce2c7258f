/* The oracle's `float64_name` for each row of MAP_OPS: textbook formulas over the C math library,
 * sharing nothing with backends/math. */
#ifndef EG_REFERENCE_FLOAT64_H
#define EG_REFERENCE_FLOAT64_H

#include <math.h>

#define FORMULA(name, formula)                                               \
    static double float64_##name(double x, __attribute__((unused)) double y) \
    {                                                                        \
        return formula;                                                      \
    }

static double square(double x)
{
    return x * x;
}

static double logistic(double x)
{
    return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
}

FORMULA(copy, x)
FORMULA(to_float, x)
FORMULA(neg, -x)
FORMULA(add, x + y)
FORMULA(sub, x - y)
FORMULA(mul, (x * y))
FORMULA(div, x / y)
FORMULA(round, round(x))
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
FORMULA(log_domain, x < 0 ? (double)NAN : x)
FORMULA(sigmoid, logistic(x))
FORMULA(sigmoid_slope, logistic(x) * logistic(-x))
FORMULA(minimum, x < y || isnan(x) ? x : y)
FORMULA(maximum, x > y || isnan(x) ? x : y)
FORMULA(less, x < y)
FORMULA(less_equal, x <= y)
FORMULA(equal, x == y)
FORMULA(not_equal, x != y)
FORMULA(gap, x == y ? 0 : x - y)
FORMULA(weigh, x == 0 ? 0 : x * y)
FORMULA(keep_if, x != 0 ? y : 0)
FORMULA(keep_unless, x != 0 ? 0 : y)
FORMULA(either, x == 0 && !signbit(x) ? y : x)

#endif
