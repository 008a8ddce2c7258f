/* `equigrad bench --resident N`. */
#ifndef EG_BENCH_RESIDENT_H
#define EG_BENCH_RESIDENT_H

#include <stdbool.h>
#include <stdint.h>

/* Prints a line for each op. Returns false if one gave wrong results. */
bool time_resident_ops(int64_t elements, const char *device_name);

#endif
