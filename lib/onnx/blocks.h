/* Blocks of memory for a file's contents. A large one lies in an arena of huge pages, so that the
 * bytes of a weight can become its tensor without a copy. Each is freed alone, on any thread. */
#ifndef EG_ONNX_BLOCKS_H
#define EG_ONNX_BLOCKS_H

#include "base/arena.h"

struct block_pool {
    struct arena *arena; /* the one that is being filled, or NULL */
};

/* Returns NULL, and sets the message, if memory runs out. */
void *block_new(struct block_pool *pool, size_t bytes);

/* NULL is ignored. */
void block_free(void *block);

/* The pool's blocks live on. */
void block_pool_close(struct block_pool *pool);

#endif
