/* A piece of a matrix product at one instruction set's vector width. The build names the result, as
 * PRODUCTS. */
#include "product_packing.h"

/* The last two tiles share what is left evenly, since one of few rows is slow. */
static int rows_of_next_tile(int64_t left)
{
    return (int)(left <= TILE_ROWS ? left : left < 2 * TILE_ROWS ? (left + 1) / 2 : TILE_ROWS);
}

static void multiply_rows_in_place(struct strip *strip, int64_t rows)
{
    while (rows > 0) {
        int taken = rows_of_next_tile(rows);
        multiply_strip(strip, taken);
        strip->a.data += taken * strip->a.across;
        strip->out += taken * strip->out_stride;
        rows -= taken;
    }
}

static void multiply_rows_in_bands(struct strip *strip, int64_t rows, float *band)
{
    for (struct factor a = strip->a; rows > 0; rows -= BAND_ROWS, a.data += BAND_ROWS) {
        int64_t height = least(rows, BAND_ROWS);
        pack_band(a, strip->depth, height, band);
        for (int64_t row = 0; row < height; row += TILE_ROWS) {
            strip->a = (struct factor){band + row * (strip->depth + 3), TILE_ROWS, 1};
            multiply_strip(strip, (int)least(height - row, TILE_ROWS));
            strip->out += TILE_ROWS * strip->out_stride;
        }
    }
}

/* Points the strip at the block of b that starts at this term and column. */
static void find_block(struct strip *strip, const struct product_method *method, struct factor b,
                       int64_t term, int64_t column, float *scratch)
{
    strip->b_along = PANEL;
    strip->b_panel = PANEL * strip->depth;
    if (method->source == B_PACKED_WHOLE) {
        strip->b = b.data + term * method->packed_columns + column * strip->depth;
        return;
    }
    b.data += term * b.along + column * b.across;
    if (method->source == B_IN_PLACE && strip->columns >= LANES) {
        strip->b = b.data;
        strip->b_along = b.along;
        strip->b_panel = PANEL;
    } else {
        pack_block(b, strip->depth, strip->columns, scratch);
        strip->b = scratch;
    }
}

static void multiply_columns(const struct product_method *method, const struct product_piece *piece,
                             int64_t column, int64_t width, float *scratch)
{
    float *flipped = scratch + method->flipped_offset;
    for (int64_t term = 0; term < piece->depth; term += PRODUCT_BLOCK) {
        struct strip strip = {piece->a,
                              .out = method->is_flipped ? flipped : piece->out + column,
                              .out_stride = method->is_flipped ? width : piece->out_stride,
                              .depth = least(piece->depth - term, PRODUCT_BLOCK),
                              .columns = width,
                              .adds = term > 0};
        strip.a.data += term * strip.a.along;
        find_block(&strip, method, piece->b, term, column, scratch);
        if (method->packs_a)
            multiply_rows_in_bands(&strip, piece->rows, scratch + method->band_offset);
        else
            multiply_rows_in_place(&strip, piece->rows);
    }
    for (int64_t row = 0; method->is_flipped && row < piece->rows; row++)
        for (int64_t i = 0; i < width; i++)
            piece->out[(column + i) * piece->out_stride + row] = flipped[row * width + i];
}

static void multiply(const struct product_method *method, const struct product_piece *piece,
                     float *scratch)
{
    for (int64_t column = piece->first_column, width; column < piece->end_column; column += width) {
        width = piece->end_column - column;
        /* The last two blocks share what is left, if the last would be narrow. */
        if (width > method->block_columns)
            width = 2 * width < 3 * method->block_columns ? divide_up(width, 2 * PANEL) * PANEL
                                                          : method->block_columns;
        /* Part of a vector must be packed. */
        if (method->source == B_IN_PLACE && width > LANES)
            width &= -LANES;
        multiply_columns(method, piece, column, width, scratch);
    }
}

static void add_in_order(const float *terms, int64_t count, int64_t size, float *out)
{
    memcpy(out, terms, (size_t)size * sizeof *out);
    while (--count > 0) {
        terms += size;
        int64_t i = 0;
        for (; i + LANES <= size; i += LANES)
            store_sums(out + i, v_load(terms + i), true);
        for (; i < size; i++)
            out[i] += terms[i];
    }
}

const struct product_kernels PRODUCTS = {LANES, multiply, pack_block, add_in_order};
