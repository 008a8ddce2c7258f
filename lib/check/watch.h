/* Choosing the debug modes, and EG_WATCH_NAN. */
#ifndef EG_WATCH_H
#define EG_WATCH_H

#include "graph/graph.h"

#include <equigrad/check.h>

/* Reads EQUIGRAD_CHECK. */
eg_status default_watches(unsigned *watches);

/* Fails with a finding if a value is NaN. */
eg_status watch_values(const eg_graph *graph, const struct buffer *values, int64_t count);

/* The same for a node that has just been computed, and blames the node that the NaN comes from. */
eg_status watch_node(const eg_graph *graph, const struct node *node);

#endif
