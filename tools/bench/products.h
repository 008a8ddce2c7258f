/* The formulas of matrix products, in a form that a BLAS can take. */
#ifndef EG_BENCH_PRODUCTS_H
#define EG_BENCH_PRODUCTS_H

#include "problem.h"

/* `count` products of {rows, depth} and {depth, columns}, whose factors may be stored transposed.
 */
struct gemm {
    size_t count, rows, depth, columns;
    const float *a, *b;
    bool a_is_transposed, b_is_transposed;
};

struct gemm gemm_of(const struct problem *problem);

#endif
