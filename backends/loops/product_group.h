/* A tile of a product on a GPU.
 *
 * The group is a grid GROUP_COLUMNS wide, in which a work-item keeps OWN_ROWS by OWN_COLUMNS sums
 * in registers. The factors pass through local memory in slabs of SLAB terms. There are two slabs
 * of each, so that one barrier a slab is enough. A finished block is added to the result in memory:
 * running totals would double the registers. */
#ifdef BUILD_product_groups

/* On a CPU, or with our own FMA, it cannot be fast, and unrolling only makes it slow to build. */
#if defined(ON_HOST) || defined(SOFTWARE_FMA)
#undef UNROLLED
#define UNROLLED _Pragma("nounroll")
#endif

enum {
    GROUP_ROWS = GROUP_SIZE / GROUP_COLUMNS,
    TILE_ROWS = GROUP_ROWS * OWN_ROWS,
    TILE_COLUMNS = GROUP_COLUMNS * OWN_COLUMNS,
    /* A work-item's rows and columns come in runs, each of which is one load from a slab. */
    RUN = 4,
    ROW_RUN = OWN_ROWS < RUN ? OWN_ROWS : RUN,
    /* A slab holds each term's lines together. The gap puts a line's terms in different banks. */
    A_PITCH = TILE_ROWS + RUN,
    B_PITCH = TILE_COLUMNS + RUN,
    A_SHARE = TILE_ROWS * SLAB / GROUP_SIZE,
    B_SHARE = TILE_COLUMNS * SLAB / GROUP_SIZE
};

struct slabs {
    float b[2][SLAB * B_PITCH], a[2][SLAB * A_PITCH];
};

/* A work-item's share of each slab of one factor. */
struct share {
    const GLOBAL float *from;
    int64_t stride;
    int place, place_stride; /* in the slab */
    int count, last_count;   /* of the elements that exist, in a whole slab and in a short one */
};

/* Neighbouring work-items take elements that are neighbours in memory. A slab has room for `width`
 * lines, of which `lines` exist. */
MATH_FUNCTION struct share share_of(const GLOBAL float *from, struct factor_layout factor, int slot,
                                    int width, int lines, int terms)
{
    bool runs_across = factor.along != 1 && width <= GROUP_SIZE;
    int line = runs_across ? slot % width : slot / SLAB;
    int term = runs_across ? slot / width : slot % SLAB;
    int line_step = runs_across ? 0 : GROUP_SIZE / SLAB;
    int term_step = runs_across ? GROUP_SIZE / width : 0;

    struct share share;
    share.from = from + line * factor.across + term * factor.along;
    share.stride = line_step * factor.across + term_step * factor.along;
    share.place = term * (width + RUN) + line;
    share.place_stride = term_step * (width + RUN) + line_step;
    share.count = share.last_count = 0;
    for (int i = 0; i < width * SLAB / GROUP_SIZE; i++, line += line_step, term += term_step) {
        share.count += line < lines;
        share.last_count += line < lines && term < terms % SLAB;
    }
    return share;
}

MATH_FUNCTION void fetch_share(struct share *share, int64_t along, int terms_left, float padding,
                               float *x, int size)
{
    int count = terms_left >= SLAB ? share->count : terms_left > 0 ? share->last_count : 0;
    const GLOBAL float *from = share->from;
    UNROLLED
    for (int i = 0; i < size; i++, from += share->stride)
        x[i] = i < count ? *from : padding;
    share->from += SLAB * along;
}

MATH_FUNCTION void place_share(const struct share *share, const float *x, int size,
                               LOCAL float *slab)
{
    UNROLLED
    for (int i = 0; i < size; i++)
        slab[share->place + i * share->place_stride] = x[i];
}

/* Where a work-item's rows and columns lie, counted from its first. */
MATH_FUNCTION int own_row(int i)
{
    return i / ROW_RUN * ROW_RUN * GROUP_ROWS + i % ROW_RUN;
}

MATH_FUNCTION int own_column(int j)
{
    return j / RUN * RUN * GROUP_COLUMNS + j % RUN;
}

MATH_FUNCTION void multiply_slabs(const LOCAL float *a, const LOCAL float *b,
                                  float sums[OWN_ROWS][OWN_COLUMNS])
{
    UNROLLED
    for (int term = 0; term < SLAB; term++) {
        float y[OWN_COLUMNS];
        UNROLLED
        for (int j = 0; j < OWN_COLUMNS; j++)
            y[j] = b[term * B_PITCH + own_column(j)];
        UNROLLED
        for (int i = 0; i < OWN_ROWS; i++) {
            float x = a[term * A_PITCH + own_row(i)];
            UNROLLED
            for (int j = 0; j < OWN_COLUMNS; j++)
                sums[i][j] = v_fma(x, y[j], sums[i][j]);
        }
    }
}

/* `count` is how many of the run exist, and may be any number. */
MATH_FUNCTION void store_run(GLOBAL float *to, int64_t stride, int count, bool is_aligned,
                             bool adds, const float *x)
{
    if (is_aligned && count >= RUN) {
        GLOBAL float4 *run = (GLOBAL float4 *)to;
        if (adds) {
            float4 old = *run;
            *run = make_float4(old.x + x[0], old.y + x[1], old.z + x[2], old.w + x[3]);
        } else {
            *run = make_float4(x[0], x[1], x[2], x[3]);
        }
        return;
    }
    UNROLLED
    for (int j = 0; j < RUN; j++) {
        if (j < count)
            to[j * stride] = adds ? to[j * stride] + x[j] : x[j];
    }
}

/* `rows` and `columns` count from the work-item's first to the tile's edge. */
MATH_FUNCTION void store_sums(GLOBAL float *out, struct product_pass pass, int rows, int columns,
                              bool adds, float sums[OWN_ROWS][OWN_COLUMNS])
{
    bool is_aligned = pass.column_stride == 1 && pass.row_stride % RUN == 0;
    UNROLLED
    for (int i = 0; i < OWN_ROWS; i++) {
        UNROLLED
        for (int j = 0; j < OWN_COLUMNS; j += RUN) {
            if (own_row(i) < rows)
                store_run(out + own_row(i) * pass.row_stride + own_column(j) * pass.column_stride,
                          pass.column_stride, columns - own_column(j), is_aligned, adds,
                          &sums[i][j]);
        }
    }
}

MATH_FUNCTION void clear_sums(float sums[OWN_ROWS][OWN_COLUMNS])
{
    UNROLLED
    for (int i = 0; i < OWN_ROWS * OWN_COLUMNS; i++)
        sums[i / OWN_COLUMNS][i % OWN_COLUMNS] = 0.0f;
}

/* The padding's product is -0, the one number that changes no sum. */
#define A_PADDING v_from_bits(0x80000000u)
#define B_PADDING 0.0f

MATH_FUNCTION void multiply_tile(struct product_layout layout, struct product_pass pass,
                                 int64_t group, int slot, LOCAL struct slabs *slabs,
                                 const GLOBAL float *a, const GLOBAL float *b, GLOBAL float *out)
{
    struct tile tile = tile_at(layout, pass, group);
    struct share of_a = share_of(a + tile.a, layout.a, slot, TILE_ROWS, tile.rows, tile.terms);
    struct share of_b =
        share_of(b + tile.b, layout.b, slot, TILE_COLUMNS, tile.columns, tile.terms);
    int row = slot / GROUP_COLUMNS * ROW_RUN, column = slot % GROUP_COLUMNS * RUN;
    int rows = tile.rows - row, columns = tile.columns - column;
    out += tile.out + row * pass.row_stride + column * pass.column_stride;

    float x[A_SHARE], y[B_SHARE], sums[OWN_ROWS][OWN_COLUMNS];
    fetch_share(&of_a, layout.a.along, tile.terms, A_PADDING, x, A_SHARE);
    fetch_share(&of_b, layout.b.along, tile.terms, B_PADDING, y, B_SHARE);
    for (int done = 0; done < tile.terms;) {
        clear_sums(sums);
        do {
            int side = done / SLAB % 2;
            place_share(&of_a, x, A_SHARE, slabs->a[side]);
            place_share(&of_b, y, B_SHARE, slabs->b[side]);
            group_barrier();
            done += SLAB;
            /* The next slab is on its way while this one is multiplied. */
            fetch_share(&of_a, layout.a.along, tile.terms - done, A_PADDING, x, A_SHARE);
            fetch_share(&of_b, layout.b.along, tile.terms - done, B_PADDING, y, B_SHARE);
            if (OWN_ROWS > 1 || rows > 0)
                multiply_slabs(slabs->a[side] + row, slabs->b[side] + column, sums);
        } while (done % PRODUCT_BLOCK != 0 && done < tile.terms);
        store_sums(out, pass, rows, columns, tile.adds || done > PRODUCT_BLOCK, sums);
    }
}

#endif
