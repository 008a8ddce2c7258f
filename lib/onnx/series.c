/* Power series, each summed from its smallest term. */
#include "onnx/series.h"

#include <math.h>

/* 1 - a^2 / (first (first + 1)) + ..., which is cos a from 1, and sin a / a from 2. */
static double alternating(double angle, int first)
{
    double sum = 1;
    for (int k = first + 18; k >= first; k -= 2)
        sum = 1 - sum * angle * angle / (k * (k + 1));
    return sum;
}

struct turn turn_of(int64_t part, int64_t whole)
{
    const int64_t quarters = (8 * part + whole) / (2 * whole);
    const double angle = (double)(4 * part - quarters * whole) / (double)whole * M_PI_2;
    const double cosine = alternating(angle, 1), sine = angle * alternating(angle, 2);
    const struct turn turns[] = {
        {cosine, sine}, {-sine, cosine}, {-cosine, -sine}, {sine, -cosine}};
    return turns[quarters % 4];
}

/* log(1 + x) = 2 atanh(x / (2 + x)), once halving has brought x below 0.5. */
double series_log1p(double x)
{
    int halvings = 0;
    for (; x > 0.5; halvings++)
        x = (x - 1) / 2;
    const double s = x / (2 + x);
    double sum = 0;
    for (int power = 27; power > 0; power -= 2)
        sum = sum * (s * s) + 1.0 / power;
    return 2 * s * sum + halvings * M_LN2;
}

double series_expm1(double x)
{
    int halvings = 0;
    for (; x > 0.5; halvings++)
        x /= 2;
    double sum = 0;
    for (int k = 18; k > 0; k--)
        sum = x / k * (1 + sum);
    for (; halvings > 0; halvings--)
        sum *= sum + 2;
    return sum;
}
