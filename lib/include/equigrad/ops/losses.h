/* Losses. None reduces the batch: sum or average it before eg_backward. */
#ifndef EQUIGRAD_OPS_LOSSES_H
#define EQUIGRAD_OPS_LOSSES_H

#include <equigrad/graph.h>

/* -log_softmax(scores)[label] along the last axis. `labels` are indices, as for eg_pick. */
EG_API eg_expr eg_cross_entropy(eg_expr scores, eg_expr labels);

/* The same, but a label equal to `ignored`, such as -100, has a loss and a gradient of 0, even if
 * its scores are not finite. Any other label out of range is an error, at the latest when the loss
 * is computed, and so is any label at all if there are no classes. */
EG_API eg_expr eg_cross_entropy_ignoring(eg_expr scores, eg_expr labels, int32_t ignored);

/* The sum over j != label of max(0, margin - scores[label] + scores[j]), along `axis`. Each term is
 * as in eg_pairwise_rank_loss. */
EG_API eg_expr eg_hinge(eg_expr scores, int axis, eg_expr labels, float margin);

/* For a target that is uniform over `labels`, a list of indices along the last axis or a batch of
 * lists. A repeated index counts once. Its gradient is sparsemax(scores) minus the target. */
EG_API eg_expr eg_sparsemax_loss(eg_expr scores, eg_expr labels);

/* The operands of the rest broadcast. */

/* max(0, margin - better + worse) for each element, and 0 wherever `worse` is -inf. A loss of 0 has
 * no gradient. The margin is finite. */
EG_API eg_expr eg_pairwise_rank_loss(eg_expr better, eg_expr worse, float margin);

/* e^x - counts x + log counts! for each element. A count of 0 at -inf costs 0. */
EG_API eg_expr eg_poisson_loss(eg_expr log_rates, eg_expr counts);

/* Summed over each item. Huber's is e^2 / 2 within delta of zero, and linear beyond; delta
 * is positive and finite. */
EG_API eg_expr eg_squared_distance(eg_expr a, eg_expr b);
EG_API eg_expr eg_l1_distance(eg_expr a, eg_expr b);
EG_API eg_expr eg_huber_distance(eg_expr a, eg_expr b, float delta);

/* -(t log p + (1 - t) log(1 - p)), summed over each item.
 *
 * Where p is the result of eg_sigmoid, perhaps moved, selected or taken from 1, the logarithms come
 * from the sigmoid's argument, so the loss and that argument's gradient are right at any size.
 *
 * For any other p, a 0 under a log counts as FLT_MIN. For its own gradient, a p below FLT_MIN
 * counts as that, and a p of 1 as 1 - FLT_EPSILON. Where p equals t, that gradient is 0, even at 0
 * and 1. */
EG_API eg_expr eg_binary_log_loss(eg_expr probabilities, eg_expr targets);

#endif
