/* The stages of a QUANTIZE command; see lib/device/affine_layout.h. */
#ifndef EG_LOOPS_QUANTIZE_H
#define EG_LOOPS_QUANTIZE_H

#include "stored_rows.h"
#include "workers.h"

/* The least and the largest of some numbers and 0, or two NaNs. */
struct value_range {
    float low, high;
};

/* A worker's share of a block. A GPU's workers read neighbouring elements. */
MATH_FUNCTION struct value_range range_of_share(const GLOBAL float *x, int count, int worker)
{
    enum { STEP = WORKERS * LANES };
    vfloat low = v_splat(0.0f), high = low;
    vmask has_nan = low > high;
    int at = worker * LANES;
    for (; at + 3 * STEP + LANES <= count; at += 4 * STEP) {
        const vfloat a = v_load(x + at), b = v_load(x + at + STEP);
        const vfloat c = v_load(x + (at + 2 * STEP)), d = v_load(x + (at + 3 * STEP));
        low = v_min(v_min(v_min(a, b), v_min(c, d)), low);
        high = v_max(v_max(v_max(a, b), v_max(c, d)), high);
        has_nan = has_nan | v_either_nan(a, b) | v_either_nan(c, d);
    }
    for (; at < count; at += STEP) {
        const vfloat a = load_up_to(x + at, count - at, 0.0f);
        low = v_min(a, low);
        high = v_max(a, high);
        has_nan = has_nan | v_either_nan(a, a);
    }
    float lows[LANES], highs[LANES];
    v_store(lows, low);
    v_store(highs, high);
    struct value_range all = {0.0f, 0.0f};
    UNROLLED
    for (int lane = 0; lane < LANES; lane++) {
        all.low = lows[lane] < all.low ? lows[lane] : all.low;
        all.high = highs[lane] > all.high ? highs[lane] : all.high;
    }
    if (v_any(has_nan))
        all.low = all.high = NAN;
    return all;
}

/* A task: some elements of one item. */
struct quantized_block {
    int64_t item, first;
    int count;
};

MATH_FUNCTION struct quantized_block block_at(struct quantize_layout layout, int64_t number)
{
    const int64_t before = take_digit(&number, (layout.length - 1) / RANGE_BLOCK + 1) * RANGE_BLOCK;
    const struct quantized_block block = {number, number * layout.length + before,
                                          (int)lesser(layout.length - before, RANGE_BLOCK)};
    return block;
}

MATH_FUNCTION struct value_range range_of_block(struct quantize_layout layout, int64_t number,
                                                int worker, const GLOBAL float *x)
{
    const struct quantized_block block = block_at(layout, number);
    return range_of_share(x + block.first, block.count, worker);
}

/* Rounds to the nearest integer from `low` to `high`, ties to even. A NaN gives `low`. The result
 * is that integer plus INTEGER_SHIFT. */
MATH_FUNCTION vfloat round_within(vfloat x, float low, float high)
{
    return v_min(v_max(x, low), high) + INTEGER_SHIFT;
}

MATH_FUNCTION void store_range(struct quantize_layout layout, int64_t number,
                               struct value_range all, GLOBAL float *out)
{
    if (layout.stage == QUANTIZE_RANGES) {
        out[2 * number] = all.low;
        out[2 * number + 1] = all.high;
        return;
    }
    const float scale = all.high == all.low ? 1.0f : v_first(v_div(all.high - all.low, 255.0f));
    out[2 * number] = scale;
    out[2 * number + 1] = v_first(
        v_to_float(v_signed(v_bits(round_within(v_div(-all.low, scale), 0.0f, 255.0f)) & 0xffu)));
}

/* The low byte of each lane is the result. */
MATH_FUNCTION vuint quantized(vfloat x, float scale, float zero, bool is_signed)
{
    const float low = (is_signed ? -128.0f : 0.0f) - zero;
    const vfloat ratio = v_div(x, scale);
    const vuint sum = v_bits(round_within(ratio, low, low + 255.0f)) + v_bits(zero + INTEGER_SHIFT);
    return v_select_bits(v_either_nan(ratio, ratio), 0u, sum);
}

MATH_FUNCTION void quantize_task(struct quantize_layout layout, int64_t number, int worker,
                                 const GLOBAL float *x, const GLOBAL float *scales,
                                 const GLOBAL float *zeros, GLOBAL stored_byte *out)
{
    const struct quantized_block block = block_at(layout, number);
    const float scale = scales[block.item * layout.scale_step];
    const float zero = zeros[block.item * layout.zero_step];
    const int64_t end = block.first + block.count;
    if (worker == 0 && end == layout.items * layout.length)
        for (int64_t padding = end; (padding & 3) != 0; padding++)
            out[padding] = 0;
    int64_t at = block.first + (int64_t)worker * LANES;
    for (; at + LANES <= end; at += (int64_t)WORKERS * LANES)
        v_store_bytes(out + at, quantized(v_load(x + at), scale, zero, layout.is_signed != 0));
#if LANES > 1
    if (at >= end)
        return;
    stored_byte bytes[LANES];
    v_store_bytes(bytes, quantized(v_load_first(x + at, (int)(end - at), 0.0f), scale, zero,
                                   layout.is_signed != 0));
    for (int lane = 0; at + lane < end; lane++)
        out[at + lane] = bytes[lane];
#endif
}

/* A task with one worker. */
MATH_FUNCTION void quantize_alone(struct quantize_layout layout, int64_t number,
                                  const GLOBAL float *x, const GLOBAL float *scale,
                                  const GLOBAL float *zero, GLOBAL float *out)
{
    if (layout.stage == QUANTIZE_BYTES)
        quantize_task(layout, number, 0, x, scale, zero, (GLOBAL stored_byte *)out);
    else
        store_range(layout, number, range_of_block(layout, number, 0, x), out);
}

#ifdef BUILD_quantize_tasks
MATH_FUNCTION struct value_range join_ranges(struct value_range a, struct value_range b)
{
    const struct value_range both = {b.low < a.low || b.low != b.low ? b.low : a.low,
                                     b.high > a.high || b.high != b.high ? b.high : a.high};
    return both;
}

KERNEL(quantize_tasks, quantize_layout, 3)
{
#if TILE == 1
    SHARED struct value_range ranges[GROUP_SIZE];
    const struct quantize_layout all = LAYOUT(quantize_layout);
    const int worker = thread_in_group();
    /* Oclgrind cannot run the 256-bit shift that reading this from the copy becomes. */
    if (LAYOUT(quantize_layout).stage == QUANTIZE_BYTES) {
        quantize_task(all, group_number(), worker, IN(0), IN(1), IN(2), (GLOBAL stored_byte *)out);
        return;
    }
    struct value_range own = range_of_block(all, group_number(), worker, IN(0));
    for (int distance = GROUP_SIZE / 2; distance > 0; distance /= 2) {
        if (worker >= distance && worker < 2 * distance)
            ranges[worker] = own;
        group_barrier();
        if (worker < distance)
            own = join_ranges(own, ranges[worker + distance]);
    }
    if (worker == 0)
        store_range(all, group_number(), own, out);
#else
    EACH_OWN_TASK (number)
        quantize_alone(LAYOUT(quantize_layout), number, IN(0), IN(1), IN(2), out);
#endif
}
#endif

#endif
