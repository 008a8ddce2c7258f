/* Normalisations. */
#ifndef EQUIGRAD_OPS_NORMS_H
#define EQUIGRAD_OPS_NORMS_H

#include <equigrad/graph.h>

/* gain (x - mean) / sqrt(variance + epsilon) + bias, over as many of the last axes as `gain` has.
 */
EG_API eg_expr eg_layer_norm(eg_expr x, eg_expr gain, eg_expr bias, float epsilon);

/* gain w / l2_norm(w). */
EG_API eg_expr eg_weight_norm(eg_expr w, eg_expr gain);

#endif
