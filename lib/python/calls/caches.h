/* What a replay does for the key/value caches that its function attends to. */
#ifndef EG_PYTHON_CALLS_CACHES_H
#define EG_PYTHON_CALLS_CACHES_H

#include "python/core/recording.h"

/* Refuses a function that has added tokens to only some of a cache's layers. */
bool caches_end_recording(const struct recording *recording);

/* Writes the tokens that the device's graph still owes, and tells the plan where the next go. */
bool caches_begin_run(const struct recording *recording, eg_graph *graph);

/* Counts the tokens of a run that has succeeded. */
void caches_end_run(const struct recording *recording);

#endif
