/* Noticing a fork. */
#include "process.h"

#include <pthread.h>

static bool forked;

static void enter_child(void)
{
    forked = true;
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

bool is_forked(void)
{
    return forked;
}

eg_status refuse_if_forked(struct message *why)
{
    if (forked)
        return EXPLAIN(
            why, EG_UNAVAILABLE,
            "the driver was started before this process was forked, and cannot be used in it");
    return EG_OK;
}
