/* `equigrad check --onnx`: runs each model's data sets on every device, and enters a row for each
 * in the report. A model is loaded on one device at a time, except to find a node at fault. */
#include "check.h"

#include "harness/escape.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool uses_digest(const struct check_options *options)
{
    return options->against || options->outputs[DIGEST_OUTPUT];
}

static void read_data(const struct run *run, const eg_onnx *onnx, struct model_trial *trials,
                      size_t count)
{
    struct identity identity = {0};
    char *error =
        uses_digest(&run->options) ? identify_model(onnx, trials->model, &identity) : NULL;
    for (struct model_trial *trial = trials; trial < trials + count; trial++) {
        trial->error = error ? must_format("%s", error)
                             : find_inputs(onnx, trial->folder, &run->options.given, &trial->set);
        if (!trial->error && trial->folder)
            trial->error = read_test_outputs(onnx, trial->folder, &trial->set);
        trial->identity = identity;
        trial->identity.inputs = identify_inputs(&trial->set.inputs);
    }
    free(error);
}

/* What fails on the first device is taken as the fault of the files, unless a driver failed. */
static bool is_fault_of_files(eg_status status, bool is_first_device)
{
    return is_first_device && status != EG_DEVICE_FAILED && status != EG_CHECK_FAILED;
}

/* Returns an error message if the model cannot be checked at all. */
static char *observe_on(struct run *run, int index, struct model_trial *trials, size_t count,
                        bool *has_data)
{
    eg_device *device = run->checker.runners[index].device;
    const bool is_first_device = !*has_data;
    double start = now_in_ns();
    eg_onnx *onnx = NULL;
    eg_status status = eg_onnx_load(device, trials->model, &onnx);
    if (status != EG_OK && is_fault_of_files(status, is_first_device))
        return must_format("%s", last_cause());
    for (size_t i = 0; i < count && status != EG_OK; i++)
        fault_set(&trials[i].observations[index].failed, DEVICE_ERROR, "%s", last_cause());
    if (status != EG_OK)
        return NULL;
    if (!*has_data)
        read_data(run, onnx, trials, count);
    *has_data = true;

    eg_onnx_session *shared = NULL;
    for (struct model_trial *trial = trials; trial < trials + count; trial++) {
        struct observation *observation = &trial->observations[index];
        if (trial->error)
            continue;
        progress_show(&run->progress, printable(trial->path).chars, (size_t)(trial - trials) + 1,
                      0);
        status = observe(&run->options, onnx, device, trial, &shared, observation);
        if (status != EG_OK && is_fault_of_files(status, is_first_device))
            trial->error = must_format("%s", observation->failed.detail);
        trial->seconds += (now_in_ns() - start) / 1e9;
        start = now_in_ns();
    }
    eg_onnx_session_free(shared);
    eg_onnx_free(onnx);
    eg_device_trim(device);
    return NULL;
}

static void add_failure(struct run *run, const struct model_trial *trial, struct failure failure)
{
    struct text text;
    FILE *title = text_begin(&text);
    write_terminal_text(title, run->row->source);
    if (failure.node.output)
        put(title, ": the first node that differs is number %zu, \"%s\"", failure.node.number,
            printable(failure.node.name).chars);
    else
        fault_set_culprit(&failure.fault, failure.fault.kind == NOT_REPEATABLE ? "the replay"
                                          : failure.fault.kind == DEVICE_ERROR ? "the run"
                                                                               : "the outputs");
    failure.is_of_model = true;
    failure.title = text_end(&text);
    failure.command = reproducing_command(run, failure.runner, &failure.fault,
                                          (struct origin){.model = trial->path});
    (void)report_count_fault(&run->report, failure.runner, &failure.fault);
    report_add_failure(&run->report, failure);
}

/* Returns the device whose bits are taken as right, or NULL. */
static struct runner *compare_bits(struct run *run, const struct model_trial *trial,
                                   const struct saved_set *saved)
{
    struct runner *runners = run->checker.runners;
    struct row *row = run->row;
    const int count = run->checker.runner_count;
    uint64_t hashes[MAX_RUNNERS] = {0};
    bool is_held[MAX_RUNNERS] = {0}, may_be_peer[MAX_RUNNERS] = {0};
    int held = 0;
    for (int i = 0; i < count; i++) {
        hashes[i] = trial->observations[i].hash;
        is_held[i] = trial->observations[i].has_run &&
                     (!runners[i].flaw || fails_by_flaw(&run->options, &runners[i]));
        may_be_peer[i] = is_held[i] && !runners[i].flaw && (!saved || hashes[i] == saved->outputs);
        held += is_held[i];
    }
    const int majority = choose_majority(runners, count, hashes, may_be_peer);
    struct runner *peer = majority >= 0 ? &runners[majority] : NULL;
    row->hash = peer ? hashes[majority] : hashes[0];
    row->bits_compared = saved ? held > 0 : peer && held > 1;
    for (int i = 0; i < count && row->bits_compared; i++) {
        row->cells[i].compared += is_held[i];
        /* A fault of fusion may show only in the replay, and the search may still find its node. */
        const bool agrees = peer && hashes[i] == row->hash;
        if (!is_held[i] ||
            (agrees && (peer == &runners[i] || !trial->observations[i].unsteady.kind)))
            continue;
        struct failure failure = {.runner = &runners[i]};
        if (peer)
            blame_by_peer(trial, peer, &failure);
        else
            blame_by_digest(trial, *saved, &failure);
        if (!peer && run->against.numerics_version != eg_numerics_version())
            failure.fault.kind = OTHER_NUMERICS;
        if (failure.node.output || !agrees)
            add_failure(run, trial, failure);
        row->bits_differ = true;
    }
    return peer;
}

/* Returns an error message if the trial cannot be judged. */
static char *judge(struct run *run, const struct model_trial *trial)
{
    struct row *row = run->row;
    struct saved_set saved;
    char *error =
        run->options.against ? find_saved_set(&run->against, trial->identity, &saved) : NULL;
    if (error)
        return error;
    const size_t earlier_failures = run->report.failure_count;
    const struct runner *peer = compare_bits(run, trial, run->options.against ? &saved : NULL);
    bool has_compared = row->bits_compared;
    for (int i = 0; i < run->checker.runner_count; i++) {
        const struct observation *observation = &trial->observations[i];
        const struct fault *faults[] = {&observation->failed, &observation->unsteady,
                                        &observation->unexpected};
        for (size_t j = 0; j < COUNT(faults); j++)
            if (faults[j]->kind)
                add_failure(
                    run, trial,
                    (struct failure){.runner = &run->checker.runners[i], .fault = *faults[j]});
        row->cells[i].compared += observation->met_expectations;
        has_compared |= observation->met_expectations;
    }
    row->has_expectations = trial->set.expected.count > 0;
    if (run->report.failure_count > earlier_failures) {
        row->failed++;
        return NULL;
    }
    if (run->options.outputs[DIGEST_OUTPUT] && peer) {
        error = save_set(&run->digest, trial, peer->device, row->hash);
        row->cells[peer - run->checker.runners].compared++;
    } else if (!has_compared) {
        error = must_format("nothing was compared: there are no expected outputs, no second "
                            "bit-exact device and no digest");
    }
    row->passed += !error;
    return error;
}

static void print_verdict(const struct run *run, const struct model_trial *trial,
                          size_t first_failure)
{
    const struct row *row = run->row;
    printf("%-9s", row->error ? "ERROR" : row->failed ? "MISMATCH" : "ok");
    write_terminal_text(stdout, row->source);
    if (row->error) {
        printf(": ");
        write_terminal_text(stdout, row->error);
    } else if (!row->failed) {
        printf(": %s%s%s%016" PRIx64, row->has_expectations ? "as expected, " : "",
               row->bits_compared ? "same bits, " : "", "hash ", row->hash);
    }
    printf("\n");
    for (size_t i = 0; trial->set.is_seeded && i < trial->set.inputs.count; i++)
        printf("         input \"%s\": %s\n", printable(trial->set.inputs.items[i].name).chars,
               array_form_text(&trial->set.inputs.items[i]).chars);
    for (size_t i = first_failure; i < run->report.failure_count; i++)
        print_failure(stdout, &run->report.failures[i]);
}

/* Takes the trial's error. */
static void enter_trial(struct run *run, const struct model_trial *trial)
{
    const size_t first_failure = run->report.failure_count;
    const double start = now_in_ns();
    struct row *row = run->row = report_add_row(&run->report, "");
    row->source = must_format("%s", trial->folder ? trial->folder : trial->path);
    row->error = trial->error ? trial->error : judge(run, trial);
    row->seconds = trial->seconds + (now_in_ns() - start) / 1e9;
    progress_hide(&run->progress);
    print_verdict(run, trial, first_failure);
}

static void check_model(struct run *run, const char *path)
{
    struct model_files files;
    char *error = model_files_find(path, &run->options.given, &files);
    const size_t count = files.data_set_count ? files.data_set_count : 1,
                 devices = (size_t)run->checker.runner_count;
    struct model_trial *trials = must_resize(NULL, count, sizeof *trials);
    for (size_t i = 0; i < count; i++) {
        trials[i] = (struct model_trial){
            path, files.model, files.data_set_count ? files.data_sets[i] : NULL,
            .observations = must_resize(NULL, devices, sizeof(struct observation))};
        memset(trials[i].observations, 0, devices * sizeof(struct observation));
    }
    bool has_data = false;
    for (int i = 0; i < run->checker.runner_count && !error; i++)
        error = observe_on(run, i, trials, count, &has_data);
    if (error)
        enter_trial(run, &(struct model_trial){path, .error = error});
    for (size_t i = 0; i < count; i++) {
        if (!error)
            enter_trial(run, &trials[i]);
        data_set_free(&trials[i].set);
        free(trials[i].observations);
    }
    free(trials);
    model_files_free(&files);
}

char *check_models(struct run *run)
{
    run->progress = progress_begin((size_t)run->options.model_count);
    run->digest = (struct digest){eg_numerics_version(), .is_of_models = true};
    printf("\n");
    for (int i = 0; i < run->options.model_count; i++, run->progress.rows_done++)
        check_model(run, run->options.models[i]);
    return unused_dim_error(&run->options.given);
}
