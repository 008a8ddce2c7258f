/* Sorting a graph's nodes, so that each comes after those that it reads. */
#ifndef EG_ONNX_SORT_H
#define EG_ONNX_SORT_H

#include "onnx/model.h"

/* Nodes that are in order stay as they are. A cycle is an error. */
eg_status sort_nodes(eg_onnx *onnx, struct body *body);

#endif
