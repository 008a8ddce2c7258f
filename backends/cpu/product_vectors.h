/* Products with a vector for a, which use each element of b once, so that packing cannot pay. */
#ifndef EG_CPU_PRODUCT_VECTORS_H
#define EG_CPU_PRODUCT_VECTORS_H

#include "product_packing.h"

/* Continues the chains of LANES columns by four terms. */
MATH_FUNCTION vfloat continue_chains(vfloat sums, const float *a, const float *b, int64_t stride)
{
    struct quads quads = transpose_quads(b, stride);
    UNROLLED
    for (int i = 0; i < 4; i++)
        sums = v_fma(a[i], quads.terms[i], sums);
    return sums;
}

MATH_FUNCTION void prefetch_quads(const float *from, int64_t term)
{
    if (!from)
        return;
    UNROLLED
    for (int64_t at = 0; at < 4 * (int64_t)PANEL; at += LINE_ELEMENTS)
        __builtin_prefetch(from + term * PANEL + at, 0, 2);
}

/* One block of a panel's columns. One vector runs a cache line ahead of the other, since the lines
 * of all the columns may fall in one set. Unless `next` is NULL, as many elements as the block has
 * are prefetched from there. */
static void multiply_panel(const float *a, const float *b, int64_t stride, int64_t depth,
                           const float *next, float *out, bool adds)
{
    const float *second = b + LANES * stride;
    vfloat low = {0}, high = {0};
    int64_t quads_end = depth & -4, lead = least(quads_end, LINE_ELEMENTS), k;
    for (k = 0; k < lead; k += 4)
        low = continue_chains(low, a + k, b + k, stride);
    for (k = 0; k + lead < quads_end; k += 4) {
        prefetch_quads(next, k);
        low = continue_chains(low, a + k + lead, b + k + lead, stride);
        high = continue_chains(high, a + k, second + k, stride);
    }
    for (; k < quads_end; k += 4) {
        prefetch_quads(next, k);
        high = continue_chains(high, a + k, second + k, stride);
    }
    for (; k < depth; k++) {
        low = v_fma(a[k], load_strided(b + k, stride, LANES), low);
        high = v_fma(a[k], load_strided(second + k, stride, LANES), high);
    }
    store_sums(out, low, adds);
    store_sums(out + LANES, high, adds);
}

/* A dense vector times whole panels of a b whose terms are neighbours. Memory is slow to serve so
 * many short streams, so the next panel of a dense b may be prefetched, as one. */
static void multiply_by_transposed(const float *a, struct factor b, int64_t depth, int64_t columns,
                                   bool prefetches, float *out)
{
    for (int64_t column = 0; column < columns; column += PANEL) {
        const float *panel = b.data + column * b.across;
        for (int64_t term = 0; term < depth; term += PRODUCT_BLOCK)
            multiply_panel(a + term, panel + term, b.across, least(depth - term, PRODUCT_BLOCK),
                           prefetches && b.across == depth ? panel + PANEL * (depth + term) : NULL,
                           out + column, term > 0);
    }
}

enum { CHAINS = 8 };

/* Up to CHAINS chains of one length, which lie `across` apart. Run together, they hide each
 * other's latency. */
static void run_chains(struct factor a, struct factor b, int64_t length, int64_t count, float *out)
{
    float sums[CHAINS] = {0};
    if (count == CHAINS) {
        for (int64_t k = 0; k < length; k++) {
            UNROLLED
            for (int i = 0; i < CHAINS; i++)
                sums[i] = fmaf(a.data[k * a.along + i * a.across],
                               b.data[k * b.along + i * b.across], sums[i]);
        }
        memcpy(out, sums, sizeof sums);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        float sum = 0;
        for (int64_t k = 0; k < length; k++)
            sum = fmaf(a.data[k * a.along + i * a.across], b.data[k * b.along + i * b.across], sum);
        out[i] = sum;
    }
}

/* A dot product, whose blocks of PRODUCT_BLOCK terms run as independent chains. */
static float multiply_pair(struct factor a, struct factor b, int64_t depth)
{
    a.across = PRODUCT_BLOCK * a.along;
    b.across = PRODUCT_BLOCK * b.along;
    float sum = -0.0F, sums[CHAINS];
    for (int64_t term = 0, count; term < depth; term += count * PRODUCT_BLOCK) {
        int64_t length = least(depth - term, PRODUCT_BLOCK);
        count = least((depth - term) / length, CHAINS);
        run_chains(moved(a, term, 0), moved(b, term, 0), length, count, sums);
        for (int64_t i = 0; i < count; i++)
            sum += sums[i];
    }
    return sum;
}

static void multiply_pairs(struct factor a, struct factor b, int64_t depth, int64_t count,
                           float *out)
{
    int64_t pair = 0;
    for (; pair + CHAINS <= count; pair += CHAINS) {
        for (int64_t term = 0; term < depth; term += PRODUCT_BLOCK) {
            float sums[CHAINS];
            run_chains(moved(a, term, pair), moved(b, term, pair),
                       least(depth - term, PRODUCT_BLOCK), CHAINS, sums);
            for (int i = 0; i < CHAINS; i++)
                out[pair + i] = term > 0 ? out[pair + i] + sums[i] : sums[i];
        }
    }
    for (; pair < count; pair++)
        out[pair] = multiply_pair(moved(a, 0, pair), moved(b, 0, pair), depth);
}

#endif
