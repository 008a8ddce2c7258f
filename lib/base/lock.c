/* The shared lock. */
#include "base/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned generation = 1;

void shared_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void shared_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

unsigned process_generation(void)
{
    return generation;
}

static void enter_child(void)
{
    generation++;
    shared_unlock();
}

/* A child must not inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void hold_across_fork(void)
{
    pthread_atfork(shared_lock, shared_unlock, enter_child);
}
