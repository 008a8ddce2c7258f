/* Softmaxes, losses and normalisations as one command for each row, on devices that pay for every
 * launch, and for the value of a layer norm on the CPU too. A row node only stands in for the value
 * of a composition, which is built as usual and still receives the gradient. So derivatives of
 * every order keep their bits. */
#ifndef EG_OPS_ROWS_H
#define EG_OPS_ROWS_H

#include "ops/compose.h"

/* The search for NaNs names the step of a composition that made one. */
static inline bool allows_row_commands(const eg_graph *graph)
{
    const eg_device *device = graph->stream.device;
    return device->traits.type == EG_FLOAT32 && !device->traits.never_fuses &&
           device->fusion != FUSE_NEVER && !graph->watches_nan;
}

/* Whether the graph's device is better served by row commands than by compositions. */
static inline bool prefers_row_commands(const eg_graph *graph)
{
    return !graph->stream.device->traits.host_memory && allows_row_commands(graph);
}

bool lines_suit_row_commands(eg_expr x, dim_set dims);

/* Whether to use row nodes for the lines of x over `dims`. */
static inline bool runs_by_rows(eg_expr x, dim_set dims)
{
    return expr_is_live(x) && prefers_row_commands(x.graph_) && lines_suit_row_commands(x, dims);
}

/* The arguments are those of the command. A normalisation's numbers are as in row_layout. */
struct row_call {
    enum row_op op;
    dim_set dims;
    int arity;
    eg_expr arguments[3];
    float root_of_epsilon, largest_scale;
};

/* Adds a node without a gradient. Its shape is its first argument's, or else {statistics, rows}. */
eg_expr row_node(const struct row_call *call);

/* Whether the node is a row node of that second kind. */
bool is_row_statistics(const struct node *node);

/* Returns `value`, which equals `composition` and is quicker. The gradient goes to the latter. */
eg_expr shortcut(eg_expr value, eg_expr composition);

/* A shortcut that is given up once a gradient passes through it, since that gradient will need the
 * composition's values anyway. */
eg_expr forward_shortcut(eg_expr value, eg_expr composition);

/* Returns `found`, which gets the row node, or NULL if the call's lines do not run by rows. */
static inline const eg_expr *find_statistics(const struct row_call *call, eg_expr *found)
{
    if (!runs_by_rows(call->arguments[0], call->dims))
        return NULL;
    *found = row_node(call);
    return found;
}

/* Returns `composition`, by a shortcut through one of a row node's statistics unless those are
 * NULL.
 */
eg_expr shortcut_to_statistic(const eg_expr *statistics, int which, eg_expr composition);

/* Makes the copy of a shortcut take its composition's value, and that of a row node be zeros. The
 * checks of gradients need that, since they differentiate what they compute. */
void bypass_shortcut(const struct node *original, struct node *copy);

/* Returns what a rule composed from its result and its upstream, by a shortcut where that pays. */
static inline eg_expr gradient_by_rows(enum row_op op, const struct backward_step *step,
                                       eg_expr composition)
{
    if (!runs_by_rows(composition, step->dims))
        return composition;
    const struct row_call call = {op, step->dims, 2, .arguments = {step->result, step->upstream}};
    return shortcut(row_node(&call), composition);
}

#endif
