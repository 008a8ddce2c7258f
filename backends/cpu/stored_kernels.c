/* Products of floats and stored rows, at one instruction set's vector width. The build names the
 * result, as STORED_KERNELS. */
#include "stored_panels.h"

enum { PANEL = PANEL_VECTORS * LANES };

#define FOR_TYPE(type, function, ...)                                      \
    ((type) == ROWS_OF_BFLOAT16  ? function(ROWS_OF_BFLOAT16, __VA_ARGS__) \
     : (type) == ROWS_OF_FLOAT16 ? function(ROWS_OF_FLOAT16, __VA_ARGS__)  \
     : (type) == ROWS_OF_Q8      ? function(ROWS_OF_Q8, __VA_ARGS__)       \
                                 : function(ROWS_OF_Q4, __VA_ARGS__))

/* An unsigned integer in bits 8 to 15 of this float adds itself to it. */
#define CARRIER 0x1p15f

MATH_FUNCTION int terms_in_quad(int type)
{
    return Q_BLOCK * QUAD_BYTES / (int)block_bytes(type);
}

/* What takes the carrier and the integer's offset out again. The product is exact. */
MATH_FUNCTION vfloat bias_of(int type, vfloat scale)
{
    return scale * -(CARRIER + (float)(type == ROWS_OF_Q8 ? Q8_ZERO : Q4_ZERO));
}

/* Widens one of a quad's terms, whose number is a constant, with no conversion from an integer. */
MATH_FUNCTION vfloat term_of(int type, const struct quads *quads, int term, vfloat scale,
                             vfloat bias)
{
    if (!has_scales(type)) {
        const vuint words = (vuint)quads->terms[term / 2];
        if (type == ROWS_OF_BFLOAT16)
            return (vfloat)(term % 2 ? words & 0xffff0000U : words << 16);
        return v_from_float16(term % 2 ? words >> 16 : words);
    }
    const vuint words = (vuint)quads->terms[term / 4 % 4];
    const int lowest_bit = term % 4 * 8 + term / 16 * 4;
    const vuint moved = lowest_bit < 8 ? words << (8 - lowest_bit) : words >> (lowest_bit - 8);
    const vuint carried = type == ROWS_OF_Q8 ? (moved & 0xff00U) ^ (v_bits(CARRIER) | Q8_ZERO << 8)
                                             : (moved & 0xf00U) | v_bits(CARRIER);
    return v_fma((vfloat)carried, scale, bias);
}

/* Where a term's quad starts in a row. */
MATH_FUNCTION int64_t byte_of(int type, const struct row_format *format, int64_t term)
{
    return format->scale_bytes + (int64_t)((uint64_t)(term * block_bytes(type)) / Q_BLOCK);
}

/* Few rows, where each stored row is a column. */

struct chain_shape {
    int rows, vectors;
};

/* Computes one block's chains for `shape.vectors` vectors of columns. */
MATH_FUNCTION void run_chains(int type, struct chain_shape shape, const struct row_format *format,
                              const char *rows, int64_t stride, const float *const *a,
                              int64_t first, int64_t end, vfloat chains[STORED_ROWS][PANEL_VECTORS])
{
    vfloat scales[PANEL_VECTORS][QUAD_SCALES];
    UNROLLED
    for (int64_t v = 0; v < shape.vectors; v++) {
        if (has_scales(type))
            load_lane_scales((struct lane_rows){rows + v * LANES * stride, stride, LANES},
                             first / Q_BLOCK, scales[v]);
        UNROLLED
        for (int row = 0; row < shape.rows; row++)
            chains[row][v] = v_splat(0.0f);
    }
    rows += byte_of(type, format, first);
    for (int64_t term = first; term < end; term += terms_in_quad(type), rows += QUAD_BYTES) {

        struct quads quads[PANEL_VECTORS];
        vfloat scale[PANEL_VECTORS], bias[PANEL_VECTORS];
        UNROLLED
        for (int64_t v = 0; v < shape.vectors; v++) {
            prefetch_lanes(rows + v * LANES * stride + BYTES_AHEAD, stride,
                           (int64_t)((uint64_t)term / (unsigned)terms_in_quad(type)));
            quads[v] = transpose_words(rows + v * LANES * stride, stride);
            scale[v] =
                has_scales(type) ? scales[v][(uint64_t)(term - first) / Q_BLOCK] : v_splat(0.0f);
            bias[v] = bias_of(type, scale[v]);
        }
        UNROLLED_FULLY
        for (int i = 0; i < terms_in_quad(type); i++) {
            UNROLLED
            for (int v = 0; v < shape.vectors; v++) {
                const vfloat weights = term_of(type, &quads[v], i, scale[v], bias[v]);
                UNROLLED
                for (int row = 0; row < shape.rows; row++)
                    chains[row][v] = v_fma(a[row][term + i], weights, chains[row][v]);
            }
        }
    }
}

/* One step of the runs, for the rows from `first` on. Missing rows repeat the last. */
MATH_FUNCTION void multiply_step(int type, struct chain_shape shape, const struct command *command,
                                 struct runs runs, int64_t step, int64_t first)
{
    const struct stored_product_layout *layout = &command->stored;
    const struct stored_factor b = stored_factor_of(command);
    const float *a[STORED_ROWS];
    for (int64_t row = 0; row < shape.rows; row++)
        a[row] = input_of(command, 0) + least(first + row, layout->rows - 1) * layout->a_stride;

    vfloat sums[STORED_ROWS][PANEL_VECTORS] = {{{0}}}, chains[STORED_ROWS][PANEL_VECTORS];
    for (int64_t term = 0; term < layout->depth; term += PRODUCT_BLOCK) {
        run_chains(type, shape, &b.format, b.rows + (runs.first + step) * b.format.bytes,
                   runs.length * b.format.bytes, a, term,
                   least(term + PRODUCT_BLOCK, layout->depth), chains);
        UNROLLED
        for (int row = 0; row < shape.rows; row++) {
            UNROLLED
            for (int v = 0; v < shape.vectors; v++)
                sums[row][v] = term == 0 ? chains[row][v] : sums[row][v] + chains[row][v];
        }
    }
    for (int64_t row = 0; row < least(shape.rows, layout->rows - first); row++)
        store_step(runs, step, sums[row], (int64_t)shape.vectors * LANES,
                   (float *)command->out + (first + row) * layout->columns);
}

MATH_FUNCTION void multiply_transposed(int type, struct chain_shape shape,
                                       const struct command *command, int64_t begin, int64_t end)
{
    const int64_t width = (int64_t)shape.vectors * LANES;
    for (struct runs runs; begin < end; begin += runs.length * width) {
        runs = choose_runs(&command->stored, begin, end, width);
        for (int64_t step = 0; step < runs.length; step++)
            for (int64_t row = 0; row < command->stored.rows; row += shape.rows)
                multiply_step(type, shape, command, runs, step, row);
    }
}

/* Few rows, where each stored row is a term. Memory is fast only in long runs, so a few terms go
 * through many columns, whose chains wait in the cache. */

enum { SLICE_TERMS = 4, SLICE_COLUMNS = 1024 };

MATH_FUNCTION void add_slice(int type, const struct command *command, int64_t term, int64_t terms,
                             int64_t column, int64_t width, float chains[][SLICE_COLUMNS])
{
    const struct stored_product_layout *layout = &command->stored;
    const struct row_format format = layout->format;
    const stored_byte *first = stored_row(format, input_of(command, 1), layout->first + term);
    const float *a = input_of(command, 0) + term;
    for (int64_t at = 0; at < width; at += Q_BLOCK) {
        /* The vectors of a block share its scale, once the compiler sees where the block starts. */
        const int64_t start = (column + at) & -Q_BLOCK;
        vfloat weights[SLICE_TERMS][Q_BLOCK / LANES];
        UNROLLED
        for (int64_t i = 0; i < terms; i++) {
            const stored_byte *own = first + i * format.bytes;
            __builtin_prefetch(own + SLICE_TERMS * format.bytes + byte_of(type, &format, start), 0,
                               2);
            UNROLLED
            for (int64_t v = 0; v < Q_BLOCK / LANES; v++)
                weights[i][v] = load_stored(type, format, own, start | v * LANES);
        }
        for (int64_t row = 0; row < layout->rows; row++) {
            UNROLLED
            for (int64_t v = 0; v < Q_BLOCK / LANES; v++) {
                vfloat chain = v_load(chains[row] + at + v * LANES);
                UNROLLED
                for (int64_t i = 0; i < terms; i++)
                    chain = v_fma(a[row * layout->a_stride + i], weights[i][v], chain);
                v_store(chains[row] + at + v * LANES, chain);
            }
        }
    }
}

MATH_FUNCTION void multiply_in_slices(int type, const struct command *command, int64_t column,
                                      int64_t width)
{
    const struct stored_product_layout *layout = &command->stored;
    float chains[FEW_STORED_ROWS][SLICE_COLUMNS];
    for (int64_t first = 0; first < layout->depth; first += PRODUCT_BLOCK) {
        const int64_t end = least(first + PRODUCT_BLOCK, layout->depth);
        for (int64_t row = 0; row < layout->rows; row++)
            memset(chains[row], 0, (size_t)width * sizeof(float));
        int64_t term = first;
        for (; term + SLICE_TERMS <= end; term += SLICE_TERMS)
            add_slice(type, command, term, SLICE_TERMS, column, width, chains);
        for (; term < end; term++)
            add_slice(type, command, term, 1, column, width, chains);
        for (int64_t row = 0; row < layout->rows; row++) {
            float *out = (float *)command->out + row * layout->columns + column;
            for (int64_t at = 0; at < width; at += LANES)
                v_store(out + at, first ? v_load(out + at) + v_load(chains[row] + at)
                                        : v_load(chains[row] + at));
        }
    }
}

/* A single row takes two vectors, so that its FMAs do not wait on each other. But one vector of 16
 * lanes keeps up with 16-bit weights, and memory is faster in 16 streams than in 32. */
MATH_FUNCTION void multiply_row(int type, const struct command *command, int64_t begin, int64_t end)
{
    const struct chain_shape shape = {1, LANES == 16 && !has_scales(type) ? 1 : PANEL_VECTORS};
    multiply_transposed(type, shape, command, begin, end);
}

static void multiply_few_rows(const struct command *command, int64_t begin, int64_t end)
{
    const int64_t type = command->stored.format.type;
    if (!command->stored.is_transposed)
        for (; begin < end; begin += SLICE_COLUMNS)
            FOR_TYPE(type, multiply_in_slices, command, begin, least(end - begin, SLICE_COLUMNS));
    else if (command->stored.rows == 1)
        FOR_TYPE(type, multiply_row, command, begin, end);
    else
        FOR_TYPE(type, multiply_transposed, ((struct chain_shape){STORED_ROWS, 1}), command, begin,
                 end);
}

/* Packing, for many rows. */

MATH_FUNCTION float *place_in_panels(float *packed, int64_t depth, int64_t column)
{
    return packed + (column & -PANEL) * depth + (column & (PANEL - 1));
}

MATH_FUNCTION void pack_transposed(int type, const struct stored_factor *b, int64_t first,
                                   int64_t first_column, int64_t depth, int64_t columns,
                                   float *packed)
{
    const int64_t stride = b->format.bytes;
    for (int64_t column = 0; column < columns; column += LANES) {
        const struct lane_rows rows = {b->rows + (first_column + column) * stride, stride,
                                       columns - column};
        float *to = place_in_panels(packed, depth, column);
        vfloat scales[QUAD_SCALES];
        if (has_scales(type))
            load_lane_scales(rows, first / Q_BLOCK, scales);
        for (int64_t term = 0; term < depth; term += terms_in_quad(type)) {
            const int64_t byte = byte_of(type, &b->format, first + term);
            prefetch_lanes(rows.first + LANES * stride + byte, stride, byte / QUAD_BYTES);
            const struct quads quads = load_lane_quads(rows, byte);
            const vfloat scale = has_scales(type) ? scales[term / Q_BLOCK] : v_splat(0.0f);
            UNROLLED_FULLY
            for (int i = 0; i < terms_in_quad(type); i++)
                v_store(to + (term + i) * PANEL,
                        term_of(type, &quads, i, scale, bias_of(type, scale)));
        }
    }
}

MATH_FUNCTION void pack_plain(int type, const struct stored_factor *b, int64_t first,
                              int64_t first_column, int64_t depth, int64_t columns, float *packed)
{
    enum { ROWS_AHEAD = 8 };
    const struct row_format format = b->format;
    for (int64_t term = 0; term < depth; term++) {
        const stored_byte *row = (const stored_byte *)b->rows + (first + term) * format.bytes;
        for (int64_t column = 0; column < columns; column += LANES) {
            if (column % Q_BLOCK == 0)
                __builtin_prefetch(row + ROWS_AHEAD * format.bytes +
                                       byte_of(type, &format, first_column + column),
                                   0, 2);
            v_store(place_in_panels(packed, depth, column) + term * PANEL,
                    load_stored(type, format, row, first_column + column));
        }
    }
}

static void pack(const struct stored_factor *b, int64_t term, int64_t column, int64_t depth,
                 int64_t columns, float *packed)
{
    if (b->is_transposed)
        FOR_TYPE(b->format.type, pack_transposed, b, term, column, depth, columns, packed);
    else
        FOR_TYPE(b->format.type, pack_plain, b, term, column, depth, columns, packed);
}

const struct stored_kernels STORED_KERNELS = {multiply_few_rows, pack};
