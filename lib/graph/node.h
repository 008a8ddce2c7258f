/* A node, and the op that it applies. */
#ifndef EG_GRAPH_NODE_H
#define EG_GRAPH_NODE_H

#include "base/shape.h"
#include "device/device.h"

#include <equigrad/graph.h>

typedef uint32_t node_id;
#define NO_NODE UINT32_MAX

/* By then the allowance of plan/needed.c is beyond any memory. */
enum { MANY_COMPUTATIONS = 14 };

/* A node fills one cache line. */
struct node {
    const struct op *op;
    struct buffer *value;            /* during a pass, or for life if `kept` */
    node_id arguments[MAX_OPERANDS]; /* if VARIADIC, the start and length of their list */
    uint32_t shape;                  /* in the graph's table; most nodes share their argument's */

    /* Attributes. */
    union {
        float constant;
        uint32_t index; /* into the graph's parameter uses, rules or attributes */
    };
    dim_set dims;
    bool reverse : 1;
    unsigned repeated_sweeps : 3; /* see autodiff/differentiate.c */
    bool zero_gradient;           /* the first argument gets no gradient */
    bool holds_indices;

    /* See plan/needed.c and plan/fuse.c. */
    bool kept, keep_after_pass;
    uint8_t computations; /* how often the node has been computed, up to MANY_COMPUTATIONS */
    uint32_t pending_uses;
    uint8_t group;
    bool is_view; /* `value` is strided or narrow; see graph/values.h */
    uint8_t index_in_group;

    /* See autodiff/differentiate.c. */
    bool leads_to_target;

    struct origin {
        node_id y, upstream;
    } gradient_of;
    union {
        node_id gradient;
        uint32_t contributions; /* a list, until they have been added up */
    };
    node_id built_for; /* the node whose gradient rule or batch built this one, or NO_NODE */
};

_Static_assert(sizeof(struct node) == 64, "tiny graphs spend their time fetching nodes");

/* The input of a gradient rule, which returns the contribution to argument number `which`. */
struct backward_step {
    eg_expr arguments[MAX_OPERANDS]; /* if VARIADIC, both are number `which` */
    eg_expr result;
    eg_expr upstream; /* shaped like the result */
    int which;

    /* Copied from the node. */
    const struct op *op;
    float constant;
    dim_set dims;
    bool reverse;
};

/* An op's flags: which attributes its printed form shows, and what other code must know of it. */
enum op_flag {
    HAS_CONSTANT = 1 << 0,
    HAS_AXIS = 1 << 1,
    HAS_AXES = 1 << 2,
    HAS_GRADIENT_MODE = 1 << 3,
    HAS_PARAMETER = 1 << 4,
    HAS_RULE = 1 << 5,
    IS_MAP = 1 << 6, /* elementwise: `primitive` of the arguments, then the constant */
    CONSTANT_FIRST = 1 << 7,
    IS_SUM = 1 << 8,
    HAS_CUSTOM_GRADIENT = 1 << 9, /* see ops/compose.h */
    MOVES_ELEMENTS = 1 << 10,     /* an element comes from another position in an argument */
    SCALES_GRADIENT = 1 << 11,    /* by its constant, on purpose */
    IS_PRODUCT = 1 << 12,         /* see ops/product.c */
    IS_MAX = 1 << 13,

    /* For batching. */
    IS_GATHER = 1 << 14,
    IS_RANGE = 1 << 15,             /* a gather of neighbouring elements */
    IS_DRAW = 1 << 16,              /* the attributes are a struct random_layout */
    HOLDS_INLINE_INDICES = 1 << 17, /* the attributes are the value */
    ADDS_CONTRIBUTIONS = 1 << 18,
    RUNS_ALONE = 1 << 19,
    SHARES_NO_OPERAND = 1 << 20, /* the op cannot broadcast an operand over a batch's members */

    /* For planning. A view shows its first argument by `pattern`, or else all of it in order. */
    IS_VIEW = 1 << 21,
    FINDS_OWN_BUFFER = 1 << 30, /* `lower` gets no `out`, and gives the node its value */
    READS_STRIDES = 1 << 22,    /* the operands need not be contiguous */
    MAY_HAVE_GAPS = 1 << 23,    /* a strided tensor's memory: what its view skips may be anything */

    /* For stored types. */
    READS_NARROW = 1 << 24,   /* the lowering takes operands whose buffers are narrow */
    HAS_TYPE = 1 << 25,       /* the value is stored in the narrow type that `index` holds */
    NEEDS_INTEGERS = 1 << 26, /* the second operand must stay the q8 or q4 node that it is */

    /* For collection. */
    SERVES_NEXT = 1 << 27,     /* the node after it needs its buffer, even if it is no argument */
    LISTS_ATTRIBUTES = 1 << 28 /* each attribute, unless negative, is the index of others */
};

/* A batch of `count` nodes, which one node computes. Each operand and the result hold the members'
 * tensors one after another, except for a shared operand, which all members read. */
struct batch_info {
    int64_t count;
    bool is_shared[MAX_OPERANDS];
};

/* The arity of an op that takes any number of arguments. Such an op is never a map. */
enum { VARIADIC = -1 };

struct epilogue_offer;
struct pattern;

struct op {
    const char *name;
    int arity;
    unsigned flags;
    enum map_op primitive;

    /* Submits the commands that write the value, which is not empty, to `out`. Maps, views, inputs
     * and parameters have none. */
    eg_status (*lower)(eg_graph *graph, const struct node *node, void *out);
    eg_expr (*gradient)(const struct backward_step *step);

    /* Optional. Makes one node for the sum of several contributions to a gradient, whose ops all
     * have this function. The terms come in the order of their users, which autodiff/order.h
     * defines. */
    eg_expr (*combine)(eg_graph *graph, const node_id *terms, size_t count);

    /* For an op whose attributes hold sizes: adapts them to a batch, in a copy of its first
     * member. */
    eg_status (*batch_rule)(eg_graph *graph, const struct batch_info *info, struct node *node);
    /* For a view: says where its elements lie among its argument's. */
    void (*pattern)(const eg_graph *graph, const struct node *node, struct pattern *pattern);
    /* Optional, in place of READS_STRIDES: whether `lower` can take this operand as it lies. */
    bool (*reads_view)(const eg_graph *graph, const struct node *node, const struct node *operand);

    /* Optional: `lower`, for an op whose last command can take an epilogue; see lower/epilogue.h.
     */
    eg_status (*lower_with)(eg_graph *graph, const struct node *node, struct epilogue_offer *offer,
                            void *out);
};

static inline int node_arity(const struct node *node)
{
    return __builtin_expect(node->op->arity == VARIADIC, 0) ? (int)node->arguments[1]
                                                            : node->op->arity;
}

/* Whether the node is an input or a parameter. */
static inline bool node_is_leaf(const struct node *node)
{
    return !node->op->lower && !(node->op->flags & (IS_MAP | IS_VIEW));
}

/* An op without a rule passes no gradient to any argument. */
static inline bool passes_gradient(const struct node *node, int which)
{
    return node->op->gradient && !(node->zero_gradient && which == 0);
}

/* Returns how many arguments the node's value needs. The last argument of a node with a user's rule
 * or a custom gradient only receives the gradient. */
static inline int node_operands(const struct node *node)
{
    return node_arity(node) - !!(node->op->flags & (HAS_RULE | HAS_CUSTOM_GRADIENT));
}

#endif
