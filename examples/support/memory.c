/* Arrays that grow. */
#include "memory.h"

#include <stdlib.h>

void *resize(void *items, size_t count, size_t item_size)
{
    items = reallocarray(items, count ? count : 1, item_size);
    if (!items)
        fail("out of memory");
    return items;
}

void *grow(void *items, size_t count, size_t item_size)
{
    const bool is_full = (count & (count - 1)) == 0;
    return is_full ? resize(items, 2 * count, item_size) : items;
}
