/* Attention's two nodes. The first has the results of attention_layout, and the second the
 * gradients. Each is one flat array for each item, of which the expressions that users get are
 * views. */
#ifndef EG_OPS_ATTENTION_H
#define EG_OPS_ATTENTION_H

#include "ops/compose.h"

/* The first node's arguments are the queries, the keys, the values and perhaps the mask. The second
 * has these two before them. */
enum { OWN_RESULTS, OWN_UPSTREAM, BEFORE_QUERIES };

static inline node_id listed_id(const eg_graph *graph, const struct node *node, int which)
{
    return graph->lists.items[node->arguments[0] + (uint32_t)which];
}

/* The layout of either node. A batched node's arguments have an axis of items before their own. */
struct attention_layout attention_layout_of(const eg_graph *graph, const struct node *node);

/* The gradient rule of the second node. */
eg_expr attention_second_gradient(const struct backward_step *step);

/* Checks the sizes of live operands, and reads the caller's options, which may be NULL. */
eg_status check_attention(eg_expr q, eg_expr k, eg_expr v, const eg_attend_options *given,
                          eg_attend_options *options);

/* Attends with what check_attention has passed. Keys and values that lie in a cache stay there,
 * where batching would stack copies of them. */
eg_expr attend(eg_expr q, eg_expr k, eg_expr v, const eg_attend_options *options, bool is_cached);

/* 1 / sqrt(size), the default scale of the scores. */
float default_attention_scale(int64_t size);

/* {queries, keys}: 1 where the query's position lets it see the key. */
eg_expr seen_by_position(eg_graph *graph, const struct attention_layout *layout);

/* Returns x, but 0 where it is not finite. The gradient passes unchanged. */
eg_expr finite_part(eg_expr x);

#endif
