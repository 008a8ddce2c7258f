/* The emulator's streams, events and copies. */
#include "emulator.h"

#include <stdlib.h>
#include <string.h>

struct CUstream_st {
    struct operation *first, **end;
    long enqueued, done;
    CUcontext context;
    int holders; /* its handle, and the operations that wait for it */
};

struct CUevent_st {
    CUstream stream; /* NULL until it is recorded */
    long position;
    CUcontext context;
};

struct wait {
    struct operation operation;
    struct CUevent_st event;
};

static void free_operation(struct operation *operation)
{
    if (operation && operation->discard)
        operation->discard(operation);
    free(operation);
}

/* There is no default stream: it would make the device wait for the program's other work. */
CUresult enqueue(CUstream stream, struct operation *operation)
{
    if (!stream || !operation) {
        free_operation(operation);
        return stream ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_HANDLE;
    }
    operation->next = NULL;
    *stream->end = operation;
    stream->end = &operation->next;
    stream->enqueued++;
    return CUDA_SUCCESS;
}

static CUresult run_until(CUstream stream, long position)
{
    CUresult result = CUDA_SUCCESS;
    for (; stream->first && stream->done < position; stream->done++) {
        struct operation *operation = stream->first;
        if (!(stream->first = operation->next))
            stream->end = &stream->first;
        if (result == CUDA_SUCCESS && (result = operation->run(operation)) != CUDA_SUCCESS)
            break_context(result);
        free_operation(operation);
    }
    return result;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (Flags > CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    if (!(*phStream = calloc(1, sizeof **phStream)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*phStream)->end = &(*phStream)->first;
    (*phStream)->context = current_context();
    (*phStream)->holders = 1;
    emulator_controls.live_objects++;
    return CUDA_SUCCESS;
}

static void release_stream(CUstream stream)
{
    if (--stream->holders == 0)
        free(stream);
}

CUresult cuStreamDestroy(CUstream hStream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    CUresult result = run_until(hStream, hStream->enqueued);
    release_stream(hStream);
    emulator_controls.live_objects--;
    return result;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    emulator_controls.host_waits++;
    return run_until(hStream, hStream->enqueued);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    (void)Flags;
    if (!(*phEvent = calloc(1, sizeof **phEvent)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*phEvent)->context = current_context();
    emulator_controls.live_objects++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    free(hEvent);
    emulator_controls.live_objects--;
    return CUDA_SUCCESS;
}

/* Other libraries name their default streams, which are empty here and so wait at once. */
static bool is_default(CUstream stream)
{
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (is_default(hStream)) {
        hEvent->stream = NULL;
        return CUDA_SUCCESS;
    }
    if (!hStream || hStream->context != hEvent->context)
        return CUDA_ERROR_INVALID_HANDLE;
    *hEvent = (struct CUevent_st){hStream, hStream->enqueued, hEvent->context};
    return CUDA_SUCCESS;
}

static CUresult run_wait(struct operation *operation)
{
    const struct CUevent_st event = ((struct wait *)operation)->event;
    const CUresult result = run_until(event.stream, event.position);
    release_stream(event.stream);
    return result;
}

/* The wait is for what the event holds now, so the event may be recorded again, or destroyed. */
CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (Flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (!hEvent->stream)
        return CUDA_SUCCESS;
    if (is_default(hStream))
        return run_until(hEvent->stream, hEvent->position);
    struct wait *wait = malloc(sizeof *wait);
    if (wait)
        *wait = (struct wait){{.run = run_wait}, *hEvent};
    const CUresult result = enqueue(hStream, (struct operation *)wait);
    hEvent->stream->holders += result == CUDA_SUCCESS;
    return result;
}

CUresult cuEventQuery(CUevent hEvent)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return hEvent->stream && hEvent->stream->done < hEvent->position ? CUDA_ERROR_NOT_READY
                                                                     : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    emulator_controls.host_waits++;
    return hEvent->stream ? run_until(hEvent->stream, hEvent->position) : CUDA_SUCCESS;
}

static CUresult copy_in(struct operation *copy)
{
    void *device = resolve(copy->device, copy->bytes);
    if (device)
        memcpy(device, copy->host, copy->bytes);
    return device ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
}

static CUresult copy_out(struct operation *copy)
{
    const void *device = resolve(copy->device, copy->bytes);
    if (device)
        memcpy(copy->host, device, copy->bytes);
    return device ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
}

/* All host memory is taken to be page-locked, so no copy is done when its call returns. */
static CUresult enqueue_copy(CUstream stream, struct operation wanted)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!resolve(wanted.device, wanted.bytes))
        return CUDA_ERROR_INVALID_VALUE;
    struct operation *copy = malloc(sizeof *copy);
    if (copy)
        *copy = wanted;
    return enqueue(stream, copy);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    return enqueue_copy(
        hStream, (struct operation){copy_in, NULL, dstDevice, (void *)srcHost, ByteCount, NULL});
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return enqueue_copy(hStream,
                        (struct operation){copy_out, NULL, srcDevice, dstHost, ByteCount, NULL});
}
