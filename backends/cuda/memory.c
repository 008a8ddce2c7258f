/* Device memory, and copies to and from it. A memory handle is the device pointer itself. */
#include "device.h"
#include "gpu/process.h"

/* An upload waits only when the device is this far behind: 256 MiB in all. */
enum { STAGE_BYTES = 4 << 20, MOST_STAGES = 64 };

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
    cuda->traits->waits++;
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
    pthread_mutex_lock(&cuda->mutex);
    cuda->deferred_status = status;
    cuda->deferred_problem = why;
    pthread_mutex_unlock(&cuda->mutex);
}

/* A staging buffer's memory and event are made at its first use, so a failure leaves nothing to
 * undo. */
static eg_status add_stage(struct cuda *cuda, struct message *why)
{
    struct staging_buffer *stage = calloc(1, sizeof *stage);
    if (!stage)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    stage->next = cuda->stage ? cuda->stage->next : stage;
    if (cuda->stage)
        cuda->stage->next = stage;
    cuda->stage = stage;
    cuda->stage_count++;
    cuda->stage_used = 0;
    return EG_OK;
}

/* Moves on from a full stage to the oldest, or to a new one if the device still needs that. */
static eg_status advance_stage(struct cuda *cuda, struct message *why)
{
    TRY(DRIVER(why, cuEventRecord, cuda->stage->drained, cuda->stream));
    struct staging_buffer *oldest = cuda->stage->next;
    CUresult progress = driver.cuEventQuery(oldest->drained);
    if (progress != CUDA_ERROR_NOT_READY)
        TRY(driver_check(progress, "cuEventQuery", why));
    else if (cuda->stage_count < MOST_STAGES)
        return add_stage(cuda, why);
    else {
        cuda->traits->waits++;
        TRY(DRIVER(why, cuEventSynchronize, oldest->drained));
    }
    cuda->stage = oldest;
    cuda->stage_used = 0;
    return EG_OK;
}

static eg_status find_stage_room(struct cuda *cuda, struct message *why)
{
    if (!cuda->stage)
        TRY(add_stage(cuda, why));
    else if (cuda->stage_used == STAGE_BYTES)
        TRY(advance_stage(cuda, why));
    struct staging_buffer *stage = cuda->stage;
    if (!stage->drained)
        TRY(DRIVER(why, cuEventCreate, &stage->drained, CU_EVENT_DISABLE_TIMING));
    return stage->memory ? EG_OK
                         : DRIVER(why, cuMemAllocHost, (void **)&stage->memory, STAGE_BYTES);
}

static eg_status upload(struct cuda *cuda, CUdeviceptr to, const unsigned char *from, size_t bytes,
                        struct message *why)
{
    for (size_t done = 0, piece; done < bytes; done += piece) {
        TRY(find_stage_room(cuda, why));
        size_t room = STAGE_BYTES - cuda->stage_used;
        piece = bytes - done < room ? bytes - done : room;
        void *staged = memcpy(cuda->stage->memory + cuda->stage_used, from + done, piece);
        cuda->stage_used += piece;
        TRY(DRIVER(why, cuMemcpyHtoDAsync, to + done, staged, piece, cuda->stream));
    }
    return EG_OK;
}

eg_status cuda_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                      struct message *why)
{
    struct cuda *cuda = state;
    TRY(cuda_enter(cuda, why));
    cuda->traits->transfers++;
    pthread_mutex_lock(&cuda->mutex);
    eg_status status = upload(cuda, (CUdeviceptr)memory + offset, data, bytes, why);
    pthread_mutex_unlock(&cuda->mutex);
    return cuda_leave(status, why);
}

eg_status cuda_free_stages(struct cuda *cuda, struct message *why)
{
    struct staging_buffer *stage = cuda->stage;
    for (size_t i = 0; i < cuda->stage_count; i++, stage = stage->next) {
        if (stage->memory)
            TRY(DRIVER(why, cuMemFreeHost, stage->memory));
        if (stage->drained)
            TRY(DRIVER(why, cuEventDestroy, stage->drained));
    }
    return EG_OK;
}

static eg_status finish(struct cuda *cuda, struct message *why)
{
    cuda->traits->waits++;
    TRY(DRIVER(why, cuStreamSynchronize, cuda->stream));
    pthread_mutex_lock(&cuda->mutex);
    eg_status status = cuda->deferred_status;
    if (status != EG_OK)
        *why = cuda->deferred_problem;
    cuda->deferred_status = EG_OK;
    pthread_mutex_unlock(&cuda->mutex);
    return status;
}

eg_status cuda_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                        struct message *why)
{
    struct cuda *cuda = state;
    TRY(cuda_enter(cuda, why));
    cuda->traits->transfers++;
    eg_status status =
        DRIVER(why, cuMemcpyDtoHAsync, data, (CUdeviceptr)memory + first_byte, bytes, cuda->stream);
    return cuda_leave(status == EG_OK ? finish(cuda, why) : status, why);
}

eg_status cuda_wait(void *state, struct message *why)
{
    TRY(cuda_enter(state, why));
    return cuda_leave(finish(state, why), why);
}
