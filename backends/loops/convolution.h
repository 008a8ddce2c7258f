/* A convolution's task for OpenCL and CUDA: a tile of the result, whose sums stay in registers. On
 * a GPU neighbouring threads take neighbouring channels, so they read the weights in whole lines,
 * and share each element of the source. */
#ifndef EG_LOOPS_CONVOLUTION_H
#define EG_LOOPS_CONVOLUTION_H

#include "convolution_runs.h"

struct convolution_arrays {
    const GLOBAL float *source, *weights, *operands[FINISH_STEPS];
    GLOBAL float *out;
};

/* A task's vectors of channels. A vector past the end repeats the first, with a count of 0. */
struct channel_vectors {
    int64_t column[CONVOLUTION_VECTORS], count[CONVOLUTION_VECTORS];
    int64_t weights[CONVOLUTION_VECTORS];
    int64_t source; /* where the group's channels start in a pixel */
    bool is_depthwise, are_whole;
};

struct tile_sums {
    vfloat of[CONVOLUTION_ROWS][CONVOLUTION_VECTORS];
};

MATH_FUNCTION vfloat load_channels(const GLOBAL float *from, int64_t count, bool is_whole)
{
    return LANES == 1 || is_whole || count >= LANES ? v_load(from)
           : count > 0                              ? v_load_first(from, (int)count, 0.0f)
                                                    : v_splat(0.0f);
}

MATH_FUNCTION void add_run(const struct convolution_arrays *arrays, const struct sweep *sweep,
                           const struct window_tile *tile, const struct channel_vectors *vectors,
                           struct run run, bool is_depthwise, bool are_whole,
                           struct tile_sums *chains)
{
    for (int term = 0; term < run.length; term++) {
        vfloat weights[CONVOLUTION_VECTORS];
        UNROLLED
        for (int v = 0; v < CONVOLUTION_VECTORS; v++)
            weights[v] = load_channels(arrays->weights + run.weights + vectors->weights[v],
                                       vectors->count[v], are_whole);
        UNROLLED
        for (int row = 0; row < CONVOLUTION_ROWS; row++) {
            if (!(run.rows >> row & 1))
                continue;
            const GLOBAL float *pixel = arrays->source + (tile->source[row] + run.source);
            UNROLLED
            for (int v = 0; v < CONVOLUTION_VECTORS; v++) {
                const vfloat x = is_depthwise ? load_channels(pixel + vectors->column[v],
                                                              vectors->count[v], are_whole)
                                              : v_splat(pixel[vectors->source]);
                chains->of[row][v] = v_fma(x, weights[v], chains->of[row][v]);
            }
        }
        run.source += sweep->source_step;
        run.weights += sweep->weight_step;
    }
}

/* The constant arguments give each common case a loop without tests. */
MATH_FUNCTION void add_any_run(const struct convolution_arrays *arrays, const struct sweep *sweep,
                               const struct window_tile *tile,
                               const struct channel_vectors *vectors, struct run run,
                               struct tile_sums *chains)
{
    if (LANES > 1 && !vectors->are_whole) {
        add_run(arrays, sweep, tile, vectors, run, vectors->is_depthwise, false, chains);
    } else if (vectors->is_depthwise) {
        add_run(arrays, sweep, tile, vectors, run, true, true, chains);
    } else if (run.rows == ALL_ROWS) {
        run.rows = ALL_ROWS;
        add_run(arrays, sweep, tile, vectors, run, false, true, chains);
    } else {
        add_run(arrays, sweep, tile, vectors, run, false, true, chains);
    }
}

MATH_FUNCTION void finish_vector(const struct convolution_layout *layout,
                                 const struct convolution_arrays *arrays, int64_t start,
                                 int64_t column, int64_t count)
{
    vfloat sums = load_up_to(arrays->out + start + column, count, 0.0f);
    UNROLLED
    for (int step = 0; step < FINISH_STEPS; step++) {
        const int kind = layout->steps[step];
        if (kind == NO_STEP)
            continue;
        const GLOBAL float *array = arrays->operands[step];
        const vfloat operand =
            kind == BY_CONSTANT ? v_splat(layout->constants[step])
            : kind == BY_SCALAR
                ? v_splat(*array)
                : load_up_to(array + (kind == BY_ELEMENT ? start : 0) + column, count, 0.0f);
        sums = finish_step(step, sums, operand);
    }
    store_up_to(arrays->out + start + column, sums, count);
}

/* Stores the sums, and then finishes them in a loop that stays rolled, which keeps the kernel
 * small. */
MATH_FUNCTION void store_tile(const struct convolution_layout *layout,
                              const struct convolution_arrays *arrays,
                              const struct window_tile *tile, const struct channel_vectors *vectors,
                              const struct tile_sums *sums)
{
    bool has_steps = false;
    UNROLLED
    for (int step = 0; step < FINISH_STEPS; step++)
        has_steps = has_steps || layout->steps[step] != NO_STEP;
    UNROLLED
    for (int row = 0; row < CONVOLUTION_ROWS; row++) {
        UNROLLED
        for (int v = 0; v < CONVOLUTION_VECTORS; v++)
            if (row < tile->height && vectors->count[v] > 0)
                store_up_to(arrays->out + tile->out[row] + vectors->column[v], sums->of[row][v],
                            vectors->count[v]);
    }
    ROLLED
    for (int i = 0; has_steps && i < tile->height * CONVOLUTION_VECTORS; i++) {
        int64_t start = 0, column = 0, count = 0;
        UNROLLED
        for (int row = 0; row < CONVOLUTION_ROWS; row++)
            start += i / CONVOLUTION_VECTORS == row ? tile->out[row] : 0;
        UNROLLED
        for (int v = 0; v < CONVOLUTION_VECTORS; v++) {
            column += i % CONVOLUTION_VECTORS == v ? vectors->column[v] : 0;
            count += i % CONVOLUTION_VECTORS == v ? vectors->count[v] : 0;
        }
        if (count > 0)
            finish_vector(layout, arrays, start, column, count);
    }
}

MATH_FUNCTION void convolve_tile(const struct convolution_layout *layout,
                                 const struct convolution_arrays *arrays, const struct sweep *sweep,
                                 const struct window_tile *tile,
                                 const struct channel_vectors *vectors)
{
    struct tile_sums sums, chains;
    struct place next = place_of_term(sweep, sweep->first_term);
    int64_t term = sweep->first_term;
    do {
        const bool is_first = term == sweep->first_term;
        UNROLLED
        for (int i = 0; i < CONVOLUTION_ROWS * CONVOLUTION_VECTORS; i++)
            chains.of[i / CONVOLUTION_VECTORS][i % CONVOLUTION_VECTORS] = v_splat(0.0f);
        for (const int64_t end = lesser(term + PRODUCT_BLOCK, sweep->end_term); term < end;) {
            const struct run run = take_run(layout, sweep, tile, &next, end - term);
            if (run.rows != 0)
                add_any_run(arrays, sweep, tile, vectors, run, &chains);
            term += run.length;
        }
        UNROLLED
        for (int i = 0; i < CONVOLUTION_ROWS * CONVOLUTION_VECTORS; i++) {
            const int row = i / CONVOLUTION_VECTORS, v = i % CONVOLUTION_VECTORS;
            sums.of[row][v] = is_first ? chains.of[row][v] : sums.of[row][v] + chains.of[row][v];
        }
    } while (term < sweep->end_term);
    store_tile(layout, arrays, tile, vectors, &sums);
}

/* lib/device/model_command_sizes.h counts these tasks. A depthwise convolution's channels are one
 * group here. */
MATH_FUNCTION void convolve_task(const struct convolution_layout *layout, int64_t number,
                                 const struct convolution_arrays *arrays)
{
    struct channel_vectors vectors;
    vectors.is_depthwise = layout->group_in == 1 && layout->group_out == 1;
    const int64_t width = vectors.is_depthwise ? layout->groups : layout->group_out;
    const int64_t tasks_across = (width - 1) / CONVOLUTION_COLUMNS + 1;
    const int64_t task_across = take_digit(&number, tasks_across);
    const int64_t group = take_digit(&number, vectors.is_depthwise ? 1 : layout->groups);
    const struct sweep sweep = sweep_at(layout, take_digit(&number, count_sweeps(layout)));
    const int64_t row = number * CONVOLUTION_ROWS;
    if (row >= sweep.rows)
        return;
    struct window_tile tile;
    struct place next = place_of_row(&sweep, row);
    take_tile(layout, &sweep, &next, sweep.rows - row, &tile);
    vectors.source = group * layout->group_in;

    const int64_t start = TILE == 1 ? task_across : task_across * CONVOLUTION_COLUMNS;
    const int64_t end = TILE == 1 ? start + 1 : lesser(start + CONVOLUTION_COLUMNS, width);
    for (int64_t first = start; first < end; first += CONVOLUTION_VECTORS * LANES) {
        vectors.are_whole = true;
        UNROLLED
        for (int v = 0; v < CONVOLUTION_VECTORS; v++) {
            const int64_t column = first + v * (TILE == 1 ? tasks_across : LANES);
            vectors.column[v] = group * width + (column < width ? column : first);
            vectors.weights[v] = weight_column(layout, vectors.column[v]);
            vectors.count[v] = column < width ? width - column : 0;
            vectors.are_whole = vectors.are_whole && (column >= width || column + LANES <= width);
        }
        convolve_tile(layout, arrays, &sweep, &tile, &vectors);
    }
}

#ifdef BUILD_convolve_tasks
WIDE_KERNEL(convolve_tasks, convolution_layout, 8)
{
    DECLARE_WIDE_LAYOUT(convolution_layout);
    const struct convolution_arrays arrays = {
        IN(0), IN(1), {IN(2), IN(3), IN(4), IN(5), IN(6), IN(7)}, out};
    EACH_OWN_TASK (number)
        convolve_task(convolution_layout, number, &arrays);
}
#endif

#endif
