/* Products with stored rows, for OpenCL and CUDA. A lane is a column, and up to STORED_ROWS rows
 * share each weight that it loads. A dialect provides v_dot4(a, b, sum), which adds the products of
 * the four signed bytes in each lane. */
#ifndef EG_LOOPS_STORED_PRODUCT_H
#define EG_LOOPS_STORED_PRODUCT_H

#include "stored_rows.h"

/* Some rows and up to LANES columns of the result. */
struct stored_tile {
    const GLOBAL float *a;
    const GLOBAL float *stored;
    int64_t column;
    int rows, width;
};

/* A word of each column's stored row. Lanes past the last column repeat it. */
MATH_FUNCTION vuint load_words(struct stored_product_layout layout, struct stored_tile tile,
                               int64_t byte)
{
    const GLOBAL stored_byte *first =
        stored_row(layout.format, tile.stored, layout.first + tile.column) + byte;
    unsigned words[LANES];
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        words[lane] =
            *(const GLOBAL unsigned *)(first + lesser(lane, tile.width - 1) * layout.format.bytes);
    return v_load(words);
}

MATH_FUNCTION vfloat load_scales(struct stored_product_layout layout, struct stored_tile tile,
                                 int64_t block)
{
    return v_from_float16(load_words(layout, tile, block / 2 * 4) >> (int)(block & 1) * 16);
}

/* The word with the integers of terms `at` to `at` + 3: as bytes, or as the low nibbles of bytes.
 */
MATH_FUNCTION vuint load_integers(struct stored_product_layout layout, struct stored_tile tile,
                                  int64_t at)
{
    const bool is_q8 = layout.format.type == ROWS_OF_Q8;
    const int64_t byte = is_q8 ? at : (at >> 5) * (Q_BLOCK / 2) + (at & 15);
    const vuint words = load_words(layout, tile, layout.format.scale_bytes + byte);
    return is_q8 ? words : words >> ((int)(at & 16) >> 2) & 0x0f0f0f0fu;
}

MATH_FUNCTION void add_term(struct stored_product_layout layout, struct stored_tile tile,
                            int64_t at, vfloat weights, vfloat *chains)
{
    UNROLLED
    for (int row = 0; row < STORED_ROWS; row++)
        if (row < tile.rows)
            chains[row] = v_fma(tile.a[row * layout.a_stride + at], weights, chains[row]);
}

MATH_FUNCTION void add_transposed_terms(struct stored_product_layout layout,
                                        struct stored_tile tile, int64_t at, int64_t end,
                                        vfloat *chains)
{
    const int64_t type = layout.format.type;
    if (layout.format.scale_bytes == 0) {
        for (; at < end; at += 2) {
            const vuint words = load_words(layout, tile, 2 * at);
            add_term(layout, tile, at, widen_halves(type, words), chains);
            add_term(layout, tile, at + 1, widen_halves(type, words >> 16), chains);
        }
        return;
    }
    const int zero = type == ROWS_OF_Q4 ? Q4_ZERO : 0;
    for (vfloat scales = v_splat(0.0f); at < end; at += 4) {
        if (at % Q_BLOCK == 0)
            scales = load_scales(layout, tile, at / Q_BLOCK);
        const vuint words = load_integers(layout, tile, at);
        UNROLLED
        for (int i = 0; i < 4; i++)
            add_term(layout, tile, at + i, widen_integers(signed_byte(words, i) - zero, scales),
                     chains);
    }
}

MATH_FUNCTION void multiply_floats(struct stored_product_layout layout, struct stored_tile tile,
                                   vfloat *sums)
{
    for (int64_t first = 0; first < layout.depth; first += PRODUCT_BLOCK) {
        const int64_t end = lesser(first + PRODUCT_BLOCK, layout.depth);
        vfloat chains[STORED_ROWS];
        UNROLLED
        for (int row = 0; row < STORED_ROWS; row++)
            chains[row] = v_splat(0.0f);
        if (layout.is_transposed)
            add_transposed_terms(layout, tile, first, end, chains);
        for (int64_t at = first; !layout.is_transposed && at < end; at++) {
            const GLOBAL stored_byte *row =
                stored_row(layout.format, tile.stored, layout.first + at);
            add_term(layout, tile, at,
                     load_stored(layout.format.type, layout.format, row, tile.column), chains);
        }
        UNROLLED
        for (int row = 0; row < STORED_ROWS; row++)
            sums[row] = first == 0 ? chains[row] : sums[row] + chains[row];
    }
}

MATH_FUNCTION void multiply_integers(struct stored_product_layout layout, struct stored_tile tile,
                                     vfloat *sums)
{
    for (int64_t block = 0; block * Q_BLOCK < layout.depth; block++) {
        vuint weights[Q_BLOCK / 4];
        UNROLLED
        for (int i = 0; i < Q_BLOCK / 4; i++)
            weights[i] = load_integers(layout, tile, block * Q_BLOCK + 4 * i);
        const vfloat scales = load_scales(layout, tile, block);
        UNROLLED
        for (int row = 0; row < STORED_ROWS; row++) {
            if (row >= tile.rows)
                continue;
            const GLOBAL float *a = tile.a + row * layout.a_stride + block * ROUNDED_WORDS;
            const GLOBAL int *words = (const GLOBAL int *)a;
            vint dot =
                v_splat_int(layout.format.type == ROWS_OF_Q4 ? words[ROUNDED_CORRECTION] : 0);
            UNROLLED
            for (int i = 0; i < Q_BLOCK / 4; i++)
                dot = v_dot4(v_signed(weights[i]), v_splat_int(words[i]), dot);
            sums[row] = v_fma(v_to_float(dot), a[ROUNDED_SCALE] * scales, sums[row]);
        }
    }
}

MATH_FUNCTION void stored_product_task(struct stored_product_layout layout, int64_t number,
                                       bool of_integers, const GLOBAL float *a,
                                       const GLOBAL float *stored, GLOBAL float *out)
{
    const int64_t width = TILE > 1 ? STORED_COLUMNS : 1,
                  height = TILE > 1 ? layout.rows : STORED_ROWS;
    const int64_t first = take_digit(&number, (layout.columns + width - 1) / width) * width;
    const int64_t end = lesser(first + width, layout.columns);
    const int64_t end_row = lesser((number + 1) * height, layout.rows);
    struct stored_tile tile;
    tile.stored = stored;
    for (int64_t first_row = number * height; first_row < end_row; first_row += STORED_ROWS) {
        tile.a = a + first_row * layout.a_stride;
        tile.rows = (int)lesser(end_row - first_row, STORED_ROWS);
        for (tile.column = first; tile.column < end; tile.column += LANES) {
            tile.width = (int)lesser(end - tile.column, LANES);
            vfloat sums[STORED_ROWS];
            UNROLLED
            for (int row = 0; row < STORED_ROWS; row++)
                sums[row] = v_splat(0.0f);
            if (of_integers)
                multiply_integers(layout, tile, sums);
            else
                multiply_floats(layout, tile, sums);
            UNROLLED
            for (int row = 0; row < STORED_ROWS; row++)
                if (row < tile.rows)
                    store_up_to(out + (first_row + row) * layout.columns + tile.column, sums[row],
                                tile.width);
        }
    }
}

#endif
