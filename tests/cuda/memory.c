/* The emulator's device memory. */
#include "emulator.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A guard is longer than one block's share of any kernel. */
enum { ALIGNMENT = 256, GUARD_BYTES = 32 << 10, POISON = 0xff };

/* Set in every device address. No host address has it. */
#define DEVICE_BIT (1ULL << 55)

static struct allocation {
    unsigned char *data;
    size_t bytes;
    struct allocation *next;
} * allocations;

static struct allocation **find(CUdeviceptr address)
{
    struct allocation **link = &allocations;
    while (*link && address - ((uintptr_t)(*link)->data | DEVICE_BIT) >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

void *resolve(CUdeviceptr address, size_t bytes)
{
    const struct allocation *allocation = *find(address);
    if (!allocation)
        return NULL;
    size_t offset = address - ((uintptr_t)allocation->data | DEVICE_BIT);
    return bytes <= allocation->bytes - offset ? allocation->data + offset : NULL;
}

static bool is_poison(const unsigned char *guard)
{
    return *guard == POISON && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

bool guards_are_intact(CUdeviceptr address)
{
    const struct allocation *allocation = *find(address);
    return allocation && is_poison(allocation->data - GUARD_BYTES) &&
           is_poison(allocation->data + allocation->bytes);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (bytesize == 0)
        return CUDA_ERROR_INVALID_VALUE;
    void *start;
    struct allocation *allocation = malloc(sizeof *allocation);
    size_t guarded = bytesize + (size_t)2 * GUARD_BYTES;
    if (!allocation || emulator_controls.memory_used + bytesize > emulator_controls.memory_limit ||
        posix_memalign(&start, ALIGNMENT, guarded) != 0) {
        free(allocation);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memset(start, POISON, guarded);
    *allocation = (struct allocation){(unsigned char *)start + GUARD_BYTES, bytesize, allocations};
    allocations = allocation;
    emulator_controls.memory_used += bytesize;
    emulator_controls.live_objects++;
    *dptr = (uintptr_t)allocation->data | DEVICE_BIT;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    struct allocation **link = find(dptr), *allocation = *link;
    if (!allocation || dptr != ((uintptr_t)allocation->data | DEVICE_BIT))
        return CUDA_ERROR_INVALID_VALUE;
    *link = allocation->next;
    emulator_controls.memory_used -= allocation->bytes;
    emulator_controls.live_objects--;
    free(allocation->data - GUARD_BYTES);
    free(allocation);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!(*pp = malloc(bytesize)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    emulator_controls.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    free(p);
    emulator_controls.live_objects--;
    return CUDA_SUCCESS;
}
