/* Buffers, transfers, and waiting for the queue. */
#include "opencl.h"

#include <string.h>

/* From this size, waiting for an idle device to take the data is quicker than a copy to a stage. */
enum { LARGE_UPLOAD = 1 << 20 };

/* Mesa 22's clFinish ignores work that was flushed before, so it gets a marker to wait for. */
cl_int opencl_finish(const struct opencl *opencl)
{
    cl_int marked = loader.clEnqueueMarkerWithWaitList(opencl->queue, 0, NULL, NULL);
    cl_int finished = loader.clFinish(opencl->queue);
    return finished != CL_SUCCESS ? finished : marked;
}

eg_status opencl_allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    const struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    /* On a CPU device this makes the driver find the memory now, while it can still report. */
    cl_mem_flags flags = CL_MEM_READ_WRITE | (opencl->tuning.on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int code;
    *memory = loader.clCreateBuffer(opencl->context, flags, bytes, NULL, &code);
    return opencl_check_allocation(code, why);
}

void opencl_release(void *state, void *memory)
{
    (void)state;
    if (!is_forked())
        loader.clReleaseMemObject(memory);
}

eg_status opencl_carve(void *state, void *whole, size_t offset, size_t bytes, void **part,
                       struct message *why)
{
    (void)state;
    TRY(refuse_if_forked(why));
    cl_int code;
    *part = loader.clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                     &(cl_buffer_region){offset, bytes}, &code);
    return opencl_check(code, "clCreateSubBuffer", why);
}

static eg_status allocate_stage(size_t bytes, void **memory, struct message *why)
{
    *memory = malloc(bytes);
    return *memory ? EG_OK : EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
}

static eg_status copy_staged(void *state, void *memory, size_t offset, const void *staged,
                             size_t bytes, struct message *why)
{
    const struct opencl *opencl = state;
    return opencl_check(loader.clEnqueueWriteBuffer(opencl->queue, memory, CL_FALSE, offset, bytes,
                                                    staged, 0, NULL, NULL),
                        "clEnqueueWriteBuffer", why);
}

static eg_status record_event(void *state, void **event, struct message *why)
{
    const struct opencl *opencl = state;
    cl_event marker;
    TRY(opencl_check(loader.clEnqueueMarkerWithWaitList(opencl->queue, 0, NULL, &marker),
                     "clEnqueueMarkerWithWaitList", why));
    (void)loader.clFlush(opencl->queue);
    if (*event)
        loader.clReleaseEvent(*event);
    *event = marker;
    return EG_OK;
}

/* A negative status is that of work that failed, which has ended too. */
static eg_status query_event(void *event, bool *is_done, struct message *why)
{
    cl_int status;
    TRY(opencl_check(loader.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                           &status, NULL),
                     "clGetEventInfo", why));
    *is_done = status <= CL_COMPLETE;
    return EG_OK;
}

static eg_status await_event(void *event, struct message *why)
{
    return opencl_check(loader.clWaitForEvents(1, &(cl_event){event}), "clWaitForEvents", why);
}

const struct staging_calls opencl_staging = {allocate_stage, copy_staged, record_event, query_event,
                                             await_event};

void opencl_free_stages(struct opencl *opencl)
{
    struct staging *staging = &opencl->gpu.staging;
    const struct stage *stage = staging->newest;
    for (size_t i = 0; i < staging->count; i++, stage = stage->next) {
        free(stage->memory);
        if (stage->drained && !is_forked())
            loader.clReleaseEvent(stage->drained);
    }
    staging_free(staging);
}

/* Adds a marker if one is due. The caller then owns the oldest, which may be NULL. */
static eg_status add_marker(struct opencl *opencl, cl_event *oldest, struct message *why)
{
    if (opencl->enqueued - opencl->marked < MARKED_LAUNCHES)
        return EG_OK;
    void *marker = NULL;
    TRY(record_event(opencl, &marker, why));
    *oldest = opencl->markers[0];
    memmove(opencl->markers, opencl->markers + 1, (MARKERS - 1) * sizeof(cl_event));
    opencl->markers[MARKERS - 1] = marker;
    opencl->marked = opencl->enqueued;
    return EG_OK;
}

/* The launches are on their way, so no failure may invite another try, as EG_OUT_OF_MEMORY does. */
eg_status opencl_keep_pace(struct opencl *opencl, struct message *why)
{
    cl_event oldest = NULL;
    bool is_done = true;
    pthread_mutex_lock(&opencl->gpu.mutex);
    eg_status status = add_marker(opencl, &oldest, why);
    pthread_mutex_unlock(&opencl->gpu.mutex);
    if (oldest) {
        status = query_event(oldest, &is_done, why);
        if (!is_done) {
            opencl->gpu.traits->waits++;
            status = await_event(oldest, why);
        }
        loader.clReleaseEvent(oldest);
    }
    return status == EG_OK ? EG_OK : EG_DEVICE_FAILED;
}

/* What was enqueued before a wait began. It is done when the wait ends. */
struct backlog {
    uint64_t copies, enqueued;
};

static struct backlog begin_wait(struct opencl *opencl)
{
    pthread_mutex_lock(&opencl->gpu.mutex);
    struct backlog backlog = {opencl->gpu.staging.copies, opencl->enqueued};
    opencl->gpu.traits->waits++;
    pthread_mutex_unlock(&opencl->gpu.mutex);
    return backlog;
}

static eg_status end_wait(struct opencl *opencl, struct backlog backlog, cl_int code,
                          const char *call, struct message *why)
{
    if (code != CL_SUCCESS)
        opencl_finish(opencl);
    pthread_mutex_lock(&opencl->gpu.mutex);
    staging_rewind(&opencl->gpu.staging, backlog.copies);
    if (backlog.enqueued > opencl->finished)
        opencl->finished = backlog.enqueued;
    pthread_mutex_unlock(&opencl->gpu.mutex);
    return opencl_check(code, call, why);
}

eg_status opencl_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                        struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    opencl->gpu.traits->transfers++;
    pthread_mutex_lock(&opencl->gpu.mutex);
    const bool is_busy = opencl->finished < opencl->enqueued;
    const bool is_staged =
        bytes < LARGE_UPLOAD || (is_busy && bytes <= (size_t)STAGE_BYTES * MOST_STAGES);
    const eg_status status =
        is_staged ? staging_upload(&opencl->gpu, memory, offset, data, bytes, why) : EG_OK;
    pthread_mutex_unlock(&opencl->gpu.mutex);
    if (is_staged)
        return status;
    struct backlog backlog = begin_wait(opencl);
    const cl_int code = loader.clEnqueueWriteBuffer(opencl->queue, memory, CL_FALSE, offset, bytes,
                                                    data, 0, NULL, NULL);
    return end_wait(opencl, backlog, code == CL_SUCCESS ? opencl_finish(opencl) : code,
                    "clEnqueueWriteBuffer", why);
}

eg_status opencl_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                          struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    opencl->gpu.traits->transfers++;
    struct backlog backlog = begin_wait(opencl);
    cl_int code = loader.clEnqueueReadBuffer(opencl->queue, memory, CL_TRUE, first_byte, bytes,
                                             data, 0, NULL, NULL);
    return end_wait(opencl, backlog, code, "clEnqueueReadBuffer", why);
}

eg_status opencl_wait(void *state, struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    struct backlog backlog = begin_wait(opencl);
    return end_wait(opencl, backlog, opencl_finish(opencl), "clFinish", why);
}
