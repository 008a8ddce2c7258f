/* Inverses and determinants. */
#include "base/elimination.h"

#include <math.h>
#include <stdbool.h>

static void swap_rows(double *a, double *b, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double first = a[i];
        a[i] = b[i];
        b[i] = first;
    }
}

static void subtract_row(double *restrict from, double factor, const double *restrict row,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        from[i] -= factor * row[i];
}

/* The first of the largest magnitude, unless there is a NaN. */
static size_t find_pivot(const double *matrix, size_t n, size_t column)
{
    size_t best = column;
    for (size_t row = column + 1; row < n; row++)
        if (isnan(matrix[row * n + column]) ||
            fabs(matrix[row * n + column]) > fabs(matrix[best * n + column]))
            best = row;
    return best;
}

/* Leaves U on and above the diagonal, and takes the same steps on `other` unless that is NULL.
 * Returns the sign of the permutation. */
static double eliminate(double *matrix, size_t n, double *other)
{
    double sign = 1;
    for (size_t k = 0; k < n; k++) {
        double *top = matrix + k * n + k;
        const size_t pivot = find_pivot(matrix, n, k);
        if (pivot != k) {
            sign = -sign;
            swap_rows(top, matrix + pivot * n + k, n - k);
            if (other)
                swap_rows(other + k * n, other + pivot * n, n);
        }
        for (size_t row = k + 1; row < n; row++) {
            double *below = matrix + row * n + k;
            const double factor = *top == 0 ? 0 : *below / *top;
            subtract_row(below + 1, factor, top + 1, n - k - 1);
            if (other)
                subtract_row(other + row * n, factor, other + k * n, n);
        }
    }
    return sign;
}

/* fraction * 2^exponent, which no product of pivots overflows. */
struct wide {
    double fraction, exponent;
};

static bool is_ordinary(double x)
{
    return isfinite(x) && x != 0;
}

/* Brings the fraction's magnitude between 0.7 and 1.4. */
static struct wide normalised(struct wide x)
{
    while (is_ordinary(x.fraction) && fabs(x.fraction) > 1.4)
        x = (struct wide){x.fraction / 2, x.exponent + 1};
    while (is_ordinary(x.fraction) && fabs(x.fraction) < 0.7)
        x = (struct wide){x.fraction * 2, x.exponent - 1};
    return x;
}

/* log x = 2 atanh(s), where |s| < 0.18, so the series reaches a double's last bit by s^21. */
static double log_of(struct wide x)
{
    if (x.fraction == 0)
        return -INFINITY;
    if (x.fraction < 0 || !isfinite(x.fraction))
        return x.fraction > 0 ? INFINITY : NAN;
    const double s = (x.fraction - 1) / (x.fraction + 1);
    double series = 0;
    for (int power = 21; power > 0; power -= 2)
        series = series * (s * s) + 1.0 / power;
    return 2 * s * series + x.exponent * M_LN2;
}

double log_determinant(double *matrix, size_t n)
{
    struct wide product = {eliminate(matrix, n, NULL), 0};
    for (size_t k = 0; k < n; k++) {
        product.fraction *= matrix[k * n + k];
        product = normalised(product);
    }
    return log_of(product);
}

void invert(double *matrix, size_t n, double *inverse)
{
    for (size_t i = 0; i < n * n; i++)
        inverse[i] = i % (n + 1) == 0;
    (void)eliminate(matrix, n, inverse);

    bool is_singular = false;
    for (size_t k = 0; k < n; k++)
        is_singular |= matrix[k * n + k] == 0;
    for (size_t k = n; k-- > 0;) {
        double *row = inverse + k * n;
        for (size_t later = k + 1; later < n; later++)
            subtract_row(row, matrix[k * n + later], inverse + later * n, n);
        for (size_t i = 0; i < n; i++)
            row[i] = is_singular ? NAN : row[i] / matrix[k * n + k];
    }
}
