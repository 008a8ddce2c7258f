/* The native operations of vector.h for AArch64 NEON. */
#ifndef EG_CPU_VECTOR_NEON_H
#define EG_CPU_VECTOR_NEON_H

#include <arm_neon.h>

MATH_FUNCTION vfloat native_select(vmask mask, vfloat if_true, vfloat if_false)
{
    return vbslq_f32((uint32x4_t)mask, if_true, if_false);
}

MATH_FUNCTION bool native_any(vmask mask)
{
    return vmaxvq_u32((uint32x4_t)mask) != 0;
}

MATH_FUNCTION vfloat native_min(vfloat a, vfloat b)
{
    /* FMIN and FMAX have their own rules for NaN and for the sign of zero. */
    return native_select(a < b, a, b);
}

MATH_FUNCTION vfloat native_max(vfloat a, vfloat b)
{
    return native_select(a > b, a, b);
}

MATH_FUNCTION vfloat native_fma(vfloat a, vfloat b, vfloat c)
{
    return vfmaq_f32(c, a, b);
}

MATH_FUNCTION vfloat native_sqrt(vfloat x)
{
    return vsqrtq_f32(x);
}

MATH_FUNCTION vfloat native_floor(vfloat x)
{
    return vrndmq_f32(x);
}

MATH_FUNCTION vfloat native_ceil(vfloat x)
{
    return vrndpq_f32(x);
}

MATH_FUNCTION vfloat native_trunc(vfloat x)
{
    return vrndq_f32(x);
}

#endif
