/* Host memory. */
#include "base/array.h"

#include "base/error.h"

#include <stdlib.h>
#include <string.h>

void *allocate_zeroed(size_t count, size_t item_size)
{
    void *memory = calloc(count ? count : 1, item_size);
    if (!memory)
        message_set(last_error(), "out of host memory for %zu items of %zu bytes", count,
                    item_size);
    return memory;
}

eg_status array_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t larger = wanted > 2 * *capacity + 16 ? wanted : 2 * *capacity + 16;
    void *items, *grown = allocate_zeroed(larger, item_size);
    if (!grown)
        return EG_OUT_OF_MEMORY;
    memcpy(&items, items_address, sizeof items);
    if (items)
        memcpy(grown, items, *capacity * item_size);
    free(items);
    memcpy(items_address, &grown, sizeof grown);
    *capacity = larger;
    return EG_OK;
}
