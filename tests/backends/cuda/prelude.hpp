// Makes CUDA C++ source compile for the host: the keywords, and the built-ins that our kernels use.
// A kernel that uses another fails to compile. Follows kernel_abi.h, and precedes the source.
#include <utility>

extern "C" struct kernel emulated_kernel;

#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))

// Blocks run one at a time. The section lets the driver poison it before each.
#define __shared__ static __attribute__((section("emulated_shared")))
__shared__ __attribute__((used)) float section_is_never_empty;
extern "C" __attribute__((visibility("hidden"))) char __start_emulated_shared[],
    __stop_emulated_shared[];

#define threadIdx (emulated_kernel.thread)
#define blockIdx (emulated_kernel.block)

#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __int2float_rn(n) ((float)(int)(n))
#define __fmaf_rn __builtin_fmaf
#define __fdiv_rn(a, b) ((float)(a) / (float)(b))
#define __fsqrt_rn __builtin_sqrtf
#define __umulhi(a, b) ((unsigned)((unsigned long long)(unsigned)(a) * (unsigned)(b) >> 32))
#define BYTE_PRODUCT(a, b, shift) ((signed char)((a) >> (shift)) * (signed char)((b) >> (shift)))
#define __dp4a(a, b, sum)                                                             \
    ((sum) + BYTE_PRODUCT(a, b, 0) + BYTE_PRODUCT(a, b, 8) + BYTE_PRODUCT(a, b, 16) + \
     BYTE_PRODUCT(a, b, 24))
#define __ffs __builtin_ffs
#define floorf __builtin_floorf
#define ceilf __builtin_ceilf
#define truncf __builtin_truncf
#define isnan __builtin_isnan

// Copies check the alignment that a GPU demands.
struct alignas(16) float4 {
    float x, y, z, w;

    float4() = default;

    float4(float a, float b, float c, float d) : x(a), y(b), z(c), w(d)
    {
    }

    float4(const float4 &from)
    {
        *this = from;
    }

    void operator=(const float4 &from)
    {
        __builtin_memmove(checked(this), checked(&from), sizeof from);
    }

    // Hides the address from the compiler, which would take its alignment for granted.
    static void *checked(const void *address)
    {
        asm("" : "+r"(address));
        emulated_kernel.is_misaligned |= (unsigned long)address % 16 != 0;
        return const_cast<void *>(address);
    }
};
#define make_float4 float4

static inline void __syncthreads()
{
#ifndef REMOVE_BARRIERS
    emulated_kernel.wait(AT_BARRIER, 0, 0);
#endif
}

static inline float __shfl_sync(unsigned mask, float value, unsigned lane)
{
    emulated_kernel.has_partial_mask |= mask != 0xffffffffu;
    return emulated_kernel.wait(AT_SHUFFLE, value, lane % 32);
}

static inline float __shfl_xor_sync(unsigned mask, float value, unsigned flipped)
{
    return __shfl_sync(mask, value, threadIdx.x ^ flipped);
}

template <class T> constexpr int is_pointer = 0;
template <class T> constexpr int is_pointer<T *> = 1;

template <class... Parameters, std::size_t... Numbers>
static void unpack(void (*function)(Parameters...), void **parameters,
                   std::index_sequence<Numbers...>)
{
    function(*static_cast<Parameters *>(parameters[Numbers])...);
}

template <auto Function, class... Parameters>
static kernel describe(const char *name, unsigned most_threads, void (*)(Parameters...))
{
    static_assert(sizeof...(Parameters) <= MAX_PARAMETERS &&
                  ((sizeof(Parameters) <= MAX_PARAMETER_BYTES) && ...));
    auto call = [](void **parameters) {
        unpack(Function, parameters, std::index_sequence_for<Parameters...>());
    };
    return {name,
            most_threads,
            sizeof...(Parameters),
            {sizeof(Parameters)...},
            {is_pointer<Parameters>...},
            call,
            __start_emulated_shared,
            __stop_emulated_shared};
}

// Follows the source.
#define EXPORT_KERNEL(name) kernel emulated_kernel = describe<name>(#name, GROUP_SIZE, name);
