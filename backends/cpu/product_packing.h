/* Copying a product's factors into the order in which its tiles read them. */
#ifndef EG_CPU_PRODUCT_PACKING_H
#define EG_CPU_PRODUCT_PACKING_H

#include "product_tiles.h"
#include "transposing.h"

/* Loads elements that lie `stride` apart. The other lanes are zero. */
MATH_FUNCTION vfloat load_strided(const float *from, int64_t stride, int64_t count)
{
#define STRIDED_LANE(i) ((i) < count ? from[(i)*stride] : 0)
    return (vfloat){EACH_LANE(STRIDED_LANE)};
}

MATH_FUNCTION float *place_of_column(float *packed, int64_t depth, int64_t column)
{
    return packed + (column & -PANEL) * depth + (column & (PANEL - 1));
}

static void pack_transposed(struct factor b, int64_t depth, int64_t columns, float *packed)
{
    for (int64_t column = 0; column < columns; column += LANES) {
        const float *from = b.data + column * b.across;
        float *to = place_of_column(packed, depth, column);
        int64_t width = least(columns - column, LANES), k = 0;
        for (; width == LANES && k + 4 <= depth; k += 4) {
            struct quads quads = transpose_quads(from + k, b.across);
            UNROLLED
            for (int i = 0; i < 4; i++)
                v_store(to + (k + i) * PANEL, quads.terms[i]);
        }
        for (; k < depth; k++)
            v_store(to + k * PANEL, load_strided(from + k, b.across, width));
    }
}

/* Packs a row-major b a few rows at a time, so that both the reads and the writes come in runs. */
static void pack_row_major(struct factor b, int64_t depth, int64_t columns, float *packed)
{
    enum { RUN = 8 };
    int64_t panels_end = columns & -PANEL;
    for (int64_t first = 0; first < depth; first += RUN) {
        int64_t end = least(first + RUN, depth);
        for (int64_t column = 0; column < panels_end; column += PANEL)
            for (int64_t k = first; k < end; k++)
                for (int64_t lane = 0; lane < PANEL; lane += LANES)
                    v_store(packed + column * depth + k * PANEL + lane,
                            v_load(b.data + k * b.along + column + lane));
    }
    for (int64_t column = panels_end; column < columns; column += LANES) {
        float *to = place_of_column(packed, depth, column);
        int width = (int)least(columns - column, LANES);
        for (int64_t k = 0; k < depth; k++) {
            const float *from = b.data + k * b.along + column;
            v_store(to + k * PANEL, width < LANES ? v_load_first(from, width, 0) : v_load(from));
        }
    }
}

/* Packs one block of b into panels. A last, partial vector is padded with zeros. */
static void pack_block(struct factor b, int64_t depth, int64_t columns, float *packed)
{
    (b.across == 1 ? pack_row_major : pack_transposed)(b, depth, columns, packed);
}

/* Packs a band of a transposed a: each tile's rows, term after term. */
static void pack_band(struct factor a, int64_t depth, int64_t rows, float *packed)
{
    int64_t tiles_end = rows - rows % TILE_ROWS;
    for (int64_t k = 0; k < depth; k++) {
        const float *from = a.data + k * a.along;
        float *to = packed + k * TILE_ROWS;
        for (int64_t row = 0; row < tiles_end; row += TILE_ROWS)
            memcpy(to + row * band_stride(depth), from + row, TILE_ROWS * sizeof *to);
        for (int64_t row = tiles_end; row < rows; row++)
            to[tiles_end * band_stride(depth) + row - tiles_end] = from[row];
    }
}

#endif
