/* Commands that give indices: a pass of a merge sort, and finding the 1 of a one-hot line. */
#ifndef EG_LOOPS_POSITIONS_H
#define EG_LOOPS_POSITIONS_H

#include "task.h"

struct sorted_line {
    const GLOBAL int *keys, *order;
    int64_t stride;
};

MATH_FUNCTION int position_at(struct sorted_line line, int64_t place)
{
    return line.order ? line.order[place * line.stride] : (int)place;
}

/* Returns the sort key at `place`: a float's bits as an integer in the float's order, with NaN on
 * top. An index is its own key, and no subnormal can be flushed. */
MATH_FUNCTION int rank_at(struct sorted_line line, int64_t place)
{
    const int bits = line.keys[position_at(line, place) * line.stride], size = bits & 0x7fffffff;
    /* Signs are too random for a branch. */
    const int sign = -(bits < 0);
    return size > 0x7f800000 ? 0x7fffffff : (size ^ sign) - sign;
}

/* Writes TILE places of one line. A binary search (the merge path) finds how many earlier places
 * come from each of the two blocks, so tasks are independent. */
MATH_FUNCTION void merge_task(struct line_layout layout, int64_t number, const GLOBAL int *keys,
                              const GLOBAL int *order, GLOBAL int *out)
{
    const struct axis_shape lines = layout.lines;
    const int64_t column = take_digit(&number, lines.inner);
    int64_t place = take_digit(&number, (lines.length + TILE - 1) / TILE) * TILE;
    const int64_t start = number * lines.length * lines.inner + column;
    const struct sorted_line line = {keys + start, order ? order + start : order, lines.inner};

    for (const int64_t end = lesser(place + TILE, lines.length); place < end;) {
        const int64_t first = place & ~(2 * layout.block - 1);
        const int64_t middle = lesser(first + layout.block, lines.length);
        const int64_t last = lesser(middle + layout.block, lines.length);
        int64_t left = place - lesser(place - first, last - middle);
        for (int64_t above = lesser(place, middle); left < above;) {
            const int64_t guess = (left + above) / 2;
            if (rank_at(line, guess) >= rank_at(line, middle + place - guess - 1))
                left = guess + 1;
            else
                above = guess;
        }
        for (int64_t right = middle + place - left; place < lesser(end, last); place++) {
            const bool takes_left =
                right == last || (left < middle && rank_at(line, left) >= rank_at(line, right));
            out[start + place * lines.inner] = position_at(line, takes_left ? left : right);
            left += takes_left;
            right += !takes_left;
        }
    }
}

/* Searches TILE elements, whatever lines they belong to, and writes the position of each
 * nonzero. */
MATH_FUNCTION void locate_task(struct axis_shape lines, int64_t number, const GLOBAL float *marks,
                               GLOBAL int *out)
{
    const int64_t end = lesser((number + 1) * TILE, lines.outer * lines.length * lines.inner);
    for (int64_t first = number * TILE; first < end; first += LANES) {
        if (!v_any(load_up_to(marks + first, end - first, 0.0f) != 0.0f))
            continue;
        for (int64_t at = first; at < lesser(first + LANES, end); at++) {
            if (marks[at] == 0.0f)
                continue;
            int64_t rest = at;
            const int64_t column = take_digit(&rest, lines.inner);
            const int position = (int)take_digit(&rest, lines.length);
            out[rest * lines.inner + column] = position;
        }
    }
}

#endif
