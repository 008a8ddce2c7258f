/* Gathers and scatters on a GPU, as move_grid.h lays them out. Every loop over dimensions is
 * unrolled, so that the grid stays in the kernel's arguments and nothing is copied to private
 * memory.
 *
 * The host defines COUNTING as 32 or 64, the bits of a grid_int, for the kernels that need this
 * file. */
#ifndef EG_LOOPS_MOVE_THREADS_H
#define EG_LOOPS_MOVE_THREADS_H

#include "move.h"
#include "move_grid.h"

#ifdef COUNTING

#if COUNTING == 32
typedef int grid_int;
#else
typedef int64_t grid_int;
#endif

MATH_FUNCTION grid_int own_number(void)
{
    return (grid_int)group_number() * GROUP_SIZE + thread_in_group();
}

MATH_FUNCTION grid_int quotient_by(struct radix radix, grid_int n)
{
    if (COUNTING == 64)
        return n / (grid_int)radix.size;
    return (grid_int)((v_mul_high((unsigned)n, radix.multiplier) + (unsigned)n) >> radix.shift);
}

/* As take_digit. */
MATH_FUNCTION grid_int next_digit(grid_int *number, struct radix radix)
{
    const grid_int before = *number;
    *number = quotient_by(radix, before);
    return before - *number * (grid_int)radix.size;
}

/* A quad, or an element and three spare. */
struct unit {
    float at[QUAD_ELEMENTS];
};

MATH_FUNCTION struct unit unit_of(float x)
{
    const struct unit unit = {{x, x, x, x}};
    return unit;
}

MATH_FUNCTION struct unit load_unit(const GLOBAL float *from, int kind)
{
    struct unit unit = unit_of(0.0f);
    if (kind == MOVES_QUADS) {
        const float4 quad = *(const GLOBAL float4 *)from;
        unit.at[0] = quad.x, unit.at[1] = quad.y, unit.at[2] = quad.z, unit.at[3] = quad.w;
    } else {
        unit.at[0] = *from;
    }
    return unit;
}

MATH_FUNCTION void store_unit(GLOBAL float *to, int kind, struct unit unit)
{
    if (kind == MOVES_QUADS)
        *(GLOBAL float4 *)to = make_float4(unit.at[0], unit.at[1], unit.at[2], unit.at[3]);
    else
        *to = unit.at[0];
}

/* Offsets from the grid's starts, the first two digits, and what is left of the number. */
struct grid_place {
    grid_int from, to, index;
    grid_int column, row, rest;
};

MATH_FUNCTION struct grid_place parallel_place(const struct move_grid *grid, grid_int number)
{
    struct grid_place place = {0, 0, 0, 0, 0, number};
    UNROLLED
    for (int dim = 0; dim < MAX_DIMS; dim++) {
        if (dim < grid->parallel_rank) {
            const grid_int digit = next_digit(&place.rest, grid->dims[dim].radix);
            place.from += digit * (grid_int)grid->dims[dim].from;
            place.to += digit * (grid_int)grid->dims[dim].to;
            place.index += digit * (grid_int)grid->dims[dim].index;
            place.column = dim == 0 ? digit : place.column;
            place.row = dim == 1 ? digit : place.row;
        }
    }
    return place;
}

MATH_FUNCTION struct grid_place serial_place(const struct move_grid *grid, struct grid_place place,
                                             grid_int iteration)
{
    if (grid->serial_rank <= 1) {
        place.from += iteration * (grid_int)grid->dims[MAX_DIMS - 1].from;
        place.index += iteration * (grid_int)grid->dims[MAX_DIMS - 1].index;
        return place;
    }
    UNROLLED
    for (int dim = MAX_DIMS - 1; dim >= 0; dim--) {
        if (dim >= MAX_DIMS - grid->serial_rank) {
            const grid_int digit = next_digit(&iteration, grid->dims[dim].radix);
            place.from += digit * (grid_int)grid->dims[dim].from;
            place.index += digit * (grid_int)grid->dims[dim].index;
        }
    }
    return place;
}

/* A row of a square in local memory has a word to spare, so that a column lies in distinct banks.
 */
enum { SQUARE_PITCH = SQUARE_SIDE + 1, SQUARE_ELEMENTS = SQUARE_SIDE * SQUARE_SIDE };

/* The group reads its square along the input's rows, and writes it along the output's. */
MATH_FUNCTION void transpose_square(const struct move_grid *grid, LOCAL float *square,
                                    const GLOBAL float *in, GLOBAL float *out)
{
    const struct grid_place corner = parallel_place(grid, (grid_int)group_number());
    const grid_int columns = (grid_int)grid->columns - corner.column * SQUARE_SIDE;
    const grid_int rows = (grid_int)grid->rows - corner.row * SQUARE_SIDE;
    const grid_int next_column = (grid_int)(grid->dims[0].from / SQUARE_SIDE);
    const grid_int next_row = (grid_int)(grid->dims[1].to / SQUARE_SIDE);
    in += grid->from + corner.from;
    out += grid->to + corner.to;
    for (int done = 0; done < SQUARE_ELEMENTS; done += GROUP_SIZE) {
        const int own = done + thread_in_group(), column = own / SQUARE_SIDE,
                  row = own % SQUARE_SIDE;
        if (column < columns && row < rows)
            square[column * SQUARE_PITCH + row] = in[column * next_column + row];
    }
    group_barrier();
    for (int done = 0; done < SQUARE_ELEMENTS; done += GROUP_SIZE) {
        const int own = done + thread_in_group(), row = own / SQUARE_SIDE,
                  column = own % SQUARE_SIDE;
        if (column < columns && row < rows) {
            GLOBAL float *to = out + row * next_row + column;
            const float x = square[column * SQUARE_PITCH + row];
            *to = grid->adds ? *to + x : x;
        }
    }
}

MATH_FUNCTION void gather_unit(const struct move_grid *grid, grid_int number,
                               const GLOBAL float *in, const GLOBAL int *indices, GLOBAL float *out)
{
    const struct grid_place place = parallel_place(grid, number);
    if (indices)
        in += indices[grid->index + place.index] * grid->per_index;
    store_unit(out + grid->to + place.to, grid->unit,
               load_unit(in + grid->from + place.from, grid->unit));
}

/* A unit of a scatter's output while it takes terms, with its carries. */
struct unit_sum {
    struct unit sum, excess, terms;
};

MATH_FUNCTION struct unit_sum load_sum(const struct move_grid *grid, struct scatter_target out,
                                       int64_t offset)
{
    struct unit_sum total = {unit_of(0.0f), unit_of(0.0f), unit_of(0.0f)};
    if (grid->adds)
        total.sum = load_unit(out.sums + offset, grid->unit);
    if (out.carries) {
        total.excess = load_unit(out.carries + offset, grid->unit);
        total.terms = load_unit(out.carries + out.count + offset, grid->unit);
    }
    return total;
}

MATH_FUNCTION void store_sum(const struct move_grid *grid, struct scatter_target out,
                             int64_t offset, struct unit_sum total)
{
    store_unit(out.sums + offset, grid->unit, total.sum);
    if (out.carries) {
        store_unit(out.carries + offset, grid->unit, total.excess);
        store_unit(out.carries + out.count + offset, grid->unit, total.terms);
    }
}

/* The arithmetic is that of add_with_carry. */
MATH_FUNCTION struct unit_sum take_term(const struct move_grid *grid, bool has_carries,
                                        struct unit_sum total, struct unit term)
{
    UNROLLED
    for (int i = 0; i < QUAD_ELEMENTS; i++) {
        const float before = total.sum.at[i];
        const float corrected = has_carries ? term.at[i] - total.excess.at[i] : term.at[i];
        const float sum = before + corrected, error = (sum - before) - corrected;
        total.sum.at[i] = grid->adds ? sum : term.at[i];
        total.terms.at[i] += 1.0f;
        total.excess.at[i] = carried_excess(error, total.terms.at[i]);
    }
    return total;
}

/* A thread passes over the iterations, and takes those whose index belongs to its shard. */
MATH_FUNCTION void scatter_shard(const struct move_grid *grid, struct grid_place own,
                                 const GLOBAL float *in, const GLOBAL int *indices,
                                 struct scatter_target out)
{
    for (grid_int iteration = (grid_int)grid->first_iteration;
         iteration < (grid_int)grid->end_iteration; iteration++) {
        const struct grid_place place = serial_place(grid, own, iteration);
        const int chosen = indices ? indices[grid->index + place.index] : 0;
        if ((chosen & (grid->shards - 1)) != own.rest)
            continue;
        const int64_t offset = grid->to + place.to + chosen * grid->per_index;
        const struct unit term = load_unit(in + grid->from + place.from, grid->unit);
        store_sum(grid, out, offset,
                  take_term(grid, out.carries != 0, load_sum(grid, out, offset), term));
    }
}

/* A line of indices, and its iterations in sorted order. Both have this step. */
struct sorted_indices {
    const GLOBAL int *indices, *order;
    grid_int step;
};

MATH_FUNCTION int index_at(struct sorted_indices line, grid_int place)
{
    return line.indices[line.order[place * line.step] * line.step];
}

/* The end of the places from `first` on that have this index. The stride doubles and then halves.
 */
MATH_FUNCTION grid_int end_of_run(struct sorted_indices line, grid_int first, grid_int end,
                                  int index)
{
    grid_int last = first, stride = 1;
    for (; stride < end - last && index_at(line, last + stride) == index; stride *= 2)
        last += stride;
    for (stride /= 2; stride > 0; stride /= 2)
        last += stride < end - last && index_at(line, last + stride) == index ? stride : 0;
    return last + 1;
}

/* A thread has one place in the sorted order. The first of each index adds all of its terms, in
 * registers. Their number is found beforehand, so that no load waits for the term before. */
MATH_FUNCTION void scatter_run(const struct move_grid *grid, struct grid_place own,
                               const GLOBAL float *in, const GLOBAL int *indices,
                               const GLOBAL int *order, struct scatter_target out)
{
    const struct sorted_indices line = {indices + grid->index + own.index, order + own.index,
                                        (grid_int)grid->dims[MAX_DIMS - 1].index};
    const grid_int first = (grid_int)grid->first_iteration + own.rest;
    const int chosen = index_at(line, first);
    if (own.rest > 0 && index_at(line, first - 1) == chosen)
        return;
    const grid_int end = end_of_run(line, first, (grid_int)grid->end_iteration, chosen);
    const int64_t offset = grid->to + own.to + chosen * grid->per_index;
    struct unit_sum total = load_sum(grid, out, offset);
    for (grid_int place = first; place < end; place++) {
        const grid_int from = serial_place(grid, own, line.order[place * line.step]).from;
        total =
            take_term(grid, out.carries != 0, total, load_unit(in + grid->from + from, grid->unit));
    }
    store_sum(grid, out, offset, total);
}

MATH_FUNCTION void scatter_unit(const struct move_grid *grid, grid_int number,
                                const GLOBAL float *in, const GLOBAL int *indices,
                                const GLOBAL int *order, struct scatter_target out)
{
    const struct grid_place own = parallel_place(grid, number);
    if (order)
        scatter_run(grid, own, in, indices, order, out);
    else
        scatter_shard(grid, own, in, indices, out);
}

#endif
#endif
