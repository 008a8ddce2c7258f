/* Resampling: a sparse matrix times the lines along one axis. Each product is rounded. A result
 * adds them from +0 in blocks of PLAIN_TERMS, and then the blocks in order. */
#ifndef EG_LOOPS_RESAMPLE_H
#define EG_LOOPS_RESAMPLE_H

#include "spatial_task.h"

/* The entries of one row of the matrix. */
struct resample_row {
    const GLOBAL int *columns;
    const GLOBAL float *weights;
    int count;
};

MATH_FUNCTION struct resample_row resample_row_at(struct resample_layout layout,
                                                  const GLOBAL int *table,
                                                  const GLOBAL float *weights, int position)
{
    const int first = table[position];
    const struct resample_row row = {table + layout.length + 1 + first, weights + first,
                                     table[position + 1] - first};
    return row;
}

MATH_FUNCTION int end_of_resampled_block(struct resample_row row, int first)
{
    return row.count - first < PLAIN_TERMS ? row.count : first + PLAIN_TERMS;
}

MATH_FUNCTION void resample_vectors(struct resample_row row, int64_t inner,
                                    struct spatial_lanes lanes, const GLOBAL float *in,
                                    GLOBAL float *out)
{
    vfloat totals[SPATIAL_VECTORS], sums[SPATIAL_VECTORS];
    UNROLLED
    for (int i = 0; i < SPATIAL_VECTORS; i++)
        totals[i] = v_splat(0.0f);
    for (int entry = 0; entry < row.count;) {
        UNROLLED
        for (int i = 0; i < SPATIAL_VECTORS; i++)
            sums[i] = v_splat(0.0f);
        for (const int end = end_of_resampled_block(row, entry); entry < end; entry++) {
            const GLOBAL float *run = in + row.columns[entry] * inner;
            const float weight = row.weights[entry];
            UNROLLED
            for (int i = 0; i < SPATIAL_VECTORS; i++)
                if (has_vector(lanes, i))
                    sums[i] += load_vector(run, lanes, i) * weight;
        }
        UNROLLED
        for (int i = 0; i < SPATIAL_VECTORS; i++)
            totals[i] += sums[i];
    }
    UNROLLED
    for (int i = 0; i < SPATIAL_VECTORS; i++)
        if (has_vector(lanes, i))
            store_vector(out, lanes, i, totals[i]);
}

/* The row is one block. */
MATH_FUNCTION float resample_element(struct resample_row row, const GLOBAL float *in)
{
    float sum = 0.0f;
    for (int entry = 0; entry < row.count; entry++)
        sum += in[row.columns[entry]] * row.weights[entry];
    return sum;
}

MATH_FUNCTION void resample_run(struct resample_row row, int64_t inner, struct spatial_task task,
                                const GLOBAL float *in, GLOBAL float *out)
{
#if TILE == 1
    resample_vectors(row, inner, spatial_lanes_of(SPATIAL_VECTORS, task.spacing, task.left), in,
                     out);
#else

    const int64_t at_once = (int64_t)SPATIAL_VECTORS * LANES;
    int64_t done = 0;
    for (; done + at_once <= task.left; done += at_once)
        resample_vectors(row, inner, spatial_lanes_of(SPATIAL_VECTORS, LANES, LANES), in + done,
                         out + done);
    for (; done < task.left; done += LANES)
        resample_vectors(row, inner, spatial_lanes_of(1, LANES, task.left - done), in + done,
                         out + done);
#endif
}

MATH_FUNCTION void resample_task(struct resample_layout layout, int64_t number,
                                 const GLOBAL float *in, const GLOBAL int *table,
                                 const GLOBAL float *weights, GLOBAL float *out)
{
    const struct spatial_task task = spatial_task_at(number, (int)layout.length, layout.inner);
    in += task.row * layout.source_length * layout.inner + task.element;
    out += task.row * layout.length * layout.inner + task.element;
    if (TILE > 1 && layout.inner == 1 && layout.longest_row <= PLAIN_TERMS) {
        for (int position = task.first; position < task.end; position++)
            out[position] = resample_element(resample_row_at(layout, table, weights, position), in);
        return;
    }
    for (int position = task.first; position < task.end; position++)
        resample_run(resample_row_at(layout, table, weights, position), layout.inner, task, in,
                     out + position * layout.inner);
}

#endif
