/* Running a tape. Part of kernels.c. */
#ifndef EG_CPU_TAPE_LOOP_H
#define EG_CPU_TAPE_LOOP_H

#include "map_loops.h"
#include "tape.h"

/* The empty statement keeps a choice a branch. A selection would wait for both of its values. */
#define AS_BRANCH __asm__ volatile("")

MATH_FUNCTION vmask is_faint(vfloat x)
{
    return v_bits(v_abs(x)) - 1u < v_bits(v_splat(0x1p-100f));
}

/* A long chain's gradient vanishes by way of subnormals, and Intel's processors take over a hundred
 * cycles for each such product. The product of two doubles is exact, so it rounds to the same
 * float. */
MATH_FUNCTION vfloat quick_product(vfloat a, vfloat b)
{
    typedef double vdouble __attribute__((vector_size(2 * sizeof(vfloat))));
    if (!v_any(is_faint(a) | is_faint(b)))
        return a * b;
    vdouble product = __builtin_convertvector(a, vdouble) * __builtin_convertvector(b, vdouble);
    __asm__("" : "+m"(product)); /* or the compiler would multiply the floats after all */
    return __builtin_convertvector(product, vfloat);
}

/* The next step would wait for a selection, but not for a branch. */
MATH_FUNCTION vfloat quick_product_no_nan(vfloat a, vfloat b)
{
    const vfloat product = quick_product(a, b);
    if (__builtin_expect(!v_any(v_either_nan(product, product)), 1))
        return product;
    AS_BRANCH;
    return no_nan_from_zero(a, product);
}

static void run_tape_steps(const struct tape *tape, float *cells)
{
    vfloat leader = v_splat(0.0f);
    const struct tape_step *end = tape->steps + tape->step_count;
    for (const struct tape_step *step = tape->steps; step < end; step++) {
        vfloat a = v_load(cells + step->a), b = v_load(cells + step->b), result;
        if (step->flags & A_IN_REGISTER) {
            AS_BRANCH;
            a = leader;
        }
        if (step->flags & B_IN_REGISTER) {
            AS_BRANCH;
            b = leader;
        }
#define TAPE_CASE(op, name, operands, cost)                                \
    case MAP_##op:                                                         \
        result = MAP_##op == MAP_MUL          ? quick_product(a, b)        \
                 : MAP_##op == MAP_MUL_NO_NAN ? quick_product_no_nan(a, b) \
                                              : binary_##name(a, b);       \
        break;
        switch (step->op) {
            MAP_OPS(TAPE_CASE)
        default:
            __builtin_unreachable();
        }
        v_store(cells + step->out, result);
        if (step->flags & LEADS) {
            AS_BRANCH;
            leader = result;
        }
    }
}

/* Spare lanes repeat the first element, so that they take no slow path that it does not. */
static void run_tape(const struct tape *tape)
{
    for (const struct tape_move *load = tape->loads; load < tape->loads + tape->load_count;
         load++) {
        const float *array = (const float *)*load->memory + load->offset;
        for (int64_t at = 0; at < tape->count; at += LANES)
            v_store(tape->cells + load->cell + at,
                    load->is_one_number ? v_splat(*array)
                                        : load_up_to(array + at, tape->count - at, *array));
    }
    for (int64_t at = 0; at < tape->count; at += LANES)
        run_tape_steps(tape, tape->cells + at);
    for (size_t i = 0; i < tape->store_count; i++)
        for (int64_t at = 0; at < tape->count; at += LANES)
            store_up_to((float *)*tape->stores[i].memory + at,
                        v_load(tape->cells + tape->stores[i].cell + at), tape->count - at);
}

#endif
