/* What backends/loops needs beyond the dialect of the math; backends/cpu/lanes.h describes it.
 * Line kernels are built with 1 or 8 lanes, so only those widths move values between lanes. */
#define int64_t long
#define GLOBAL global
#ifdef ON_CORES
/* A group is one work-item, so its memory can be private, as that of a kernel's body must be. */
#define LOCAL private
#define SHARED
#define group_barrier() ((void)0)
#define thread_in_group() 0
/* A kernel's body has a parameter of this name; see kernel.cl. */
enum { own_item };
#define group_number() (sizeof own_item == sizeof(long) ? own_item : (long)get_group_id(0))
#else
#define LOCAL local
#define SHARED local
#define group_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define thread_in_group() ((int)get_local_id(0))
#define group_number() ((long)get_group_id(0))
#endif
#define make_float4 (float4)

/* Loop counts are constant only after inlining, so without it nothing can be unrolled. */
#ifdef NO_INLINING
#define UNROLLED
#else
#define UNROLLED _Pragma("unroll")
#endif

#define ROLLED _Pragma("unroll 1")

#if LANES == 1
#define v_load(from) (*(from))
#define v_store(to, x) (*(to) = (x))
#else
#define v_load(from) WITH_LANES(vload)(0, from)
#define v_store(to, x) WITH_LANES(vstore)(x, 0, to)
#endif

#define v_load_halves(from) WITH_LANES(convert_uint)(v_load(from))
#define v_load_bytes(from) v_load_halves(from)
#define v_store_halves(to, x) v_store(to, WITH_LANES(convert_ushort)(x))
#define v_store_bytes(to, x) v_store(to, WITH_LANES(convert_uchar)(x))

#define BYTE_PRODUCT(a, b, shift) (((a) << (shift) >> 24) * ((b) << (shift) >> 24))
#define v_dot4(a, b, sum)                                                             \
    ((sum) + BYTE_PRODUCT(a, b, 0) + BYTE_PRODUCT(a, b, 8) + BYTE_PRODUCT(a, b, 16) + \
     BYTE_PRODUCT(a, b, 24))
#define v_load_int(from) v_load(from)
#define v_store_int(to, n) v_store(to, n)

/* Partial loads and stores stay out of line on a CPU device, or they would dominate compile
 * time. */
#if LANES == 8
#define TAIL_FUNCTION MATH_RARE_FUNCTION
#else
#define TAIL_FUNCTION MATH_FUNCTION
#endif

TAIL_FUNCTION vfloat v_load_first(const global float *from, int count, float padding)
{
    float lanes[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        lanes[i] = i < count ? from[i] : padding;
    return v_load(lanes);
}

TAIL_FUNCTION void v_store_first(global float *to, vfloat x, int count)
{
    float lanes[LANES];
    v_store(lanes, x);
    UNROLLED
    for (int i = 0; i < LANES; i++) {
        if (i < count)
            to[i] = lanes[i];
    }
}

#if LANES == 8

#define v_first(x) ((x).s0)
#define v_broadcast_last(x) ((x).s77777777)
#define v_evens(a, b) ((float8)((a).even, (b).even))
#define v_odds(a, b) ((float8)((a).odd, (b).odd))

MATH_FUNCTION float v_total(vfloat x)
{
    float4 pairs = x.even + x.odd;
    return (pairs.x + pairs.y) + (pairs.z + pairs.w);
}

MATH_FUNCTION int v_first_true(vmask mask)
{
    int8 lanes = select((int8)LANES, (int8)(0, 1, 2, 3, 4, 5, 6, 7), mask);
    int4 halves = min(lanes.lo, lanes.hi);
    return min(min(halves.x, halves.y), min(halves.z, halves.w));
}

MATH_FUNCTION vfloat v_reverse_first(vfloat x, int count)
{
    if (count == LANES)
        return x.s76543210;
    return shuffle(x, as_uint8(count - 1 - (int8)(0, 1, 2, 3, 4, 5, 6, 7)) & 7u);
}

MATH_FUNCTION vfloat v_running_sum(vfloat x)
{
    x = select(x, x + x.s00224466, (int8)(0, -1, 0, -1, 0, -1, 0, -1));
    x = select(x, x + x.s11115555, (int8)(0, 0, -1, -1, 0, 0, -1, -1));
    return select(x, x + x.s33333333, (int8)(0, 0, 0, 0, -1, -1, -1, -1));
}

#elif LANES == 1

#define v_first(x) (x)
#define v_total(x) (x)
#define v_first_true(mask) 0
#define v_broadcast_last(x) (x)
#define v_evens(a, b) (a)
#define v_odds(a, b) (b)
#define v_reverse_first(x, count) (x)
#define v_running_sum(x) (x)

#endif

#define v_pair_sums(a, b) (v_evens(a, b) + v_odds(a, b))
#define QUAD_SUMS(x) v_pair_sums(v_pair_sums((x)[0], (x)[1]), v_pair_sums((x)[2], (x)[3]))
#define v_sums_of_eight(x) v_pair_sums(QUAD_SUMS(x), QUAD_SUMS((x) + 4))
#define v_either_nan(a, b) (((a) != (a)) | ((b) != (b)))
#define v_prefetch(from) ((void)(from))
#define v_can_stream(to) false
#define v_stream(to, x) v_store(to, x)
