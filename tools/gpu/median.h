/* The median of some timings, which leaves out a first one that compiles kernels. */
#ifndef EG_GPU_TOOLS_MEDIAN_H
#define EG_GPU_TOOLS_MEDIAN_H

#include <stdlib.h>

static inline int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double median(double *times, size_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

#endif
