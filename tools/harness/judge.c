/* Judging outcomes: against the trial's standard, and against one another. */
#include "judge.h"

#include "describe.h"

#include <stdlib.h>
#include <string.h>

/* A vjp is one step of many nodes, so only the device's setting can keep those from being fused. */
static eg_status open_witness(struct subject *witness)
{
    static const char fusion[] = "EQUIGRAD_FUSION";
    const char *given = getenv(fusion);
    char *users = given ? must_format("%s", given) : NULL;
    (void)setenv(fusion, "never", 1);
    eg_status status = subject_open(witness, "cpu:portable");
    /* EQUIGRAD_ISA may hide the portable path. */
    if (status != EG_OK && !witness->device)
        status = subject_open(witness, "cpu");
    (void)(users ? setenv(fusion, users, 1) : unsetenv(fusion));
    free(users);

    (void)snprintf(witness->spec, sizeof witness->spec, "the CPU, step by step");
    witness->runs_stepwise = true;
    return status == EG_OK ? eg_graph_set_autobatch(witness->graph, EG_AUTOBATCH_OFF) : status;
}

eg_status judge_open(struct judge *judge)
{
    eg_status status = subject_open(&judge->oracle, "reference");
    return status == EG_OK ? open_witness(&judge->witness) : status;
}

void judge_close(struct judge *judge)
{
    subject_close(&judge->witness);
    subject_close(&judge->oracle);
    for (int i = 0; i < judge->subject_count; i++)
        subject_close(&judge->subjects[i]);
    outcome_free(&judge->scales);
    outcome_free(&judge->terms);
    outcome_free(&judge->watched);
}

static void forget_verdict(struct subject *subject)
{
    subject->fault.kind = NO_FAULT;
    subject->has_outcome = false;
    subject->worst_value = subject->worst_gradient = 0;
}

/* First with every kernel's output guarded, so that a stray write does no harm. Then as users run
 * it, which is the outcome that counts. */
static bool run_subject(struct judge *judge, const struct trial *trial, struct subject *subject)
{
    forget_verdict(subject);
    if (is_flawed_float32(subject) && trial_has_subnormals(trial))
        return false;
    if (trial->is_unwatched)
        return subject_run(subject, trial, 0);
    if (!subject_run(subject, trial, EG_WATCH_MEMORY))
        return false;
    for (int i = 0; i < trial->count; i++) {
        struct tensor spare = judge->watched.results[i];
        judge->watched.results[i] = subject->outcome.results[i];
        subject->outcome.results[i] = spare;
    }
    struct discrepancy at;
    if (subject_run(subject, trial, 0) &&
        outcomes_differ(trial, &subject->outcome, &judge->watched, &at))
        fault_set_at(&subject->fault, UNSTEADY, trial, at,
                     "the bits are %a, but %a while memory was watched", at.got, at.want);
    return subject->has_outcome;
}

/* Computes what the subjects are held to. A failure here is the oracle's fault. */
static bool run_standard(struct judge *judge, const struct trial *trial)
{
    if (trial->standard == AS_EXPECTED)
        return true;
    if (trial->standard == AS_REFERENCE)
        return subject_run(&judge->oracle, trial, 0);
    if (trial->op)
        return run_oracle_for_bounds(judge, trial);
    if (!subject_run(&judge->witness, trial, 0))
        judge->oracle.fault = judge->witness.fault;
    return judge->witness.has_outcome;
}

static void hold_to_values(const struct trial *trial, struct subject *subject, int step,
                           const struct tensor *want)
{
    const struct tensor *got = &subject->outcome.results[step];
    if (!eg_shape_equal(got->shape, want->shape)) {
        fault_set(&subject->fault, UNEXPECTED, "%s: it has shape %s, but the case has %s",
                  result_name(trial, step).chars, eg_shape_text(got->shape).chars,
                  eg_shape_text(want->shape).chars);
        subject->fault.step = step;
    }
    for (size_t i = 0; i < want->count && !subject->fault.kind; i++) {
        struct discrepancy at = {step, i, got->data[i], want->data[i]};
        if (!is_within((float)at.got, at.want, trial->steps[step].tolerance))
            fault_set_at(&subject->fault, UNEXPECTED, trial, at, "got %.9g, want %.9g", at.got,
                         at.want);
    }
}

static void hold_to_peer(const struct trial *trial, struct subject *subject, struct subject *peer)
{
    struct discrepancy at;
    if (!outcomes_differ(trial, &subject->outcome, &peer->outcome, &at))
        return;
    fault_set_at(&subject->fault, BITS_DIFFER, trial, at, "the bits are %a, but %a on %s", at.got,
                 at.want, peer->spec);
    subject->fault.peer = peer;
}

static eg_status compare_nodes(const struct trial *trial, const struct subject *subject,
                               struct subject *baseline)
{
    eg_expr reads[MAX_STEPS];
    eg_status status = subject_build(baseline, trial);
    if (status != EG_OK)
        return status;
    eg_check_options options = {sizeof options, .exact = !subject->flaw};
    return eg_check_device(reads, subject_reads(baseline, trial, reads), subject->device, &options);
}

static bool has_exact_outcome(const struct subject *subject)
{
    return subject->has_outcome && !subject->flaw && !subject->used_vendor;
}

static void hold_to_witness(struct judge *judge, const struct trial *trial, struct subject *subject)
{
    if (has_exact_outcome(subject)) {
        hold_to_peer(trial, subject, &judge->witness);
        if (!subject->fault.kind)
            compare_batching(trial, subject);
    } else if (eg_device_type(subject->device) == EG_FLOAT32) {
        eg_status status = compare_nodes(trial, subject, &judge->witness);
        if (status != EG_OK)
            fault_set_from_library(&subject->fault, status);
    }
}

static void hold_to_standard(struct judge *judge, const struct trial *trial,
                             struct subject *subject)
{
    if (trial->standard == NEAR_REFERENCE) {
        if (trial->op)
            hold_to_bounds(judge, trial, subject);
        else
            hold_to_witness(judge, trial, subject);
        return;
    }
    for (int i = 0; i < trial->count && !subject->fault.kind; i++)
        if (trial->steps[i].is_read)
            hold_to_values(trial, subject, i,
                           trial->standard == AS_EXPECTED ? &trial->steps[i].tensor
                                                          : &judge->oracle.outcome.results[i]);
}

/* The first subject with the same bits, which may be itself. */
static int find_twin(struct judge *judge, const struct trial *trial, int number)
{
    const struct subject *subject = &judge->subjects[number];
    struct discrepancy at;
    for (int i = 0; i < number && has_exact_outcome(subject); i++) {
        if (!has_exact_outcome(&judge->subjects[i]))
            continue;
        judge->bits_compared = true;
        if (!outcomes_differ(trial, &subject->outcome, &judge->subjects[i].outcome, &at))
            return i;
        judge->bits_differ = true;
    }
    return number;
}

static bool is_cpu(const struct subject *subject)
{
    return strncmp(subject->spec, "cpu:", strlen("cpu:")) == 0;
}

bool judge_lacks_cpu(const struct judge *judge)
{
    for (int i = 0; i < judge->subject_count; i++)
        if (is_cpu(&judge->subjects[i]))
            return false;
    return true;
}

int choose_baseline(const struct subject *subjects, int count, const uint64_t *groups,
                    const bool *is_candidate)
{
    int best = -1, most_votes = 0;
    for (int i = 0; i < count; i++) {
        int votes = 0;
        bool has_cpu = false;
        for (int j = 0; j < count && is_candidate[i]; j++) {
            if (is_candidate[j] && groups[j] == groups[i]) {
                votes += 2;
                has_cpu |= is_cpu(&subjects[j]);
            }
        }
        if (votes + has_cpu > most_votes) {
            most_votes = votes + has_cpu;
            best = i;
        }
    }
    return best;
}

/* Bounds alone would let a wrong bit pass. */
static void hold_sound_to_witness(struct judge *judge, const struct trial *trial,
                                  const bool *is_sound)
{
    if (!subject_run(&judge->witness, trial, 0)) {
        judge->oracle.fault = judge->witness.fault;
        return;
    }
    judge->bits_compared = true;
    for (int i = 0; i < judge->subject_count; i++) {
        if (is_sound[i]) {
            hold_to_peer(trial, &judge->subjects[i], &judge->witness);
            judge->bits_differ |= judge->subjects[i].fault.kind != NO_FAULT;
        }
    }
}

/* Such a trial is held to the witness. */
static bool is_random_graph(const struct trial *trial)
{
    return trial->standard == NEAR_REFERENCE && !trial->op;
}

void judge_trial(struct judge *judge, const struct trial *trial)
{
    judge->derivative_checked = judge->bits_compared = judge->bits_differ = false;
    forget_verdict(&judge->oracle);
    bool has_standard = run_standard(judge, trial), is_sound[MAX_SUBJECTS] = {0};
    uint64_t twins[MAX_SUBJECTS] = {0};
    for (int i = 0; i < judge->subject_count; i++) {
        struct subject *subject = &judge->subjects[i];
        run_subject(judge, trial, subject);
        const struct subject *twin = &judge->subjects[find_twin(judge, trial, i)];
        if (twin != subject && !twin->fault.kind) {
            subject->worst_value = twin->worst_value;
            subject->worst_gradient = twin->worst_gradient;
            if (is_random_graph(trial))
                compare_batching(trial, subject);
        } else if (has_standard && subject->has_outcome && !subject->fault.kind) {
            hold_to_standard(judge, trial, subject);
        }
        twins[i] = (uint64_t)(twin - judge->subjects);
        is_sound[i] = has_exact_outcome(subject) && !subject->fault.kind;
    }
    int baseline = choose_baseline(judge->subjects, judge->subject_count, twins, is_sound);
    if (baseline >= 0 && !is_random_graph(trial) && judge_lacks_cpu(judge))
        hold_sound_to_witness(judge, trial, is_sound);
    else
        for (int i = 0; i < judge->subject_count; i++)
            if (is_sound[i] && twins[i] != twins[baseline])
                hold_to_peer(trial, &judge->subjects[i], &judge->subjects[baseline]);
    if (has_standard && trial->checks_derivative)
        check_derivative(judge, trial);
}

bool judge_again(struct judge *judge, const struct trial *trial, struct subject *subject,
                 enum fault_kind kind, struct subject *peer)
{
    forget_verdict(subject);
    if (subject == &judge->oracle) {
        if (run_standard(judge, trial) && trial->checks_derivative)
            check_derivative(judge, trial);
    } else if (kind == BITS_DIFFER) {
        if (subject_run(peer, trial, 0) && subject_run(subject, trial, 0))
            hold_to_peer(trial, subject, peer);
    } else if (run_subject(judge, trial, subject) && !subject->fault.kind &&
               run_standard(judge, trial)) {
        hold_to_standard(judge, trial, subject);
    }
    return subject->fault.kind == kind;
}

static const char *first_op_to_differ(const struct trial *trial, const struct subject *subject,
                                      struct subject *baseline)
{
    bool has_found = compare_nodes(trial, subject, baseline) == EG_CHECK_FAILED &&
                     eg_last_report()->finding == EG_DEVICES_DIFFER;
    return has_found ? culprit_in(eg_last_report()) : NULL;
}

void judge_blame(struct judge *judge, const struct trial *trial, struct subject *subject)
{
    struct fault *fault = &subject->fault;
    if (*fault->culprit.chars)
        return;
    const char *culprit =
        first_op_to_differ(trial, subject, fault->peer ? fault->peer : &judge->witness);
    if (!culprit)
        culprit = trial->op          ? trial->op->name
                  : fault->step >= 0 ? step_name(&trial->steps[fault->step])
                                     : "graph";
    fault_set_culprit(fault, culprit);
}
