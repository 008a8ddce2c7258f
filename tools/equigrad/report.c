/* The report's counts. */
#include "report.h"

#include <stdlib.h>
#include <string.h>

enum { FAILURES_SHOWN = 3 };

struct row *report_add_row(struct report *report, const char *name)
{
    report->rows = must_resize(report->rows, report->row_count + 1, sizeof *report->rows);
    struct row *row = memset(&report->rows[report->row_count++], 0, sizeof *row);
    (void)snprintf(row->name.chars, sizeof row->name.chars, "%s", name);
    return row;
}

static struct blame *find_blame(struct report *report, struct blame wanted)
{
    for (size_t i = 0; i < report->blame_count; i++) {
        struct blame *blame = &report->blames[i];
        if (blame->row == wanted.row && blame->runner == wanted.runner &&
            strcmp(blame->culprit.chars, wanted.culprit.chars) == 0)
            return blame;
    }
    report->blames = must_resize(report->blames, report->blame_count + 1, sizeof wanted);
    report->blames[report->blame_count] = wanted;
    return &report->blames[report->blame_count++];
}

bool report_count_fault(struct report *report, const struct runner *runner,
                        const struct fault *fault)
{
    struct row *row = &report->rows[report->row_count - 1];
    struct cell *cell = runner == &report->checker->oracle
                            ? &row->derivative
                            : &row->cells[runner - report->checker->runners];
    if (cell->failed++ == 0 || strcmp(fault->culprit.chars, row->name.chars) == 0)
        cell->culprit = fault->culprit;
    if ((cell->is_of_other_numerics = fault->kind == OTHER_NUMERICS))
        return true;
    struct blame blame = {report->row_count - 1, runner, fault->culprit, 0};
    return ++find_blame(report, blame)->count <= FAILURES_SHOWN;
}

void report_add_failure(struct report *report, struct failure failure)
{
    report->failures = must_resize(report->failures, report->failure_count + 1, sizeof failure);
    failure.row = report->row_count - 1;
    report->failures[report->failure_count++] = failure;
}

struct row report_total(const struct report *report)
{
    struct row total = {.name = {"total"}};
    for (size_t i = 0; i < report->row_count; i++) {
        const struct row *row = &report->rows[i];
        total.passed += row->passed;
        total.failed += row->failed;
        total.skipped += row->skipped;
        total.too_large += row->too_large;
        total.errors += row->error != NULL;
        total.seconds += row->seconds;
        for (int device = 0; device < report->checker->runner_count; device++)
            total.cells[0].skipped += row->cells[device].skipped;
    }
    return total;
}

enum exit_code report_exit_code(const struct report *report)
{
    if (report->error)
        return EXIT_CANNOT_RUN;
    return report_total(report).failed ? EXIT_MISMATCH : EXIT_AGREEMENT;
}

void report_free(struct report *report)
{
    for (size_t i = 0; i < report->failure_count; i++) {
        free(report->failures[i].title);
        free(report->failures[i].command);
        free(report->failures[i].node.name);
        free(report->failures[i].node.output);
    }
    for (size_t i = 0; i < report->row_count; i++) {
        free(report->rows[i].source);
        free(report->rows[i].error);
    }
    free(report->rows);
    free(report->failures);
    free(report->blames);
    free(report->error);
    case_list_free(&report->saved);
}
