/* Measuring a workload, and what comes of it. */
#ifndef EG_BENCH_MEASURE_H
#define EG_BENCH_MEASURE_H

#include "workloads.h"

enum { MAX_COUNTS = 4 };

struct comparison {
    struct rival rival;
    double ns;    /* its time for a unit of work */
    double ratio; /* our speed over its speed */
};

/* A figure that is not a time. */
struct count {
    const char *name, *label; /* for JSON, and for people */
    double value;
    double at_most; /* NaN if there is no target */
};

struct result {
    const struct workload *workload;
    char device[256];
    eg_shape shape;
    int threads, rounds;
    bool is_right;    /* if not, there are no figures */
    const char *unit; /* of work: "element", "op", "kFLOP", "word" or "tree" */
    double ns;        /* for each */
    double gigaflops; /* the peak, if that is the limit; else 0 */

    int comparison_count, count_count;
    struct comparison comparisons[MAX_RIVALS];
    struct count counts[MAX_COUNTS];
};

/* The ratios of a group's workloads to its chosen rival. */
struct summary {
    const struct group *group;
    int workloads;
    struct comparison mean; /* geometric; it has a target only if the whole group ran */
    double worst;
    const char *worst_name;
};

struct conditions {
    const char *spec; /* NULL reads EQUIGRAD_BACKEND */
    const char *data; /* a file to train on, or NULL */
    int default_threads;
    double seconds; /* of timings, unless the fewest rounds take longer */
};

struct result measure(const struct workload *workload, const struct conditions *conditions);

/* Of `count` results in one group. It says nothing unless it covers two workloads. */
struct summary summarise(const struct result *results, size_t count);

/* The least ratio that meets the rival's target, or NaN if there is none. */
double least_ratio(const struct rival *rival);

/* Runs a contender once on poisoned outputs, and checks its results. */
bool solves(const struct contender *who, void *state, const struct problem *problem);

#endif
