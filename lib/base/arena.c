/* Arenas: mapping them, and giving their pages back. */
#include "base/arena.h"

#include "base/error.h"
#include "base/source.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, FEWEST_PAGES = 16 };

static size_t rounded_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) & -unit;
}

/* Buffers share no small page, so each can give all of its own back. */
size_t arena_room_for(size_t bytes)
{
    const size_t page = (size_t)getpagesize();
    return bytes < FEWEST_PAGES * page ? 0 : rounded_up(bytes, page);
}

static eg_status map(size_t bytes, int access, int flags, int descriptor, struct arena **made)
{
    struct arena *arena = allocate_zeroed(1, sizeof *arena);
    if (!arena)
        return EG_OUT_OF_MEMORY;
    arena->mapping = mmap(NULL, bytes, access, MAP_PRIVATE | flags, descriptor, 0);
    if (arena->mapping == MAP_FAILED) {
        const eg_status status = errno == ENOMEM
                                     ? FAIL(EG_OUT_OF_MEMORY, "cannot map %zu bytes", bytes)
                                     : system_failure("map it");
        free(arena);
        return status;
    }
    arena->start = arena->mapping;
    arena->size = arena->mapped_bytes = bytes;
    arena->is_file = descriptor >= 0;
    atomic_init(&arena->holders, 1);
    *made = arena;
    return EG_OK;
}

eg_status arena_new(size_t room, struct arena **arena)
{
    TRY(map(room + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1, arena));
    (*arena)->start += -(uintptr_t)(*arena)->start % HUGE_PAGE;
    (*arena)->size = room;
    (void)madvise((*arena)->start, room, MADV_HUGEPAGE);
    return EG_OK;
}

eg_status arena_of_file(int descriptor, size_t size, struct arena **arena)
{
    return map(size, PROT_READ, 0, descriptor, arena);
}

void arena_release(struct arena *arena)
{
    if (!arena || atomic_fetch_sub(&arena->holders, 1) > 1)
        return;
    (void)munmap(arena->mapping, arena->mapped_bytes);
    free(arena);
}

/* The kernel would fill a hole again to remake its huge page, so that advice is withdrawn. It is
 * withdrawn for whole huge pages, which keeps the process's mappings few. */
void arena_drop_pages(const struct arena *arena, size_t offset, size_t bytes)
{
    const size_t page = (size_t)getpagesize(), first = offset & -page,
                 end = rounded_up(offset + bytes, page);
    if (!arena->is_file) {
        const size_t low = first & -(size_t)HUGE_PAGE, high = rounded_up(end, HUGE_PAGE);
        (void)madvise(arena->start + low, (high < arena->size ? high : arena->size) - low,
                      MADV_NOHUGEPAGE);
    }
    (void)madvise(arena->start + first, end - first, MADV_DONTNEED);
}
