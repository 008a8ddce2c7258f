/* The report as text for people. */
#include "report.h"

#include "harness/escape.h"

#include <string.h>

enum { NAME_WIDTH = 22 };

static bool shows_errors(const struct report *report)
{
    return report->options->mode == SAMPLES || report->options->mode == SWEEP;
}

static bool shows_derivative(const struct report *report)
{
    return report->options->mode != SWEEP && report->options->mode != DIGEST;
}

void print_header(const struct report *report)
{
    if (shows_errors(report))
        printf("\nWorst error against float64, in ULP: value / gradient.");
    printf("\n%-*s %7s", NAME_WIDTH, "op", "trials");
    if (shows_derivative(report))
        printf("  %-10s", "derivative");
    for (int i = 0; i < report->checker->runner_count; i++)
        printf("  %-16s", report->checker->runners[i].spec);
    printf("  bits\n");
}

/* An op whose trials fail only through another's fault is not called wrong. */
static void print_cell(const struct row *row, const struct cell *cell, int width, bool with_errors)
{
    char text[80] = "ok";
    bool is_own = !op_named(row->name.chars) || strcmp(cell->culprit.chars, row->name.chars) == 0;
    if (cell->is_of_other_numerics)
        (void)snprintf(text, sizeof text, "other version");
    else if (cell->failed && !is_own)
        (void)snprintf(text, sizeof text, "via %s", cell->culprit.chars);
    else if (cell->failed || !cell->compared)
        (void)snprintf(text, sizeof text, "%s", cell->failed ? "WRONG" : "-");
    else if (with_errors)
        (void)snprintf(text, sizeof text, "%.2f / %.2f", cell->worst_value, cell->worst_gradient);
    printf("  %-*s", width, text);
}

void print_row(const struct report *report, const struct row *row)
{
    printf("%-*s %7zu", NAME_WIDTH, row->name.chars, row->passed + row->failed);
    if (row->passed + row->failed == 0) {
        printf("  skipped%s%s\n", row->absence ? ": " : "", row->absence ? row->absence : "");
        return;
    }
    if (shows_derivative(report))
        print_cell(row, &row->derivative, 10, false);
    bool has_inexact = false;
    for (int i = 0; i < report->checker->runner_count; i++) {
        print_cell(row, &row->cells[i], 16, shows_errors(report));
        has_inexact |= is_flawed_float32(&report->checker->runners[i]);
    }
    printf("  %s\n", row->bits_differ                                 ? "DIFFER"
                     : has_inexact && report->options->mode != DIGEST ? "inexact"
                     : row->used_vendor                               ? "vendor"
                     : row->bits_compared                             ? "same"
                                                                      : "-");
}

void print_failure(FILE *out, const struct failure *failure)
{
    put(out, "MISMATCH in %s on %s: %s\n    %s\n    reproduce: ", failure->fault.culprit.chars,
        failure->runner->spec, failure->title, failure->fault.detail);
    if (failure->is_of_model) /* whose path a pattern may have matched, unseen by the user */
        write_terminal_text(out, failure->command);
    else
        put(out, "%s", failure->command);
    put(out, "\n");
}

static bool is_same_blame(const struct blame *a, const struct blame *b)
{
    return a->runner == b->runner && strcmp(a->culprit.chars, b->culprit.chars) == 0;
}

/* A line for each op and device, whichever rows they showed in. */
static void print_blames(const struct report *report)
{
    size_t total = 0;
    for (size_t i = 0; i < report->blame_count; i++) {
        const struct blame *blame = &report->blames[i];
        size_t count = 0;
        bool is_first = true;
        for (size_t j = 0; j < report->blame_count; j++) {
            bool is_same = is_same_blame(blame, &report->blames[j]);
            count += is_same ? report->blames[j].count : 0;
            is_first &= !is_same || j >= i;
        }
        if (is_first)
            printf("At fault: %s on %s, in %zu trial%s\n", blame->culprit.chars,
                   blame->runner->spec, count, count == 1 ? "" : "s");
        total += blame->count;
    }
    for (size_t i = 0; i < report->failure_count; i++)
        total -= report->failures[i].fault.kind != OTHER_NUMERICS;
    if (total > 0)
        printf("%zu more failures are like those shown.\n", total);
}

static void print_other_numerics(const struct report *report)
{
    size_t count = 0;
    for (const struct row *row = report->rows; row < report->rows + report->row_count; row++) {
        bool has_changed = false;
        for (int i = 0; i < report->checker->runner_count; i++)
            has_changed |= row->cells[i].is_of_other_numerics;
        if (has_changed && count++ == 0)
            printf("Other bits in numerics version %d than in the digest's version %d:",
                   eg_numerics_version(), report->digest_numerics);
        if (has_changed)
            printf(" %s", row->name.chars);
    }
    if (count > 0)
        printf("\nTo compare those ops, save the digest again with this version.\n");
}

static void print_summary_of_models(const struct report *report)
{
    for (int i = 0; i < report->checker->runner_count; i++) {
        const struct runner *runner = &report->checker->runners[i];
        if (runner->flaw && !fails_by_flaw(report->options, runner))
            printf("%s is not bit-exact, so it was held to the expected outputs alone\n",
                   runner->spec);
        if (eg_device_counter(runner->device, EG_VENDOR_PRODUCTS) > 0)
            printf("%s used its vendor's products, whose bits differ; unset EQUIGRAD_BLAS\n",
                   runner->spec);
    }
    const struct row total = report_total(report);
    printf("%zu passed, %zu failed", total.passed, total.failed);
    if (total.errors > 0)
        printf(", %zu could not be checked", total.errors);
    printf("\n");
}

void print_summary(const struct report *report)
{
    printf("\n");
    if (report->options->mode == MODELS) {
        print_summary_of_models(report);
        return;
    }
    for (int i = 0; i < report->checker->runner_count; i++) {
        const struct runner *runner = &report->checker->runners[i];
        if (is_flawed_float32(runner) && report->options->mode != DIGEST)
            printf("%s is not bit-exact, so its bits were not compared: it %s\n", runner->spec,
                   runner->flaw);
        if (eg_device_counter(runner->device, EG_VENDOR_PRODUCTS) > 0)
            printf("%s used its vendor's products, so trials with a product were held to error "
                   "bounds, not to the bits\n",
                   runner->spec);
    }
    print_other_numerics(report);
    print_blames(report);

    struct row total = report_total(report);
    size_t absent = 0;
    for (size_t i = 0; i < report->row_count; i++)
        absent += report->rows[i].absence != NULL;
    printf("%zu passed, %zu failed", total.passed, total.failed);
    if (total.too_large > 0)
        printf("; %zu trials over --max-elements skipped", total.too_large);
    if (total.cells[0].skipped > 0)
        printf("; %zu runs with subnormal inputs skipped", total.cells[0].skipped);
    if (absent > 0)
        printf("; %zu op%s skipped", absent, absent == 1 ? "" : "s");
    printf("\n");
}
