/* Unfolding images into windows, and folding them back. On a GPU a unit is one element of the
 * result. On a CPU it is up to TILE windows, or pixels, of one row. */
#ifndef EG_LOOPS_WINDOWS_H
#define EG_LOOPS_WINDOWS_H

#include "move.h"

/* The positions from `first` up to `end`. */
struct extent {
    int64_t first, end;
};

/* Where a window's first cell lies along an axis. */
MATH_FUNCTION int64_t window_origin(struct window_axis axis, int64_t window)
{
    const int64_t start = window * axis.stride - axis.before;
    return axis.pads_last && start < 0 ? 0 : start;
}

/* Those of a window's cells that are not padding. */
MATH_FUNCTION struct extent cells_inside(struct window_axis axis, int64_t window)
{
    const int64_t origin = window_origin(axis, window);
    const struct extent cells = {-lesser(origin, 0),
                                 lesser(window * axis.stride - axis.before + axis.span, axis.size) -
                                     origin};
    return cells;
}

MATH_FUNCTION bool holds(struct extent extent, int64_t position)
{
    return position >= extent.first && position < extent.end;
}

MATH_FUNCTION int64_t strides_in(struct window_axis axis, int64_t distance)
{
    return axis.stride == 1 ? distance : distance / axis.stride;
}

MATH_FUNCTION struct extent windows_over(struct window_axis axis, int64_t position)
{
    const int64_t padded = position + axis.before;
    const struct extent windows = {padded < axis.span ? 0
                                                      : strides_in(axis, padded - axis.span) + 1,
                                   lesser(strides_in(axis, padded) + 1, axis.count)};
    return windows;
}

MATH_FUNCTION struct extent take_tile(int64_t *number, int64_t size)
{
    const int64_t first = take_digit(number, count_pieces(size, TILE)) * TILE;
    const struct extent tile = {first, lesser(first + TILE, size)};
    return tile;
}

/* The offset of a window's first cell, which may lie outside the images. */
MATH_FUNCTION int64_t window_corner(struct window_layout layout, int64_t image, int64_t row,
                                    int64_t column)
{
    return ((image * layout.rows.size + window_origin(layout.rows, row)) * layout.columns.size +
            window_origin(layout.columns, column)) *
           layout.channels;
}

MATH_FUNCTION void unfold_element(struct window_layout layout, int64_t offset,
                                  const GLOBAL float *in, GLOBAL float *out)
{
    int64_t number = offset;
    const int64_t channel = take_digit(&number, layout.channels);
    const int64_t across = take_digit(&number, layout.columns.span);
    const int64_t down = take_digit(&number, layout.rows.span);
    const int64_t column = take_digit(&number, layout.columns.count);
    const int64_t row = take_digit(&number, layout.rows.count);
    const bool is_inside = holds(cells_inside(layout.rows, row), down) &&
                           holds(cells_inside(layout.columns, column), across);
    out[offset] = is_inside ? in[window_corner(layout, number, row, column) +
                                 (down * layout.columns.size + across) * layout.channels + channel]
                            : layout.padding;
}

/* A run that is shorter than a vector spills into the `room` after it, if there is enough. */
MATH_FUNCTION void copy_cells(const GLOBAL float *from, GLOBAL float *to, int64_t count,
                              int64_t room)
{
    if (count >= LANES) {
        for (int64_t done = 0; done + LANES < count; done += LANES)
            v_store(to + done, v_load(from + done));
        v_store(to + count - LANES, v_load(from + count - LANES));
    } else if (room >= LANES) {
        v_store(to, v_load(from));
    } else {
        v_store_first(to, v_load_first(from, (int)count, 0.0f), (int)count);
    }
}

MATH_FUNCTION void pad_cells(float padding, GLOBAL float *to, int64_t count, int64_t room)
{
    for (int64_t done = 0; done < count; done += LANES)
        store_up_to(to + done, v_splat(padding), room - done);
}

/* It writes in order, so each run covers what the one before has spilt. */
MATH_FUNCTION void unfold_tile(struct window_layout layout, int64_t number, const GLOBAL float *in,
                               GLOBAL float *out)
{
    const struct extent tile = take_tile(&number, layout.columns.count);
    const int64_t run = layout.columns.span * layout.channels;
    const int64_t line = layout.columns.size * layout.channels;
    const int64_t in_end = layout.images * layout.rows.size * line;
    const int64_t out_end = (number * layout.columns.count + tile.end) * layout.rows.span * run;
    int64_t to = (number * layout.columns.count + tile.first) * layout.rows.span * run;
    const int64_t row = take_digit(&number, layout.rows.count);
    const struct extent rows = cells_inside(layout.rows, row);

    for (int64_t column = tile.first; column < tile.end; column++) {
        const struct extent cells = cells_inside(layout.columns, column);
        const int64_t left = cells.first * layout.channels, right = cells.end * layout.channels;
        int64_t from = window_corner(layout, number, row, column) + left;
        for (int64_t down = 0; down < layout.rows.span; down++, from += line, to += run) {
            if (!holds(rows, down)) {
                pad_cells(layout.padding, out + to, run, out_end - to);
                continue;
            }
            pad_cells(layout.padding, out + to, left, out_end - to);
            copy_cells(in + from, out + to + left, right - left,
                       lesser(in_end - from, out_end - to - left));
            pad_cells(layout.padding, out + to + right, run - right, out_end - to - right);
        }
    }
}

MATH_FUNCTION void unfold_unit(struct window_layout layout, int64_t number, const GLOBAL float *in,
                               GLOBAL float *out)
{
    if (TILE == 1)
        unfold_element(layout, number, in, out);
    else
        unfold_tile(layout, number, in, out);
}

/* A pixel, and the windows that hold it. */
struct pixel {
    int64_t image, down, across;
    struct extent rows, columns;
};

/* The offset of a pixel's first channel in one of its windows. */
MATH_FUNCTION int64_t cell_of(struct window_layout layout, struct pixel pixel, int64_t row,
                              int64_t column)
{
    const int64_t window = (pixel.image * layout.rows.count + row) * layout.columns.count + column;
    const int64_t down = pixel.down - window_origin(layout.rows, row);
    const int64_t across = pixel.across - window_origin(layout.columns, column);
    return ((window * layout.rows.span + down) * layout.columns.span + across) * layout.channels;
}

enum { FOLDED_VECTORS = 4 };

/* Some whole vectors of channels, or the first `width` lanes of one. */
MATH_FUNCTION void fold_channels(struct window_layout layout, struct pixel pixel, int vectors,
                                 int64_t width, const GLOBAL float *in, GLOBAL float *out)
{
    vfloat sums[FOLDED_VECTORS];
    UNROLLED
    for (int i = 0; i < FOLDED_VECTORS; i++)
        sums[i] = v_splat(0.0f);
    for (int64_t row = pixel.rows.first; row < pixel.rows.end; row++) {
        for (int64_t column = pixel.columns.first; column < pixel.columns.end; column++) {
            const GLOBAL float *cell = in + cell_of(layout, pixel, row, column);
            UNROLLED
            for (int64_t i = 0; i < FOLDED_VECTORS; i++)
                if (i < vectors)
                    sums[i] += load_up_to(cell + i * LANES, width, 0.0f);
        }
    }
    UNROLLED
    for (int64_t i = 0; i < FOLDED_VECTORS; i++)
        if (i < vectors)
            store_up_to(out + i * LANES, sums[i], width);
}

MATH_FUNCTION void fold_unit(struct window_layout layout, int64_t number, const GLOBAL float *in,
                             GLOBAL float *out)
{
    const int64_t first = TILE == 1 ? take_digit(&number, layout.channels) : 0;
    const int64_t end = TILE == 1 ? first + 1 : layout.channels;
    const struct extent tile = take_tile(&number, layout.columns.size);
    out += (number * layout.columns.size + tile.first) * layout.channels;

    struct pixel pixel;
    pixel.down = take_digit(&number, layout.rows.size);
    pixel.image = number;
    pixel.rows = windows_over(layout.rows, pixel.down);
    for (pixel.across = tile.first; pixel.across < tile.end; pixel.across++) {
        pixel.columns = windows_over(layout.columns, pixel.across);
        const int64_t at_once = (int64_t)FOLDED_VECTORS * LANES;
        int64_t channel = first;
        for (; TILE > 1 && channel + at_once <= end; channel += at_once)
            fold_channels(layout, pixel, FOLDED_VECTORS, LANES, in + channel, out + channel);
        for (; channel < end; channel += LANES)
            fold_channels(layout, pixel, 1, end - channel, in + channel, out + channel);
        out += layout.channels;
    }
}

#endif
