/* An INTEGER_PRODUCT on a CPU device. A lane is a column, and up to STORED_ROWS rows share each
 * weight that it loads. A dialect provides v_dot4(a, b, sum), which adds the products of the four
 * signed bytes in each lane. */
#ifdef BUILD_integer_matmul_tasks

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

MATH_FUNCTION void finish_tile(struct stored_product_layout layout, struct stored_tile tile,
                               int64_t first_row, const GLOBAL float *operand, GLOBAL float *out)
{
    for (int64_t row = first_row; row < first_row + tile.rows; row++) {
        const int64_t element = row * layout.columns + tile.column;
        const vfloat sums = load_up_to(out + element, tile.width, 0.0f);
        store_up_to(
            out + element,
            finish_sums(layout.epilogue, operand, sums, element, row, tile.column, tile.width),
            tile.width);
    }
}

MATH_FUNCTION void integer_product_task(struct stored_product_layout layout, int64_t number,
                                        const GLOBAL float *a, const GLOBAL float *stored,
                                        const GLOBAL float *operand, GLOBAL float *out)
{
    const int64_t first = number * STORED_COLUMNS,
                  end = lesser(first + STORED_COLUMNS, layout.columns);
    struct stored_tile tile;
    tile.stored = stored;
    for (int64_t first_row = 0; first_row < layout.rows; first_row += STORED_ROWS) {
        tile.a = a + first_row * layout.a_stride;
        tile.rows = (int)lesser(layout.rows - first_row, STORED_ROWS);
        for (tile.column = first; tile.column < end; tile.column += LANES) {
            tile.width = (int)lesser(end - tile.column, LANES);
            vfloat sums[STORED_ROWS];
            UNROLLED
            for (int row = 0; row < STORED_ROWS; row++)
                sums[row] = v_splat(0.0f);
            multiply_integers(layout, tile, sums);
            UNROLLED
            for (int row = 0; row < STORED_ROWS; row++)
                if (row < tile.rows)
                    store_up_to(out + (first_row + row) * layout.columns + tile.column, sums[row],
                                tile.width);
            if (has_epilogue(layout.epilogue))
                finish_tile(layout, tile, first_row, operand, out);
        }
    }
}

KERNEL(integer_matmul_tasks, stored_product_layout, 3)
{
    EACH_OWN_TASK (number)
        integer_product_task(LAYOUT(stored_product_layout), number, IN(0), IN(1), IN(2), out);
}

#endif
