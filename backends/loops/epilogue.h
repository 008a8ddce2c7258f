/* Finishing the sums of a product, for OpenCL and CUDA. lib/device/layout.h defines an epilogue.
 * All threads take its branches alike, so one kernel serves every epilogue. Needs backends/math. */
#ifndef EG_LOOPS_EPILOGUE_H
#define EG_LOOPS_EPILOGUE_H

#include "task.h"

MATH_FUNCTION bool has_epilogue(struct epilogue epilogue)
{
    return epilogue.combination != NO_COMBINATION || epilogue.activation != NO_ACTIVATION;
}

MATH_FUNCTION vfloat activate(struct epilogue epilogue, vfloat x)
{
    switch (epilogue.activation) {
    case ACTIVATE_MAXIMUM:
        return math_maximum(x, v_splat(epilogue.parameter));
#ifndef SOFTWARE_FMA /* which `never_fuses`: these would add ten seconds to each kernel's build */
    case ACTIVATE_SIGMOID:
        return math_sigmoid(x);
    case ACTIVATE_TANH:
        return math_tanh(x);
    case ACTIVATE_SILU:
        return math_silu(x, v_splat(epilogue.parameter));
    case ACTIVATE_GELU:
        return math_gelu(x);
    case ACTIVATE_GELU_TANH:
        return math_gelu_tanh(x);
#endif
    default:
        return x;
    }
}

/* Finishes sums whose elements of the operand are already loaded. The activations are long, so a
 * kernel should call this, or finish_sums, from one place, in a loop that stays rolled. */
MATH_FUNCTION vfloat finish_with(struct epilogue epilogue, vfloat sums, vfloat other)
{
    if (epilogue.combination != NO_COMBINATION)
        sums = epilogue.combination == COMBINE_ADD   ? math_add(sums, other)
               : epilogue.combination == COMBINE_MUL ? math_mul(sums, other)
                                                     : math_keep_if(other, sums);
    return activate(epilogue, sums);
}

/* Finishes `count` neighbouring sums of one row, or a vector's worth if there are more. The first
 * is element number `element` of the whole result, at `row` and `column` of its matrix. */
MATH_FUNCTION vfloat finish_sums(struct epilogue epilogue, const GLOBAL float *operand, vfloat sums,
                                 int64_t element, int64_t row, int64_t column, int64_t count)
{
    vfloat other = v_splat(0.0f);
    if (epilogue.combination != NO_COMBINATION) {
        const int64_t first = epilogue.extent == PER_COLUMN ? column : element;
        other = epilogue.extent == PER_ROW ? v_splat(operand[row])
                                           : load_up_to(operand + first, count, 0.0f);
    }
    return finish_with(epilogue, sums, other);
}

#endif
