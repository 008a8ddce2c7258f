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

/* In the rest, x's last axis is the channels. A gain, a bias or a statistic is {channels}, and may
 * have a batch. */

/* x a + (bias - mean a), where a is gain / sqrt(variance + epsilon). */
EG_API eg_expr eg_batch_norm(eg_expr x, eg_expr gain, eg_expr bias, eg_expr mean, eg_expr variance,
                             float epsilon);

/* {2, channels}: each channel's mean, and its population variance, over all other axes and the
 * batch. In training, give them to eg_batch_norm; the gradient passes through them. */
EG_API eg_expr eg_batch_statistics(eg_expr x);

/* As eg_layer_norm, but a mean and a variance are of one of `groups` equal runs of channels, over
 * the `dimensions` axes before the last. In eg_instance_norm each channel is a group. */
EG_API eg_expr eg_group_norm(eg_expr x, int dimensions, int64_t groups, eg_expr gain, eg_expr bias,
                             float epsilon);
EG_API eg_expr eg_instance_norm(eg_expr x, int dimensions, eg_expr gain, eg_expr bias,
                                float epsilon);

#endif
