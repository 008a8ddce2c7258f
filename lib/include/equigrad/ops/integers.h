/* Integers and bools. Arithmetic is exact, and wraps around as unsigned arithmetic does in C. No
 * gradient passes through an integer.
 *
 * These ops of the other headers take integers too. Operands must have one type.
 * - eg_add, eg_sub, eg_mul, eg_div (which truncates), eg_pow, eg_neg, eg_abs, eg_sign
 * - eg_minimum and eg_maximum
 * - the comparisons, which then give EG_BOOL; and eg_where, as its condition or its two sides
 * - eg_sum, eg_min, eg_max, eg_cumsum, eg_argmax_index and eg_top_indices
 * - all of layout.h; and indices.h, where x and the indices may each have any integer type
 *
 * Bools have no sums, differences, quotients, powers or shifts. A negative power is 0, unless the
 * base is 1 or -1. */
#ifndef EQUIGRAD_OPS_INTEGERS_H
#define EQUIGRAD_OPS_INTEGERS_H

#include <equigrad/graph.h>

EG_API bool eg_type_is_integer(eg_type type); /* true for EG_BOOL too */

/* `value` is converted as by eg_cast from EG_INT64. */
EG_API eg_expr eg_constant_integer(eg_graph *graph, eg_shape shape, eg_type type, int64_t value);

/* To any integer type, or to numbers: EG_FLOAT32, or EG_FLOAT16 and EG_BFLOAT16 as eg_convert. An
 * integer keeps its low bits, or becomes the nearest float. A number is truncated, and saturates; a
 * NaN gives 0. EG_BOOL is x != 0. */
EG_API eg_expr eg_cast(eg_expr x, eg_type type);

/* The same bits as another type of the same size. Numbers count as EG_FLOAT32. */
EG_API eg_expr eg_bit_cast(eg_expr x, eg_type type);

/* Exact remainders, of integers or of numbers. eg_fmod has a's sign, as in C, and eg_remainder has
 * b's, as in Python. For integers, a quotient or a remainder by 0 is 0. */
EG_API eg_expr eg_fmod(eg_expr a, eg_expr b);
EG_API eg_expr eg_remainder(eg_expr a, eg_expr b);

/* On bools these are the logical operators. */
EG_API eg_expr eg_bitwise_and(eg_expr a, eg_expr b);
EG_API eg_expr eg_bitwise_or(eg_expr a, eg_expr b);
EG_API eg_expr eg_bitwise_xor(eg_expr a, eg_expr b);
EG_API eg_expr eg_bitwise_not(eg_expr x);

/* A signed type shifts right arithmetically. A count that is negative, or not below the type's
 * width, shifts every bit out. */
EG_API eg_expr eg_shift_left(eg_expr x, eg_expr count);
EG_API eg_expr eg_shift_right(eg_expr x, eg_expr count);

#endif
