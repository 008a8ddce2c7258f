/* Attention's two nodes. The first has the results of attention_layout, and the second the
 * gradients. Each is one flat array for each item, of which the expressions that users get are
 * views. */
#ifndef EG_OPS_ATTENTION_NODES_H
#define EG_OPS_ATTENTION_NODES_H

#include "graph/graph.h"

/* The first node's arguments are the queries, the keys, the values and perhaps the mask, which may
 * be a bias. The second has these two before them. */
enum { OWN_RESULTS, OWN_UPSTREAM, BEFORE_QUERIES };

/* The attributes have a word for each argument, as batching expects of a variadic op. */
enum { SCALE, IS_CAUSAL, WINDOW, IS_BIAS, MOST_ARGUMENTS = BEFORE_QUERIES + ATTENTION_MASK + 1 };

static inline node_id listed_id(const eg_graph *graph, const struct node *node, int which)
{
    return graph->lists.items[node->arguments[0] + (uint32_t)which];
}

static inline int place_of_queries(const struct node *node)
{
    return node_arity(node) > ATTENTION_MASK + 1 ? BEFORE_QUERIES : 0;
}

static inline const struct node *listed(const eg_graph *graph, const struct node *node, int which)
{
    return &graph->nodes.items[listed_id(graph, node, which)];
}

/* Returns an argument's last three sizes. */
static inline const int64_t *sizes_of(const eg_graph *graph, const struct node *node, int which)
{
    const eg_shape *shape = node_shape(graph, listed(graph, node, place_of_queries(node) + which));
    return shape->sizes + shape->rank - 3;
}

/* The layout of either node. A batched node's arguments have an axis of items before their own. */
static inline struct attention_layout attention_layout_of(const eg_graph *graph,
                                                          const struct node *node)
{
    const int64_t *words = node_attributes(graph, node);
    const int64_t *q = sizes_of(graph, node, ATTENTION_QUERIES);
    const int64_t *v = sizes_of(graph, node, ATTENTION_VALUES);
    const eg_shape *own = node_shape(graph, node);
    struct attention_layout layout = {node_count(graph, node) / own->sizes[own->rank - 1],
                                      .queries = q[0],
                                      .keys = v[0],
                                      .heads = q[1],
                                      .key_heads = v[1],
                                      .key_size = q[2],
                                      .value_size = v[2],
                                      .item_step = v[0] * v[1],
                                      .key_step = v[1],
                                      .head_step = 1,
                                      .key_type = ROWS_OF_FLOAT32,
                                      .value_type = ROWS_OF_FLOAT32};
    memcpy(&layout.scale, &words[SCALE], sizeof layout.scale);
    layout.end_seen = words[IS_CAUSAL] ? layout.keys - layout.queries + 1 : layout.keys;
    layout.first_seen = words[WINDOW] ? layout.end_seen - words[WINDOW] : -layout.queries;

    const int mask = place_of_queries(node) + ATTENTION_MASK;
    if (mask < node_arity(node)) {
        const int64_t *sizes = sizes_of(graph, node, ATTENTION_MASK);
        const int64_t count = node_count(graph, listed(graph, node, mask));
        layout.items_per_mask = layout.items / (count / (sizes[0] * sizes[1] * sizes[2]));
        layout.mask_form = (sizes[0] > 1 ? MASK_HAS_HEADS : 0) |
                           (sizes[1] > 1 ? MASK_HAS_QUERIES : 0) |
                           (sizes[2] > 1 ? MASK_HAS_KEYS : 0) | (words[IS_BIAS] ? MASK_IS_BIAS : 0);
    }
    return layout;
}

/* The first node's gradient rule for a bias. */
eg_expr attention_bias_gradient(const struct backward_step *step);

/* The gradient rule of the second node. */
eg_expr attention_second_gradient(const struct backward_step *step);

#endif
