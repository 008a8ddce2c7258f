/* What the importers of quantised ops share with the rules that reach the same products. */
#ifndef EG_ONNX_OPS_QUANTIZATION_H
#define EG_ONNX_OPS_QUANTIZATION_H

#include "onnx/importer.h"

/* Input number `zero`, or else a zero of the type that input number `integers` has. */
eg_expr zero_points_of(struct call *call, size_t integers, size_t zero);

/* The product of a MatMulInteger node, times `scale`, plus `bias` unless that is NULL. */
eg_expr scaled_matmul_integer(struct call *call, eg_expr scale, const eg_expr *bias);

bool is_single(eg_shape shape); /* a scalar, or a vector of one */

#endif
