/* Random tensors, which have the same bits on every backend. */
#ifndef EQUIGRAD_OPS_RANDOM_H
#define EQUIGRAD_OPS_RANDOM_H

#include <equigrad/graph.h>

/* The state of a generator. Start with `eg_random random = {.seed = 42};`. Streams of one seed
 * are independent. Each op advances the counter as it is built, and a copy of the state repeats
 * the draws. */
typedef struct eg_random {
    uint64_t seed, stream, counter;
} eg_random;

/* From `low` to `high`, both included, in 2^23 equal steps. */
EG_API eg_expr eg_random_uniform(eg_graph *graph, eg_shape shape, float low, float high,
                                 eg_random *random);

EG_API eg_expr eg_random_normal(eg_graph *graph, eg_shape shape, float mean, float deviation,
                                eg_random *random);
EG_API eg_expr eg_random_gumbel(eg_graph *graph, eg_shape shape, float location, float scale,
                                eg_random *random);

/* `scale` with probability p, and else 0. */
EG_API eg_expr eg_random_bernoulli(eg_graph *graph, eg_shape shape, float p, float scale,
                                   eg_random *random);

/* x plus normal noise. */
EG_API eg_expr eg_noise(eg_expr x, float deviation, eg_random *random);

/* Zeroes elements with probability p, and divides the others by 1 - p. One draw serves along all of
 * `shared`: EG_NO_AXES drops single elements, EG_ITEM_AXES whole items, EG_ALL_AXES all or none. */
EG_API eg_expr eg_dropout(eg_expr x, float p, eg_axes shared, eg_random *random);

/* Draws an index from each line of `logits` along the last axis, which is removed. The logits are
 * divided by `temperature`. Then the `top_k` largest stay, or all if it is 0; and of those, the
 * fewest largest whose share of the probability reaches `top_p`, or all if it is 1. A temperature
 * of 0 takes the first maximum, and draws nothing. A line with a NaN, or of only -inf, gives that
 * choice too.
 *
 * `randoms` holds `count` generators: 1 for all the lines, or one for each line. With its own
 * generator, a line's draw does not depend on the other lines, or on its place among them. */
EG_API eg_expr eg_sample(eg_expr logits, float temperature, int64_t top_k, float top_p,
                         eg_random *randoms, size_t count);

#endif
