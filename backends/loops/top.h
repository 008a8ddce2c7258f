/* The positions of a line's k largest elements, in linear time, on a CPU. A task is one line.
 *
 * The line's elements are dealt out to about 2k groups. The kth largest of the groups' maxima is a
 * threshold that at least k elements reach, and usually few more. Only those above it are sorted.
 * Elements are compared by the ranks of positions.h. */
#ifndef EG_LOOPS_TOP_H
#define EG_LOOPS_TOP_H

#include "positions.h"

enum { FEW_KEYS = 32, RADIX_BITS = 8, RADIX = 1 << RADIX_BITS, RANK_DIGITS = 32 / RADIX_BITS };

/* The rank of -inf, which is the lowest. */
#define LOWEST_RANK (-0x7f800000)

/* The ranks of up to LANES of the `count` elements from `place` on. Other lanes get the lowest. */
MATH_FUNCTION vint load_ranks(struct sorted_line line, int64_t place, int64_t count)
{
    if (line.stride == 1 && count >= LANES) {
        const vint bits = v_load_int(line.keys + place), size = bits & 0x7fffffff;
        return v_select_int(size > 0x7f800000, 0x7fffffff, v_select_int(bits < 0, -size, size));
    }
    int ranks[LANES];
    for (int lane = 0; lane < LANES; lane++)
        ranks[lane] = lane < count ? rank_at(line, place + lane) : LOWEST_RANK;
    return v_load_int(ranks);
}

/* A digit of a number that grows as the rank falls. */
MATH_FUNCTION int digit_of(int rank, int digit)
{
    return (int)(((unsigned)rank ^ 0x7fffffffu) >> digit * RADIX_BITS) & (RADIX - 1);
}

/* Finds each element's place by counting those that come before it, which needs no branch. */
MATH_FUNCTION void sort_by_counting(struct sorted_line line, GLOBAL int *positions, int64_t count)
{
    int ranks[FEW_KEYS] = {0}, unsorted[FEW_KEYS] = {0}, places[FEW_KEYS];
    for (int64_t i = 0; i < count; i++)
        ranks[i] = rank_at(line, unsorted[i] = positions[i]);
    for (int64_t first = 0; first < count; first += LANES) {
        const vint own_ranks = v_load_int(ranks + first), own = v_load_int(unsorted + first);
        vint before = v_splat_int(0);
        for (int64_t i = 0; i < count; i++)
            before += v_select_int(
                (own_ranks < ranks[i]) | ((own_ranks == ranks[i]) & (own > unsorted[i])), 1, 0);
        v_store_int(places + first, before);
    }
    for (int64_t i = 0; i < count; i++)
        positions[places[i]] = unsorted[i];
}

/* Sorts rising positions by falling rank, and keeps the order of equals. `spare` is as long. */
MATH_FUNCTION void sort_positions(struct sorted_line line, GLOBAL int *positions, GLOBAL int *spare,
                                  int64_t count)
{
    if (count <= FEW_KEYS) {
        sort_by_counting(line, positions, count);
        return;
    }
    int starts[RANK_DIGITS][RADIX] = {{0}};
    for (int64_t i = 0; i < count; i++) {
        const int rank = rank_at(line, positions[i]);
        UNROLLED
        for (int digit = 0; digit < RANK_DIGITS; digit++)
            starts[digit][digit_of(rank, digit)]++;
    }
    /* The passes are even in number, so the last writes to `positions`. */
    for (int digit = 0; digit < RANK_DIGITS; digit++) {
        for (int value = 0, before = 0; value < RADIX; value++) {
            before += starts[digit][value];
            starts[digit][value] = before - starts[digit][value];
        }
        const GLOBAL int *from = digit % 2 ? spare : positions;
        GLOBAL int *to = digit % 2 ? positions : spare;
        for (int64_t i = 0; i < count; i++)
            to[starts[digit][digit_of(rank_at(line, from[i]), digit)]++] = from[i];
    }
}

/* Returns a rank that at least k of the line's elements reach. */
MATH_FUNCTION int find_threshold(struct sorted_line line, int64_t length, int64_t k,
                                 GLOBAL int *scratch)
{
    const int64_t groups = (2 * k + FEW_KEYS - 1) / FEW_KEYS * FEW_KEYS;
    if (2 * groups > length)
        return LOWEST_RANK;
    for (int64_t first = 0; first < length; first += groups) {
        for (int64_t at = 0; at < lesser(groups, length - first); at += LANES) {
            const vint ranks = load_ranks(line, first + at, length - first - at);
            const vint best = first > 0 ? v_load_int(scratch + at) : ranks;
            v_store_int(scratch + at, v_select_int(best > ranks, best, ranks));
        }
    }
    GLOBAL int *positions = scratch + groups;
    for (int64_t i = 0; i < groups; i++) {
        /* Back from a rank to a key. */
        scratch[i] = scratch[i] < 0 ? (int)(0x80000000u - (unsigned)scratch[i]) : scratch[i];
        positions[i] = (int)i;
    }
    const struct sorted_line of_groups = {scratch, 0, 1};
    sort_positions(of_groups, positions, positions + groups, groups);
    return rank_at(of_groups, positions[k - 1]);
}

MATH_FUNCTION void top_task(struct top_layout layout, int64_t number, const GLOBAL int *keys,
                            GLOBAL int *scratch, GLOBAL int *out)
{
    const int64_t length = layout.lines.length, stride = layout.lines.inner, k = layout.k;
    scratch += number * length * TOP_SCRATCH;
    const int64_t column = take_digit(&number, stride);
    const struct sorted_line line = {keys + number * length * stride + column, 0, stride};
    out += number * k * stride + column;

    const int threshold = find_threshold(line, length, k, scratch);
    int64_t count = 0;
    for (int64_t first = 0; first < length; first += LANES) {
        const vmask is_above = load_ranks(line, first, length - first) > threshold;
        if (!v_any(is_above))
            continue;
        /* Every position is written and few are kept, which needs no branch. */
        int marks[LANES];
        v_store_int(marks, v_select_int(is_above, 1, 0));
        for (int64_t lane = 0; lane < lesser(LANES, length - first); lane++) {
            scratch[count] = (int)(first + lane);
            count += marks[lane];
        }
    }
    sort_positions(line, scratch, scratch + length, count);
    for (int64_t place = 0; place < lesser(count, k); place++)
        out[place * stride] = scratch[place];
    /* Elements at the threshold are equal, so they are in order already. */
    for (int64_t first = 0; count < k; first += LANES) {
        if (!v_any(load_ranks(line, first, length - first) == threshold))
            continue;
        for (int64_t position = first; position < first + LANES && count < k; position++) {
            out[count * stride] = (int)position;
            count += rank_at(line, position) == threshold;
        }
    }
}

#endif
