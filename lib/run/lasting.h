/* Computing values now, so that they outlast what they are computed from. */
#ifndef EG_RUN_LASTING_H
#define EG_RUN_LASTING_H

#include "graph/graph.h"

/* Checks a binding's call on `n` expressions of the graph. */
eg_status check_binding_call(eg_graph *graph, const eg_expr *xs, size_t n, const char *call);

/* Adds to the list the nodes whose tokens a cache waits for. */
eg_status list_unwritten(const eg_graph *graph, node_list *nodes);

/* Computes and keeps the nodes. Those that can never be computed are passed over. */
eg_status keep_what_computes(eg_graph *graph, const node_list *nodes, enum value_form accepts);

#endif
