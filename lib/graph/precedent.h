/* What an op worked out lately for the same shapes and attributes. Programs repeat themselves, and
 * checking shapes takes longer than running a small node in a batch. */
#ifndef EG_GRAPH_PRECEDENT_H
#define EG_GRAPH_PRECEDENT_H

#include "graph/graph.h"

/* The entry for this question, which may hold another's answer. */
static inline struct precedent *precedent_for(eg_graph *graph, const struct question *question)
{
    uint64_t hash = (uintptr_t)question->op;
    for (int i = 0; i < QUESTION_WORDS; i++)
        hash = hash_mix(hash, question->words[i]);
    return &graph->precedents[hash >> (64 - PRECEDENT_BITS)];
}

static inline bool precedent_answers(const eg_graph *graph, const struct precedent *precedent,
                                     const struct question *question)
{
    uint64_t difference = precedent->era ^ graph->era;
    for (int i = 0; i < QUESTION_WORDS; i++)
        difference |= precedent->question.words[i] ^ question->words[i];
    return difference == 0 && precedent->question.op == question->op;
}

/* Adds a node like the precedent's, with these arguments. */
static inline eg_expr follow_precedent(eg_graph *graph, const struct precedent *precedent,
                                       node_id a, node_id b)
{
    const struct node *like = &graph->nodes.items[precedent->node];
    graph->joints++;
    return graph_append(graph, like->shape,
                        &(struct node){.op = like->op,
                                       .arguments = {a, b},
                                       .index = like->index,
                                       .dims = like->dims,
                                       .holds_indices = like->holds_indices});
}

/* Returns x, which is a new node or an error. */
static inline eg_expr set_precedent(struct precedent *precedent, const struct question *question,
                                    eg_expr x)
{
    if (x.graph_)
        *precedent = (struct precedent){*question, x.graph_->era, x.node_};
    return x;
}

static inline uint64_t both_shapes(eg_expr a, uint32_t other)
{
    return (uint64_t)node_of(a)->shape << 32 | other;
}

#endif
