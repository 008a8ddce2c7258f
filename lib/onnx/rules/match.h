/* What rules share: looking back from a node, through the nodes that made its inputs. */
#ifndef EG_ONNX_RULES_MATCH_H
#define EG_ONNX_RULES_MATCH_H

#include "onnx/importer.h"

/* A value of the model, as an input of a node. */
struct edge {
    struct call reader;
    size_t number;
};

/* A node's input, or what that is a copy of: Identity, and Cast from numbers to float32, are
 * passed over. */
struct edge edge_of(const struct call *call, size_t number);

bool made_by(struct edge edge, const char *op, struct call *source);
bool is_same_edge(struct edge a, struct edge b);
eg_shape edge_shape(struct edge edge);
eg_expr edge_expr(struct edge edge);

/* Whether the value is one constant number, of rank 0 or 1. A constant of a higher rank may have
 * one element only because a sequence is short. */
bool is_number(struct edge edge, float *number);

/* Whether the value is that constant, exactly. */
bool is_exactly(struct edge edge, float number);

/* Whether an Add or a Mul has a constant number on either side. `other` gets the other side. */
bool has_number(const struct call *call, struct edge *other, float *number);

/* Whether the value is another one times or over a finite constant other than 0. */
bool is_multiple(struct edge edge, struct edge *other, double *factor);

/* The rules. Each is for the op that ends its name. */
bool match_attention_matmul(struct call *call, eg_expr *result);
bool match_gelu_mul(struct call *call, eg_expr *result);
bool match_silu_mul(struct call *call, eg_expr *result);
bool match_norm_add(struct call *call, eg_expr *result);
bool match_norm_div(struct call *call, eg_expr *result);
bool match_norm_mul(struct call *call, eg_expr *result);

#endif
