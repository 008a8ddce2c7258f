/* Attention, for the cache and the layer that are built on it. */
#ifndef EG_OPS_ATTENTION_H
#define EG_OPS_ATTENTION_H

#include "ops/compose.h"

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

/* The taint of x: +0 where x is finite, and NaN elsewhere. */
eg_expr taint_of(eg_expr x);

/* These return x, but 0 where it is tainted, or not finite. The gradient passes unchanged. */
eg_expr untainted(eg_expr x, eg_expr taint);
eg_expr finite_part(eg_expr x);

#endif
