/* An implementation is one way to do a problem's work: ours, a peer's, or a limit of the machine.
 */
#ifndef EG_BENCH_IMPLEMENTATION_H
#define EG_BENCH_IMPLEMENTATION_H

#include "problem.h"

struct implementation {
    const char *name;

    /* Returns the implementation's state, or NULL if it is missing or cannot do this problem. */
    void *(*open)(const struct problem *problem);

    /* Does the work `calls` times, and returns the nanoseconds that took. */
    double (*time)(void *state, int calls);

    /* Brings the latest results to the problem's outputs. NULL if `time` writes them there. */
    void (*fetch)(void *state);

    void (*close)(void *state);

    bool is_limit; /* a limit only bounds the time, and has no results */
};

/* ours.c. In order: Equigrad on the device under test; the same with data that stays on the device,
 * even the CPU; on the CPU with such data; on one thread; as many graphs of a thousand ops; without
 * a plan; and with CLBlast's products. */
extern const struct implementation ours, ours_resident, ours_on_cpu, ours_on_one_thread,
    ours_in_small_graphs, ours_unrecorded, ours_with_clblast;

/* `state` is that of one of the implementations above. */
eg_device *ours_device(void *state);
uint64_t ours_count_recompilations(void *state);

/* The threads that the CPU backend would take if left alone. Ask before opening an implementation.
 */
/* host_peers.c */
extern const struct implementation plain_loop, libmvec, sleef;

/* limits.c: a copy of x for each output of its size; and a multiply-add for each element and op. */
extern const struct implementation memory_limit, arithmetic_limit;

/* opencl_peer.c */
extern const struct implementation opencl_builtins;

/* openblas_peer.c: for the formulas of products.c. */
extern const struct implementation openblas;

/* child_peers.c: missing until started. `pytorch_start` returns PyTorch's version. */
extern const struct implementation pytorch_eager, pytorch_compiled, dynet;
const char *pytorch_start(const char *python);
void dynet_start(const char *program);
void stop_children(void);

#endif
