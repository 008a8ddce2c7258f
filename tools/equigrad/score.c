/* From the judge's verdicts to the report's rows and failures. */
#include "run.h"

#include "harness/basics.h"
#include "harness/describe.h"
#include "harness/shrink.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void begin_row(struct run *run, const char *name)
{
    run->row = report_add_row(&run->report, name);
    run->row->seconds = -now_in_ns() / 1e9;
}

void end_row(struct run *run)
{
    struct row *row = run->row;
    row->seconds += now_in_ns() / 1e9;
    run->progress.rows_done++;
    if (row->passed + row->failed + row->skipped == 0 && !row->absence) {
        run->report.row_count--;
        return;
    }
    progress_hide(&run->progress);
    print_row(&run->report, row);
}

static char *title_of(const struct trial *trial, struct origin origin, bool is_shrunk)
{
    char *description = describe_trial(trial), *title;
    if (origin.test)
        title = must_format("%s: case %zu (\"%s\"): %s", basename(origin.test->path), origin.number,
                            origin.test->name, description);
    else if (origin.number)
        title = must_format("trial %zu%s %s", origin.number, is_shrunk ? ", shrunk to" : ":",
                            description);
    else
        title = must_format("%s", description);
    free(description);
    return title;
}

/* Writes the sound device's results into the trial, which then needs no other device to fail. */
static void expect_results_of(struct subject *sound, struct trial *trial)
{
    if (!subject_run(sound, trial, 0))
        return;
    trial->standard = AS_EXPECTED;
    for (int i = 0; i < trial->count; i++) {
        struct step *step = &trial->steps[i];
        if (step->is_read) {
            tensor_copy(&step->tensor, &sound->outcome.results[i]);
            step->tolerance = (struct tolerance){0, 0};
        }
    }
}

/* Takes the trial. */
static void save_case(struct run *run, const struct failure *failure, struct trial trial)
{
    const struct fault *fault = &failure->fault;
    if (fault->peer || trial.standard == AS_REFERENCE)
        expect_results_of(fault->peer ? fault->peer : &run->judge.oracle, &trial);
    trial.checks_derivative &= failure->subject == &run->judge.oracle;
    case_list_add(&run->report.saved, trial,
                  must_format("%s on %s, from: %s", fault->culprit.chars, failure->subject->spec,
                              failure->command));
}

/* A fuzzed graph is shown shrunk. Another trial is shown as it was, and shrunk only to be saved. */
static void examine(struct run *run, struct subject *subject, const struct trial *trial,
                    struct origin origin, struct failure *failure)
{
    struct fault *fault = &failure->fault;
    bool is_fuzzed = run->options.mode == FUZZ, is_saved = run->options.outputs[FAILURES_OUTPUT];
    struct trial small = trial_copy(trial);
    bool is_shrunk = (is_fuzzed || is_saved) && !origin.test && trial->standard == NEAR_REFERENCE;
    if (is_shrunk)
        shrink_trial(&run->judge, &small, subject, fault);
    is_shrunk = is_shrunk && is_fuzzed &&
                judge_again(&run->judge, &small, subject, fault->kind, fault->peer);
    if (is_shrunk) {
        judge_blame(&run->judge, &small, subject);
        *fault = subject->fault;
    }
    failure->title = title_of(is_shrunk ? &small : trial, origin, is_shrunk);
    if (is_saved)
        save_case(run, failure, small);
    else
        trial_free(&small);
}

void record_fault(struct run *run, struct subject *subject, const struct fault *fault,
                  const struct trial *trial, struct origin origin, const char *title)
{
    if (!report_count_fault(&run->report, subject, fault))
        return;
    struct failure failure = {.subject = subject, .number = origin.number, .fault = *fault};
    failure.command = reproducing_command(run, subject, fault, origin);
    if (trial)
        examine(run, subject, trial, origin, &failure);
    else
        failure.title = must_format("%s", title);
    report_add_failure(&run->report, failure);
    progress_hide(&run->progress);
    print_failure(stdout, &failure);
}

/* The oracle comes after the subjects. */
static struct subject *member(struct judge *judge, int index)
{
    return index < judge->subject_count ? &judge->subjects[index] : &judge->oracle;
}

/* A fault may need a fused batch, which reading each step to find the culprit undoes. A shrunk
 * graph has little to fuse. */
static void blame_by_shrinking(struct judge *judge, const struct trial *trial,
                               struct subject *subject, struct fault *fault)
{
    struct trial small = trial_copy(trial);
    struct fault same_kind = *fault;
    shrink_trial(judge, &small, subject, &same_kind);
    if (judge_again(judge, &small, subject, fault->kind, NULL))
        fault->culprit = subject->fault.culprit;
    trial_free(&small);
}

/* All are copied first, since recording one runs trials of its own. */
static void record_faults(struct run *run, const struct trial *trial, struct origin origin)
{
    struct judge *judge = &run->judge;
    struct fault *faults = must_resize(NULL, (size_t)judge->subject_count + 1, sizeof *faults);
    for (int i = 0; i <= judge->subject_count; i++) {
        if (member(judge, i)->fault.kind)
            judge_blame(judge, trial, member(judge, i));
        faults[i] = member(judge, i)->fault;
    }
    for (int i = 0; i <= judge->subject_count; i++) {
        if (faults[i].kind == BATCHING_DIFFERS && !op_named(faults[i].culprit.chars))
            blame_by_shrinking(judge, trial, member(judge, i), &faults[i]);
        if (faults[i].kind)
            record_fault(run, member(judge, i), &faults[i], trial, origin, NULL);
    }
    free(faults);
}

static bool is_too_large(struct run *run, const struct trial *trial)
{
    struct subject *oracle = &run->judge.oracle;
    return run->options.max_elements && subject_build(oracle, trial) == EG_OK &&
           subject_largest_count(oracle, trial) > run->options.max_elements;
}

void score_trial(struct run *run, const struct trial *trial, struct origin origin)
{
    struct judge *judge = &run->judge;
    struct row *row = run->row;
    if (is_too_large(run, trial)) {
        row->too_large++;
        row->skipped++;
        return;
    }
    judge_trial(judge, trial);
    bool has_failed = judge->oracle.fault.kind, was_compared = judge->derivative_checked;
    row->derivative.compared += judge->derivative_checked;
    row->bits_compared |= judge->bits_compared;
    row->bits_differ |= judge->bits_differ;
    for (int i = 0; i < judge->subject_count; i++)
        row->used_vendor |= judge->subjects[i].used_vendor;
    for (int i = 0; i < judge->subject_count; i++) {
        const struct subject *subject = &judge->subjects[i];
        struct mark *mark = &row->marks[i];
        /* The reference agrees with itself, which shows nothing. */
        bool counts = subject->has_outcome && (trial->standard == AS_EXPECTED ||
                                               eg_device_type(subject->device) == EG_FLOAT32);
        mark->compared += counts;
        mark->skipped += !subject->has_outcome && !subject->fault.kind;
        mark->worst_value = fmax(mark->worst_value, subject->worst_value);
        mark->worst_gradient = fmax(mark->worst_gradient, subject->worst_gradient);
        was_compared |= counts;
        has_failed |= subject->fault.kind != NO_FAULT;
    }
    ++*(has_failed ? &row->failed : was_compared ? &row->passed : &row->skipped);
    if (has_failed)
        record_faults(run, trial, origin);
}
