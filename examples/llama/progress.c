/* Progress on the standard error. */
#include "progress.h"

#include "support/program.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const eg_device *device;
    uint64_t compilations;
    const char *task;
    double done, total, started, reported;
} state;

static void report(void)
{
    const double now = seconds_now(), elapsed = now - state.started, quiet = now - state.reported;
    const uint64_t count = state.device ? eg_device_counter(state.device, EG_COMPILATIONS) : 0;
    if (count > state.compilations && (state.compilations == 0 || quiet >= 2)) {
        (void)fprintf(stderr,
                      "compiling kernels, which later runs find cached: %" PRIu64 " so far\n",
                      state.compilations = count);
        state.reported = now;
    } else if (state.task && elapsed >= 2 && quiet >= fmin(2 + elapsed / 10, 30)) {
        if (state.total > 0)
            (void)fprintf(stderr, "%s: %.0f%% after %.0f s\n", state.task,
                          floor(100 * state.done / state.total), elapsed);
        else if (state.done > 0)
            (void)fprintf(stderr, "%s: %.0f after %.0f s\n", state.task, state.done, elapsed);
        else
            (void)fprintf(stderr, "%s: %.0f s so far\n", state.task, elapsed);
        state.reported = now;
    }
}

static void *keep_reporting(void *unused)
{
    for (;;) {
        (void)nanosleep(&(struct timespec){.tv_nsec = 250000000}, NULL);
        pthread_mutex_lock(&lock);
        report();
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void start_reporter(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, keep_reporting, NULL) != 0)
        fail("cannot start a thread");
    pthread_detach(thread);
}

static void lock_state(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_reporter);
    pthread_mutex_lock(&lock);
}

void watch_device(const eg_device *device)
{
    lock_state();
    state.device = device;
    pthread_mutex_unlock(&lock);
}

void set_progress(const char *task, double done, double total)
{
    lock_state();
    if (task != state.task)
        state.started = seconds_now();
    state.task = task;
    state.done = done;
    state.total = total;
    pthread_mutex_unlock(&lock);
}
