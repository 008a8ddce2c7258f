/* What backends/loops needs beyond the dialect of the math: memory, and moves between lanes.
 * cl_kernels/lanes.cl provides the same names. */
#ifndef EG_CPU_LANES_H
#define EG_CPU_LANES_H

#include "vector.h"

#include <string.h>

/* The address space of tensors. */
#define GLOBAL

/* Goes before a loop whose count is a constant. */
#ifdef __clang__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED _Pragma("GCC unroll 16")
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

MATH_FUNCTION void v_store(float *to, vfloat x)
{
    memcpy(to, &x, sizeof x);
}

/* These two touch `count` elements, from 1 to LANES - 1. */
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

/* In pieces, since AMD's masked store takes as long as eighteen plain ones. */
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

MATH_FUNCTION vfloat v_spread_last(vfloat x)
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

/* v_evens(a, b) + v_odds(a, b). */
MATH_FUNCTION vfloat v_pair_sums(vfloat a, vfloat b)
{
#ifdef VECTOR_AVX2
    /* Crossing between the halves is slow, so it is done once, after the addition. */
    vfloat sums = _mm256_shuffle_ps(a, b, 0x88) + _mm256_shuffle_ps(a, b, 0xdd);
    return (vfloat)_mm256_permute4x64_pd((__m256d)sums, 0xd8);
#else
    return v_evens(a, b) + v_odds(a, b);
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
    SCAN_STEP(x, 1)
    SCAN_STEP(x, 2)
    SCAN_STEP(x, 4)
    SCAN_STEP(x, 8)
    return x;
}

#endif
