/* Matrix products, for the ops that are built on them. */
#ifndef EG_OPS_PRODUCT_H
#define EG_OPS_PRODUCT_H

#include "ops/internal.h"

extern const struct op product_op;

/* eg_matmul, with the last two axes of either operand swapped in place. A vector has none to swap.
 */
eg_expr matmul_transposed(eg_expr a, bool transpose_a, eg_expr b, bool transpose_b);

#endif
