/* Keeps the caller's rounding mode, flush-to-zero setting and traps away from our arithmetic, and
 * our exception flags away from the caller. */
#ifndef EG_FLOAT_MODE_H
#define EG_FLOAT_MODE_H

#ifdef __x86_64__

/* Only MXCSR matters here, and <fenv.h> would spend a tiny graph's time on the x87 state. */
#include <xmmintrin.h>

typedef unsigned float_mode;

static inline float_mode float_mode_enter(void)
{
    float_mode callers = _mm_getcsr();
    if ((callers & ~(unsigned)_MM_EXCEPT_MASK) != _MM_MASK_MASK)
        _mm_setcsr(_MM_MASK_MASK);
    return callers;
}

static inline void float_mode_leave(const float_mode *callers)
{
    _mm_setcsr(*callers);
}

#else

#include <fenv.h>

typedef fenv_t float_mode;

static inline float_mode float_mode_enter(void)
{
    float_mode callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline void float_mode_leave(const float_mode *callers)
{
    fesetenv(callers);
}

#endif
#endif
