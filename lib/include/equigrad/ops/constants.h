/* Tensors that are described rather than listed. */
#ifndef EQUIGRAD_OPS_CONSTANTS_H
#define EQUIGRAD_OPS_CONSTANTS_H

#include <equigrad/graph.h>

EG_API eg_expr eg_constant(eg_graph *graph, eg_shape shape, float value);

/* The vector start, start + step and so on, short of stop. Its length is (stop - start) / step,
 * rounded up, or 0 if that is negative. Number i is start + i step, computed in float64. */
EG_API eg_expr eg_arange(eg_graph *graph, double start, double stop, double step);
EG_API eg_expr eg_arange_indices(eg_graph *graph, int32_t start, int32_t stop, int32_t step);

/* The indices' shape with a last axis of `size`, which is 1 at the index and 0 elsewhere. */
EG_API eg_expr eg_one_hot(eg_expr indices, int64_t size);

/* `fill` everywhere but at `offsets`, indices that count through the whole tensor, batch included.
 * `values` has their shape, and those of a repeated offset add up. */
EG_API eg_expr eg_sparse(eg_shape shape, eg_expr offsets, eg_expr values, float fill);

#endif
