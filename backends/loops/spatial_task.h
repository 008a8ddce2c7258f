/* The tasks of pooling and resampling. A result is rows of runs, such as pixels, whose elements
 * share their terms' places. On a CPU core a task is several runs of a row, or a piece of a long
 * one. On a GPU it is up to SPATIAL_VECTORS elements of a run, which lie far enough apart for
 * neighbouring threads to read neighbouring elements. */
#ifndef EG_LOOPS_SPATIAL_TASK_H
#define EG_LOOPS_SPATIAL_TASK_H

#include "task.h"

struct spatial_task {
    int64_t row;
    int first, end;  /* of the runs */
    int64_t element; /* the first in each run */
    int64_t left;    /* the elements from there to the end of the task's piece of a run */
    int64_t spacing; /* between the vectors that are taken at a time */
};

MATH_FUNCTION struct spatial_task spatial_task_at(int64_t number, int length, int64_t width)
{
    struct spatial_task task;
#if TILE == 1
    task.spacing = (width + SPATIAL_VECTORS - 1) / SPATIAL_VECTORS;
    task.element = take_digit(&number, task.spacing);
    task.left = width - task.element;
    task.first = (int)take_digit(&number, length);
    task.end = task.first + 1;
#else
    const int64_t elements = (int64_t)TILE * SPATIAL_TILES, runs = (elements + width - 1) / width;
    task.spacing = LANES;
    task.element = take_digit(&number, (width + elements - 1) / elements) * elements;
    task.left = lesser(width - task.element, elements);
    task.first = (int)(take_digit(&number, (length + runs - 1) / runs) * runs);
    task.end = (int)lesser(task.first + runs, length);
#endif
    task.row = number;
    return task;
}

/* The vectors that are taken at a time: up to `count`, which start within the `left` elements. */
struct spatial_lanes {
    int count;
    int64_t spacing, left;
};

MATH_FUNCTION struct spatial_lanes spatial_lanes_of(int count, int64_t spacing, int64_t left)
{
    const struct spatial_lanes lanes = {count, spacing, left};
    return lanes;
}

MATH_FUNCTION bool has_vector(struct spatial_lanes lanes, int i)
{
    return i < lanes.count && (TILE > 1 || i * lanes.spacing < lanes.left);
}

MATH_FUNCTION vfloat load_vector(const GLOBAL float *from, struct spatial_lanes lanes, int i)
{
    if (TILE == 1 || lanes.left == 1)
        return v_splat(from[i * lanes.spacing]);
    return load_up_to(from + i * lanes.spacing, lanes.left, 0.0f);
}

MATH_FUNCTION void store_vector(GLOBAL float *to, struct spatial_lanes lanes, int i, vfloat x)
{
    if (TILE == 1 || lanes.left == 1)
        to[i * lanes.spacing] = v_first(x);
    else
        store_up_to(to + i * lanes.spacing, x, lanes.left);
}

#endif
