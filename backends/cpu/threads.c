/* The thread pool. The caller works too, and waits only for workers that have joined its job, so
 * one that is slow to wake, or that could not be started, delays nobody. */
#include "threads.h"

#include "base/clock.h"
#include "base/lock.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Commands come in bursts, so a thread spins this long before it sleeps: twice the time to wake.
 * The clock measures that, since a pause instruction's length differs tenfold between
 * processors. */
enum { SPIN_NS = 100000, SPINS_PER_READING = 64 };

/* The parts of `state`. */
#define JOINED_MASK UINT64_C(0xffff)
#define OPEN UINT64_C(0x10000)
#define NEXT_JOB UINT64_C(0x20000)

struct thread_pool {
    atomic_uint owner;   /* 0, or the process generation of the thread that is running a job */
    unsigned started_in; /* the process generation of the workers, or 0 */
    int wanted, started;
    int64_t left_asleep_at; /* when a short job last went without the workers */

    struct job job;
    _Atomic int64_t taken;
    _Atomic uint64_t state; /* the job's number, whether it may be joined, and how many are in it */

    atomic_bool stopping;
    atomic_uint held_in; /* the process generation while the workers must stay awake, or 0 */
    atomic_int sleepers;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    pthread_t workers[];
};

static void relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* How long a thread has been spinning; starts as zeros. */
struct spin_timer {
    int64_t spins, deadline;
    bool is_spent;
};

/* Pauses briefly, or returns false if the thread has spun for too long. */
static bool spin(struct spin_timer *timer)
{
    if (timer->is_spent)
        return false;
    relax();
    if (++timer->spins == SPINS_PER_READING)
        timer->deadline = monotonic_ns() + SPIN_NS;
    else if (timer->spins % SPINS_PER_READING == 0)
        timer->is_spent = monotonic_ns() > timer->deadline;
    return true;
}

static void take_pieces(struct thread_pool *pool)
{
    const struct job job = pool->job;
    for (int64_t begin; (begin = atomic_fetch_add(&pool->taken, job.piece)) < job.count;)
        job.run(job.context, begin, begin + job.piece < job.count ? begin + job.piece : job.count);
}

static bool has_job_or_stops(struct thread_pool *pool, uint64_t last_job)
{
    return pool->state / NEXT_JOB != last_job || pool->stopping;
}

static bool is_held(const struct thread_pool *pool)
{
    return pool->held_in == process_generation();
}

/* A worker that stays awake for long must leave its core to any thread that has work. */
static bool yield_if_held(const struct thread_pool *pool)
{
    if (!is_held(pool))
        return false;
    sched_yield();
    return true;
}

static void wait_for_job(struct thread_pool *pool, uint64_t last_job)
{
    for (struct spin_timer timer = {0}; spin(&timer) || yield_if_held(pool);)
        if (has_job_or_stops(pool, last_job))
            return;
    pthread_mutex_lock(&pool->mutex);
    pool->sleepers++;
    while (!has_job_or_stops(pool, last_job))
        pthread_cond_wait(&pool->wake, &pool->mutex);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->mutex);
}

/* A worker inherits the default float mode from the command that started it. */
static void *work(void *argument)
{
    struct thread_pool *pool = argument;
    for (uint64_t last_job = 0; wait_for_job(pool, last_job), !pool->stopping;) {
        uint64_t state = pool->state;
        while (state & OPEN && !atomic_compare_exchange_weak(&pool->state, &state, state + 1))
            continue;
        last_job = state / NEXT_JOB;
        if (state & OPEN) {
            take_pieces(pool);
            pool->state--;
        }
    }
    return NULL;
}

bool thread_pool_is_asleep(const struct thread_pool *pool)
{
    return pool->sleepers > 0;
}

static void wake_sleepers(struct thread_pool *pool)
{
    if (!thread_pool_is_asleep(pool))
        return;
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->mutex);
}

/* Waking workers costs the caller microseconds, so a short job does it only if it closely follows
 * another. */
static bool is_worth_waking(struct thread_pool *pool, const struct job *job)
{
    if (!job->is_short || !thread_pool_is_asleep(pool) || is_held(pool))
        return true;
    const int64_t before = pool->left_asleep_at;
    pool->left_asleep_at = monotonic_ns();
    return pool->left_asleep_at - before < SPIN_NS;
}

static void start_workers(struct thread_pool *pool)
{
    pool->started_in = process_generation();
    pool->state = 0;
    pool->sleepers = 0;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->wake, NULL);

    /* The program's signals are for its own threads. */
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pool->started = 0;
    while (pool->started < pool->wanted &&
           pthread_create(&pool->workers[pool->started], NULL, work, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void thread_pool_run(struct thread_pool *pool, const struct job *job)
{
    const unsigned generation = process_generation();
    if (atomic_exchange(&pool->owner, generation) == generation) {
        job->run(job->context, 0, job->count);
        return;
    }
    if (pool->started_in != generation)
        start_workers(pool);

    pool->job = *job;
    pool->taken = 0;
    pool->state += NEXT_JOB + OPEN;
    if (is_worth_waking(pool, job))
        wake_sleepers(pool);
    take_pieces(pool);
    pool->state -= OPEN;
    for (struct spin_timer timer = {0}; pool->state & JOINED_MASK;)
        if (!spin(&timer))
            sched_yield();
    pool->owner = 0;
}

void thread_pool_hold(struct thread_pool *pool)
{
    pool->held_in = process_generation();
}

void thread_pool_let_go(struct thread_pool *pool)
{
    pool->held_in = 0;
}

struct thread_pool *thread_pool_new(int threads)
{
    struct thread_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (pool)
        pool->wanted = threads - 1;
    return pool;
}

void thread_pool_free(struct thread_pool *pool)
{
    if (pool->started_in == process_generation()) {
        pool->stopping = true;
        wake_sleepers(pool);
        for (int i = 0; i < pool->started; i++)
            pthread_join(pool->workers[i], NULL);
        pthread_cond_destroy(&pool->wake);
        pthread_mutex_destroy(&pool->mutex);
    }
    free(pool);
}
