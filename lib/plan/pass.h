/* A pass over the graph's requests, with no batching. */
#ifndef EG_PLAN_PASS_H
#define EG_PLAN_PASS_H

#include "graph/graph.h"

/* Lists the nodes that must be computed in `graph->walked`, and counts their uses. */
eg_status pass_find_needed(eg_graph *graph);

/* One of these follows. Computing needs the default float mode, and abandons a pass that fails. */
eg_status pass_compute(eg_graph *graph);
void pass_abandon(eg_graph *graph);

#endif
