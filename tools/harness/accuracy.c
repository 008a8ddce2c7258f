/* The error bounds of single ops, in ULP of the oracle's float64 results. */
#include "judge.h"

#include <float.h>
#include <math.h>

/* The input whose gradient the step is, or -1 for the value. */
static int input_of(const struct step *step)
{
    return step->kind == VJP ? step->arguments[X_ARGUMENT] : -1;
}

/* A sum's error is measured against the sum of its terms' magnitudes. */
static bool is_sum(const struct trial *trial, int input)
{
    enum family family = trial->op->family;
    return family == CUMSUM || (family == SUM && input < 0) ||
           (family == BINARY && input >= 0 &&
            trial->steps[input].tensor.count != trial_upstream(trial)->count);
}

static double error_bound(const struct trial *trial, int input)
{
    if (is_sum(trial, input)) {
        const struct tensor *terms =
            trial->op->family == BINARY ? trial_upstream(trial) : &trial->steps[0].tensor;
        return 3 + log2((double)terms->count + 1);
    }
    if (trial->op->family == FUNCTION)
        return input < 0 ? 2 : 8;
    if (op_is_step(trial->op))
        return 0;
    /* Division's second gradient is rounded three times; the rest once. */
    return input == 1 && trial->op->binary == eg_div ? 3 : 0.5;
}

static bool run_on_magnitudes(struct judge *judge, const struct trial *trial)
{
    struct trial absolute = trial_copy(trial);
    for (struct step *step = absolute.steps; step < absolute.steps + absolute.count; step++)
        for (size_t i = 0; step->kind == INPUT && i < step->tensor.count; i++)
            step->tensor.data[i] = fabs(step->tensor.data[i]);
    bool has_run = subject_run(&judge->oracle, &absolute, 0);
    for (int i = 0; has_run && i < trial->count; i++)
        if (trial->steps[i].is_read)
            tensor_copy(&judge->magnitudes.results[i], &judge->oracle.outcome.results[i]);
    trial_free(&absolute);
    return has_run;
}

bool run_oracle_for_bounds(struct judge *judge, const struct trial *trial)
{
    bool has_sums = false;
    for (int i = 0; i < trial->count; i++)
        has_sums |= trial->steps[i].is_read && is_sum(trial, input_of(&trial->steps[i]));
    return (!has_sums || run_on_magnitudes(judge, trial)) && subject_run(&judge->oracle, trial, 0);
}

static void measure_error(const struct judge *judge, const struct trial *trial,
                          struct subject *subject, int step)
{
    int input = input_of(&trial->steps[step]);
    const struct tensor *want = &judge->oracle.outcome.results[step];
    const double *got = subject->outcome.results[step].data;
    const double *scale = is_sum(trial, input) ? judge->magnitudes.results[step].data : want->data;
    bool may_flush = is_flawed_float32(subject);

    double worst = 0, bound = error_bound(trial, input);
    size_t at = 0;
    for (size_t i = 0; i < want->count; i++) {
        double error = ulp_error(got[i], want->data[i], scale[i]);
        if (error > worst && !(may_flush && fabs(got[i] - want->data[i]) <= FLT_MIN)) {
            worst = error;
            at = i;
        }
    }
    double *record = input < 0 ? &subject->worst_value : &subject->worst_gradient;
    *record = fmax(*record, worst);
    if (worst > bound && !subject->fault.kind)
        fault_set_at(&subject->fault, INACCURATE, trial,
                     (struct discrepancy){step, at, got[at], want->data[at]},
                     "got %.9g, want %.17g; that is %.3g ULP, and the bound is %.3g", got[at],
                     want->data[at], worst, bound);
}

void hold_to_bounds(const struct judge *judge, const struct trial *trial, struct subject *subject)
{
    for (int i = 0; i < trial->count; i++)
        if (trial->steps[i].is_read)
            measure_error(judge, trial, subject, i);
}
