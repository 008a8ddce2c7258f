/* The native operations of vector.h for AVX-512 F and DQ. */
#ifndef EG_CPU_VECTOR_AVX512_H
#define EG_CPU_VECTOR_AVX512_H

#include <immintrin.h>

MATH_FUNCTION vfloat native_select(vmask mask, vfloat if_true, vfloat if_false)
{
    return (vfloat)((mask & (vint)if_true) | (~mask & (vint)if_false));
}

MATH_FUNCTION bool native_any(vmask mask)
{
    return _mm512_movepi32_mask((__m512i)mask) != 0;
}

MATH_FUNCTION vfloat native_min(vfloat a, vfloat b)
{
    return _mm512_min_ps(a, b);
}

MATH_FUNCTION vfloat native_max(vfloat a, vfloat b)
{
    return _mm512_max_ps(a, b);
}

MATH_FUNCTION vfloat native_fma(vfloat a, vfloat b, vfloat c)
{
    return _mm512_fmadd_ps(a, b, c);
}

MATH_FUNCTION vfloat native_sqrt(vfloat x)
{
    return _mm512_sqrt_ps(x);
}

MATH_FUNCTION vfloat native_floor(vfloat x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEG_INF);
}

MATH_FUNCTION vfloat native_ceil(vfloat x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_POS_INF);
}

MATH_FUNCTION vfloat native_trunc(vfloat x)
{
    return _mm512_roundscale_ps(x, _MM_FROUND_TO_ZERO);
}

#endif
