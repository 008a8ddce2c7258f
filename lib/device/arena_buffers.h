/* Buffers in an arena, for a device that works in host memory. They keep the arena alive. */
#ifndef EG_DEVICE_ARENA_BUFFERS_H
#define EG_DEVICE_ARENA_BUFFERS_H

#include "base/arena.h"
#include "device/device.h"

/* The next buffer of a new arena, which only its maker may write. It counts in EG_BYTES_HELD. */
eg_status arena_take(eg_device *device, struct arena *arena, size_t bytes, struct buffer **taken);

/* A buffer over these bytes of a file's arena. */
eg_status arena_wrap(eg_device *device, struct arena *arena, size_t offset, size_t bytes,
                     struct buffer **made);

#endif
