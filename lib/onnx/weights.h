/* A file's tensors, as parameters and constants. */
#ifndef EG_ONNX_WEIGHTS_H
#define EG_ONNX_WEIGHTS_H

#include "onnx/model.h"
#include "onnx/tensor_data.h"

/* Moves the elements of every tensor out of the model's messages. `path` may be NULL. */
eg_status weights_load(eg_onnx *onnx, const char *path, struct block_pool *pool);

/* A weight's current elements as the file would have them, for the caller to `free`. */
eg_status weight_read(const eg_onnx *onnx, const struct weight *weight, struct elements *elements);

#endif
