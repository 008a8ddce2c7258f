/* The product that several families build on. */
#ifndef EG_ONNX_OPS_LINEAR_H
#define EG_ONNX_OPS_LINEAR_H

#include "onnx/importer.h"

/* As eg_matmul, of numbers or of integers. */
eg_expr any_matmul(struct call *call, eg_expr a, eg_expr b);

#endif
