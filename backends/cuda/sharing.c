/* Reading the caller's device memory, and ordering our stream against the caller's. */
#include "device.h"

/* Kernels load four elements at once from a buffer's start. Every allocation is so aligned. */
enum { QUAD_BYTES = 16 };

struct pointer_facts {
    CUcontext context; /* NULL for pooled and virtual memory, which belong to the device */
    unsigned memory_type;
    int ordinal;
    CUdeviceptr start;
    size_t bytes;
};

/* The driver leaves zeros for a pointer that it does not know. */
static eg_status find_facts(CUdeviceptr pointer, struct pointer_facts *facts, struct message *why)
{
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_CONTEXT, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&facts->context, &facts->memory_type, &facts->ordinal, &facts->start,
                      &facts->bytes};
    return DRIVER(why, cuPointerGetAttributes, sizeof names / sizeof *names, names, values,
                  pointer);
}

eg_status cuda_import(void *state, struct import *import, struct message *why)
{
    const struct cuda *cuda = state;
    const CUdeviceptr pointer = (CUdeviceptr)import->handle;
    struct pointer_facts facts = {0};
    TRY(cuda_enter(cuda, why));
    TRY(cuda_leave(find_facts(pointer, &facts, why), why));
    if (facts.memory_type != CU_MEMORYTYPE_DEVICE)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "the handle does not point to a GPU's memory");
    if (facts.ordinal != cuda->gpu.traits->native.ordinal)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "the memory is on another device, number %d",
                       facts.ordinal);
    if (facts.context && facts.context != cuda->context)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "the memory belongs to another context than the device's primary one");
    const size_t left = facts.bytes - (size_t)(pointer - facts.start);
    if (left < import->bytes)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "the allocation has %zu bytes from the pointer on, not %zu", left,
                       import->bytes);
    if (pointer % sizeof(float) != 0)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "the pointer is not aligned to 4 bytes");
    const CUdeviceptr aligned = (pointer + import->first) / QUAD_BYTES * QUAD_BYTES;
    memcpy(&import->memory, &aligned, sizeof aligned);
    import->shift = (int64_t)(aligned - pointer);
    return EG_OK;
}

/* If the wait fails, the context is broken, and its next use says so. */
void cuda_end_import(void *state, void *memory, bool waits)
{
    (void)memory;
    const struct cuda *cuda = state;
    struct message unheard;
    if (waits && cuda_enter(cuda, &unheard) == EG_OK)
        (void)cuda_leave(DRIVER(&unheard, cuStreamSynchronize, cuda->stream), &unheard);
}

static eg_status order_by(CUevent done, CUstream first, CUstream second, struct message *why)
{
    const CUresult recorded = driver.cuEventRecord(done, first);
    if (recorded == CUDA_ERROR_INVALID_HANDLE)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "queue is no stream of the device's context");
    TRY(driver_check(recorded, "cuEventRecord", why));
    return DRIVER(why, cuStreamWaitEvent, second, done, 0);
}

/* An event may be destroyed while a stream waits for it. */
static eg_status order_streams(CUstream first, CUstream second, struct message *why)
{
    CUevent done;
    TRY(DRIVER(why, cuEventCreate, &done, CU_EVENT_DISABLE_TIMING));
    const eg_status status = order_by(done, first, second, why);
    const CUresult destroyed = driver.cuEventDestroy(done);
    return status == EG_OK ? driver_check(destroyed, "cuEventDestroy", why) : status;
}

eg_status cuda_order(void *state, void *queue, bool ours_first, struct message *why)
{
    const struct cuda *cuda = state;
    TRY(cuda_enter(cuda, why));
    return cuda_leave(ours_first ? order_streams(cuda->stream, queue, why)
                                 : order_streams(queue, cuda->stream, why),
                      why);
}
