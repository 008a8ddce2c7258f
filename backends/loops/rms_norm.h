/* Rows divided by their root mean square, and the gradient of that. A task is one row.
 *
 * A row's sum has RMS_CHAINS chains, which take its elements in turn, and are then added pairwise.
 * That order needs no moves between lanes until the end, at any vector width. */
#ifndef EG_LOOPS_RMS_NORM_H
#define EG_LOOPS_RMS_NORM_H

#include "task.h"

enum { RMS_CHAINS = 64, RMS_VECTORS = RMS_CHAINS / LANES };

/* A factor in two parts, since the inverse of a root may lie outside the range of normal floats. */
struct split_factor {
    vfloat first, second;
};

/* Adds up to RMS_CHAINS terms to the chains: the squares of x times the factor's first part, or
 * else the upstream times x times the factor. */
MATH_FUNCTION void extend_chains(vfloat *chains, const GLOBAL float *x,
                                 const GLOBAL float *upstream, bool of_squares,
                                 struct split_factor factor, int64_t count)
{
    UNROLLED
    for (int64_t i = 0; i < RMS_VECTORS; i++) {
        const int64_t left = count - i * LANES;
        if (left <= 0)
            continue;
        const vfloat scaled = load_up_to(x + i * LANES, left, 0.0f) * factor.first;
        if (of_squares)
            chains[i] = v_fma(scaled, scaled, chains[i]);
        else
            chains[i] += math_mul_no_nan(load_up_to(upstream + i * LANES, left, 0.0f),
                                         scaled * factor.second);
    }
}

MATH_FUNCTION vfloat mean_of_row(const GLOBAL float *x, const GLOBAL float *upstream,
                                 bool of_squares, struct split_factor factor, int64_t length)
{
    vfloat chains[RMS_VECTORS];
    UNROLLED
    for (int i = 0; i < RMS_VECTORS; i++)
        chains[i] = v_splat(0.0f);
    int64_t done = 0;
    for (; done + RMS_CHAINS <= length; done += RMS_CHAINS)
        extend_chains(chains, x + done, upstream + done, of_squares, factor, RMS_CHAINS);
    extend_chains(chains, x + done, upstream + done, of_squares, factor, length - done);
    UNROLLED
    for (int64_t span = 1; span < RMS_VECTORS; span *= 2) {
        UNROLLED
        for (int64_t i = 0; i < RMS_VECTORS; i += 2 * span)
            chains[i] = v_pair_sums(chains[i], chains[i + span]);
    }
    return v_div(v_total(chains[0]), (float)length);
}

/* 1 / sqrt(mean(x^2) + epsilon), or 0 where that would divide by 0. A row whose squares may have
 * left the range is summed again, scaled by a power of two. */
MATH_FUNCTION struct split_factor inverse_rms(const GLOBAL float *x, int64_t length, float epsilon)
{
    struct split_factor factor = {v_splat(1.0f), v_splat(1.0f)};
    vfloat square;
    for (bool is_scaled = false;; is_scaled = true) {
        square = mean_of_row(x, x, true, factor, length) + epsilon * factor.first * factor.first;
        if (is_scaled || !(v_first(square) < 0x1p-112f || v_first(square) > 0x1p100f))
            break;
        factor.first = v_select(square < 1.0f, 0x1p96f, 0x1p-86f);
    }
    const vfloat inverse = v_keep(square != 0.0f, v_div(1.0f, v_sqrt(square)));
    const vfloat whole = factor.first * inverse;
    const vmask is_normal = (whole >= 0x1p-126f) & (whole < INFINITY);
    factor.first = v_select(is_normal, whole, factor.first);
    factor.second = v_select(is_normal, 1.0f, inverse);
    return factor;
}

/* Stores the gradient of a vector's worth of the `count` elements that are left in a row. */
MATH_FUNCTION void store_rms_gradient(const GLOBAL float *x, const GLOBAL float *upstream,
                                      struct split_factor inverse, vfloat along, int64_t count,
                                      GLOBAL float *out)
{
    const vfloat z = load_up_to(x, count, 0.0f) * inverse.first * inverse.second;
    const vfloat across = load_up_to(upstream, count, 0.0f) - math_weigh(z, along);
    store_up_to(out, math_weigh(across * inverse.first, inverse.second), count);
}

/* `other` holds the gains, which may be NULL, or for a gradient the upstream. */
MATH_FUNCTION void rms_norm_task(struct rms_layout layout, int64_t row, const GLOBAL float *x,
                                 const GLOBAL float *other, GLOBAL float *out)
{
    const int64_t length = layout.length;
    x += row * length;
    out += row * length;
    const struct split_factor inverse = inverse_rms(x, length, layout.epsilon);
    if (layout.is_gradient) {
        const GLOBAL float *upstream = other + row * length;
        const vfloat along = mean_of_row(x, upstream, false, inverse, length);
        /* Two vectors to a turn keep the longest row within llvmpipe's 65,535 iterations. */
        for (int64_t at = 0; at < length; at += 2 * (int64_t)LANES) {
            store_rms_gradient(x + at, upstream + at, inverse, along, length - at, out + at);
            const int64_t next = at + LANES;
            if (next < length)
                store_rms_gradient(x + next, upstream + next, inverse, along, length - next,
                                   out + next);
        }
        return;
    }
    if (layout.gain_rows > 1)
        other += row / (layout.rows / layout.gain_rows) * length;
    for (int64_t at = 0; at < length; at += LANES) {
        const vfloat z = load_up_to(x + at, length - at, 0.0f) * inverse.first * inverse.second;
        store_up_to(out + at, other ? z * load_up_to(other + at, length - at, 0.0f) : z,
                    length - at);
    }
}

#endif
