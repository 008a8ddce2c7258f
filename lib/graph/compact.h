/* Dropping nodes from anywhere in a graph. */
#ifndef EG_GRAPH_COMPACT_H
#define EG_GRAPH_COMPACT_H

#include "graph/graph.h"

/* How much of a node is still needed. */
enum need {
    NOT_NEEDED,
    AS_SOURCE, /* of a value that has yet to be computed */
    AS_VALUE,
    AS_OP,     /* later ops may read its arguments, but no gradient passes through it */
    AS_HISTORY /* gradients may pass through it, so it is as it was built */
};

struct compaction {
    uint8_t *needs;    /* an enum need for each node */
    node_id *moved_to; /* each node's new number, or NO_NODE */
    uint32_t *scratch;
};

/* compaction_begin allocates all that can be, with no node needed yet. Call compaction_end even if
 * it fails. */
eg_status compaction_begin(eg_graph *graph, struct compaction *compaction);
void compaction_end(struct compaction *compaction);

/* Whether a cached gradient could still be asked for. */
static inline bool gradient_is_wanted(const uint8_t *needs, node_id node, struct origin origin)
{
    return origin.y != NO_NODE && needs[node] == AS_HISTORY && needs[origin.y] == AS_HISTORY &&
           (origin.upstream == NO_NODE || needs[origin.upstream] == AS_HISTORY);
}

/* Keeps the needed nodes, in their order, and makes all expressions stale. The arguments of a
 * needed node must be needed, and so must the gradients that are wanted. */
void graph_compact(eg_graph *graph, const struct compaction *compaction);

#endif
