/* A tile of a matrix product on a CPU device, where a work-item has a core to itself.
 *
 * For each block of the depth, the factors are packed into panels of 8 lines, a vector for each
 * term. A line is a row of a, or a column of b. The panels of a stay in the second-level cache, and
 * those of one micro-tile's columns in the first. */
#ifdef BUILD_product_cores

enum {
    ROW_PANELS = CORE_TILE_ROWS / LANES,
    NARROW_PANELS = CORE_MICRO_COLUMNS / LANES,
    /* A row-major b is packed this many columns at a time, to use whole cache lines. */
    BAND_COLUMNS = 4 * CORE_MICRO_COLUMNS,
    LAG = 32
};

typedef float8 panel[PRODUCT_BLOCK];

/* The micro-tile: the sums that stay in registers. A core with vectors of 16 floats also has twice
 * as many registers. */
#ifdef WIDE_VECTORS
enum { MICRO_ROWS = 2 * CORE_MICRO_ROWS, MICRO_PANELS = 2 * NARROW_PANELS };
typedef float16 accumulator;
#define load_terms(columns, j, term) \
    (float16)((columns)[2 * (j)][term], (columns)[2 * (j) + 1][term])
#define sums_of_panel(sums, j) ((j) % 2 ? (sums)[(j) / 2].hi : (sums)[(j) / 2].lo)
#define accumulate(a, b, c) fma((float16)(a), b, c)
#else
enum { MICRO_ROWS = CORE_MICRO_ROWS, MICRO_PANELS = NARROW_PANELS };
typedef float8 accumulator;
#define load_terms(columns, j, term) (columns)[j][term]
#define sums_of_panel(sums, j) (sums)[j]
#define accumulate v_fma
#endif
enum { MICRO_VECTORS = 2, MICRO_COLUMNS = MICRO_PANELS * LANES };

/* Transposes the 4 by 4 matrix in each half of the vectors. */
MATH_FUNCTION void transpose_halves(const float8 *x, float8 *to)
{
    float8 low[2], high[2];
    UNROLLED
    for (int i = 0; i < 2; i++) {
        float8 p = x[2 * i], q = x[2 * i + 1];
        low[i] = (float8)(p.s0, q.s0, p.s1, q.s1, p.s4, q.s4, p.s5, q.s5);
        high[i] = (float8)(p.s2, q.s2, p.s3, q.s3, p.s6, q.s6, p.s7, q.s7);
    }
    to[0] = (float8)(low[0].s01, low[1].s01, low[0].s45, low[1].s45);
    to[1] = (float8)(low[0].s23, low[1].s23, low[0].s67, low[1].s67);
    to[2] = (float8)(high[0].s01, high[1].s01, high[0].s45, high[1].s45);
    to[3] = (float8)(high[0].s23, high[1].s23, high[0].s67, high[1].s67);
}

/* Packs four terms of 8 lines whose terms are contiguous. The last line is repeated in place of
 * those that do not exist. */
MATH_FUNCTION void load_four_terms(const global float *from, long across, int lines, float8 *to)
{
    float8 x[4];
    UNROLLED
    for (int i = 0; i < 4; i++)
        x[i] = (float8)(vload4(0, from + min(i, lines - 1) * across),
                        vload4(0, from + min(i + 4, lines - 1) * across));
    transpose_halves(x, to);
}

MATH_FUNCTION void pack_along(const global float *from, long across, int lines, int terms,
                              float8 *to)
{
    long term = 0;
    for (; term + 4 <= terms; term += 4)
        load_four_terms(from + term, across, lines, to + term);
    for (; term < terms; term++) {
        UNROLLED
        for (int i = 0; i < LANES; i++)
            ((float *)(to + term))[i] = from[min(i, lines - 1) * across + term];
    }
}

MATH_RARE_FUNCTION void pack(const global float *from, long along, long across, int lines,
                             int terms, panel *to)
{
    if (along == 1) {
        for (int line = 0; line < lines; line += LANES)
            pack_along(from + line * across, across, lines - line, terms, to[line / LANES]);
        return;
    }
    int whole = lines / LANES;
    for (int term = 0; term < terms; term++, from += along) {
        for (int i = 0; i < whole; i++)
            to[i][term] = vload8(i, from);
        if (lines % LANES)
            to[whole][term] = v_load_first(from + whole * LANES, lines % LANES, 0.0f);
    }
}

typedef accumulator micro_tile[MICRO_ROWS][MICRO_VECTORS];

/* The micro-kernel. `rows` points at the micro-tile's first row, which is a lane of a panel. */
MATH_FUNCTION void multiply_micro_tile(const float *rows, const panel *columns, int terms,
                                       micro_tile sums)
{
    UNROLLED
    for (int i = 0; i < MICRO_ROWS * MICRO_VECTORS; i++)
        sums[i / MICRO_VECTORS][i % MICRO_VECTORS] = 0.0f;
#pragma unroll 4
    for (long term = 0; term < terms; term++) {
        UNROLLED
        for (int i = 0; i < MICRO_ROWS; i++) {
            UNROLLED
            for (int j = 0; j < MICRO_VECTORS; j++)
                sums[i][j] =
                    accumulate(rows[term * LANES + i], load_terms(columns, j, term), sums[i][j]);
        }
    }
}

MATH_RARE_FUNCTION void store_each(global float *to, long stride, int count, bool adds, float8 x)
{
    float lanes[LANES];
    v_store(lanes, x);
    for (int i = 0; i < min(count, LANES); i++)
        to[i * stride] = adds ? to[i * stride] + lanes[i] : lanes[i];
}

MATH_FUNCTION void store_vector(global float *to, long stride, int count, bool adds, float8 x)
{
    if (count >= LANES && stride == 1)
        v_store(to, adds ? v_load(to) + x : x);
    else if (count > 0)
        store_each(to, stride, count, adds, x);
}

/* One block of a tile's depth, with the rows of a already packed. */
struct block {
    const panel *rows;
    const global float *b;
    long along, across;
    global float *out;
    long row_stride, column_stride;
    int row_count, terms;
    bool adds;
};

MATH_FUNCTION void multiply_band(struct block block, int first, int width, panel *columns)
{
    pack(block.b + first * block.across, block.along, block.across, width, block.terms, columns);
    /* Unused panels are cleared, since stale numbers could be subnormal, and slow. */
    for (int spare = (width + LANES - 1) / LANES; spare % MICRO_PANELS; spare++)
        for (int term = 0; term < block.terms; term++)
            columns[spare][term] = 0.0f;

    for (int column = 0; column < width; column += MICRO_COLUMNS) {
        for (int row = 0; row < block.row_count; row += MICRO_ROWS) {
            micro_tile sums;
            multiply_micro_tile((const float *)block.rows[row / LANES] + row % LANES,
                                columns + column / LANES, block.terms, sums);
            global float *out =
                block.out + row * block.row_stride + (first + column) * block.column_stride;
            UNROLLED
            for (int i = 0; i < MICRO_ROWS; i++) {
                UNROLLED
                for (int j = 0; j < MICRO_PANELS; j++)
                    store_vector(out + i * block.row_stride + j * LANES * block.column_stride,
                                 block.column_stride,
                                 row + i < block.row_count ? width - column - j * LANES : 0,
                                 block.adds, sums_of_panel(sums[i], j));
            }
        }
    }
}

/* Multiplies a single row by `vectors` * 8 columns of a row-major b. Each element of b is used
 * once, so b is not worth packing. */
MATH_FUNCTION void sum_row_across(struct block block, int vectors, float8 *sums)
{
    const float8 *x = *block.rows;
    const global float *b = block.b;
    for (int i = 0; i < vectors; i++)
        sums[i] = 0.0f;
    int term = 0;
    for (; term + 4 <= block.terms; term += 4, b += 4 * block.along) {
        float4 four = (float4)(x[term].s0, x[term + 1].s0, x[term + 2].s0, x[term + 3].s0);
        for (long i = 0; i < vectors; i++) {
            float8 sum = v_fma(four.s0, vload8(i, b), sums[i]);
            sum = v_fma(four.s1, vload8(i, b + block.along), sum);
            sum = v_fma(four.s2, vload8(i, b + 2 * block.along), sum);
            sums[i] = v_fma(four.s3, vload8(i, b + 3 * block.along), sum);
        }
    }
    for (; term < block.terms; term++, b += block.along)
        for (long i = 0; i < vectors; i++)
            sums[i] = v_fma(x[term].s0, vload8(i, b), sums[i]);
}

/* The same for a column-major b, whose depth must be a multiple of 4. The second panel lags by LAG
 * terms, or columns that are a power of two apart would crowd into one set of the cache. */
MATH_FUNCTION void sum_row_along(struct block block, int vectors, float8 *sums)
{
    const float8 *x = *block.rows;
    for (int first = 0; first < vectors; first += NARROW_PANELS) {
        float8 sum[NARROW_PANELS] = {0.0f, 0.0f};
        for (long lead = 0; lead < block.terms + LAG; lead += 4) {
            UNROLLED
            for (int j = 0; j < NARROW_PANELS; j++) {
                long term = lead - j * LAG;
                if (term < 0 || term >= block.terms)
                    continue;
                float8 y[4];
                load_four_terms(block.b + (first + j) * LANES * block.across + term, block.across,
                                LANES, y);
                UNROLLED
                for (int k = 0; k < 4; k++)
                    sum[j] = v_fma(x[term + k].s0, y[k], sum[j]);
            }
        }
        UNROLLED
        for (int j = 0; j < NARROW_PANELS; j++)
            sums[first + j] = sum[j];
    }
}

/* Multiplies a tile of one row without packing b. Returns how many columns are done. */
MATH_FUNCTION int multiply_row(struct block block, int columns, float8 *sums)
{
    int vectors = columns / CORE_MICRO_COLUMNS * NARROW_PANELS;
    if (block.along == 1 && block.terms % 4)
        return 0;
    if (block.along == 1)
        sum_row_along(block, vectors, sums);
    else
        sum_row_across(block, vectors, sums);
    for (int i = 0; i < vectors; i++)
        store_vector(block.out + i * LANES * block.column_stride, block.column_stride, LANES,
                     block.adds, sums[i]);
    return vectors * LANES;
}

/* Runs the epilogue over a complete tile, which is still in the cache, along the result's rows. */
MATH_RARE_FUNCTION void finish_tile(struct product_pass pass, struct tile tile,
                                    const global float *operand, global float *out)
{
    const bool turns = pass.is_transposed;
    const int rows = turns ? tile.columns : tile.rows, columns = turns ? tile.rows : tile.columns;
    const long first_row = turns ? tile.column : tile.row;
    const long first_column = turns ? tile.row : tile.column;
    for (int row = 0; row < rows; row++) {
        const long start = tile.out + row * (turns ? pass.column_stride : pass.row_stride);
        for (int column = 0; column < columns; column += LANES) {
            const int count = columns - column;
            const float8 sums = load_up_to(out + start + column, count, 0.0f);
            store_up_to(out + start + column,
                        finish_sums(pass.epilogue, operand, sums, start + column, first_row + row,
                                    first_column + column, count),
                        count);
        }
    }
}

MATH_RARE_FUNCTION void multiply_on_core(struct product_layout layout, struct product_pass pass,
                                         long group, const global float *a, const global float *b,
                                         const global float *operand, global float *out)
{
    struct tile tile = tile_at(layout, pass, group);
    panel rows[ROW_PANELS], columns[BAND_COLUMNS / LANES];
    int band = layout.b.along == 1 ? MICRO_COLUMNS : BAND_COLUMNS;
    for (int term = 0; term < tile.terms; term += PRODUCT_BLOCK) {
        struct block block = {.rows = rows,
                              .b = b + tile.b + term * layout.b.along,
                              .along = layout.b.along,
                              .across = layout.b.across,
                              .out = out + tile.out,
                              .row_stride = pass.row_stride,
                              .column_stride = pass.column_stride,
                              .row_count = tile.rows,
                              .terms = min(tile.terms - term, (int)PRODUCT_BLOCK),
                              .adds = tile.adds || term > 0};
        pack(a + tile.a + term * layout.a.along, layout.a.along, layout.a.across, tile.rows,
             block.terms, rows);
        int column = tile.rows == 1 ? multiply_row(block, tile.columns, *columns) : 0;
        for (; column < tile.columns; column += band)
            multiply_band(block, column, min(tile.columns - column, band), columns);
    }
    if (has_epilogue(pass.epilogue))
        finish_tile(pass, tile, operand, out);
}

#endif
