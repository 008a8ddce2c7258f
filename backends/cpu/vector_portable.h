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

MATH_FUNCTION vfloat native_fma(vfloat a, vfloat b, vfloat c)
{
    for (int lane = 0; lane < LANES; lane++)
        c[lane] = fmaf(a[lane], b[lane], c[lane]);
    return c;
}

MATH_FUNCTION vfloat native_sqrt(vfloat x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = sqrtf(x[lane]);
    return x;
}

MATH_FUNCTION vfloat native_floor(vfloat x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = floorf(x[lane]);
    return x;
}

MATH_FUNCTION vfloat native_ceil(vfloat x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = ceilf(x[lane]);
    return x;
}

MATH_FUNCTION vfloat native_trunc(vfloat x)
{
    for (int lane = 0; lane < LANES; lane++)
        x[lane] = truncf(x[lane]);
    return x;
}

#endif
