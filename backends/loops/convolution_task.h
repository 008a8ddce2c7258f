/* What a convolution's kernels in OpenCL and CUDA share: finding a task, and finishing its sums. A
 * depthwise convolution's channels count as one group here. */
#ifndef EG_LOOPS_CONVOLUTION_TASK_H
#define EG_LOOPS_CONVOLUTION_TASK_H

#include "convolution_runs.h"

struct convolution_arrays {
    const GLOBAL float *source, *weights, *operands[FINISH_STEPS];
    GLOBAL float *out;
};

#define CONVOLUTION_ARRAYS                                            \
    {                                                                 \
        IN(0), IN(1), {IN(2), IN(3), IN(4), IN(5), IN(6), IN(7)}, out \
    }

struct convolution_task {
    bool is_depthwise;
    int64_t width, column,
        channel; /* the group's, and where it starts in the result and the source */
    int64_t across, tasks_across; /* among the tasks that share the group's channels */
    int64_t sweep, down;
};

/* lib/device/model_command_sizes.h counts these tasks. */
MATH_FUNCTION struct convolution_task convolution_task_at(const struct convolution_layout *layout,
                                                          int64_t number, int columns)
{
    struct convolution_task task;
    task.is_depthwise = layout->group_in == 1 && layout->group_out == 1;
    task.width = task.is_depthwise ? layout->groups : layout->group_out;
    task.tasks_across = (task.width - 1) / columns + 1;
    task.across = take_digit(&number, task.tasks_across);
    const int64_t group = take_digit(&number, task.is_depthwise ? 1 : layout->groups);
    task.column = group * task.width;
    task.channel = group * layout->group_in;
    task.sweep = take_digit(&number, count_sweeps(layout));
    task.down = number;
    return task;
}

/* Finishes and stores `count` sums of the row at `start`, or a vector's worth if there are more. */
MATH_FUNCTION void finish_vector(const struct convolution_layout *layout,
                                 const struct convolution_arrays *arrays, vfloat sums,
                                 int64_t start, int64_t column, int64_t count)
{
    UNROLLED
    for (int step = 0; step < FINISH_STEPS; step++) {
        const int kind = layout->steps[step];
        if (kind == NO_STEP)
            continue;
        const GLOBAL float *array = arrays->operands[step];
        const vfloat other =
            kind == BY_CONSTANT ? v_splat(layout->constants[step])
            : kind == BY_SCALAR
                ? v_splat(*array)
                : load_up_to(array + (kind == BY_ELEMENT ? start : 0) + column, count, 0.0f);
        sums = is_swapped(layout->swapped, step) ? finish_step(step, other, sums)
                                                 : finish_step(step, sums, other);
    }
    store_up_to(arrays->out + start + column, sums, count);
}

#endif
