/* What planning needs of a rotary embedding, to turn tokens on their way to a cache. */
#ifndef EG_OPS_ROTARY_H
#define EG_OPS_ROTARY_H

#include "graph/graph.h"

/* Whether the node turns its first argument by the angles of its second, and not in reverse. */
bool is_forward_rotary(const struct node *node);

struct rotary_layout rotary_layout_of(const eg_graph *graph, const struct node *node);

#endif
