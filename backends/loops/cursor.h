/* Walks a broadcast input in runs, within each of which it either is dense or stays put.
 *
 * The files of this folder are written in the dialect of backends/math, extended as lanes.h of the
 * CPU backend describes, and serve as kernel source too. */
#ifndef EG_LOOPS_CURSOR_H
#define EG_LOOPS_CURSOR_H

struct cursor {
    int64_t offset;     /* in the input */
    int64_t run;        /* the elements left in this run; once it is 0, move to the next */
    int64_t runs_ahead; /* that follow without a jump in the input */
};

/* `position` is among the map's elements. */
MATH_FUNCTION struct cursor cursor_at(const struct stretch *stretch, int64_t position)
{
    struct cursor cursor = {0, 0, 0};
    int64_t stride = 1;
    UNROLLED
    for (int dim = 0; dim < MAX_DIMS; dim++) {
        if (dim == stretch->rank)
            break;
        int64_t size = stretch->sizes[dim], above = dim + 1 < stretch->rank ? position / size : 0;
        int64_t index = position - above * size;
        if (dim % 2 != stretch->first_moves) {
            cursor.offset += index * stride;
            stride *= size;
        }
        if (dim == 0)
            cursor.run = size - index;
        if (dim == 1)
            cursor.runs_ahead = size - 1 - index;
        position = above;
    }
    return cursor;
}

/* `count` is at most the rest of the run. */
MATH_FUNCTION struct cursor cursor_advance(const struct stretch *stretch, struct cursor cursor,
                                           int64_t count)
{
    cursor.offset += count * stretch->first_moves;
    cursor.run -= count;
    return cursor;
}

/* From the end of a run to the start of the next, which is at `position`. */
MATH_FUNCTION struct cursor cursor_next_run(const struct stretch *stretch, struct cursor cursor,
                                            int64_t position)
{
    if (cursor.runs_ahead == 0)
        return cursor_at(stretch, position);
    cursor.runs_ahead--;
    cursor.run = stretch->sizes[0];
    cursor.offset += stretch->first_moves ? -cursor.run : 1;
    return cursor;
}

#endif
