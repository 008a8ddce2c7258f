/* Vectors of 8-bit and 16-bit elements: the CPU's part of the dialect of loops/stored_rows.h. */
#ifndef EG_CPU_NARROW_LANES_H
#define EG_CPU_NARROW_LANES_H

#include "lanes.h"

typedef uint16_t vhalf __attribute__((vector_size(2 * LANES)));
typedef uint8_t vbyte __attribute__((vector_size(LANES)));

/* GCC 12 converts such vectors half by half, so x86 has its instructions named. The emulation of
 * AVX-512 lacks some of them. */
#if defined(VECTOR_AVX512) && defined(__AVX512F__)
#define NATIVE_FLOAT16
#define WIDEN_HALVES(x) _mm512_cvtepu16_epi32((__m256i)(x))
#define WIDEN_BYTES(from) _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(from)))
#define LOW_HALVES(x) _mm512_cvtepi32_epi16((__m512i)(x))
#define LOW_BYTES(x) _mm512_cvtepi32_epi8((__m512i)(x))

MATH_FUNCTION vfloat v_from_float16(vuint bits)
{
    return _mm512_cvtph_ps(LOW_HALVES(bits));
}
#elif defined(VECTOR_AVX2)
#define NATIVE_FLOAT16
#define WIDEN_HALVES(x) _mm256_cvtepu16_epi32((__m128i)(x))
#define WIDEN_BYTES(from) _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(from)))
#define LOW_HALVES(x) pack_halves((__m256i)((x)&0xffffU))
#define LOW_BYTES(x) _mm_cvtsi128_si64(_mm_packus_epi16(LOW_HALVES((x)&0xffU), _mm_setzero_si128()))

MATH_FUNCTION __m128i pack_halves(__m256i x)
{
    return _mm_packus_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
}

MATH_FUNCTION vfloat v_from_float16(vuint bits)
{
    return _mm256_cvtph_ps(LOW_HALVES(bits));
}
#else
#define BYTE_OF_LANE(i) from[i]
#define WIDEN_HALVES(x) __builtin_convertvector(x, vuint)
#define WIDEN_BYTES(from) ((vuint){EACH_LANE(BYTE_OF_LANE)})
#define LOW_HALVES(x) __builtin_convertvector(x, vhalf)
#define LOW_BYTES(x) __builtin_convertvector(x, vbyte)
#ifdef VECTOR_NEON
#define NATIVE_FLOAT16

MATH_FUNCTION vfloat v_from_float16(vuint bits)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32(bits)));
}
#endif
#endif

MATH_FUNCTION vuint v_load_halves(const uint16_t *from)
{
    vhalf halves;
    memcpy(&halves, from, sizeof halves);
    return (vuint)WIDEN_HALVES(halves);
}

MATH_FUNCTION vuint v_load_bytes(const uint8_t *from)
{
    return (vuint)WIDEN_BYTES(from);
}

MATH_FUNCTION void v_store_halves(uint16_t *to, vuint x)
{
    const vhalf halves = (vhalf)LOW_HALVES(x);
    memcpy(to, &halves, sizeof halves);
}

MATH_FUNCTION void v_store_bytes(uint8_t *to, vuint x)
{
    const vbyte bytes = (vbyte)LOW_BYTES(x);
    memcpy(to, &bytes, sizeof bytes);
}

#endif
