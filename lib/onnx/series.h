/* Functions for tables, in float64 and from basic arithmetic alone. libm's would give other last
 * bits on other machines. */
#ifndef EG_ONNX_SERIES_H
#define EG_ONNX_SERIES_H

#include <stdint.h>

struct turn {
    double cosine, sine;
};

/* Of `part` / `whole` of a full turn, for 0 <= part < whole < 2^56. Quarter turns are exact. */
struct turn turn_of(int64_t part, int64_t whole);

/* For a finite x that is at least 0. */
double series_log1p(double x);
double series_expm1(double x);

#endif
