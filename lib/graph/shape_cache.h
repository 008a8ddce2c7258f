/* The shape cache: a direct-mapped table of the node that an op last built for the same argument
 * shapes and attributes. Programs repeat themselves, and inferring a shape takes longer than
 * running a small node in a batch. */
#ifndef EG_GRAPH_SHAPE_CACHE_H
#define EG_GRAPH_SHAPE_CACHE_H

#include "graph/graph.h"

/* Returns the entry that the key maps to, which may hold another key. */
static inline struct shape_cache_entry *shape_cache_slot(eg_graph *graph,
                                                         const struct shape_key *key)
{
    uint64_t hash = (uintptr_t)key->op;
    for (int i = 0; i < SHAPE_KEY_WORDS; i++)
        hash = hash_mix(hash, key->words[i]);
    return &graph->shape_cache[hash >> (64 - SHAPE_CACHE_BITS)];
}

static inline bool shape_cache_hit(const eg_graph *graph, const struct shape_cache_entry *cached,
                                   const struct shape_key *key)
{
    uint64_t difference = cached->generation ^ graph->generation;
    for (int i = 0; i < SHAPE_KEY_WORDS; i++)
        difference |= cached->key.words[i] ^ key->words[i];
    return difference == 0 && cached->key.op == key->op;
}

/* Adds a copy of the cached node, with these arguments. */
static inline eg_expr add_like_cached(eg_graph *graph, const struct shape_cache_entry *cached,
                                      node_id a, node_id b)
{
    const struct node *like = &graph->nodes.items[cached->node];
    graph->shape_changes++;
    return graph_append(graph, like->shape,
                        &(struct node){.op = like->op,
                                       .arguments = {a, b},
                                       .index = like->index,
                                       .dims = like->dims,
                                       .holds_indices = like->holds_indices});
}

/* Caches x, which is a new node or an error expression, and returns it. A pair is several nodes. */
static inline eg_expr shape_cache_store(struct shape_cache_entry *cached,
                                        const struct shape_key *key, eg_expr x)
{
    if (x.graph_ && !x.graph_->shapes.items[node_of(x)->shape].integers.is_pair)
        *cached = (struct shape_cache_entry){*key, x.graph_->generation, x.node_};
    return x;
}

static inline uint64_t both_shapes(eg_expr a, uint32_t other)
{
    return (uint64_t)node_of(a)->shape << 32 | other;
}

#endif
