/* A sum of scatters whose parts are slices that do not overlap, as a join. */
#ifndef EG_OPS_SLICE_SUM_H
#define EG_OPS_SLICE_SUM_H

#include "ops/scatter_sum.h"

/* Lowers the scatter node, and sets `*is_done`, if a join can compute it and is quicker. */
eg_status try_lower_slice_sum(eg_graph *graph, const struct scatter_list *list, void *out,
                              bool *is_done);

#endif
