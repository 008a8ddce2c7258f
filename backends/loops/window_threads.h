/* Unfolding and folding on a GPU, where a thread has one unit of the result: a channel, or a quad
 * of them. windows.h has the same for CPU cores. */
#ifndef EG_LOOPS_WINDOW_THREADS_H
#define EG_LOOPS_WINDOW_THREADS_H

#include "move_threads.h"

#ifdef COUNTING

MATH_FUNCTION grid_int origin_of(struct window_axis axis, grid_int window)
{
    return window * (grid_int)axis.stride - (grid_int)axis.before;
}

/* The position of a window's cell along an axis, or a negative number for padding. */
MATH_FUNCTION grid_int position_of_cell(struct window_axis axis, grid_int window, grid_int cell)
{
    const grid_int position = origin_of(axis, window) + cell;
    return position < (grid_int)axis.size ? position : -1;
}

MATH_FUNCTION void unfold_unit(const struct window_grid *grid, grid_int number,
                               const GLOBAL float *in, GLOBAL float *out)
{
    const struct window_layout *layout = &grid->layout;
    const int width = grid->unit == MOVES_QUADS ? QUAD_ELEMENTS : 1;
    out += number * width;
    const grid_int channel = next_digit(&number, grid->radices[0]) * width;
    const grid_int across = next_digit(&number, grid->radices[1]);
    const grid_int down = next_digit(&number, grid->radices[2]);
    const grid_int x =
        position_of_cell(layout->columns, next_digit(&number, grid->radices[3]), across);
    const grid_int y = position_of_cell(layout->rows, next_digit(&number, grid->radices[4]), down);
    struct unit unit = unit_of(0.0f);
    if (x >= 0 && y >= 0) {
        const grid_int pixel =
            (number * (grid_int)layout->rows.size + y) * (grid_int)layout->columns.size + x;
        unit = load_unit(in + pixel * (grid_int)layout->channels + channel, grid->unit);
    }
    store_unit(out, grid->unit, unit);
}

/* The windows that cover a position along an axis. */
struct cover {
    grid_int position, first, end;
};

MATH_FUNCTION grid_int fewer(grid_int a, grid_int b)
{
    return a < b ? a : b;
}

MATH_FUNCTION struct cover cover_of(struct window_axis axis, struct radix stride, grid_int position)
{
    const grid_int padded = position + (grid_int)axis.before, span = (grid_int)axis.span;
    const struct cover cover = {position,
                                padded < span ? 0 : quotient_by(stride, padded - span) + 1,
                                fewer(quotient_by(stride, padded) + 1, (grid_int)axis.count)};
    return cover;
}

MATH_FUNCTION struct unit add_units(struct unit a, struct unit b)
{
    UNROLLED
    for (int i = 0; i < QUAD_ELEMENTS; i++)
        a.at[i] += b.at[i];
    return a;
}

/* Sums a pixel's cells in these windows. `in` starts at its channel in its image's first window. */
MATH_FUNCTION struct unit sum_cells(const struct window_grid *grid, struct cover rows,
                                    struct cover columns, const GLOBAL float *in)
{
    const struct window_layout *layout = &grid->layout;
    struct unit sum = unit_of(0.0f);
    for (grid_int row = rows.first; row < rows.end; row++) {
        const grid_int down = rows.position - origin_of(layout->rows, row);
        for (grid_int column = columns.first; column < columns.end; column++) {
            const grid_int across = columns.position - origin_of(layout->columns, column);
            const grid_int window = row * (grid_int)layout->columns.count + column;
            const grid_int cell =
                (window * (grid_int)layout->rows.span + down) * (grid_int)layout->columns.span +
                across;
            sum = add_units(sum, load_unit(in + cell * (grid_int)layout->channels, grid->unit));
        }
    }
    return sum;
}

/* The blocks are those of fold_in_blocks. With one block, adding its sum to +0 changes nothing. */
MATH_FUNCTION void fold_unit(const struct window_grid *grid, grid_int number,
                             const GLOBAL float *in, GLOBAL float *out)
{
    const struct window_layout *layout = &grid->layout;
    const int unit_width = grid->unit == MOVES_QUADS ? QUAD_ELEMENTS : 1;
    out += number * unit_width;
    in += next_digit(&number, grid->radices[0]) * unit_width;
    const struct cover columns =
        cover_of(layout->columns, grid->column_stride, next_digit(&number, grid->radices[1]));
    const struct cover rows =
        cover_of(layout->rows, grid->row_stride, next_digit(&number, grid->radices[2]));
    in += number * (grid_int)(layout->rows.count * layout->columns.count * layout->rows.span *
                              layout->columns.span * layout->channels);

    const int width = (int)fewer(columns.end - columns.first, PLAIN_TERMS);
    const bool has_blocks = layout->rows.span * layout->columns.span > PLAIN_TERMS && width > 0;
    const int height = has_blocks ? PLAIN_TERMS / width : PLAIN_TERMS;
    struct unit sum = unit_of(0.0f);
    for (struct cover band = rows; band.first < rows.end; band.first = band.end) {
        band.end = band.first + fewer(height, rows.end - band.first);
        for (struct cover block = columns; block.first < columns.end; block.first = block.end) {
            block.end = block.first + fewer(width, columns.end - block.first);
            sum = add_units(sum, sum_cells(grid, band, block, in));
        }
    }
    store_unit(out, grid->unit, sum);
}

#endif
#endif
