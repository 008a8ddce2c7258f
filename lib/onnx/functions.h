/* The functions that a model defines for its own nodes to call. */
#ifndef EG_ONNX_FUNCTIONS_H
#define EG_ONNX_FUNCTIONS_H

#include "onnx/model.h"

struct function {
    const char *domain, *name, *overload;
    const Onnx__FunctionProto *proto;
    struct attributes defaults; /* sorted by name */
};

struct functions {
    struct function *items; /* sorted */
    size_t count;
};

eg_status functions_list(eg_onnx *onnx, struct block_pool *pool, struct functions *functions);

/* Sets `function` to what the node calls, or to NULL. */
eg_status functions_find(eg_onnx *onnx, struct block_pool *pool, struct functions functions,
                         const Onnx__NodeProto *node, const struct function **function);

void sort_attributes(struct attributes attributes);

/* For attributes that are sorted. NULL if there is none of this name. */
const struct attribute *search_attributes(struct attributes attributes, const char *name);

/* ONNX's own domain has two names, and this gives the empty one. */
const char *plain_domain(const char *domain);

/* The version of a domain among these imports, or 0. */
int64_t find_opset(Onnx__OperatorSetIdProto *const *imports, size_t count, const char *domain);

#endif
