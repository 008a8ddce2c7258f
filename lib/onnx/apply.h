/* Applying a model, for the library's own callers. */
#ifndef EG_ONNX_APPLY_H
#define EG_ONNX_APPLY_H

#include "onnx/model.h"

struct application {
    const eg_onnx_expr *inputs;
    size_t input_count;
    eg_onnx_expr *outputs;
    size_t output_count;
    eg_onnx_options options;
    bool has_read_data; /* a result: no plan can replay the application */
};

eg_status apply_model(const eg_onnx *onnx, eg_graph *graph, struct application *application);

#endif
