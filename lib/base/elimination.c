/* Inverses and determinants. */
#include "base/elimination.h"

#include "base/array.h"
#include "base/error.h"
#include "base/modular.h"

#include <math.h>

/* Thresholds on the condition number, which is about 2^53 or more for a singular matrix. Up to
 * the first, float64's errors stay below float32's. Past the second they affect the leading
 * digits, so exact arithmetic gets the larger budget. */
static const double safe_condition = 0x1p30, hopeless_condition = 0x1p44;
enum { SMALL_BUDGET = 1 << 21, LARGE_BUDGET = 1 << 30 };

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

/* The pivot row: the first with the largest magnitude in the column, unless a row has a NaN
 * there. */
static size_t find_pivot(const double *matrix, size_t n, size_t column)
{
    size_t best = column;
    for (size_t row = column + 1; row < n; row++)
        if (isnan(matrix[row * n + column]) ||
            fabs(matrix[row * n + column]) > fabs(matrix[best * n + column]))
            best = row;
    return best;
}

/* Leaves L below the diagonal and U on and above it, and takes the same steps on `other` unless
 * that is NULL. Returns the sign of the permutation. */
static double eliminate(double *matrix, size_t n, double *other)
{
    double sign = 1;
    for (size_t k = 0; k < n; k++) {
        double *top = matrix + k * n + k;
        const size_t pivot = find_pivot(matrix, n, k);
        if (pivot != k) {
            sign = -sign;
            swap_rows(matrix + k * n, matrix + pivot * n, n);
            if (other)
                swap_rows(other + k * n, other + pivot * n, n);
        }
        for (size_t row = k + 1; row < n; row++) {
            double *below = matrix + row * n + k;
            const double factor = *top == 0 ? 0 : *below / *top;
            *below = factor;
            subtract_row(below + 1, factor, top + 1, n - k - 1);
            if (other)
                subtract_row(other + row * n, factor, other + k * n, n);
        }
    }
    return sign;
}

static double dot(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static double dot_of_magnitudes(const double *a, const double *positive, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(a[i]) * positive[i];
    return sum;
}

/* The maximum, or NaN if either is. */
static double greater(double a, double b)
{
    return isnan(a) || a > b ? a : b;
}

/* A random number from -1 to 1, by Knuth's linear congruential generator. */
static double next_weight(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*state >> 11) * 0x1p-52 - 1;
}

/* Rounding makes LU differ from the matrix by about 2^-53 |L| |U|. So if the matrix is singular,
 * then for any positive x some element of |inv(LU)| |L| |U| x is about 2^53 times x's, or more.
 * This estimates the largest such ratio by solving with random weights in place of the first
 * magnitudes. To miss a singular matrix, both solutions would have to cancel by 23 bits.
 *
 * The three vectors are x and two spares. The first spare is left with a solution. */
static double magnification(const double *lu, size_t n, double *vectors)
{
    enum { TRIALS = 2 };
    double *x = vectors, *y = x + n, *errors = y + n;
    for (size_t i = 0; i < n; i++)
        y[i] = dot_of_magnitudes(lu + i * n + i, x + i, n - i);
    for (size_t i = 0; i < n; i++)
        errors[i] = y[i] + dot_of_magnitudes(lu + i * n, y, i);

    uint64_t state = n;
    double most = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        for (size_t i = 0; i < n; i++)
            y[i] = next_weight(&state) * errors[i] - dot(lu + i * n, y, i);
        for (size_t i = n; i-- > 0;) {
            const double *pivot = lu + i * n + i;
            y[i] = (y[i] - dot(pivot + 1, y + i + 1, n - i - 1)) / *pivot;
            most = greater(fabs(y[i]) / x[i], most);
        }
    }
    return most;
}

/* Estimates the condition number from the LU factors. The first x undoes the columns' scales.
 * Where that is not enough, as for a triangular matrix, a step of the power method finds a
 * better x. */
static double estimate_condition(const double *lu, size_t n, double *vectors)
{
    double *x = vectors, *y = x + n;
    for (size_t column = 0; column < n; column++) {
        double largest = 0;
        for (size_t row = 0; row <= column; row++)
            largest = greater(fabs(lu[row * n + column]), largest);
        x[column] = 1 / largest;
    }
    const double first = magnification(lu, n, vectors);
    if (first <= safe_condition)
        return first;
    for (size_t i = 0; i < n; i++)
        x[i] = greater(fabs(y[i]), x[i]);
    return magnification(lu, n, vectors);
}

static bool has_zero_pivot(const double *lu, size_t n)
{
    for (size_t k = 0; k < n; k++)
        if (lu[k * n + k] == 0)
            return true;
    return false;
}

/* Tries exact arithmetic if the LU factors in `scratch` are ill-conditioned. With a zero pivot
 * there is no float64 result to fall back on, so the budget is unlimited. */
static eg_status solve_if_ill_conditioned(const double *matrix, size_t n, double *scratch,
                                          struct exact_solution *exact)
{
    const double condition = estimate_condition(scratch, n, scratch + n * n);
    if (condition <= safe_condition)
        return EG_OK;
    for (size_t i = 0; i < n * n; i++)
        if (!isfinite(matrix[i]))
            return EG_OK;
    const uint64_t budget = has_zero_pivot(scratch, n)        ? UINT64_MAX
                            : condition <= hopeless_condition ? SMALL_BUDGET
                                                              : LARGE_BUDGET;
    return solve_exactly(matrix, n, budget, exact);
}

static bool is_ordinary(double x)
{
    return isfinite(x) && x != 0;
}

/* Brings the fraction's magnitude between 0.7 and 1.4. */
static struct scaled_double normalised(struct scaled_double x)
{
    while (is_ordinary(x.fraction) && fabs(x.fraction) > 1.4)
        x = (struct scaled_double){x.fraction / 2, x.exponent + 1};
    while (is_ordinary(x.fraction) && fabs(x.fraction) < 0.7)
        x = (struct scaled_double){x.fraction * 2, x.exponent - 1};
    return x;
}

/* log x = 2 atanh(s), where |s| < 0.18, so the series reaches a double's last bit by s^21. */
static double log_of(struct scaled_double x)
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

static eg_status scaled_determinant(const double *matrix, size_t n, double *scratch,
                                    struct scaled_double *result)
{
    double *lu = scratch;
    copy_items(lu, matrix, n * n * sizeof *lu);
    struct scaled_double product = {eliminate(lu, n, NULL), 0};
    for (size_t k = 0; k < n; k++) {
        product.fraction *= lu[k * n + k];
        product = normalised(product);
    }
    struct exact_solution exact = {0};
    TRY(solve_if_ill_conditioned(matrix, n, scratch, &exact));
    *result = exact.is_found ? normalised(exact.determinant) : product;
    return EG_OK;
}

eg_status determinant(const double *matrix, size_t n, double *scratch, double *result)
{
    struct scaled_double scaled;
    TRY(scaled_determinant(matrix, n, scratch, &scaled));
    *result = ldexp(scaled.fraction, (int)fmax(-4096, fmin(4096, scaled.exponent)));
    return EG_OK;
}

eg_status log_determinant(const double *matrix, size_t n, double *scratch, double *result)
{
    struct scaled_double scaled;
    TRY(scaled_determinant(matrix, n, scratch, &scaled));
    *result = log_of(scaled);
    return EG_OK;
}

static void substitute_back(const double *lu, size_t n, double *inverse)
{
    for (size_t k = n; k-- > 0;) {
        double *row = inverse + k * n;
        for (size_t later = k + 1; later < n; later++)
            subtract_row(row, lu[k * n + later], inverse + later * n, n);
        for (size_t i = 0; i < n; i++)
            row[i] /= lu[k * n + k];
    }
}

eg_status invert(const double *matrix, size_t n, double *scratch, double *inverse)
{
    double *lu = scratch;
    copy_items(lu, matrix, n * n * sizeof *lu);
    for (size_t i = 0; i < n * n; i++)
        inverse[i] = i % (n + 1) == 0;
    (void)eliminate(lu, n, inverse);
    struct exact_solution exact = {.inverse = inverse};
    TRY(solve_if_ill_conditioned(matrix, n, scratch, &exact));

    const bool is_singular =
        exact.is_found ? exact.determinant.fraction == 0 : has_zero_pivot(lu, n);
    for (size_t i = 0; is_singular && i < n * n; i++)
        inverse[i] = NAN;
    if (!is_singular && !exact.is_found)
        substitute_back(lu, n, inverse);
    return EG_OK;
}
