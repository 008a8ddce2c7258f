/* The judge runs a trial on several devices, and leaves a fault, or none, with each. It prints
 * nothing and keeps no score. */
#ifndef EG_HARNESS_JUDGE_H
#define EG_HARNESS_JUDGE_H

#include "subject.h"

enum { MAX_SUBJECTS = 64 };

struct judge {
    struct subject oracle; /* the reference, which takes the faults of gradient rules */
    /* The portable CPU path, one step at a time. A graph has no error bound, so its results are
     * held to this device's. */
    struct subject witness;
    struct subject subjects[MAX_SUBJECTS];
    int subject_count;

    /* Of the latest trial. */
    bool derivative_checked, bits_compared, bits_differ;
    struct outcome scales;  /* what each element's error is measured in ULP of */
    struct outcome terms;   /* how many a chained sum has */
    struct outcome watched; /* scratch space */
};

/* The judge is zeroed, and has no subjects yet. It must be closed even if this fails. */
eg_status judge_open(struct judge *judge);
void judge_close(struct judge *judge);

/* A subject that is left with no outcome and no fault was skipped. */
void judge_trial(struct judge *judge, const struct trial *trial);

/* Runs the trial on `subject` and `peer` alone, and says whether the subject now has a fault of
 * that kind. `peer` is used for BITS_DIFFER. */
bool judge_again(struct judge *judge, const struct trial *trial, struct subject *subject,
                 enum fault_kind kind, struct subject *peer);

/* Fills in the culprit of the subject's fault in the latest trial. */
void judge_blame(struct judge *judge, const struct trial *trial, struct subject *subject);

/* If so, the witness stands in for the CPU. */
bool judge_lacks_cpu(const struct judge *judge);

/* Of `count` subjects in groups that agree, named by `groups`, the first of the group to believe:
 * the largest, or else the CPU's. -1 if none is a candidate. */
int choose_baseline(const struct subject *subjects, int count, const uint64_t *groups,
                    const bool *is_candidate);

/* accuracy.c, for a trial of one op: the oracle's outcome and scales, and a subject's error. */
bool run_oracle_for_bounds(struct judge *judge, const struct trial *trial);
void hold_to_bounds(const struct judge *judge, const struct trial *trial, struct subject *subject);

/* batching.c, after a run of the trial that left no fault. */
void compare_batching(const struct trial *trial, struct subject *subject);

/* derivative.c: checks the gradient rules, on the oracle. */
void check_derivative(struct judge *judge, const struct trial *trial);

#endif
