/* Activation checkpointing: a pass that computes some of a block's nodes twice, once for the
 * forward pass and once for the gradients, rather than holding their values in between. */
#ifndef EG_PLAN_RECOMPUTE_H
#define EG_PLAN_RECOMPUTE_H

#include "graph/graph.h"

/* Like `graph->visited`, the lists run from their ends. */
struct recomputation {
    node_list first_runs, second_runs;
    ARRAY(struct rerun) reruns; /* a part of `second_runs` for each block that has one */
};

/* Plans a pass whose needed nodes have been found. If that makes any rerun, it changes the counts
 * of their uses, and the pass must follow the plan. Call recomputation_end in any case. */
eg_status recomputation_begin(eg_graph *graph, struct recomputation *plan);
void recomputation_end(eg_graph *graph, struct recomputation *plan);

/* Returns the next nodes to compute, or none at the end. Those before them must have been run. */
node_list recomputation_next(eg_graph *graph, struct recomputation *plan);

#endif
