/* Every backend shares the gradient rules, so a wrong rule would agree with itself. Here the rules
 * meet the library's finite differences, or, where an op states another gradient, that one. */
#include "judge.h"

/* What the gradient is, times the upstream. */
static double stated_factor(const struct step *call)
{
    const struct attributes *with = &call->attributes;
    if (call->op->slope == BY_FACTOR)
        return with->c;
    return call->op->slope == BY_MODE && with->gradient == EG_STRAIGHT_THROUGH;
}

static void check_stated_slope(struct judge *judge, const struct trial *trial)
{
    struct subject *oracle = &judge->oracle;
    const struct tensor *upstream = trial_upstream(trial);
    if (!upstream || !subject_run(oracle, trial, 0))
        return;
    double factor = stated_factor(trial_call(trial));
    for (int step = trial->count - trial->input_count; step < trial->count; step++) {
        const struct tensor *gradient = &oracle->outcome.results[step];
        for (size_t i = 0; i < gradient->count && !oracle->fault.kind; i++) {
            struct discrepancy at = {step, i, gradient->data[i],
                                     factor != 0 ? factor * upstream->data[i] : 0};
            judge->derivative_checked = true;
            if (!same_bits(at.got, at.want))
                fault_set_at(&oracle->fault, WRONG_DERIVATIVE, trial, at,
                             "got %.17g, but the rule gives %.17g", at.got, at.want);
        }
    }
}

static bool is_differentiated(const struct trial *trial, int y)
{
    for (int i = y; i < trial->count; i++)
        if (trial->steps[i].kind == VJP && trial->steps[i].arguments[Y_ARGUMENT] == y)
            return true;
    return false;
}

void check_derivative(struct judge *judge, const struct trial *trial)
{
    if (trial->op && trial->op->slope != DERIVATIVE) {
        check_stated_slope(judge, trial);
        return;
    }
    eg_status status = subject_build(&judge->oracle, trial);
    for (int y = 0; y < trial->count && status == EG_OK; y++) {
        if (!is_differentiated(trial, y))
            continue;
        status = eg_check_gradients(judge->oracle.exprs[y], NULL);
        /* In a graph, sound rules give 0 * inf where one op's infinite slope is cancelled. */
        eg_finding finding = status == EG_CHECK_FAILED ? eg_last_report()->finding : EG_NO_FINDING;
        if (finding == EG_NOTHING_CHECKED || (finding == EG_GRADIENT_NOT_FINITE && !trial->op))
            status = EG_OK;
        else
            judge->derivative_checked = true;
    }
    if (status == EG_OK)
        return;
    struct fault *fault = &judge->oracle.fault;
    fault_set_from_library(fault, status);
    /* The library names a user's rule, but for a rule of its own only the input. */
    if (trial->op && !op_named(fault->culprit.chars))
        fault_set_culprit(fault, trial->op->name);
}
