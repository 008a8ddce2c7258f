/* A tile of a matrix product on a GPU, computed by one work-group.
 *
 * The group is a grid GROUP_COLUMNS wide, in which a work-item keeps THREAD_ROWS by THREAD_COLUMNS
 * sums in registers: the chains of the current PRODUCT_BLOCK, and the totals of the earlier ones.
 *
 * The loop is a pipeline. While one term is multiplied, the next is read from local memory, and the
 * next panel is on its way from global memory. Panels are double-buffered, so one barrier a panel
 * is enough. */
#ifdef BUILD_product_groups

enum {
    ROW_RUN = THREAD_ROWS < RUN ? THREAD_ROWS : RUN,
    /* Work-items alternate between two rows of the grid. Half a warp then reads 128 neighbouring
     * bytes of b and two runs of a, which local memory serves in one access each. */
    PAIRED_ROWS = THREAD_ROWS > 1 && GROUP_ROWS > 1 ? 2 : 1,
    A_FLOATS = A_WIDTH * PANEL_DEPTH + PANEL_PADDING,
    SIDE_FLOATS = A_FLOATS + B_WIDTH * PANEL_DEPTH + PANEL_PADDING
};

/* Two sides, each a panel of a and then one of b. */
struct panels {
    float floats[2 * SIDE_FLOATS];
};

/* One term of a work-item's rows and columns. */
struct term {
    float a[THREAD_ROWS], b[THREAD_COLUMNS];
};

struct sums {
    float at[THREAD_ROWS][THREAD_COLUMNS];
};

#define EACH_SUM(i, j)                    \
    UNROLLED                              \
    for (int i = 0; i < THREAD_ROWS; i++) \
        UNROLLED                          \
    for (int j = 0; j < THREAD_COLUMNS; j++)

struct pipeline {
    struct loader a, b;
    struct term term; /* the next to be multiplied */
    LOCAL float *panels;
    int rows, columns; /* the places of the work-item's first, in the current panels */
    int to_other_side;
    int slot;
    bool is_idle; /* none of the work-item's rows exists */
};

/* Where a work-item's rows and columns lie, counted from its first. */
MATH_FUNCTION int own_row(int i)
{
    return i / ROW_RUN * ROW_RUN * GROUP_ROWS + i % ROW_RUN;
}

MATH_FUNCTION int own_column(int j)
{
    return j / RUN * RUN * GROUP_COLUMNS + j % RUN;
}

MATH_FUNCTION void read_term(struct pipeline *pipeline, int term)
{
    const LOCAL float *a = at_place(pipeline->panels, pipeline->rows) + term_start(term, A_WIDTH);
    const LOCAL float *b =
        at_place(pipeline->panels, pipeline->columns) + term_start(term, B_WIDTH);
#if THREAD_ROWS == 1
    pipeline->term.a[0] = *a;
#else
    UNROLLED
    for (int i = 0; i < THREAD_ROWS; i += RUN)
        READ_RUN(pipeline->term.a + i, *(const LOCAL float4 *)(a + own_row(i)));
#endif
    UNROLLED
    for (int j = 0; j < THREAD_COLUMNS; j += RUN)
        READ_RUN(pipeline->term.b + j, *(const LOCAL float4 *)(b + own_column(j)));
}

/* Reads term number `next` while it multiplies the one before. */
MATH_FUNCTION void multiply_term(struct pipeline *pipeline, int next, struct sums *chains)
{
    const struct term term = pipeline->term;
    read_term(pipeline, next);
    EACH_SUM (i, j)
        chains->at[i][j] = v_fma(term.a[i], term.b[j], chains->at[i][j]);
}

/* The padding's product is -0, the one number that changes no sum. */
#define MINUS_ZERO v_from_bits(0x80000000u)

MATH_FUNCTION void load_any_panels(struct pipeline *pipeline, int terms)
{
    load_elements(&pipeline->a, A_WIDTH, pipeline->slot, terms, MINUS_ZERO);
    load_elements(&pipeline->b, B_WIDTH, pipeline->slot, terms, 0.0f);
}

MATH_FUNCTION void load_full_panels(struct pipeline *pipeline)
{
    load_runs(&pipeline->a, A_WIDTH, pipeline->slot);
    load_runs(&pipeline->b, B_WIDTH, pipeline->slot);
}

/* Every read of the other side came before the last barrier. */
MATH_FUNCTION void change_sides(struct pipeline *pipeline)
{
    store_runs(&pipeline->a, A_WIDTH, pipeline->slot, pipeline->panels, pipeline->to_other_side);
    store_runs(&pipeline->b, B_WIDTH, pipeline->slot, pipeline->panels, pipeline->to_other_side);
    pipeline->rows += pipeline->to_other_side;
    pipeline->columns += pipeline->to_other_side;
    pipeline->to_other_side = -pipeline->to_other_side;
    group_barrier();
}

/* Whether full, aligned panels get a loop of their own, in straight code. Given that, AMD's
 * compiler reads all the terms first, and spills; and PoCL takes twice as long to build a second
 * loop. */
#if defined(__AMDGCN__) || defined(ON_HOST) || defined(SOFTWARE_FMA)
#define UNROLLS_PANELS 0
#else
#define UNROLLS_PANELS 1
#endif

/* Multiplies a pair of panels, and stores the next pair, which the loaders hold. */
MATH_FUNCTION void multiply_panels(struct pipeline *pipeline, bool unrolls, struct sums *chains)
{
    if (!pipeline->is_idle && unrolls) {
        UNROLLED
        for (int next = 1; next < PANEL_DEPTH; next++)
            multiply_term(pipeline, next, chains);
    } else if (!pipeline->is_idle) {
        /* Two terms a turn, so that their registers change roles without a copy. */
        multiply_term(pipeline, 1, chains);
        ROLLED
        for (int next = 2; next < PANEL_DEPTH; next += 2) {
            multiply_term(pipeline, next, chains);
            multiply_term(pipeline, next + 1, chains);
        }
    }
    change_sides(pipeline);
    if (!pipeline->is_idle)
        multiply_term(pipeline, 0, chains);
}

/* Adds each block's chains to the totals. */
MATH_FUNCTION void multiply_blocks(struct pipeline *pipeline, int terms, struct sums *totals)
{
    load_any_panels(pipeline, terms);
    change_sides(pipeline);
    load_any_panels(pipeline, terms - PANEL_DEPTH);
    read_term(pipeline, 0);
    /* A turn ends by loading the panel after the next, since a compiler would move loads at its
     * start down towards their use. Before this term, that panel needs no tests. */
    const int fast_end =
        pipeline->a.is_aligned && pipeline->b.is_aligned ? terms - 3 * PANEL_DEPTH + 1 : 0;
    for (int done = 0; done < terms;) {
        const int end = terms - done < PRODUCT_BLOCK ? terms : done + PRODUCT_BLOCK;
        struct sums chains;
        EACH_SUM (i, j)
            chains.at[i][j] = 0.0f;
#if UNROLLS_PANELS
        const int fast_terms = (end < fast_end ? end : fast_end) - done;
        int turns = fast_terms > 0 ? (fast_terms + PANEL_DEPTH - 1) / PANEL_DEPTH : 0;
        done += turns * PANEL_DEPTH;
        ROLLED
        for (; turns > 0; turns--) {
            multiply_panels(pipeline, true, &chains);
            load_full_panels(pipeline);
        }
#endif
        ROLLED
        for (; done < end; done += PANEL_DEPTH) {
            multiply_panels(pipeline, false, &chains);
            if (!UNROLLS_PANELS && done < fast_end)
                load_full_panels(pipeline);
            else
                load_any_panels(pipeline, terms - done - 2 * PANEL_DEPTH);
        }
        EACH_SUM (i, j)
            totals->at[i][j] += chains.at[i][j];
    }
}

/* Takes out the first row, and puts `row` in after the last. A rolled loop can so visit each row
 * with constant indices, which keeps the sums in registers. */
MATH_FUNCTION void rotate_rows(struct sums *sums, float *row)
{
    UNROLLED
    for (int j = 0; j < THREAD_COLUMNS; j++) {
        const float first = sums->at[0][j];
        UNROLLED
        for (int i = 0; i + 1 < THREAD_ROWS; i++)
            sums->at[i][j] = sums->at[i + 1][j];
        sums->at[THREAD_ROWS - 1][j] = row[j];
        row[j] = first;
    }
}

/* Loads a work-item's elements of a row, of which `columns` exist. */
MATH_FUNCTION void load_row(const GLOBAL float *from, int64_t stride, int columns, float *x)
{
    UNROLLED
    for (int j = 0; j < THREAD_COLUMNS; j++)
        x[j] = own_column(j) < columns ? from[own_column(j) * stride] : 0.0f;
}

MATH_FUNCTION void store_row(GLOBAL float *to, int64_t stride, int columns, const float *x)
{
    const bool is_aligned = stride == 1 && (int64_t)to % sizeof(float4) == 0;
    UNROLLED
    for (int j = 0; j < THREAD_COLUMNS; j += RUN) {
        if (is_aligned && own_column(j) + RUN <= columns) {
            *(GLOBAL float4 *)(to + own_column(j)) =
                make_float4(x[j], x[j + 1], x[j + 2], x[j + 3]);
            continue;
        }
        UNROLLED
        for (int k = j; k < j + RUN; k++)
            if (own_column(k) < columns)
                to[own_column(k) * stride] = x[k];
    }
}

/* The elements rotate, as the rows do, so that the activations are compiled once. */
MATH_FUNCTION void finish_row(struct epilogue epilogue, float *others, float *x)
{
    ROLLED
    for (int turn = 0; turn < THREAD_COLUMNS; turn++) {
        const float finished = finish_with(epilogue, x[0], others[0]);
        UNROLLED
        for (int j = 0; j + 1 < THREAD_COLUMNS; j++) {
            x[j] = x[j + 1];
            others[j] = others[j + 1];
        }
        x[THREAD_COLUMNS - 1] = finished;
    }
}

/* `tile` starts at the work-item's first element. */
MATH_FUNCTION void load_totals(struct product_pass pass, struct tile tile, const GLOBAL float *out,
                               struct sums *totals)
{
    ROLLED
    for (int i = 0; i < THREAD_ROWS; i++) {
        float x[THREAD_COLUMNS];
        load_row(out + tile.out + own_row(i) * pass.row_stride, pass.column_stride,
                 own_row(i) < tile.rows ? tile.columns : 0, x);
        rotate_rows(totals, x);
    }
}

MATH_FUNCTION void store_totals(struct product_pass pass, struct tile tile,
                                const GLOBAL float *operand, GLOBAL float *out, struct sums *totals)
{
    const struct operand_place place = locate_operand(pass, tile);
    ROLLED
    for (int i = 0; i < THREAD_ROWS && own_row(i) < tile.rows; i++) {
        float x[THREAD_COLUMNS] = {0.0f}, others[THREAD_COLUMNS];
        rotate_rows(totals, x);
        if (has_epilogue(pass.epilogue)) {
            load_row(operand + place.first + own_row(i) * place.row_stride, place.column_stride,
                     pass.epilogue.combination == NO_COMBINATION ? 0 : tile.columns, others);
            finish_row(pass.epilogue, others, x);
        }
        store_row(out + tile.out + own_row(i) * pass.row_stride, pass.column_stride, tile.columns,
                  x);
    }
}

MATH_FUNCTION void multiply_tile(struct product_layout layout, struct product_pass pass,
                                 int64_t group, int slot, LOCAL struct panels *panels,
                                 const GLOBAL float *a, const GLOBAL float *b,
                                 const GLOBAL float *operand, GLOBAL float *out)
{
    struct tile tile = tile_at(layout, pass, group);
    struct pipeline pipeline;
    start_loader(&pipeline.a, a + tile.a, layout.a, pass.a_step, tile.rows, A_WIDTH, slot, 0);
    start_loader(&pipeline.b, b + tile.b, layout.b, pass.b_step, tile.columns, B_WIDTH, slot,
                 A_FLOATS);
    const int row =
        (slot / (PAIRED_ROWS * GROUP_COLUMNS) * PAIRED_ROWS + slot % PAIRED_ROWS) * ROW_RUN;
    const int column = slot / PAIRED_ROWS % GROUP_COLUMNS * RUN;
    pipeline.panels = panels->floats;
    pipeline.rows = place_of(row);
    pipeline.columns = place_of(A_FLOATS + column);
    pipeline.to_other_side = place_of(SIDE_FLOATS);
    pipeline.slot = slot;
    pipeline.is_idle = THREAD_ROWS == 1 && row >= tile.rows;
    tile = cut_tile(pass, tile, row, column);

    struct sums totals;
    EACH_SUM (i, j)
        totals.at[i][j] = MINUS_ZERO;
    if (tile.adds)
        load_totals(pass, tile, out, &totals);
    multiply_blocks(&pipeline, tile.terms, &totals);
    store_totals(pass, tile, operand, out, &totals);
}

#endif
