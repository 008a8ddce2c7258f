/* Buffers, transfers, and waiting for the queue. */
#include "opencl.h"

enum {
    /* Below this, a copy is quicker than a round trip to an idle device. */
    SMALL_UPLOAD = 64 << 10,
    /* Past this, an upload waits for the device rather than stage more. */
    MOST_STAGED = 256 << 20
};

void opencl_free_staged(struct staged_upload *upload)
{
    while (upload) {
        struct staged_upload *next = upload->next;
        free(upload);
        upload = next;
    }
}

/* Mesa 22's clFinish ignores work that was flushed before, so it gets a marker to wait for. */
cl_int opencl_finish(const struct opencl *opencl)
{
    cl_int marked = clEnqueueMarkerWithWaitList(opencl->queue, 0, NULL, NULL);
    cl_int finished = clFinish(opencl->queue);
    return finished != CL_SUCCESS ? finished : marked;
}

eg_status opencl_allocate(void *state, size_t bytes, void **memory, struct message *why)
{
    const struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    /* On a CPU device this makes the driver find the memory now, while it can still report. */
    cl_mem_flags flags = CL_MEM_READ_WRITE | (opencl->tuning.on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int code;
    *memory = clCreateBuffer(opencl->context, flags, bytes, NULL, &code);
    return opencl_check_allocation(code, why);
}

void opencl_release(void *state, void *memory)
{
    (void)state;
    if (!is_forked())
        clReleaseMemObject(memory);
}

/* What was enqueued before a wait began. It is done when the wait ends. */
struct backlog {
    struct staged_upload *staged;
    uint64_t enqueued;
};

static struct backlog begin_wait(struct opencl *opencl)
{
    pthread_mutex_lock(&opencl->mutex);
    struct backlog backlog = {opencl->staged, opencl->enqueued};
    opencl->traits->waits++;
    opencl->staged = NULL;
    opencl->staged_bytes = 0;
    pthread_mutex_unlock(&opencl->mutex);
    return backlog;
}

static eg_status end_wait(struct opencl *opencl, struct backlog backlog, cl_int code,
                          const char *call, struct message *why)
{
    if (code != CL_SUCCESS)
        opencl_finish(opencl);
    opencl_free_staged(backlog.staged);
    pthread_mutex_lock(&opencl->mutex);
    if (backlog.enqueued > opencl->finished)
        opencl->finished = backlog.enqueued;
    pthread_mutex_unlock(&opencl->mutex);
    return opencl_check(code, call, why);
}

/* Enqueues a copy of the data, unless a blocking write would serve better. */
static bool stage_upload(struct opencl *opencl, cl_mem memory, size_t offset, const void *data,
                         size_t bytes, cl_int *code)
{
    pthread_mutex_lock(&opencl->mutex);
    bool is_busy = opencl->finished < opencl->enqueued;
    bool should_stage =
        (is_busy || bytes < SMALL_UPLOAD) && opencl->staged_bytes + bytes <= MOST_STAGED;
    struct staged_upload *upload = should_stage ? malloc(sizeof *upload + bytes) : NULL;
    if (upload) {
        memcpy(upload->data, data, bytes);
        upload->next = opencl->staged;
        opencl->staged = upload;
        opencl->staged_bytes += bytes;
        *code = clEnqueueWriteBuffer(opencl->queue, memory, CL_FALSE, offset, bytes, upload->data,
                                     0, NULL, NULL);
    }
    pthread_mutex_unlock(&opencl->mutex);
    return upload != NULL;
}

eg_status opencl_upload(void *state, void *memory, size_t offset, const void *data, size_t bytes,
                        struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    opencl->traits->transfers++;
    cl_int code;
    if (stage_upload(opencl, memory, offset, data, bytes, &code))
        return opencl_check(code, "clEnqueueWriteBuffer", why);
    struct backlog backlog = begin_wait(opencl);
    code =
        clEnqueueWriteBuffer(opencl->queue, memory, CL_FALSE, offset, bytes, data, 0, NULL, NULL);
    return end_wait(opencl, backlog, code == CL_SUCCESS ? opencl_finish(opencl) : code,
                    "clEnqueueWriteBuffer", why);
}

eg_status opencl_download(void *state, void *memory, size_t first_byte, void *data, size_t bytes,
                          struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    opencl->traits->transfers++;
    struct backlog backlog = begin_wait(opencl);
    cl_int code =
        clEnqueueReadBuffer(opencl->queue, memory, CL_TRUE, first_byte, bytes, data, 0, NULL, NULL);
    return end_wait(opencl, backlog, code, "clEnqueueReadBuffer", why);
}

eg_status opencl_wait(void *state, struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    struct backlog backlog = begin_wait(opencl);
    return end_wait(opencl, backlog, opencl_finish(opencl), "clFinish", why);
}
