/* What all parts of the benchmark use: giving up, memory, medians and run-time symbols. */
#ifndef EG_BENCH_SUPPORT_H
#define EG_BENCH_SUPPORT_H

#include "harness/basics.h"

#include <equigrad/equigrad.h>

/* Both print a line to stderr; `quit` then ends the program, which cannot run. */
__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void quit(const char *format, ...);

/* Quits with the library's message, unless the call succeeded. */
void must(eg_status status);

int default_threads(void);
eg_device *open_with_threads(const char *spec, int threads);

/* Zeroed, so its pages are mapped, and aligned to a cache line. Quits if memory has run out. */
void *allocate(size_t count, size_t size);

/* Sorts the values. */
double median(double *values, size_t count);

/* NULL if the library or the symbol is missing. The library stays loaded. */
typedef void any_function(void);
any_function *find_function(const char *library, const char *symbol);

#endif
