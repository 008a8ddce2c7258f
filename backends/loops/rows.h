/* COMMAND_ROWS: a team runs the passes of row_passes.h over its row. All ops share one loop, so
 * they are one kernel, which is quick to compile.
 *
 * A thread takes a share of the row at each turn. For a sum its shares are neighbours, and their
 * number is a power of two, so it adds them pairwise by itself and meets its team once. In the
 * other passes the team's shares are neighbours, so the accesses that reach a GPU's memory are
 * coalesced.
 */
#ifndef EG_LOOPS_ROWS_H
#define EG_LOOPS_ROWS_H

#include "row_passes.h"
#include "team.h"

enum { ROW_SHARE = CHUNK * LANES, SHARE_LEVELS = 13 };

/* A GPU must unroll to keep arrays in registers. A CPU would only compile for longer. */
#if TILE == 1
#define UNROLLED_ON_GPU UNROLLED
enum { MOST_TURNS = LONGEST_FUSED_ROW / ROW_SHARE / GROUP_SIZE };
#else
#define UNROLLED_ON_GPU
enum { MOST_TURNS = LONGEST_FUSED_ROW / ROW_SHARE };
#endif

/* A row's arrays. Those that its op lacks are NULL. */
struct row_arrays {
    const GLOBAL float *x, *upstream, *gains, *biases;
    GLOBAL float *out;
};

/* `count` is how many elements are left in the row, which is at least 1. */
MATH_FUNCTION void load_share(const GLOBAL float *from, int count, vfloat *x)
{
#if TILE == 1
    if (count >= ROW_SHARE && (int64_t)from % 16 == 0) {
        UNROLLED
        for (int i = 0; i < CHUNK; i += 4) {
            const float4 quad = *(const GLOBAL float4 *)(from + i);
            x[i] = quad.x, x[i + 1] = quad.y, x[i + 2] = quad.z, x[i + 3] = quad.w;
        }
        return;
    }
#endif
    UNROLLED_ON_GPU
    for (int i = 0, at = 0; i < CHUNK; i++, at += LANES)
        x[i] = at < count ? load_up_to(from + at, count - at, 0.0f) : v_splat(0.0f);
}

MATH_FUNCTION void store_share(GLOBAL float *to, int count, const vfloat *x)
{
#if TILE == 1
    if (count >= ROW_SHARE && (int64_t)to % 16 == 0) {
        UNROLLED
        for (int i = 0; i < CHUNK; i += 4)
            *(GLOBAL float4 *)(to + i) = make_float4(x[i], x[i + 1], x[i + 2], x[i + 3]);
        return;
    }
#endif
    UNROLLED_ON_GPU
    for (int i = 0, at = 0; i < CHUNK; i++, at += LANES) {
        if (at < count)
            store_up_to(to + at, x[i], count - at);
    }
}

/* What changes no sum, or no peak. */
MATH_FUNCTION struct row_terms no_terms(int pass)
{
    const struct row_terms terms = {v_splat(pass == FIND_PEAK ? -INFINITY : -0.0f), v_splat(-0.0f)};
    return terms;
}

MATH_FUNCTION struct row_terms join_terms(int pass, struct row_terms a, struct row_terms b)
{
    a.first = pass == FIND_PEAK ? math_maximum(a.first, b.first) : a.first + b.first;
    a.second += b.second;
    return a;
}

/* Joins the CHUNK vectors of each kind, and gives the results in every lane. */
MATH_FUNCTION struct row_terms join_share(int pass, const vfloat *firsts, const vfloat *seconds)
{
    struct row_terms joined = no_terms(pass);
    if (pass != FIND_PEAK) {
        joined.first = v_splat(v_total(v_sums_of_eight(firsts)));
        joined.second = v_splat(v_total(v_sums_of_eight(seconds)));
        return joined;
    }
    UNROLLED
    for (int i = 0; i < CHUNK; i++)
        joined.first = math_maximum(joined.first, firsts[i]);
    UNROLLED
    for (int lanes = LANES; lanes > 1; lanes /= 2)
        joined.first =
            math_maximum(v_evens(joined.first, joined.first), v_odds(joined.first, joined.first));
    return joined;
}

/* Writes the terms of the share that begins at `start`, or returns their sums. */
MATH_FUNCTION struct row_terms run_share(const struct row_state *row, struct row_arrays arrays,
                                         int start, int length)
{
    const struct row_terms none = no_terms(row->pass);
    const int count = length - start;
    vfloat firsts[CHUNK], seconds[CHUNK];
    load_share(arrays.x + start, count, firsts);
    UNROLLED
    for (int i = 0; i < CHUNK; i++)
        seconds[i] = none.second;
    if (arrays.upstream)
        load_share(arrays.upstream + start, count, seconds);

    const bool has_weights = needs_weights(row);
    vfloat position = v_running_sum(v_splat(1.0f)) + (float)(start - 1);
    UNROLLED_ON_GPU
    for (int i = 0; i < CHUNK; i++, position += (float)LANES) {
        struct row_terms terms = none;
        if (LANES == 1 || i * LANES < count) {
            const vfloat weight = has_weights ? math_exp_gap(firsts[i], row->shift) : firsts[i];
            terms = terms_of(row, firsts[i], weight, seconds[i], position);
        }
        firsts[i] = v_select(position < (float)length, terms.first, none.first);
        seconds[i] = v_select(position < (float)length, terms.second, none.second);
    }
    if (row->pass < WRITE_SOFTMAX)
        return join_share(row->pass, firsts, seconds);

    if (arrays.biases) {
        load_share(arrays.gains + start, count, seconds);
        UNROLLED
        for (int i = 0; i < CHUNK; i++)
            firsts[i] *= seconds[i];
        load_share(arrays.biases + start, count, seconds);
        UNROLLED
        for (int i = 0; i < CHUNK; i++)
            firsts[i] += seconds[i];
    }
    store_share(arrays.out + start, count, firsts);
    return none;
}

MATH_FUNCTION struct row_terms choose_terms(bool is_first, struct row_terms a, struct row_terms b)
{
    a.first = is_first ? a.first : b.first;
    a.second = is_first ? a.second : b.second;
    return a;
}

/* Runs this thread's part of a pass. Subtotals merge as the bits of a binary counter carry. */
MATH_FUNCTION struct row_terms run_own_shares(const struct row_state *row, struct team team,
                                              struct row_arrays arrays, int length, int turns)
{
    const bool is_ordered = row->pass != FIND_PEAK && row->pass < WRITE_SOFTMAX;
    struct row_terms pending[SHARE_LEVELS], own = no_terms(row->pass);
    UNROLLED_ON_GPU
    for (int level = 0; TILE == 1 && 1 << level < MOST_TURNS; level++)
        pending[level] = own;
    for (int turn = 0; turn < turns; turn++) {
        const int start =
            (is_ordered ? team.rank * turns + turn : turn * team.size + team.rank) * ROW_SHARE;
        own = start < length ? run_share(row, arrays, start, length) : no_terms(row->pass);
        UNROLLED_ON_GPU
        for (int level = 0; 1 << level < MOST_TURNS; level++) {
            const int ones = (1 << level) - 1, low_bits = turn & (2 * ones + 1);
            if (TILE > 1 && low_bits == ones) {
                pending[level] = own;
                break;
            }
            pending[level] = choose_terms(low_bits == ones, own, pending[level]);
            own = choose_terms(low_bits == 2 * ones + 1, join_terms(row->pass, pending[level], own),
                               own);
        }
    }
    return own;
}

/* Gives each of a team's threads the sums of them all. Each level joins eight. */
MATH_FUNCTION struct row_terms join_team(int pass, struct team team, struct row_terms own)
{
#if TILE == 1
    LOCAL float *slot = team.shared + thread_in_group();
    group_barrier();
    slot[0] = own.first;
    slot[GROUP_SIZE] = own.second;
    UNROLLED
    for (int span = 1; span < GROUP_SIZE; span *= CHUNK) {
        group_barrier();
        if (span < team.size && (team.rank & (CHUNK * span - 1)) == 0) {
            float firsts[CHUNK], seconds[CHUNK];
            UNROLLED
            for (int i = 0; i < CHUNK; i++) {
                firsts[i] = i * span < team.size ? slot[i * span] : no_terms(pass).first;
                seconds[i] = i * span < team.size ? slot[GROUP_SIZE + i * span] : -0.0f;
            }
            own = join_share(pass, firsts, seconds);
            slot[0] = own.first;
            slot[GROUP_SIZE] = own.second;
        }
    }
    group_barrier();
    own.first = slot[-team.rank];
    own.second = slot[GROUP_SIZE - team.rank];
#else
    (void)pass, (void)team;
#endif
    return own;
}

/* The usual cases need no division. */
MATH_FUNCTION int64_t member_of(struct row_layout layout, int64_t row)
{
    return layout.member_rows == layout.rows ? 0
           : layout.member_rows == 1         ? row
                                             : row / layout.member_rows;
}

MATH_FUNCTION void write_statistics(struct row_layout layout, const struct row_state *row,
                                    int64_t number, GLOBAL float *out)
{
    if (layout.statistics == 1) {
        out[number] = v_first(row->factor);
        return;
    }
    const int64_t step = layout.member_rows;
    out += number + member_of(layout, number) * step * (ROW_STATISTICS - 1);
    out[ROW_RESULT * step] = v_first(row->factor);
    out[ROW_SHIFT * step] = v_first(row->shift);
    out[ROW_WEIGHT * step] = v_first(row->weight);
    out[ROW_SCORE * step] = v_first(row->score);
}

MATH_FUNCTION void row_task(struct row_layout layout, struct team team, const GLOBAL float *x,
                            const GLOBAL float *second, const GLOBAL float *third,
                            GLOBAL float *out)
{
    const int op = layout.op;
    const int64_t start = team.row * layout.length;
    const vfloat zero = v_splat(0.0f);
    struct row_arrays arrays = {x + start, 0, 0, 0, layout.statistics ? out : out + start};
    struct row_state row = {op,
                            first_row_pass(op),
                            v_splat(-1.0f),
                            zero,
                            zero,
                            zero,
                            zero,
                            zero,
                            zero,
                            zero,
                            zero,
                            zero,
                            zero};
    if (op == ROW_CROSS_ENTROPY || op == ROW_CROSS_ENTROPY_GRADIENT) {
        const int label = ((const GLOBAL int *)second)[team.row];
        row.label = v_splat((float)label);
        row.score = v_splat(arrays.x[label]);
        row.upstream = v_splat(third ? third[member_of(layout, team.row)] : 0.0f);
    } else if (second && op == ROW_STANDARDISED) {
        const int64_t member = member_of(layout, team.row);
        arrays.gains = second + member * layout.length;
        arrays.biases = third + member * layout.length;
    } else if (second) {
        arrays.upstream = second + start;
    }

    const int length = team.has_row ? (int)layout.length : 0;
    int turns = 1;
    while (turns * team.size * ROW_SHARE < length)
        turns *= 2;
    /* The passes depend on the op alone, so all of a group's threads meet at each barrier. */
    while (row.pass != WRITE_STATISTICS) {
        const struct row_terms own = run_own_shares(&row, team, arrays, length, turns);
        if (row.pass >= WRITE_SOFTMAX)
            break;
        row.pass = take_sums(&row, layout, join_team(row.pass, team, own));
    }
    if (layout.statistics && team.has_row && team.rank == 0)
        write_statistics(layout, &row, team.row, out);
}

#endif
