/* Exact dot products of four bytes in each lane, where any byte may have any value. Activations are
 * signed or unsigned as they come, and the weights are recoded to suit the instruction:
 *
 *   weights_are_signed(is_signed)      how the weights must be, for such activations
 *   byte_weights(is_signed, words)     puts a word of such weights in the right form
 *   byte_activations(is_signed, word)  and a word of activations, or one in each lane
 *   add_byte_dots(is_signed, sum, weights, activations) */
#ifndef EG_CPU_BYTE_DOTS_H
#define EG_CPU_BYTE_DOTS_H

#include "integer_dots.h"

#if defined(VECTOR_AVX2) && !defined(HAS_VNNI)

/* vpmaddubsw would saturate, so the bytes are widened to 16 bits. */
typedef struct {
    __m256i even, odd;
} vbytes;

#define weights_are_signed(is_signed) (is_signed)

MATH_FUNCTION vbytes byte_activations(bool is_signed, vuint words)
{
    /* GCC would otherwise mask a word before it is broadcast, and broadcast it twice. */
    __asm__("" : "+x"(words));
    const __m256i x = (__m256i)words;
    if (is_signed)
        return (vbytes){_mm256_srai_epi16(_mm256_slli_epi16(x, 8), 8), _mm256_srai_epi16(x, 8)};
    return (vbytes){(__m256i)(words & 0x00ff00ffU), _mm256_srli_epi16(x, 8)};
}

#define byte_weights byte_activations

/* The empty statements keep GCC from adding the products in a tree, which spills. */
MATH_FUNCTION vuint add_byte_dots(bool is_signed, vuint sum, vbytes weights, vbytes activations)
{
    (void)is_signed;
    sum += (vuint)_mm256_madd_epi16(weights.even, activations.even);
    __asm__("" : "+x"(sum));
    sum += (vuint)_mm256_madd_epi16(weights.odd, activations.odd);
    __asm__("" : "+x"(sum));
    return sum;
}

#else

typedef vuint vbytes;

#define byte_activations(is_signed, words) (words)
#define byte_weights(is_signed, words) (words)

#ifdef HAS_VNNI

#define weights_are_signed(is_signed) (!(is_signed))

MATH_FUNCTION vuint add_byte_dots(bool is_signed, vuint sum, vbytes weights, vbytes activations)
{
    const vint w = v_signed(weights), a = v_signed(activations);
    return v_unsigned(add_mixed_dots(v_signed(sum), is_signed ? w : a, is_signed ? a : w));
}

#else

#define weights_are_signed(is_signed) (is_signed)

MATH_FUNCTION vuint add_byte_dots(bool is_signed, vuint sum, vbytes weights, vbytes activations)
{
#ifdef VECTOR_NEON
    const uint8x16_t w = (uint8x16_t)weights, a = (uint8x16_t)activations;
    const int8x16_t sw = (int8x16_t)weights, sa = (int8x16_t)activations;
#ifdef __ARM_FEATURE_DOTPROD
    return is_signed ? (vuint)vdotq_s32((int32x4_t)sum, sw, sa) : (vuint)vdotq_u32(sum, w, a);
#else
    /* Two products need more than 16 bits. */
    if (is_signed)
        return sum + (vuint)vpaddq_s32(vpaddlq_s16(vmull_s8(vget_low_s8(sw), vget_low_s8(sa))),
                                       vpaddlq_s16(vmull_high_s8(sw, sa)));
    return sum + vpaddq_u32(vpaddlq_u16(vmull_u8(vget_low_u8(w), vget_low_u8(a))),
                            vpaddlq_u16(vmull_high_u8(w, a)));
#endif
#else
    UNROLLED
    for (int i = 0; i < 4; i++)
        sum += is_signed ? v_unsigned(signed_byte(weights, i) * signed_byte(activations, i))
                         : (weights >> 8 * i & 0xffU) * (activations >> 8 * i & 0xffU);
    return sum;
#endif
}

#endif
#endif

#endif
