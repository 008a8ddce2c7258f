/* A BYTE_PRODUCT for one set of the processor's features. The build names the result, as BYTES.
 *
 * A panel of b is packed into the first-level cache, and tiles of a's rows pass it where they are.
 * Packing costs as much as a few rows, and the next panel is fetched while the tiles run, so no
 * packed copy is kept. The zero points y and z are applied to the sums:
 *
 *   sum of (a - y)(b - z) = sum of ab - y * (sum of b) - z * (sum of (a - y))
 *
 * In all functions `is_signed` is a constant, and speaks of a. */
#include "byte_dots.h"
#include "byte_product.h"

/* A tile's sums, and a word of each of the panel's vectors, fill the registers. */
#if defined(VECTOR_AVX512) || defined(VECTOR_NEON)
enum { BYTE_ROWS = 6, BYTE_VECTORS = 4 };
#else
enum { BYTE_ROWS = 4, BYTE_VECTORS = 3 };
#endif

enum { PANEL = BYTE_VECTORS * LANES, WORD = 4, QUAD_WORDS = QUAD_BYTES / WORD };
enum { PASS_TERMS = 384, CACHE_LINE = 64, SIGN_BIT = 0x80, ONES = 0x01010101 };

/* The places of b that the tiles are yet to prefetch. */
struct lookahead {
    uintptr_t next;
    int64_t step, left;
};

/* A panel, and the part of the depth that is packed. */
struct pass {
    vbytes packed[PASS_TERMS / WORD][BYTE_VECTORS];
    vuint sums[BYTE_VECTORS];  /* of each column's terms so far */
    vuint zeros[BYTE_VECTORS]; /* of the columns */
    vfloat scales[BYTE_VECTORS], biases[BYTE_VECTORS];
    vuint tile[BYTE_ROWS][BYTE_VECTORS];
    uint32_t row_sums[BYTE_PIECE_ROWS]; /* less the zero points */

    const struct byte_product_layout *layout;
    const uint8_t *a, *a_zeros; /* from the piece's first row on */
    const uint8_t *b;           /* from the panel's first column on */
    float *out;                 /* from both on */
    int64_t rows, width, first_term, terms;
    uint32_t flips; /* recode a word of b, as byte_dots.h asks */
    bool has_zeros, has_row_sums;
    struct lookahead ahead;
};

MATH_FUNCTION uint32_t value_of_byte(bool is_signed, uint8_t byte)
{
    return is_signed ? (uint32_t)(byte ^ SIGN_BIT) - SIGN_BIT : byte;
}

/* Up to WORD bytes that lie `step` apart, and then zeros. */
MATH_FUNCTION uint32_t gather_word(const uint8_t *from, int64_t step, int64_t count, uint32_t flips)
{
    uint32_t word = 0;
    for (int64_t i = 0; i < least(count, WORD); i++)
        word |= (uint32_t)(uint8_t)(from[i * step] ^ flips) << 8 * i;
    return word;
}

/* Packing. */

MATH_FUNCTION vuint pack_word(bool is_signed, vuint words, vbytes *to, vuint sum)
{
    *to = byte_weights(is_signed, words);
    return add_byte_dots(is_signed, sum, *to, byte_activations(is_signed, v_splat_bits(ONES)));
}

/* Packs whole quads of columns whose terms are neighbours, and returns the number of terms. */
MATH_FUNCTION int64_t pack_columns(bool is_signed, struct pass *pass, struct lane_rows lanes,
                                   int64_t v)
{
    /* A tile prefetches a line for each quad of its terms, so a few tiles cover too little. */
    const bool prefetches = pass->rows < BYTE_ROWS * PANEL * QUAD_BYTES / CACHE_LINE / 2;
    const vuint flips = v_splat_bits(pass->flips);
    const int64_t quads = pass->terms / QUAD_BYTES;
    vuint sums[2] = {pass->sums[v], v_splat_bits(0U)};
    for (int64_t number = 0; number < quads; number++) {
        if (prefetches)
            prefetch_lanes(lanes.first + PANEL * lanes.stride + number * QUAD_BYTES, lanes.stride,
                           number);
        const struct quads words = load_lane_quads(lanes, number * QUAD_BYTES);
        UNROLLED
        for (int i = 0; i < QUAD_WORDS; i++)
            sums[i % 2] = pack_word(is_signed, (vuint)words.terms[i] ^ flips,
                                    &pass->packed[number * QUAD_WORDS + i][v], sums[i % 2]);
    }
    pass->sums[v] = sums[0] + sums[1];
    return quads * QUAD_BYTES;
}

/* Likewise for whole words of LANES columns that are neighbours themselves. */
MATH_FUNCTION int64_t pack_rows(bool is_signed, struct pass *pass, const uint8_t *b, int64_t v)
{
    const int64_t along = pass->layout->b.along, words = pass->terms / WORD;
    const vuint flips = v_splat_bits(pass->flips);
    vuint sum = pass->sums[v];
    for (int64_t word = 0; word < words; word++, b += WORD * along)
        sum = pack_word(is_signed,
                        (v_load_bytes(b) | v_load_bytes(b + along) << 8 |
                         v_load_bytes(b + 2 * along) << 16 | v_load_bytes(b + 3 * along) << 24) ^
                            flips,
                        &pass->packed[word][v], sum);
    pass->sums[v] = sum;
    return words * WORD;
}

/* Lanes past the last column hold anything, and terms past the last are zeros. */
MATH_FUNCTION void pack_panel(bool is_signed, struct pass *pass)
{
    const int64_t along = pass->layout->b.along, across = pass->layout->b.across;
    for (int64_t v = 0; v * LANES < pass->width; v++) {
        const uint8_t *b = pass->b + v * LANES * across + pass->first_term * along;
        const int64_t lanes = least(pass->width - v * LANES, LANES);
        int64_t term = 0;
        if (along == 1)
            term = pack_columns(is_signed, pass, (struct lane_rows){(const char *)b, across, lanes},
                                v);
        else if (across == 1 && lanes == LANES)
            term = pack_rows(is_signed, pass, b, v);
        for (; term < pass->terms; term += WORD) {
            vuint words = v_splat_bits(0U);
            for (int64_t lane = 0; lane < lanes; lane++)
                words[lane] = gather_word(b + lane * across + term * along, along,
                                          pass->terms - term, pass->flips);
            pass->sums[v] =
                pack_word(is_signed, words, &pass->packed[term / WORD][v], pass->sums[v]);
        }
    }
}

/* Tiles. */

MATH_FUNCTION void add_word(bool is_signed, int rows, const vbytes *weights, const uint8_t **a,
                            int64_t term, int64_t count, vuint sums[][BYTE_VECTORS])
{
    UNROLLED
    for (int row = 0; row < rows; row++) {
        uint32_t word;
        if (count == WORD)
            memcpy(&word, a[row] + term, WORD);
        else
            word = gather_word(a[row] + term, 1, count, 0);
        const vbytes activations = byte_activations(is_signed, v_splat_bits(word));
        UNROLLED
        for (int v = 0; v < BYTE_VECTORS; v++)
            sums[row][v] = add_byte_dots(is_signed, sums[row][v], weights[v], activations);
    }
}

/* Leaves the sums of ab in the pass's tile. */
MATH_FUNCTION void multiply_tile(bool is_signed, int rows, struct pass *pass, int64_t first_row)
{
    vuint sums[BYTE_ROWS][BYTE_VECTORS];
    const uint8_t *a[BYTE_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++) {
        a[row] = pass->a + (first_row + row) * pass->layout->a.across + pass->first_term;
        HIDE_ORIGIN(a[row]);
        UNROLLED
        for (int v = 0; v < BYTE_VECTORS; v++)
            sums[row][v] = v_splat_bits(0U);
    }
    const int64_t whole = pass->terms / WORD * WORD;
    const int64_t step = pass->ahead.left > 0 ? pass->ahead.step : 0;
    uintptr_t ahead = pass->ahead.next;
    const vbytes *weights = *pass->packed;
    for (int64_t term = 0; term < whole; term += WORD, weights += BYTE_VECTORS) {
        if (term % QUAD_BYTES == 0) {
            __builtin_prefetch((const void *)ahead, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
            ahead += (uintptr_t)step;
        }
        add_word(is_signed, rows, weights, a, term, WORD, sums);
    }
    UNROLLED
    for (int row = 0; row < rows; row++) {
        UNROLLED
        for (int v = 0; v < BYTE_VECTORS; v++)
            pass->tile[row][v] = sums[row][v];
    }
    pass->ahead.next = ahead;
    pass->ahead.left -= whole / QUAD_BYTES;
    for (int row = 0; whole < pass->terms && row < rows; row++)
        add_word(is_signed, 1, weights, &a[row], whole, pass->terms - whole, &pass->tile[row]);
}

/* Adds the tile to the sums of the passes before. The last pass also finishes the results. */
MATH_FUNCTION void store_tile(bool is_signed, bool is_whole, const struct pass *pass,
                              int64_t first_row, int64_t rows)
{
    const struct byte_product_layout *layout = pass->layout;
    const bool continues = pass->first_term > 0, has_zeros = pass->has_zeros;
    const bool is_last = pass->first_term + pass->terms == layout->depth;
    const bool scales = is_last && layout->has_scales;
    const int64_t width = is_whole ? PANEL : pass->width, columns = layout->columns;
    const int64_t zeros_across = layout->a.zeros_across;
    float *out = pass->out + first_row * columns;
    vuint excess[BYTE_VECTORS] = {{0}};
    for (int64_t row = first_row; row < first_row + rows; row++, out += columns) {
        if (row == first_row || zeros_across != 0) {
            const uint32_t zero = value_of_byte(is_signed, pass->a_zeros[row * zeros_across]);
            UNROLLED
            for (int v = 0; v < BYTE_VECTORS; v++)
                excess[v] = pass->sums[v] * (is_last ? zero : 0);
        }
        UNROLLED
        for (int64_t v = 0; v < BYTE_VECTORS; v++) {
            const int64_t count = width - v * LANES;
            if (count <= 0)
                continue;
            vuint sum = pass->tile[row - first_row][v] - excess[v];
            if (continues)
                sum += v_bits(load_up_to(out + v * LANES, count, 0));
            if (is_last && has_zeros)
                sum -= pass->zeros[v] * pass->row_sums[row];
            store_up_to(out + v * LANES,
                        scales ? v_to_float(v_signed(sum)) * pass->scales[v] + pass->biases[v]
                               : v_from_bits(sum),
                        count);
            __builtin_prefetch(out + BYTE_ROWS * columns + v * LANES, 1);
        }
    }
}

MATH_FUNCTION void run_tiles(bool is_signed, struct pass *pass)
{
    for (int64_t row = 0, rows; row < pass->rows; row += rows) {
        rows = pass->rows - row >= BYTE_ROWS ? BYTE_ROWS : least(pass->rows - row, 2);
        if (rows == BYTE_ROWS)
            multiply_tile(is_signed, BYTE_ROWS, pass, row);
        else if (rows == 2)
            multiply_tile(is_signed, 2, pass, row);
        else
            multiply_tile(is_signed, 1, pass, row);
        if (pass->width == PANEL)
            store_tile(is_signed, true, pass, row, rows);
        else
            store_tile(is_signed, false, pass, row, rows);
    }
}

/* Panels. */

MATH_FUNCTION void sum_rows(bool is_signed, struct pass *pass)
{
    const struct byte_product_layout *layout = pass->layout;
    for (int64_t row = 0; row < pass->rows; row++) {
        const uint8_t *a = pass->a + row * layout->a.across;
        vuint sums = v_splat_bits(0U), words;
        int64_t term = 0;
        for (; term + (int64_t)sizeof words <= layout->depth; term += (int64_t)sizeof words) {
            memcpy(&words, a + term, sizeof words);
            sums = add_byte_dots(is_signed, sums, byte_weights(is_signed, v_splat_bits(ONES)),
                                 byte_activations(is_signed, words));
        }
        uint32_t sum = 0;
        for (; term < layout->depth; term++)
            sum += value_of_byte(is_signed, a[term]);
        for (int lane = 0; lane < LANES; lane++)
            sum += sums[lane];
        const uint32_t zero = value_of_byte(is_signed, pass->a_zeros[row * layout->a.zeros_across]);
        pass->row_sums[row] = sum - zero * (uint32_t)layout->depth;
    }
    pass->has_row_sums = true;
}

MATH_FUNCTION void load_per_column(const float *from, struct column_steps steps, int64_t matrix,
                                   int64_t column, int64_t width, vfloat *to)
{
    from += matrix * steps.next + column * steps.across;
    for (int64_t v = 0; v * LANES < width; v++)
        to[v] = steps.across ? load_up_to(from + v * LANES, width - v * LANES, 0) : v_splat(*from);
}

MATH_FUNCTION const uint8_t *bytes_of(const struct command *command, int which, int64_t place)
{
    return (const uint8_t *)input_of(command, which) + place;
}

MATH_FUNCTION void begin_panel(bool is_signed, const struct command *command, int64_t matrix,
                               int64_t column, struct pass *pass)
{
    const struct byte_product_layout *layout = pass->layout;
    const struct byte_factor *b = &layout->b;
    pass->b = bytes_of(command, BYTES_B, matrix * b->next + column * b->across);
    const uint8_t *zeros =
        bytes_of(command, BYTES_B_ZEROS, matrix * b->zeros_next + column * b->zeros_across);
    uint32_t values[PANEL] = {0}, any = 0;
    for (int64_t i = 0; i < pass->width; i++)
        any |= values[i] = value_of_byte(weights_are_signed(is_signed),
                                         (uint8_t)(zeros[i * b->zeros_across] ^ pass->flips));
    memcpy(pass->zeros, values, sizeof values);
    pass->has_zeros = any != 0;
    if (pass->has_zeros && !pass->has_row_sums)
        sum_rows(is_signed, pass);
    for (int v = 0; v < BYTE_VECTORS; v++) {
        pass->sums[v] = v_splat_bits(0U);
        pass->biases[v] = v_splat(-0.0f); /* which changes no sum */
    }
    if (layout->has_scales)
        load_per_column(input_of(command, BYTES_SCALES), layout->scales, matrix, column,
                        pass->width, pass->scales);
    if (layout->has_biases)
        load_per_column(input_of(command, BYTES_BIASES), layout->biases, matrix, column,
                        pass->width, pass->biases);
    if (pass->width < PANEL)
        memset(pass->packed, 0,
               (size_t)divide_up(least(layout->depth, PASS_TERMS), WORD) * sizeof *pass->packed);
}

/* The next panel is a line of each of b's rows, or else whole columns. */
static struct lookahead look_ahead(const struct pass *pass, bool is_last)
{
    const struct byte_factor *b = &pass->layout->b;
    const uintptr_t next = (uintptr_t)pass->b + (is_last ? 0 : (uintptr_t)(PANEL * b->across));
    if (b->along == 1)
        return (struct lookahead){next, CACHE_LINE, is_last ? 0 : PANEL * b->across / CACHE_LINE};
    return (struct lookahead){next, b->along, is_last ? 0 : pass->layout->depth};
}

MATH_FUNCTION void multiply_piece(bool is_signed, const struct command *command,
                                  const struct byte_piece *piece)
{
    const struct byte_product_layout *layout = &command->bytes;
    const struct byte_factor *a = &layout->a;
    const int64_t matrix = piece->matrix, row = piece->first_row;
    const int64_t end = piece->first_column + piece->columns;
    struct pass pass;
    pass.layout = layout;
    pass.a = bytes_of(command, BYTES_A, matrix * a->next + row * a->across);
    pass.a_zeros = bytes_of(command, BYTES_A_ZEROS, matrix * a->zeros_next + row * a->zeros_across);
    pass.rows = piece->rows;
    pass.flips = (layout->b.is_signed != 0) == weights_are_signed(is_signed) ? 0 : 0x80808080U;
    pass.has_row_sums = false;
    for (int64_t column = piece->first_column; column < end; column += PANEL) {
        pass.width = least(end - column, PANEL);
        pass.out = (float *)command->out + (matrix * layout->rows + row) * layout->columns + column;
        begin_panel(is_signed, command, matrix, column, &pass);
        pass.ahead = look_ahead(&pass, column + PANEL >= end);
        for (pass.first_term = 0; pass.first_term < layout->depth; pass.first_term += PASS_TERMS) {
            pass.terms = least(layout->depth - pass.first_term, PASS_TERMS);
            pack_panel(is_signed, &pass);
            run_tiles(is_signed, &pass);
        }
    }
}

static void multiply(const struct command *command, const struct byte_piece *piece)
{
    if (command->bytes.a.is_signed)
        multiply_piece(true, command, piece);
    else
        multiply_piece(false, command, piece);
}

const struct byte_kernels BYTES = {multiply, PANEL};
