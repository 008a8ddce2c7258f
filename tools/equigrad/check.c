/* `equigrad check`: opens the files and the devices, feeds the trials to the checker, and saves the
 * reports. A function here that returns `char *` returns an error message, or NULL. */
#include "run.h"

#include "harness/fuzz.h"
#include "harness/samples.h"
#include "output_file.h"

#include <stdlib.h>
#include <string.h>

static char *add_runner(struct run *run, const char *spec)
{
    struct checker *checker = &run->checker;
    if (checker->runner_count == MAX_RUNNERS)
        return must_format("there are more than %d devices; choose with --backends", MAX_RUNNERS);
    struct runner *runner = &checker->runners[checker->runner_count];
    if (runner_open(runner, spec) != EG_OK) {
        char *error = must_format("%s", eg_last_error());
        runner_close(runner);
        return error;
    }
    /* A device that is named twice would agree with itself, and have two votes. */
    for (int i = 0; i < checker->runner_count; i++) {
        if (strcmp(checker->runners[i].spec, runner->spec) == 0) {
            runner_close(runner);
            *runner = (struct runner){0};
            return NULL;
        }
    }
    checker->runner_count++;
    printf("%s", eg_device_name(runner->device));
    if (runner->flaw)
        printf(" (%s%s)", runner->flaw,
               run->options.mode == DIGEST || run->options.mode == MODELS
                   ? ""
                   : ", so its ops are held to the error bounds alone");
    if (eg_device_blas(runner->device) == EG_BLAS_VENDOR && run->options.mode == DIGEST) {
        (void)eg_device_set_blas(runner->device, EG_BLAS_EXACT);
        printf(" (with exact products, since a digest is of bits)");
    }
    printf("\n");
    return NULL;
}

static void add_if_present(const eg_device_info *info, void *context)
{
    struct run *run = context;
    if (run->report.error || strncmp(info->spec, "reference", strlen("reference")) == 0)
        return;
    /* The CPU is always there, so opening it is bound to name a bad setting. */
    if (info->name || strcmp(info->spec, "cpu") == 0)
        run->report.error = add_runner(run, info->spec);
    else
        printf("%s is not checked: %s\n", info->spec, info->problem);
}

static char *add_runners(struct run *run)
{
    for (int i = 0; i < run->options.backend_count && !run->report.error; i++)
        run->report.error = add_runner(run, run->options.backends[i]);
    if (run->options.backend_count == 0 && eg_device_list(add_if_present, run) != EG_OK &&
        !run->report.error)
        return must_format("%s", eg_last_error());
    /* Devices that share a wrong bit would agree with one another. */
    if (!run->report.error && run->options.mode == MODELS && checker_lacks_cpu(&run->checker))
        return add_runner(run, "cpu");
    return run->report.error;
}

static char *read_digest(struct run *run)
{
    const struct check_options *options = &run->options;
    run->against.is_of_models = options->mode == MODELS;
    char *error = digest_read(&run->against, options->against);
    for (int i = 0; i < op_count() && options->has_ops && !error; i++)
        if (options->ops[i] && !digest_find(&run->against, op_at(i)->name))
            error = must_format("%s: it has no hash of %s", options->against, op_at(i)->name);
    run->report.digest_numerics = run->against.numerics_version;
    if (!error && run->against.numerics_version != eg_numerics_version())
        printf("The digest is of numerics version %d, and this build of %d, so the ops whose "
               "bits changed between them will differ.\n",
               run->against.numerics_version, eg_numerics_version());
    return error;
}

static char *read_inputs(struct run *run)
{
    const struct check_options *options = &run->options;
    char *error = options->against ? read_digest(run) : NULL;
    for (int i = 0; i < options->file_count && !error; i++)
        error = case_list_read(&run->cases, options->files[i],
                               options->has_ops ? options->ops : NULL, &run->checker.oracle);
    return error;
}

/* Says whether to run a trial, and shows the progress if so. */
static bool reach(struct run *run, size_t number, size_t position, size_t count)
{
    bool is_wanted = !run->options.trial || number == run->options.trial;
    if (is_wanted)
        progress_show(&run->progress, run->row->name.chars, position, count);
    return is_wanted;
}

static void check_sample(const struct trial *trial, size_t number, void *run)
{
    if (reach(run, number, number, 0))
        score_trial(run, trial, (struct origin){.number = number});
}

/* Runs the sweep of `op`, or the fuzzer's graphs if `op` is NULL. Each trial is made from its
 * number alone. */
static void check_numbered(struct run *run, const struct op_record *op)
{
    const struct check_options *options = &run->options;
    size_t count = op ? sweep_length((uint32_t)options->stride) : options->graphs;
    for (size_t number = options->trial ? options->trial : 1;
         number <= count && reach(run, number, number, count); number++) {
        struct trial trial =
            op ? sweep_trial(op, options->seed, (uint32_t)options->stride, number)
               : fuzz_trial(options->seed, number, options->ops, &run->checker.oracle);
        score_trial(run, &trial, (struct origin){.number = number});
        trial_free(&trial);
    }
}

static void check_cases(struct run *run, const struct op_record *op)
{
    for (size_t i = 0; i < run->cases.count; i++) {
        const struct test_case *test = &run->cases.cases[i];
        if (test->trial.op == op && reach(run, test->number, test->number, 0))
            score_trial(run, &test->trial, (struct origin){.number = test->number, .test = test});
    }
}

/* Runs the trials of `op`, or the graphs of several ops if `op` is NULL. */
static void check_row(struct run *run, const struct op_record *op)
{
    begin_row(run, op ? op->name : "graphs");
    if (run->options.mode == CASES)
        check_cases(run, op);
    else if (run->options.mode == SAMPLES)
        sample_op(op, run->options.seed, &run->checker.oracle, check_sample, run);
    else
        check_numbered(run, op);
    end_row(run);
}

static void check_rows(struct run *run)
{
    enum mode mode = run->options.mode;
    bool has_graphs = mode == CASES || mode == FUZZ;
    size_t rows = has_graphs;
    for (int i = 0; i < op_count() && mode != FUZZ; i++)
        rows += run->options.ops[i];
    run->progress = progress_begin(rows);
    if (mode == DIGEST) {
        check_digests(run);
        return;
    }
    for (int i = 0; i < op_count() && mode != FUZZ; i++)
        if (run->options.ops[i])
            check_row(run, op_at(i));
    if (has_graphs)
        check_row(run, NULL);
}

/* Fails each device that should be bit-exact and is not, in a row "probe" that exists only then. */
static void demand_exactness(struct run *run)
{
    struct row *row = NULL;
    for (int i = 0; i < run->checker.runner_count; i++) {
        struct runner *runner = &run->checker.runners[i];
        if (!fails_by_flaw(&run->options, runner))
            continue;
        run->row = row = row ? row : report_add_row(&run->report, "probe");
        row->failed++;
        struct fault fault;
        fault_set(&fault, NOT_EXACT, "it %s%s", runner->flaw,
                  run->options.demands_exact ? ""
                                             : "; to accept that, set EQUIGRAD_ALLOW_INEXACT=1");
        fault_set_culprit(&fault, row->name.chars);
        record_fault(run, runner, &fault, NULL, (struct origin){0}, "the device is not bit-exact");
    }
    for (int i = 0; row && i < run->checker.runner_count; i++)
        row->cells[i].compared = 1;
}

static char *check(struct run *run)
{
    if (checker_open(&run->checker) != EG_OK)
        return must_format("%s", eg_last_error());
    char *error = read_inputs(run);
    if (!error)
        error = add_runners(run);
    if (error)
        return error;

    if (run->options.mode == MODELS) {
        error = check_models(run);
    } else {
        print_header(&run->report);
        check_rows(run);
    }
    if (error && run->report.row_count == 0)
        return error;
    demand_exactness(run);
    print_summary(&run->report);
    struct row total = report_total(&run->report);
    if (error || total.failed)
        return error;
    if (total.errors)
        return must_format("check: %zu of the %zu models or data sets could not be checked",
                           total.errors, run->report.row_count);
    return total.passed ? NULL : must_format("check: nothing was compared");
}

static bool is_an_input(const struct check_options *options, const char *path)
{
    for (int i = 0; i < options->file_count; i++)
        if (is_same_file(path, options->files[i]))
            return true;
    return options->against && is_same_file(path, options->against);
}

/* The text near its start by which each kind of output is recognised. A case file that a person
 * wrote has another source, and so is never replaced. */
static const char *const output_marks[OUTPUT_COUNT] = {[JSON_OUTPUT] = "\"numerics\":",
                                                       [JUNIT_OUTPUT] = "<testsuite",
                                                       [FAILURES_OUTPUT] =
                                                           "\"source\": \"equigrad ",
                                                       [DIGEST_OUTPUT] = "equigrad-digest "};

/* Tests each output path before the run. A refused output is dropped, so that the others can still
 * report the error. */
static char *try_outputs(struct check_options *options)
{
    char *error = NULL;
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        const char *path = options->outputs[i];
        int number = path ? output_try(path) : 0;
        const char *cause = number ? strerror(number) : NULL;
        const char *mark = i == DIGEST_OUTPUT && options->mode == MODELS ? "equigrad-onnx-digest "
                                                                         : output_marks[i];
        if (path && !cause && output_is_of_another_kind(path, mark))
            cause = "it holds something that this option did not write; remove it first";
        if (path && is_an_input(options, path))
            cause = "the run reads it";
        for (int j = 0; path && j < i; j++)
            if (options->outputs[j] && is_same_file(path, options->outputs[j]))
                cause = "two options name it";
        if (cause && !error)
            error = must_format("cannot write %s: %s", path, cause);
        if (cause)
            options->outputs[i] = NULL;
    }
    return error;
}

/* Returns false if there is nothing to write. */
static bool write_output(FILE *out, const struct run *run, enum output output)
{
    const struct report *report = &run->report;
    switch (output) {
    case JSON_OUTPUT:
        write_json_report(out, report);
        return true;
    case JUNIT_OUTPUT:
        write_junit_report(out, report);
        return true;
    case FAILURES_OUTPUT:
        case_list_write(out, &report->saved);
        return report->saved.count > 0;
    default:
        digest_write(out, &run->digest);
        return report_exit_code(report) == EXIT_AGREEMENT;
    }
}

static void save_output(struct run *run, enum output output)
{
    const char *path = run->options.outputs[output];
    struct text text;
    bool has_content = write_output(text_begin(&text), run, output);
    char *content = text_end(&text);
    int number = has_content ? output_save(path, content, text.length) : 0;
    free(content);
    /* An earlier run's file of failures would be mistaken for this run's. */
    if (output == FAILURES_OUTPUT && !has_content && !run->report.error)
        number = output_remove(path);
    if (number && run->report.error)
        (void)give_up("cannot write %s: %s", path, strerror(number));
    else if (number)
        run->report.error = must_format("cannot write %s: %s", path, strerror(number));
    else if (output == FAILURES_OUTPUT && has_content)
        printf("Saved %zu of the failures in %s\n", run->report.saved.count, path);
    else if (!has_content && report_exit_code(&run->report) == EXIT_MISMATCH)
        printf("%s was not written: %s\n", path,
               output == DIGEST_OUTPUT ? "the devices must all be exact, and agree"
                                       : "no failure has inputs to save");
}

static void run_free(struct run *run)
{
    report_free(&run->report);
    case_list_free(&run->cases);
    checker_close(&run->checker);
    free(run->against.entries);
    free(run->digest.entries);
    check_options_free(&run->options);
}

enum exit_code check_command(int argc, char **argv)
{
    static struct run run;
    struct report *report = &run.report;
    *report = (struct report){&run.options, .checker = &run.checker};
    enum exit_code code = check_options_read(argc, argv, &run.options);
    if (code == EXIT_AGREEMENT) {
        report->error = try_outputs(&run.options);
        if (!report->error)
            report->error = check(&run);
        /* The reports come last, so that they can tell of a file that was not saved. */
        for (int output = OUTPUT_COUNT; output-- > 0;)
            if (run.options.outputs[output])
                save_output(&run, (enum output)output);
        code = report->error ? give_up("%s", report->error) : report_exit_code(report);
    }
    run_free(&run);
    return code;
}
