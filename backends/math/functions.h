/* The one math source: `math_name` for each row of MAP_OPS. Include a dialect first.
 *
 * The source uses only correctly rounded operations and integer arithmetic, so every dialect gets
 * the same bits, given round-to-nearest, subnormals and no contraction. A dialect provides:
 *
 *   LANES                  elements in a vector; with 1 the types may be plain scalars
 *   MATH_FUNCTION          starts a function that is always inlined
 *   MATH_RARE_FUNCTION     starts one that is kept out of line
 *   INFINITY, NAN          as in C
 *   vfloat, vint, vuint    32-bit lanes with C's operators, where one operand may be a scalar of
 *                          the lane's type. Floats are never divided with `/`.
 *   vmask                  what a comparison gives. True may be 1 or -1, so masks are only
 *                          combined with & and |, and passed to the operations below.
 *
 *   v_splat(x), v_splat_int(n), v_splat_bits(bits)   a vfloat, vint or vuint of equal lanes
 *   v_bits(x), v_from_bits(bits)                     vfloat to vuint and back, bit for bit
 *   v_signed(bits), v_unsigned(n)                    vuint to vint and back, bit for bit
 *   v_to_float(n)                                    the vfloat nearest to a vint
 *   v_select(mask, a, b)                             mask ? a : b
 *   v_select_int, v_select_bits                      the same for vint and vuint
 *   v_keep(mask, x)                                  mask ? x : 0.0f
 *   v_any(mask)                                      whether some lane is true
 *   v_min(a, b), v_max(a, b)                         a < b ? a : b, a > b ? a : b; so b on a NaN
 *   v_fma(a, b, c), v_div(a, b), v_sqrt(x)           correctly rounded; see divide.h
 *   v_floor(x), v_ceil(x), v_trunc(x)                as in C
 *   v_mul_high(a, b)                                 the top half of a vuint product
 *
 * v_bits, v_from_bits, the selects, v_keep, v_min, v_max, v_fma and v_div also take scalar values.
 *
 * v_any only skips work: a lane's result never depends on its neighbours. Nor does it depend on a
 * NaN's sign or payload, and which NaN comes out is unspecified.
 *
 * A slope is a derivative. It is NaN where its function is, and its limit at a pole or an infinity.
 * Each error bound is in ULP of the true value; docs/numerics.md says how it was measured. */
#ifndef EG_MATH_FUNCTIONS_H
#define EG_MATH_FUNCTIONS_H

#include "activations.h"
#include "arithmetic.h"
#include "erf.h"
#include "exp_log.h"
#include "gamma.h"
#include "gelu.h"
#include "hyperbolic.h"
#include "hypot.h"
#include "inverse_hyperbolic.h"
#include "inverse_trig.h"
#include "likelihoods.h"
#include "power.h"
#include "selection.h"
#include "slope_scale.h"
#include "trig.h"

#endif
