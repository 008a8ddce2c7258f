/* A plan: a graph, the program that was recorded from it, and what varies from run to run. */
#ifndef EG_REPLAY_PLAN_H
#define EG_REPLAY_PLAN_H

#include "graph/graph.h"
#include "replay/program.h"
#include "store/ledger.h"

#include <equigrad/plan.h>

/* `stored` is the node itself, or the one of its packed words. */
struct plan_input {
    node_id node, stored;
    bool is_set;
};

struct plan_output {
    node_id node, stored;
    size_t result; /* in the program */
};

/* See replay/weights.h. */
struct plan_weights {
    ARRAY(eg_parameter *) parameters; /* in the order of the program's first bindings */
    ARRAY(struct weight) states;
    size_t written; /* a run writes over so many, which come first */
};

/* See replay/draws.h. */
struct plan_draws {
    ARRAY(struct generator) generators;
    ARRAY(eg_random *) stand_ins; /* the arrays that the user was given */
    ARRAY(struct draw) draws;
};

/* See replay/caches.h. */
struct plan_caches {
    ARRAY(struct bound_cache) caches;
    ARRAY(struct bound_log) logs;
    ARRAY(struct cache_use) uses;
    struct buffer *scratch; /* for attention, whose need grows with the keys */
};

struct eg_plan {
    eg_graph *graph;
    ARRAY(struct plan_input) inputs;   /* in the order of their nodes */
    ARRAY(struct plan_output) outputs; /* likewise */
    size_t unset_inputs;
    bool is_recorded; /* a call has chosen the outputs, and succeeded */
    bool has_results; /* the outputs are those of the latest run */

    /* For a training step. */
    eg_trainer *trainer;
    node_id loss;
    uint64_t update_structure;

    struct program program;
    bool has_program;
    eg_blas blas; /* when it was recorded */
    struct plan_weights weights;
    struct plan_draws draws;
    struct plan_caches caches;

    /* NULL if no run can fail. A trainer's plans share one, so that a fault stops them all. */
    struct ledger *ledger;
    uint32_t first_verdict, end_of_verdicts; /* commands; the update's follow them */
};

/* Orders inputs or outputs, each of which starts with its node. */
static inline int compare_nodes(const void *a, const void *b)
{
    return (*(const node_id *)a > *(const node_id *)b) -
           (*(const node_id *)a < *(const node_id *)b);
}

static inline eg_device *plan_device(const eg_plan *plan)
{
    return plan->program.device;
}

#endif
