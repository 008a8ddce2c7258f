/* Laying arrays out in one arena, so that those which are never in use together share memory. */
#ifndef EG_REPLAY_LIFETIMES_H
#define EG_REPLAY_LIFETIMES_H

#include <equigrad/base.h>

#define NEVER_USED UINT32_MAX

struct lifetime {
    size_t bytes;
    uint32_t first, last; /* the commands that use the array */
    uint64_t place;       /* the result */
};

/* A device may limit a buffer's size, so the arena comes in chunks, and no array spans two. */
struct arena_shape {
    size_t alignment;
    size_t chunk_bytes; /* a multiple of that, which holds any of the arrays */
    uint64_t end;       /* the result */
};

/* Places each array whose `first` is not NEVER_USED. */
eg_status lay_out(struct lifetime *arrays, size_t count, struct arena_shape *arena);

#endif
