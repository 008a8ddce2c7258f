/* Bringing values together as the rows of one stand-in: a node that batching adds for a pass. */
#ifndef EG_BATCH_STACK_H
#define EG_BATCH_STACK_H

#include "graph/graph.h"

/* No tensor that is stacked, or that another lies within, has more elements. */
enum { MOST_STACKED = 1 << 30 };

/* Some of each member's operands, which all have one count: `first`, `first` + `step` ... */
struct operand_run {
    uint32_t first, step, count;
};

/* A stand-in of this shape with those values one after another, member by member. Nothing is copied
 * if they lie so already. */
eg_status stack_operands(eg_graph *graph, struct members members, struct operand_run run,
                         const eg_shape *shape, node_id *stacked);

/* A stand-in with one node's value and shape. */
eg_status stand_in_for(struct batcher *batcher, node_id node, node_id *stand_in);

/* The shape of so many tensors together: their own batch becomes the first axis, and others of size
 * 1 follow it, as if they had this rank. */
eg_shape lifted(const eg_shape *shape, int rank, int64_t members);

/* Adds a stand-in, with the op, the arguments and the attributes of `node`. */
eg_status add_stand_in(eg_graph *graph, const eg_shape *shape, const struct node *node,
                       node_id *added);

#endif
