/* The arithmetic of the update rules, and of the values that they carry from step to step. A second
 * moment is kept as its root, which has the range of the gradients. */
#ifndef EG_LOOPS_UPDATE_RULES_H
#define EG_LOOPS_UPDATE_RULES_H

#include "task.h"

#define LARGEST_FLOAT 0x1.fffffep127f
#define SMALLEST_FLOAT 0x1p-149f

/* A moment or an average. update_layout.h says what its remainder is. */
struct running {
    vfloat value, remainder;
    bool has_remainder;
};

MATH_FUNCTION vfloat times_tiny(vfloat x, struct tiny_factor factor)
{
    return x * factor.first * factor.second;
}

/* Keeps a NaN. */
MATH_FUNCTION vfloat within_range(vfloat x, float lowest)
{
    return v_max(lowest, v_min(LARGEST_FLOAT, x));
}

MATH_FUNCTION vfloat decayed(vfloat x, struct decay decay)
{
    if (decay.lost != 0.0f)
        return x - x * decay.lost;
    return x * decay.kept;
}

/* The sum rounds once at the size of x, so noise in the term averages that rounding out. */
MATH_FUNCTION vfloat decayed_sum(vfloat x, struct decay decay, vfloat term)
{
    if (decay.lost != 0.0f)
        return x + (term - x * decay.lost);
    return x * decay.kept + term;
}

/* For a decay of a few ULP or less. `*owed` accumulates what rounding has dropped, until it is
 * large enough to apply. More than an ULP can only come from a zero, subnormal or infinite weight.
 */
MATH_FUNCTION vfloat decayed_compensated(vfloat x, float decay, vfloat *owed)
{
    const vfloat due = *owed + decay, result = x - due * x;
    const vfloat left = due - v_div(x - result, x);
    *owed = v_keep(v_abs(left) < 0x1p-23f, left);
    return result;
}

/* Kahan's compensated sum. */
MATH_FUNCTION void add_increment(struct running *sum, vfloat increment)
{
    const vfloat before = sum->value;
    if (sum->has_remainder)
        increment += sum->remainder;
    sum->value = before + increment;
    sum->remainder = increment - (sum->value - before);
}

/* A quickly decaying value needs no compensation, since its errors do not accumulate, and its
 * increment could overflow or cancel. */
MATH_FUNCTION bool is_compensated(const struct running *running, float loss)
{
    return running->has_remainder && loss <= 0.5f;
}

MATH_FUNCTION void track_mean(const struct update_rule *rule, struct running *mean, vfloat term)
{
    const vfloat gain = times_tiny(term, rule->mean_weight);
    if (!is_compensated(mean, rule->mean_loss)) {
        mean->value =
            within_range(decayed_sum(mean->value, rule->mean_decay, gain), -LARGEST_FLOAT);
        mean->remainder = v_splat(0.0f);
        return;
    }
    const vfloat increment = gain - mean->value * rule->mean_loss;
    add_increment(mean, increment);
    /* A subnormal mean whose decay underflows is zeroed, or it would outlast the root that it is
     * divided by. */
    mean->value =
        v_keep((increment != 0.0f) | (term != 0.0f), within_range(mean->value, -LARGEST_FLOAT));
    mean->remainder = v_keep(v_abs(mean->remainder) < INFINITY, mean->remainder);
}

/* sqrt(1 + remainder), which turns the value into the root. */
MATH_FUNCTION vfloat correction_of(const struct running *squares)
{
    return v_sqrt(squares->remainder + 1.0f);
}

MATH_FUNCTION vfloat root_of(const struct running *squares)
{
    if (!squares->has_remainder)
        return squares->value;
    return v_min(LARGEST_FLOAT, squares->value * correction_of(squares));
}

/* The new remainder, given any new value near the root. Each of its terms is as small as the step's
 * relative change, so their rounding errors are too. The bound keeps the correction above 0. */
MATH_FUNCTION vfloat remainder_for(const struct update_rule *rule, vfloat value,
                                   const struct running *old, vfloat term)
{
    const vfloat rise = v_div(value - old->value, value), share = v_div(term, value);
    const vfloat loss =
        (rise * (2.0f - rise) * rule->squares_kept + rule->squares_loss) * (old->remainder + 1.0f);
    return v_max(-0x1.fffffep-1f, old->remainder + (share * share * rule->squares_weight - loss));
}

MATH_FUNCTION void track_squares(const struct update_rule *rule, struct running *squares,
                                 vfloat term)
{
    const vfloat past = decayed(root_of(squares), rule->root_decay);
    vfloat value = v_min(LARGEST_FLOAT, math_hypot(past, term * rule->root_weight));
    if (squares->has_remainder)
        value = v_max(SMALLEST_FLOAT, value);
    if (is_compensated(squares, rule->squares_loss))
        squares->remainder = remainder_for(rule, value, squares, term);
    else
        squares->remainder = v_splat(0.0f);
    squares->value = value;
}

/* x / (sqrt(squares) + epsilon), or x / sqrt(squares + epsilon^2) if it is padded inside. With a
 * remainder the root may be out of range, so x is divided by the value and its correction in turn,
 * and 0 / 0 is 0. */
MATH_FUNCTION vfloat over_root(vfloat x, const struct running *squares, float epsilon,
                               bool pads_inside)
{
    vfloat pad = v_splat(epsilon), correction = v_splat(1.0f);
    if (squares->has_remainder) {
        correction = correction_of(squares);
        pad = v_div(pad, correction);
    }
    x = v_div(x, pads_inside ? math_hypot(squares->value, pad) : squares->value + pad);
    return squares->has_remainder ? v_div(x, correction) : x;
}

/* A small gradient over a large epsilon would underflow, so in that case the two roots are divided
 * first. */
MATH_FUNCTION vfloat adadelta_direction(const struct update_rule *rule, vfloat gradient,
                                        const struct running *squares, struct running *changes)
{
    const vfloat rate = math_hypot(root_of(changes), v_splat(rule->epsilon));
    const bool is_large = rule->epsilon > 1.0f;
    const vfloat change = over_root(is_large ? rate : gradient, squares, rule->epsilon, true) *
                          (is_large ? gradient : rate);
    track_squares(rule, changes, change);
    return change;
}

/* Advances the moments that a rule of this kind has, and returns the direction of its step. */
MATH_FUNCTION vfloat direction_of(const struct update_rule *rule, int kind, vfloat gradient,
                                  struct running *first, struct running *second,
                                  struct running *peak)
{
    if (kind == SGD_RULE)
        return gradient;
    if (kind == ADAGRAD_RULE || kind == RMSPROP_RULE || kind == ADADELTA_RULE) {
        track_squares(rule, first, gradient);
        if (kind == ADADELTA_RULE)
            return adadelta_direction(rule, gradient, first, second);
        return over_root(gradient, first, rule->epsilon, true);
    }
    track_mean(rule, first, gradient);
    if (kind != ADAM_RULE && kind != AMSGRAD_RULE)
        return first->value;
    track_squares(rule, second, gradient);
    if (kind == ADAM_RULE)
        return over_root(first->value, second, rule->epsilon, false);
    peak->value = math_maximum(peak->value, root_of(second));
    if (second->has_remainder)
        peak->value = v_max(SMALLEST_FLOAT, peak->value);
    return over_root(first->value, peak, rule->epsilon, false);
}

#endif
