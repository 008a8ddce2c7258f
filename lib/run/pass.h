/* The one loop that runs a pass. */
#ifndef EG_RUN_PASS_H
#define EG_RUN_PASS_H

#include "plan/recompute.h"

/* Computes the nodes that pass_find_needed has listed, in the default float mode. A pass that fails
 * is abandoned. `plan` is NULL unless it has reruns. */
eg_status run_pass(eg_graph *graph, struct recomputation *plan);

#endif
