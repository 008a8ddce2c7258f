/* A piece of a matrix product at one instruction set's vector width. The build names the result, as
 * PRODUCTS. */
#include "product_vectors.h"

/* The last two tiles share what is left evenly, since one of few rows is slow. */
static int rows_of_next_tile(int64_t left)
{
    return (int)(left <= TILE_ROWS ? left : left / 2 < TILE_ROWS ? (left + 1) / 2 : TILE_ROWS);
}

static int64_t count_tiles(const struct strip *strip)
{
    return divide_up(strip->columns, (int64_t)widest_tile[TILE_ROWS] * LANES);
}

static void multiply_rows_in_place(struct strip strip, int64_t rows, bool prefetches)
{
    struct lookahead ahead = {.stride = strip.a.across, .length = strip.depth};
    if (prefetches && strip.a.along == 1) {
        ahead.runs_per_tile = divide_up(TILE_ROWS, count_tiles(&strip));
        strip.ahead = &ahead;
    }
    while (rows > 0) {
        int taken = rows_of_next_tile(rows);
        rows -= taken;
        ahead.from = strip.a.data + (rows ? taken * strip.a.across : 0);
        ahead.runs = least(rows, TILE_ROWS);
        multiply_strip(&strip, taken);
        strip.a.data = ahead.from;
        strip.out += taken * strip.out_stride;
        if (strip.chains)
            strip.chains += taken * strip.chains_stride;
    }
}

/* Memory is fast only if read in long runs, so the tiles stop after a few of b's rows. Their chains
 * wait in `chains` for the next few. */
static void multiply_rows_in_slices(struct strip block, int64_t rows, float *chains)
{
    int64_t thickness = rows == 1 ? 8 : 16;
    for (int64_t term = 0; term < block.depth; term += thickness) {
        struct strip slice = block;
        slice.a = moved(block.a, term, 0);
        slice.b += term * block.b_along;
        slice.depth = least(block.depth - term, thickness);
        slice.chains = term > 0 ? chains : NULL;
        slice.chains_stride = block.columns;
        if (term + thickness < block.depth) {
            slice.out = chains;
            slice.out_stride = block.columns;
            slice.adds = false;
        }
        multiply_rows_in_place(slice, rows, false);
    }
}

static void multiply_packed_rows(struct strip *strip, int64_t rows, const float *band)
{
    for (int64_t row = 0; row < rows; row += TILE_ROWS) {
        int taken = (int)least(rows - row, TILE_ROWS);
        strip->a = (struct factor){band + row * band_stride(strip->depth), TILE_ROWS, 1};
        multiply_strip(strip, taken);
        strip->out += taken * strip->out_stride;
    }
}

/* Packs each band as it comes to it, into one place unless they are to be kept. */
static void pack_and_multiply_rows(struct strip strip, int64_t rows, float *band, bool keeps)
{
    struct lookahead ahead = {
        .stride = strip.a.along,
        .runs_per_tile = divide_up(strip.depth, BAND_ROWS / TILE_ROWS * count_tiles(&strip))};
    strip.ahead = &ahead;
    for (struct factor a = strip.a; rows > 0; a.data = ahead.from) {
        int64_t height = least(rows, BAND_ROWS);
        pack_band(a, strip.depth, height, band);
        rows -= height;
        ahead.from = a.data + height;
        ahead.length = least(rows, BAND_ROWS);
        ahead.runs = rows ? strip.depth : 0;
        multiply_packed_rows(&strip, height, band);
        band += keeps ? height * band_stride(strip.depth) : 0;
    }
}

static bool is_read_in_place(const struct product_method *method)
{
    return method->source == B_IN_PLACE || method->source == B_IN_SLICES;
}

/* The strip of the first rows over the block of b that starts at this term and column. */
static struct strip begin_block(const struct product_method *method,
                                const struct product_piece *piece, int64_t term, int64_t column,
                                int64_t width, float *scratch)
{
    int64_t depth = least(piece->depth - term, PRODUCT_BLOCK);
    struct strip strip = {moved(piece->a, term, 0), scratch,           PANEL, PANEL * depth,
                          piece->out + column,      piece->out_stride, depth, width,
                          .adds = term > 0};
    if (method->source == B_PACKED_WHOLE) {
        strip.b = piece->b.data + term * method->packed_columns + column * depth;
    } else if (is_read_in_place(method) && width >= LANES) {
        strip.b = moved(piece->b, term, column).data;
        strip.b_along = piece->b.along;
        strip.b_panel = PANEL;
    } else {
        pack_block(moved(piece->b, term, column), depth, width, scratch);
    }
    return strip;
}

static int64_t width_of_next_block(const struct product_method *method, int64_t left)
{
    /* The last two share what is left, if the last would be narrow. */
    int64_t most = method->block_columns;
    int64_t width = left <= most          ? left
                    : 2 * left < 3 * most ? divide_up(left, INT64_C(2) * PANEL) * PANEL
                                          : most;

    /* What is left of a vector, or of a panel, must be packed. */
    if (is_read_in_place(method) && width > LANES)
        return width & -LANES;
    return method->source == B_TURNED_IN_REGISTERS && width > PANEL ? width & -PANEL : width;
}

static void multiply_slab(const struct product_method *method, const struct product_piece *piece,
                          float *scratch)
{
    float *slab = scratch + method->slab_offset;
    for (int64_t term = 0; term < piece->depth; term += PRODUCT_BLOCK) {
        for (int64_t column = piece->first_column, width; column < piece->end_column;
             column += width) {
            width = width_of_next_block(method, piece->end_column - column);
            struct strip strip = begin_block(method, piece, term, column, width, scratch);
            if (column == piece->first_column)
                pack_and_multiply_rows(strip, piece->rows, slab,
                                       column + width < piece->end_column);
            else
                multiply_packed_rows(&strip, piece->rows, slab);
        }
    }
}

static void multiply_in_slabs(const struct product_method *method,
                              const struct product_piece *piece, float *scratch)
{
    for (int64_t row = 0; row < piece->rows; row += SLAB_ROWS) {
        struct product_piece slab = *piece;
        slab.a = moved(piece->a, 0, row);
        slab.out += row * piece->out_stride;
        slab.rows = least(piece->rows - row, SLAB_ROWS);
        multiply_slab(method, &slab, scratch);
    }
}

static void multiply_columns(const struct product_method *method, const struct product_piece *piece,
                             int64_t column, int64_t width, float *scratch)
{
    float *flipped = scratch + method->flipped_offset;
    for (int64_t term = 0; term < piece->depth; term += PRODUCT_BLOCK) {
        struct strip strip = begin_block(method, piece, term, column, width, scratch);
        if (method->is_flipped) {
            strip.out = flipped;
            strip.out_stride = width;
        }
        if (method->source == B_IN_SLICES && width >= LANES)
            multiply_rows_in_slices(strip, piece->rows, scratch + method->chains_offset);
        else
            multiply_rows_in_place(strip, piece->rows, method->prefetches_a);
    }
    for (int64_t row = 0; method->is_flipped && row < piece->rows; row++)
        for (int64_t i = 0; i < width; i++)
            piece->out[(column + i) * piece->out_stride + row] = flipped[row * width + i];
}

static void multiply_backwards(const struct product_method *method,
                               const struct product_piece *piece, float *scratch)
{
    for (int64_t end = piece->end_column, width; end > piece->first_column; end -= width) {
        /* Blocks start where panels do. */
        int64_t padding = -end & (PANEL - 1);
        width = width_of_next_block(method, end + padding - piece->first_column) - padding;
        multiply_columns(method, piece, end - width, width, scratch);
    }
}

static void multiply_forwards(const struct product_method *method,
                              const struct product_piece *piece, float *scratch)
{
    for (int64_t column = piece->first_column, width; column < piece->end_column; column += width) {
        width = width_of_next_block(method, piece->end_column - column);
        if (method->source == B_TURNED_IN_REGISTERS && width >= PANEL)
            multiply_by_transposed(piece->a.data, moved(piece->b, 0, column), piece->depth, width,
                                   piece->out + column);
        else
            multiply_columns(method, piece, column, width, scratch);
    }
}

static void multiply(const struct product_method *method, const struct product_piece *piece,
                     float *scratch)
{
    if (method->packs_a)
        multiply_in_slabs(method, piece, scratch);
    else if (method->goes_backwards)
        multiply_backwards(method, piece, scratch);
    else
        multiply_forwards(method, piece, scratch);
}

static void add_in_order(const float *terms, int64_t count, int64_t stride, int64_t size,
                         float *out)
{
    memcpy(out, terms, (size_t)size * sizeof *out);
    while (--count > 0) {
        terms += stride;
        int64_t i = 0;
        for (; i + LANES <= size; i += LANES)
            store_sums(out + i, v_load(terms + i), true);
        for (; i < size; i++)
            out[i] += terms[i];
    }
}

const struct product_kernels PRODUCTS = {LANES, multiply, multiply_pairs, pack_block, add_in_order};
