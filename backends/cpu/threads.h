/* A pool of threads that share out ranges of a command. */
#ifndef EG_CPU_THREADS_H
#define EG_CPU_THREADS_H

#include "kernels.h"

enum { MAX_THREADS = 1024 };

typedef void job_part(void *context, int64_t begin, int64_t end);

struct job {
    job_part *run;
    void *context;
    int64_t count; /* of elements or tasks */
    int64_t piece; /* how many of them a thread takes at a time */
    bool is_short; /* the job would be over before a sleeping thread woke */
};

/* `threads` includes the caller's. The others start with the first job. NULL if memory ran out. */
struct thread_pool *thread_pool_new(int threads);
void thread_pool_free(struct thread_pool *pool);

/* Whether some workers are asleep; a hint, which may be out of date at once. */
bool thread_pool_is_asleep(const struct thread_pool *pool);

/* Between these the workers do not sleep, so that each job finds them ready. Of holds that overlap,
 * the first to end ends all. */
void thread_pool_hold(struct thread_pool *pool);
void thread_pool_let_go(struct thread_pool *pool);

/* Returns when the job is done. A caller who finds the pool busy does its job alone. */
void thread_pool_run(struct thread_pool *pool, const struct job *job);

#endif
