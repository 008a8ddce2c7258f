/* A convolution as a matrix product whose left factor is never stored. The product's rows are the
 * result's positions, and its terms the taps and channels. For a filter's gradient the rows are the
 * taps and channels, and the terms the pixels.
 *
 * A tile is a few rows, which the includer counts in CONVOLUTION_ROWS. Its terms come in runs:
 * along a run both factors advance by fixed steps, and the same rows lie inside the source. */
#ifndef EG_LOOPS_CONVOLUTION_RUNS_H
#define EG_LOOPS_CONVOLUTION_RUNS_H

#include "task.h"

enum { ALL_ROWS = (1 << CONVOLUTION_ROWS) - 1 };

/* One phase along one axis. Term j of position m reads the source at origin + m * stride + j * gap,
 * and the weights at first_tap + j * period. Position m is the result's phase + m * phases. */
struct sweep_axis {
    int64_t count, span;
    int64_t origin, stride, gap;
    int64_t phase, first_tap;
};

MATH_FUNCTION struct sweep_axis sweep_along(struct convolution_axis axis, bool is_transposed,
                                            int64_t phase)
{
    struct sweep_axis sweep = {axis.count, axis.span, -axis.before, axis.stride, axis.dilation,
                               0,          0};
    if (!is_transposed)
        return sweep;
    const int64_t candidates = lesser(axis.span, axis.period);
    /* Each turn skips to the next multiple of the stride, so there are few for a long filter. */
    int64_t tap = 0;
    while (tap < candidates) {
        const int64_t rest = (phase + axis.before - tap * axis.dilation) % axis.stride;
        if (rest == 0)
            break;
        tap += (rest + (rest < 0 ? axis.stride : 0) - 1) / axis.dilation + 1;
    }
    sweep.count = (axis.count - phase - 1) / axis.phases + 1;
    sweep.span = tap < candidates ? (axis.span - tap - 1) / axis.period + 1 : 0;
    sweep.origin = (phase + axis.before - tap * axis.dilation) / axis.stride;
    sweep.stride = 1;
    sweep.gap = -(axis.period * axis.dilation / axis.stride);
    sweep.phase = phase;
    sweep.first_tap = tap;
    return sweep;
}

/* The product for one phase of one part of one set. */
struct sweep {
    struct sweep_axis down, across;
    int64_t source, weights, out; /* where the arrays start */
    int64_t row_channels, term_channels;
    int64_t rows, first_term, end_term;
    int64_t source_step, weight_step; /* along a run */
    bool joins_taps;                  /* a run may go on from one tap to the next across */
};

MATH_FUNCTION int64_t count_sweeps(const struct convolution_layout *layout)
{
    return layout->sets * layout->parts * layout->rows.phases * layout->columns.phases;
}

MATH_FUNCTION struct sweep sweep_at(const struct convolution_layout *layout, int64_t number)
{
    const int64_t in = layout->groups * layout->group_in, out = layout->groups * layout->group_out;
    const bool is_transposed = layout->is_transposed != 0;
    const int64_t row_images = layout->sums_images ? 1 : layout->images;
    const int64_t term_images = layout->sums_images ? layout->images : 1;
    struct sweep sweep;
    sweep.across =
        sweep_along(layout->columns, is_transposed, take_digit(&number, layout->columns.phases));
    sweep.down = sweep_along(layout->rows, is_transposed, take_digit(&number, layout->rows.phases));
    sweep.row_channels = layout->sums_images ? layout->group_in : 1;
    sweep.term_channels = layout->sums_images ? 1 : layout->group_in;
    sweep.rows = row_images * sweep.down.count * sweep.across.count * sweep.row_channels;
    sweep.out =
        number * row_images * layout->rows.count * layout->columns.count * sweep.row_channels * out;

    sweep.first_term = take_digit(&number, layout->parts) * layout->part_terms;
    sweep.end_term =
        lesser(sweep.first_term + layout->part_terms,
               term_images * sweep.down.span * sweep.across.span * sweep.term_channels);
    int64_t source_set = number, weight_set = number;
    sweep.source = take_digit(&source_set, layout->source_sets) * layout->images *
                   layout->rows.size * layout->columns.size * in;
    sweep.weights = take_digit(&weight_set, layout->weight_sets) * term_images * layout->rows.span *
                    layout->columns.span * sweep.term_channels * out;

    const bool is_of_taps = sweep.term_channels == 1;
    sweep.source_step = is_of_taps ? sweep.across.gap * in : 1;
    sweep.weight_step = (is_of_taps ? layout->columns.period : 1) * layout->panel;
    sweep.joins_taps =
        is_of_taps || (sweep.across.gap == 1 && layout->groups == 1 && layout->columns.period == 1);
    return sweep;
}

/* Where a channel of the result has its first weight. */
MATH_FUNCTION int64_t weight_column(const struct convolution_layout *layout, int64_t column)
{
    return column < layout->panel
               ? column
               : column / FILTER_PANEL * FILTER_PANEL * layout->part_terms + column % FILTER_PANEL;
}

/* The number of a row or of a term, as digits. */
struct place {
    int64_t image, down, across, channel;
};

MATH_FUNCTION struct place place_of(int64_t number, int64_t height, int64_t width, int64_t channels)
{
    struct place place = {0, 0, 0, 0};
    if (number > 0) {
        place.channel = take_digit(&number, channels);
        place.across = take_digit(&number, width);
        place.down = take_digit(&number, height);
        place.image = number;
    }
    return place;
}

MATH_FUNCTION struct place place_of_row(const struct sweep *sweep, int64_t row)
{
    return place_of(row, sweep->down.count, sweep->across.count, sweep->row_channels);
}

MATH_FUNCTION struct place place_of_term(const struct sweep *sweep, int64_t term)
{
    return place_of(term, sweep->down.span, sweep->across.span, sweep->term_channels);
}

MATH_FUNCTION void move_across(struct place *place, int64_t across, int64_t height, int64_t width)
{
    place->channel = 0;
    place->across = across;
    if (across < width)
        return;
    place->across = 0;
    if (++place->down == height) {
        place->down = 0;
        place->image++;
    }
}

/* A position's terms along one axis that lie inside the source. */
struct reach {
    int64_t first, end;
};

MATH_FUNCTION struct reach reach_from(struct sweep_axis axis, int64_t size, int64_t start)
{
    const int64_t gap = axis.gap < 0 ? -axis.gap : axis.gap;
    const int64_t from = axis.gap < 0 ? size - 1 - start : start;
    struct reach reach = {0, axis.span};
    if (from < 0)
        reach.first = gap == 1 ? -from : (gap - 1 - from) / gap;
    if (from + (axis.span - 1) * gap >= size)
        reach.end = from >= size ? 0 : gap == 1 ? size - from : (size - from + gap - 1) / gap;
    return reach;
}

/* Rows after the first `height` reach nothing, and have the first row's offsets. */
struct window_tile {
    int64_t source[CONVOLUTION_ROWS], out[CONVOLUTION_ROWS];
    struct reach down[CONVOLUTION_ROWS], across[CONVOLUTION_ROWS];
    int height;
};

/* Describes the rows from `*next` on, of which `left` exist, and moves `*next` past them. */
MATH_FUNCTION void take_tile(const struct convolution_layout *layout, const struct sweep *sweep,
                             struct place *next, int64_t left, struct window_tile *tile)
{
    const int64_t in = layout->groups * layout->group_in, out = layout->groups * layout->group_out;
    const struct reach nothing = {0, 0};
    tile->height = left < CONVOLUTION_ROWS ? (int)left : CONVOLUTION_ROWS;
    UNROLLED
    for (int row = 0; row < CONVOLUTION_ROWS; row++) {
        if (row > 0 && row >= left) {
            tile->source[row] = tile->source[0];
            tile->out[row] = tile->out[0];
            tile->down[row] = tile->across[row] = nothing;
            continue;
        }
        const int64_t top = sweep->down.origin + next->down * sweep->down.stride;
        const int64_t side = sweep->across.origin + next->across * sweep->across.stride;
        tile->source[row] =
            sweep->source + next->channel +
            ((next->image * layout->rows.size + top) * layout->columns.size + side) * in;
        const int64_t line =
            next->image * layout->rows.count + sweep->down.phase + next->down * layout->rows.phases;
        const int64_t pixel = line * layout->columns.count + sweep->across.phase +
                              next->across * layout->columns.phases;
        tile->out[row] = sweep->out + (pixel * sweep->row_channels + next->channel) * out;
        tile->down[row] = reach_from(sweep->down, layout->rows.size, top);
        tile->across[row] = reach_from(sweep->across, layout->columns.size, side);
        if (++next->channel == sweep->row_channels)
            move_across(next, next->across + 1, sweep->down.count, sweep->across.count);
    }
}

/* Whether two tiles have the same runs. */
MATH_FUNCTION bool have_same_reach(const struct window_tile *a, const struct window_tile *b)
{
    int64_t differences = 0;
    for (int row = 0; row < CONVOLUTION_ROWS; row++)
        differences |= (a->down[row].first ^ b->down[row].first) |
                       (a->down[row].end ^ b->down[row].end) |
                       (a->across[row].first ^ b->across[row].first) |
                       (a->across[row].end ^ b->across[row].end);
    return differences == 0;
}

struct run {
    int64_t source; /* from a row's own offset */
    int64_t weights;
    int length;
    int rows; /* a bit for each that lies inside the source */
};

/* Returns the run from `*next` on, of up to `most` terms, and moves `*next` past it. */
MATH_FUNCTION struct run take_run(const struct convolution_layout *layout,
                                  const struct sweep *sweep, const struct window_tile *tile,
                                  struct place *next, int64_t most)
{
    struct run run;
    run.rows = 0;
    int64_t end = sweep->across.span;
    UNROLLED
    for (int row = 0; row < CONVOLUTION_ROWS; row++) {
        const struct reach down = tile->down[row], across = tile->across[row];
        if (next->down >= down.first && next->down < down.end && next->across < across.end) {
            const bool is_inside = next->across >= across.first;
            run.rows |= (int)is_inside << row;
            end = lesser(end, is_inside ? across.end : across.first);
        }
    }
    if (run.rows != 0 && !sweep->joins_taps)
        end = next->across + 1;

    const int64_t line = next->image * layout->rows.size + next->down * sweep->down.gap;
    run.source = (line * layout->columns.size + next->across * sweep->across.gap) * layout->groups *
                     layout->group_in +
                 next->channel;
    const int64_t tap_line =
        next->image * layout->rows.span + sweep->down.first_tap + next->down * layout->rows.period;
    const int64_t tap = tap_line * layout->columns.span + sweep->across.first_tap +
                        next->across * layout->columns.period;
    run.weights = sweep->weights + (tap * sweep->term_channels + next->channel) * layout->panel;

    const int64_t length = (end - next->across) * sweep->term_channels - next->channel;
    run.length = (int)lesser(length, most);
    if (length <= most) {
        move_across(next, end, sweep->down.span, sweep->across.span);
    } else {
        int64_t passed = next->channel + most;
        next->channel = take_digit(&passed, sweep->term_channels);
        next->across += passed;
    }
    return run;
}

/* Only a maximum and a minimum depend on the order of their operands. */
MATH_FUNCTION bool is_swapped(int swapped, int step)
{
    return step >= FINISH_MAXIMUM && (swapped >> step & 1) != 0;
}

MATH_FUNCTION vfloat finish_step(int step, vfloat a, vfloat b)
{
    return step == FINISH_SCALE     ? math_mul(a, b)
           : step == FINISH_MAXIMUM ? math_maximum(a, b)
           : step == FINISH_MINIMUM ? math_minimum(a, b)
                                    : math_add(a, b);
}

#endif
