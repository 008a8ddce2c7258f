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
enum { QUAD_BYTES = 16, QUAD_SCALES = 8 };

/* How far a lane prefetches along its run. */
enum { BYTES_AHEAD = 512 };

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

/* With few rows a product is bound by memory, which is fastest when it is read in many long
 * streams. So each of `width` lanes takes a run of neighbouring columns, one at each step. */
struct runs {
    int64_t first, length; /* lane i has the columns from first + i * length on */
    int64_t first_lane;    /* the last columns are reached by repeating some that are done */
};

/* Returns the runs for as many of the columns from `begin` up to `end` as fit. */
MATH_FUNCTION struct runs choose_runs(const struct stored_product_layout *layout, int64_t begin,
                                      int64_t end, int64_t width)
{
    enum { SAME_CACHE_SETS = 1024 };
    const int64_t length = (end - begin) / width;
    if (length == 0) {
        const int64_t first = least(begin, layout->columns - width);
        return (struct runs){first, 1, begin - first};
    }
    const bool collides = length % 2 == 0 && length * layout->format.bytes % SAME_CACHE_SETS == 0;
    return (struct runs){begin, length - collides, 0};
}

MATH_FUNCTION void store_step(struct runs runs, int64_t step, const vfloat *sums, int64_t width,
                              float *out)
{
    const float *lanes = (const float *)sums;
    for (int64_t lane = runs.first_lane; lane < width; lane++)
        out[runs.first + lane * runs.length + step] = lanes[lane];
}

/* Prefetches a line for a quarter of the lanes. A line holds four quads, so calling this for each
 * quad's number covers them all. */
MATH_FUNCTION void prefetch_lanes(const char *first, int64_t stride, int64_t number)
{
    const char *own = first + (number & 3) * stride;
    UNROLLED
    for (int64_t i = 0; i < LANES / 4; i++)
        __builtin_prefetch(own + 4 * i * stride, 0, 2);
}

#endif
