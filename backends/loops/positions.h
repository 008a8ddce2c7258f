/* Commands that give indices: a pass of a merge sort, and finding a line's mark. */
#ifndef EG_LOOPS_POSITIONS_H
#define EG_LOOPS_POSITIONS_H

#include "unit.h"

struct sorted_line {
    const GLOBAL int *keys, *order;
    int64_t stride;
};

MATH_FUNCTION int position_at(struct sorted_line line, int64_t place)
{
    return line.order ? line.order[place * line.stride] : (int)place;
}

/* A float's bits as an integer in the float's order. An index stays itself, and no subnormal can be
 * flushed. */
MATH_FUNCTION int rank_at(struct sorted_line line, int64_t place)
{
    const int bits = line.keys[position_at(line, place) * line.stride], size = bits & 0x7fffffff;
    return size > 0x7f800000 ? 0x7fffffff : bits < 0 ? -size : size;
}

/* A unit writes TILE places of one line. It finds by bisection how many of the places before them
 * come from each block, so it needs no other unit. */
MATH_FUNCTION void merge_unit(struct line_layout layout, int64_t number, const GLOBAL int *keys,
                              const GLOBAL int *order, GLOBAL int *out)
{
    const struct lines lines = layout.lines;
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

/* A unit looks at TILE elements, whatever lines they belong to. */
MATH_FUNCTION void locate_unit(struct lines lines, int64_t number, const GLOBAL float *marks,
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
