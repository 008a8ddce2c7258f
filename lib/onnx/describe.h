/* What a model says of itself: its ports, notes and summary. */
#ifndef EG_ONNX_DESCRIBE_H
#define EG_ONNX_DESCRIBE_H

#include "onnx/model.h"

eg_status describe_model(eg_onnx *onnx);

#endif
