/* Reverse-mode differentiation, which builds ordinary nodes. */
#ifndef EG_DIFFERENTIATE_H
#define EG_DIFFERENTIATE_H

#include "graph/graph.h"

/* As an upstream: a tensor of ones. */
#define ONES NO_NODE

/* The node's gradient, or NO_NODE if the latest one that reached it has another origin. */
static inline node_id gradient_node(const struct node *node, struct origin origin)
{
    bool matches = node->gradient_of.y == origin.y && node->gradient_of.upstream == origin.upstream;
    return matches ? node->gradient : NO_NODE;
}

/* Checks that `loss` is live and holds one number. */
eg_status loss_check(eg_expr loss, const char *call);

/* Builds the gradient of `loss` for each parameter that it depends on, and visits them, the oldest
 * node first. The nodes remember none of it. */
eg_status differentiate_parameters(eg_expr loss, gradient_visitor *visit, void *context);

/* Builds the gradient for every node that it reaches. No rule is running. */
eg_status differentiate_all(eg_graph *graph, struct origin origin);

#endif
