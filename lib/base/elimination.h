/* Gaussian elimination with partial pivoting, and exact arithmetic for ill-conditioned matrices.
 * LAPACK is not used, since its bits differ between builds and machines. Matrices are row-major. */
#ifndef EG_BASE_ELIMINATION_H
#define EG_BASE_ELIMINATION_H

#include <equigrad/base.h>

/* The number of doubles that `scratch` must hold. */
static inline size_t elimination_scratch(size_t n)
{
    return n * n + 3 * n;
}

eg_status determinant(const double *matrix, size_t n, double *scratch, double *result);

/* The result is NaN if the determinant is negative, and -inf if it is exactly 0. */
eg_status log_determinant(const double *matrix, size_t n, double *scratch, double *result);

/* The inverse is all NaN if the matrix is singular. */
eg_status invert(const double *matrix, size_t n, double *scratch, double *inverse);

#endif
