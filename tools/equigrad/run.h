/* The state of a run of `equigrad check`. */
#ifndef EG_TOOL_RUN_H
#define EG_TOOL_RUN_H

#include "harness/digest.h"
#include "progress.h"
#include "report.h"

struct run {
    struct check_options options;
    struct checker checker;
    struct report report;
    struct progress progress;
    struct case_list cases;
    struct digest against, digest; /* the digest that was read, and this machine's */
    struct row *row;               /* the current row */
};

/* Where a trial came from. */
struct origin {
    size_t number;                /* 0 if it has none */
    const struct test_case *test; /* or NULL */
    const char *model;            /* an ONNX model's path, or NULL */
};

/* score.c */
void begin_row(struct run *run, const char *name);
void end_row(struct run *run);

/* Checks a trial, unless it is too large, and enters the result in the row. */
void score_trial(struct run *run, const struct trial *trial, struct origin origin);

/* Counts a fault whose culprit is known. Prints and saves it if it is among the first of its kind.
 * Without a trial, `title` stands for it. Outcomes and faults that the checker holds are lost. */
void record_fault(struct run *run, struct runner *runner, const struct fault *fault,
                  const struct trial *trial, struct origin origin, const char *title);

/* reproduce.c: a shell command, which the caller frees. */
char *reproducing_command(const struct run *run, const struct runner *runner,
                          const struct fault *fault, struct origin origin);

/* check_digest.c */
void check_digests(struct run *run);

#endif
