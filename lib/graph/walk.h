/* Visits marked nodes from the newest to the oldest, while the visitor marks their arguments. It
 * needs no stack, and its time follows the nodes visited rather than the size of the graph.
 *
 * A walk must run to its end, which leaves no mark set and the nodes in `graph->walked`. */
#ifndef EG_WALK_H
#define EG_WALK_H

#include "graph/graph.h"

struct walk {
    eg_graph *graph;
    size_t word;    /* no mark lies above this word */
    size_t waiting; /* the number of marks */
};

static inline eg_status walk_begin(struct walk *walk, eg_graph *graph)
{
    *walk = (struct walk){.graph = graph};
    graph->walked.count = 0;
    TRY(ARRAY_RESERVE(&graph->marks, graph->nodes.count / 64 + 1));
    return ARRAY_RESERVE(&graph->walked, graph->nodes.count);
}

static inline void walk_mark(struct walk *walk, node_id node)
{
    uint64_t *word = &walk->graph->marks.items[node / 64], bit = UINT64_C(1) << node % 64;
    walk->waiting += !(*word & bit);
    *word |= bit;
    if (node / 64 > walk->word)
        walk->word = node / 64;
}

/* Some mark must be waiting. */
static inline struct node *walk_next(struct walk *walk)
{
    eg_graph *graph = walk->graph;
    while (graph->marks.items[walk->word] == 0)
        walk->word--;
    unsigned bit = 63U - (unsigned)__builtin_clzll(graph->marks.items[walk->word]);
    graph->marks.items[walk->word] ^= UINT64_C(1) << bit;
    walk->waiting--;
    node_id node = (node_id)walk->word * 64 + bit;
    graph->walked.items[graph->walked.count++] = node;
    return &graph->nodes.items[node];
}

/* Runs to the end, through every argument. */
static inline void walk_all_ancestors(struct walk *walk)
{
    while (walk->waiting > 0) {
        const struct node *node = walk_next(walk);
        for (int which = 0; which < node->op->arity; which++)
            walk_mark(walk, node->arguments[which]);
    }
}

#endif
