/* Integer products for one set of the processor's features. The build names the result, as
 * INTEGERS.
 *
 * A few rows meet the weights as they are loaded. For more, a panel of them is packed, which stays
 * in the first-level cache while tiles of rows pass. */
#include "byte_product.h"
#include "integer_dots.h"

enum { PANEL = PANEL_VECTORS * LANES, BLOCK_WORDS = Q_BLOCK / 4 };

/* A tile has an integer and a float sum for each vector of each row, all in registers. */
#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
enum { INTEGER_ROWS = 6 };
#else
enum { INTEGER_ROWS = 3 };
#endif

/* The blocks of a packed panel, and the rows whose activations stay in the second-level cache. */
enum { PACKED_BLOCKS = 3 * QUAD_SCALES, PASSING_ROWS = 64 * INTEGER_ROWS };

struct packed_block {
    vint words[BLOCK_WORDS][PANEL_VECTORS];
    vfloat scales[PANEL_VECTORS];
};

MATH_FUNCTION void load_block(int type, struct lane_rows rows, int64_t byte, vint *words)
{
    const struct quads first = load_lane_quads(rows, byte);
    const struct quads second =
        type == ROWS_OF_Q8 ? load_lane_quads(rows, byte + QUAD_BYTES) : first;
    const uint32_t mask = type == ROWS_OF_Q8 ? UINT32_MAX : 0x0f0f0f0fU;
    UNROLLED
    for (int i = 0; i < 4; i++) {
        words[i] = dot_weights(type, (vuint)first.terms[i] & mask);
        words[4 + i] =
            dot_weights(type, (vuint)second.terms[i] >> (type == ROWS_OF_Q8 ? 0 : 4) & mask);
    }
}

MATH_FUNCTION vfloat add_block(vfloat sum, vint dot, const int *block, vfloat scales)
{
    float scale;
    memcpy(&scale, block + ROUNDED_SCALE, sizeof scale);
    return v_fma(v_to_float(dot), scale * scales, sum);
}

/* Missing rows repeat the last. */
MATH_FUNCTION void multiply_lanes(int type, int rows, const struct command *command,
                                  struct lane_rows lanes, int64_t first_row, vfloat *sums)
{
    const struct stored_product_layout *layout = &command->stored;
    const int64_t blocks = divide_up(layout->depth, Q_BLOCK),
                  quads = block_bytes(type) / QUAD_BYTES;
    const int *a[STORED_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        a[row] = (const int *)command->in[0].memory +
                 least(first_row + row, layout->rows - 1) * layout->a_stride;
        sums[row] = v_splat(0.0f);
    }
    vfloat scales[QUAD_SCALES];
    for (int64_t first = 0; first < blocks; first += QUAD_SCALES) {
        load_lane_scales(lanes, first, scales);
        for (int64_t block = first; block < least(first + QUAD_SCALES, blocks); block++) {
            const int64_t byte = layout->format.scale_bytes + block * block_bytes(type);
            UNROLLED
            for (int64_t i = 0; i < quads; i++)
                prefetch_lanes(lanes.first + byte + BYTES_AHEAD, lanes.stride, block * quads + i);
            vint words[BLOCK_WORDS];
            load_block(type, lanes, byte, words);
            UNROLLED
            for (int row = 0; row < rows; a[row++] += ROUNDED_WORDS) {
                vint dot = dot_begin(type, a[row]);
                UNROLLED
                for (int i = 0; i < BLOCK_WORDS; i++)
                    dot = dot_add(type, dot, words[i], v_splat_int(a[row][i]));
                sums[row] =
                    add_block(sums[row], dot_end(type, dot, a[row]), a[row], scales[block - first]);
            }
        }
    }
}

/* Takes the rows `height` at a time. Only the first of them wait for memory. */
MATH_FUNCTION void multiply_few_rows(int type, int height, const struct command *command,
                                     int64_t begin, int64_t end)
{
    const struct stored_product_layout *layout = &command->stored;
    const struct stored_factor b = stored_factor_of(command);
    for (struct runs runs; begin < end; begin += runs.length * LANES) {
        runs = choose_runs(layout, begin, end, LANES);
        for (int64_t step = 0; step < runs.length; step++) {
            const struct lane_rows lanes = {b.rows + (runs.first + step) * b.format.bytes,
                                            runs.length * b.format.bytes, LANES};
            for (int64_t first = 0; first < layout->rows; first += height) {
                vfloat sums[STORED_ROWS];
                multiply_lanes(type, height, command, lanes, first, sums);
                for (int64_t row = 0; row < least(height, layout->rows - first); row++)
                    store_step(runs, step, &sums[row], LANES,
                               (float *)command->out + (first + row) * layout->columns);
            }
        }
    }
}

/* A panel's part of the depth, and the rows that meet it. */
struct pass {
    const int *a;
    float *out;
    int64_t a_stride, out_stride, blocks, width;
    bool continues; /* `out` holds the sums of the blocks before */
    struct packed_block packed[PACKED_BLOCKS];
};

MATH_FUNCTION void pack_panel(int type, const struct stored_factor *b, int64_t column,
                              int64_t first, struct pass *pass)
{
    const int64_t stride = b->format.bytes;
    for (int64_t v = 0; v < PANEL_VECTORS; v++) {
        const struct lane_rows rows = {b->rows + (column + least(v * LANES, pass->width)) * stride,
                                       stride, pass->width - v * LANES};
        vfloat scales[QUAD_SCALES];
        for (int64_t block = 0; block < pass->blocks; block++) {
            const int64_t byte = b->format.scale_bytes + (first + block) * block_bytes(type);
            for (int64_t at = byte; at < byte + block_bytes(type); at += QUAD_BYTES)
                prefetch_lanes(rows.first + PANEL * stride + at, stride, at / QUAD_BYTES);
            if (block % QUAD_SCALES == 0)
                load_lane_scales(rows, first + block, scales);
            vint words[BLOCK_WORDS];
            load_block(type, rows, byte, words);
            UNROLLED
            for (int i = 0; i < BLOCK_WORDS; i++)
                pass->packed[block].words[i][v] = words[i];
            pass->packed[block].scales[v] = scales[block % QUAD_SCALES];
        }
    }
}

/* `out` has room for a whole panel in each row. */
MATH_FUNCTION void multiply_tile(int type, int rows, const struct pass *pass, const int *a,
                                 float *out, int64_t out_stride)
{
    vfloat sums[INTEGER_ROWS][PANEL_VECTORS];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        UNROLLED
        for (int64_t v = 0; v < PANEL_VECTORS; v++) {
            float *own = out + row * out_stride + v * LANES;
            sums[row][v] = pass->continues ? v_load(own) : v_splat(0.0f);
            __builtin_prefetch(own + rows * out_stride, 1);
        }
    }
    const int *blocks[INTEGER_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++)
        blocks[row] = a + row * pass->a_stride;
    for (const struct packed_block *block = pass->packed; block < pass->packed + pass->blocks;
         block++) {
        vint dots[INTEGER_ROWS][PANEL_VECTORS];
        UNROLLED
        for (int i = 0; i < BLOCK_WORDS; i++) {
            UNROLLED
            for (int row = 0; row < rows; row++) {
                const vint activations = v_splat_int(blocks[row][i]);
                UNROLLED
                for (int v = 0; v < PANEL_VECTORS; v++)
                    dots[row][v] =
                        dot_add(type, i == 0 ? dot_begin(type, blocks[row]) : dots[row][v],
                                block->words[i][v], activations);
            }
        }
        UNROLLED
        for (int row = 0; row < rows; row++) {
            const int *own = blocks[row];
            blocks[row] += ROUNDED_WORDS;
            HIDE_ORIGIN(blocks[row]);
            UNROLLED
            for (int v = 0; v < PANEL_VECTORS; v++)
                sums[row][v] = add_block(sums[row][v], dot_end(type, dots[row][v], own), own,
                                         block->scales[v]);
        }
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        UNROLLED
        for (int64_t v = 0; v < PANEL_VECTORS; v++)
            v_store(out + row * out_stride + v * LANES, sums[row][v]);
    }
}

typedef void tile_kernel(const struct pass *pass, const int *a, float *out, int64_t out_stride);

#define DEFINE_TILE(name, type, rows)                                                       \
    static void name(const struct pass *pass, const int *a, float *out, int64_t out_stride) \
    {                                                                                       \
        multiply_tile(type, rows, pass, a, out, out_stride);                                \
    }
DEFINE_TILE(q8_tile, ROWS_OF_Q8, INTEGER_ROWS)
DEFINE_TILE(q4_tile, ROWS_OF_Q4, INTEGER_ROWS)
DEFINE_TILE(q8_row, ROWS_OF_Q8, 1)
DEFINE_TILE(q4_row, ROWS_OF_Q4, 1)

/* A last, partial panel goes through a copy of its sums. */
static void run_tile(tile_kernel *kernel, const struct pass *pass, int64_t first_row, int64_t rows)
{
    const int *a = pass->a + first_row * pass->a_stride;
    float *out = pass->out + first_row * pass->out_stride;
    if (pass->width == PANEL) {
        kernel(pass, a, out, pass->out_stride);
        return;
    }
    float copy[INTEGER_ROWS][PANEL] = {{0}};
    const size_t bytes = (size_t)pass->width * sizeof *out;
    for (int64_t row = 0; pass->continues && row < rows; row++)
        memcpy(copy[row], out + row * pass->out_stride, bytes);
    kernel(pass, a, *copy, PANEL);
    for (int64_t row = 0; row < rows; row++)
        memcpy(out + row * pass->out_stride, copy[row], bytes);
}

MATH_FUNCTION void multiply_panel(int type, const struct command *command, int64_t first_row,
                                  int64_t rows, int64_t column, struct pass *pass)
{
    const struct stored_factor b = stored_factor_of(command);
    const int64_t blocks = divide_up(b.format.length, Q_BLOCK);

    pass->out = (float *)command->out + first_row * pass->out_stride + column;
    for (int64_t first = 0; first < blocks; first += PACKED_BLOCKS) {
        pass->a =
            (const int *)command->in[0].memory + first_row * pass->a_stride + first * ROUNDED_WORDS;
        pass->blocks = least(blocks - first, PACKED_BLOCKS);
        pass->continues = first > 0;
        pack_panel(type, &b, column, first, pass);
        int64_t row = 0;
        for (; row + INTEGER_ROWS <= rows; row += INTEGER_ROWS)
            run_tile(type == ROWS_OF_Q8 ? q8_tile : q4_tile, pass, row, INTEGER_ROWS);
        for (; row < rows; row++)
            run_tile(type == ROWS_OF_Q8 ? q8_row : q4_row, pass, row, 1);
    }
}

MATH_FUNCTION void multiply(int type, const struct command *command, int64_t begin, int64_t end)
{
    const struct stored_product_layout *layout = &command->stored;
    if (layout->rows <= FEW_STORED_ROWS && layout->columns >= LANES) {
        if (layout->rows == 1)
            multiply_few_rows(type, 1, command, begin, end);
        else
            multiply_few_rows(type, STORED_ROWS, command, begin, end);
        return;
    }
    struct pass pass;
    pass.a_stride = layout->a_stride;
    pass.out_stride = layout->columns;
    const int64_t height =
        divide_up(divide_up(layout->rows, divide_up(layout->rows, PASSING_ROWS)), INTEGER_ROWS) *
        INTEGER_ROWS;
    for (int64_t row = 0; row < layout->rows; row += height) {
        for (int64_t column = begin; column < end; column += PANEL) {
            pass.width = least(end - column, PANEL);
            multiply_panel(type, command, row, least(layout->rows - row, height), column, &pass);
        }
    }
}

static void multiply_columns(const struct command *command, int64_t begin, int64_t end)
{
    if (command->stored.format.type == ROWS_OF_Q8)
        multiply(ROWS_OF_Q8, command, begin, end);
    else
        multiply(ROWS_OF_Q4, command, begin, end);
}

const struct integer_kernels INTEGERS = {multiply_columns, &BYTES};
