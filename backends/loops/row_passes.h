/* The arithmetic of COMMAND_ROWS, as passes over a row. Each pass but the last sums one or two
 * terms of every element, and the last may write a term instead. Every step repeats one of a
 * composition in lib/ops, so a change there needs the same change here. */
#ifndef EG_LOOPS_ROW_PASSES_H
#define EG_LOOPS_ROW_PASSES_H

#include "task.h"

enum row_pass {
    FIND_PEAK,
    SUM_WEIGHTS,
    SUM_UPSTREAM,
    SUM_ROUGH_GRADIENT,
    SUM_ALONG_RESULT,
    SUM_SQUARES,
    SUM_SCALED,
    SUM_NEARLY_CENTRED,
    SUM_DEVIATIONS,
    WRITE_SOFTMAX,
    WRITE_LOG_SOFTMAX,
    WRITE_LOSS_GRADIENT,
    WRITE_GRADIENT,
    WRITE_ACROSS_RESULT,
    WRITE_STANDARDISED,
    WRITE_STATISTICS
};

struct row_terms {
    vfloat first, second;
};

/* What the passes so far have found. Every lane holds the same. */
struct row_state {
    int op, pass;
    vfloat label, score, upstream;      /* of a cross-entropy; without one the label is -1 */
    vfloat peak, shift, weight;         /* of the softmaxes */
    vfloat sum, error;                  /* a first sum or mean, and what rounding left of it */
    vfloat scale, factor, label_factor; /* of the elements, and of the terms that are written */
};

MATH_FUNCTION int first_row_pass(int op)
{
    return op <= ROW_CROSS_ENTROPY_GRADIENT  ? FIND_PEAK
           : op <= ROW_LOG_SOFTMAX_GRADIENT  ? SUM_UPSTREAM
           : op == ROW_STANDARDISED_GRADIENT ? SUM_ALONG_RESULT
                                             : SUM_SQUARES;
}

MATH_FUNCTION vfloat rough_gradient(const struct row_state *row, vfloat probability,
                                    vfloat upstream)
{
    return row->op == ROW_SOFTMAX_GRADIENT ? math_weigh(probability, upstream - row->sum)
                                           : upstream + math_weigh(probability, -row->sum);
}

/* Whether the pass needs e^(x - shift). Below the shift, that has the bits of math_exp. */
MATH_FUNCTION bool needs_weights(const struct row_state *row)
{
    return row->pass == SUM_WEIGHTS || row->pass == WRITE_SOFTMAX ||
           row->pass == WRITE_LOSS_GRADIENT ||
           (row->op == ROW_LOG_SOFTMAX_GRADIENT && row->pass != SUM_UPSTREAM);
}

/* `weight` is x again unless the pass needs weights. */
MATH_FUNCTION struct row_terms terms_of(const struct row_state *row, vfloat x, vfloat weight,
                                        vfloat upstream, vfloat position)
{
    struct row_terms terms = {x, upstream};
    const vmask is_rival = position != row->label;
    const vfloat nearly_centred = x * row->scale - row->sum;
    const vfloat deviation = nearly_centred - row->error;
    switch (row->pass) {
    case SUM_WEIGHTS:
        terms.first = v_keep(is_rival, weight);
        terms.second = math_keep_if(math_gap(x, row->shift), weight);
        break;
    case SUM_UPSTREAM:
        terms.first = row->op == ROW_SOFTMAX_GRADIENT ? math_weigh(x, upstream) : upstream;
        break;
    case SUM_ROUGH_GRADIENT:
        terms.first = rough_gradient(row, weight, upstream);
        break;
    case SUM_ALONG_RESULT:
        terms.first = math_mul_no_nan(upstream, x);
        break;
    case SUM_SQUARES:
        terms.first = x * x;
        break;
    case SUM_SCALED:
        terms.first = x * row->scale;
        break;
    case SUM_NEARLY_CENTRED:
        terms.first = nearly_centred;
        break;
    case SUM_DEVIATIONS:
        terms.first = deviation * deviation;
        break;
    case WRITE_SOFTMAX:
        terms.first = weight * row->factor;
        break;
    case WRITE_LOG_SOFTMAX:
        terms.first = math_gap(x, row->shift) - row->sum;
        break;
    case WRITE_LOSS_GRADIENT:
        terms.first = math_weigh(v_keep(is_rival, weight), row->factor) +
                      math_weigh(v_select(is_rival, 0.0f, 1.0f), row->label_factor);
        break;
    case WRITE_GRADIENT:
        terms.first = rough_gradient(row, weight, upstream) + math_weigh(weight, -row->error);
        break;
    case WRITE_ACROSS_RESULT:
        terms.first = (upstream + math_weigh(x, row->factor)) - row->sum;
        break;
    case WRITE_STANDARDISED:
        terms.first = deviation * row->factor;
        break;
    default:
        break;
    }
    return terms;
}

MATH_FUNCTION vfloat inverse_unless_zero(vfloat x, float replacement)
{
    return v_div(1.0f, x + math_keep_unless(x, v_splat(replacement)));
}

/* The factor of a row with statistics is its result. */
MATH_FUNCTION int take_weights(struct row_state *row, struct row_terms sums)
{
    row->weight = sums.first;
    if (row->op == ROW_SOFTMAX) {
        row->factor = inverse_unless_zero(row->weight, 1.0f);
        return WRITE_SOFTMAX;
    }
    if (row->op <= ROW_LOGSUMEXP) {
        row->sum = math_log_total(sums.second, row->weight);
        row->factor = row->peak + row->sum;
        return row->op == ROW_LOGSUMEXP ? WRITE_STATISTICS : WRITE_LOG_SOFTMAX;
    }
    row->score = math_gap(row->score, row->shift);
    if (row->op == ROW_CROSS_ENTROPY) {
        row->factor = math_cross_entropy(row->weight, row->score);
        return WRITE_STATISTICS;
    }
    row->factor = math_mul_no_nan(row->upstream, math_rivals_slope(row->weight, row->score));
    row->label_factor = math_mul_no_nan(row->upstream, math_score_slope(row->weight, row->score));
    return WRITE_LOSS_GRADIENT;
}

MATH_FUNCTION int take_deviations(struct row_state *row, vfloat variance, float root_of_epsilon)
{
    const vfloat spread = math_hypot(v_sqrt(variance), row->scale * root_of_epsilon);
    row->factor = inverse_unless_zero(spread, INFINITY);
    if (row->op == ROW_STANDARDISED)
        return WRITE_STANDARDISED;
    row->factor *= row->scale;
    return WRITE_STATISTICS;
}

/* Takes in the sums of a pass, and returns the next. */
MATH_FUNCTION int take_sums(struct row_state *row, struct row_layout layout, struct row_terms sums)
{
    const vfloat mean = v_div(sums.first, (float)layout.length);
    switch (row->pass) {
    case FIND_PEAK:
        row->peak = v_keep(sums.first != 0.0f, sums.first);
        row->shift = math_maximum(row->peak, v_splat(-0x1.fffffep127f));
        return SUM_WEIGHTS;
    case SUM_WEIGHTS:
        return take_weights(row, sums);
    case SUM_UPSTREAM:
        row->sum = sums.first;
        return SUM_ROUGH_GRADIENT;
    case SUM_ROUGH_GRADIENT:
        row->error = sums.first;
        return WRITE_GRADIENT;
    case SUM_ALONG_RESULT:
        row->factor = -mean;
        row->sum = v_div(sums.second, (float)layout.length);
        return WRITE_ACROSS_RESULT;
    case SUM_SQUARES:
        row->scale = math_unit_scale(sums.first, v_splat(layout.largest_scale));
        return SUM_SCALED;
    case SUM_SCALED:
        row->sum = mean;
        return SUM_NEARLY_CENTRED;
    case SUM_NEARLY_CENTRED:
        row->error = mean;
        return SUM_DEVIATIONS;
    default:
        return take_deviations(row, mean, layout.root_of_epsilon);
    }
}

#endif
