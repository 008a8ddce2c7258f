/* What plans share with the calls on tensors. */
#ifndef EG_RUN_TENSOR_H
#define EG_RUN_TENSOR_H

#include "graph/indices.h"
#include "store/tensor.h"

/* Gives a new tensor of x's value the bounds that the graph knows. */
static inline void bound_tensor(eg_tensor *tensor, eg_expr x)
{
    tensor->has_bounds = node_of(x)->holds_indices && !is_pair(x);
    tensor->lowest_index = index_range_of(x).lowest;
    tensor->highest_index = index_range_of(x).highest;
}

#endif
