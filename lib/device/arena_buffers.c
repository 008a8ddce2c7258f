/* Buffers that lie in an arena, and give their pages back after their last holder. */
#include "device/arena_buffers.h"

#include "base/array.h"
#include "base/lock.h"
#include "device/loan.h"

#include <assert.h>
#include <stdlib.h>

struct arena_part {
    struct loan loan;
    struct arena *arena;
    size_t offset, bytes;
};

static void end_part(eg_device *device, struct loan *loan)
{
    struct arena_part *part = (struct arena_part *)loan;
    arena_drop_pages(part->arena, part->offset, part->bytes);
    if (!part->arena->is_file) {
        shared_lock();
        device->pool.held_bytes -= part->bytes;
        shared_unlock();
    }
    arena_release(part->arena);
    free(part);
}

eg_status arena_wrap(eg_device *device, struct arena *arena, size_t offset, size_t bytes,
                     struct buffer **made)
{
    assert(offset + bytes <= arena->size);
    struct arena_part *part = allocate_zeroed(1, sizeof *part);
    const eg_status status =
        part ? pool_wrap(device, arena->start + offset, made) : EG_OUT_OF_MEMORY;
    if (status != EG_OK) {
        free(part);
        return status;
    }
    *part = (struct arena_part){{.end = end_part}, arena, offset, bytes};
    arena_retain(arena);
    (*made)->loan = &part->loan;
    return EG_OK;
}

eg_status arena_take(eg_device *device, struct arena *arena, size_t bytes, struct buffer **taken)
{
    TRY(arena_wrap(device, arena, arena->used, bytes, taken));
    arena->used += arena_room_for(bytes);
    shared_lock();
    device->pool.held_bytes += bytes;
    device->pool.allocations++;
    shared_unlock();
    return EG_OK;
}
