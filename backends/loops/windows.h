/* Unfolding images into windows (im2col), and folding them back (col2im). A task is up to TILE
 * windows, or pixels, of one row, on a CPU core; window_threads.h has the GPU's form. */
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
    return window * axis.stride - axis.before;
}

/* Returns the cells of a window that are not padding. */
MATH_FUNCTION struct extent cells_inside(struct window_axis axis, int64_t window)
{
    const int64_t origin = window_origin(axis, window);
    const struct extent cells = {-lesser(origin, 0), lesser(axis.span, axis.size - origin)};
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

/* Returns the windows that cover a position along an axis. */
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

/* Copies `count` elements. Fewer than a vector are copied as a full one if both arrays have `room`
 * for it, which overwrites the elements after them. */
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

MATH_FUNCTION void pad_cells(GLOBAL float *to, int64_t count, int64_t room)
{
    for (int64_t done = 0; done < count; done += LANES)
        store_up_to(to + done, v_splat(0.0f), room - done);
}

/* Copies one window, with its padding, from offset `from.first` to `to.first`. Nothing is touched
 * from `from.end` or `to.end` on. */
MATH_FUNCTION void unfold_window(struct window_layout layout, struct extent rows,
                                 struct extent columns, const GLOBAL float *in, struct extent from,
                                 GLOBAL float *out, struct extent to)
{
    const int64_t run = layout.columns.span * layout.channels;
    const int64_t left = columns.first * layout.channels, right = columns.end * layout.channels;
    for (int64_t down = 0; down < layout.rows.span; down++, to.first += run) {
        const int64_t source = from.first + down * layout.columns.size * layout.channels + left;
        const int64_t room = to.end - to.first;
        pad_cells(out + to.first, holds(rows, down) ? left : run, room);
        if (!holds(rows, down))
            continue;
        copy_cells(in + source, out + to.first + left, right - left,
                   lesser(from.end - source, room - left));
        pad_cells(out + to.first + right, run - right, room - right);
    }
}

/* Copies `count` windows that have no padding, and a vector's room after them in both arrays. */
MATH_FUNCTION void unfold_inner(struct window_layout layout, int64_t count, const GLOBAL float *in,
                                GLOBAL float *out)
{
    const int64_t run = layout.columns.span * layout.channels;
    const int64_t line = layout.columns.size * layout.channels;
    for (int64_t window = 0; window < count; window++) {
        const GLOBAL float *corner = in + window * layout.columns.stride * layout.channels;
        for (int64_t down = 0; down < layout.rows.span; down++, out += run)
            copy_cells(corner + down * line, out, run, LANES);
    }
}

/* Unfolds a task's windows in order, so that each store repairs the overrun of the one before. */
MATH_FUNCTION void unfold_task(struct window_layout layout, int64_t number, const GLOBAL float *in,
                               GLOBAL float *out)
{
    const struct window_axis across = layout.columns;
    const struct extent tile = take_tile(&number, across.count);
    const int64_t size = layout.rows.span * across.span * layout.channels;
    const int64_t in_end = layout.images * layout.rows.size * across.size * layout.channels;
    out += number * across.count * size;
    const int64_t row = take_digit(&number, layout.rows.count);
    const struct extent rows = cells_inside(layout.rows, row);

    /* Inner windows stop short of the right edge, and of a vector before either array's end. */
    int64_t inner_end = lesser(tile.end, windows_over(across, across.size).first);
    inner_end = lesser(inner_end, tile.end - count_pieces(LANES, (int)lesser(size, LANES)));
    const int64_t last_row = number * layout.rows.size + window_origin(layout.rows, row) + rows.end;
    if (rows.end - rows.first < layout.rows.span ||
        in_end - last_row * across.size * layout.channels < LANES)
        inner_end = 0;

    for (int64_t column = tile.first; column < tile.end; column++) {
        const struct extent from = {window_corner(layout, number, row, column), in_end};
        const struct extent to = {column * size, tile.end * size};
        if (column < inner_end && column * across.stride >= across.before) {
            unfold_inner(layout, inner_end - column, in + from.first, out + to.first);
            column = inner_end - 1;
        } else {
            unfold_window(layout, rows, cells_inside(across, column), in, from, out, to);
        }
    }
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

/* Sums a pixel's windows for `vectors` full vectors of channels, or the first `width` lanes of
 * one. */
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

MATH_FUNCTION void fold_pixel(struct window_layout layout, struct pixel pixel,
                              const GLOBAL float *in, GLOBAL float *out)
{
    const int64_t at_once = (int64_t)FOLDED_VECTORS * LANES;
    int64_t done = 0;
    for (; done + at_once <= layout.channels; done += at_once)
        fold_channels(layout, pixel, FOLDED_VECTORS, LANES, in + done, out + done);
    for (; done < layout.channels; done += LANES)
        fold_channels(layout, pixel, 1, layout.channels - done, in + done, out + done);
}

MATH_FUNCTION float fold_channel(struct window_layout layout, struct pixel pixel,
                                 const GLOBAL float *in)
{
    float sum = 0.0f;
    for (int64_t row = pixel.rows.first; row < pixel.rows.end; row++)
        for (int64_t column = pixel.columns.first; column < pixel.columns.end; column++)
            sum += in[cell_of(layout, pixel, row, column)];
    return sum;
}

/* Returns the sum of a pixel's windows for a vector of channels, or for its first `width` lanes. */
MATH_FUNCTION vfloat fold_block(struct window_layout layout, struct pixel pixel, int64_t width,
                                const GLOBAL float *in)
{
    if (width == 1)
        return v_splat(fold_channel(layout, pixel, in));
    vfloat sum = v_splat(0.0f);
    for (int64_t row = pixel.rows.first; row < pixel.rows.end; row++)
        for (int64_t column = pixel.columns.first; column < pixel.columns.end; column++)
            sum += load_up_to(in + cell_of(layout, pixel, row, column), width, 0.0f);
    return sum;
}

/* Adds a pixel's windows in blocks of up to PLAIN_TERMS, which are whole rows or parts of one. */
MATH_FUNCTION void fold_in_blocks(struct window_layout layout, struct pixel pixel,
                                  const GLOBAL float *in, GLOBAL float *out)
{
    const int64_t channels = layout.channels;
    const struct extent rows = pixel.rows, columns = pixel.columns;
    const int64_t width = lesser(columns.end - columns.first, PLAIN_TERMS);
    const int64_t height = width > 0 ? PLAIN_TERMS / width : PLAIN_TERMS;
    for (int64_t done = 0; done < channels; done += LANES) {
        vfloat sum = v_splat(0.0f);
        for (int64_t row = rows.first; row < rows.end; row += height) {
            for (int64_t column = columns.first; column < columns.end; column += width) {
                struct pixel block = pixel;
                block.rows.first = row;
                block.rows.end = lesser(row + height, rows.end);
                block.columns.first = column;
                block.columns.end = lesser(column + width, columns.end);
                sum += fold_block(layout, block, channels - done, in + done);
            }
        }
        store_up_to(out + done, sum, channels - done);
    }
}

MATH_FUNCTION void fold_tile(struct window_layout layout, int64_t number, bool in_blocks,
                             const GLOBAL float *in, GLOBAL float *out)
{

    const struct extent tile = take_tile(&number, layout.columns.size);
    out += (number * layout.columns.size + tile.first) * layout.channels;

    struct pixel pixel;
    pixel.down = take_digit(&number, layout.rows.size);
    pixel.image = number;
    pixel.rows = windows_over(layout.rows, pixel.down);
    for (pixel.across = tile.first; pixel.across < tile.end; pixel.across++) {
        pixel.columns = windows_over(layout.columns, pixel.across);
        if (in_blocks)
            fold_in_blocks(layout, pixel, in, out);
        else if (layout.channels == 1)
            *out = fold_channel(layout, pixel, in);
        else
            fold_pixel(layout, pixel, in, out);
        out += layout.channels;
    }
}

/* Only large windows can give a pixel more than one block. The usual loop is compiled apart. */
MATH_FUNCTION void fold_task(struct window_layout layout, int64_t number, const GLOBAL float *in,
                             GLOBAL float *out)
{
    if (layout.rows.span * layout.columns.span > PLAIN_TERMS)
        fold_tile(layout, number, true, in, out);
    else
        fold_tile(layout, number, false, in, out);
}

#endif
