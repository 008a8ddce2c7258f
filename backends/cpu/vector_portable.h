/* The native operations of vector.h for any processor, from the exactly specified part of libm. */
#ifndef EG_CPU_VECTOR_PORTABLE_H
#define EG_CPU_VECTOR_PORTABLE_H

MATH_FUNCTION vfloat native_select(vmask mask, vfloat if_true, vfloat if_false)
{
    return (vfloat)((mask & (vint)if_true) | (~mask & (vint)if_false));
}

MATH_FUNCTION bool native_any(vmask mask)
{
    return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
}

MATH_FUNCTION vfloat native_min(vfloat a, vfloat b)
{
    return native_select(a < b, a, b);
}

MATH_FUNCTION vfloat native_max(vfloat a, vfloat b)
{
    return native_select(a > b, a, b);
}

/* Loops over the lanes would keep the vectors in memory, and be slow to compile with a sanitizer.
 */
MATH_FUNCTION vfloat native_fma(vfloat a, vfloat b, vfloat c)
{
    return (vfloat){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                    fmaf(a[3], b[3], c[3])};
}

MATH_FUNCTION vfloat native_sqrt(vfloat x)
{
    return (vfloat){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
}

MATH_FUNCTION vfloat native_floor(vfloat x)
{
    return (vfloat){floorf(x[0]), floorf(x[1]), floorf(x[2]), floorf(x[3])};
}

MATH_FUNCTION vfloat native_ceil(vfloat x)
{
    return (vfloat){ceilf(x[0]), ceilf(x[1]), ceilf(x[2]), ceilf(x[3])};
}

MATH_FUNCTION vfloat native_trunc(vfloat x)
{
    return (vfloat){truncf(x[0]), truncf(x[1]), truncf(x[2]), truncf(x[3])};
}

#endif
