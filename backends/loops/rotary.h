/* Rotary embedding. A head has a column for each pair, and then one for each element that is not
 * turned. A task is up to TILE columns of one token: of one head, or of several short ones. */
#ifndef EG_LOOPS_ROTARY_H
#define EG_LOOPS_ROTARY_H

#include "task.h"

/* In reverse, x is an upstream gradient, whose zeros stay zeros whatever the table holds. */
MATH_FUNCTION vfloat turned(vfloat x, vfloat cosine, vfloat other, vfloat sine, bool reverse)
{
    return reverse ? math_mul_no_nan(x, cosine) - math_mul_no_nan(other, sine)
                   : x * cosine + other * sine;
}

/* Turns `count` pairs, from number `pair` on. */
MATH_FUNCTION void turn_pairs(struct rotary_layout layout, const GLOBAL float *head,
                              const GLOBAL float *cosines, int64_t pair, int64_t count,
                              GLOBAL float *out)
{
    const vfloat cosine = load_up_to(cosines + pair, count, 0.0f);
    const vfloat sine = load_up_to(cosines + layout.pairs + pair, count, 0.0f);
    const bool reverse = layout.reverse != 0;
    if (!layout.is_interleaved) {
        const vfloat a = load_up_to(head + pair, count, 0.0f);
        const vfloat b = load_up_to(head + layout.pairs + pair, count, 0.0f);
        store_up_to(out + pair, turned(a, cosine, b, -sine, reverse), count);
        store_up_to(out + layout.pairs + pair, turned(b, cosine, a, sine, reverse), count);
        return;
    }
    const vfloat low = load_up_to(head + 2 * pair, 2 * count, 0.0f);
    const vfloat high = 2 * count > LANES
                            ? load_up_to(head + 2 * pair + LANES, 2 * count - LANES, 0.0f)
                            : v_splat(0.0f);
    const vfloat a = v_evens(low, high), b = v_odds(low, high);
    float firsts[LANES], seconds[LANES];
    v_store(firsts, turned(a, cosine, b, -sine, reverse));
    v_store(seconds, turned(b, cosine, a, sine, reverse));
    for (int64_t lane = 0; lane < count; lane++) {
        out[2 * (pair + lane)] = firsts[lane];
        out[2 * (pair + lane) + 1] = seconds[lane];
    }
}

MATH_FUNCTION void rotary_task(struct rotary_layout layout, int64_t number, const GLOBAL float *x,
                               const GLOBAL float *table, GLOBAL float *out)
{
    const int64_t pairs = layout.pairs, columns = layout.size - pairs;
    const int64_t group = (TILE + pairs - 1) / pairs;
    const int64_t first = take_digit(&number, (columns + TILE - 1) / TILE) * TILE;
    const int64_t first_head = take_digit(&number, (layout.heads + group - 1) / group) * group;
    const int64_t end = lesser(first + TILE, columns), end_of_pairs = lesser(end, pairs);
    const GLOBAL float *cosines = table + number * 2 * pairs;
    for (int64_t head = first_head; head < lesser(first_head + group, layout.heads); head++) {
        const int64_t start = (number * layout.heads + head) * layout.size;
        int64_t column = first;
        for (; column + LANES <= end_of_pairs; column += LANES)
            turn_pairs(layout, x + start, cosines, column, LANES, out + start);
        if (column < end_of_pairs)
            turn_pairs(layout, x + start, cosines, column, end_of_pairs - column, out + start);
        for (column = first > pairs ? first : pairs; column < end; column += LANES)
            store_up_to(out + start + pairs + column,
                        load_up_to(x + start + pairs + column, end - column, 0.0f), end - column);
    }
}

#endif
