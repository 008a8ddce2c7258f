/* What can be known of a program before any shape is: which values depend on the data, which
 * initializers are weights, and how each is best stored. */
#ifndef EG_ONNX_ANALYSIS_H
#define EG_ONNX_ANALYSIS_H

#include "onnx/model.h"

/* Also drops the Identity nodes, and numbers the others. Every node must have its importer. */
eg_status analyse_model(eg_onnx *onnx);

#endif
