/* What a run of `equigrad check` found. The table, the JSON and the JUnit are views of this. */
#ifndef EG_TOOL_REPORT_H
#define EG_TOOL_REPORT_H

#include "check_options.h"
#include "harness/case_file.h"

/* A device's results in a row. */
struct cell {
    size_t compared, failed, skipped;
    double worst_value, worst_gradient; /* in ULP */
    struct op_name culprit;             /* of a failure; the row's own op, if that is one of them */
    bool is_of_other_numerics;          /* failed only because the digest's version differs */
};

/* The trials of an op, or "graphs", or the "probe" of a device that had to be exact, or a
 * data set of an ONNX model. */
struct row {
    struct op_name name;
    size_t passed, failed;
    size_t skipped;      /* trials in which nothing was compared */
    size_t too_large;    /* those of them that --max-elements left out */
    const char *absence; /* why it has no trials at all, or NULL */
    bool bits_compared, bits_differ, used_vendor;
    double seconds;
    struct cell derivative, cells[MAX_RUNNERS];

    /* These are for a model. The report owns the strings. */
    char *source;  /* the path of the data set, or else of the model */
    char *error;   /* why it could not be checked, or NULL */
    size_t errors; /* in a total, the rows that have one */
    uint64_t hash; /* of the outputs */
    bool has_expectations;
};

static inline const char *row_name(const struct row *row)
{
    return row->source ? row->source : row->name.chars;
}

/* The ONNX node at fault. Its op is the fault's culprit. */
struct blamed_node {
    size_t number;
    char *name, *output; /* NULL if no node is blamed */
};

/* A failure that is shown. Only the first few are, for each culprit, device and row. */
struct failure {
    size_t row;
    const struct runner *runner;
    size_t number; /* of the trial; 0 if it has none */
    struct fault fault;
    char *title, *command;
    bool is_of_model;
    struct blamed_node node;
};

/* How often an op was at fault on a device, in a row. */
struct blame {
    size_t row;
    const struct runner *runner;
    struct op_name culprit;
    size_t count;
};

struct report {
    const struct check_options *options;
    const struct checker *checker;
    struct row *rows;
    struct failure *failures;
    struct blame *blames;
    size_t row_count, failure_count, blame_count;
    int digest_numerics;    /* the version of the digest that was read, or 0 */
    struct case_list saved; /* for --save-failures */
    char *error;            /* why the run could not be made or finished, or NULL */
};

/* The returned row is valid until the next is added. */
struct row *report_add_row(struct report *report, const char *name);

/* Counts a fault, whose culprit is known, in the last row. True if it is to be shown as well. */
bool report_count_fault(struct report *report, const struct runner *runner,
                        const struct fault *fault);

/* Takes ownership of the failure's strings. */
void report_add_failure(struct report *report, struct failure failure);

/* The sums of the rows' counts; a device's `skipped` runs are all in cells[0]. */
struct row report_total(const struct report *report);

enum exit_code report_exit_code(const struct report *report);
void report_free(struct report *report);

/* table.c: the text, piece by piece as the run goes. */
void print_header(const struct report *report);
void print_row(const struct report *report, const struct row *row);
void print_failure(FILE *out, const struct failure *failure);
void print_summary(const struct report *report);

void write_json_report(FILE *out, const struct report *report);
void write_junit_report(FILE *out, const struct report *report);

#endif
