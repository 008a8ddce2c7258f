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

FORMULA(copy, x)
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

#endif
