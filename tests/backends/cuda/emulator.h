/* A test-only stand-in for the CUDA driver, NVRTC and cuBLAS, which runs kernels on the host. It is
 * one library with all their names, and is as strict as the driver's documentation allows:
 *
 *   - Calls need cuInit, and most need a current context.
 *   - A device pointer is no host address, so host code that follows one crashes.
 *   - Nothing in a stream runs until the host waits, so memory that is reused too early shows.
 *   - A stream runs only as far as the host, or a stream that runs, waits for it.
 *   - New memory holds NaNs, and a write to the guard zones around it is an illegal address.
 *   - Launch limits, launch bounds, 16-byte alignment, and convergence at shuffles and barriers are
 *     checked. An error in a kernel sticks to the context.
 *   - A graph's flags are 0. A node's dependencies are distinct nodes of its own graph, it has the
 *     limits of a launch, and it takes `kernelParams` or `extra` but not both.
 *   - Only dependencies order a graph's nodes: of those that are ready, the newest runs first.
 *   - Arguments are copied when a kernel is launched, and when a node is added or set.
 *   - An executable is a copy of its graph. Setting a node of it needs the original node, which
 *     must still exist and stays as it was, and affects only later launches.
 *   - An executable that is destroyed in flight runs to its end.
 *
 * EMULATOR_WARP_ORDER=reverse runs blocks, warps and lanes last to first.
 * EMULATOR_REMOVE_BARRIERS=1 compiles __syncthreads away. EMULATOR_DRIVER_VERSION and
 * EMULATOR_CAPABILITY change what it claims to be, and an empty CUDA_VISIBLE_DEVICES hides its
 * device. NVRTC_APPEND_FLAGS=--fmad=true contracts. */
#ifndef EG_TESTS_EMULATOR_H
#define EG_TESTS_EMULATOR_H

#include "kernel_abi.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#include <nvrtc.h>

#include <stdbool.h>
#include <stddef.h>

/* For tests to read and set. */
extern struct emulator_controls {
    long calls;                               /* so far */
    long failing_call;                        /* the call with this number fails and does nothing */
    CUresult (*answer)(const char *function); /* optional; so does one that it gives an error */
    long host_waits;
    long live_objects; /* allocations, streams, events, modules, graphs, and holds on the context */
    size_t memory_limit, memory_used;

    /* New memory and streams pass for those of this context and device, if they are set. */
    CUcontext other_context;
    int other_device;
} emulator_controls;
#pragma GCC visibility pop

/* The rest is internal. */

enum need { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT };

/* Starts every call: takes the emulator's lock until the function returns, and checks the need. */
#define BEGIN_CALL(need)                                                                    \
    __attribute__((cleanup(end_call))) const CUresult refusal = begin_call(need, __func__); \
    if (refusal != CUDA_SUCCESS)                                                            \
    return refusal

CUresult begin_call(enum need need, const char *function);
void end_call(const CUresult *refusal);
CUcontext current_context(void);
void break_context(CUresult error);
bool is_set(const char *variable, const char *value);

/* Where `bytes` at a device address really are; NULL unless they lie within one allocation. */
void *resolve(CUdeviceptr address, size_t bytes);
bool guards_are_intact(CUdeviceptr address);

struct operation {
    CUresult (*run)(struct operation *operation);
    struct operation *next;
    CUdeviceptr device;
    void *host;
    size_t bytes;
    void (*discard)(struct operation *operation); /* optional; precedes freeing it */
};

/* Takes over an operation from malloc, which may be the start of something larger. */
CUresult enqueue(CUstream stream, struct operation *operation);

/* A kernel with its grid and a copy of its arguments. It never changes, so graphs share it. */
struct launch;
CUresult make_launch(const CUDA_KERNEL_NODE_PARAMS *wanted, struct launch **made);
struct launch *retain_launch(struct launch *launch);
void release_launch(struct launch *launch);
CUresult enqueue_launches(CUstream stream, struct launch *const *launches, size_t count);

/* The "cubin" is this, then a shared object. */
struct cubin_header {
    char magic[8];
    size_t size;
};
#define CUBIN_MAGIC "emulate"

extern const char prelude_source[];

CUresult run_block(struct kernel *kernel, void **parameters, unsigned threads, bool reverse);

#endif
