/* Parameters as nodes of a graph. */
#ifndef EG_GRAPH_PARAMETER_USES_H
#define EG_GRAPH_PARAMETER_USES_H

#include "graph/graph.h"

/* Takes a reference to a parameter node's value. Fails if that version has been overwritten. */
eg_status parameter_use_fetch(const eg_graph *graph, const struct node *node,
                              struct buffer **value);

bool parameter_use_is_frozen(const eg_graph *graph, const struct node *node);

void parameter_uses_truncate(eg_graph *graph, size_t count);

/* graph_use_parameter returns the node of the parameter's current version. Make room before each
 * call. */
eg_status parameter_uses_make_room(eg_graph *graph);
eg_expr graph_use_parameter(eg_graph *graph, eg_parameter *parameter);

/* Drops the uses whose nodes are gone. `moved_to` has each node's new number, or NO_NODE. */
void parameter_uses_compact(eg_graph *graph, const node_id *moved_to);

#endif
