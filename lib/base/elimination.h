/* Gaussian elimination with partial pivoting. It only adds, subtracts, multiplies and divides, so
 * its bits are the same on every machine. Matrices are row-major, and are spoilt. */
#ifndef EG_ELIMINATION_H
#define EG_ELIMINATION_H

#include <stddef.h>

/* NaN if the determinant is negative. */
double log_determinant(double *matrix, size_t n);

/* All NaN if a pivot is zero. */
void invert(double *matrix, size_t n, double *inverse);

#endif
