/* Rows divided by their root mean square, and the gradient of that. A CPU core takes a row, and a
 * GPU gives it to a team with a thread for each chain.
 *
 * A row's sum has RMS_CHAINS chains, which take its elements in turn, and are then added pairwise.
 * That order needs no moves between lanes until the end, at any vector width. */
#ifndef EG_LOOPS_RMS_NORM_H
#define EG_LOOPS_RMS_NORM_H

#include "team.h"

enum { RMS_VECTORS = RMS_CHAINS / LANES };

/* A factor in two parts, since the inverse of a root may lie outside the range of normal floats. */
struct split_factor {
    vfloat first, second;
};

/* Adds a term to a chain: the square of x times the factor's first part, or else the upstream times
 * x times the factor. */
MATH_FUNCTION vfloat extend_chain(vfloat chain, const GLOBAL float *x, const GLOBAL float *upstream,
                                  bool of_squares, struct split_factor factor, int64_t count)
{
    const vfloat scaled = load_up_to(x, count, 0.0f) * factor.first;
    if (of_squares)
        return v_fma(scaled, scaled, chain);
    return chain + math_mul_no_nan(load_up_to(upstream, count, 0.0f), scaled * factor.second);
}

/* Whether the squares may have left the range. The row is then summed again, scaled by a power of
 * two. */
MATH_FUNCTION bool needs_scaling(vfloat square)
{
    return v_first(square) < 0x1p-112f || v_first(square) > 0x1p100f;
}

MATH_FUNCTION vfloat scale_for_square(vfloat square)
{
    return v_select(square < 1.0f, 0x1p96f, 0x1p-86f);
}

/* scale / sqrt(square), or 0 where that would divide by 0. */
MATH_FUNCTION struct split_factor inverse_root(vfloat square, vfloat scale)
{
    const vfloat inverse = v_keep(square != 0.0f, v_div(1.0f, v_sqrt(square)));
    const vfloat whole = scale * inverse;
    const vmask is_normal = (whole >= 0x1p-126f) & (whole < INFINITY);
    const struct split_factor factor = {v_select(is_normal, whole, scale),
                                        v_select(is_normal, 1.0f, inverse)};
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

/* Stores a vector's worth of a normalised row, from `at` on. The gains may be NULL. */
MATH_FUNCTION void store_normalised(const GLOBAL float *x, const GLOBAL float *gains,
                                    struct split_factor inverse, int64_t at, int64_t length,
                                    GLOBAL float *out)
{
    const vfloat z = load_up_to(x + at, length - at, 0.0f) * inverse.first * inverse.second;
    store_up_to(out + at, gains ? z * load_up_to(gains + at, length - at, 0.0f) : z, length - at);
}

MATH_FUNCTION const GLOBAL float *gains_of_row(struct rms_layout layout, int64_t row,
                                               const GLOBAL float *gains)
{
    return layout.gain_rows > 1 ? gains + row / (layout.rows / layout.gain_rows) * layout.length
                                : gains;
}

#if TILE == 1

/* Unrolling puts several loads in flight at once. Oclgrind would only warn that it cannot. */
#ifdef NO_INLINING
#define PARTLY_UNROLLED
#else
#define PARTLY_UNROLLED _Pragma("unroll 8")
#endif

/* A team in a small group has fewer threads than chains. */
enum { RMS_TEAM = GROUP_SIZE < RMS_CHAINS ? GROUP_SIZE : RMS_CHAINS };

/* Sums the first `count` terms, and gives each thread their mean over `length`. */
MATH_FUNCTION float mean_in_team(struct team team, const GLOBAL float *x,
                                 const GLOBAL float *upstream, bool of_squares,
                                 struct split_factor factor, int count, int length)
{
    LOCAL float *chains = team.shared + (thread_in_group() - team.rank);
    group_barrier();
    for (int own = team.rank; own < RMS_CHAINS; own += RMS_TEAM) {
        float chain = 0.0f;
        PARTLY_UNROLLED
        for (int at = own; at < count; at += RMS_CHAINS)
            chain = extend_chain(chain, x + at, upstream + at, of_squares, factor, 1);
        chains[own] = chain;
    }
    group_barrier();
    float eighths[CHUNK];
    UNROLLED
    for (int i = 0; i < CHUNK; i++)
        eighths[i] = v_sums_of_eight(chains + i * CHUNK);
    return v_div(v_sums_of_eight(eighths), (float)length);
}

/* `other` is as in rms_norm_task. The teams of a group meet at the same barriers, so a sum that a
 * row does not need is run without terms. */
MATH_FUNCTION void rms_norm_in_team(struct rms_layout layout, struct team team,
                                    const GLOBAL float *x, const GLOBAL float *other,
                                    GLOBAL float *out)
{
    const int length = (int)layout.length, count = team.has_row ? length : 0;
    x += team.row * length;
    out += team.row * length;
    struct split_factor factor = {1.0f, 1.0f};
    const float square = mean_in_team(team, x, x, true, factor, count, length) + layout.epsilon;
    const bool is_scaled = needs_scaling(square);
    factor.first = is_scaled ? scale_for_square(square) : 1.0f;
    const float again = mean_in_team(team, x, x, true, factor, is_scaled ? count : 0, length) +
                        layout.epsilon * factor.first * factor.first;
    factor = inverse_root(is_scaled ? again : square, factor.first);

    const GLOBAL float *upstream = layout.is_gradient ? other + team.row * length : x;
    const int terms = layout.is_gradient ? count : 0;
    const float along = mean_in_team(team, x, upstream, false, factor, terms, length);
    PARTLY_UNROLLED
    for (int at = team.rank; at < terms; at += RMS_TEAM)
        store_rms_gradient(x + at, upstream + at, factor, along, 1, out + at);
    other = gains_of_row(layout, team.row, other);
    PARTLY_UNROLLED
    for (int at = team.rank; at < count - terms; at += RMS_TEAM)
        store_normalised(x, other, factor, at, at + 1, out);
}

#else

MATH_FUNCTION void extend_chains(vfloat *chains, const GLOBAL float *x,
                                 const GLOBAL float *upstream, bool of_squares,
                                 struct split_factor factor, int64_t count)
{
    UNROLLED
    for (int64_t i = 0; i < RMS_VECTORS; i++) {
        if (count > i * LANES)
            chains[i] = extend_chain(chains[i], x + i * LANES, upstream + i * LANES, of_squares,
                                     factor, count - i * LANES);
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

/* 1 / sqrt(mean(x^2) + epsilon). */
MATH_FUNCTION struct split_factor inverse_rms(const GLOBAL float *x, int64_t length, float epsilon)
{
    struct split_factor factor = {v_splat(1.0f), v_splat(1.0f)};
    vfloat square;
    for (bool is_scaled = false;; is_scaled = true) {
        square = mean_of_row(x, x, true, factor, length) + epsilon * factor.first * factor.first;
        if (is_scaled || !needs_scaling(square))
            break;
        factor.first = scale_for_square(square);
    }
    return inverse_root(square, factor.first);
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
        for (int64_t at = 0; at < length; at += LANES)
            store_rms_gradient(x + at, upstream + at, inverse, along, length - at, out + at);
        return;
    }
    other = gains_of_row(layout, row, other);
    for (int64_t at = 0; at < length; at += LANES)
        store_normalised(x, other, inverse, at, length, out);
}

#endif
#endif
