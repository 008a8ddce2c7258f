/* Buffers in the host's memory, for the backends that compute there. */
#ifndef EG_CPU_HOST_MEMORY_H
#define EG_CPU_HOST_MEMORY_H

#include "device/backend.h"

/* Memory and swap together. Linux may grant more, and then kill the program that touches it. */
size_t host_memory_limit(void);

eg_status host_allocate(void *state, size_t bytes, void **memory, struct message *why);
void host_release(void *state, void *memory);

#endif
