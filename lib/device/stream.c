/* Collecting commands, running them, and reusing memory in their order. */
#include "device/stream.h"

#include "base/lock.h"
#include "device/guard.h"
#include "device/recording.h"

static eg_status run_command(const struct stream *stream, const struct command *command)
{
    if (stream->recording)
        return recording_add(stream->recording, command);
    return stream->is_guarded ? run_guarded(stream->device, command)
                              : device_run(stream->device, command);
}

/* Runs the waiting strips, and the commands deferred after them. A backend that has strips never
 * fails to run these. */
static void run_strips(struct stream *stream)
{
    eg_device *device = stream->device;
    struct strip_plan *plan = &stream->list->plan;
    strips_mark_scratch(plan);
    if (stream->recording) {
        recording_add_strips(stream->recording, &plan->strips, plan->deferred,
                             plan->deferred_count);
    } else {
        atomic_fetch_add_explicit(&device->commands, (uint64_t)plan->strips.command_count,
                                  memory_order_relaxed);
        device->backend->run_strips(device->state, &plan->strips);
        for (int i = 0; i < plan->deferred_count; i++)
            (void)device_run(device, &plan->deferred[i]);
    }

    stream->has_strips = false;
    stream->list->count = 0;
    for (int i = 0; i < plan->strips.array_count; i++)
        buffer_release(stream, plan->states[i].released);
}

eg_status stream_finish(struct stream *stream)
{
    struct command_list *list = stream->list;
    if (!list)
        return EG_OK;
    if (stream->has_strips)
        run_strips(stream);
    eg_status status = EG_OK;
    for (int i = 0; i < list->count && status == EG_OK; i++)
        status = run_command(stream, &list->commands[i]);
    list->count = 0;
    while (list->spent) {
        struct buffer *buffer = list->spent;
        list->spent = buffer->next;
        pool_release(stream->device, buffer);
    }
    return status;
}

void stream_open_list(struct stream *stream, struct command_list *list, bool wants_strips)
{
    const eg_device *device = stream->device;
    list->count = 0;
    list->spent = NULL;
    list->allows_strips =
        wants_strips && device->backend->run_strips && !device->is_profiled && !stream->is_guarded;
    stream->list = list;
}

eg_status stream_close_list(struct stream *stream, eg_status status)
{
    if (status != EG_OK)
        stream->list->count = 0;
    const eg_status finished = stream->has_strips || stream->list->count > 0 || stream->list->spent
                                   ? stream_finish(stream)
                                   : EG_OK;
    stream->list = NULL;
    return status != EG_OK ? status : finished;
}

static void append(struct command_list *list, const struct command *command)
{
    struct command *next = &list->commands[list->count++];
    if (next != command)
        command_copy(next, command);
}

eg_status submit(struct stream *stream, const struct command *command)
{
    struct command_list *list = stream->list;
    if (!list)
        return run_command(stream, command);

    if (stream->has_strips) {
        const enum joining joining = strips_join(&list->plan, command);
        if (joining == JOINS_STRIPS)
            append(list, command);
        if (joining != STAYS_OUT)
            return EG_OK;
        TRY(stream_finish(stream));
    }
    if (list->allows_strips && may_begin_strips(command)) {
        TRY(stream_finish(stream));
        strips_begin(&list->plan, list->commands, command);
        stream->has_strips = true;
    }
    append(list, command);
    return list->count == STRIP_COMMANDS ? stream_finish(stream) : EG_OK;
}

void stream_end(struct stream *stream)
{
    shared_lock();
    for (int size_class = 0; size_class < SMALL_CLASSES; size_class++)
        for (struct buffer *buffer; (buffer = buffer_reuse(stream, (uint8_t)size_class));)
            pool_release_locked(stream->device, buffer);
    shared_unlock();
}

static struct buffer *reuse_spent(struct command_list *list, uint8_t size_class)
{
    struct buffer **link = &list->spent;
    while (*link && !class_serves((*link)->size_class, size_class))
        link = &(*link)->next;
    struct buffer *buffer = *link;
    if (buffer)
        *link = buffer->next;
    return buffer;
}

static eg_status take(struct stream *stream, uint8_t size_class, struct buffer **taken)
{
    struct buffer *buffer = size_class < SMALL_CLASSES ? buffer_reuse(stream, size_class)
                            : stream->list             ? reuse_spent(stream->list, size_class)
                                                       : NULL;
    if (buffer) {
        *taken = buffer;
        return EG_OK;
    }
    const eg_status status = pool_take(stream->device, size_class, taken);
    if (status != EG_OUT_OF_MEMORY || size_class == BORROWED_CLASS)
        return status;
    TRY(stream_finish(stream));
    stream_end(stream);
    pool_trim(stream->device);
    return pool_take(stream->device, size_class, taken);
}

eg_status buffer_acquire(struct stream *stream, int64_t count, struct buffer **buffer)
{
    const eg_device *device = stream->device;
    struct buffer *reused = stream->has_strips ? strips_reuse(&stream->list->plan, count) : NULL;
    if (reused) {
        *buffer = reused;
        return EG_OK;
    }
    count += stream->is_guarded ? GUARD_ELEMENTS : 0;
    TRY(buffer_check_size(device, count));
    const size_t bytes = (size_t)count * type_size(device->traits.type);
    return stream->recording ? recording_acquire(stream->recording, bytes, buffer)
                             : take(stream, size_class_of(bytes), buffer);
}

eg_status buffer_borrow(struct stream *stream, const void *array, struct buffer **buffer)
{
    TRY(take(stream, BORROWED_CLASS, buffer));
    (*buffer)->memory = (void *)array;
    (*buffer)->is_output = false;
    return EG_OK;
}

/* A shared buffer goes back to the pool, or one graph could hoard what another allocates. */
void buffer_release_slowly(struct stream *stream, struct buffer *buffer)
{
    const unsigned holders = atomic_load_explicit(&buffer->holders, memory_order_relaxed);
    if (!buffer->shared && holders > 1) {
        atomic_store_explicit(&buffer->holders, holders - 1, memory_order_relaxed);
        return;
    }
    if (stream->has_strips && strips_hold(&stream->list->plan, buffer))
        return;

    const bool is_small = buffer->size_class < SMALL_CLASSES;
    const bool may_be_in_use = stream->list && stream->list->count > 0 && !stream->has_strips;
    if (buffer->shared || (!is_small && !may_be_in_use)) {
        pool_release(stream->device, buffer);
        return;
    }
    struct buffer **idle = is_small ? &stream->idle[buffer->size_class] : &stream->list->spent;
    buffer->next = *idle;
    *idle = buffer;
}
