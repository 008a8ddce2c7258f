/* A piece of a matrix product at one instruction set's vector width. The build names the result, as
 * PRODUCTS. */
#include "product_vectors.h"
#include "stored_product.h"

/* The last two tiles share the remaining rows evenly, since a tile of few rows is slow. */
static int rows_of_next_tile(int64_t left)
{
    return (int)(left <= TILE_ROWS ? left : left / 2 < TILE_ROWS ? (left + 1) / 2 : TILE_ROWS);
}

static int64_t count_tiles(const struct tile_row *tile_row)
{
    return divide_up(tile_row->columns, (int64_t)widest_tile[TILE_ROWS] * LANES);
}

static void multiply_rows_in_place(struct tile_row tile_row, int64_t rows, bool prefetches)
{
    struct lookahead ahead = {.stride = tile_row.a.across, .length = tile_row.depth};
    if (prefetches && tile_row.a.along == 1) {
        ahead.runs_per_tile = divide_up(TILE_ROWS, count_tiles(&tile_row));
        tile_row.ahead = &ahead;
    }
    while (rows > 0) {
        int taken = rows_of_next_tile(rows);
        rows -= taken;
        ahead.from = tile_row.a.data + (rows ? taken * tile_row.a.across : 0);
        ahead.runs = least(rows, TILE_ROWS);
        multiply_tile_row(&tile_row, taken);
        tile_row.a.data = ahead.from;
        tile_row.out += taken * tile_row.out_stride;
        if (tile_row.chains)
            tile_row.chains += taken * tile_row.chains_stride;
    }
}

/* Memory is fast only if read in long runs, so the tiles take a few of b's rows at a time, and keep
 * their unfinished sums in `chains` in between. */
static void multiply_rows_in_slices(struct tile_row block, int64_t rows, float *chains)
{
    int64_t thickness = rows == 1 ? 8 : 16;
    for (int64_t term = 0; term < block.depth; term += thickness) {
        struct tile_row slice = block;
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

static void multiply_packed_rows(struct tile_row *tile_row, int64_t rows, const float *band)
{
    for (int64_t row = 0; row < rows; row += TILE_ROWS) {
        int taken = (int)least(rows - row, TILE_ROWS);
        tile_row->a = (struct factor){band + row * band_stride(tile_row->depth), TILE_ROWS, 1};
        multiply_tile_row(tile_row, taken);
        tile_row->out += taken * tile_row->out_stride;
    }
}

/* Packs each band of a just before its use. The bands overwrite each other unless `keeps`. */
static void pack_and_multiply_rows(struct tile_row tile_row, int64_t rows, float *band, bool keeps)
{
    struct lookahead ahead = {
        .stride = tile_row.a.along,
        .runs_per_tile = divide_up(tile_row.depth, BAND_ROWS / TILE_ROWS * count_tiles(&tile_row))};
    tile_row.ahead = &ahead;
    for (struct factor a = tile_row.a; rows > 0; a.data = ahead.from) {
        int64_t height = least(rows, BAND_ROWS);
        pack_band(a, tile_row.depth, height, band);
        rows -= height;
        ahead.from = a.data + height;
        ahead.length = least(rows, BAND_ROWS);
        ahead.runs = rows ? tile_row.depth : 0;
        multiply_packed_rows(&tile_row, height, band);
        band += keeps ? height * band_stride(tile_row.depth) : 0;
    }
}

static bool is_read_in_place(const struct product_method *method)
{
    return method->source == B_IN_PLACE || method->source == B_IN_SLICES;
}

/* Returns the first row of tiles for the block of b that starts at this term and column, and packs
 * that block if need be. */
static struct tile_row begin_block(const struct product_method *method,
                                   const struct product_piece *piece, int64_t term, int64_t column,
                                   int64_t width, float *scratch)
{
    int64_t depth = least(piece->depth - term, PRODUCT_BLOCK);
    struct tile_row tile_row = {moved(piece->a, term, 0), scratch,           PANEL, PANEL * depth,
                                piece->out + column,      piece->out_stride, depth, width,
                                .adds = term > 0};
    if (method->source == B_PACKED_WHOLE) {
        tile_row.b = piece->b.data + term * method->packed_columns + column * depth;
    } else if (is_read_in_place(method) && width >= LANES) {
        tile_row.b = moved(piece->b, term, column).data;
        tile_row.b_along = piece->b.along;
        tile_row.b_panel = PANEL;
    } else if (piece->stored) {
        piece->stored_kernels->pack(piece->stored, piece->first_term + term, column, depth, width,
                                    scratch);
    } else {
        pack_block(moved(piece->b, term, column), depth, width, scratch);
    }
    return tile_row;
}

static int64_t width_of_next_block(const struct product_method *method, int64_t left)
{
    /* The last two blocks share what is left, if the last would be narrow: in whole tiles if they
     * can. */
    int64_t most = method->block_columns, tile = (int64_t)widest_tile[TILE_ROWS] * LANES;
    int64_t grain = most % tile == 0 && most > tile ? tile : PANEL;
    int64_t width = left <= most          ? left
                    : 2 * left < 3 * most ? divide_up(left, 2 * grain) * grain
                                          : most;

    /* What is left of a vector, or of a panel, must be packed. */
    if (is_read_in_place(method) && width > LANES)
        return width & -LANES;
    return method->source == B_TRANSPOSED_IN_REGISTERS && width > PANEL ? width & -PANEL : width;
}

static void multiply_a_block(const struct product_method *method, const struct product_piece *piece,
                             float *scratch)
{
    float *a_block = scratch + method->a_block_offset;
    for (int64_t term = 0; term < piece->depth; term += PRODUCT_BLOCK) {
        for (int64_t column = piece->first_column, width; column < piece->end_column;
             column += width) {
            width = width_of_next_block(method, piece->end_column - column);
            struct tile_row tile_row = begin_block(method, piece, term, column, width, scratch);
            if (column == piece->first_column)
                pack_and_multiply_rows(tile_row, piece->rows, a_block,
                                       column + width < piece->end_column);
            else
                multiply_packed_rows(&tile_row, piece->rows, a_block);
        }
    }
}

static void multiply_in_a_blocks(const struct product_method *method,
                                 const struct product_piece *piece, float *scratch)
{
    for (int64_t row = 0; row < piece->rows; row += A_BLOCK_ROWS) {
        struct product_piece a_block = *piece;
        a_block.a = moved(piece->a, 0, row);
        a_block.out += row * piece->out_stride;
        a_block.rows = least(piece->rows - row, A_BLOCK_ROWS);
        multiply_a_block(method, &a_block, scratch);
    }
}

static void multiply_columns(const struct product_method *method, const struct product_piece *piece,
                             int64_t column, int64_t width, float *scratch)
{
    float *flipped = scratch + method->flipped_offset;
    for (int64_t term = 0; term < piece->depth; term += PRODUCT_BLOCK) {
        struct tile_row tile_row = begin_block(method, piece, term, column, width, scratch);
        if (method->is_flipped) {
            tile_row.out = flipped;
            tile_row.out_stride = width;
        }
        if (method->source == B_IN_SLICES && width >= LANES)
            multiply_rows_in_slices(tile_row, piece->rows, scratch + method->chains_offset);
        else
            multiply_rows_in_place(tile_row, piece->rows, method->prefetches_a);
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
        if (method->source == B_TRANSPOSED_IN_REGISTERS && width >= PANEL)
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
        multiply_in_a_blocks(method, piece, scratch);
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
