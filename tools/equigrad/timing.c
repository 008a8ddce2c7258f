/* Clocks, medians and inputs. */
#include "timing.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

double now_in_ns(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

void fill_uniform(float *values, size_t count, float low, float high)
{
    uint32_t random = 1;
    for (size_t i = 0; i < count; i++) {
        random = random * 747796405U + 2891336453U;
        values[i] = low + (high - low) * (float)(random >> 8) * 0x1p-24F;
    }
}
