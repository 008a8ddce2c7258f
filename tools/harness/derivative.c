/* Checking gradient rules. Every backend shares the rules, so a wrong rule would agree with itself.
 * Here they are compared with finite differences, or with the other gradient that an op states. */
#include "checker.h"

/* For an op that states its gradient, the factor by which it multiplies the upstream. */
static double stated_factor(const struct step *call)
{
    const struct attributes *with = &call->attributes;
    if (call->op->slope == BY_FACTOR)
        return with->c;
    return call->op->slope == BY_MODE && with->gradient == EG_STRAIGHT_THROUGH;
}

static void compare_with_rule(struct checker *checker, const struct trial *trial,
                              struct discrepancy at)
{
    checker->derivative_checked = true;
    if (!same_bits(at.got, at.want))
        fault_set_at(&checker->oracle.fault, WRONG_DERIVATIVE, trial, at,
                     "got %.17g, but the rule gives %.17g", at.got, at.want);
}

static void check_stated_slope(struct checker *checker, const struct trial *trial)
{
    struct runner *oracle = &checker->oracle;
    const struct tensor *upstream = trial_upstream(trial);
    if (!upstream || !runner_run(oracle, trial, 0))
        return;
    double factor = stated_factor(trial_call(trial));
    for (int step = trial->count - trial->input_count; step < trial->count; step++) {
        const struct tensor *gradient = &oracle->outcome.results[step];
        for (size_t i = 0; i < gradient->count && !oracle->fault.kind; i++) {
            struct discrepancy at = {step, i, gradient->data[i],
                                     factor != 0 ? factor * upstream->data[i] : 0};
            compare_with_rule(checker, trial, at);
        }
    }
}

/* Runs the trial with the op's unrounded form in its place, and keeps the results. */
static bool run_unrounded(struct checker *checker, const struct trial *trial, struct outcome *kept)
{
    struct op_record unrounded = *trial->op;
    unrounded.callee.adapter = unrounded.unrounded;
    struct trial copy = trial_copy(trial);
    trial_call(&copy)->op = &unrounded;
    const bool has_run = runner_run(&checker->oracle, &copy, 0);
    trial_free(&copy);
    for (int step = trial->count - trial->input_count; has_run && step < trial->count; step++)
        tensor_copy(&kept->results[step], &checker->oracle.outcome.results[step]);
    return has_run;
}

static void check_unrounded_slope(struct checker *checker, const struct trial *trial)
{
    struct runner *oracle = &checker->oracle;
    struct outcome *wanted = &checker->terms; /* borrowed: the bounds have been checked */
    if (!trial_upstream(trial) || !run_unrounded(checker, trial, wanted) ||
        !runner_run(oracle, trial, 0))
        return;
    for (int step = trial->count - trial->input_count; step < trial->count; step++)
        for (size_t i = 0; i < wanted->results[step].count && !oracle->fault.kind; i++)
            compare_with_rule(checker, trial,
                              (struct discrepancy){step, i, oracle->outcome.results[step].data[i],
                                                   wanted->results[step].data[i]});
}

static bool is_differentiated(const struct trial *trial, int y)
{
    for (int i = y; i < trial->count; i++)
        if (trial->steps[i].kind == VJP && trial->steps[i].arguments[Y_ARGUMENT] == y)
            return true;
    return false;
}

void check_derivative(struct checker *checker, const struct trial *trial)
{
    if (trial->op && trial->op->slope != DERIVATIVE) {
        (trial->op->slope == AS_UNROUNDED ? check_unrounded_slope : check_stated_slope)(checker,
                                                                                        trial);
        return;
    }
    eg_status status = runner_build(&checker->oracle, trial);
    for (int y = 0; y < trial->count && status == EG_OK; y++) {
        if (!is_differentiated(trial, y))
            continue;
        status = eg_check_gradients(checker->oracle.exprs[y], NULL);
        /* In a graph, sound rules give 0 * inf where one op's infinite slope is cancelled. */
        eg_finding finding = status == EG_CHECK_FAILED ? eg_last_report()->finding : EG_NO_FINDING;
        if (finding == EG_NOTHING_CHECKED || (finding == EG_GRADIENT_NOT_FINITE && !trial->op))
            status = EG_OK;
        else
            checker->derivative_checked = true;
    }
    if (status == EG_OK)
        return;
    struct fault *fault = &checker->oracle.fault;
    fault_set_from_library(fault, status);
    /* The library names a user's rule, but for a rule of its own only the input. */
    if (trial->op && !op_named(fault->culprit.chars))
        fault_set_culprit(fault, trial->op->name);
}
