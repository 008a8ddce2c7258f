/* A tile of a product on a CPU device, where a work-item has a core to itself.
 *
 * Block by block, the factors are copied into panels: a vector of 8 lines for each term. The
 * tile's rows stay in the second-level cache, and a strip of its columns in the first. */
#ifdef BUILD_product_cores

enum { ROW_PANELS = CORE_TILE_ROWS / LANES, STRIP_PANELS = CORE_STRIP_COLUMNS / LANES };

typedef float8 panel[PRODUCT_BLOCK];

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
MATH_FUNCTION void pack_along(const global float *from, long across, int lines, int terms,
                              float8 *to)
{
    const global float *line[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        line[i] = from + min(i, lines - 1) * across;
    long term = 0;
    for (; term + 4 <= terms; term += 4) {
        float8 x[4];
        UNROLLED
        for (int i = 0; i < 4; i++)
            x[i] = (float8)(vload4(0, line[i] + term), vload4(0, line[i + 4] + term));
        transpose_halves(x, to + term);
    }
    for (; term < terms; term++)
        to[term] = (float8)(line[0][term], line[1][term], line[2][term], line[3][term],
                            line[4][term], line[5][term], line[6][term], line[7][term]);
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

typedef float8 strip_sums[CORE_STRIP_ROWS][STRIP_PANELS];

/* `rows` points at a lane of a panel. */
MATH_FUNCTION void multiply_strip(const float *rows, const panel *columns, int terms,
                                  strip_sums sums)
{
    UNROLLED
    for (int i = 0; i < CORE_STRIP_ROWS * STRIP_PANELS; i++)
        sums[i / STRIP_PANELS][i % STRIP_PANELS] = 0.0f;
#pragma unroll 4
    for (long term = 0; term < terms; term++) {
        UNROLLED
        for (int i = 0; i < CORE_STRIP_ROWS; i++) {
            UNROLLED
            for (int j = 0; j < STRIP_PANELS; j++)
                sums[i][j] = v_fma(rows[term * LANES + i], columns[j][term], sums[i][j]);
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

MATH_FUNCTION void store_strip(global float *out, struct product_pass pass, int rows, int columns,
                               bool adds, strip_sums sums)
{
    UNROLLED
    for (int i = 0; i < CORE_STRIP_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < STRIP_PANELS; j++) {
            global float *to = out + i * pass.row_stride + j * LANES * pass.column_stride;
            int count = i < rows ? columns - j * LANES : 0;
            if (count >= LANES && pass.column_stride == 1)
                v_store(to, adds ? v_load(to) + sums[i][j] : sums[i][j]);
            else if (count > 0)
                store_each(to, pass.column_stride, count, adds, sums[i][j]);
        }
    }
}

MATH_RARE_FUNCTION void multiply_on_core(struct product_layout layout, struct product_pass pass,
                                         long group, const global float *a, const global float *b,
                                         global float *out)
{
    struct tile tile = tile_at(layout, pass, group);
    panel rows[ROW_PANELS], columns[STRIP_PANELS];
    for (int term = 0; term < tile.terms; term += PRODUCT_BLOCK) {
        int terms = min(tile.terms - term, (int)PRODUCT_BLOCK);
        pack(a + tile.a + term * layout.a.along, layout.a.along, layout.a.across, tile.rows, terms,
             rows);
        for (int column = 0; column < tile.columns; column += CORE_STRIP_COLUMNS) {
            int width = min(tile.columns - column, (int)CORE_STRIP_COLUMNS);
            pack(b + tile.b + term * layout.b.along + column * layout.b.across, layout.b.along,
                 layout.b.across, width, terms, columns);
            /* Stale numbers could be subnormal, and slow. */
            for (int i = 0; width <= LANES && i < terms; i++)
                columns[1][i] = 0.0f;
            for (int row = 0; row < tile.rows; row += CORE_STRIP_ROWS) {
                strip_sums sums;
                multiply_strip((const float *)rows[row / LANES] + row % LANES, columns, terms,
                               sums);
                store_strip(out + tile.out + row * pass.row_stride + column * pass.column_stride,
                            pass, tile.rows - row, width, tile.adds || term > 0, sums);
            }
        }
    }
}

#endif
