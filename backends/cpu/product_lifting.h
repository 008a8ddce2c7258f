/* Keeping subnormals out of a product's FMAs. Intel's processors take a few hundred times as long
 * over one, and the tail of an activation such as gelu is full of them.
 *
 * Where a sample finds some in a, each tile's rows are lifted by a power of two, and the packed
 * block of b is lowered by the same. Both steps are exact or are not taken, so every term is the
 * same real number, and no bit changes. */
#ifndef EG_CPU_PRODUCT_LIFTING_H
#define EG_CPU_PRODUCT_LIFTING_H

#include "product_packing.h"

#define LIFT 0x1p24f
#define LEAST_NORMAL 0x1p-126f

enum { SAMPLED_ROWS = 16, LIFTED_STRIDE = PRODUCT_BLOCK + LINE_ELEMENTS };

/* Sizes are compared as integers, which is never slow. */
MATH_FUNCTION vint size_of(vfloat x)
{
    return (vint)x & INT32_MAX;
}

MATH_FUNCTION vmask is_nonzero_below(vfloat x, float limit)
{
    return (size_of(x) > 0) & (size_of(x) < size_of(v_splat(limit)));
}

/* Looks at one of every SAMPLED_ROWS rows. */
static bool has_subnormals(struct factor a, int64_t depth, int64_t rows)
{
    vmask found = {0};
    for (int64_t row = SAMPLED_ROWS / 2; row < rows; row += SAMPLED_ROWS)
        for (int64_t k = 0; k + LANES <= depth; k += LANES)
            found |= is_nonzero_below(v_load(a.data + row * a.across + k), LEAST_NORMAL);
    return v_any(found);
}

static bool can_lower(float *packed, int64_t depth, int64_t columns)
{
    vmask is_small = {0};
    for (int64_t column = 0; column < columns; column += LANES)
        for (int64_t k = 0; k < depth; k++)
            is_small |= is_nonzero_below(v_load(place_of_column(packed, depth, column) + k * PANEL),
                                         LEAST_NORMAL * LIFT);
    return !v_any(is_small);
}

static void scale_block(float *packed, int64_t depth, int64_t columns, float factor)
{
    for (int64_t column = 0; column < columns; column += LANES) {
        float *at = place_of_column(packed, depth, column);
        for (int64_t k = 0; k < depth; k++, at += PANEL)
            v_store(at, v_load(at) * factor);
    }
}

/* A subnormal's bits count multiples of 2^-149. */
MATH_FUNCTION vfloat lifted(vfloat x)
{
    const vmask is_normal = size_of(x) >= size_of(v_splat(LEAST_NORMAL));
    const vfloat small = v_to_float(size_of(x)) * (0x1p-149f * LIFT);
    return v_select(is_normal, v_keep(is_normal, x) * LIFT,
                    (vfloat)((vint)small | ((vint)x & INT32_MIN)));
}

/* Copies a tile's rows, lifted. Returns false if an element is too large for that. */
static bool lift_rows(struct factor a, int64_t depth, int rows, float *to)
{
    vmask is_large = {0};
    for (int row = 0; row < rows; row++, a.data += a.across, to += LIFTED_STRIDE) {
        for (int64_t k = 0; k < depth; k += LANES) {
            const vfloat x = k + LANES <= depth ? v_load(a.data + k)
                                                : v_load_first(a.data + k, (int)(depth - k), 0);
            is_large |= size_of(x) >= size_of(v_splat(0x1p127f / LIFT));
            v_store(to + k, lifted(x));
        }
    }
    return !v_any(is_large);
}

#endif
