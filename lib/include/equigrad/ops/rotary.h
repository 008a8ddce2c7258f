/* Rotary position embedding. Make one table for a pass, and give it to every layer:
 *
 *     eg_expr table = eg_rotary_table(positions, eg_rotary_frequencies(graph, 64, 10000));
 *     q = eg_rotary(q, table, EG_ROTARY_HALVES); */
#ifndef EQUIGRAD_OPS_ROTARY_H
#define EQUIGRAD_OPS_ROTARY_H

#include <equigrad/graph.h>

/* The size / 2 frequencies 1 / base^(2 i / size), with each step rounded to float32, as Hugging
 * Face's transformers rounds them. Scale them with ordinary ops. `size` is even, and `base` is
 * positive and finite. */
EG_API eg_expr eg_rotary_frequencies(eg_graph *graph, int64_t size, float base);

/* The cosines and then the sines of each position times each frequency, a product that is rounded
 * to float32. Positions {tokens}, which are indices or numbers, and frequencies {pairs} give
 * {tokens, 2, pairs}. The positions may have any other shape, and a batch. */
EG_API eg_expr eg_rotary_table(eg_expr positions, eg_expr frequencies);

/* Which elements of a head form pair i. */
typedef enum eg_rotary_pairing {
    EG_ROTARY_HALVES = 0,     /* i and pairs + i, as in Hugging Face's Llama */
    EG_ROTARY_INTERLEAVED = 1 /* 2 i and 2 i + 1, as in GPT-J */
} eg_rotary_pairing;

/* Turns each pair (a, b) of x, {tokens, heads, size}, into (a cos - b sin, b cos + a sin), by its
 * token's row of the table. Elements past the first 2 * pairs of a head stay as they are. The axes
 * before the table's last two broadcast to those before x's last two, as does its batch. */
EG_API eg_expr eg_rotary(eg_expr x, eg_expr table, eg_rotary_pairing pairing);

#endif
