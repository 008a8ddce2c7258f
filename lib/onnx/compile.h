/* From a model's messages to its program. */
#ifndef EG_ONNX_COMPILE_H
#define EG_ONNX_COMPILE_H

#include "onnx/model.h"

/* Fills in the model's bodies, values, weights, op counts and what we lack. Reads no elements. */
eg_status compile_model(eg_onnx *onnx, struct block_pool *pool);

#endif
