/* Included before the AVX-512 kernels, so that any processor can run their source, through SIMDe.
 */
#ifndef EG_TESTS_EMULATED_AVX512_H
#define EG_TESTS_EMULATED_AVX512_H

/* NOLINTBEGIN(bugprone-reserved-identifier): stands in for them */

/* Keeps the compiler's own <immintrin.h> out. */
#define _IMMINTRIN_H_INCLUDED
#define __IMMINTRIN_H

#define SIMDE_NO_NATIVE
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <math.h>

typedef simde__mmask16 __mmask16;

/* SIMDe rounds this one twice, and may lack the other. */
static inline simde__m512 fused_multiply_add(simde__m512 a, simde__m512 b, simde__m512 c)
{
    for (int i = 0; i < 16; i++)
        c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

static inline simde__m512 masked_load(simde__m512 x, unsigned mask, const float *from)
{
    for (int i = 0; i < 16; i++)
        if (mask >> i & 1)
            x[i] = from[i]; /* NOLINT(clang-analyzer-core.*): it cannot follow the mask */
    return x;
}

#undef _mm512_fmadd_ps
#undef _mm512_mask_loadu_ps
#define _mm512_fmadd_ps fused_multiply_add
#define _mm512_mask_loadu_ps masked_load

/* NOLINTEND(bugprone-reserved-identifier) */

#endif
