/* One mapping of host memory that holds many weights, for a device that works in host memory.
 *
 * Products with a few rows read each weight once, so they wait for memory, and small pages add
 * misses of the TLB. Most matrices are smaller than a huge page, and get one only by sharing it.
 * Each buffer still gives its own pages back after its last holder. */
#ifndef EG_DEVICE_ARENA_H
#define EG_DEVICE_ARENA_H

#include "device/device.h"

struct arena;

/* The room that a buffer takes in an arena, or 0 if it is too small to be worth a place. */
size_t arena_room_for(size_t bytes);

/* An arena of untouched huge pages, with `room` for buffers. */
eg_status arena_new(size_t room, struct arena **arena);

/* An arena that is a read-only mapping of a whole file. */
eg_status arena_of_file(int descriptor, size_t size, struct arena **arena);

/* Gives up the maker's hold. The buffers keep the arena alive. NULL is ignored. */
void arena_release(struct arena *arena);

/* The next buffer of a new arena, which only its maker may write. It counts in EG_BYTES_HELD. */
eg_status arena_take(eg_device *device, struct arena *arena, size_t bytes, struct buffer **taken);

/* A buffer over these bytes of a file's arena. */
eg_status arena_wrap(eg_device *device, struct arena *arena, size_t offset, size_t bytes,
                     struct buffer **made);

#endif
