/* The opposite of eg_to_float. */
#ifndef EG_OPS_TO_FLOAT_H
#define EG_OPS_TO_FLOAT_H

#include "graph/graph.h"

/* eg_cast of live numbers to an integer type. The result is untagged. */
eg_expr integers_of_numbers(eg_expr x, eg_type type);

#endif
