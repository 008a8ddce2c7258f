/* Normalisations. Where the divisor is 0, so are the quotient and its gradient. */
#ifndef EQUIGRAD_OPS_NORMS_H
#define EQUIGRAD_OPS_NORMS_H

#include <equigrad/graph.h>

/* gain (x - mean) / sqrt(variance + epsilon) + bias, over as many of the last axes as `gain` has.
 * The three broadcast. Neither a large mean nor the scale of x costs accuracy. */
EG_API eg_expr eg_layer_norm(eg_expr x, eg_expr gain, eg_expr bias, float epsilon);

/* gain x / sqrt(mean(x^2) + epsilon), over as many of the last axes as `gain` has. The two
 * broadcast. The scale of x costs no accuracy. */
EG_API eg_expr eg_rms_norm(eg_expr x, eg_expr gain, float epsilon);

/* gain w / l2_norm(w), even where that norm would overflow. The gain broadcasts. */
EG_API eg_expr eg_weight_norm(eg_expr w, eg_expr gain);

#endif
