/* Tensors of float64, which exporters leave in models that compute in float32. Rounding one at
 * loading gives the same result, if its elements are only moved until a Cast rounds them. */
#ifndef EG_ONNX_FLOAT64_H
#define EG_ONNX_FLOAT64_H

#include "onnx/survey.h"
#include "onnx/tensor_data.h"

/* Notes that we lack float64 if the body, which is sorted, has any other use for such a tensor. */
eg_status survey_float64(struct survey *survey, const struct body *body);

/* Replaces the elements with a new block of float32, unless it fails. The old block stays. */
eg_status round_float64(struct block_pool *pool, struct elements *elements);

#endif
