/* The lesser and the greater of two bounds. */
#ifndef EG_BASE_BOUNDS_H
#define EG_BASE_BOUNDS_H

#include <stdint.h>

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

#endif
