/* Walks a map's output in runs, within which each operand either is dense or stays put. The
 * includer defines IS_FLAT, which is true if the rank is always 1.
 *
 * The files of this folder are written in the dialect of backends/math, extended as lanes.h of the
 * CPU backend describes, and serve as kernel source too. */
#ifndef EG_LOOPS_CURSOR_H
#define EG_LOOPS_CURSOR_H

struct cursor {
    int64_t position;              /* in the output */
    int64_t offsets[MAX_OPERANDS]; /* of the start of this row, in each operand */
    int64_t column;                /* the position within this row */
    int64_t rows_ahead;            /* that follow at a constant stride */
};

MATH_FUNCTION struct cursor cursor_at(const struct map_layout *map, int64_t position)
{
    struct cursor cursor = {position, {0, 0}, position, 0};
    if (IS_FLAT || map->rank == 1)
        return cursor;
    int64_t rest = position / map->sizes[0];
    cursor.column -= rest * map->sizes[0];
    for (int dim = 1; dim < map->rank; dim++) {
        int64_t above = dim + 1 < map->rank ? rest / map->sizes[dim] : 0;
        int64_t index = rest - above * map->sizes[dim];
        for (int i = 0; i < MAX_OPERANDS; i++)
            cursor.offsets[i] += index * map->strides[i][dim];
        if (dim == 1)
            cursor.rows_ahead = map->sizes[1] - 1 - index;
        rest = above;
    }
    return cursor;
}

/* The length of the run that starts here and does not pass `end`. */
MATH_FUNCTION int64_t cursor_run(const struct map_layout *map, struct cursor cursor, int64_t end)
{
    int64_t in_row = map->sizes[0] - cursor.column;
    return in_row < end - cursor.position ? in_row : end - cursor.position;
}

MATH_FUNCTION int64_t cursor_offset(const struct map_layout *map, struct cursor cursor, int operand)
{
    return cursor.offsets[operand] + cursor.column * map->strides[operand][0];
}

MATH_FUNCTION struct cursor cursor_next_row(const struct map_layout *map, struct cursor cursor)
{
    cursor.position += map->sizes[0] - cursor.column;
    if (cursor.rows_ahead == 0)
        return cursor_at(map, cursor.position);
    cursor.rows_ahead--;
    cursor.column = 0;
    for (int i = 0; i < MAX_OPERANDS; i++)
        cursor.offsets[i] += map->strides[i][1];
    return cursor;
}

#endif
