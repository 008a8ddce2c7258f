/* Loops for an elementwise product that is only added to something, or only summed, and so need not
 * be written down. It is still rounded on its own. Part of kernels.c. */
#ifndef EG_CPU_PRODUCT_STEPS_H
#define EG_CPU_PRODUCT_STEPS_H

#include "loops/sum.h"
#include "map_loops.h"

MATH_FUNCTION vfloat product_at(enum map_op op, const float *a, const float *b, vfloat fixed,
                                int64_t at)
{
    const vfloat x = a ? v_load(a + at) : fixed, y = b ? v_load(b + at) : fixed;
    return op == MAP_MUL ? math_mul(x, y) : math_weigh(x, y);
}

/* Callers pass literals, so that each case gets a loop of its own. */
MATH_FUNCTION void add_products_as(enum map_op op, const float *a, const float *b, float constant,
                                   const float *addend, float *out, int64_t count)
{
    const vfloat fixed = v_splat(constant);
    for (int64_t done = 0; done < count; done += ROW_CHUNK) {
        UNROLLED
        for (int64_t at = 0; at < ROW_CHUNK; at += LANES)
            v_store(out + done + at,
                    product_at(op, a, b, fixed, done + at) + v_load(addend + done + at));
    }
}

/* `count` is a multiple of ROW_CHUNK. One factor may be NULL, which stands for `constant`. */
static void add_products(enum map_op op, const float *a, const float *b, float constant,
                         const float *addend, float *out, int64_t count)
{
    if (!a && !b)
        __builtin_unreachable();
    if (op == MAP_MUL && a && b)
        add_products_as(MAP_MUL, a, b, constant, addend, out, count);
    else if (op == MAP_MUL)
        add_products_as(MAP_MUL, a ? a : b, NULL, constant, addend, out, count);
    else if (!a)
        add_products_as(MAP_WEIGH, NULL, b, constant, addend, out, count);
    else
        add_products_as(MAP_WEIGH, a, b, constant, addend, out, count);
}

MATH_FUNCTION void sum_octets_as(enum map_op op, const float *a, const float *b, float *out,
                                 int64_t count)
{
    if (!a || !b)
        __builtin_unreachable();
    for (int64_t done = 0; done < count; done += ROW_CHUNK, out += LANES) {
        vfloat products[CHUNK];
        UNROLLED
        for (int64_t i = 0; i < CHUNK; i++)
            products[i] = product_at(op, a, b, v_splat(0), done + i * LANES);
        v_store(out, v_octet_sums(products));
    }
}

/* The sum of each eight products. `count` is a multiple of ROW_CHUNK, and `out` may be a factor. */
static void sum_octets_of_products(enum map_op op, const float *a, const float *b, float *out,
                                   int64_t count)
{
    if (op == MAP_MUL)
        sum_octets_as(MAP_MUL, a, b, out, count);
    else
        sum_octets_as(MAP_WEIGH, a, b, out, count);
}

#endif
