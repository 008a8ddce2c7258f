/* A convolution on a CPU device, where a work-item has a core to itself. A task is many tiles of
 * the same few channels. Each block of their weights is packed once, with zeros past the last
 * channel, and then serves all the tiles from the first-level cache. */
#ifdef ON_CORES

#if defined(WIDE_VECTORS) && LANES == 8
typedef float16 accumulator;
#define load_accumulator(from) vload16(0, from)
#define accumulate(a, b, c) fma(a, b, c)
#else
typedef vfloat accumulator;
#define load_accumulator(from) v_load(from)
#define accumulate(a, b, c) v_fma(a, b, c)
#endif

enum { WIDTH = sizeof(accumulator) / sizeof(float), PANEL = 2 * WIDTH };

union panel {
    accumulator halves[2];
    float elements[PANEL];
};

/* Loads `count` elements, or all if there are more. No call may be made while the sums are in
 * registers, so v_load_first will not do. */
MATH_FUNCTION void load_panel(const global float *from, long count, union panel *panel)
{
    if (count >= PANEL) {
        panel->halves[0] = load_accumulator(from);
        panel->halves[1] = load_accumulator(from + WIDTH);
        return;
    }
    union panel part;
    ROLLED
    for (int i = 0; i < PANEL; i++)
        part.elements[i] = i < count ? from[i] : 0.0f;
    *panel = part;
}

/* One block of the terms, for one panel of channels. */
struct block {
    const global float *source; /* at the panel's first channel */
    long source_room;           /* the elements from there to the array's end */
    struct place first;
    long terms;
    bool is_depthwise, adds;
    union panel weights[PRODUCT_BLOCK];
};

MATH_RARE_FUNCTION void pack_weights(const struct convolution_layout *layout,
                                     const struct sweep *sweep, const global float *weights,
                                     long count, struct block *block)
{
    struct window_tile everywhere;
    for (int row = 0; row < CONVOLUTION_ROWS; row++) {
        everywhere.down[row] = (struct reach){0, sweep->down.span};
        everywhere.across[row] = (struct reach){0, sweep->across.span};
    }
    struct place next = block->first;
    for (long term = 0; term < block->terms;) {
        const struct run run = take_run(layout, sweep, &everywhere, &next, block->terms - term);
        for (int i = 0; i < run.length; i++)
            load_panel(weights + run.weights + i * sweep->weight_step, count,
                       &block->weights[term++]);
    }
}

/* A run's `weights` is its first term in the block. */
MATH_RARE_FUNCTION int list_runs(const struct convolution_layout *layout, const struct sweep *sweep,
                                 const struct window_tile *tile, const struct block *block,
                                 struct run *runs)
{
    struct place next = block->first;
    int count = 0;
    for (long term = 0; term < block->terms;) {
        runs[count] = take_run(layout, sweep, tile, &next, block->terms - term);
        runs[count].weights = term;
        term += runs[count].length;
        count += runs[count].rows != 0;
    }
    return count;
}

MATH_FUNCTION void add_panel_run(const struct block *block, const struct window_tile *tile,
                                 struct run run, long step, bool is_depthwise,
                                 accumulator chains[CONVOLUTION_ROWS][2])
{
    const union panel *weights = block->weights + run.weights;
    for (int term = 0; term < run.length; term++, run.source += step) {
        UNROLLED
        for (int row = 0; row < CONVOLUTION_ROWS; row++) {
            if (!(run.rows >> row & 1))
                continue;
            const long at = tile->source[row] + run.source;
            union panel x;
            if (is_depthwise)
                load_panel(block->source + at, block->source_room - at, &x);
            else
                x.halves[0] = x.halves[1] = (accumulator)(block->source[at]);
            chains[row][0] = accumulate(x.halves[0], weights[term].halves[0], chains[row][0]);
            chains[row][1] = accumulate(x.halves[1], weights[term].halves[1], chains[row][1]);
        }
    }
}

MATH_RARE_FUNCTION void add_block(const struct block *block, const struct window_tile *tile,
                                  const struct run *runs, int count, long step, union panel *sums)
{
    accumulator chains[CONVOLUTION_ROWS][2];
    UNROLLED
    for (int row = 0; row < CONVOLUTION_ROWS; row++)
        chains[row][0] = chains[row][1] = (accumulator)(0.0f);
    for (int i = 0; i < count; i++) {
        const struct run whole = {runs[i].source, runs[i].weights, runs[i].length, ALL_ROWS};
        if (block->is_depthwise)
            add_panel_run(block, tile, runs[i], step, true, chains);
        else if (runs[i].rows == ALL_ROWS)
            add_panel_run(block, tile, whole, step, false, chains);
        else
            add_panel_run(block, tile, runs[i], step, false, chains);
    }
    UNROLLED
    for (int i = 0; i < 2 * CONVOLUTION_ROWS; i++) {
        accumulator *sum = &sums[i / 2].halves[i % 2];
        *sum = block->adds ? *sum + chains[i / 2][i % 2] : chains[i / 2][i % 2];
    }
}

MATH_FUNCTION void convolve_on_core(const struct convolution_layout *layout, long number,
                                    const struct convolution_arrays *arrays)
{
    const struct convolution_task task =
        convolution_task_at(layout, number, CONVOLUTION_CORE_COLUMNS);
    const struct sweep sweep = sweep_at(layout, task.sweep);
    long row = task.down * CONVOLUTION_CORE_TILES * CONVOLUTION_ROWS;
    if (row >= sweep.rows)
        return;
    struct window_tile tiles[CONVOLUTION_CORE_TILES];
    bool repeats_runs[CONVOLUTION_CORE_TILES];
    struct place next = place_of_row(&sweep, row);
    int count = 0;
    ROLLED
    for (; count < CONVOLUTION_CORE_TILES && row < sweep.rows; count++, row += CONVOLUTION_ROWS) {
        take_tile(layout, &sweep, &next, sweep.rows - row, &tiles[count]);
        repeats_runs[count] = count > 0 && have_same_reach(&tiles[count], &tiles[count - 1]);
    }

    const long source_count = layout->source_sets * layout->images * layout->rows.size *
                              layout->columns.size * layout->groups * layout->group_in;
    const long start = task.column + task.across * CONVOLUTION_CORE_COLUMNS;
    const long end = lesser(start + CONVOLUTION_CORE_COLUMNS, task.column + task.width);
    for (long column = start; column < end; column += PANEL) {
        union panel sums[CONVOLUTION_CORE_TILES][CONVOLUTION_ROWS];
        struct run runs[PRODUCT_BLOCK];
        struct block block;
        block.is_depthwise = task.is_depthwise;
        block.source = arrays->source + (task.is_depthwise ? column : task.channel);
        block.source_room = source_count - column;
        long term = sweep.first_term;
        do {
            block.first = place_of_term(&sweep, term);
            block.terms = lesser(sweep.end_term - term, PRODUCT_BLOCK);
            block.adds = term > sweep.first_term;
            pack_weights(layout, &sweep, arrays->weights + weight_column(layout, column),
                         end - column, &block);
            for (int i = 0, run_count = 0; i < count; i++) {
                if (!repeats_runs[i])
                    run_count = list_runs(layout, &sweep, &tiles[i], &block, runs);
                add_block(&block, &tiles[i], runs, run_count, sweep.source_step, sums[i]);
            }
        } while ((term += PRODUCT_BLOCK) < sweep.end_term);

        for (int i = 0; i < count; i++) {
            for (int line = 0; line < tiles[i].height; line++) {
                ROLLED
                for (int lane = 0; lane < PANEL && column + lane < end; lane += LANES)
                    finish_vector(layout, arrays, v_load(sums[i][line].elements + lane),
                                  tiles[i].out[line], column + lane, end - column - lane);
            }
        }
    }
}

#endif
