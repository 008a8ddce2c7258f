/* A piece of a matrix product at one instruction set's vector width. The build names the result, as
 * PRODUCTS. */
#include "finishing.h"
#include "product_lifting.h"
#include "product_vectors.h"
#include "stored_product.h"

#include <stdalign.h>

/* The last two tiles share the remaining rows evenly, since a tile of few rows is slow. */
static int rows_of_next_tile(int64_t left)
{
    return (int)(left <= TILE_ROWS ? left : left / 2 < TILE_ROWS ? (left + 1) / 2 : TILE_ROWS);
}

/* Part of b: some terms of some columns. */
struct block {
    int64_t term, depth, column, width;
};

static int64_t count_turns(const struct tile_row *tile_row, int64_t rows)
{
    return divide_up(rows, TILE_ROWS) * (tile_row->depth / TURN_TERMS) *
           divide_up(tile_row->columns, (int64_t)widest_tile[TILE_ROWS] * LANES);
}

static struct region region_of(const float *first, int64_t length, int64_t stride, int64_t runs)
{
    const int64_t size = sizeof *first;
    return (struct region){(const char *)first, length * size, stride * size, runs};
}

static struct region region_of_factor(struct factor factor, int64_t depth, int64_t breadth)
{
    return factor.across == 1 && (factor.along != 1 || breadth > 1)
               ? region_of(factor.data, breadth, factor.along, depth)
               : region_of(factor.data, depth, factor.across, breadth);
}

/* Expects the operands that have an element for each of the result's in a tile. */
static void expect_operands(struct lookahead *ahead, const struct finisher *finisher,
                            const float *tile, int64_t height, int64_t width)
{
    for (int i = 0; finisher && i < finisher->count; i++)
        if (finisher->operands[i] && finisher->stages[i].extent == PER_ELEMENT)
            expect(ahead, region_of(finisher->operands[i] + (tile - finisher->result), width,
                                    finisher->columns, height));
}

/* Expects the rows of tiles that come after the first `taken` of `rows`. */
static void expect_next_rows(const struct tile_row *tile_row, int taken, int64_t rows)
{
    struct lookahead *ahead = tile_row->ahead;
    const int64_t height = least(rows - taken, TILE_ROWS), width = tile_row->columns;
    expect_nothing(ahead);
    if (height > 0) {
        const float *out = tile_row->out + taken * tile_row->out_stride;
        expect_operands(ahead, tile_row->finisher, out, height, width);
        expect(ahead, region_of(out, width, tile_row->out_stride, height));
        if (tile_row->a.along == 1)
            expect(ahead, region_of_factor(moved(tile_row->a, 0, taken), tile_row->depth, height));
    }
    set_pace(ahead, count_turns(tile_row, taken));
}

/* Runs a row of tiles, and moves on to the next row of the result. */
MATH_FUNCTION void multiply_and_finish(struct tile_row *tile_row, int rows)
{
    multiply_tile_row(tile_row, rows);
    if (tile_row->finisher)
        finish(tile_row->finisher, tile_row->out, rows, tile_row->columns);
    tile_row->out += rows * tile_row->out_stride;
}

/* As multiply_and_finish, for a block of b that has been lowered; see product_lifting.h. Returns
 * whether it still is. Out of line, for its large stack frame. */
__attribute__((noinline)) static bool lift_and_multiply(struct tile_row *tile_row, int rows,
                                                        float *block)
{
    alignas(64) float copy[TILE_ROWS * LIFTED_STRIDE];
    const struct factor a = tile_row->a;
    const bool fits = lift_rows(a, tile_row->depth, rows, copy);
    if (fits)
        tile_row->a = (struct factor){copy, 1, LIFTED_STRIDE};
    else
        scale_block(block, tile_row->depth, tile_row->columns, LIFT);
    multiply_and_finish(tile_row, rows);
    tile_row->a = a;
    return fits;
}

/* Lowers the block that has just been packed, if that is worth it and exact. */
static bool try_lowering(const struct tile_row *tile_row, int64_t rows, float *block)
{
    if (!has_subnormals(tile_row->a, tile_row->depth, rows) ||
        !can_lower(block, tile_row->depth, tile_row->columns))
        return false;
    scale_block(block, tile_row->depth, tile_row->columns, 1 / LIFT);
    return true;
}

MATH_FUNCTION void multiply_rows_in_place(const struct product_method *method,
                                          struct tile_row *tile_row, int64_t rows, float *scratch)
{
    bool is_lowered = method->may_lift && try_lowering(tile_row, rows, scratch);
    while (rows > 0) {
        int taken = rows_of_next_tile(rows);
        if (tile_row->ahead && method->prefetch == PREFETCH_ROWS)
            expect_next_rows(tile_row, taken, rows);
        if (is_lowered)
            is_lowered = lift_and_multiply(tile_row, taken, scratch);
        else
            multiply_and_finish(tile_row, taken);
        rows -= taken;
        tile_row->a = moved(tile_row->a, 0, rows ? taken : 0);
        if (tile_row->chains)
            tile_row->chains += taken * tile_row->chains_stride;
    }
}

static void multiply_packed_rows(struct tile_row *tile_row, int64_t rows, const float *band)
{
    for (int64_t row = 0; row < rows; row += TILE_ROWS) {
        tile_row->a = (struct factor){band + row * band_stride(tile_row->depth), TILE_ROWS, 1};
        multiply_and_finish(tile_row, (int)least(rows - row, TILE_ROWS));
    }
}

/* Packs each band of a just before its use. The bands overwrite each other unless `keeps`. */
static void pack_and_multiply_rows(struct tile_row tile_row, int64_t rows, float *band, bool keeps)
{
    struct lookahead ahead;
    tile_row.ahead = &ahead;
    for (struct factor a = tile_row.a; rows > 0;) {
        int64_t height = least(rows, BAND_ROWS);
        pack_band(a, tile_row.depth, height, band);
        rows -= height;
        a.data += height;
        expect_nothing(&ahead);
        if (rows > 0)
            expect(&ahead, region_of(a.data, least(rows, BAND_ROWS), a.along, tile_row.depth));
        set_pace(&ahead, count_turns(&tile_row, height));
        multiply_packed_rows(&tile_row, height, band);
        band += keeps ? height * band_stride(tile_row.depth) : 0;
    }
}

static struct block block_at(const struct product_method *method, const struct product_piece *piece,
                             int64_t term, int64_t column, int64_t width)
{
    return (struct block){term, least(piece->depth - term, method->block_terms), column, width};
}

static bool is_last(const struct product_piece *piece, struct block block)
{
    return block.term + block.depth == piece->depth;
}

static bool ends_chains(const struct product_piece *piece, struct block block)
{
    return (block.term + block.depth) % PRODUCT_BLOCK == 0 || is_last(piece, block);
}

static const float *packed_block(const struct product_method *method,
                                 const struct product_piece *piece, struct block block)
{
    return piece->b.data + block.term * method->packed_columns + block.column * block.depth;
}

/* Sets up the first row of tiles for a block, and packs that if need be. Clearing or copying the
 * whole struct would take as long as a small product. */
MATH_FUNCTION void begin_block(const struct product_method *method,
                               const struct product_piece *piece, struct block block,
                               float *scratch, struct tile_row *tile_row)
{
    tile_row->a = moved(piece->a, block.term, 0);
    tile_row->b = scratch;
    tile_row->b_along = PANEL;
    tile_row->b_panel = PANEL * block.depth;
    tile_row->out = piece->out + block.column;
    tile_row->out_stride = piece->out_stride;
    tile_row->depth = block.depth;
    tile_row->columns = block.width;
    tile_row->adds = piece->adds || block.term >= PRODUCT_BLOCK;
    tile_row->chains = NULL;
    tile_row->chains_stride = (block.width + LANES - 1) & -LANES;
    tile_row->ahead = NULL;
    tile_row->finisher = is_last(piece, block) ? piece->finisher : NULL;
    if (method->source == B_PACKED_WHOLE) {
        tile_row->b = packed_block(method, piece, block);
    } else if (method->source == B_IN_PLACE && block.width >= LANES) {
        tile_row->b = moved(piece->b, block.term, block.column).data;
        tile_row->b_along = piece->b.along;
        tile_row->b_panel = PANEL;
    } else if (piece->stored) {
        piece->stored_kernels->pack(piece->stored, piece->first_term + block.term, block.column,
                                    block.depth, block.width, scratch);
    } else {
        pack_block(moved(piece->b, block.term, block.column), block.depth, block.width, scratch);
    }
}

/* Expects what the block after this one is the first to touch. */
static void expect_next_block(struct lookahead *ahead, const struct product_method *method,
                              const struct product_piece *piece, struct block block)
{
    const int64_t column = block.column + block.width;
    const struct block next =
        is_last(piece, block)
            ? block_at(method, piece, 0, column, least(piece->end_column - column, block.width))
            : block_at(method, piece, block.term + block.depth, block.column, block.width);
    if (next.width == 0)
        return;
    const float *out = piece->out + next.column;
    if (is_last(piece, next))
        expect_operands(ahead, piece->finisher, out, piece->rows, next.width);
    if (next.term < PRODUCT_BLOCK && ends_chains(piece, next))
        expect(ahead, region_of(out, next.width, piece->out_stride, piece->rows));
    if (next.column == piece->first_column)
        expect(ahead, region_of_factor(moved(piece->a, next.term, 0), next.depth, piece->rows));

    if (method->source == B_PACKED_WHOLE)
        expect(ahead, region_of(packed_block(method, piece, next), next.depth * next.width, 0, 1));
    else if (piece->stored)
        expect(ahead, stored_region(piece->stored, piece->first_term + next.term, next.column,
                                    next.depth, next.width));
    else
        expect(ahead,
               region_of_factor(moved(piece->b, next.term, next.column), next.depth, next.width));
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
    if (method->source == B_IN_PLACE && width > LANES)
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
            struct tile_row tile_row;
            begin_block(method, piece, block_at(method, piece, term, column, width), scratch,
                        &tile_row);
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
    float *flipped = scratch + method->flipped_offset, *chains = scratch + method->chains_offset;
    struct lookahead ahead;
    for (int64_t term = 0; term < piece->depth; term += method->block_terms) {
        const struct block block = block_at(method, piece, term, column, width);
        struct tile_row tile_row;
        begin_block(method, piece, block, scratch, &tile_row);
        tile_row.chains = term % PRODUCT_BLOCK ? chains : NULL;
        if (!ends_chains(piece, block)) {
            tile_row.out = chains;
            tile_row.out_stride = tile_row.columns = tile_row.chains_stride;
            tile_row.adds = false;
        } else if (method->is_flipped) {
            tile_row.out = flipped;
            tile_row.out_stride = width;
        }
        if (method->prefetch != PREFETCH_NOTHING)
            tile_row.ahead = &ahead;
        if (method->prefetch == PREFETCH_BLOCK) {
            expect_nothing(&ahead);
            expect_next_block(&ahead, method, piece, block);
            set_pace(&ahead, count_turns(&tile_row, piece->rows));
        }
        multiply_rows_in_place(method, &tile_row, piece->rows, scratch);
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
                                   method->prefetch == PREFETCH_BLOCK, piece->out + column);
        else
            multiply_columns(method, piece, column, width, scratch);
    }
}

/* A stack of small matrices would spend most of its time in the loops over blocks. */
static void multiply_one_block(const struct product_method *method,
                               const struct product_piece *piece, float *scratch)
{
    const struct block block = {0, piece->depth, piece->first_column,
                                piece->end_column - piece->first_column};
    struct tile_row tile_row;
    begin_block(method, piece, block, scratch, &tile_row);
    multiply_rows_in_place(method, &tile_row, piece->rows, scratch);
}

static void multiply(const struct product_method *method, const struct product_piece *piece,
                     float *scratch)
{
    if (method->is_one_block)
        multiply_one_block(method, piece, scratch);
    else if (method->packs_a)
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

const struct product_kernels PRODUCTS = {LANES,      multiply, multiply_pairs,
                                         pack_block, finish,   add_in_order};
