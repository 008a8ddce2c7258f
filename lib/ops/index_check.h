/* Nodes that check indices once they are computed: on the host, or in a plan on the device. */
#ifndef EG_OPS_INDEX_CHECK_H
#define EG_OPS_INDEX_CHECK_H

#include "graph/graph.h"

/* Adds a node of int32 with what COMMAND_CHECK gives for live integers of any type. The layout
 * needs no count. `call` names the op in messages, and is a constant. */
eg_expr checked_indices(const char *call, eg_expr indices, struct check_layout layout);

/* Makes the error for a label that is neither in range nor ignored. */
eg_status refuse_label(int64_t label, int64_t size, int64_t ignored);

bool is_index_check(const struct node *node);

#endif
