/* Gathering part of a tensor and scattering it back: each is the other's gradient. The expressions
 * here are live and untagged, and the indices are in range. */
#ifndef EG_OPS_GATHER_H
#define EG_OPS_GATHER_H

#include "graph/indices.h"
#include "lower/move.h"
#include "ops/compose.h"

/* Define a gather op with a name of its own. A gather that takes no indices is a view. */
#define GATHER_OP(name, flags)                                                      \
    {                                                                               \
        name, 2, MOVES_ELEMENTS | IS_GATHER | READS_NARROW | (flags),               \
            .lower = lower_gather_node, gather_gradient, .batch_rule = batch_gather \
    }

#define SLICE_OP(name, flags)                                                       \
    {                                                                               \
        name, 1, MOVES_ELEMENTS | IS_GATHER | IS_VIEW | (flags),                    \
            .gradient = gather_gradient, .batch_rule = batch_gather, stored_pattern \
    }

void stored_pattern(const eg_graph *graph, const struct node *node, struct pattern *pattern);
eg_status batch_gather(eg_graph *graph, const struct batch_info *info, struct node *node);
eg_status lower_gather_node(eg_graph *graph, const struct node *node, void *out);
eg_expr gather_gradient(const struct backward_step *step);

struct placement {
    const struct pattern *pattern;
    node_id indices; /* or NO_NODE */
};

/* Adds a gather of this shape. `dims` only appears in the printed form. */
eg_expr gather(const struct op *op, eg_expr whole, struct placement placement,
               const eg_shape *shape, dim_set dims);

/* Returns zeros of this shape, plus the part's elements where they belong, in their order. */
eg_expr scatter(eg_expr part, struct placement placement, const eg_shape *shape);

extern const struct op scatter_op;

/* A scatter's part is the argument number `which`, and the next if it has indices. */
struct placement placement_of_part(const eg_graph *graph, const struct node *node, int which);
int arguments_of_part(const eg_graph *graph, const struct node *node, int which);

/* Starts a scatter node, whose arguments and attributes the caller fills in. */
eg_status begin_scatter(eg_graph *graph, size_t arity, struct node *node, node_id **arguments,
                        int64_t **patterns);

/* Sets the attributes of a scatter's part, from a stored pattern and a dimension to go before
 * it. */
eg_status set_batched_part(eg_graph *graph, const struct node *node, uint32_t which,
                           int64_t pattern, struct pattern_dim slowest, bool has_indices);

/* Gather and scatter whole entries along a table's first axis. Both pass error expressions on, and
 * take tagged indices too. */
eg_expr look_up_rows(eg_expr table, eg_expr indices);
eg_expr scatter_rows(eg_expr rows, eg_expr indices, const eg_shape *table);

/* Whether x is a scatter of such entries alone. If so, lists them and their indices, in order. */
bool is_scatter_of_rows(eg_expr x, eg_expr *rows, eg_expr *indices);

#endif
