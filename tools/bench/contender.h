/* A contender is one way to do a problem's work: ours, a peer's, or a limit of the machine. */
#ifndef EG_BENCH_CONTENDER_H
#define EG_BENCH_CONTENDER_H

#include "problem.h"

struct contender {
    const char *name;

    /* Returns its state, or NULL if it is missing or cannot do this problem. */
    void *(*open)(const struct problem *problem);

    /* Does the work `calls` times, and returns the nanoseconds that took. */
    double (*time)(void *state, int calls);

    /* Brings the latest results to the problem's outputs. NULL if `time` writes them there. */
    void (*fetch)(void *state);

    void (*close)(void *state);

    bool is_limit; /* it only bounds the time, and has no results */
};

/* ours.c: on the device under test; there, with resident data even if it is the CPU; on the CPU,
 * with resident data; on one thread; as many graphs of a thousand ops; and with the products of
 * a GPU vendor's library. */
extern const struct contender ours, ours_resident, ours_on_cpu, ours_on_one_thread,
    ours_in_small_graphs, ours_with_clblast;

/* These take the state of one of the above. */
eg_device *ours_device(void *state);
uint64_t ours_count_recompilations(void *state);

/* The threads that the CPU backend would take if left alone. Ask before opening a contender. */
int default_threads(void);

/* host_peers.c */
extern const struct contender plain_loop, libmvec, sleef;

/* limits.c: a copy of x for each output of its size; and a multiply-add for each element and op. */
extern const struct contender memory_limit, arithmetic_limit;

/* opencl_peer.c */
extern const struct contender opencl_builtins;

/* openblas_peer.c: for the formulas of products.c. */
extern const struct contender openblas;

/* child_peers.c: missing until started. `pytorch_start` returns PyTorch's version. */
extern const struct contender pytorch_eager, pytorch_compiled, dynet;
const char *pytorch_start(const char *python);
void dynet_start(const char *program);
void stop_children(void);

#endif
