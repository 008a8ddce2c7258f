/* One mapping of host memory that holds many weights.
 *
 * Products with a few rows read each weight once, so they wait for memory, and small pages add
 * misses of the TLB. Most matrices are smaller than a huge page, and get one only by sharing it.
 * Each buffer still gives its own pages back after its last holder. */
#ifndef EG_BASE_ARENA_H
#define EG_BASE_ARENA_H

#include <equigrad/base.h>

#include <stdatomic.h>

struct arena {
    void *mapping;
    size_t mapped_bytes;
    char *start; /* within the mapping; of a huge page, unless it is a file's */
    size_t size, used;
    bool is_file;
    atomic_size_t holders;
};

/* The room that a buffer takes in an arena, or 0 if it is too small to be worth a place. */
size_t arena_room_for(size_t bytes);

/* An arena of untouched huge pages, with `room` for buffers. */
eg_status arena_new(size_t room, struct arena **arena);

/* An arena that is a read-only mapping of a whole file. */
eg_status arena_of_file(int descriptor, size_t size, struct arena **arena);

static inline void arena_retain(struct arena *arena)
{
    atomic_fetch_add(&arena->holders, 1);
}

/* Gives up a hold; the maker has the first. NULL is ignored. */
void arena_release(struct arena *arena);

/* Gives the system the pages of these bytes. Those of a file can still be read. */
void arena_drop_pages(const struct arena *arena, size_t offset, size_t bytes);

#endif
