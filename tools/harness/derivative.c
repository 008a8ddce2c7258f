/* Every backend shares the gradient rules, so a wrong rule would agree with itself. Here the
 * oracle's gradients meet finite differences of its values, or, for a step function, its rule. */
#include "checker.h"

#include <math.h>

/* Each element costs four runs of the whole trial. */
enum { MOST_ELEMENTS = 512 };

static bool run_shifted(struct checker *checker, int input, size_t index, double value, int side)
{
    double *element = &checker->variant.inputs[input].data[index], original = *element;
    *element = value;
    eg_status status =
        trial_run(&checker->variant, checker->oracle.graph, &checker->variant_outcomes[side]);
    *element = original;
    return status == EG_OK;
}

/* Also gives what rounding in float64 may have added to the difference. */
static double central_difference(struct checker *checker, const struct trial *trial, int input,
                                 size_t index, double relative_step, double *noise)
{
    double x = trial->inputs[input].data[index], step = relative_step * (fabs(x) + 1e-3);
    double below = x - step, above = x + step, change = 0, magnitude = 0;
    if (!run_shifted(checker, input, index, below, 0) ||
        !run_shifted(checker, input, index, above, 1))
        return NAN;
    const double *low = checker->variant_outcomes[0].results[VALUE].data;
    const double *high = checker->variant_outcomes[1].results[VALUE].data;
    for (size_t i = 0; i < trial->upstream.count; i++) {
        change += trial->upstream.data[i] * (high[i] - low[i]);
        if (high[i] != low[i])
            magnitude += fabs(trial->upstream.data[i]) * (fabs(high[i]) + trial->op->high);
    }
    *noise = 1e-14 * magnitude / (above - below);
    return change / (above - below);
}

/* Richardson's extrapolation removes the error in the square of the step, which shows near a pole.
 */
static double finite_difference(struct checker *checker, const struct trial *trial, int input,
                                size_t index, double *noise)
{
    double coarse = central_difference(checker, trial, input, index, 2e-6, noise);
    double fine = central_difference(checker, trial, input, index, 1e-6, noise);
    return fine + (fine - coarse) / 3;
}

static void check_input(struct checker *checker, const struct trial *trial, int input)
{
    const struct tensor *gradient = &checker->oracle.outcome.results[FIRST_GRADIENT + input];
    bool is_step = op_is_step(trial->op);
    for (size_t i = 0; i < gradient->count; i++) {
        double noise = 0;
        double want = !is_step ? finite_difference(checker, trial, input, i, &noise)
                      : trial->attributes.gradient == EG_STRAIGHT_THROUGH ? trial->upstream.data[i]
                                                                          : 0;
        checker->score.derivatives_checked++;
        if (!(fabs(gradient->data[i] - want) <= (is_step ? 0 : 1e-6 * fabs(want) + noise))) {
            checker->score.derivative_failed = true;
            report_fault(checker, trial, checker->oracle.spec,
                         "gradient of input %d, element %zu: got %.17g, but %s %.17g", input, i,
                         gradient->data[i], is_step ? "the rule gives" : "finite differences give",
                         want);
            return;
        }
    }
}

void check_oracle_gradients(struct checker *checker, const struct trial *trial)
{
    int arity = op_arity(trial->op);
    for (int input = 0; input < arity; input++)
        if (trial->inputs[input].count > MOST_ELEMENTS || trial->upstream.count > MOST_ELEMENTS)
            return;
    checker->variant.op = trial->op;
    checker->variant.attributes = trial->attributes;
    checker->variant.wants_gradients = false;
    for (int input = 0; input < arity; input++)
        tensor_copy(&checker->variant.inputs[input], &trial->inputs[input]);
    for (int input = 0; input < arity; input++)
        check_input(checker, trial, input);
}
