/* The lock that threads take turns with, since each device has one graph for them all. It is
 * recursive, is guarded by the GIL, and is waited for without that. A thread that holds it may
 * release the GIL to compute. */
#ifndef EG_PYTHON_CORE_LOCK_H
#define EG_PYTHON_CORE_LOCK_H

#include "python/core/limited.h"

void lock_enter(void);

/* The last to leave also runs the releases that were put off. */
void lock_leave(void);

/* Enters, and waits until no thread computes outside the lock. */
void lock_enter_alone(void);

/* Takes the lock for good, as the interpreter exits. Python would otherwise end a daemon thread in
 * the middle of its turn. */
void lock_keep(void);

bool lock_is_held(void);

/* Whether the thread has entered more than once, so that an outer call may hold expressions. */
bool lock_is_nested(void);

/* For the child of a fork that was made while holding the lock. */
void lock_forget_waiters(void);

/* Gives a status without the GIL, and lets Ctrl-C interrupt it. For the lock's holder. */
#define COMPUTE(status) (compute_begin(), compute_end(status))
void compute_begin(void);
eg_status compute_end(eg_status status);

/* The same, and lets other threads have the lock meanwhile. For work that uses no scope. */
#define COMPUTE_OUTSIDE(status) (compute_outside_begin(), compute_outside_end(status))
void compute_outside_begin(void);
eg_status compute_outside_end(eg_status status);

/* A graph's hook, which finds a SIGINT. Its handler is left to run once the call has ended. */
bool is_interrupted(void *unused);

/* Lets the thread's outermost call run to its end, since it could not be made again. */
void put_off_interrupts(void);

/* Letting go of a Python object may run any code, and so must wait until the library has returned.
 */
struct release {
    struct release *next;
    void (*run)(struct release *release);
};

/* Takes a struct release. Any thread may call it, with the GIL or without. */
void release_later(void *release);

/* Runs a release that takes the lock: now, unless this thread is within a call. It needs the GIL.
 */
void release_in_turn(struct release *release);
void run_releases(void);

#endif
