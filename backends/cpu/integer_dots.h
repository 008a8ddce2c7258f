/* A block's dot product on each instruction set. A lane holds four weights, and meets the same four
 * activations as every other lane. All the forms are exact, so they give the same bits.
 *
 *   dot_weights(type, words)   puts a word of q8 integers, or of unsigned nibbles, in the right
 * form dot_begin(type, block)     starts a sum, for a block of rounded activations dot_add adds a
 * word's four products dot_end(type, sum, block)  gives the total */
#ifndef EG_CPU_INTEGER_DOTS_H
#define EG_CPU_INTEGER_DOTS_H

#include "stored_panels.h"

MATH_FUNCTION vint correction_of(const int *block)
{
    return v_splat_int(block[ROUNDED_CORRECTION]);
}

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#define HAS_VNNI

MATH_FUNCTION vint dot_weights(int type, vuint words)
{
    return v_signed(type == ROWS_OF_Q8 ? words ^ 0x80808080U : words);
}

MATH_FUNCTION vint dot_begin(int type, const int *block)
{
    (void)type;
    return correction_of(block);
}

/* With the intrinsic, GCC 12 copies the sum to another register and back. */
MATH_FUNCTION vint add_mixed_dots(vint sum, vint unsigned_bytes, vint signed_bytes)
{
#ifdef VECTOR_AVX512
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
#else
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(unsigned_bytes), "x"(signed_bytes));
#endif
    return sum;
}

#define dot_add(type, sum, weights, activations) add_mixed_dots(sum, weights, activations)
#define dot_end(type, sum, block) (sum)

#elif defined(VECTOR_AVX2)

#define dot_weights(type, words) v_signed(words)
#define dot_begin(type, block) v_splat_int(0)

MATH_FUNCTION vint add_halves(__m256i pairs)
{
    return (vint)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
}

/* The instruction saturates at 16 bits. A whole block of nibbles stays below that, but a pair of q8
 * integers does only once their signs have moved to the activations. */
MATH_FUNCTION vint dot_add(int type, vint sum, vint weights, vint activations)
{
    const __m256i w = (__m256i)weights, a = (__m256i)activations;
    if (type == ROWS_OF_Q4)
        return (vint)_mm256_add_epi16((__m256i)sum, _mm256_maddubs_epi16(w, a));
    return sum + add_halves(_mm256_maddubs_epi16(_mm256_abs_epi8(w), _mm256_sign_epi8(a, w)));
}

MATH_FUNCTION vint dot_end(int type, vint sum, const int *block)
{
    return type == ROWS_OF_Q4 ? add_halves((__m256i)sum) + correction_of(block) : sum;
}

#else

#define dot_weights(type, words) v_signed(words)
#define dot_end(type, sum, block) (sum)

MATH_FUNCTION vint dot_begin(int type, const int *block)
{
    return type == ROWS_OF_Q4 ? correction_of(block) : v_splat_int(0);
}

MATH_FUNCTION vint dot_add(int type, vint sum, vint weights, vint activations)
{
    (void)type;
#ifdef VECTOR_NEON
    const int8x16_t w = vreinterpretq_s8_s32(weights), a = vreinterpretq_s8_s32(activations);
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sum, w, a);
#else
    return vpadalq_s16(sum,
                       vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(a)), vmull_high_s8(w, a)));
#endif
#else
    UNROLLED
    for (int i = 0; i < 4; i++)
        sum += signed_byte(v_unsigned(weights), i) * signed_byte(v_unsigned(activations), i);
    return sum;
#endif
}

#endif

#endif
