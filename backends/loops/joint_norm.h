/* The joint L2 norm of many arrays, and the factors that clip it.
 *
 * A block's squares are added in SQUARE_CHAINS chains, which take its elements in turn, and are
 * then folded in halves. Its partial is that sum as an integer and an exponent, so it has no bounds
 * on its range. The partials are added as integers, so the norm does not depend on their order. */
#ifndef EG_LOOPS_JOINT_NORM_H
#define EG_LOOPS_JOINT_NORM_H

#include "workers.h"

enum { SQUARE_CHAINS = 256, OWN_CHAINS = SQUARE_CHAINS / LANES / WORKERS };

/* A partial is significand * 2^(exponent - 23). In place of an exponent, one that is not finite has
 * NOT_FINITE - 2 * its culprit, plus 1 for a NaN. The highest exponent then tells of the first
 * culprit. */
enum { PARTIAL_SIGNIFICAND, PARTIAL_EXPONENT };
enum { EXPONENT_OF_ZERO = -1000, HIGHEST_EXPONENT = 1000, NOT_FINITE = 1 << 30 };

union float_word {
    float number;
    int bits;
};

/* The exponent of a positive normal float. */
MATH_FUNCTION int exponent_field(float x)
{
    union float_word word;
    word.number = x;
    return (word.bits >> 23) - 127;
}

MATH_FUNCTION int fraction_field(float x)
{
    union float_word word;
    word.number = x;
    return word.bits & 0x7fffff;
}

/* An exponent below -126 counts as -126. */
MATH_FUNCTION float float_of_fields(int exponent, int fraction)
{
    union float_word word;
    word.bits = (exponent > -126 ? exponent + 127 : 1) << 23 | fraction;
    return word.number;
}

/* Starts each chain with its elements of the first `count`, a multiple of SQUARE_CHAINS. */
MATH_FUNCTION void start_chains(const GLOBAL float *x, int count, float scale, LOCAL float *chains,
                                int worker)
{
    vfloat sums[OWN_CHAINS];
    UNROLLED
    for (int i = 0; i < OWN_CHAINS; i++)
        sums[i] = v_splat(0.0f);
    for (int done = 0; done < count; done += SQUARE_CHAINS) {
        UNROLLED
        for (int i = 0; i < OWN_CHAINS; i++) {
            const int at = done + (i * WORKERS + worker) * LANES;
            const vfloat scaled = v_load(x + at) * scale;
            sums[i] += scaled * scaled;
        }
    }
    UNROLLED
    for (int i = 0; i < OWN_CHAINS; i++) {
        const int chain = (i * WORKERS + worker) * LANES;
        v_store(chains + chain, sums[i]);
    }
}

/* A short row leaves out the chains that would be zeros. */
MATH_FUNCTION float sum_of_squares(const GLOBAL float *x, int count, float scale,
                                   LOCAL float *chains, int worker)
{
    const int done = count - count % SQUARE_CHAINS;
    if (done > 0)
        start_chains(x, done, scale, chains, worker);
    int span = SQUARE_CHAINS / 2;
    while (span >= count)
        span /= 2;
    const int end = done > 0 ? count - done : span > 0 ? 2 * span : 1;
    for (int chain = worker * LANES; chain < end; chain += WORKERS * LANES) {
        const int left = count - done - chain;
        vfloat sum = v_splat(0.0f);
        if (left > 0)
            sum = load_up_to(x + done + chain, left, 0.0f) * scale;
        sum *= sum;
        if (done > 0)
            sum += v_load(chains + chain);
        v_store(chains + chain, sum);
    }
    workers_meet();

    for (; span >= LANES; span /= 2) {
        for (int chain = worker * LANES; chain < span; chain += WORKERS * LANES)
            v_store(chains + chain, v_load(chains + chain) + v_load(chains + span + chain));
        workers_meet();
    }
    for (; span > 0; span /= 2)
        for (int chain = 0; chain < span; chain++)
            chains[chain] += chains[span + chain];
    const float sum = chains[0];
    workers_meet();
    return sum;
}

MATH_FUNCTION bool is_all_zeros(const GLOBAL float *x, int count)
{
    for (int done = 0; done < count; done += LANES)
        if (v_any(load_up_to(x + done, count - done, 0.0f) != 0.0f))
            return false;
    return true;
}

/* A block whose squares may have left the range is summed again, from the cache. At 2^-90 no finite
 * number overflows, and at 2^90 every square is a normal float. */
MATH_FUNCTION void squares_task(const LOCAL struct squares_layout *layout, int number,
                                const LOCAL listed_array *arrays, LOCAL float *chains, int worker)
{
    int which = 0;
    while (which + 1 < SQUARES_PARTS && number >= layout->parts[which + 1].first_task)
        which++;
    const struct squares_part part = layout->parts[which];
    int64_t row = number - part.first_task;
    const int64_t first = take_digit(&row, (part.length - 1) / SQUARES_BLOCK + 1) * SQUARES_BLOCK;
    const int count = (int)lesser(SQUARES_BLOCK, part.length - first);
    const GLOBAL float *x = (const GLOBAL float *)arrays[which + 1] + row * part.length + first;

    float sum = 0.0f;
    int shift = 0;
    /* Repeated entries leave many rows of zeros, which a core had better not sum twice. */
    for (const bool is_zero = TILE > 1 && is_all_zeros(x, count); !is_zero;) {
        sum = sum_of_squares(x, count, float_of_fields(shift, 0), chains, worker);
        if (shift != 0 || (sum >= 0x1p-90f && sum < INFINITY))
            break;
        shift = sum < 1.0f ? 90 : -90;
    }
    if (worker != 0)
        return;
    GLOBAL int *partial =
        (GLOBAL int *)arrays[0] + (int64_t)(layout->first_partial + number) * PARTIAL_WORDS;
    partial[PARTIAL_SIGNIFICAND] = sum > 0.0f ? 1 << 23 | fraction_field(sum) : 0;
    partial[PARTIAL_EXPONENT] = sum == 0.0f ? EXPONENT_OF_ZERO
                                : sum < INFINITY
                                    ? exponent_field(sum) - 2 * shift
                                    : NOT_FINITE - 2 * part.culprit + (fraction_field(sum) != 0);
}

/* Gives every worker the largest, or else the sum, of all the workers' numbers. */
MATH_FUNCTION int64_t combine_workers(int64_t own, bool takes_largest, LOCAL int64_t *numbers,
                                      int worker)
{
    numbers[worker] = own;
    workers_meet();
    for (int span = WORKERS / 2; span > 0; span /= 2) {
        if (worker < span) {
            const int64_t a = numbers[worker], b = numbers[worker + span];
            numbers[worker] = !takes_largest ? a + b : a > b ? a : b;
        }
        workers_meet();
    }
    const int64_t all = numbers[0];
    workers_meet();
    return all;
}

/* Stores the root of sum * 2^exponent, and the factors that scale it down to the limit. */
MATH_FUNCTION void store_norm(struct norm_layout layout, float sum, int exponent, GLOBAL float *out)
{
    const int odd = exponent & 1;
    const float root = v_first(v_sqrt(v_splat(odd ? sum + sum : sum)));
    exponent = (exponent - odd) / 2;
    out[NORM_ROOT] = root;
    out[NORM_EXPONENT] = (float)exponent;

    int power = 0, fraction = 0;
    if (layout.limit > 0.0f && root > 0.0f) {
        const float ratio = v_first(v_div(layout.limit, root));
        power = lesser_int(exponent_field(ratio) + layout.limit_exponent - exponent, 0);
        fraction = power < 0 ? fraction_field(ratio) : 0;
    }
    for (int word = NORM_CLIPPING; word < NORM_KIND; word++) {
        out[word] = float_of_fields(power, fraction);
        power = lesser_int(power + 126, 0);
        fraction = 0;
    }
}

MATH_FUNCTION void store_verdict(int kind, int culprit, GLOBAL int *fault, GLOBAL float *out)
{
    if (!fault) {
        out[NORM_KIND] = (float)kind;
        out[NORM_CULPRIT] = (float)culprit;
    } else if (kind != NO_FAULT) {
        fault[FAULT_KIND] = kind;
        fault[FAULT_CULPRIT] = culprit;
    }
}

/* Each partial is cut 24 bits below the last bit of the largest. */
MATH_FUNCTION void norm_task(struct norm_layout layout, const GLOBAL int *partials,
                             GLOBAL int *fault, GLOBAL float *out, LOCAL int64_t *numbers,
                             int worker)
{
    int highest = EXPONENT_OF_ZERO;
    for (int64_t i = worker; i < layout.partials; i += WORKERS) {
        const int exponent = partials[i * PARTIAL_WORDS + PARTIAL_EXPONENT];
        highest = exponent > highest ? exponent : highest;
    }
    highest = (int)combine_workers(highest, true, numbers, worker);

    int64_t whole = 0, fraction = 0;
    for (int64_t i = worker; i < layout.partials; i += WORKERS) {
        const GLOBAL int *partial = partials + i * PARTIAL_WORDS;
        const int64_t term = (int64_t)partial[PARTIAL_SIGNIFICAND] << 24 >>
                             lesser_int(highest - partial[PARTIAL_EXPONENT], 48);
        whole += term >> 24;
        fraction += term & 0xffffff;
    }
    whole = combine_workers(whole, false, numbers, worker);
    fraction = combine_workers(fraction, false, numbers, worker);

    if (worker != 0 || (fault && fault[FAULT_KIND] != NO_FAULT))
        return;
    if (highest > HIGHEST_EXPONENT) {
        store_verdict(highest & 1 ? NAN_GRADIENT : INFINITE_GRADIENT,
                      (NOT_FINITE + 1 - highest) / 2, fault, out);
        return;
    }
    store_verdict(NO_FAULT, 0, fault, out);
    store_norm(layout, (float)whole + (float)fraction * 0x1p-24f, highest - 23, out);
}

#endif
