/* The nodes of convolutions, which are one another's gradients. */
#ifndef EG_OPS_CONVOLUTION_NODES_H
#define EG_OPS_CONVOLUTION_NODES_H

#include "lower/convolution.h"
#include "ops/compose.h"

/* Adds a node with a valid shape. Its arguments are live, and as enum convolution_result lists
 * them.
 */
eg_expr convolution_node(enum convolution_result result, const struct convolution *convolution,
                         eg_expr a, eg_expr b, const eg_shape *shape);

/* Returns the result's channels if the node can take finishing steps, and else 0. */
int64_t finishable_channels(const eg_graph *graph, const struct node *node);

/* `finishing` may be NULL. */
eg_status lower_convolution_with(eg_graph *graph, const struct node *node,
                                 const struct finishing *finishing, void *out);

/* Whether `view` is the node's filter, and lies in panels that the node reads in place. */
bool is_filter_in_panels(const eg_graph *graph, const struct node *node, const struct node *view);

#endif
