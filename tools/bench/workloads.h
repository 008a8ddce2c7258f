/* The workloads: what is timed, beside what, and with which targets. */
#ifndef EG_BENCH_WORKLOADS_H
#define EG_BENCH_WORKLOADS_H

#include "contender.h"

enum { MAX_RIVALS = 5 };

/* A contender to compare with, and at most one target. */
struct rival {
    const struct contender *who;
    double speed; /* ours should be at least this many times its speed */
    double time;  /* or take at most this many times its time */
};

struct group {
    const char *name, *description;
    struct rival mean; /* the ratios to this one are summed up; its target is their mean's */
    bool on_opencl;
};

/* What a workload promises besides its speed. */
enum promise {
    NO_ALLOCATIONS = 1 << 0,
    LITTLE_MEMORY = 1 << 1,
    NO_RECOMPILATIONS = 1 << 2,
    FEW_COMMANDS = 1 << 3
};

struct workload {
    const struct group *group;
    const char *name;                         /* its formula's, then perhaps a dot and a variant */
    const struct rival (*rivals)[MAX_RIVALS]; /* the peers, then perhaps a limit */
    struct setup setup;
    unsigned promises;
    const struct model *model; /* to train instead, on so many examples at a time as the one size */
};

/* A group's workloads are neighbours. */
extern const struct workload workloads[];
extern const size_t workload_count;

#endif
