/* Scopes: from the names of a graph or a function to the numbers of their values. */
#ifndef EG_ONNX_SCOPE_H
#define EG_ONNX_SCOPE_H

#include "onnx/model.h"

struct scope {
    void *names;          /* a tsearch tree */
    struct scope *outer;  /* whose names a subgraph sees; NULL for a function */
    struct body *body;    /* that gets its nodes */
    struct node *current; /* the node whose subgraphs are being compiled */
    int64_t opset;        /* of ONNX's own domain, or 0 */
    int depth;

    /* Within a function, the attributes of its call and then its defaults, sorted by name. */
    struct attributes arguments, defaults;
};

/* A value of the scope's graph that has no name there. */
eg_status scope_add_value(eg_onnx *onnx, const struct scope *scope, const char *name, value_id *id);

/* Gives the name to a value, or to a new one. An empty name declares NO_VALUE. */
eg_status scope_bind(eg_onnx *onnx, struct scope *scope, const char *name, value_id id);
eg_status scope_declare(eg_onnx *onnx, struct scope *scope, const char *name, value_id *id);

/* Looks in the outer scopes too, and notes what is captured from them. */
eg_status scope_resolve(eg_onnx *onnx, const struct scope *scope, const char *name, value_id *id);

/* NO_VALUE if the tree lacks the name. */
value_id find_value(void *const *names, const char *name);

void scope_close(struct scope *scope);

#endif
