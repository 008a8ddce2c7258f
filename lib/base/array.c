/* Host memory. */
#include "base/array.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

static eg_status out_of_memory(size_t count, size_t item_size)
{
    return FAIL(EG_OUT_OF_MEMORY, "out of host memory for %zu items of %zu bytes", count,
                item_size);
}

void *allocate_zeroed(size_t count, size_t item_size)
{
    void *memory = calloc(count ? count : 1, item_size);
    if (!memory)
        (void)out_of_memory(count, item_size);
    return memory;
}

eg_status array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t larger = wanted > 2 * *capacity + 16 ? wanted : 2 * *capacity + 16;
    /* Aligned, since some items are sized to fit a cache line. */
    void *items, *grown;
    if (larger > SIZE_MAX / item_size || posix_memalign(&grown, 64, larger * item_size) != 0)
        return out_of_memory(larger, item_size);
    memcpy(&items, items_address, sizeof items);
    size_t old_bytes = items ? *capacity * item_size : 0;
    if (items)
        memcpy(grown, items, old_bytes);
    memset((char *)grown + old_bytes, 0, larger * item_size - old_bytes);
    free(items);
    memcpy(items_address, &grown, sizeof grown);
    *capacity = larger;
    return EG_OK;
}
