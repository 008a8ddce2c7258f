/* Losses of classification, whose classes lie along axis 1. */
#include "onnx/positions.h"

enum { MEAN, SUM, NONE };
#define ATTRIBUTES "ignore_index reduction=mean|sum|none"

static eg_expr loss_of(struct call *call, eg_expr log_probabilities)
{
    const eg_shape scores = input_shape(call, 0), given = eg_batched(input_shape(call, 1), 1);
    if (scores.rank < 2 || !is_integer(input(call, 1)) ||
        !eg_shape_equal(given, eg_batched(spliced(call, scores, 1, 2, EG_SCALAR), 1)))
        return refuse(call, "scores of shape %s need an integer label for each line along axis 1",
                      eg_shape_text(scores).chars);
    if (has_input(call, 2) &&
        !eg_shape_equal(eg_batched(input_shape(call, 2), 1), EG_SHAPE(scores.sizes[1])))
        return refuse(call, "there must be a weight for each of %" PRId64 " classes",
                      scores.sizes[1]);

    eg_expr labels = eg_cast(input(call, 1), EG_INT64),
            zero = eg_constant(call->graph, EG_SCALAR, 0);
    eg_expr counts = eg_constant_integer(call->graph, given, EG_BOOL, 1);
    if (has_attribute(call, "ignore_index")) {
        const int64_t ignored = integer_attribute(call, "ignore_index", 0);
        counts =
            eg_not_equal(labels, eg_constant_integer(call->graph, EG_SCALAR, EG_INT64, ignored));
        labels = eg_where(counts, labels, scalar_like(labels, 0));
    }
    eg_expr weights =
        has_input(call, 2) ? eg_take(input(call, 2), 0, labels) : scalar_like(zero, 1);
    eg_expr losses =
        eg_where(counts, eg_mul(eg_neg(eg_pick(log_probabilities, 1, labels)), weights), zero);
    const int reduction = choice_attribute(call, "reduction");
    if (reduction == NONE)
        return losses;
    eg_expr total = eg_sum(losses, EG_ITEM_AXES);
    return reduction == SUM ? total
                            : eg_div(total, eg_sum(eg_where(counts, weights, zero), EG_ITEM_AXES));
}

static eg_expr negative_log_likelihood(struct call *call)
{
    return loss_of(call, input(call, 0));
}

static eg_expr softmax_cross_entropy(struct call *call)
{
    eg_expr log_probabilities = eg_log_softmax(input(call, 0), 1);
    set_output(call, 1, log_probabilities);
    return loss_of(call, log_probabilities);
}

const struct importer loss_importers[] = {
    {"NegativeLogLikelihoodLoss", 12, negative_log_likelihood, ATTRIBUTES,
     .fixed_inputs = INPUT(2)},
    {"SoftmaxCrossEntropyLoss", 12, softmax_cross_entropy, ATTRIBUTES, .fixed_inputs = INPUT(2)},
    {0},
};
