/* Comparisons and choices. All are exact. */
#ifndef EG_MATH_SELECTION_H
#define EG_MATH_SELECTION_H

#include "bits.h"

/* A NaN wins, and a tie goes to b. */
MATH_FUNCTION vfloat math_minimum(vfloat a, vfloat b)
{
    return v_select(a != a, a, v_min(a, b));
}

MATH_FUNCTION vfloat math_maximum(vfloat a, vfloat b)
{
    return v_select(a != a, a, v_max(a, b));
}

MATH_FUNCTION vfloat math_less(vfloat a, vfloat b)
{
    return v_keep(a < b, 1.0f);
}

MATH_FUNCTION vfloat math_less_equal(vfloat a, vfloat b)
{
    return v_keep(a <= b, 1.0f);
}

MATH_FUNCTION vfloat math_equal(vfloat a, vfloat b)
{
    return v_keep(a == b, 1.0f);
}

MATH_FUNCTION vfloat math_not_equal(vfloat a, vfloat b)
{
    return v_keep(a != b, 1.0f);
}

MATH_FUNCTION vfloat math_gap(vfloat a, vfloat b)
{
    return v_keep(a != b, a - b);
}

MATH_FUNCTION vfloat math_weigh(vfloat weight, vfloat x)
{
    return v_keep(weight != 0.0f, weight * x);
}

MATH_FUNCTION vfloat math_keep_if(vfloat condition, vfloat x)
{
    return v_keep(condition != 0.0f, x);
}

MATH_FUNCTION vfloat math_keep_unless(vfloat condition, vfloat x)
{
    return v_keep(condition == 0.0f, x);
}

/* The other one of two operands, of which one is +0. Adding them would lose a -0. */
MATH_FUNCTION vfloat math_either(vfloat a, vfloat b)
{
    return v_from_bits(v_bits(a) | v_bits(b));
}

#endif
