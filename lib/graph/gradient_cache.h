/* The gradients that a graph has built, by node and by origin: the output y and its upstream.
 *
 * No gradient is built twice. Two gradients of one loss therefore share the same nodes whatever was
 * asked for between them, as they must if their own derivatives are to have the same bits. A node
 * holds its latest gradient, and the graph has a table of the ones that were displaced. */
#ifndef EG_GRAPH_GRADIENT_CACHE_H
#define EG_GRAPH_GRADIENT_CACHE_H

#include "graph/graph.h"

/* The gradient that a node held before another replaced it. If origin.y is NO_NODE, it held
 * none. */
struct displaced_gradient {
    node_id node, gradient;
    struct origin origin;
};

static inline bool same_origin(struct origin a, struct origin b)
{
    return a.y == b.y && a.upstream == b.upstream;
}

/* Returns the node's gradient, or NO_NODE if the latest that reached it has another origin. */
static inline node_id gradient_node(const struct node *node, struct origin origin)
{
    return same_origin(node->gradient_of, origin) ? node->gradient : NO_NODE;
}

/* Returns the node's gradient, displaced or not, or NO_NODE if it has not been built. */
node_id find_gradient(const eg_graph *graph, node_id id, struct origin origin);

eg_status add_displaced(eg_graph *graph, struct displaced_gradient entry);

/* Copies the node's gradient to the table, before it is overwritten. */
eg_status displace_gradient(eg_graph *graph, node_id id);

/* Gives the nodes back the gradients that they held when the table had `count` entries. */
void restore_gradients(eg_graph *graph, size_t count);

#endif
