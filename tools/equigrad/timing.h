/* What the benchmarks share. */
#ifndef EG_TOOL_TIMING_H
#define EG_TOOL_TIMING_H

#include <stddef.h>

double now_in_ns(void);

/* Sorts the values. */
double median(double *values, size_t count);

/* The same values in every run. */
void fill_uniform(float *values, size_t count, float low, float high);

#endif
