/* The report as JUnit XML: a test case for each row on each device, and one for its derivative. */
#include "report.h"

#include "harness/escape.h"

#include <inttypes.h>
#include <stdlib.h>

struct suite {
    const struct report *report;
    FILE *cases; /* written first, since the counts stand before them */
    size_t tests, failures, errors, skipped;
};

static void begin_case(struct suite *suite, const char *group, const char *name, double seconds)
{
    char class_name[128];
    (void)snprintf(class_name, sizeof class_name, "equigrad.%s.%s",
                   mode_name(suite->report->options->mode), group);
    put(suite->cases, "    <testcase");
    write_xml_attribute(suite->cases, "classname", class_name);
    write_xml_attribute(suite->cases, "name", name);
    put(suite->cases, " time=\"%.3f\">", seconds);
    suite->tests++;
}

static void put_failures(struct suite *suite, size_t row, const struct runner *runner)
{
    const struct failure *first = NULL;
    struct text text;
    text_begin(&text);
    for (size_t i = 0; i < suite->report->failure_count; i++) {
        const struct failure *failure = &suite->report->failures[i];
        if (failure->row == row && failure->runner == runner) {
            first = first ? first : failure;
            print_failure(text.stream, failure);
        }
    }
    char *body = text_end(&text);
    put(suite->cases, "<failure");
    if (first) {
        char *message = must_format("%s: %s", first->fault.culprit.chars, first->fault.detail);
        write_xml_attribute(suite->cases, "type", fault_kind_name(first->fault.kind));
        write_xml_attribute(suite->cases, "message", message);
        free(message);
    }
    put(suite->cases, ">");
    write_xml_text(suite->cases, body);
    put(suite->cases, "</failure>");
    free(body);
    suite->failures++;
}

static void put_case(struct suite *suite, size_t index, const struct runner *runner,
                     const struct cell *cell)
{
    const struct checker *checker = suite->report->checker;
    const struct row *row = &suite->report->rows[index];
    if (runner == &checker->oracle)
        begin_case(suite, "derivative", row->name.chars, 0);
    else
        begin_case(suite, runner->spec, row_name(row), row->seconds / checker->runner_count);
    if (cell->failed) {
        put_failures(suite, index, runner);
    } else if (!cell->compared) {
        put(suite->cases, "<skipped");
        write_xml_attribute(suite->cases, "message",
                            row->absence ? row->absence : "nothing was compared");
        put(suite->cases, "/>");
        suite->skipped++;
    }
    put(suite->cases, "</testcase>\n");
}

static void put_error(struct suite *suite, const char *name, const char *message)
{
    begin_case(suite, "run", name, 0);
    put(suite->cases, "<error");
    write_xml_attribute(suite->cases, "message", message);
    put(suite->cases, "/></testcase>\n");
    suite->errors++;
}

static void put_cases(struct suite *suite)
{
    const struct report *report = suite->report;
    for (size_t i = 0; i < report->row_count; i++) {
        const struct row *row = &report->rows[i];
        if (row->error) {
            put_error(suite, row_name(row), row->error);
            continue;
        }
        if (row->derivative.compared || row->derivative.failed)
            put_case(suite, i, &report->checker->oracle, &row->derivative);
        for (int device = 0; device < report->checker->runner_count; device++)
            put_case(suite, i, &report->checker->runners[device], &row->cells[device]);
    }
    if (report->error)
        put_error(suite, "check", report->error);
}

static void put_property(FILE *out, const char *name, const char *value)
{
    put(out, "      <property");
    write_xml_attribute(out, "name", name);
    write_xml_attribute(out, "value", value);
    put(out, "/>\n");
}

void write_junit_report(FILE *out, const struct report *report)
{
    struct text text;
    struct suite suite = {report, .cases = text_begin(&text)};
    put_cases(&suite);
    char *cases = text_end(&text), seed[24];
    (void)snprintf(seed, sizeof seed, "%" PRIu64, report->options->seed);

    put(out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
        "  <testsuite name=\"equigrad.%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\""
        " skipped=\"%zu\" time=\"%.3f\">\n    <properties>\n",
        mode_name(report->options->mode), suite.tests, suite.failures, suite.errors, suite.skipped,
        report_total(report).seconds);
    put_property(out, "version", eg_version());
    put_property(out, "seed", seed);
    for (int i = 0; i < report->checker->runner_count; i++)
        put_property(out, report->checker->runners[i].spec,
                     eg_device_name(report->checker->runners[i].device));
    put(out, "    </properties>\n%s  </testsuite>\n</testsuites>\n", cases);
    free(cases);
}
