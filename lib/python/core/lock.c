/* The lock, and what happens while the GIL is released. */
#include "python/core/lock.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

static struct {
    int depth, waiters;
    bool is_kept;
    bool is_handed_over; /* to the next waiter that wakes */
    bool has_computed;
    sem_t turns;

    int outsiders; /* threads that compute without the lock */
    bool awaits_outsiders;
    sem_t returns;
} lock;

static _Thread_local struct {
    bool holds_lock, ignores_interrupts;
    int64_t next_poll;
} thread;

static _Atomic(struct release *) releases;

__attribute__((constructor)) void lock_forget_waiters(void)
{
    lock.waiters = 0;
    sem_init(&lock.turns, 0, 0);
    sem_init(&lock.returns, 0, 0);
}

static void wait_without_gil(sem_t *semaphore)
{
    PyThreadState *state = PyEval_SaveThread();
    while (sem_wait(semaphore) != 0)
        continue;
    PyEval_RestoreThread(state);
}

static void wait_for_turn(void)
{
    do {
        lock.waiters++;
        wait_without_gil(&lock.turns);
    } while (lock.depth > 0);
    lock.is_handed_over = false;
}

void lock_enter(void)
{
    if (!thread.holds_lock && (lock.depth > 0 || lock.is_handed_over))
        wait_for_turn();
    thread.holds_lock = true;
    lock.depth++;
}

/* A thread that computes gives up the GIL only under the lock, so it would starve the others unless
 * it handed the lock over. Doing so after every short call would switch threads at each op. */
static bool end_turn(void)
{
    if (--lock.depth > 0)
        return false;
    thread.holds_lock = false;
    if (lock.waiters > 0) {
        lock.waiters--;
        lock.is_handed_over = lock.has_computed;
        sem_post(&lock.turns);
    }
    lock.has_computed = false;
    return true;
}

void lock_leave(void)
{
    if (!end_turn())
        return;
    thread.ignores_interrupts = false;
    if (atomic_load_explicit(&releases, memory_order_relaxed))
        run_releases();
}

void lock_enter_alone(void)
{
    lock_enter();
    lock.awaits_outsiders = lock.outsiders > 0;
    if (lock.awaits_outsiders)
        wait_without_gil(&lock.returns);
}

void lock_keep(void)
{
    if (lock.is_kept)
        return;
    lock_enter_alone();
    lock.is_kept = true;
}

bool lock_is_held(void)
{
    return thread.holds_lock;
}

bool lock_is_nested(void)
{
    return lock.depth > 1 + lock.is_kept;
}

enum { MILLISECONDS_BETWEEN_POLLS = 50 };

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void compute_begin(void)
{
    lock.has_computed = true;
    thread.next_poll = milliseconds() + MILLISECONDS_BETWEEN_POLLS;
    (void)PyEval_SaveThread();
}

eg_status compute_end(eg_status status)
{
    PyEval_RestoreThread(PyGILState_GetThisThreadState());
    return status;
}

void compute_outside_begin(void)
{
    lock.outsiders++;
    (void)end_turn();
    thread.next_poll = milliseconds() + MILLISECONDS_BETWEEN_POLLS;
    (void)PyEval_SaveThread();
}

eg_status compute_outside_end(eg_status status)
{
    (void)compute_end(status);
    if (--lock.outsiders == 0 && lock.awaits_outsiders) {
        lock.awaits_outsiders = false;
        sem_post(&lock.returns);
    }
    lock_enter();
    return status;
}

bool is_interrupted(void *unused)
{
    (void)unused;
    if (thread.ignores_interrupts || milliseconds() < thread.next_poll)
        return false;
    const PyGILState_STATE state = PyGILState_Ensure();
    const bool has_signal = PyOS_InterruptOccurred();
    if (has_signal)
        PyErr_SetInterrupt();
    PyGILState_Release(state);
    thread.next_poll = milliseconds() + MILLISECONDS_BETWEEN_POLLS;
    return has_signal;
}

void put_off_interrupts(void)
{
    thread.ignores_interrupts = true;
}

void release_later(void *release)
{
    struct release *added = release;
    added->next = atomic_load(&releases);
    while (!atomic_compare_exchange_weak(&releases, &added->next, added))
        continue;
}

void release_in_turn(struct release *release)
{
    if (thread.holds_lock)
        release_later(release);
    else
        release->run(release);
}

void run_releases(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    for (struct release *release = atomic_exchange(&releases, NULL), *next; release;
         release = next) {
        next = release->next;
        release->run(release);
    }
    PyErr_Restore(type, value, traceback);
}
