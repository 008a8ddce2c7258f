/* Bounds on the results of integer ops, from those of their operands. */
#ifndef EG_OPS_INTEGER_RANGES_H
#define EG_OPS_INTEGER_RANGES_H

#include "graph/indices.h"

/* Bounds on values. One beyond int32's range only says that the values may go anywhere there. */
struct bounds {
    int64_t lowest, highest;
};

/* An empty tensor's are 0 and 0. */
struct bounds bounds_of(eg_expr x);

struct bounds bounds_of_result(enum integer_op op, struct bounds a, struct bounds b);

/* For the results of reducing or scanning lines of this length. */
struct bounds bounds_of_lines(enum integer_op op, struct bounds x, int64_t length);

/* Whether the values are words of this type as they are. If not, the range is the type's. */
bool bounds_fit(struct bounds bounds, eg_type type, struct index_range *range);

#endif
