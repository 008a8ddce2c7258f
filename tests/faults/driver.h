/* What stands between a backend and its driver, to fail calls. There is one for each backend. */
#ifndef EG_TESTS_DRIVER_H
#define EG_TESTS_DRIVER_H

#include <stdbool.h>

/* A kernel's last step towards being usable is a LOAD, from source or from the cache. */
enum driver_call { NO_CALL, ALLOCATION, COMPILATION, LOAD, LAUNCH, TRANSFER };

/* The test defines this. Threads that compile call it at the same time. */
bool refuses(enum driver_call call);

void watch_driver(void);

/* Buffers, kernels, queues and the like. */
long count_live_objects(void);

#endif
