/* What the stages of automatic batching share. docs/batching.md describes them.
 *
 * The plan is never trusted with a result's bits: a batch's members have the same op, attributes
 * and shapes, and it runs after all that they read. The rest is guesswork about what pays. */
#ifndef EG_BATCHER_H
#define EG_BATCHER_H

#include "batch/stack.h"

/* Where a value lies: from this element on, in that of another node. */
struct place {
    node_id source;
    int32_t offset;
};

enum { LIST_OF_OPERANDS = 3 };

/* What is known of a node that the pass computes or reads. */
struct slot {
    /* A copy or a run of another node's elements is an alias. It is never computed, and has that
     * node as its base. Any other node is its own. */
    node_id base;
    node_id source; /* of a base: itself, until a stand-in has its value */
    int32_t offset; /* in the base; or a base's in its source */

    node_id arguments[MAX_OPERANDS];
    uint32_t signature; /* NO_ENTRY if it is not computed */
    union {
        uint32_t round;
        uint32_t batch;
    };
    unsigned context : 28; /* equal for nodes that seem to come from one line of a program */
    unsigned operands : 2;
    unsigned is_weight : 1; /* it depends on parameters and constants alone */
    unsigned is_late : 1;   /* it is part of a backward pass, or follows one */
};

/* Nodes can run as one if these are equal. */
struct key {
    const struct op *op;
    uint32_t attribute, flags;
    uint32_t shape, operand_shapes[MAX_OPERANDS];
    uint32_t context;
};

struct signature {
    struct key key;
    node_id first;
    uint32_t edges;                /* a list of the signatures that its early nodes read */
    uint32_t latest[MAX_OPERANDS]; /* of those, so that few are listed twice */
    int64_t drawn; /* for random numbers: with those of the later nodes that continue them */

    /* See batch/loops.c. */
    uint32_t component;
    bool is_in_loop;
    uint32_t visit, lowest, parent, below, next_edge;
};

struct edge {
    uint32_t to, rest;
};

/* A node that runs after the forward pass. */
struct late_node {
    node_id node;
    node_id mirrored; /* the early node or the parameter whose backward step it is in, or NO_NODE */
    uint32_t ordinal; /* in that step; 0 if it adds up contributions */
};

struct batch {
    uint64_t time;
    uint32_t signature;
    uint32_t position;    /* in the order of running */
    uint32_t start, size; /* among the members */
};

/* Something to sort, by time and then by `tie`. */
struct turn {
    uint64_t time;
    uint32_t tie, item;
};

/* A stack that has been made, and which of `stacked` it holds. */
struct stack {
    node_id node;
    uint32_t start, rows;
};

/* A node whose value outlives the pass, and the stand-in that computes it. */
struct output {
    node_id node, stand_in;
};

/* The arrays are kept from pass to pass, so that a steady step allocates nothing. */
struct batcher {
    eg_graph *graph;
    node_id table;            /* a stand-in, and the first: it holds `indices` */
    ARRAY(int32_t) indices;   /* the graph's own small inputs, and the places of rows */
    ARRAY(struct slot) slots; /* by node */

    ARRAY(struct signature) signatures;
    struct hash_index signature_index;
    ARRAY(struct edge) edges;
    node_list early; /* in creation order, like the late */
    ARRAY(struct late_node) late;

    ARRAY(struct batch) batches;
    struct hash_index batch_index;
    ARRAY(struct turn) order, spare_turns, singles;
    node_list members;

    ARRAY(struct place) places, stacked;
    ARRAY(struct stack) stacks;
    struct hash_index stack_index;
    ARRAY(uint32_t) source_numbers; /* by node; all zero at rest */
    ARRAY(struct share) shares;

    ARRAY(struct output) outputs;
    request_list requests;
    node_list walked;
};

/* In this order. The first reads `graph->walked`, and none changes a node that was there. */
eg_status classify_nodes(struct batcher *batcher);
void find_loops_of_signatures(struct batcher *batcher);
eg_status schedule_batches(struct batcher *batcher);
eg_status emit_batches(struct batcher *batcher);

/* Stable. */
eg_status sort_turns(struct batcher *batcher, struct turn *turns, size_t count);

static inline const node_id *operands_of(const struct batcher *batcher, const struct slot *slot,
                                         uint32_t *count)
{
    const bool is_listed = slot->operands == LIST_OF_OPERANDS;
    *count = is_listed ? slot->arguments[1] : slot->operands;
    return is_listed ? batcher->graph->lists.items + slot->arguments[0] : slot->arguments;
}

static inline struct slot *base_of(const struct batcher *batcher, node_id node)
{
    return &batcher->slots.items[batcher->slots.items[node].base];
}

static inline struct place place_of(const struct batcher *batcher, node_id node)
{
    const struct slot *slot = &batcher->slots.items[node], *base = base_of(batcher, node);
    return (struct place){base->source, base->offset + (base == slot ? 0 : slot->offset)};
}

/* Of the member's operand number `which`. */
static inline struct place place_of_operand(const struct batcher *batcher, node_id member,
                                            uint32_t which)
{
    uint32_t count;
    return place_of(batcher, operands_of(batcher, &batcher->slots.items[member], &count)[which]);
}

#endif
