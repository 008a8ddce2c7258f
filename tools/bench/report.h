/* The two forms of the benchmark's output, on stdout. */
#ifndef EG_BENCH_REPORT_H
#define EG_BENCH_REPORT_H

#include "measure.h"

/* The table grows as results arrive. `previous` is NULL for the first. */
void table_add_result(const struct result *result, const struct result *previous);
void table_add_summary(const struct summary *summary);

/* `pytorch` is its version, or NULL. */
void json_print(const struct result *results, size_t count, const struct summary *summaries,
                size_t summary_count, const char *pytorch);

#endif
