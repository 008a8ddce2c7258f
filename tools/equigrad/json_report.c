/* The report as JSON, whose keys docs/harness.md gives. */
#include "report.h"

#include "harness/escape.h"

#include <inttypes.h>

/* `before` ends with the key. */
static void put_text(FILE *out, const char *before, const char *text)
{
    put(out, "%s", before);
    write_json_string(out, text);
}

static void put_number(FILE *out, const char *before, double number)
{
    put(out, "%s", before);
    write_json_number(out, number);
}

static const char *status_of(size_t failed, size_t compared)
{
    return failed ? "failed" : compared ? "passed" : "skipped";
}

static void put_device(FILE *out, const struct runner *runner)
{
    put_text(out, "{\"spec\": ", runner->spec);
    put_text(out, ", \"name\": ", eg_device_name(runner->device));
    put_text(out, ", \"flaw\": ", runner->flaw);
    put_text(out,
             ", \"blas\": ", eg_device_blas(runner->device) == EG_BLAS_VENDOR ? "vendor" : "exact");
    put(out, "}");
}

static void put_cell(FILE *out, const struct report *report, const struct row *row, int device)
{
    const struct cell *cell = &row->cells[device];
    put_text(out, "{\"spec\": ", report->checker->runners[device].spec);
    put_text(out, ", \"status\": ", status_of(cell->failed, cell->compared));
    put(out, ", \"failed\": %zu, \"skipped\": %zu", cell->failed, cell->skipped);
    if (report->options->mode == SAMPLES || report->options->mode == SWEEP) {
        put_number(out, ", \"value_ulp\": ", cell->worst_value);
        put_number(out, ", \"gradient_ulp\": ", cell->worst_gradient);
    }
    put(out, "}");
}

static void put_model(FILE *out, const struct row *row)
{
    put_text(out, "{\"model\": ", row_name(row));
    put_text(out, ", \"status\": ", row->error ? "error" : status_of(row->failed, row->passed));
    put_text(out, ", \"error\": ", row->error);
    if (row->passed)
        put(out, ", \"hash\": \"%016" PRIx64 "\"", row->hash);
    put(out, ", \"has_expected\": %s, \"seconds\": %.3f", row->has_expectations ? "true" : "false",
        row->seconds);
}

static void put_op(FILE *out, const struct row *row)
{
    put_text(out, "{\"op\": ", row->name.chars);
    put_text(out, ", \"status\": ", status_of(row->failed, row->passed));
    if (row->absence)
        put_text(out, ", \"reason\": ", row->absence);
    put(out, ", \"passed\": %zu, \"failed\": %zu, \"skipped\": %zu, \"seconds\": %.3f", row->passed,
        row->failed, row->skipped, row->seconds);
    put_text(out,
             ", \"derivative\": ", status_of(row->derivative.failed, row->derivative.compared));
}

static void put_row(FILE *out, const struct report *report, const struct row *row)
{
    (report->options->mode == MODELS ? put_model : put_op)(out, row);
    put_text(out, ", \"bits\": ", status_of(row->bits_differ, row->bits_compared));
    put(out, ", \"devices\": [");
    for (int i = 0; i < report->checker->runner_count; i++) {
        put(out, "%s", i ? ",\n    " : "\n    ");
        put_cell(out, report, row, i);
    }
    put(out, "]}");
}

static void put_failure(FILE *out, const struct report *report, const struct failure *failure)
{
    const struct fault *fault = &failure->fault;
    put_text(out, "{\"op\": ", fault->culprit.chars);
    put_text(out, ", \"found_in\": ", row_name(&report->rows[failure->row]));
    put_text(out, ", \"device\": ", failure->runner->spec);
    put_text(out, ", \"kind\": ", fault_kind_name(fault->kind));
    if (failure->number)
        put(out, ", \"trial\": %zu", failure->number);
    if (failure->node.output) {
        put(out, ", \"node\": %zu", failure->node.number);
        put_text(out, ", \"node_name\": ", failure->node.name);
        put_text(out, ", \"output\": ", failure->node.output);
    }
    if (fault->has_element) {
        put(out, ", \"element\": %zu", fault->element);
        put_number(out, ", \"input\": ", fault->input);
        put_number(out, ", \"got\": ", fault->got);
        put_number(out, ", \"want\": ", fault->want);
    }
    put_text(out, ",\n   \"title\": ", failure->title);
    put_text(out, ",\n   \"message\": ", fault->detail);
    put_text(out, ",\n   \"command\": ", failure->command);
    put(out, "}");
}

static void begin_item(FILE *out, size_t index)
{
    put(out, "%s", index ? ",\n  " : "\n  ");
}

void write_json_report(FILE *out, const struct report *report)
{
    struct row total = report_total(report);
    put_text(out, "{\"format\": 1, \"version\": ", eg_version());
    /* The seed is a string, since many readers round a number to 53 bits. */
    put(out, ", \"numerics\": %d, \"mode\": \"%s\", \"seed\": \"%" PRIu64 "\"",
        eg_numerics_version(), mode_name(report->options->mode), report->options->seed);
    put_text(out, ",\n \"status\": ", report->error ? "error" : status_of(total.failed, 1));
    put_text(out, ", \"error\": ", report->error);
    put(out, ", \"passed\": %zu, \"failed\": %zu, \"skipped\": %zu", total.passed, total.failed,
        total.skipped);
    if (report->options->mode == MODELS)
        put(out, ", \"errors\": %zu", total.errors);

    put(out, ",\n \"devices\": [");
    for (int i = 0; i < report->checker->runner_count; i++) {
        begin_item(out, (size_t)i);
        put_device(out, &report->checker->runners[i]);
    }
    put(out, "],\n \"%s\": [", report->options->mode == MODELS ? "models" : "ops");
    for (size_t i = 0; i < report->row_count; i++) {
        begin_item(out, i);
        put_row(out, report, &report->rows[i]);
    }
    put(out, "],\n \"failures\": [");
    for (size_t i = 0; i < report->failure_count; i++) {
        begin_item(out, i);
        put_failure(out, report, &report->failures[i]);
    }
    put(out, "]}\n");
}
