/* Building nodes of the elementwise primitives. These pass error expressions on. */
#ifndef EG_OPS_PRIMITIVES_H
#define EG_OPS_PRIMITIVES_H

#include "ops/gradient_helpers.h"

/* The op of each primitive. */
extern const struct op map_ops[MAP_OP_COUNT];

/* Adds a node of an op that has one argument. If the op has no rule, no gradient passes it. */
__attribute__((always_inline)) static inline eg_expr with_constant(const struct op *op, eg_expr x,
                                                                   float constant)
{
    if (!expr_is_live(x))
        return REJECT_X(op->name, x);
    return graph_add_like(x,
                          &(struct node){.op = op, .arguments = {x.node_}, .constant = constant});
}

/* Adds a node whose arguments are a and b, in either order. */
eg_expr add_broadcast(const char *call, eg_expr a, eg_expr b, const struct node *node);

static inline eg_expr unary(enum map_op primitive, eg_expr x)
{
    return with_constant(&map_ops[primitive], x, 0);
}

static inline eg_expr binary(enum map_op primitive, eg_expr a, eg_expr b)
{
    const struct op *op = &map_ops[primitive];
    return add_broadcast(op->name, a, b, &(struct node){.op = op, .arguments = {a.node_, b.node_}});
}

/* Adds a node whose first operand gets no gradient; nor does the second, in a comparison. */
static inline eg_expr with_condition(const char *call, enum map_op primitive, eg_expr a, eg_expr b,
                                     bool is_swapped)
{
    struct node node = {.op = &map_ops[primitive], .zero_gradient = true};
    node.arguments[is_swapped] = a.node_;
    node.arguments[!is_swapped] = b.node_;
    return add_broadcast(call, a, b, &node);
}

/* The slope of an ELU whose alpha is the node's constant. */
extern const struct op elu_slope_op;

eg_expr neg_gradient(const struct backward_step *step);
eg_expr mul_const_gradient(const struct backward_step *step);

extern const struct op detach_op;

#endif
