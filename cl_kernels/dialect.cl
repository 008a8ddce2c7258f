/* The OpenCL C 1.2 dialect of backends/math, whose functions.h states the contract.
 *
 * Build with -DLANES=1, 4, 8 or 16, and with either -cl-fp32-correctly-rounded-divide-sqrt or,
 * where the device does not honour that, -DSOFTWARE_DIVIDE. -DSOFTWARE_FMA needs one lane. */
#pragma OPENCL FP_CONTRACT OFF

/* On AMD's GPUs a call within a call takes a stack in private memory. */
#ifdef __AMDGCN__
#define MATH_RARE_FUNCTION static
#else
#define MATH_RARE_FUNCTION static __attribute__((noinline))
#endif
#ifdef NO_INLINING
#define MATH_FUNCTION MATH_RARE_FUNCTION
#else
#define MATH_FUNCTION static inline __attribute__((always_inline))
#endif

/* WITH_LANES(float) is float8, or plain float for one lane. */
#if LANES == 1
#define WITH_LANES(name) name
#define v_any(mask) ((mask) != 0)
#else
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define WITH_LANES(name) PASTE(name, LANES)
#endif

/* PoCL's any() is a branch for each pair of lanes. */
#if LANES == 8
MATH_FUNCTION bool v_any(int8 mask)
{
    long4 words = as_long4(mask);
    return (words.x | words.y | words.z | words.w) != 0;
}
#elif LANES > 1
#define v_any(mask) any(mask)
#endif

typedef WITH_LANES(float) vfloat;
typedef WITH_LANES(int) vint;
typedef WITH_LANES(uint) vuint;
typedef vint vmask;

#define v_splat(x) ((vfloat)(x))
#define v_splat_int(x) ((vint)(x))
#define v_splat_bits(x) ((vuint)(x))

#define v_bits(x) WITH_LANES(as_uint)(v_splat(x))
#define v_from_bits(bits) WITH_LANES(as_float)(v_splat_bits(bits))
#define v_signed(bits) WITH_LANES(as_int)(bits)
#define v_unsigned(n) WITH_LANES(as_uint)(n)
#define v_to_float(n) WITH_LANES(convert_float)(n)

#define v_select(mask, a, b) select(v_splat(b), v_splat(a), mask)
#define v_select_int(mask, a, b) select(v_splat_int(b), v_splat_int(a), mask)
#define v_select_bits(mask, a, b) select(v_splat_bits(b), v_splat_bits(a), mask)
#define v_keep(mask, x) v_select(mask, x, 0.0f)

/* The built-in min and max have their own rules for NaN and for the sign of zero. */
MATH_FUNCTION vfloat first_if_less(vfloat a, vfloat b)
{
    return v_select(a < b, a, b);
}

MATH_FUNCTION vfloat first_if_greater(vfloat a, vfloat b)
{
    return v_select(a > b, a, b);
}

#define v_min(a, b) first_if_less(v_splat(a), v_splat(b))
#define v_max(a, b) first_if_greater(v_splat(a), v_splat(b))
#define v_mul_high(a, b) mul_hi(a, b)

/* PoCL's library takes a dozen instructions for these, and its compiler one. */
#if LANES == 8 && defined(__has_builtin)
#if __has_builtin(__builtin_elementwise_floor)
#define TO_INTEGER(how, x) __builtin_elementwise_##how(x)
#endif
#endif
#ifndef TO_INTEGER
#define TO_INTEGER(how, x) how(x)
#endif
#define v_floor(x) TO_INTEGER(floor, x)
#define v_ceil(x) TO_INTEGER(ceil, x)
#define v_trunc(x) TO_INTEGER(trunc, x)

#ifdef SOFTWARE_FMA
#define v_fma(a, b, c) software_fma(a, b, c)
#else
#define v_fma(a, b, c) fma(v_splat(a), v_splat(b), v_splat(c))
#endif

#define v_rough_div(a, b) ((a) / (b))
#define v_rough_sqrt(x) sqrt(x)

#ifdef SOFTWARE_DIVIDE
#define v_div(a, b) rounded_div(v_splat(a), v_splat(b))
#define v_sqrt(x) rounded_sqrt(x)
#else
#define v_div(a, b) (v_splat(a) / v_splat(b))
#define v_sqrt(x) sqrt(x)
#endif
