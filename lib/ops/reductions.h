/* What the reductions, softmaxes, losses and normalisations share. A line is the elements that a
 * reduction over `dims` takes together. Like the ops, these pass error expressions on. */
#ifndef EG_OPS_REDUCTIONS_H
#define EG_OPS_REDUCTIONS_H

#include "ops/compose.h"
#include "ops/masks.h"
#include "ops/movement.h"

#include <float.h>
#include <math.h>

/* Checks that two live expressions broadcast. The names are for the message. */
static inline eg_status check_broadcast(const char *a_name, eg_expr a, const char *b_name,
                                        eg_expr b)
{
    eg_shape both;
    eg_status status = shape_broadcast(expr_shape(a), expr_shape(b), &both);
    return status == EG_OK ? EG_OK
                           : FAIL_IN(status, "%s has shape %s and %s has shape %s", a_name,
                                     SHAPE_TEXT(expr_shape(a)), b_name, SHAPE_TEXT(expr_shape(b)));
}

/* Returns from the op unless a and b are live, and broadcast. */
#define REQUIRE_PAIR(call, a, b)                      \
    do {                                              \
        REQUIRE_LIVE(call, a, b);                     \
        REQUIRE(call, check_broadcast(#a, a, #b, b)); \
    } while (0)

static inline eg_expr reciprocal(eg_expr x)
{
    return eg_div(fill_like(x, 1), x);
}

/* Puts the dimensions `dims` back into a reduction of x, at size 1, so that it broadcasts. Where a
 * gradient reads the result again, that saves storing what repeat_over would give. */
static inline eg_expr with_kept_dims(eg_expr reduced, dim_set dims, eg_expr x)
{
    if (!expr_is_live(reduced))
        return reduced;
    const eg_shape shape = shape_flattened(expr_shape(x), dims);
    return reshape_to(reduced, &shape);
}

/* Returns what the public reduction `call` of x returns: with its axes, if the caller keeps them.
 */
static inline eg_expr as_asked(const char *call, eg_expr reduced, const eg_axes *axes, dim_set dims,
                               eg_expr x)
{
    return named(call, axes_are_kept(axes) ? with_kept_dims(reduced, dims, x) : reduced);
}

/* moments.c */

/* The number of elements in a line of x, which is live. */
float line_length(eg_expr x, dim_set dims);

/* A power of two whose product with `count` is at most 1, so that scaled terms cannot overflow. */
float headroom_for(float count);

/* The mean of `count` terms, from their sum, which may overflow, and that of the terms times their
 * headroom, which may underflow. */
eg_expr mean_of_sums(eg_expr sum, eg_expr scaled_sum, float count);

eg_expr sum_of_item(eg_expr x);

/* x, which is live, over its l2_norm, even where that would leave the range. Zeros stay zeros. */
eg_expr direction_of_item(eg_expr x);

/* Returns the sum of the squares of each line. */
eg_expr sum_of_squares(eg_expr x, dim_set dims);

/* Takes its mean from x, and then what rounding has left, so a constant line becomes zeros. */
typedef eg_expr line_reduction(eg_expr x, dim_set dims);
eg_expr centred(eg_expr x, eg_expr rough_mean, dim_set dims, line_reduction *mean);

/* norms.c */

/* A power of two for each line that keeps its sums and squares in range, from the sum of its
 * squares, which may have left the range. */
eg_expr scale_for_sum_of_squares(eg_expr sum, float epsilon);

/* softmax.c */

/* The shift that brings a peak to 0, but leaves -inf as it is. It has no gradient. */
eg_expr shift_for(eg_expr peak);

/* x less the shift of each line's peak: at most 0, and 0 at a peak of +inf. */
eg_expr below_peak(eg_expr x, dim_set dims);

/* e^x, whose gradient is zero at -inf whatever the upstream. */
eg_expr weight_of(eg_expr x);
eg_expr weight_gradient(const struct backward_step *step);

/* e^(x - shift), for a shift of each line. */
eg_expr weights_below(eg_expr x, eg_expr shift, dim_set dims);

/* The logarithm of a sum of weights, given also the sum of those that are no peak's. */
eg_expr log_of_total(eg_expr total, eg_expr below_peaks);

eg_expr softmax_over(eg_expr x, dim_set dims);
eg_expr log_softmax_over(eg_expr x, dim_set dims);

/* x, but -inf and without a gradient where `is_masked` is not 0. */
eg_expr masked(eg_expr is_masked, eg_expr x);

/* sparsemax.c */

/* The indices that sort each line along the last axis. */
eg_expr descending_order(eg_expr x);

/* labels.c. These check the indices. The other expression is live, and has the axis. */

/* eg_pick, with errors in the name of `call`. */
eg_expr labelled(const char *call, eg_expr scores, int axis, eg_expr labels);

/* How often each element of that shape is among the places of `indices`, which were checked. */
struct pattern;
eg_expr count_at(eg_expr indices, const struct pattern *pattern, const eg_shape *shape);

/* In the shape of `like`, a 1 in each line at its label. */
eg_expr one_hot_along(const char *call, eg_expr like, dim_set dim, eg_expr labels);

/* For a list of positions along x's last axis, a vector that is 1 at those; or a batch of them. */
eg_expr membership(const char *call, eg_expr x, eg_expr list);

#endif
