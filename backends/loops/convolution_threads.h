/* A convolution on a GPU, where a thread has a tile whose sums stay in registers. Neighbouring
 * threads take neighbouring channels, so they read the weights in whole lines, and share each
 * element of the source. */
#ifndef EG_LOOPS_CONVOLUTION_THREADS_H
#define EG_LOOPS_CONVOLUTION_THREADS_H

#include "convolution_task.h"

#ifndef ON_CORES

enum { COLUMNS = CONVOLUTION_THREAD_COLUMNS, TILE_SUMS = CONVOLUTION_ROWS * COLUMNS };

/* Where a thread's channels lie in each array. One that is past the end repeats the first. */
struct thread_columns {
    int64_t out[COLUMNS], weights[COLUMNS], source;
    int count;
};

MATH_FUNCTION void add_run(const struct convolution_arrays *arrays, const struct sweep *sweep,
                           const struct window_tile *tile, const struct thread_columns *columns,
                           struct run run, bool is_depthwise, float *chains)
{
    for (int term = 0; term < run.length; term++) {
        float weights[COLUMNS];
        UNROLLED
        for (int i = 0; i < COLUMNS; i++)
            weights[i] = arrays->weights[run.weights + columns->weights[i]];
        UNROLLED
        for (int row = 0; row < CONVOLUTION_ROWS; row++) {
            if (!(run.rows >> row & 1))
                continue;
            const GLOBAL float *pixel = arrays->source + (tile->source[row] + run.source);
            UNROLLED
            for (int i = 0; i < COLUMNS; i++)
                chains[row * COLUMNS + i] =
                    v_fma(pixel[is_depthwise ? columns->out[i] : columns->source], weights[i],
                          chains[row * COLUMNS + i]);
        }
        run.source += sweep->source_step;
        run.weights += sweep->weight_step;
    }
}

MATH_FUNCTION void sum_tile(const struct convolution_layout *layout,
                            const struct convolution_arrays *arrays, const struct sweep *sweep,
                            const struct window_tile *tile, const struct thread_columns *columns,
                            bool is_depthwise, float *sums)
{
    struct place next = place_of_term(sweep, sweep->first_term);
    int64_t term = sweep->first_term;
    do {
        const bool is_first = term == sweep->first_term;
        float chains[TILE_SUMS];
        UNROLLED
        for (int i = 0; i < TILE_SUMS; i++)
            chains[i] = 0.0f;
        for (const int64_t end = lesser(term + PRODUCT_BLOCK, sweep->end_term); term < end;) {
            const struct run run = take_run(layout, sweep, tile, &next, end - term);
            if (run.rows != 0 && is_depthwise)
                add_run(arrays, sweep, tile, columns, run, true, chains);
            else if (run.rows != 0)
                add_run(arrays, sweep, tile, columns, run, false, chains);
            term += run.length;
        }
        UNROLLED
        for (int i = 0; i < TILE_SUMS; i++)
            sums[i] = is_first ? chains[i] : sums[i] + chains[i];
    } while (term < sweep->end_term);
}

MATH_FUNCTION void convolve_in_thread(const struct convolution_layout *layout, int64_t number,
                                      const struct convolution_arrays *arrays)
{
    const struct convolution_task task = convolution_task_at(layout, number, COLUMNS);
    const struct sweep sweep = sweep_at(layout, task.sweep);
    const int64_t row = task.down * CONVOLUTION_ROWS;
    if (row >= sweep.rows)
        return;
    struct window_tile tile;
    struct place next = place_of_row(&sweep, row);
    take_tile(layout, &sweep, &next, sweep.rows - row, &tile);

    struct thread_columns columns;
    columns.source = task.channel;
    columns.count = 0;
    UNROLLED
    for (int i = 0; i < COLUMNS; i++) {
        const int64_t column = task.across + i * task.tasks_across;
        columns.out[i] = task.column + (column < task.width ? column : task.across);
        columns.weights[i] = weight_column(layout, columns.out[i]);
        columns.count += column < task.width;
    }
    float sums[TILE_SUMS];
    sum_tile(layout, arrays, &sweep, &tile, &columns, task.is_depthwise, sums);
    UNROLLED
    for (int i = 0; i < TILE_SUMS; i++)
        if (i / COLUMNS < tile.height && i % COLUMNS < columns.count)
            finish_vector(layout, arrays, sums[i], tile.out[i / COLUMNS], columns.out[i % COLUMNS],
                          1);
}

#endif

#ifdef BUILD_convolve_tasks
WIDE_KERNEL(convolve_tasks, convolution_layout, 8)
{
    DECLARE_WIDE_LAYOUT(convolution_layout);
    const struct convolution_arrays arrays = CONVOLUTION_ARRAYS;
    EACH_OWN_TASK (number)
#ifdef ON_CORES
        convolve_on_core(convolution_layout, number, &arrays);
#else
        convolve_in_thread(convolution_layout, number, &arrays);
#endif
}
#endif

#endif
