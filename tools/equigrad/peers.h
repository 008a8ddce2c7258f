/* What the benchmark measures beside Equigrad. */
#ifndef EG_TOOL_PEERS_H
#define EG_TOOL_PEERS_H

#include <stddef.h>

struct peer {
    const char *name; /* NULL if the op has no peer on this machine */
    void (*run)(const struct peer *peer, const float *in, float *out, size_t count);
    void (*function)(void);
};

/* `count` must be a multiple of 16. */
struct peer peer_for(const char *op);

#endif
