/* The native operations of vector.h for AVX2 with FMA. */
#ifndef EG_CPU_VECTOR_AVX2_H
#define EG_CPU_VECTOR_AVX2_H

#include <immintrin.h>

MATH_FUNCTION vfloat native_select(vmask mask, vfloat if_true, vfloat if_false)
{
    return _mm256_blendv_ps(if_false, if_true, (vfloat)mask);
}

MATH_FUNCTION bool native_any(vmask mask)
{
    return _mm256_movemask_ps((vfloat)mask) != 0;
}

MATH_FUNCTION vfloat native_min(vfloat a, vfloat b)
{
    return _mm256_min_ps(a, b);
}

MATH_FUNCTION vfloat native_max(vfloat a, vfloat b)
{
    return _mm256_max_ps(a, b);
}

MATH_FUNCTION vfloat native_fma(vfloat a, vfloat b, vfloat c)
{
    return _mm256_fmadd_ps(a, b, c);
}

MATH_FUNCTION vfloat native_sqrt(vfloat x)
{
    return _mm256_sqrt_ps(x);
}

MATH_FUNCTION vfloat native_floor(vfloat x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

MATH_FUNCTION vfloat native_ceil(vfloat x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}

MATH_FUNCTION vfloat native_trunc(vfloat x)
{
    return _mm256_round_ps(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

#endif
