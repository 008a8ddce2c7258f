/* What backends/loops needs beyond the dialect of the math: memory, and moves between lanes.
 * cl_kernels/lanes.cl provides the same names. */
#ifndef EG_CPU_LANES_H
#define EG_CPU_LANES_H

#include "vector.h"

#include <stdatomic.h>
#include <string.h>

/* The address space of tensors. */
#define GLOBAL

/* Goes before a loop whose count is a constant. */
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#define UNROLLED_TWICE _Pragma("unroll 2")
#define UNROLLED_FULLY UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#define UNROLLED_TWICE _Pragma("GCC unroll 2")
#define UNROLLED_FULLY _Pragma("GCC unroll 32")
#endif

#define FOUR_LANES(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#if LANES == 4
#define EACH_LANE(f) FOUR_LANES(f, 0)
#elif LANES == 8
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4)
#else
#define EACH_LANE(f) FOUR_LANES(f, 0), FOUR_LANES(f, 4), FOUR_LANES(f, 8), FOUR_LANES(f, 12)
#endif

/* Lane i of the result is lane source(i) of a and b laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, source) __builtin_shufflevector(a, b, EACH_LANE(source))
#else
#define SHUFFLE(a, b, source) __builtin_shuffle(a, b, (vint){EACH_LANE(source)})
#endif

#define SAME_LANE(i) (i)
#define EVEN_LANE(i) (2 * (i))
#define ODD_LANE(i) (2 * (i) + 1)
#define LAST_LANE(i) (LANES - 1)

MATH_FUNCTION vfloat v_load(const float *from)
{
    vfloat x;
    memcpy(&x, from, sizeof x);
    return x;
}

/* A hint, which a dialect may ignore. */
#define v_prefetch(from) __builtin_prefetch(from)

MATH_FUNCTION void v_store(float *to, vfloat x)
{
    memcpy(to, &x, sizeof x);
}

MATH_FUNCTION vint v_load_int(const int *from)
{
    vint n;
    memcpy(&n, from, sizeof n);
    return n;
}

MATH_FUNCTION void v_store_int(int *to, vint n)
{
    memcpy(to, &n, sizeof n);
}

/* Whether v_stream can write here. */
MATH_FUNCTION bool v_can_stream(const float *to)
{
    return (uintptr_t)to % 16 == 0;
}

/* A non-temporal store, made in quarters of a cache line, since malloc aligns to no more. */
MATH_FUNCTION void v_stream(float *to, vfloat x)
{
#ifdef VECTOR_AVX2
    _mm_stream_ps(to, _mm256_castps256_ps128(x));
    _mm_stream_ps(to + 4, _mm256_extractf128_ps(x, 1));
#elif defined(VECTOR_AVX512)
    _mm_stream_ps(to, _mm512_castps512_ps128(x));
    _mm_stream_ps(to + 4, _mm512_extractf32x4_ps(x, 1));
    _mm_stream_ps(to + 8, _mm512_extractf32x4_ps(x, 2));
    _mm_stream_ps(to + 12, _mm512_extractf32x4_ps(x, 3));
#else
    v_store(to, x);
#endif
    /* If the compiler shuffled the quarters of several lines, Intel's cores would send each alone.
     */
    atomic_signal_fence(memory_order_seq_cst);
}

/* Makes streamed stores visible to other threads. */
MATH_FUNCTION void v_finish_streams(void)
{
#if defined(VECTOR_AVX2) || defined(VECTOR_AVX512)
    _mm_sfence();
#endif
}

/* v_load_first and v_store_first touch `count` elements, from 1 to LANES - 1. */
MATH_FUNCTION vfloat v_load_first(const float *from, int count, float padding)
{
#ifdef VECTOR_AVX2
    vmask is_loaded = (vint){EACH_LANE(SAME_LANE)} < count;
    return v_select(is_loaded, _mm256_maskload_ps(from, (__m256i)is_loaded), padding);
#elif defined(VECTOR_AVX512)
    return _mm512_mask_loadu_ps(v_splat(padding), (__mmask16)((1U << count) - 1), from);
#else
    return (vfloat){from[0], count > 1 ? from[1] : padding, count > 2 ? from[2] : padding, padding};
#endif
}

/* Stores in pieces, since AMD's masked store takes as long as eighteen plain ones. */
MATH_FUNCTION void v_store_first(float *to, vfloat x, int count)
{
    float lanes[LANES];
    v_store(lanes, x);
    UNROLLED
    for (int piece = LANES / 2; piece > 0; piece /= 2) {
        int done = count & (LANES - 2 * piece);
        if (count & piece)
            memcpy(to + done, lanes + done, (size_t)piece * sizeof *to);
    }
}

MATH_FUNCTION float v_first(vfloat x)
{
    return x[0];
}

/* Returns the number of the first true lane, of which there must be one. */
MATH_FUNCTION int v_first_true(vmask mask)
{
#ifdef VECTOR_AVX2
    return __builtin_ctz((unsigned)_mm256_movemask_ps((vfloat)mask));
#else
    int lane = 0;
    while (!mask[lane])
        lane++;
    return lane;
#endif
}

MATH_FUNCTION vfloat v_broadcast_last(vfloat x)
{
    return SHUFFLE(x, x, LAST_LANE);
}

/* Reverses the first `count` lanes. The others are unspecified. */
MATH_FUNCTION vfloat v_reverse_first(vfloat x, int count)
{
    vint source = (count - 1 - (vint){EACH_LANE(SAME_LANE)}) & (LANES - 1);
#ifdef __clang__
    vfloat reversed = x;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        reversed[i] = x[source[i]];
    return reversed;
#else
    return __builtin_shuffle(x, source);
#endif
}

/* The even and the odd lanes of a and b laid end to end. */
MATH_FUNCTION vfloat v_evens(vfloat a, vfloat b)
{
    return SHUFFLE(a, b, EVEN_LANE);
}

MATH_FUNCTION vfloat v_odds(vfloat a, vfloat b)
{
    return SHUFFLE(a, b, ODD_LANE);
}

#ifdef VECTOR_AVX2
/* Crossing between the halves is slow, so the callers do it once, after the additions. */
MATH_FUNCTION vfloat add_pairs_in_halves(vfloat a, vfloat b)
{
    return _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd);
}
#elif defined(VECTOR_AVX512)
/* Likewise for the quarters. */
#define EVEN_IN_QUARTER(i) ((i) / 4 * 4 + (i) % 2 * 2 + (i) / 2 % 2 * LANES)
#define ODD_IN_QUARTER(i) (EVEN_IN_QUARTER(i) + 1)
MATH_FUNCTION vfloat add_pairs_in_quarters(vfloat a, vfloat b)
{
    return SHUFFLE(a, b, EVEN_IN_QUARTER) + SHUFFLE(a, b, ODD_IN_QUARTER);
}

/* Shuffles for two vectors whose quarters hold sums of four elements: the earlier and the later of
 * the two that add up to sum of eight number i. */
#define EARLIER_QUAD(i) ((i) / 8 * 16 + (i) % 2 * 8 + (i) / 2 % 4)
#define LATER_QUAD(i) (EARLIER_QUAD(i) + 4)
#endif

/* v_evens(a, b) + v_odds(a, b). */
MATH_FUNCTION vfloat v_pair_sums(vfloat a, vfloat b)
{
#ifdef VECTOR_AVX2
    return (vfloat)_mm256_permute4x64_pd((__m256d)add_pairs_in_halves(a, b), 0xd8);
#else
    return v_evens(a, b) + v_odds(a, b);
#endif
}

/* Reduces eight vectors to one by three rounds of v_pair_sums: a lane is a sum of 8 neighbours. */
MATH_FUNCTION vfloat v_sums_of_eight(const vfloat *x)
{
#ifdef VECTOR_AVX2
    vfloat a =
        add_pairs_in_halves(add_pairs_in_halves(x[0], x[1]), add_pairs_in_halves(x[2], x[3]));
    vfloat b =
        add_pairs_in_halves(add_pairs_in_halves(x[4], x[5]), add_pairs_in_halves(x[6], x[7]));
    return _mm256_blend_ps(a, b, 0xf0) + _mm256_permute2f128_ps(a, b, 0x21);
#elif defined(VECTOR_AVX512)
    vfloat a =
        add_pairs_in_quarters(add_pairs_in_quarters(x[0], x[1]), add_pairs_in_quarters(x[2], x[3]));
    vfloat b =
        add_pairs_in_quarters(add_pairs_in_quarters(x[4], x[5]), add_pairs_in_quarters(x[6], x[7]));
    return SHUFFLE(a, b, EARLIER_QUAD) + SHUFFLE(a, b, LATER_QUAD);
#else
    return v_pair_sums(v_pair_sums(v_pair_sums(x[0], x[1]), v_pair_sums(x[2], x[3])),
                       v_pair_sums(v_pair_sums(x[4], x[5]), v_pair_sums(x[6], x[7])));
#endif
}

/* The pairwise sum of the lanes. */
MATH_FUNCTION float v_total(vfloat x)
{
#ifdef VECTOR_AVX2
    x = add_pairs_in_halves(x, x);
    x = add_pairs_in_halves(x, x);
    return x[0] + x[4];
#else
    UNROLLED
    for (int lanes = LANES; lanes > 1; lanes /= 2)
        x = v_pair_sums(x, x);
    return x[0];
#endif
}

MATH_FUNCTION vmask v_either_nan(vfloat a, vfloat b)
{
#ifdef VECTOR_AVX2
    return (vmask)_mm256_cmp_ps(a, b, _CMP_UNORD_Q);
#else
    return (a != a) | (b != b); /* NOLINT(misc-redundant-expression) */
#endif
}

/* In a step, the upper half of each group of 2 * HALF lanes adds the last lane of the lower. */
#define LAST_OF_LOWER_HALF(i) ((((i) & ~(2 * HALF - 1)) + HALF - 1) % LANES)
#define UPPER_HALF_FROM_SECOND(i) ((i)&HALF ? (i) + LANES : (i))
#define SCAN_STEP(x, half)                                                                 \
    if ((half) < LANES) {                                                                  \
        enum { HALF = (half) };                                                            \
        (x) = SHUFFLE(x, (x) + SHUFFLE(x, x, LAST_OF_LOWER_HALF), UPPER_HALF_FROM_SECOND); \
    }

/* The running sum of the lanes, in the order of backends/loops/scan.h. */
MATH_FUNCTION vfloat v_running_sum(vfloat x)
{
#ifdef VECTOR_AVX2
    /* The lanes that add nothing get 0 * -1, which changes no value. That needs no blend, and uses
     * the multipliers while the carries keep the adders busy. */
    const __m256i second =
        _mm256_setr_epi32(-1, -1, 0x07060504, 0x07060504, -1, -1, 0x07060504, 0x07060504);
    x = v_fma((vfloat)_mm256_slli_epi64((__m256i)x, 32), ((vfloat){-1, 1, -1, 1, -1, 1, -1, 1}), x);
    x = v_fma((vfloat)_mm256_shuffle_epi8((__m256i)x, second),
              ((vfloat){-1, -1, 1, 1, -1, -1, 1, 1}), x);
    vfloat fourth = _mm256_permute_ps(x, 0xff);
    return v_fma(_mm256_permute2f128_ps(fourth, fourth, 0x08),
                 ((vfloat){-1, -1, -1, -1, 1, 1, 1, 1}), x);
#else
    SCAN_STEP(x, 1)
    SCAN_STEP(x, 2)
    SCAN_STEP(x, 4)
    SCAN_STEP(x, 8)
    return x;
#endif
}

#endif
