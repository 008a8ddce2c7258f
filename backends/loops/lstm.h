/* An LSTM cell's arithmetic, and its gradients. A task is up to TILE elements of one row. */
#ifndef EG_LOOPS_LSTM_H
#define EG_LOOPS_LSTM_H

#include "task.h"

/* Where one vector lies in each array, and how many of its lanes exist. The gates' blocks lie
 * `width` apart, in the sums and in their gradient. */
struct lstm_lanes {
    const GLOBAL float *cell, *sums, *upstream;
    GLOBAL float *out;
    int64_t width, count;
};

MATH_FUNCTION vfloat load_block(struct lstm_lanes at, int block)
{
    return load_up_to(at.sums + block * at.width, at.count, 0.0f);
}

MATH_FUNCTION void store_block(struct lstm_lanes at, int block, vfloat x)
{
    store_up_to(at.out + block * at.width, x, at.count);
}

MATH_FUNCTION vfloat gradient_through(vfloat upstream, vfloat factor, vfloat slope)
{
    return no_nan_from_zero(upstream, upstream * factor * slope);
}

MATH_FUNCTION void store_gradient(struct lstm_lanes at, int block, vfloat upstream, vfloat factor,
                                  vfloat slope)
{
    store_block(at, block, gradient_through(upstream, factor, slope));
}

MATH_FUNCTION void next_cell_lanes(struct lstm_lanes at, int64_t result, float forget_bias)
{
    const vfloat forget = load_block(at, LSTM_FORGET) + forget_bias;
    if (result == LSTM_TO_CELL) {
        store_block(at, 0,
                    math_mul_no_nan(load_up_to(at.upstream, at.count, 0.0f), math_sigmoid(forget)));
        return;
    }
    const vfloat cell = load_up_to(at.cell, at.count, 0.0f);
    const vfloat input = load_block(at, LSTM_INPUT), candidate = load_block(at, LSTM_CANDIDATE);
    const vfloat gate = math_sigmoid(input), update = math_tanh(candidate);
    if (result == LSTM_VALUE) {
        store_block(at, 0, gate * update + math_sigmoid(forget) * cell);
        return;
    }
    const vfloat upstream = load_up_to(at.upstream, at.count, 0.0f);
    store_gradient(at, LSTM_INPUT, upstream, update, math_sigmoid_slope(input));
    store_gradient(at, LSTM_FORGET, upstream, cell, math_sigmoid_slope(forget));
    store_block(at, LSTM_OUTPUT, v_splat(0.0f));
    store_gradient(at, LSTM_CANDIDATE, upstream, gate, math_tanh_slope(candidate));
}

MATH_FUNCTION void output_lanes(struct lstm_lanes at, int64_t result)
{
    const vfloat cell = load_up_to(at.cell, at.count, 0.0f), output = load_block(at, LSTM_OUTPUT);
    if (result == LSTM_VALUE) {
        store_block(at, 0, math_sigmoid(output) * math_tanh(cell));
        return;
    }
    const vfloat upstream = load_up_to(at.upstream, at.count, 0.0f);
    if (result == LSTM_TO_CELL) {
        store_gradient(at, 0, upstream, math_sigmoid(output), math_tanh_slope(cell));
        return;
    }
    store_block(at, LSTM_INPUT, v_splat(0.0f));
    store_block(at, LSTM_FORGET, v_splat(0.0f));
    store_gradient(at, LSTM_OUTPUT, upstream, math_tanh(cell), math_sigmoid_slope(output));
    store_block(at, LSTM_CANDIDATE, v_splat(0.0f));
}

/* A whole step, or its gradients. `second` is where the lanes lie in the second result. Each block
 * of the sums gets a zero from the cell or the output, which is added as it would be on its own. */
MATH_FUNCTION void step_lanes(struct lstm_lanes at, struct lstm_layout layout,
                              const GLOBAL float *cell_upstream, GLOBAL float *second)
{
    const vfloat input = load_block(at, LSTM_INPUT), candidate = load_block(at, LSTM_CANDIDATE);
    const vfloat forget = load_block(at, LSTM_FORGET) + layout.forget_bias;
    const vfloat output = load_block(at, LSTM_OUTPUT), cell = load_up_to(at.cell, at.count, 0.0f);
    const vfloat gate = math_sigmoid(input), update = math_tanh(candidate);
    const vfloat kept = math_sigmoid(forget), shown = math_sigmoid(output);
    const vfloat next = gate * update + kept * cell, squashed = math_tanh(next);
    if (layout.result == LSTM_STEP) {
        store_block(at, 0, next);
        store_up_to(second, shown * squashed, at.count);
        return;
    }
    const vfloat upstream = load_up_to(at.upstream, at.count, 0.0f), zero = v_splat(layout.zero);
    vfloat to_next = gradient_through(upstream, shown, math_tanh_slope(next));
    if (cell_upstream)
        to_next = to_next + load_up_to(cell_upstream, at.count, 0.0f);
    store_block(at, LSTM_INPUT,
                zero + gradient_through(to_next, update, math_sigmoid_slope(input)));
    store_block(at, LSTM_FORGET,
                zero + gradient_through(to_next, cell, math_sigmoid_slope(forget)));
    store_block(at, LSTM_OUTPUT,
                zero + gradient_through(upstream, squashed, math_sigmoid_slope(output)));
    store_block(at, LSTM_CANDIDATE,
                zero + gradient_through(to_next, gate, math_tanh_slope(candidate)));
    store_up_to(second, math_mul_no_nan(to_next, kept), at.count);
}

MATH_FUNCTION void lstm_task(struct lstm_layout layout, int64_t number, const GLOBAL float *cell,
                             const GLOBAL float *sums, const GLOBAL float *upstream,
                             const GLOBAL float *cell_upstream, GLOBAL float *out)
{
    const int64_t width = layout.width;
    const int64_t first = take_digit(&number, (width + TILE - 1) / TILE) * TILE;
    const int64_t end = lesser(first + TILE, width);
    const bool is_value = layout.result == LSTM_VALUE || layout.result == LSTM_STEP;
    const bool is_to_sums = layout.result == LSTM_TO_SUMS || layout.result == LSTM_STEP_GRADIENTS;
    for (int64_t column = first; column < end; column += LANES) {
        const int64_t in_cell = number * width + column;
        const int64_t in_sums = number * width * LSTM_BLOCKS + column;
        struct lstm_lanes at;
        at.cell = cell + in_cell;
        at.sums = sums + in_sums;
        at.upstream = is_value ? at.cell : upstream + in_cell;
        at.out = out + (is_to_sums ? in_sums : in_cell);
        at.width = width;
        at.count = end - column;
        if (layout.result >= LSTM_STEP)
            step_lanes(at, layout, cell_upstream ? cell_upstream + in_cell : cell_upstream,
                       out + layout.count * (is_to_sums ? LSTM_BLOCKS : 1) + in_cell);
        else if (layout.is_output)
            output_lanes(at, layout.result);
        else
            next_cell_lanes(at, layout.result, layout.forget_bias);
    }
}

#endif
