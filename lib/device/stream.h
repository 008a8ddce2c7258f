/* A stream is one thread's way to a device: the commands that it has yet to run, and its idle
 * buffers. Memory is reused in the order of the commands, so a buffer may be released as soon as
 * its last command has been submitted. But a shared buffer, and anything that the host reads or
 * writes, must wait until the commands have run. */
#ifndef EG_DEVICE_STREAM_H
#define EG_DEVICE_STREAM_H

#include "device/buffer.h"
#include "device/strip_plan.h"

/* Commands that have been planned, in order. */
struct command_list {
    int count;
    bool allows_strips;
    struct buffer *spent; /* large buffers that were released while commands were waiting */
    struct command commands[STRIP_COMMANDS + 1]; /* so that there is always a next */
    struct strip_plan plan;
};

struct stream {
    eg_device *device;
    bool is_guarded; /* each buffer has GUARD_ELEMENTS to spare */
    bool has_strips; /* the list's commands are to run in strips, and more may join them */
    struct command_list *list; /* during a pass; without one, a command runs when it is submitted */
    struct recording *recording;        /* if not NULL, commands go there, and none runs */
    struct buffer *idle[SMALL_CLASSES]; /* reused without the pool's lock */
};

/* From now on commands collect in `list`. Closing runs them, and returns the outcome. If `status`
 * is an error, only strips run, since they hold buffers and cannot fail. */
void stream_open_list(struct stream *stream, struct command_list *list, bool wants_strips);
eg_status stream_close_list(struct stream *stream, eg_status status);

/* Adds a command to the list, and runs the list if it is full. The caller of this and the next two
 * functions has entered the default float mode. */
eg_status submit(struct stream *stream, const struct command *command);

/* Where a pass may build its next command, which then need not be copied. Submitting any other
 * command overwrites it. */
static inline struct command *stream_next_command(const struct stream *stream)
{
    return &stream->list->commands[stream->list->count];
}

/* Runs all the commands that wait. */
eg_status stream_finish(struct stream *stream);

/* Runs the waiting commands, unless they are strips, which stay open and hold their buffers. */
static inline eg_status stream_flush(struct stream *stream)
{
    return stream->list && stream->list->count > 0 && !stream->has_strips ? stream_finish(stream)
                                                                          : EG_OK;
}

/* Acquires a buffer for `count` of the device's elements. Leaves `*buffer` alone on failure. */
eg_status buffer_acquire(struct stream *stream, int64_t count, struct buffer **buffer);

/* Makes a buffer over the caller's array, for a device with host memory. */
eg_status buffer_borrow(struct stream *stream, const void *array, struct buffer **buffer);

/* Returns an idle buffer of a small class, or NULL if the stream has none. */
static inline struct buffer *buffer_reuse(struct stream *stream, uint8_t size_class)
{
    struct buffer *buffer = stream->idle[size_class];
    if (buffer)
        stream->idle[size_class] = buffer->next;
    return buffer;
}

void buffer_release_slowly(struct stream *stream, struct buffer *buffer);

/* Drops a reference to the buffer. NULL is ignored. */
static inline void buffer_release(struct stream *stream, struct buffer *buffer)
{
    if (!buffer)
        return;
    if (__builtin_expect(stream->has_strips || !buffer_is_exclusive(buffer) ||
                             buffer->size_class >= SMALL_CLASSES,
                         0)) {
        buffer_release_slowly(stream, buffer);
    } else {
        buffer->next = stream->idle[buffer->size_class];
        stream->idle[buffer->size_class] = buffer;
    }
}

/* Moves the stream's idle buffers to the pool. No command may be waiting. */
void stream_end(struct stream *stream);

#endif
