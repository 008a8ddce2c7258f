/* Device memory, and copies to and from it. A memory handle is the device pointer itself. */
#include "device.h"
#include "gpu/process.h"

_Static_assert(sizeof(CUdeviceptr) == sizeof(void *), "a handle holds a device pointer");

eg_status cuda_allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    CUdeviceptr pointer = 0;
    TRY(cuda_enter(state, why));
    eg_status status = cuda_leave(DRIVER(why, cuMemAlloc, &pointer, bytes), why);
    memcpy(memory, &pointer, sizeof pointer);
    return status;
}

/* Waits first, since kernels may still use the memory. Only emptying a pool comes here. */
static eg_status free_when_idle(const struct cuda *cuda, void *memory, struct message *why)
{
    cuda->gpu.traits->waits++;
    TRY(DRIVER(why, cuStreamSynchronize, cuda->stream));
    return DRIVER(why, cuMemFree, (CUdeviceptr)memory);
}

void cuda_release(void *state, void *memory)
{
    struct cuda *cuda = state;
    struct message why;
    eg_status status = cuda_enter(cuda, &why);
    if (status == EG_OK)
        status = cuda_leave(free_when_idle(cuda, memory, &why), &why);
    if (status == EG_OK || is_forked())
        return;
    pthread_mutex_lock(&cuda->gpu.mutex);
    cuda->deferred_status = status;
    cuda->deferred_problem = why;
    pthread_mutex_unlock(&cuda->gpu.mutex);
}

eg_status cuda_carve(void *state, void *whole, size_t offset, size_t bytes, void **part,
                     struct message *why)
{
    (void)state, (void)bytes;
    TRY(refuse_if_forked(why));
    const CUdeviceptr pointer = (CUdeviceptr)whole + offset;
    memcpy(part, &pointer, sizeof pointer);
    return EG_OK;
}

void cuda_release_part(void *state, void *part)
{
    (void)state, (void)part;
}

/* A copy from memory that is not page-locked may wait for the stream. */
static eg_status allocate_stage(size_t bytes, void **memory, struct message *why)
{
    return DRIVER(why, cuMemAllocHost, memory, bytes);
}

static eg_status copy_staged(void *state, void *memory, size_t offset, const void *staged,
                             size_t bytes, struct message *why)
{
    const struct cuda *cuda = state;
    return DRIVER(why, cuMemcpyHtoDAsync, (CUdeviceptr)memory + offset, staged, bytes,
                  cuda->stream);
}

static eg_status record_event(void *state, void **event, struct message *why)
{
    const struct cuda *cuda = state;
    CUevent made = *event;
    if (!made)
        TRY(DRIVER(why, cuEventCreate, &made, CU_EVENT_DISABLE_TIMING));
    *event = made;
    return DRIVER(why, cuEventRecord, made, cuda->stream);
}

static eg_status query_event(void *event, bool *is_done, struct message *why)
{
    const CUresult progress = driver.cuEventQuery(event);
    *is_done = progress != CUDA_ERROR_NOT_READY;
    return *is_done ? driver_check(progress, "cuEventQuery", why) : EG_OK;
}

static eg_status await_event(void *event, struct message *why)
{
    return DRIVER(why, cuEventSynchronize, event);
}

const struct staging_calls cuda_staging = {allocate_stage, copy_staged, record_event, query_event,
                                           await_event};

eg_status cuda_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                      struct message *why)
{
    struct cuda *cuda = state;
    TRY(cuda_enter(cuda, why));
    cuda->gpu.traits->transfers++;
    pthread_mutex_lock(&cuda->gpu.mutex);
    eg_status status = staging_upload(&cuda->gpu, memory, offset, data, bytes, why);
    pthread_mutex_unlock(&cuda->gpu.mutex);
    return cuda_leave(status, why);
}

eg_status cuda_free_stages(struct cuda *cuda, struct message *why)
{
    const struct stage *stage = cuda->gpu.staging.newest;
    for (size_t i = 0; i < cuda->gpu.staging.count; i++, stage = stage->next) {
        if (stage->memory)
            TRY(DRIVER(why, cuMemFreeHost, stage->memory));
        if (stage->drained)
            TRY(DRIVER(why, cuEventDestroy, stage->drained));
    }
    return EG_OK;
}

static eg_status finish(struct cuda *cuda, struct message *why)
{
    pthread_mutex_lock(&cuda->gpu.mutex);
    const uint64_t copies = cuda->gpu.staging.copies;
    pthread_mutex_unlock(&cuda->gpu.mutex);
    cuda->gpu.traits->waits++;
    TRY(DRIVER(why, cuStreamSynchronize, cuda->stream));
    pthread_mutex_lock(&cuda->gpu.mutex);
    staging_rewind(&cuda->gpu.staging, copies);
    eg_status status = cuda->deferred_status;
    if (status != EG_OK)
        *why = cuda->deferred_problem;
    cuda->deferred_status = EG_OK;
    pthread_mutex_unlock(&cuda->gpu.mutex);
    return status;
}

eg_status cuda_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                        struct message *why)
{
    struct cuda *cuda = state;
    TRY(cuda_enter(cuda, why));
    cuda->gpu.traits->transfers++;
    eg_status status =
        DRIVER(why, cuMemcpyDtoHAsync, data, (CUdeviceptr)memory + first_byte, bytes, cuda->stream);
    return cuda_leave(status == EG_OK ? finish(cuda, why) : status, why);
}

eg_status cuda_wait(void *state, struct message *why)
{
    TRY(cuda_enter(state, why));
    return cuda_leave(finish(state, why), why);
}
