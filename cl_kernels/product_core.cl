/* A tile of a product on a CPU device, where a work-item has a core to itself.
 *
 * Block by block, the factors are copied into panels: a vector of 8 lines for each term. The
 * tile's rows stay in the second-level cache, and a strip of its columns in the first. */
#ifdef BUILD_product_cores

enum {
    ROW_PANELS = CORE_TILE_ROWS / LANES,
    STRIP_PANELS = CORE_STRIP_COLUMNS / LANES,
    /* Where each term's columns lie far from the next's, one visit to them serves this many. */
    BAND_COLUMNS = 4 * CORE_STRIP_COLUMNS,
    LAG = 32
};

typedef float8 panel[PRODUCT_BLOCK];

/* The sums that stay in registers. A core with vectors of 16 has twice as many of those too. */
#ifdef WIDE_VECTORS
enum { HELD_ROWS = 2 * CORE_STRIP_ROWS, HELD_PANELS = 2 * STRIP_PANELS };
typedef float16 held;
#define held_terms(columns, j, term) \
    (float16)((columns)[2 * (j)][term], (columns)[2 * (j) + 1][term])
#define held_panel(sums, j) ((j) % 2 ? (sums)[(j) / 2].hi : (sums)[(j) / 2].lo)
#define held_fma(a, b, c) fma((float16)(a), b, c)
#else
enum { HELD_ROWS = CORE_STRIP_ROWS, HELD_PANELS = STRIP_PANELS };
typedef float8 held;
#define held_terms(columns, j, term) (columns)[j][term]
#define held_panel(sums, j) (sums)[j]
#define held_fma v_fma
#endif
enum { HELD_VECTORS = 2, HELD_COLUMNS = HELD_PANELS * LANES };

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

/* Each line's terms are neighbours. The last line stands in for those that do not exist. */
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

typedef held strip_sums[HELD_ROWS][HELD_VECTORS];

/* `rows` points at a lane of a panel. */
MATH_FUNCTION void multiply_strip(const float *rows, const panel *columns, int terms,
                                  strip_sums sums)
{
    UNROLLED
    for (int i = 0; i < HELD_ROWS * HELD_VECTORS; i++)
        sums[i / HELD_VECTORS][i % HELD_VECTORS] = 0.0f;
#pragma unroll 4
    for (long term = 0; term < terms; term++) {
        UNROLLED
        for (int i = 0; i < HELD_ROWS; i++) {
            UNROLLED
            for (int j = 0; j < HELD_VECTORS; j++)
                sums[i][j] =
                    held_fma(rows[term * LANES + i], held_terms(columns, j, term), sums[i][j]);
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

/* One block of a tile. Its rows are in panels already. */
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
    /* Stale numbers could be subnormal, and slow. */
    for (int spare = (width + LANES - 1) / LANES; spare % HELD_PANELS; spare++)
        for (int term = 0; term < block.terms; term++)
            columns[spare][term] = 0.0f;

    for (int column = 0; column < width; column += HELD_COLUMNS) {
        for (int row = 0; row < block.row_count; row += HELD_ROWS) {
            strip_sums sums;
            multiply_strip((const float *)block.rows[row / LANES] + row % LANES,
                           columns + column / LANES, block.terms, sums);
            global float *out =
                block.out + row * block.row_stride + (first + column) * block.column_stride;
            UNROLLED
            for (int i = 0; i < HELD_ROWS; i++) {
                UNROLLED
                for (int j = 0; j < HELD_PANELS; j++)
                    store_vector(out + i * block.row_stride + j * LANES * block.column_stride,
                                 block.column_stride,
                                 row + i < block.row_count ? width - column - j * LANES : 0,
                                 block.adds, held_panel(sums[i], j));
            }
        }
    }
}

/* A lone row uses each element of b once, so b is not worth packing. These two compute the sums of
 * `vectors` * 8 columns, in whole strips. */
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

/* The terms come in whole fours. The second panel lags, or columns that are a power of two apart
 * would crowd into one set of the cache. */
MATH_FUNCTION void sum_row_along(struct block block, int vectors, float8 *sums)
{
    const float8 *x = *block.rows;
    for (int first = 0; first < vectors; first += STRIP_PANELS) {
        float8 sum[STRIP_PANELS] = {0.0f, 0.0f};
        for (long lead = 0; lead < block.terms + LAG; lead += 4) {
            UNROLLED
            for (int j = 0; j < STRIP_PANELS; j++) {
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
        for (int j = 0; j < STRIP_PANELS; j++)
            sums[first + j] = sum[j];
    }
}

/* Returns how many columns it has done. */
MATH_FUNCTION int multiply_row(struct block block, int columns, float8 *sums)
{
    int vectors = columns / CORE_STRIP_COLUMNS * STRIP_PANELS;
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

MATH_RARE_FUNCTION void multiply_on_core(struct product_layout layout, struct product_pass pass,
                                         long group, const global float *a, const global float *b,
                                         global float *out)
{
    struct tile tile = tile_at(layout, pass, group);
    panel rows[ROW_PANELS], columns[BAND_COLUMNS / LANES];
    int band = layout.b.along == 1 ? HELD_COLUMNS : BAND_COLUMNS;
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
}

#endif
