/* A program that links heap.c stands in for the C library's allocator, to count its calls and to
 * fail them. A sanitizer would want that place for itself. */
#ifndef EG_TESTS_HEAP_H
#define EG_TESTS_HEAP_H

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>

extern struct heap {
    atomic_long calls, live_blocks;
    atomic_size_t bytes_asked;
    atomic_long first_failure, last_failure;     /* among the calls */
    void (*_Atomic observe)(const void *caller); /* optional; hears of each call */
} heap;

/* Grants so many more calls. The next fails, or all that follow do. */
static inline void heap_fail_once(long granted)
{
    heap.first_failure = heap.last_failure = heap.calls + granted;
}

static inline void heap_run_out(long granted)
{
    heap.first_failure = heap.calls + granted;
    heap.last_failure = LONG_MAX;
}

static inline void heap_recover(void)
{
    heap.first_failure = LONG_MAX;
}

#endif
