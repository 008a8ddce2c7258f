/* The allocator that heap.h describes. */
#include "heap.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

struct heap heap = {.first_failure = LONG_MAX};

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *ptr);
/* NOLINTEND(bugprone-reserved-identifier) */

static bool is_granted(size_t size, const void *caller)
{
    void (*observe)(const void *) = heap.observe;
    if (observe)
        observe(caller);
    const long call = heap.calls++;
    heap.bytes_asked += size;
    if (call < heap.first_failure || call > heap.last_failure)
        return true;
    errno = ENOMEM;
    return false;
}

static void *counted(void *block)
{
    heap.live_blocks += block != NULL;
    return block;
}

#define CALLER __builtin_return_address(0)
#define STAND_IN __attribute__((visibility("default")))

STAND_IN void *malloc(size_t size)
{
    return is_granted(size, CALLER) ? counted(__libc_malloc(size)) : NULL;
}

STAND_IN void *calloc(size_t nmemb, size_t size)
{
    return is_granted(nmemb * size, CALLER) ? counted(__libc_calloc(nmemb, size)) : NULL;
}

STAND_IN void *realloc(void *ptr, size_t size)
{
    void *block = is_granted(size, CALLER) ? __libc_realloc(ptr, size) : NULL;
    return ptr ? block : counted(block);
}

STAND_IN int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    void *block = is_granted(size, CALLER) ? counted(__libc_memalign(alignment, size)) : NULL;
    if (block)
        *memptr = block;
    return block ? 0 : ENOMEM;
}

STAND_IN void free(void *ptr)
{
    heap.live_blocks -= ptr != NULL;
    __libc_free(ptr);
}
