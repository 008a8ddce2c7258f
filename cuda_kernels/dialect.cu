/* The CUDA dialect of backends/math and backends/loops: a thread's vector has one lane. The
 * contracts are in backends/math/functions.h and backends/cpu/lanes.h. Build with --fmad=false. */
#define MATH_FUNCTION static __device__ __forceinline__
#define MATH_RARE_FUNCTION static __device__ __noinline__
#define GLOBAL
#define LOCAL
#define group_barrier() __syncthreads()
#define SHARED __shared__
#define group_number() ((int64_t)blockIdx.x)
#define thread_in_group() ((int)threadIdx.x)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

/* NVRTC has no standard headers. */
#define int64_t long long
#define INFINITY __uint_as_float(0x7f800000u)
#define NAN __uint_as_float(0x7fc00000u)

typedef float vfloat;
typedef int vint;
typedef unsigned vuint;
typedef bool vmask;

#define v_splat(x) ((vfloat)(x))
#define v_splat_int(n) ((vint)(n))
#define v_splat_bits(bits) ((vuint)(bits))
#define v_bits(x) __float_as_uint(x)
#define v_from_bits(bits) __uint_as_float(bits)
#define v_signed(bits) ((vint)(bits))
#define v_unsigned(n) ((vuint)(n))
#define v_to_float(n) __int2float_rn(n)

#define v_select(mask, a, b) ((mask) ? v_splat(a) : v_splat(b))
#define v_select_int(mask, a, b) ((mask) ? v_splat_int(a) : v_splat_int(b))
#define v_select_bits(mask, a, b) ((mask) ? v_splat_bits(a) : v_splat_bits(b))
#define v_keep(mask, x) v_select(mask, x, 0.0f)
#define v_any(mask) (mask)

/* fminf and fmaxf have their own rules for NaN and for the sign of zero. */
MATH_FUNCTION float v_min(float a, float b)
{
    return a < b ? a : b;
}

MATH_FUNCTION float v_max(float a, float b)
{
    return a > b ? a : b;
}

#define v_fma(a, b, c) __fmaf_rn(a, b, c)
#define v_div(a, b) __fdiv_rn(a, b)
#define v_sqrt(x) __fsqrt_rn(x)
#define v_rough_div(a, b) v_div(a, b)
#define v_rough_sqrt(x) v_sqrt(x)
#define v_floor(x) floorf(x)
#define v_ceil(x) ceilf(x)
#define v_trunc(x) truncf(x)
#define v_mul_high(a, b) __umulhi(a, b)

#define v_load(from) (*(from))
#define v_store(to, x) (*(to) = (x))
#define v_load_halves(from) ((vuint)v_load(from))
#define v_load_bytes(from) ((vuint)v_load(from))
#define v_store_halves(to, x) v_store(to, (unsigned short)(x))
#define v_store_bytes(to, x) v_store(to, (unsigned char)(x))
#define v_dot4(a, b, sum) __dp4a(a, b, sum)
#define v_load_int(from) v_load(from)
#define v_store_int(to, n) v_store(to, n)
#define v_load_first(from, count, padding) (padding)
#define v_store_first(to, x, count) ((void)0)
#define v_first(x) (x)
#define v_first_true(mask) 0
#define v_broadcast_last(x) (x)
#define v_reverse_first(x, count) (x)
#define v_running_sum(x) (x)
#define v_evens(a, b) (a)
#define v_odds(a, b) (b)
#define v_pair_sums(a, b) ((a) + (b))
#define QUAD_SUM(x) (((x)[0] + (x)[1]) + ((x)[2] + (x)[3]))
#define v_sums_of_eight(x) (QUAD_SUM(x) + QUAD_SUM((x) + 4))
#define v_total(x) (x)
#define v_either_nan(a, b) (((a) != (a)) | ((b) != (b)))
#define v_prefetch(from) ((void)(from))
#define v_can_stream(to) false
#define v_stream(to, x) v_store(to, x)

/* With no least number of blocks, the assembler would spill in these to fit one more. */
#if defined(BUILD_rows_tasks) || defined(BUILD_pool_tasks) || COUNTING == 64
#define ENTRY_POINT extern "C" __global__ void __launch_bounds__(GROUP_SIZE, 2)
#elif defined(RESIDENT_GROUPS)
#define ENTRY_POINT extern "C" __global__ void __launch_bounds__(GROUP_SIZE, RESIDENT_GROUPS)
#else
#define ENTRY_POINT extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#endif

#define INPUT(n) , float *__restrict__ in##n
#define IN(n) (in##n + offsets.of[n])
#define LAYOUT(type) layout

/* `work` is the number of tasks. __grid_constant__ spares a struct its copy. */
#define KERNEL(name, type, inputs)                                                           \
    ENTRY_POINT name(const __grid_constant__ struct type layout, const int64_t work,         \
                     const __grid_constant__ struct offsets offsets EACH_OF_##inputs(INPUT), \
                     float *__restrict__ out)

#define WIDE_KERNEL KERNEL
#define DECLARE_WIDE_LAYOUT(type) const struct type *type = &layout

/* A thread runs one task, so that a warp reads neighbouring columns or elements. */
#define EACH_OWN_TASK(number) for (int64_t number = thread_number(); number < work; number = work)

MATH_FUNCTION int64_t thread_number(void)
{
    return (int64_t)blockIdx.x * GROUP_SIZE + threadIdx.x;
}
