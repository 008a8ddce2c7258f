/* Reading stored rows so that each is a lane, as a product's columns are. */
#ifndef EG_CPU_STORED_PANELS_H
#define EG_CPU_STORED_PANELS_H

#include "kernels.h"
#include "narrow_lanes.h"
#include "stored_product.h"
#include "transposing.h"

#include "loops/partition.h"

#define TILE CORE_TILE
#include "loops/stored_rows.h"

/* A quad is 16 bytes of each row, and has the scales of this many blocks. */
enum { QUAD_BYTES = 16, QUAD_SCALES = 8, CACHE_LINE = 64 };

MATH_FUNCTION bool has_scales(int type)
{
    return type == ROWS_OF_Q8 || type == ROWS_OF_Q4;
}

/* The bytes of a block's integers, or of as many 16-bit elements. */
MATH_FUNCTION int64_t block_bytes(int type)
{
    return type == ROWS_OF_Q4 ? Q_BLOCK / 2 : type == ROWS_OF_Q8 ? Q_BLOCK : 2 * Q_BLOCK;
}

/* The rows of `count` lanes, which start at `first`. */
struct lane_rows {
    const char *first;
    int64_t stride, count;
};

MATH_RARE_FUNCTION struct quads load_quads_of_few(struct lane_rows rows, int64_t byte)
{
    char padded[LANES][QUAD_BYTES] = {{0}};
    for (int64_t lane = 0; lane < rows.count; lane++)
        memcpy(padded[lane], rows.first + lane * rows.stride + byte, QUAD_BYTES);
    return transpose_words(*padded, QUAD_BYTES);
}

MATH_FUNCTION struct quads load_lane_quads(struct lane_rows rows, int64_t byte)
{
    return rows.count >= LANES ? transpose_words(rows.first + byte, rows.stride)
                               : load_quads_of_few(rows, byte);
}

/* Widens the scales of QUAD_SCALES blocks. Past a row's last scale, that reads its integers. */
MATH_FUNCTION void load_lane_scales(struct lane_rows rows, int64_t block, vfloat *scales)
{
    const struct quads quads = load_lane_quads(rows, block * (int64_t)sizeof(stored_half));
    UNROLLED
    for (int64_t i = 0; i < 4; i++) {
        scales[2 * i] = v_from_float16((vuint)quads.terms[i]);
        scales[2 * i + 1] = v_from_float16((vuint)quads.terms[i] >> 16);
    }
}

/* A panel's rows are read side by side, which the hardware's prefetcher cannot follow. So while a
 * kernel reads one panel, it asks for a later one in order, at the same rate. */
MATH_FUNCTION void prefetch_bytes(const char **next, int64_t bytes)
{
    UNROLLED
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(*next + at, 0, 2);
    *next += bytes;
}

/* Returns where to start prefetching while the panel of these columns is read. The bytes of scales
 * are few, so they are asked for at once. */
MATH_FUNCTION const char *begin_prefetching(const struct stored_factor *b, int64_t column,
                                            int64_t width)
{
    const char *ahead = b->rows + (column + width) * b->format.bytes;
    for (const char *end = ahead + width * b->format.scale_bytes; ahead < end;)
        prefetch_bytes(&ahead, CACHE_LINE);
    return ahead;
}

/* Stores the lanes of `sums` from `begin` up to `end`, at their places from `to` on. */
MATH_FUNCTION void store_columns(float *to, const vfloat *sums, int64_t begin, int64_t end)
{
    if (begin == 0)
        memcpy(to, sums, (size_t)end * sizeof *to);
    else
        memcpy(to + begin, (const float *)sums + begin, (size_t)(end - begin) * sizeof *to);
}

#endif
