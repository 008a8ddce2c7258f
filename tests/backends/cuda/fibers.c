/* Runs a block's threads as fibers. Each warp runs as far as it can before the next one starts, so
 * a missing barrier lets a warp read what another has not yet written. */
#include "emulator.h"

#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 64 << 10 };

/* The compiler's own setjmp saves three words and makes no system call. */
typedef void *resume_point[5];

static struct fiber {
    resume_point point;
    bool has_started;
    enum wait_reason reason;
    float offered, received;
    unsigned source_lane;
} fibers[MOST_THREADS];

/* The odd length spreads the stacks' tops over the cache. */
static char stacks[MOST_THREADS][STACK_BYTES + 576];

static resume_point scheduler;
static struct kernel *running;
static void **running_parameters;
static unsigned last_thread; /* of the running warp */

static void resume(unsigned thread);

__attribute__((noinline)) static void jump_to(resume_point point)
{
    __builtin_longjmp(point, 1);
}

/* Passes control straight to the warp's next lane. Only the last returns to the scheduler. */
__attribute__((noinline)) static float wait_for_others(enum wait_reason reason, float offered,
                                                       unsigned source_lane)
{
    const unsigned thread = running->thread.x;
    struct fiber *fiber = &fibers[thread];
    fiber->reason = reason;
    fiber->offered = offered;
    fiber->source_lane = source_lane;
    if (__builtin_setjmp(fiber->point) == 0) {
        if (thread == last_thread)
            jump_to(scheduler);
        resume(thread < last_thread ? thread + 1 : thread - 1);
    }
    return fibers[running->thread.x].received;
}

static void serve_for_ever(void)
{
    for (;;) {
        running->call(running_parameters);
        (void)wait_for_others(FINISHED, 0, 0);
    }
}

__attribute__((noinline)) static void start(unsigned thread)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = sizeof stacks[thread]};
    makecontext(&context, serve_for_ever, 0);
    fibers[thread].has_started = true;
    setcontext(&context);
}

__attribute__((noinline)) static void resume(unsigned thread)
{
    running->thread.x = thread;
    if (fibers[thread].has_started)
        __builtin_longjmp(fibers[thread].point, 1);
    start(thread);
}

__attribute__((noinline)) static void run_lanes(unsigned first, unsigned last)
{
    last_thread = last;
    if (__builtin_setjmp(scheduler) == 0)
        resume(first);
}

static bool all_wait_alike(const struct fiber *first, unsigned count)
{
    for (unsigned i = 1; i < count; i++)
        if (first[i].reason != first->reason)
            return false;
    return true;
}

/* Runs up to a barrier or the end. Returns false if the lanes diverge. */
static bool run_warp(unsigned warp, bool reverse)
{
    const unsigned first = warp * WARP, last = first + WARP - 1;
    struct fiber *lanes = &fibers[first];
    for (;;) {
        run_lanes(reverse ? last : first, reverse ? first : last);
        if (!all_wait_alike(lanes, WARP))
            return false;
        if (lanes->reason != AT_SHUFFLE)
            return true;
        for (unsigned i = 0; i < WARP; i++)
            lanes[i].received = lanes[lanes[i].source_lane].offered;
    }
}

CUresult run_block(struct kernel *kernel, void **parameters, unsigned threads, bool reverse)
{
    running = kernel;
    running_parameters = parameters;
    kernel->wait = wait_for_others;
    bool converges = true;
    do {
        for (unsigned i = 0; i < threads / WARP && converges; i++)
            converges = run_warp(reverse ? threads / WARP - 1 - i : i, reverse);
        converges = converges && all_wait_alike(fibers, threads);
    } while (converges && fibers->reason == AT_BARRIER);

    for (unsigned i = 0; i < threads && !converges; i++)
        fibers[i].has_started = false;
    return converges ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}
