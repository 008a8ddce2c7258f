/* What a model says of itself: its ports, notes and summary. */
#ifndef EG_ONNX_DESCRIBE_H
#define EG_ONNX_DESCRIBE_H

#include "onnx/model.h"

eg_status describe_model(eg_onnx *onnx);

/* NULL unless the value is declared to be a tensor. */
const Onnx__TypeProto__Tensor *declared_tensor(const Onnx__ValueInfoProto *info);

/* -1 for a dynamic axis. */
int64_t declared_size(const Onnx__TensorShapeProto *shape, size_t axis);

#endif
