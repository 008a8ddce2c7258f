/* A survey of a model as it is compiled: which ops it uses, and what it needs that we lack. */
#ifndef EG_ONNX_SURVEY_H
#define EG_ONNX_SURVEY_H

#include "onnx/model.h"

struct survey {
    eg_onnx *onnx;
    void *ops, *missing; /* tsearch trees */
};

/* Counts the node, checks its op, opset and attributes, and finds its importer. */
eg_status survey_node(struct survey *survey, const char *op, int64_t opset, struct node *node);

/* Only the inputs and outputs of a subgraph may be sequences. */
eg_status survey_type(struct survey *survey, const Onnx__TypeProto *type, bool is_of_subgraph);

/* Leaves float64 to survey_float64. */
eg_status survey_tensor(struct survey *survey, const Onnx__TensorProto *tensor);

__attribute__((format(printf, 2, 3))) eg_status note_missing(struct survey *survey,
                                                             const char *format, ...);

/* Sorts the model's lists, and frees the survey's own. */
void survey_close(struct survey *survey);

/* Fails if we lack anything, with as much of the list as a message holds. */
eg_status require_nothing_missing(const eg_onnx *onnx);

#endif
