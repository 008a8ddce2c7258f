/* Blocks, each with a header that says where it came from. */
#include "onnx/blocks.h"

#include "base/error.h"

#include <stdlib.h>

struct header {
    struct arena *arena; /* NULL for a block from malloc */
    size_t room;
};

enum { CACHE_LINE = 64, ARENA_BYTES = 64 << 20 };

static void *small_block(size_t bytes)
{
    struct header *header = malloc(sizeof *header + bytes);
    if (!header) {
        eg_set_last_error("out of host memory for %zu bytes", bytes);
        return NULL;
    }
    header->arena = NULL;
    return header + 1;
}

void *block_new(struct block_pool *pool, size_t bytes)
{
    const size_t room = arena_room_for(CACHE_LINE + bytes);
    if (room == 0)
        return small_block(bytes);
    if (!pool->arena || room > pool->arena->size - pool->arena->used) {
        block_pool_close(pool);
        if (arena_new(room > ARENA_BYTES ? room : ARENA_BYTES, &pool->arena) != EG_OK)
            return NULL;
    }
    struct arena *arena = pool->arena;
    struct header *block = (struct header *)(arena->start + arena->used + CACHE_LINE);
    block[-1] = (struct header){arena, room};
    arena->used += room;
    arena_retain(arena);
    return block;
}

void block_free(void *block)
{
    if (!block)
        return;
    struct header *header = (struct header *)block - 1;
    struct arena *arena = header->arena;
    if (!arena) {
        free(header);
        return;
    }
    arena_drop_pages(arena, (size_t)((char *)block - CACHE_LINE - arena->start), header->room);
    arena_release(arena);
}

void block_pool_close(struct block_pool *pool)
{
    arena_release(pool->arena);
    pool->arena = NULL;
}
