/* Runs trials on several devices, judges the outcomes, and keeps the score for one row of the
 * table. A row's first few faults are printed as they are found. */
#ifndef EG_HARNESS_CHECKER_H
#define EG_HARNESS_CHECKER_H

#include "compare.h"
#include "trial.h"

enum { MAX_SUBJECTS = 64 };

/* A device under test. */
struct subject {
    eg_device *device;
    eg_graph *graph;
    char spec[40];
    const char *flaw; /* NULL if it must have the same bits as the others */
    struct outcome outcome;
    bool has_outcome;
};

struct score {
    size_t trials, failed_trials, skipped_runs, faults;
    size_t derivatives_checked;
    bool derivative_failed, bits_differ;
    struct mark {
        double worst_value, worst_gradient; /* in ULP */
        bool failed;
    } marks[MAX_SUBJECTS];
};

struct checker {
    struct subject oracle;
    struct subject subjects[MAX_SUBJECTS];
    int subject_count;
    struct score score;

    /* Scratch space. */
    struct trial variant;
    struct outcome variant_outcomes[2];
};

/* What a case file says that a trial gives. A result without data is not checked. */
struct expectation {
    struct outcome outcome;
    struct tolerance value_tolerance, gradient_tolerance;
};

eg_status checker_open(struct checker *checker);
eg_status checker_add_subject(struct checker *checker, const char *spec);
void checker_close(struct checker *checker);

/* Whether it should have been bit-exact, and is not. */
bool is_flawed_float32(const struct subject *subject);

void check_against_oracle(struct checker *checker, const struct trial *trial);
void check_against_expectation(struct checker *checker, const struct trial *trial,
                               const struct expectation *expected);

/* Counts a fault, and prints it unless the row has had enough. */
__attribute__((format(printf, 4, 5))) void report_fault(struct checker *checker,
                                                        const struct trial *trial,
                                                        const char *where, const char *format, ...);

/* derivative.c: checks the gradients in the oracle's outcome by other means. */
void check_oracle_gradients(struct checker *checker, const struct trial *trial);

#endif
