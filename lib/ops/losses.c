/* Margins, distances and likelihoods. */
#include "ops/maps.h"
#include "ops/statistics.h"

/* Returns from the op unless a and b are live, and broadcast. */
#define REQUIRE_PAIR(call, a, b)                      \
    do {                                              \
        REQUIRE_LIVE(call, a, b);                     \
        REQUIRE(call, check_broadcast(#a, a, #b, b)); \
    } while (0)

/* A score of -inf is no rival, even to another. */
static eg_expr violation(eg_expr better, eg_expr worse, float margin)
{
    eg_expr excess = eg_relu(eg_add_const(gap(worse, better), margin));
    return keep_unless(compare_const(MAP_EQUAL, worse, -INFINITY), excess);
}

static eg_status check_margin(float margin)
{
    return isfinite(margin) ? EG_OK
                            : FAIL(EG_INVALID_ARGUMENT, "margin is %g, but must be finite", margin);
}

eg_expr eg_pairwise_rank_loss(eg_expr better, eg_expr worse, float margin)
{
    REQUIRE_PAIR("pairwise_rank_loss", better, worse);
    REQUIRE("pairwise_rank_loss", check_margin(margin));
    return named("pairwise_rank_loss", violation(better, worse, margin));
}

eg_expr eg_hinge(eg_expr scores, int axis, eg_expr labels, float margin)
{
    REQUIRE_LIVE("hinge", scores);
    REQUIRE("hinge", check_margin(margin));
    dim_set dim;
    REQUIRE("hinge", shape_find_axis(expr_shape(scores), axis, &dim));
    eg_expr chosen = labelled("hinge", scores, axis, labels);
    if (!expr_is_live(chosen))
        return chosen;

    /* The labels may have added axes, in front. */
    eg_shape shape = *expr_shape(chosen);
    if (axis != EG_BATCH_AXIS) {
        if (shape.rank == EG_MAX_RANK)
            return REFUSE("hinge: labels must have fewer than %d axes", EG_MAX_RANK);
        int place = shape.rank + 1 - (expr_shape(scores)->rank - only_dim(dim));
        shape = shape_inserted(&shape, place, 1);
        dim = dim_bit(place);
    } else if (shape.batch != 1) {
        return REFUSE("hinge: along the batch, labels must not be batched");
    }
    eg_expr terms = violation(eg_reshape(chosen, shape), scores, margin);
    if (expr_is_live(terms))
        terms = keep_unless(one_hot_along("hinge", terms, dim, labels), terms);
    return named("hinge", sum_over(terms, dim));
}

eg_expr eg_squared_distance(eg_expr a, eg_expr b)
{
    REQUIRE_PAIR("squared_distance", a, b);
    return named("squared_distance", eg_squared_norm(eg_sub(a, b)));
}

eg_expr eg_l1_distance(eg_expr a, eg_expr b)
{
    REQUIRE_PAIR("l1_distance", a, b);
    return named("l1_distance", sum_of_item(eg_abs(eg_sub(a, b))));
}

static eg_expr clipped(eg_expr x, float limit)
{
    eg_expr raised = eg_maximum(x, fill_like(x, -limit));
    return eg_minimum(raised, fill_like(x, limit));
}

static eg_expr huber_gradient(const struct backward_step *step)
{
    return eg_mul(step->upstream, clipped(step->arguments[1], step->constant));
}

eg_expr eg_huber_distance(eg_expr a, eg_expr b, float delta)
{
    static const struct op op = SHORTCUT_OP("huber", huber_gradient);
    REQUIRE_PAIR("huber_distance", a, b);
    if (!(delta > 0 && delta <= FLT_MAX))
        return REFUSE("huber_distance: delta is %g, but must be positive and finite", delta);
    eg_expr error = eg_sub(a, b);
    eg_expr slope = clipped(error, delta);
    eg_expr losses = eg_mul(slope, eg_sub(error, eg_mul_const(slope, 0.5F)));
    return named("huber_distance", sum_of_item(shortcut(&op, losses, error, 0, delta)));
}

static eg_expr floored_log_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[1];
    eg_expr is_tiny = compare_const(MAP_LESS, eg_abs(x), FLT_MIN);
    eg_expr divisor = eg_where(is_tiny, fill_like(x, step->constant), x);
    return eg_div(step->upstream, unary(MAP_LOG_DOMAIN, divisor));
}

/* log x, where 0 counts as FLT_MIN. Below FLT_MIN the slope is that at `stand_in`. */
static eg_expr floored_log(eg_expr x, float stand_in)
{
    static const struct op op = SHORTCUT_OP("floored_log", floored_log_gradient);
    return shortcut(&op, eg_log(unless_zero(x, FLT_MIN)), x, 0, stand_in);
}

/* log(1 - p), with the digits of a small p that the subtraction rounds away. A sigmoid rounds
 * to 1 while its slope is still near FLT_EPSILON, so a steeper slope at 1 would give its argument a
 * huge gradient. */
static eg_expr log_of_complement(eg_expr p)
{
    eg_expr complement = eg_const_sub(1, p);
    eg_expr lost = eg_sub(eg_const_sub(1, complement), p);
    eg_expr correction = eg_stop_gradient(eg_div(lost, unless_zero(complement, 1)));
    return eg_add(floored_log(complement, FLT_EPSILON), correction);
}

/* A prediction that is certain and right is at the minimum, as any other that equals its target. */
static eg_expr settled_at_ends(eg_expr p, eg_expr targets)
{
    eg_expr doubt = eg_mul(p, eg_const_sub(1, p));
    eg_expr is_settled = keep_unless(doubt, eg_equal(p, targets));
    return eg_where(is_settled, eg_stop_gradient(p), p);
}

eg_expr eg_binary_log_loss(eg_expr probabilities, eg_expr targets)
{
    REQUIRE_PAIR("binary_log_loss", probabilities, targets);
    eg_expr p = settled_at_ends(probabilities, targets);
    eg_expr if_true = weigh(targets, floored_log(p, FLT_MIN));
    eg_expr log_false = log_of_complement(p);
    eg_expr if_false = weigh(eg_const_sub(1, targets), log_false);
    return named("binary_log_loss", eg_const_sub(0, sum_of_item(eg_add(if_true, if_false))));
}

eg_expr eg_poisson_loss(eg_expr log_rates, eg_expr counts)
{
    REQUIRE_PAIR("poisson_loss", log_rates, counts);
    /* Where the product overflows, the exponential is infinite and must prevail. */
    eg_expr product = weigh(counts, log_rates);
    product = eg_minimum(fill_like(product, FLT_MAX), product);
    eg_expr varying = eg_sub(weight_of(log_rates), product);
    return named("poisson_loss", eg_add(varying, eg_lgamma(eg_add_const(counts, 1))));
}
