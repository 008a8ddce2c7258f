/* Pooling and its transposes. Each result walks a box of terms: a window's pixels, or the windows
 * that hold a pixel. So nothing is unfolded, and no two tasks write one element. */
#ifndef EG_LOOPS_POOL_H
#define EG_LOOPS_POOL_H

#include "argmax.h"
#include "spatial_task.h"

/* Along one axis of the input, which is `size` long, a result has `count` evenly spaced terms. */
struct pool_terms {
    int first, count, step, size;
};

struct pool_box {
    struct pool_terms planes, rows, columns;
};

MATH_FUNCTION struct pool_terms pixels_of_window(struct pool_axis axis, int window)
{
    const int start = window * axis.stride - axis.before;
    struct pool_terms terms = {start, axis.span, axis.dilation, axis.size};
    if (start + (axis.span - 1) * axis.dilation >= axis.size)
        terms.count = start < axis.size ? (axis.size - 1 - start) / axis.dilation + 1 : 0;
    if (start < 0) {
        const int skipped = (-1 - start) / axis.dilation + 1;
        terms.first += skipped * axis.dilation;
        terms.count = terms.count > skipped ? terms.count - skipped : 0;
    }
    return terms;
}

/* The usual stride spares each pixel two divisions. */
MATH_FUNCTION int pool_strides_in(struct pool_axis axis, int distance)
{
    return axis.stride == 2 ? distance >> 1 : distance / axis.stride;
}

MATH_FUNCTION struct pool_terms windows_of_pixel(struct pool_axis axis, int pixel)
{
    const int padded = pixel + axis.before, unbounded = pool_strides_in(axis, padded);
    const int last = unbounded < axis.count ? unbounded : axis.count - 1;
    struct pool_terms terms = {0, 0, axis.step, axis.count};
    if (axis.dilation == 1) {
        terms.first = padded < axis.span ? 0 : pool_strides_in(axis, padded - axis.span) + 1;
        terms.count = terms.first <= last ? last - terms.first + 1 : 0;
        return terms;
    }
    /* Every cell lies at a multiple of the greatest common divisor of the stride and dilation. */
    if (padded % (axis.dilation / axis.step) != 0)
        return terms;

    /* From the first window that reaches the pixel, each turn skips to the next that may have a
     * cell there. */
    const int earliest = padded - (axis.span - 1) * axis.dilation;
    terms.first = earliest > 0 ? (earliest - 1) / axis.stride + 1 : 0;
    while (terms.first <= last) {
        const int rest = (padded - terms.first * axis.stride) % axis.dilation;
        if (rest == 0)
            break;
        terms.first += (rest - 1) / axis.stride + 1;
    }
    terms.count = terms.first <= last ? (last - terms.first) / axis.step + 1 : 0;
    return terms;
}

MATH_FUNCTION struct pool_terms pool_terms_of(int op, struct pool_axis axis, int position)
{
    return op >= POOL_SUM_BACK ? windows_of_pixel(axis, position)
                               : pixels_of_window(axis, position);
}

/* A result's arrays, from its first channel on. `in` starts at its image, and so do the winners of
 * a POOL_PICK_BACK; those of a POOL_PICK start at the result's own. */
struct pool_arrays {
    const GLOBAL float *in;
    const GLOBAL float *winners;
    GLOBAL float *out;
    int64_t channels;
    int own; /* the result's number in its image */
};

struct pool_state {
    vfloat values[SPATIAL_VECTORS];
    vint winners[SPATIAL_VECTORS];
};

MATH_FUNCTION void pool_term(int op, struct pool_arrays arrays, struct spatial_lanes lanes,
                             int term, struct pool_state *state)
{
    const int64_t offset = term * arrays.channels;
    UNROLLED
    for (int i = 0; i < SPATIAL_VECTORS; i++) {
        if (!has_vector(lanes, i))
            continue;
        const vfloat x = load_vector(arrays.in + offset, lanes, i), before = state->values[i];
        if (op == POOL_MAX) {
            state->values[i] = v_select(is_nan(x), x, v_max(x, before));
        } else if (op == POOL_WINNERS) {
            const vmask wins = beats(x, before);
            state->values[i] = v_select(wins, x, before);
            state->winners[i] = v_select_int(wins, term, state->winners[i]);
        } else if (op == POOL_PICK) {
            state->values[i] = before + v_keep(state->winners[i] == term, x);
        } else if (op == POOL_PICK_BACK) {
            const vint winner = v_signed(v_bits(load_vector(arrays.winners + offset, lanes, i)));
            state->values[i] = before + v_keep(winner == arrays.own, x);
        } else {
            state->values[i] = before + x;
        }
    }
}

MATH_FUNCTION int term_in_box(struct pool_box box, int plane, int row)
{
    return ((box.planes.first + plane * box.planes.step) * box.rows.size + box.rows.first +
            row * box.rows.step) *
               box.columns.size +
           box.columns.first;
}

/* The box is not empty. */
MATH_FUNCTION void walk_box(int op, struct pool_box box, struct pool_arrays arrays,
                            struct spatial_lanes lanes, struct pool_state *state)
{
    for (int plane = 0; plane < box.planes.count; plane++) {
        for (int row = 0; row < box.rows.count; row++) {
            const int first = term_in_box(box, plane, row);
            for (int column = 0; column < box.columns.count; column++)
                pool_term(op, arrays, lanes, first + column * box.columns.step, state);
        }
    }
}

MATH_FUNCTION struct pool_terms part_of_terms(struct pool_terms terms, int skipped, int most)
{
    terms.first += skipped * terms.step;
    terms.count = terms.count - skipped < most ? terms.count - skipped : most;
    return terms;
}

/* Adds a box in blocks of up to PLAIN_TERMS, which are whole rows of a plane or parts of one row.
 */
MATH_FUNCTION void walk_box_in_blocks(int op, struct pool_box box, struct pool_arrays arrays,
                                      struct spatial_lanes lanes, struct pool_state *state)
{
    const int width = box.columns.count < PLAIN_TERMS ? box.columns.count : PLAIN_TERMS;
    const int height = PLAIN_TERMS / width;
    const struct pool_state zeros = *state;
    for (int plane = 0; plane < box.planes.count; plane++) {
        for (int row = 0; row < box.rows.count; row += height) {
            for (int column = 0; column < box.columns.count; column += width) {
                const struct pool_box block = {part_of_terms(box.planes, plane, 1),
                                               part_of_terms(box.rows, row, height),
                                               part_of_terms(box.columns, column, width)};
                struct pool_state own = zeros;
                walk_box(op, block, arrays, lanes, &own);
                UNROLLED
                for (int i = 0; i < SPATIAL_VECTORS; i++)
                    state->values[i] += own.values[i];
            }
        }
    }
}

MATH_FUNCTION void pool_vectors(int op, bool in_blocks, struct pool_box box,
                                struct pool_arrays arrays, struct spatial_lanes lanes)
{
    const bool has_terms = box.planes.count > 0 && box.rows.count > 0 && box.columns.count > 0;
    struct pool_state state;
    UNROLLED
    for (int i = 0; i < SPATIAL_VECTORS; i++) {
        state.values[i] = v_splat(op <= POOL_WINNERS ? -INFINITY : 0.0f);
        state.winners[i] = op == POOL_PICK && has_vector(lanes, i)
                               ? v_signed(v_bits(load_vector(arrays.winners, lanes, i)))
                               : v_splat_int(has_terms ? term_in_box(box, 0, 0) : -1);
    }
    if (has_terms && in_blocks)
        walk_box_in_blocks(op, box, arrays, lanes, &state);
    else if (has_terms)
        walk_box(op, box, arrays, lanes, &state);
    UNROLLED
    for (int i = 0; i < SPATIAL_VECTORS; i++) {
        if (!has_vector(lanes, i))
            continue;
        const vfloat x = state.values[i];
        store_vector(arrays.out, lanes, i,
                     op == POOL_WINNERS ? v_from_bits(v_unsigned(state.winners[i]))
                     : op == POOL_MAX   ? v_keep(x != 0.0f, x)
                                        : x);
    }
}

MATH_FUNCTION struct pool_arrays pool_arrays_after(struct pool_arrays arrays, int64_t elements)
{
    arrays.in += elements;
    arrays.winners += elements;
    arrays.out += elements;
    return arrays;
}

MATH_FUNCTION void pool_run(int op, bool in_blocks, struct pool_box box, struct pool_arrays arrays,
                            int64_t spacing, int64_t left)
{
#if TILE == 1
    pool_vectors(op, in_blocks, box, arrays, spatial_lanes_of(SPATIAL_VECTORS, spacing, left));
#else
    (void)spacing;
    const int64_t at_once = (int64_t)SPATIAL_VECTORS * LANES;
    int64_t done = 0;
#ifdef POOLS_MORE_WIDTHS
    if (!in_blocks && left == 1) {
        pool_vectors(op, false, box, arrays, spatial_lanes_of(1, LANES, 1));
        return;
    }
#endif
    for (; !in_blocks && done + at_once <= left; done += at_once)
        pool_vectors(op, false, box, pool_arrays_after(arrays, done),
                     spatial_lanes_of(SPATIAL_VECTORS, LANES, LANES));
#ifdef POOLS_MORE_WIDTHS
    for (; !in_blocks && done + at_once / 2 <= left; done += at_once / 2)
        pool_vectors(op, false, box, pool_arrays_after(arrays, done),
                     spatial_lanes_of(SPATIAL_VECTORS / 2, LANES, LANES));
#endif
    for (; done < left; done += LANES)
        pool_vectors(op, in_blocks, box, pool_arrays_after(arrays, done),
                     spatial_lanes_of(1, LANES, left - done));
#endif
}

MATH_FUNCTION bool pools_in_blocks(struct pool_layout layout)
{
    return layout.op >= POOL_SUM &&
           lesser((int64_t)layout.planes.span * layout.rows.span, PLAIN_TERMS + 1) *
                   layout.columns.span >
               PLAIN_TERMS;
}

/* With a stride of 1, windows without padding read like the channels of one wide pixel. Returns how
 * many of the task's windows from `window` on can be taken so. */
MATH_FUNCTION int count_joined_windows(int op, struct pool_layout layout, struct spatial_task task,
                                       int window)
{
    const struct pool_axis axis = layout.columns;
    if (TILE == 1 || (op != POOL_MAX && op != POOL_SUM) || axis.stride > 1 || window < axis.before)
        return 1;
    const int inside = axis.size + axis.before - (axis.span - 1) * axis.dilation;
    const int end = inside < task.end ? inside : task.end;
    return end > window ? end - window : 1;
}

/* `op` and `in_blocks` are the layout's. A caller that gives constants gets a loop without them. */
MATH_FUNCTION void pool_task(int op, bool in_blocks, struct pool_layout layout, int64_t number,
                             const GLOBAL float *in, const GLOBAL float *winners, GLOBAL float *out)
{
    const bool is_back = op >= POOL_SUM_BACK;
    const int depth = is_back ? layout.planes.size : layout.planes.count;
    const int height = is_back ? layout.rows.size : layout.rows.count;
    const int width = is_back ? layout.columns.size : layout.columns.count;
    const struct spatial_task task = spatial_task_at(number, width, layout.channels);
    int64_t image = task.row;
    const int row = (int)take_digit(&image, height), plane = (int)take_digit(&image, depth);

    struct pool_box box;
    box.planes = pool_terms_of(op, layout.planes, plane);
    box.rows = pool_terms_of(op, layout.rows, row);
    const int64_t source = image * box.planes.size * box.rows.size *
                               (is_back ? layout.columns.count : layout.columns.size) *
                               layout.channels +
                           task.element;
    for (int column = task.first; column < task.end;) {
        const int64_t target = (task.row * width + column) * layout.channels + task.element;
        GLOBAL float *results = out + target;
        const struct pool_arrays arrays = {in + source,
                                           op == POOL_PICK        ? winners + target
                                           : op == POOL_PICK_BACK ? winners + source
                                                                  : in + source,
                                           results, layout.channels,
                                           (plane * height + row) * width + column};
        const int joined = count_joined_windows(op, layout, task, column);
        box.columns = pool_terms_of(op, layout.columns, column);
        pool_run(op, in_blocks, box, arrays, task.spacing, joined * task.left);
        column += joined;
    }
}

#endif
