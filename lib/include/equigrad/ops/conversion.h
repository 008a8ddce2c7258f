/* Ops that round to a narrow type; see docs/types.md. Their gradients are straight-through. */
#ifndef EQUIGRAD_OPS_CONVERSION_H
#define EQUIGRAD_OPS_CONVERSION_H

#include <equigrad/graph.h>

/* x, rounded to `type` and stored so. EG_Q8 and EG_Q4 take blocks of 32 along the last axis.
 * EG_FLOAT32 changes no value, and only widens the storage. */
EG_API eg_expr eg_convert(eg_expr x, eg_type type);

/* x {..., k} times the transpose of weights {n, k}, with x rounded to 8 bits in blocks of 32, and
 * each block summed in integers. The weights are eg_use, eg_use_tensor or eg_convert of a matrix in
 * EG_Q8 or EG_Q4. The gradients are those of the plain product. */
EG_API eg_expr eg_integer_product(eg_expr x, eg_expr weights);

#endif
