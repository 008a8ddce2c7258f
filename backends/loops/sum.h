/* Pairwise sums of rows and columns.
 *
 * A stack holds the subtotals so far, one for each set bit of the number of elements taken, the
 * largest at the bottom. Padding is -0, which changes no sum. */
#ifndef EG_LOOPS_SUM_H
#define EG_LOOPS_SUM_H

#include "unit.h"

/* A row's subtotal is a vector of LANES neighbouring sums; columns have a lane each. */
MATH_FUNCTION vfloat merge(vfloat earlier, vfloat later, bool is_row)
{
    return is_row ? v_pair_sums(earlier, later) : earlier + later;
}

/* Adds the subtotal of piece number `piece`, among pieces of its size. Returns the new depth. */
MATH_FUNCTION int push_subtotal(vfloat *stack, int spacing, int depth, vfloat subtotal,
                                int64_t piece, bool is_row)
{
    for (; piece & 1; piece >>= 1)
        subtotal = merge(stack[(int64_t)--depth * spacing], subtotal, is_row);
    stack[(int64_t)depth * spacing] = subtotal;
    return depth + 1;
}

/* A row is taken a span at a time, which needs no stack. */
enum { ROW_CHUNK = CHUNK * LANES, ROW_SPAN = CHUNK * ROW_CHUNK };

/* With this much of a row to go, it hardly lies in a near cache. */
enum { FAR_ROW = 1 << 17, FETCHED_AHEAD = 2048, FLOATS_TO_A_LINE = 16 };

MATH_FUNCTION void fetch_chunk(const GLOBAL float *from)
{
    UNROLLED
    for (int line = 0; line < ROW_CHUNK; line += FLOATS_TO_A_LINE)
        v_prefetch(from + line);
}

/* These two take `length` elements, or a whole chunk or span if there are more. */
MATH_FUNCTION vfloat row_chunk_subtotal(const GLOBAL float *in, int64_t length)
{
    vfloat x[CHUNK];
    UNROLLED
    for (int64_t i = 0; i < CHUNK; i++)
        x[i] = length > i * LANES ? load_up_to(in + i * LANES, length - i * LANES, -0.0f)
                                  : v_splat(-0.0f);
    return v_octet_sums(x);
}

MATH_FUNCTION vfloat row_span_subtotal(const GLOBAL float *in, int64_t length)
{
    vfloat x[CHUNK];
    int64_t whole = lesser(length / ROW_CHUNK, CHUNK);
    UNROLLED
    for (int64_t i = 0; i < CHUNK; i++) {
        if (length >= FAR_ROW)
            fetch_chunk(in + i * ROW_CHUNK + FETCHED_AHEAD);
        x[i] = i < whole ? row_chunk_subtotal(in + i * ROW_CHUNK, ROW_CHUNK) : v_splat(-0.0f);
    }
    if (whole < CHUNK && length % ROW_CHUNK > 0)
        x[whole] = row_chunk_subtotal(in + whole * ROW_CHUNK, length % ROW_CHUNK);
    return v_octet_sums(x);
}

MATH_FUNCTION float sum_row(const GLOBAL float *in, int64_t length)
{
    if (length <= ROW_CHUNK)
        return v_total(row_chunk_subtotal(in, length));
    vfloat stack[2 * LEVELS];
    int depth = 0;
    for (int64_t done = 0; done < length; done += ROW_SPAN) {
        vfloat subtotal = row_span_subtotal(in + done, length - done);
        if (length <= ROW_SPAN)
            return v_total(subtotal);
        depth = push_subtotal(stack, 1, depth, subtotal, done / ROW_SPAN, true);
    }
    float sum = -0.0f;
    while (depth > 0)
        sum += v_total(stack[--depth]);
    return sum;
}

MATH_FUNCTION vfloat column_chunk_subtotal(const GLOBAL float *in, int64_t stride, int64_t width)
{
    vfloat x[CHUNK];
    UNROLLED
    for (int i = 0; i < CHUNK; i++)
        x[i] = load_up_to(in + i * stride, width, -0.0f);
    return ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7]));
}

MATH_FUNCTION void sum_columns(struct unit unit, const GLOBAL float *in, GLOBAL float *out)
{
    vfloat stack[LEVELS * TILE_VECTORS];
    int depth = 0;
    for (int64_t row = 0; row < unit.length;) {
        bool is_chunk = row + CHUNK <= unit.length;
        int depth_before = depth;
        for (int column = 0; column < unit.width; column += LANES) {
            const GLOBAL float *from = in + row * unit.stride + column;
            int width = unit.width - column;
            vfloat subtotal = is_chunk ? column_chunk_subtotal(from, unit.stride, width)
                                       : load_up_to(from, width, -0.0f);
            depth = push_subtotal(stack + column / LANES, TILE_VECTORS, depth_before, subtotal,
                                  is_chunk ? row / CHUNK : row, false);
        }
        row += is_chunk ? CHUNK : 1;
    }

    for (int column = 0; column < unit.width; column += LANES) {
        vfloat sum = v_splat(-0.0f);
        for (int level = depth - 1; level >= 0; level--)
            sum += stack[level * TILE_VECTORS + column / LANES];
        store_up_to(out + column, sum, unit.width - column);
    }
}

MATH_FUNCTION void sum_unit(struct unit unit, const GLOBAL float *in, GLOBAL float *sums)
{
    if (is_of_row(unit))
        sums[unit.summary] = sum_row(in + unit.start, unit.length);
    else
        sum_columns(unit, in + unit.start, sums + unit.summary);
}

#endif
