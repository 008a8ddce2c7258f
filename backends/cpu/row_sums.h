/* The sums of many rows that follow one another. While their length is even, no pair straddles two
 * of them, so they shrink as one array, in whole vectors. Part of kernels.c. */
#ifndef EG_CPU_ROW_SUMS_H
#define EG_CPU_ROW_SUMS_H

#include "kernels.h"
#include "loops/sum.h"

/* Each of these leaves whole vectors in `out`, which may be `in`. */
static void add_octets(const float *in, int64_t count, float *out)
{
    int64_t done = 0;
    UNROLLED_TWICE
    for (; done + ROW_CHUNK <= count; done += ROW_CHUNK, out += LANES)
        v_store(out, row_chunk_subtotal(in + done, ROW_CHUNK));
    if (done < count)
        v_store(out, row_chunk_subtotal(in + done, count - done));
}

static void add_pairs(const float *in, int64_t count, float *out)
{
    for (int64_t done = 0; done < count; done += 2 * (int64_t)LANES, out += LANES) {
        const int64_t left = count - done;
        vfloat second = left > LANES ? load_up_to(in + done + LANES, left - LANES, 0) : v_splat(0);
        v_store(out, v_pair_sums(load_up_to(in + done, left, 0), second));
    }
}

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot see that vector stores fill the subtotals. */
MATH_FUNCTION float sum_remnant(const float *in, int64_t length)
{
    switch (length) {
    case 1:
        return in[0];
    case 2:
        return in[0] + in[1];
    case 3:
        return (in[0] + in[1]) + in[2];
    default:
        return sum_row(in, length);
    }
}
/* NOLINTEND(clang-analyzer-core.*) */

/* Gives the sum of each block of each row, and returns where the next would go. The rows hold
 * LARGEST_TILE elements at most. */
static float *sum_rows(const float *in, int64_t count, int64_t length, int64_t block, float *sums)
{
    float subtotals[LARGEST_TILE / 2 + LANES];
    block = block < length ? block : LARGEST_TILE;
    for (; count > length && length % CHUNK == 0 && block >= CHUNK; in = subtotals) {
        add_octets(in, count, subtotals);
        count /= CHUNK, length /= CHUNK, block /= CHUNK;
    }
    for (; count > length && length % 2 == 0 && block >= 2; in = subtotals) {
        add_pairs(in, count, subtotals);
        count /= 2, length /= 2, block /= 2;
    }
    for (const float *row = in; row < in + count; row += length)
        for (int64_t column = 0; column < length; column += block)
            *sums++ = sum_remnant(row + column, lesser(block, length - column));
    return sums;
}

#endif
