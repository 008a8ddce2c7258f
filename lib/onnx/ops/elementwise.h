/* Rows for the ops that are one elementwise function of their inputs. */
#ifndef EG_ONNX_OPS_ELEMENTWISE_H
#define EG_ONNX_OPS_ELEMENTWISE_H

#include "onnx/importer.h"

eg_expr import_unary(struct call *call);
eg_expr import_binary(struct call *call);

#define UNARY(name, since, function)                                         \
    {                                                                        \
        name, since, import_unary, .flags = ELEMENTWISE, .unary = (function) \
    }
#define BINARY(name, since, function)                                          \
    {                                                                          \
        name, since, import_binary, .flags = ELEMENTWISE, .binary = (function) \
    }

#endif
