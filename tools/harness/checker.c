/* Judging outcomes: against the oracle or a case file, and against one another. */
#include "checker.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { FAULTS_SHOWN = 5 };

static const char *const result_names[MAX_RESULTS] = {"value", "gradient of input 0",
                                                      "gradient of input 1"};

static eg_status subject_open(struct subject *subject, const char *spec)
{
    eg_status status = eg_device_open(spec, &subject->device);
    if (status == EG_OK)
        status = eg_graph_new(subject->device, &subject->graph);
    const char *name = eg_device_name(subject->device);
    (void)snprintf(subject->spec, sizeof subject->spec, "%.*s", (int)strcspn(name, " "), name);
    return status;
}

static void subject_close(struct subject *subject)
{
    outcome_free(&subject->outcome);
    eg_graph_free(subject->graph);
    eg_device_close(subject->device);
}

eg_status checker_open(struct checker *checker)
{
    memset(checker, 0, sizeof *checker);
    return subject_open(&checker->oracle, "reference");
}

eg_status checker_add_subject(struct checker *checker, const char *spec)
{
    struct subject *subject = &checker->subjects[checker->subject_count++];
    eg_status status = subject_open(subject, spec);
    return status == EG_OK ? eg_device_probe(subject->device, &subject->flaw) : status;
}

void checker_close(struct checker *checker)
{
    subject_close(&checker->oracle);
    for (int i = 0; i < checker->subject_count; i++)
        subject_close(&checker->subjects[i]);
    trial_free(&checker->variant);
    outcome_free(&checker->variant_outcomes[0]);
    outcome_free(&checker->variant_outcomes[1]);
}

void report_fault(struct checker *checker, const struct trial *trial, const char *where,
                  const char *format, ...)
{
    if (checker->score.faults++ >= FAULTS_SHOWN)
        return;
    char detail[1200];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    printf("MISMATCH on %s: ", where);
    trial_print(trial, checker->oracle.graph);
    printf("\n    %s\n", detail);
}

struct place {
    char text[96];
};

/* "value, element 3 (input 0.5)" */
static struct place place_of(const struct trial *trial, int result, size_t index)
{
    struct place place;
    int length =
        snprintf(place.text, sizeof place.text, "%s, element %zu", result_names[result], index);
    if (op_is_pointwise(trial->op))
        (void)snprintf(place.text + length, sizeof place.text - (size_t)length, " (input %.9g)",
                       trial->inputs[0].data[index]);
    return place;
}

static bool run_on(struct checker *checker, struct subject *subject, const struct trial *trial)
{
    subject->has_outcome = trial_run(trial, subject->graph, &subject->outcome) == EG_OK;
    if (!subject->has_outcome)
        report_fault(checker, trial, subject->spec, "%s", eg_last_error());
    return subject->has_outcome;
}

bool is_flawed_float32(const struct subject *subject)
{
    return subject->flaw && eg_device_type(subject->device) == EG_FLOAT32;
}

static void run_on_subjects(struct checker *checker, const struct trial *trial)
{
    for (int i = 0; i < checker->subject_count; i++) {
        struct subject *subject = &checker->subjects[i];
        if (trial->has_subnormals && is_flawed_float32(subject)) {
            subject->has_outcome = false;
            checker->score.skipped_runs++;
        } else if (!run_on(checker, subject, trial)) {
            checker->score.marks[i].failed = true;
        }
    }
}

static void compare_bits(struct checker *checker, const struct trial *trial,
                         const struct subject *first, const struct subject *other)
{
    for (int result = 0; result < first->outcome.count; result++) {
        const struct tensor *a = &first->outcome.results[result],
                            *b = &other->outcome.results[result];
        for (size_t i = 0; i < a->count; i++) {
            if (!same_bits(a->data[i], b->data[i])) {
                checker->score.bits_differ = true;
                report_fault(checker, trial, other->spec, "%s: the bits are %a, but %a on %s",
                             place_of(trial, result, i).text, b->data[i], a->data[i], first->spec);
                return;
            }
        }
    }
}

static void finish_trial(struct checker *checker, const struct trial *trial, size_t earlier_faults)
{
    const struct subject *first = NULL;
    for (int i = 0; i < checker->subject_count; i++) {
        const struct subject *subject = &checker->subjects[i];
        if (subject->flaw || !subject->has_outcome)
            continue;
        if (first)
            compare_bits(checker, trial, first, subject);
        else
            first = subject;
    }
    checker->score.trials++;
    checker->score.failed_trials += checker->score.faults > earlier_faults;
}

/* A sum's error is measured against the sum of its terms' magnitudes. */
static bool is_sum(const struct trial *trial, int result)
{
    enum family family = trial->op->family;
    return family == CUMSUM || (family == SUM && result == VALUE) ||
           (family == BINARY && result != VALUE &&
            trial->inputs[result - FIRST_GRADIENT].count != trial->upstream.count);
}

static double error_bound(const struct trial *trial, int result)
{
    if (is_sum(trial, result)) {
        size_t terms = trial->op->family == SUM ? trial->inputs[0].count : trial->upstream.count;
        return 3 + log2((double)terms + 1);
    }
    if (trial->op->family == FUNCTION)
        return result == VALUE ? 2 : 8;
    if (op_is_step(trial->op))
        return 0;
    /* Division's second gradient is rounded three times; the rest once. */
    return result == FIRST_GRADIENT + 1 && trial->op->binary == eg_div ? 3 : 0.5;
}

static void copy_magnitudes(struct tensor *to, const struct tensor *from)
{
    tensor_copy(to, from);
    for (size_t i = 0; i < to->count; i++)
        to->data[i] = fabs(to->data[i]);
}

static eg_status run_on_magnitudes(struct checker *checker, const struct trial *trial)
{
    struct trial *variant = &checker->variant;
    variant->op = trial->op;
    variant->attributes = trial->attributes;
    variant->wants_gradients = true;
    for (int i = 0; i < op_arity(trial->op); i++)
        copy_magnitudes(&variant->inputs[i], &trial->inputs[i]);
    copy_magnitudes(&variant->upstream, &trial->upstream);
    return trial_run(variant, checker->oracle.graph, &checker->variant_outcomes[0]);
}

static void measure_error(struct checker *checker, const struct trial *trial, int number,
                          int result)
{
    const struct subject *subject = &checker->subjects[number];
    const struct tensor *want = &checker->oracle.outcome.results[result];
    const double *got = subject->outcome.results[result].data;
    const double *scale =
        is_sum(trial, result) ? checker->variant_outcomes[0].results[result].data : want->data;
    bool may_flush = is_flawed_float32(subject);

    double worst = 0;
    size_t worst_at = 0;
    for (size_t i = 0; i < want->count; i++) {
        double error = ulp_error(got[i], want->data[i], scale[i]);
        if (error > worst && !(may_flush && fabs(got[i] - want->data[i]) <= FLT_MIN)) {
            worst = error;
            worst_at = i;
        }
    }
    struct mark *mark = &checker->score.marks[number];
    double *record = result == VALUE ? &mark->worst_value : &mark->worst_gradient;
    *record = fmax(*record, worst);
    if (worst > error_bound(trial, result)) {
        mark->failed = true;
        report_fault(checker, trial, subject->spec,
                     "%s: got %.9g, want %.17g; that is %.3g ULP, and the bound is %.3g",
                     place_of(trial, result, worst_at).text, got[worst_at], want->data[worst_at],
                     worst, error_bound(trial, result));
    }
}

void check_against_oracle(struct checker *checker, const struct trial *trial)
{
    size_t earlier_faults = checker->score.faults;
    run_on_subjects(checker, trial);
    bool has_truth = run_on(checker, &checker->oracle, trial);
    if (has_truth && trial->is_ordinary)
        check_oracle_gradients(checker, trial);

    bool has_sums = false;
    for (int result = 0; has_truth && result < checker->oracle.outcome.count; result++)
        has_sums |= is_sum(trial, result);
    if (has_sums && run_on_magnitudes(checker, trial) != EG_OK) {
        report_fault(checker, trial, checker->oracle.spec, "%s", eg_last_error());
        has_truth = false;
    }

    for (int i = 0; has_truth && i < checker->subject_count; i++)
        for (int result = 0;
             checker->subjects[i].has_outcome && result < checker->oracle.outcome.count; result++)
            measure_error(checker, trial, i, result);
    finish_trial(checker, trial, earlier_faults);
}

static bool meets(struct checker *checker, const struct trial *trial, const struct subject *subject,
                  int result, const struct expectation *expected)
{
    const struct tensor *got = &subject->outcome.results[result];
    const struct tensor *want = &expected->outcome.results[result];
    for (size_t i = 0; want->data && i < want->count; i++) {
        if (!is_within((float)got->data[i], want->data[i],
                       result == VALUE ? expected->value_tolerance
                                       : expected->gradient_tolerance)) {
            report_fault(checker, trial, subject->spec, "%s: got %.9g, want %.9g",
                         place_of(trial, result, i).text, got->data[i], want->data[i]);
            return false;
        }
    }
    return true;
}

void check_against_expectation(struct checker *checker, const struct trial *trial,
                               const struct expectation *expected)
{
    size_t earlier_faults = checker->score.faults;
    eg_expr inputs[MAX_INPUTS];
    eg_shape shape = eg_shape_of(trial_build(trial, checker->oracle.graph, inputs));
    if (!eg_shape_equal(shape, expected->outcome.results[VALUE].shape)) {
        report_fault(checker, trial, "every backend",
                     "the output has shape %s, but the case has %s", eg_shape_text(shape).chars,
                     eg_shape_text(expected->outcome.results[VALUE].shape).chars);
        for (int i = 0; i < checker->subject_count; i++) {
            checker->subjects[i].has_outcome = false;
            checker->score.marks[i].failed = true;
        }
    } else {
        run_on_subjects(checker, trial);
    }
    for (int i = 0; i < checker->subject_count; i++) {
        const struct subject *subject = &checker->subjects[i];
        for (int result = 0; subject->has_outcome && result < subject->outcome.count; result++)
            checker->score.marks[i].failed |= !meets(checker, trial, subject, result, expected);
    }
    finish_trial(checker, trial, earlier_faults);
}
