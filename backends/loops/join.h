/* Joins, as layout.h defines them. A task is up to TILE columns of one row. */
#ifndef EG_LOOPS_JOIN_H
#define EG_LOOPS_JOIN_H

#include "task.h"

struct join_task {
    int64_t row, column, end;
};

MATH_FUNCTION struct join_task join_task_at(const struct join_layout *layout, int64_t number)
{
    const int64_t width = layout->width;
    struct join_task task;
    task.column = take_digit(&number, (width + TILE - 1) / TILE) * TILE;
    task.end = lesser(task.column + TILE, width);
    task.row = number;
    return task;
}

/* Writes the task's columns that lie in this part, and returns the column after them. */
MATH_FUNCTION int64_t join_columns(const struct join_layout *layout, struct join_task task,
                                   struct join_part part, const GLOBAL float *in, GLOBAL float *out)
{
    const int64_t count = lesser(task.end, part.end) - task.column;
    const int64_t from = task.row * part.step + task.column - part.start;
    GLOBAL float *to = out + task.row * layout->row_length + layout->first_column + task.column;
    const vfloat zero = v_splat(layout->zero);
    int64_t done = 0;
    if (LANES > 1 && in && layout->adds)
        for (; done + LANES <= count; done += LANES)
            v_store(to + done, zero + v_load(in + from + done));
    else if (LANES > 1 && in)
        for (; done + LANES <= count; done += LANES)
            v_store(to + done, v_load(in + from + done));
    else if (LANES > 1)
        for (; done + LANES <= count; done += LANES)
            v_store(to + done, zero);
    /* LLVM would make a selection into x + -0, which changes integers that look like NaNs. */
    const unsigned of_sum = 0u - (unsigned)layout->adds;
    for (; done < count; done += LANES) {
        const vfloat x = in ? load_up_to(in + from + done, count - done, 0.0f) : zero;
        store_up_to(to + done, v_from_bits((v_bits(zero + x) & of_sum) | (v_bits(x) & ~of_sum)),
                    count - done);
    }
    return task.column + count;
}

#endif
