/* Parameters as nodes of a graph. */
#ifndef EG_PARAMETER_USE_H
#define EG_PARAMETER_USE_H

#include "graph/graph.h"

/* A hold on the value of a parameter node, unless that version has been overwritten. */
eg_status parameter_use_fetch(const eg_graph *graph, const struct node *node,
                              struct buffer **value);

bool parameter_use_is_frozen(const eg_graph *graph, const struct node *node);

void parameter_uses_truncate(eg_graph *graph, size_t count);

#endif
