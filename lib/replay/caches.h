/* A plan's key/value caches. The step is recorded on an empty stand-in. A run moves the commands
 * from the stand-in's buffers to the cache's, and shifts them past the tokens that it holds. */
#ifndef EG_REPLAY_CACHES_H
#define EG_REPLAY_CACHES_H

#include "replay/plan.h"
#include "store/kv_cache.h"

struct bound_cache {
    eg_kv_cache *cache, *stand_in;
    int64_t start; /* the tokens that the step's layers hold before this run */
};

/* A log that the step adds to. */
struct bound_log {
    struct bound_cache *owner;
    struct token_log *log;
    const struct token_log *stand_in;
    int64_t tokens; /* that a run adds */
    size_t binding;
};

/* A command that writes to a log, or attends to one. */
struct cache_use {
    uint32_t command, log;
    int64_t window; /* of attention */
};

/* Binds the logs that the recording has written to. */
eg_status caches_bind(eg_plan *plan);

/* Lists the commands that use those logs, in a program that is linked. Fails if one cannot shift.
 */
eg_status caches_find_uses(eg_plan *plan);

/* Finds room for the next run's tokens, and amends the program. The caches' tokens do not change.
 * After success, caches_end must follow. */
eg_status caches_begin(eg_plan *plan);
void caches_end(eg_plan *plan, bool were_written);

/* Leaves the stand-ins as if no recording had written to them. */
void caches_forget_recording(eg_plan *plan);
void caches_free(eg_plan *plan);

#endif
