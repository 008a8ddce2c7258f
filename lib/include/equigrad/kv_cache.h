/* Key/value caches, for running a transformer a few tokens at a time.
 *
 * A cache holds one sequence's keys and values for every layer, on a device. It belongs to one
 * thread at a time. Nothing that is done to a cache changes the value of an expression, so a cache
 * may be cut or freed while graphs use it. docs/attention.md has examples. */
#ifndef EQUIGRAD_KV_CACHE_H
#define EQUIGRAD_KV_CACHE_H

#include <equigrad/ops/attention.h>

typedef struct eg_kv_cache eg_kv_cache;

/* An empty cache, which stores its rows as `type`: EG_FLOAT32, EG_BFLOAT16, EG_FLOAT16, EG_Q8 or
 * EG_Q4. A layer takes its sizes from its first use, and then has room for `capacity` tokens, which
 * may be 0. It grows as needed. */
EG_API eg_status eg_kv_cache_new(eg_device *device, int64_t layers, eg_type type, int64_t capacity,
                                 eg_kv_cache **cache);

/* NULL is ignored. */
EG_API void eg_kv_cache_free(eg_kv_cache *cache);

/* The number of tokens that every layer holds, or will hold once its graph is computed; 0 for NULL.
 * Tokens are lost if their graph is cleared or reverted before it has computed them. */
EG_API int64_t eg_kv_cache_length(eg_kv_cache *cache);

/* Keeps only the first `length` tokens. */
EG_API eg_status eg_kv_cache_cut(eg_kv_cache *cache, int64_t length);

/* A second cache with the same tokens. The two share memory until they differ. */
EG_API eg_status eg_kv_cache_branch(eg_kv_cache *cache, eg_kv_cache **branch);

/* One sequence's part in a step: `count` new tokens, at the positions from `start` on. The layer
 * must hold at least `start` tokens, and any more are cut. */
typedef struct eg_kv_span {
    eg_kv_cache *cache;
    int64_t start, count;
} eg_kv_span;

/* Adds new keys and values to a layer of `n` different caches, and attends causally, each sequence
 * to itself. q {T, H, D}, k {T, G, D} and v {T, G, E} hold the spans' tokens one after another,
 * with a batch of 1, and give {T, H, E}. Of the options, `causal` is implied and `mask` must be
 * NULL.
 *
 * The bits are those of eg_attend on the whole sequence, with k and v converted to the cache's
 * type. Gradients go to q, k and v; earlier tokens count as constants. The rows are written when
 * the result is first computed, and until then only its graph can add to them. A call that fails
 * changes no cache. */
EG_API eg_expr eg_attend_cached(eg_expr q, eg_expr k, eg_expr v, const eg_kv_span *spans, size_t n,
                                int64_t layer, const eg_attend_options *options);

#endif
