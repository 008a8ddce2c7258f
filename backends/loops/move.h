/* Gathers, scatters and stacks, as layout.h defines them. A task of a gather or a scatter is a
 * rectangle of elements on a CPU core; move_threads.h has the GPU's form. */
#ifndef EG_LOOPS_MOVE_H
#define EG_LOOPS_MOVE_H

#include "task.h"

/* Offsets into the part, the whole and the indices. */
struct place {
    int64_t part, whole, index;
};

struct move_task {
    const struct move_steps *part, *whole, *index;
    struct place corner;
    int width, height;
    int shard;
};

MATH_FUNCTION struct place place_after(const struct move_task *task, struct place place, int dim,
                                       int64_t count)
{
    place.part += count * task->part->steps[dim];
    place.whole += count * task->whole->steps[dim];
    place.index += count * task->index->steps[dim];
    return place;
}

/* Moves `place` to position `number`, counted over the dimensions from `first` up to `end`. */
MATH_FUNCTION struct place place_at(const struct move_layout *layout, const struct move_task *task,
                                    struct place place, int first, int end, int64_t number)
{
    for (int dim = first; dim < end; dim++)
        place = place_after(task, place, dim,
                            dim + 1 < end ? take_digit(&number, layout->sizes[dim]) : number);
    return place;
}

MATH_FUNCTION int64_t count_pieces(int64_t size, int piece)
{
    return piece == 1 ? size : piece >= size ? 1 : (size - 1) / piece + 1;
}

MATH_FUNCTION struct move_task move_task_at(const struct move *move, int64_t number)
{
    const struct move_layout *layout = &move->layout;
    struct move_task task = {&move->part,
                             &move->whole,
                             &move->indices,
                             {move->part.start, move->whole.start, move->indices.start},
                             1,
                             1,
                             0};
    const int64_t column =
        take_digit(&number, count_pieces(layout->sizes[0], layout->width)) * layout->width;
    const int64_t row =
        take_digit(&number, count_pieces(layout->sizes[1], layout->height)) * layout->height;
    task.shard = (int)take_digit(&number, layout->shards);
    task.corner = place_after(&task, place_after(&task, task.corner, 0, column), 1, row);
    task.corner = place_at(layout, &task, task.corner, 2, layout->parallel_rank, number);
    task.width = (int)lesser(layout->width, layout->sizes[0] - column);
    task.height = (int)lesser(layout->height, layout->sizes[1] - row);
    return task;
}

/* Whether a task's rows are dense on both sides, and have one index each. */
MATH_FUNCTION bool has_dense_rows(const struct move_task *task)
{
    return task->width >= LANES && task->part->steps[0] == 1 && task->whole->steps[0] == 1 &&
           task->index->steps[0] == 0;
}

/* Copies `count` elements, at least LANES. The last vector may overlap the one before. */
MATH_FUNCTION void copy_run(const GLOBAL float *from, GLOBAL float *to, int count)
{
    for (int done = 0; done + LANES < count; done += LANES)
        v_store(to + done, v_load(from + done));
    v_store(to + count - LANES, v_load(from + count - LANES));
}

MATH_FUNCTION void add_run(const GLOBAL float *from, GLOBAL float *to, int count)
{
    const vfloat last = v_load(to + count - LANES) + v_load(from + count - LANES);
    for (int done = 0; done + LANES < count; done += LANES)
        v_store(to + done, v_load(to + done) + v_load(from + done));
    v_store(to + count - LANES, last);
}

MATH_FUNCTION void gather_task(const struct move *move, int64_t number, const GLOBAL float *in,
                               const GLOBAL int *indices, GLOBAL float *out)
{
    const struct move_task task = move_task_at(move, number);
    const bool is_dense = LANES > 1 && has_dense_rows(&task);
    for (int row = 0; row < task.height; row++) {
        const struct place first = place_after(&task, task.corner, 1, row);
        for (int column = 0; column < (is_dense ? 1 : task.width); column++) {
            const struct place at = place_after(&task, first, 0, column);
            const GLOBAL float *from =
                in + at.whole + (indices ? indices[at.index] * move->per_index : 0);
            if (is_dense)
                copy_run(from, out + at.part, task.width);
            else
                out[at.part] = *from;
        }
    }
}

/* The correction of Kahan's summation stays 0 for the first PLAIN_TERMS terms and for an infinite
 * sum. */
MATH_FUNCTION float carried_excess(float error, float terms)
{
    return terms > (float)PLAIN_TERMS && error > -INFINITY && error < INFINITY ? error : 0.0f;
}

MATH_FUNCTION void add_with_carry(float term, GLOBAL float *to, GLOBAL float *excess,
                                  GLOBAL float *count)
{
    const float before = *to, corrected = term - *excess, sum = before + corrected;
    const float error = (sum - before) - corrected, terms = *count + 1.0f;
    *to = sum;
    *excess = carried_excess(error, terms);
    *count = terms;
}

MATH_FUNCTION void add_run_with_carries(const GLOBAL float *from, GLOBAL float *to,
                                        GLOBAL float *excesses, GLOBAL float *counts, int width)
{
    int i = 0;
    for (; LANES > 1 && i + LANES <= width; i += LANES) {
        const vfloat before = v_load(to + i), corrected = v_load(from + i) - v_load(excesses + i);
        const vfloat sum = before + corrected, error = (sum - before) - corrected;
        const vfloat terms = v_load(counts + i) + 1.0f;
        const vmask is_finite = (error > -INFINITY) & (error < INFINITY);
        v_store(to + i, sum);
        v_store(excesses + i, v_keep((terms > (float)PLAIN_TERMS) & is_finite, error));
        v_store(counts + i, terms);
    }
    for (; i < width; i++)
        add_with_carry(from[i], to + i, excesses + i, counts + i);
}

/* A scatter's output of `count` elements, and its carries or NULL. */
struct scatter_target {
    GLOBAL float *sums, *carries;
    int64_t count;
};

MATH_FUNCTION void scatter_row(const struct move *move, const struct move_task *task,
                               struct place first, const GLOBAL float *in,
                               const GLOBAL int *indices, struct scatter_target out)
{
    const struct move_layout *layout = &move->layout;
    const bool is_dense = LANES > 1 && has_dense_rows(task);
    for (int column = 0; column < (is_dense ? 1 : task->width); column++) {
        const struct place at = place_after(task, first, 0, column);
        const int chosen = indices ? indices[at.index] : 0;
        const int64_t offset = at.whole + chosen * move->per_index;
        GLOBAL float *to = out.sums + offset;
        if ((chosen & (layout->shards - 1)) != task->shard)
            continue;
        const GLOBAL float *from = in + at.part;

        if (out.carries)
            add_run_with_carries(from, to, out.carries + offset, out.carries + out.count + offset,
                                 is_dense ? task->width : 1);
        else if (!is_dense)
            *to = layout->adds ? *to + *from : *from;
        else if (layout->adds)
            add_run(from, to, task->width);
        else
            copy_run(from, to, task->width);
    }
}

MATH_FUNCTION void scatter_task(const struct move *move, int64_t number, const GLOBAL float *in,
                                const GLOBAL int *indices, struct scatter_target out)
{
    const struct move_layout *layout = &move->layout;
    const struct move_task task = move_task_at(move, number);
    for (int64_t iteration = layout->first_iteration; iteration < layout->end_iteration;
         iteration++) {
        const struct place corner =
            place_at(layout, &task, task.corner, layout->parallel_rank, layout->rank, iteration);
        for (int row = 0; row < task.height; row++)
            scatter_row(move, &task, place_after(&task, corner, 1, row), in, indices, out);
    }
}

/* Up to TILE elements of one of a stack's rows. */
struct stack_task {
    int64_t from, to;
    int input, width;
};

MATH_FUNCTION struct stack_task stack_task_at(struct stack_layout layout, int64_t number,
                                              const GLOBAL int *table)
{
    const int64_t column = take_digit(&number, (layout.length + TILE - 1) / TILE) * TILE;
    const GLOBAL int *row = table + number * STACK_ENTRIES;
    const struct stack_task task = {row[STACK_FROM] + column, row[STACK_TO] + column,
                                    row[STACK_INPUT], (int)lesser(TILE, layout.length - column)};
    return task;
}

MATH_FUNCTION void copy_stack_task(struct stack_task task, const GLOBAL float *in,
                                   GLOBAL float *out)
{
    if (LANES > 1 && task.width >= LANES)
        copy_run(in + task.from, out + task.to, task.width);
    else
        for (int i = 0; i < task.width; i++)
            out[task.to + i] = in[task.from + i];
}

#endif
