/* The graph: an array of nodes in creation order, so arguments always precede their users. */
#ifndef EG_GRAPH_GRAPH_H
#define EG_GRAPH_GRAPH_H

#include "base/hash_index.h"
#include "base/text.h"
#include "device/stream.h"
#include "device/view.h"
#include "graph/node.h"
#include "store/borrowed.h"

#include <equigrad/binding.h>
#include <equigrad/rule.h>

/* Bounds on an index tensor's values, known without computing it. An empty range has `lowest` above
 * `highest`. */
struct index_range {
    int32_t lowest, highest;
    bool is_tight; /* both bounds occur among the values */
};

/* What is known of a node that holds integers; see graph/indices.h. All zeros is none. */
struct integer_traits {
    struct index_range range; /* of its words */
    uint8_t type;
    bool is_pair;
};

/* An entry of the graph's table of shapes. */
struct counted_shape {
    eg_shape shape;
    int64_t count;
    struct integer_traits integers;
    uint32_t plain; /* the entry for the same shape of numbers */
};

/* A run of words in the graph's `attributes`. */
struct attribute_block {
    uint32_t start, length;
};

/* The strides of a node that is a view; see graph/values.h. */
struct view_slot {
    struct strides strides;
    bool is_part;
    uint32_t next_free;
};

struct parameter_use {
    eg_parameter *parameter;
    uint64_t version;
    eg_type type; /* of that version if it is narrow, or else EG_NO_TYPE */
    node_id node;
    uint32_t earlier; /* what the parameter's slot held before this use */
};

/* A user's gradient rule. See ops/rule.c. */
struct rule {
    eg_expr (*gradient)(const eg_rule_step *step, void *context);
    void (*release)(void *context);
    void *context;
    size_t name; /* where the name starts in the graph's `names` */
    node_id first_node;
    uint32_t input_count;
    bool is_estimate;
};

/* See graph/memo.h. */
struct memo {
    const void *owner;
    unsigned number;
    node_id node;
};

/* See graph/shape_cache.h. */
enum { SHAPE_KEY_WORDS = 4, SHAPE_CACHE_BITS = 7 };

struct shape_cache_entry {
    struct shape_key {
        const struct op *op;
        uint64_t words[SHAPE_KEY_WORDS];
    } key;
    uint64_t generation;
    node_id node;
};

typedef ARRAY(node_id) node_list;
typedef ARRAY(struct node) saved_nodes;

typedef eg_status gradient_visitor(eg_expr gradient, eg_parameter *parameter, void *context);

/* A request for a node's value, which the next pass computes. */
struct request {
    node_id node;
    bool keep;
    enum value_form { DENSE_VALUE, CONTIGUOUS_VALUE, ANY_VIEW } accepts;
    void *out_memory; /* the caller's array of the device's type, to compute into if possible */
    struct gradient *destination; /* where eg_backward adds the value */

    /* The table's shape, if the value is rows of a sparse gradient. The next request holds their
     * indices. */
    const eg_shape *table;
};

typedef ARRAY(struct request) request_list;

/* The record of a revert: expressions with this stamp, or an earlier one, lost their nodes from
 * number `nodes_left` on. */
struct revert {
    uint32_t stamp;
    node_id nodes_left;
};

/* The nodes from `first` up to `end`, which eg_recompute has made a block. */
struct node_block {
    node_id first, end;
};

struct eg_graph {
    uint32_t stamp; /* of the current expressions; see graph/indices.h for its lowest bit */
    eg_graph *next_free;
    uint64_t serial; /* unique among all graphs ever made; from 1 */

    /* See graph/revert.c. */
    uint32_t first_stamp; /* the stamp when the graph was last cleared */
    ARRAY(struct revert) reverts;
    node_id latest_mark; /* the latest checkpoint's node, or 0 */

    struct stream stream;
    ARRAY(struct node) nodes;

    /* See graph/tables.c. */
    ARRAY(struct counted_shape) shapes;
    node_list lists;                      /* the arguments of VARIADIC nodes */
    ARRAY(int64_t) attributes;            /* attributes that do not fit in a node */
    ARRAY(struct attribute_block) blocks; /* the attributes that nodes may share */
    struct hash_index shape_index, block_index;

    struct borrowed borrowed;
    ARRAY(struct parameter_use) parameter_uses;
    ARRAY(uint32_t) parameter_slots; /* a hash table of indices into the uses, plus one */

    ARRAY(struct memo) memos;
    ARRAY(struct rule) rules;
    ARRAY(char) names;
    bool watches_nan;
    bool is_planned;          /* the graph is a plan's, and has passes only while that records */
    const char *rule_misdeed; /* what a gradient rule did there that no run could repeat, or NULL */

    /* See equigrad/binding.h. The nodes before these numbers have had their indices checked, and
     * their tokens written. */
    eg_binding_options binding;
    node_id checked, flushed;

    /* See graph/values.h. */
    ARRAY(struct view_slot) view_slots;
    ARRAY(uint32_t) slot_of_node;
    uint32_t free_slot; /* the first free view slot plus one, or 0 */

    /* See batch/batch.h. */
    eg_autobatch autobatch;
    size_t shape_changes;  /* counts nodes that did not just inherit a shape */
    node_id first_batched; /* the first node that batching added, or NO_NODE */
    struct batcher *batcher;
    void (*free_batcher)(struct batcher *batcher);

    /* See plan/recompute.c. The blocks are in order, and the tallies are 0 between passes. */
    ARRAY(struct node_block) recomputed;
    ARRAY(struct use_tally) tallies;

    /* See graph/gradient_cache.h. */
    ARRAY(struct displaced_gradient) displaced;
    struct hash_index displaced_index;
    bool remembers_gradients; /* some node may hold a cached gradient */

    /* While gradients or batches are being built: the `built_for` of new nodes, and how deeply
     * users' rules are nested. */
    node_id building_for;
    int running_rules;

    /* Scratch space, kept so that a steady step allocates nothing. */
    ARRAY(bool) marks, marked_pages;
    node_list visited, spare_visited, terms, addends;
    ARRAY(struct visit) path;
    ARRAY(struct contribution) contributions;
    saved_nodes saved;
    request_list requests;
    ARRAY(int32_t) fetched;
    ARRAY(eg_expr) parts;
    ARRAY(double) workspace; /* of the ops that the host computes */
    ARRAY(struct byte_range) outputs;
    struct text text;

    uint64_t generation; /* advances when nodes are dropped, which empties the shape cache */
    struct shape_cache_entry shape_cache[1 << SHAPE_CACHE_BITS];
};

static inline struct node *node_of(eg_expr x)
{
    return &x.graph_->nodes.items[x.node_];
}

static inline eg_expr expr_at(eg_graph *graph, node_id node)
{
    return (eg_expr){graph, node, graph->stamp};
}

/* Adding a node may invalidate the pointers that the next two functions return. */
static inline const eg_shape *node_shape(const eg_graph *graph, const struct node *node)
{
    return &graph->shapes.items[node->shape].shape;
}

static inline const void *node_attributes(const eg_graph *graph, const struct node *node)
{
    return graph->attributes.items + node->index;
}

/* Whether the node's `index` leads to attributes, none of which start at 0. */
static inline bool has_attributes(const struct node *node)
{
    return node->index && !(node->op->flags & (IS_MAP | HAS_CONSTANT | HAS_PARAMETER | HAS_TYPE));
}

static inline node_id argument_id(const eg_graph *graph, const struct node *node, int which)
{
    return __builtin_expect(node->op->arity == VARIADIC, 0)
               ? graph->lists.items[node->arguments[0] + (uint32_t)which]
               : node->arguments[which];
}

static inline const struct node *node_argument(const eg_graph *graph, const struct node *node,
                                               int which)
{
    return &graph->nodes.items[argument_id(graph, node, which)];
}

static inline int64_t node_count(const eg_graph *graph, const struct node *node)
{
    return graph->shapes.items[node->shape].count;
}

/* Returns the node to name in a message: for a batched node, a member of its batch. */
static inline node_id original_of(const eg_graph *graph, node_id id)
{
    return id < graph->first_batched ? id : graph->nodes.items[id].built_for;
}

static inline const eg_shape *expr_shape(eg_expr x)
{
    return node_shape(x.graph_, node_of(x));
}

/* Returns what the node's gradient rule needs for argument `which`, given the node's gradient. */
static inline struct backward_step backward_step_of(eg_graph *graph, node_id id, int which,
                                                    node_id upstream)
{
    const struct node *node = &graph->nodes.items[id];
    const node_id to = argument_id(graph, node, which);
    const bool is_variadic = node->op->arity == VARIADIC;
    return (struct backward_step){{expr_at(graph, is_variadic ? to : node->arguments[0]),
                                   expr_at(graph, is_variadic ? to : node->arguments[1])},
                                  expr_at(graph, id),
                                  expr_at(graph, upstream),
                                  which,
                                  node->op,
                                  node->constant,
                                  node->dims,
                                  node->reverse};
}

/* Whether an expression with an earlier stamp has outlived every revert since. */
__attribute__((pure)) bool expr_has_survived(eg_expr x);

static inline bool expr_is_live(eg_expr x)
{
    return x.graph_ && (__builtin_expect(x.stamp_ == x.graph_->stamp, 1) || expr_has_survived(x));
}

static inline bool expr_is_error(eg_expr x)
{
    return !x.graph_ && x.node_ != EG_OK;
}

static inline bool exprs_are_live(eg_expr a, eg_expr b)
{
    return expr_is_live(a) && a.graph_ == b.graph_ && expr_is_live(b);
}

/* In the checks below, `call` and the names are the function and the arguments that a message
 * names. */
eg_status graph_check(const eg_graph *graph, const char *call);
eg_status expr_check(eg_expr x, const char *call, const char *name); /* refuses indices */

/* Checks that `xs` holds `n` live expressions of one graph. */
eg_status exprs_check(const eg_expr *xs, size_t n, const char *call);
eg_status tensors_check(const eg_expr *xs, size_t n, const char *call); /* admits indices */

/* Returns the error expression for arguments that are not all live in one graph. */
eg_expr expr_reject(const char *call, int count, const eg_expr *xs, const char *const *names);

#define REJECT_X(call, x) expr_reject(call, 1, &(x), (const char *[]){"x"})

/* Makes room for one more node, of this op. */
eg_status graph_grow(eg_graph *graph, const struct op *op);

/* Adds a node with the op, the arguments and the attributes of `node`. The function is inline and
 * copies field by field, so that the fields need no trip through the stack. */
__attribute__((always_inline)) static inline eg_expr graph_append(eg_graph *graph, uint32_t shape,
                                                                  const struct node *node)
{
    if (graph->nodes.count == graph->nodes.capacity && graph_grow(graph, node->op) != EG_OK)
        return error_expr(EG_OUT_OF_MEMORY);
    struct node *added = &graph->nodes.items[graph->nodes.count];
    memset(added, 0, sizeof *added);
    added->op = node->op;
    added->arguments[0] = node->arguments[0];
    added->arguments[1] = node->arguments[1];
    added->shape = shape;
    added->index = node->index;
    added->dims = node->dims;
    added->reverse = node->reverse;
    added->zero_gradient = node->zero_gradient;
    added->holds_indices = node->holds_indices;
    added->gradient_of.y = NO_NODE;
    added->built_for = graph->building_for;
    return expr_at(graph, (node_id)graph->nodes.count++);
}

/* Adds a node that has the shape and the graph of `like`. */
__attribute__((always_inline)) static inline eg_expr graph_add_like(eg_expr like,
                                                                    const struct node *node)
{
    return graph_append(like.graph_, node_of(like)->shape, node);
}

/* Adds a node of a valid shape. */
eg_expr graph_add(eg_graph *graph, const eg_shape *shape, const struct node *node);

/* Finds or adds a valid shape in the table. `integers` is NULL for numbers. */
eg_status graph_find_shape(eg_graph *graph, const eg_shape *shape,
                           const struct integer_traits *integers, uint32_t *found);

/* Gives `node` a list of `count` arguments, for the caller to fill in before it adds anything. */
eg_status graph_add_list(eg_graph *graph, size_t count, struct node *node, node_id **list);

/* Gives `node` a copy of the attributes, or room for the caller to fill in if they are NULL. */
eg_status graph_add_attributes(eg_graph *graph, const void *attributes, size_t bytes,
                               struct node *node);

struct table_lengths {
    size_t shapes, lists, attributes, blocks;
};

struct table_lengths tables_measure(const eg_graph *graph);
void tables_truncate(eg_graph *graph, struct table_lengths lengths);
eg_status tables_copy(eg_graph *to, const eg_graph *from); /* to a new graph */
void tables_free(eg_graph *graph);

/* Drops the shapes and the attributes that no node uses, and renumbers the rest. `scratch` has room
 * for a number for each shape. */
void tables_compact(eg_graph *graph, uint32_t *scratch);

/* Gives a new input its value. If `input` is an error expression, releases the value. */
eg_expr graph_set_value(eg_graph *graph, eg_expr input, struct buffer *value);

/* Drops all but the first `count` nodes. The caller truncates the graph's other tables. */
void graph_truncate(eg_graph *graph, size_t count);

/* Likewise for its rules, whose owners are told. */
void rules_truncate(eg_graph *graph, size_t count);

static inline const char *rule_name(const eg_graph *graph, const struct node *rule_node)
{
    return graph->names.items + graph->rules.items[rule_node->index].name;
}

/* Returns the node's number of elements, or 0 for NO_NODE. */
static inline int64_t count_of(const eg_graph *graph, node_id id)
{
    return id == NO_NODE ? 0 : node_count(graph, &graph->nodes.items[id]);
}

#endif
