/* `equigrad check`: chooses the devices and the trials, and prints the table. */
#include "check_options.h"
#include "harness/case_file.h"
#include "harness/samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct run {
    struct check_options options;
    struct checker checker;
    struct case_list cases;
    enum exit_code code;
    size_t trials, failed_trials, skipped_runs, too_large;
};

static void add_subject(struct run *run, const char *spec)
{
    struct checker *checker = &run->checker;
    if (run->code != EXIT_AGREEMENT || checker->subject_count == MAX_SUBJECTS)
        return;
    if (checker_add_subject(checker, spec) != EG_OK) {
        run->code = give_up("%s", eg_last_error());
        return;
    }
    const struct subject *subject = &checker->subjects[checker->subject_count - 1];
    printf("%s", eg_device_name(subject->device));
    if (subject->flaw)
        printf(" (%s, so it is held to the error bounds alone)", subject->flaw);
    printf("\n");
}

static void add_if_present(const eg_device_info *info, void *context)
{
    struct run *run = context;
    if (strncmp(info->spec, "reference", strlen("reference")) == 0)
        return;
    /* The CPU is always there, so opening it is bound to name a bad setting. */
    if (info->name || strcmp(info->spec, "cpu") == 0)
        add_subject(run, info->spec);
    else
        printf("%s is not checked: %s\n", info->spec, info->problem);
}

static bool has_derivative_column(const struct run *run)
{
    return run->options.file_count == 0 && run->options.stride == 0;
}

static void print_header(const struct run *run)
{
    if (run->options.file_count == 0)
        printf("\nWorst error against float64, in ULP: value / gradient.");
    printf("\n%-10s %7s", "op", "trials");
    if (has_derivative_column(run))
        printf("  %-10s", "derivative");
    for (int i = 0; i < run->checker.subject_count; i++)
        printf("  %-16s", run->checker.subjects[i].spec);
    printf("  bits\n");
}

static void print_row(const struct run *run, const struct op_record *op)
{
    const struct score *score = &run->checker.score;
    printf("%-10s %7zu", op->name, score->trials);
    if (has_derivative_column(run))
        printf("  %-10s", score->derivative_failed     ? "WRONG"
                          : score->derivatives_checked ? "ok"
                                                       : "-");
    int exact_subjects = 0;
    for (int i = 0; i < run->checker.subject_count; i++) {
        const struct mark *mark = &score->marks[i];
        char cell[64] = "ok";
        if (run->options.file_count == 0)
            (void)snprintf(cell, sizeof cell, "%.2f / %.2f", mark->worst_value,
                           mark->worst_gradient);
        printf("  %-16s", mark->failed ? "WRONG" : cell);
        exact_subjects += !run->checker.subjects[i].flaw;
    }
    printf("  %s\n", score->bits_differ ? "DIFFER" : exact_subjects > 1 ? "same" : "-");
}

static bool admit(struct run *run, const struct trial *trial)
{
    size_t most = run->options.max_elements;
    bool fits = !most || (trial->inputs[0].count <= most && trial->inputs[1].count <= most &&
                          trial->upstream.count <= most);
    run->too_large += !fits;
    return fits;
}

static void check_sample(const struct trial *trial, void *context)
{
    struct run *run = context;
    if (admit(run, trial))
        check_against_oracle(&run->checker, trial);
}

static void check_op(struct run *run, const struct op_record *op)
{
    struct checker *checker = &run->checker;
    struct sampler sampler = {
        .graph = checker->oracle.graph, .visit = check_sample, .context = run};
    checker->score = (struct score){0};
    if (run->options.file_count > 0) {
        for (size_t i = 0; i < run->cases.count; i++)
            if (run->cases.cases[i].trial.op == op && admit(run, &run->cases.cases[i].trial))
                check_against_expectation(checker, &run->cases.cases[i].trial,
                                          &run->cases.cases[i].expected);
    } else if (run->options.stride > 0) {
        sweep_op(&sampler, op, run->options.stride);
    } else {
        sample_op(&sampler, op);
    }
    if (checker->score.trials > 0)
        print_row(run, op);
    run->trials += checker->score.trials;
    run->failed_trials += checker->score.failed_trials;
    run->skipped_runs += checker->score.skipped_runs;
}

static enum exit_code conclude(const struct run *run)
{
    if (run->skipped_runs == run->trials * (size_t)run->checker.subject_count)
        return give_up("check: nothing was compared");
    printf("\n");
    bool has_flaw = false;
    for (int i = 0; i < run->checker.subject_count; i++) {
        const struct subject *subject = &run->checker.subjects[i];
        if (is_flawed_float32(subject))
            printf("%s%s is not bit-exact, so its bits were not compared: it %s\n",
                   run->options.demands_exact ? "MISMATCH: " : "", subject->spec, subject->flaw);
        has_flaw |= is_flawed_float32(subject);
    }
    printf("%zu passed, %zu failed", run->trials - run->failed_trials, run->failed_trials);
    if (run->too_large > 0)
        printf("; %zu trials over --max-elements skipped", run->too_large);
    if (run->skipped_runs > 0)
        printf("; %zu runs with subnormal inputs skipped", run->skipped_runs);
    printf("\n");
    return run->failed_trials || (has_flaw && run->options.demands_exact) ? EXIT_MISMATCH
                                                                          : EXIT_AGREEMENT;
}

static enum exit_code check(struct run *run)
{
    const struct check_options *options = &run->options;
    if (checker_open(&run->checker) != EG_OK)
        return give_up("%s", eg_last_error());
    for (int i = 0; i < options->file_count; i++)
        if (!case_list_read(&run->cases, options->files[i], options->has_ops ? options->ops : NULL,
                            run->checker.oracle.graph))
            return EXIT_CANNOT_RUN;
    for (int i = 0; i < options->backend_count; i++)
        add_subject(run, options->backends[i]);
    if (options->backend_count == 0)
        (void)eg_device_list(add_if_present, run);
    if (run->code != EXIT_AGREEMENT)
        return run->code;

    print_header(run);
    for (int i = 0; i < OP_COUNT; i++)
        if (!options->has_ops || options->ops[i])
            check_op(run, &op_records[i]);
    return conclude(run);
}

enum exit_code check_command(int count, char **arguments)
{
    static struct run run;
    enum exit_code code = check_options_read(count, arguments, &run.options);
    if (code == EXIT_AGREEMENT)
        code = check(&run);
    case_list_free(&run.cases);
    checker_close(&run.checker);
    free(run.options.files);
    return code;
}
