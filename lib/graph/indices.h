/* Nodes that hold integers, of any type.
 *
 * Such a node's value is int32 words, like that of indices, and its type is only a note beside its
 * shape. A word stands for its sign extension, or in a uint32 for its bits. So a 64-bit tensor that
 * is known to fit is one node too. Any other is a pair: a node whose two arguments are the low and
 * the high words. Ops work on those, and a pair itself is computed only if a user asks for it.
 *
 * The expressions that users get for them are tagged, in the lowest bit of the stamp. A tagged
 * expression fails the test for liveness, so an op on numbers refuses it with no test of its
 * own. */
#ifndef EG_GRAPH_INDICES_H
#define EG_GRAPH_INDICES_H

#include "graph/graph.h"

/* Removes the tag from an argument that may hold indices. */
static inline eg_expr untagged(eg_expr x)
{
    x.stamp_ &= x.graph_ ? ~UINT32_C(1) : UINT32_MAX;
    return x;
}

/* Tags a result if it holds indices. */
static inline eg_expr tagged(eg_expr x)
{
    x.stamp_ |= expr_is_live(x) && node_of(x)->holds_indices;
    return x;
}

/* Checks that `x`, tagged or not, is live and holds integers. */
eg_status indices_check(eg_expr x, const char *call, const char *name);

/* Whether x has the tag. An expression that is not live may have it too. */
static inline bool is_tagged(eg_expr x)
{
    return x.stamp_ & 1 && x.graph_;
}

/* Checks that `x`, tagged or not, is live and holds `type`, or numbers if that is no integer type.
 */
eg_status type_check(eg_expr x, eg_type type, const char *call, const char *name);

/* The functions below take live expressions, tagged or not, and return untagged ones. */

static inline struct integer_traits traits_of(eg_expr x)
{
    return node_of(x)->holds_indices ? x.graph_->shapes.items[node_of(x)->shape].integers
                                     : (struct integer_traits){0};
}

/* EG_NO_TYPE for numbers. */
static inline eg_type integer_type_of(eg_expr x)
{
    return (eg_type)traits_of(x).type;
}

/* What messages call the elements of a type. */
static inline const char *integers_name(eg_type type)
{
    return is_packed(type) ? type_traits[type].name : "indices";
}

static inline bool is_pair(eg_expr x)
{
    return traits_of(x).is_pair;
}

/* A pair's is ANY_INDEX. */
static inline struct index_range index_range_of(eg_expr x)
{
    return traits_of(x).range;
}

#define ANY_INDEX ((struct index_range){INT32_MIN, INT32_MAX, false})

static inline eg_expr low_words(eg_expr x)
{
    return expr_at(x.graph_, is_pair(x) ? node_of(x)->arguments[0] : x.node_);
}

/* NO_NODE unless x is a pair. See also high_words in ops/integer_nodes.h. */
static inline node_id high_node(eg_expr x)
{
    return is_pair(x) ? node_of(x)->arguments[1] : NO_NODE;
}

static inline struct index_range range_of_both(struct index_range a, struct index_range b)
{
    return (struct index_range){a.lowest < b.lowest ? a.lowest : b.lowest,
                                a.highest > b.highest ? a.highest : b.highest,
                                a.is_tight && b.is_tight};
}

/* All the words that a type can have. */
struct index_range range_of_type(eg_type type);

struct index_range range_of(const int32_t *indices, int64_t count);

/* Fails, naming the index, if an end of the range lies outside an axis of this size. */
eg_status range_check(struct index_range range, int64_t size);

/* Adds a node of indices. If they are computed from numbers, `node` must have a zero gradient. */
eg_expr graph_add_indices(eg_graph *graph, const eg_shape *shape, struct index_range range,
                          const struct node *node);

eg_expr graph_add_integers(eg_graph *graph, const eg_shape *shape, eg_type type,
                           struct index_range range, const struct node *node);

/* Makes a tensor of a 64-bit type from its words, which have one shape. Passes errors on. */
eg_expr graph_add_pair(eg_type type, eg_expr low, eg_expr high);

/* Adds a node whose elements are those of x, its first argument, so that integers keep their type
 * and range. `has_all` says that none is left out. A pair gets such a node for each of its words.
 */
eg_expr graph_add_moved(eg_expr x, const eg_shape *shape, bool has_all, const struct node *node);

#endif
