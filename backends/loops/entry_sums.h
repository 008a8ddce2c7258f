/* The sum of a sparse gradient's rows for each entry. A task is up to TILE columns of one place in
 * the sorted order, and the first place of an entry adds up all of that entry's rows. */
#ifndef EG_LOOPS_ENTRY_SUMS_H
#define EG_LOOPS_ENTRY_SUMS_H

#include "task.h"

/* The entries of `count` rows, and the rows' numbers by falling entry, the first of equals first.
 */
struct sorted_entries {
    const GLOBAL int *entries, *order;
    int count;
};

MATH_FUNCTION int entry_at(struct sorted_entries sorted, int place)
{
    return sorted.entries[sorted.order[place]];
}

MATH_FUNCTION bool is_first_of_entry(struct sorted_entries sorted, int place)
{
    return place == 0 || entry_at(sorted, place - 1) != entry_at(sorted, place);
}

/* Adds `count` columns of the rows whose entry begins at `place`, in the order of a scatter. */
MATH_FUNCTION vfloat sum_of_entry(struct entry_sums_layout layout, struct sorted_entries sorted,
                                  int place, const GLOBAL float *rows, const GLOBAL float *carries,
                                  int64_t column, int64_t count)
{
    const int first = sorted.order[place], entry = sorted.entries[first];
    vfloat sum = v_splat(0.0f), excess = sum;
    int terms = 0;
    if (first < layout.carried) {
        const int64_t at = first * layout.length + column;
        sum = load_up_to(rows + at, count, 0.0f);
        excess = load_up_to(carries + at, count, 0.0f);
        terms = carries[layout.carried * layout.length + at] < (float)PLAIN_TERMS
                    ? (int)carries[layout.carried * layout.length + at]
                    : PLAIN_TERMS;
        place++;
    }
    for (; place < sorted.count && entry_at(sorted, place) == entry; place++) {
        const vfloat term =
            load_up_to(rows + sorted.order[place] * layout.length + column, count, 0.0f);
        if (terms < PLAIN_TERMS) {
            sum += term;
            terms++;
            continue;
        }
        const vfloat before = sum, corrected = term - excess;
        sum = before + corrected;
        const vfloat error = (sum - before) - corrected;
        excess = v_keep((error > -INFINITY) & (error < INFINITY), error);
    }
    return sum;
}

MATH_FUNCTION void entry_sums_task(struct entry_sums_layout layout, int64_t number,
                                   const GLOBAL float *rows, const GLOBAL int *entries,
                                   const GLOBAL int *order, const GLOBAL float *carries,
                                   GLOBAL float *out)
{
    const struct sorted_entries sorted = {entries, order, (int)layout.rows};
    const int64_t first = take_digit(&number, (layout.length + TILE - 1) / TILE) * TILE;
    const int64_t end = lesser(first + TILE, layout.length);
    const int place = (int)number;
    const bool is_first = is_first_of_entry(sorted, place);
    if (layout.table_rows && !is_first)
        return;
    out += (layout.table_rows ? entry_at(sorted, place) : order[place]) * layout.length;
    for (int64_t column = first; column < end; column += LANES) {
        vfloat sum = v_splat(0.0f);
        if (is_first)
            sum = sum_of_entry(layout, sorted, place, rows, carries, column, end - column);
        if (layout.table_rows)
            sum = load_up_to(out + column, end - column, 0.0f) + sum;
        store_up_to(out + column, sum, end - column);
    }
}

#endif
