/* Scaled dot-product attention. docs/attention.md has examples. */
#ifndef EQUIGRAD_OPS_ATTENTION_H
#define EQUIGRAD_OPS_ATTENTION_H

#include <equigrad/graph.h>

typedef struct eg_attend_options {
    size_t size;    /* of this struct */
    float scale;    /* of the scores; 1 / sqrt(D) by default */
    bool causal;    /* the last query sees all the keys, the one before all but the last, ... */
    int64_t window; /* unless 0: causal, and a query sees only the latest so many of those keys */
    const eg_expr *mask; /* NULL, or broadcasts to {H, T, S} and is 0 or false for a hidden pair */
    const eg_expr *bias; /* NULL, or broadcasts likewise and is added to the scores; -inf hides */
} eg_attend_options;

/* softmax(scale q k^T + bias) v for each head. Queries {T, H, D}, keys {S, G, D} and values
 * {S, G, E} give {T, H, E}. G divides H, and head h reads the keys and values of head h / (H / G).
 * Batches broadcast, and `options` may be NULL.
 *
 * A query's result depends only on the keys and values that it sees, and on their positions. A
 * query that sees nothing gets zeros. The value, and the first derivatives by q, k and v, take
 * memory linear in T and S. */
EG_API eg_expr eg_attend(eg_expr q, eg_expr k, eg_expr v, const eg_attend_options *options);

#endif
