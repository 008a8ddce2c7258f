/* The state that the stages of automatic batching share. docs/batching.md describes the stages.
 *
 * No result's bits depend on the plan: a batch's members have the same op, attributes and shapes,
 * and the batch runs after all that they read. The rest is heuristics about what pays. */
#ifndef EG_BATCH_BATCHER_H
#define EG_BATCH_BATCHER_H

#include "batch/stack.h"

/* A node's context is a hash that is equal for nodes that seem to come from one line of a program.
 * Its low bits are these flags. */
enum {
    IS_WEIGHT = 1 << 0,     /* the node depends on parameters and constants alone */
    IS_BACKWARD = 1 << 1,   /* the node is part of a backward pass, or reads one */
    REQUIRES_GRAD = 1 << 2, /* a wanted gradient flows from the node to a parameter */
    CONTEXT_FLAGS = (1 << 3) - 1
};

/* The batcher's state for a node that the pass computes or reads. The members of a union belong to
 * successive stages. */
struct slot {
    struct location location; /* the node itself, until a batched node has its value */
    uint32_t signature;       /* NO_ENTRY if no batch computes the node */
    uint32_t operands;        /* where the node's operands start among the uses */
    uint32_t last_use;        /* the last use that sends a gradient, or NO_ENTRY */
    uint32_t reached_by;      /* the use that the search came by; see batch/use_order.c */
    union {
        uint32_t pass, round, batch, group;
    };
    uint32_t shape; /* without a range of indices */
    union {
        uint32_t context;
        uint32_t row; /* in its group's gradient, or NO_ENTRY if no gradient reaches it */
    };
};

/* The first `reached_by` of a node that a batch computes and that requires a gradient. */
#define NOT_YET_REACHED UINT32_MAX

/* An edge of the graph: `user` reads `node`. */
struct use {
    node_id node, user;
    uint32_t earlier; /* the node's previous use, if a gradient comes through both */
};

/* An operand's context and shape in one word, or a mask for such a word. */
typedef uint64_t operand_key;

/* Nodes with equal keys can run as one batch. */
struct key {
    const struct op *op;
    uint64_t size_and_attribute, flags;
    operand_key operands[MAX_OPERANDS];
};

/* The class of all nodes with one key. */
struct signature {
    struct key key;
    operand_key masks[MAX_OPERANDS]; /* the bits of an operand_key that the key includes */
    uint32_t successor;              /* the signature that last came after this one */
    uint32_t context;                /* the context of the signature's nodes */
    uint32_t arity;                  /* how many arguments have a use */
    uint32_t elements;
    uint32_t edges;                /* lists the signatures that its forward nodes read */
    uint32_t latest[MAX_OPERANDS]; /* the latest edges' targets, so that few are listed twice */
    node_id first;
    bool is_predictable;  /* `fits` in batch/classify.c can test a node against the key */
    bool zero_gradient;   /* as in the signature's nodes */
    uint8_t padded;       /* see batch/padding.h */
    bool spreads_padding; /* its readers may be padded too */
    bool is_alias;        /* the value is a contiguous part of the argument's */

    /* See batch/loops.c. */
    bool is_in_loop;
    uint32_t component, visit, lowest, parent, below, next_edge;
};

struct edge {
    uint32_t to, rest;
};

struct backward_node {
    node_id node;
    node_id forward_node; /* the node or parameter whose backward step this is, or NO_NODE */
    uint32_t ordinal;     /* the position in that step; 0 for a sum of contributions */
};

struct batch {
    uint64_t time;
    uint32_t signature;
    uint32_t position;    /* in the order of running */
    uint32_t start, size; /* among the members */
};

/* Something to sort, by time and then by `tie`. */
struct sort_item {
    uint64_t time;
    uint32_t tie, item;
};

/* Members that were emitted as one node: a whole batch, or a single member of one. */
struct member_group {
    struct members members;
    node_id batched; /* a node of the members' own op; NO_NODE if they needed none */
    bool is_stack;   /* each member is just its operands, one after another */
    uint8_t padded;  /* see batch/padding.h; 0 if the members have equal shapes */

    /* See batch/cotangents.h. */
    node_id gradient;
    uint32_t cotangents;
};

/* A stack that has been made, and its rows' locations in `batcher->stacked`. */
struct stack {
    node_id node;
    uint32_t start, rows;
    bool is_waiting; /* for merge_stacks to list its rows; the node before it is free */
    int64_t length;
};

/* A node whose value outlives the pass, and the batched node that computes it. */
struct output {
    node_id node, batched;
};

/* The arrays are kept from pass to pass, so that a steady step allocates nothing. */
struct batcher {
    eg_graph *graph;
    bool seeks_gradients;
    bool saves_launches; /* stacks merge and batches are padded, which pays only on a GPU */
    const char *fallback_reason;
    struct graph_state {
        struct table_lengths lengths;
        size_t shape_changes;
        node_id building_for;
    } before;
    uint32_t pass;            /* marks the slots that have been filled in */
    node_id table;            /* the first batched node, whose value is `indices` */
    ARRAY(int32_t) indices;   /* small index inputs, and the offsets of stacks' rows */
    ARRAY(struct slot) slots; /* by node */
    ARRAY(struct use) uses;
    ARRAY(uint8_t) readers; /* by node, if gradients are sought; saturates at 255 */

    ARRAY(struct signature) signatures;
    struct hash_index signature_index;
    ARRAY(struct edge) edges;
    node_list forward; /* in creation order, as `backward` is */
    ARRAY(struct backward_node) backward;

    ARRAY(struct batch) batches;
    struct hash_index batch_index;
    ARRAY(struct sort_item) order, sort_scratch, singles;
    node_list members;
    ARRAY(struct member_group) groups;

    /* See batch/stack.c. */
    ARRAY(struct location) locations, stacked;
    ARRAY(struct stack) stacks;
    struct hash_index stack_index;
    ARRAY(uint32_t) source_numbers; /* by node; all zero at rest */
    ARRAY(struct source_rows) sources;
    ARRAY(struct term) terms;
    ARRAY(bool) is_needed; /* by batched node */

    /* See batch/cotangents.h. */
    ARRAY(struct cotangent) cotangents;
    ARRAY(struct cotangent_row) incoming, combinable, combined;
    ARRAY(struct location) addends;
    ARRAY(uint32_t) addend_ends;
    node_id padded_gradient; /* the latest that pad_gradient made */

    ARRAY(struct output) outputs;
    size_t requested_outputs; /* how many outputs were requested; the rest are only kept */
    request_list requests;
    node_list visited;
};

/* Abandons batched gradients, so that eg_backward builds gradient nodes. The profile shows
 * `reason`, and docs/batching.md lists it. */
static inline eg_status fall_back(struct batcher *batcher, const char *reason)
{
    batcher->fallback_reason = reason;
    return EG_UNAVAILABLE;
}

/* The stages, in order. The first and the last two run only if gradients are sought. No stage
 * changes an original node. */
eg_status walk_from_loss(struct batcher *batcher, node_id loss);
eg_status classify_nodes(struct batcher *batcher);
void find_loops_of_signatures(struct batcher *batcher);
eg_status schedule_batches(struct batcher *batcher);
eg_status emit_batches(struct batcher *batcher);
void link_uses(struct batcher *batcher, node_id loss);
eg_status emit_gradients(struct batcher *batcher, node_id loss);

/* Follows the stages if the batcher saves launches, once its requests are known. */
eg_status merge_stacks(struct batcher *batcher);

/* Finds a parameter's gradient after emit_gradients, or NO_NODE if it has none. */
eg_status gradient_of_parameter(struct batcher *batcher, node_id parameter, node_id *gradient);

/* Gives the group a batched node of its own op, unless it has one. */
eg_status ensure_batched_node(struct batcher *batcher, struct member_group *group);

/* Finds the ranks to which batching pads a node's arguments, and last its own. Operands that
 * broadcast need equal ranks, or the members' axis would not line up. */
void align_ranks(const eg_graph *graph, const struct node *node, int *ranks);

/* Finds or adds a node of this shape that holds the values at `batcher->locations`, each of which
 * is as large as the node `like`. */
eg_status stack_locations(struct batcher *batcher, node_id like, const eg_shape *shape,
                          node_id *stacked);

/* The same for values of any one type. */
struct row_type {
    int64_t length;
    bool holds_indices;
};

eg_status stack_rows(struct batcher *batcher, struct row_type type, const eg_shape *shape,
                     node_id *stacked);

/* Whether the locations, `length` elements apart, are all of one node's value. */
bool is_whole_source(const struct batcher *batcher, int64_t length);

/* These set the op, the arguments and the attributes of a node: a stack of the locations, or a view
 * of neighbouring elements. */
eg_status describe_stack(struct batcher *batcher, int64_t length, struct node *node);
eg_status describe_range(struct batcher *batcher, struct location start, int64_t count,
                         struct node *node);

/* Adds such a view of numbers. */
eg_status add_range(struct batcher *batcher, struct location start, const eg_shape *shape,
                    node_id *added);

/* Returns the node that a batched node only reshapes, or else the node itself. */
node_id unreshaped(const struct batcher *batcher, node_id id);

/* Adds the two nodes that find_zeros hands out, which must follow the table. */
eg_status add_zeros_nodes(struct batcher *batcher);

/* Finds at least `count` elements of +0 or of -0. */
eg_status find_zeros(struct batcher *batcher, bool is_negative, int64_t count,
                     struct location *zeros);

/* A stable sort, which unlike qsort allocates nothing in a steady step. */
eg_status merge_sort(struct batcher *batcher, struct sort_item *items, size_t count);

static inline struct node *node_at(const struct batcher *batcher, node_id id)
{
    return &batcher->graph->nodes.items[id];
}

static inline const struct signature *signature_of(const struct batcher *batcher, node_id id)
{
    return &batcher->signatures.items[batcher->slots.items[id].signature];
}

static inline struct slot *operand_slot(const struct batcher *batcher, const struct slot *user,
                                        uint32_t which)
{
    return &batcher->slots.items[batcher->uses.items[user->operands + which].node];
}

static inline struct location operand_location(const struct batcher *batcher, node_id member,
                                               uint32_t which)
{
    return operand_slot(batcher, &batcher->slots.items[member], which)->location;
}

#endif
