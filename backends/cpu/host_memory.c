/* Host buffers. */
#include "host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

size_t host_memory_limit(void)
{
    struct sysinfo machine;
    if (sysinfo(&machine) != 0)
        return PTRDIFF_MAX;
    return (machine.totalram + machine.totalswap) * machine.mem_unit;
}

eg_status host_allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    (void)state;
    bool is_huge = bytes / 2 >= HUGE_PAGE;
    if (posix_memalign(memory, is_huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of memory");
    if (is_huge)
        (void)madvise(*memory, bytes, MADV_HUGEPAGE);
    return EG_OK;
}

void host_release(void *state, void *memory)
{
    (void)state;
    free(memory);
}
