/* Reading the caller's buffers, and ordering our queue against the caller's. */
#include "opencl.h"

#define MEMORY_INFO(memory, property, value) \
    loader.clGetMemObjectInfo(memory, property, sizeof(__typeof__(value)), &(value), NULL)

struct memory_facts {
    cl_context context;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t bytes;
    void *host;
};

static cl_int find_facts(cl_mem memory, struct memory_facts *facts)
{
    cl_int code = MEMORY_INFO(memory, CL_MEM_CONTEXT, facts->context);
    code = code ? code : MEMORY_INFO(memory, CL_MEM_TYPE, facts->type);
    code = code ? code : MEMORY_INFO(memory, CL_MEM_FLAGS, facts->flags);
    code = code ? code : MEMORY_INFO(memory, CL_MEM_SIZE, facts->bytes);
    return code ? code : MEMORY_INFO(memory, CL_MEM_HOST_PTR, facts->host);
}

eg_status opencl_import(void *state, struct import *import, struct message *why)
{
    const struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    struct memory_facts facts;
    const cl_int code = find_facts(import->handle, &facts);
    if (code == CL_INVALID_MEM_OBJECT)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "the handle is no cl_mem");
    TRY(opencl_check(code, "clGetMemObjectInfo", why));
    if (facts.context != opencl->context)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "the cl_mem belongs to another context; see eg_device_native");
    if (facts.type != CL_MEM_OBJECT_BUFFER)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "the cl_mem is no buffer");
    if (facts.flags & (CL_MEM_WRITE_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS))
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "the cl_mem's flags must let both kernels and the host read it");
    if (facts.bytes < import->bytes)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "the cl_mem has %zu bytes, not %zu", facts.bytes,
                       import->bytes);
    /* A driver may use a buffer's host array where it lies. */
    if ((uintptr_t)facts.host % VECTOR_BYTES != 0)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "the cl_mem uses a host array that is not aligned to %d bytes",
                       VECTOR_BYTES);
    import->memory = import->handle;
    import->shift = 0;
    return opencl_check(loader.clRetainMemObject(import->memory), "clRetainMemObject", why);
}

/* If the wait fails, the queue is broken, and its next use says so. */
void opencl_end_import(void *state, void *memory, bool waits)
{
    struct message unheard;
    if (waits)
        (void)opencl_wait(state, &unheard);
    if (!is_forked())
        loader.clReleaseMemObject(memory);
}

/* A queue may wait for another's event only once that one has been flushed. */
static eg_status order_queues(cl_command_queue first, cl_command_queue second, struct message *why)
{
    cl_event done;
    TRY(opencl_check(loader.clEnqueueMarkerWithWaitList(first, 0, NULL, &done),
                     "clEnqueueMarkerWithWaitList", why));
    eg_status status = opencl_check(loader.clFlush(first), "clFlush", why);
    if (status == EG_OK)
        status = opencl_check(loader.clEnqueueBarrierWithWaitList(second, 1, &done, NULL),
                              "clEnqueueBarrierWithWaitList", why);
    loader.clReleaseEvent(done);
    return status;
}

eg_status opencl_order(void *state, void *queue, bool ours_first, struct message *why)
{
    struct opencl *opencl = state;
    TRY(refuse_if_forked(why));
    cl_context context;
    const cl_int code = queue ? loader.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT,
                                                             sizeof(cl_context), &context, NULL)
                              : CL_INVALID_COMMAND_QUEUE;
    if (code == CL_INVALID_COMMAND_QUEUE)
        return EXPLAIN(why, EG_INVALID_ARGUMENT, "queue is no cl_command_queue");
    TRY(opencl_check(code, "clGetCommandQueueInfo", why));
    if (context != opencl->context)
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "the queue belongs to another context; see eg_device_native");
    if (ours_first)
        return order_queues(opencl->queue, queue, why);

    /* Our queue now counts as busy, so an upload does not wait for the caller's work. */
    pthread_mutex_lock(&opencl->gpu.mutex);
    opencl->enqueued++;
    const eg_status status = order_queues(queue, opencl->queue, why);
    pthread_mutex_unlock(&opencl->gpu.mutex);
    return status;
}
