/* Buffers to and from the host. */
#include "device/transfer.h"

#include "base/array.h"
#include "base/float_mode.h"
#include "device/recording.h"
#include <stdlib.h>

eg_status transfer_to(eg_device *device, struct operand to, const void *data, eg_type type,
                      int64_t count)
{
    if (count == 0)
        return EG_OK;
    float_mode callers = float_mode_enter();
    eg_status status = memory_write(device, to, data, type, (size_t)count);
    float_mode_leave(&callers);
    return status;
}

eg_status transfer_in(struct stream *stream, const void *data, eg_type type, int64_t count,
                      struct buffer **buffer)
{
    if (is_rehearsing(stream))
        return buffer_acquire(stream, count, buffer);
    struct buffer *fresh;
    TRY(stream->recording
            ? recording_acquire_constant(stream->recording, stream->device, count, &fresh)
            : buffer_acquire(stream, count, &fresh));
    eg_status status = transfer_to(stream->device, operand_at(fresh->memory), data, type, count);
    if (status == EG_OK)
        *buffer = fresh;
    else
        buffer_release(stream, fresh);
    return status;
}

eg_status transfer_from(eg_device *device, struct operand from, void *out, eg_type type,
                        int64_t count)
{
    if (count == 0)
        return EG_OK;
    float_mode callers = float_mode_enter();
    eg_status status = memory_read(device, from, out, type, (size_t)count);
    float_mode_leave(&callers);
    return status;
}

static eg_status widen_rows(eg_device *device, const struct buffer *buffer, int64_t first,
                            int64_t rows, void *out, eg_type type)
{
    const struct storage *storage = &buffer->storage;
    const size_t bytes = row_bytes(storage->type, storage->length),
                 length = (size_t)storage->length;
    char *stored = allocate_zeroed((size_t)rows, bytes);
    double *wide = stored ? allocate_zeroed(length, sizeof *wide) : NULL;
    const eg_status status = wide ? memory_read_bytes(device, buffer->memory, (size_t)first * bytes,
                                                      stored, (size_t)rows * bytes)
                                  : EG_OUT_OF_MEMORY;
    for (size_t row = 0; status == EG_OK && row < (size_t)rows; row++) {
        type_traits[storage->type].load(stored + row * bytes, wide, length);
        type_traits[type].store(wide, (char *)out + row * length * type_size(type), length);
    }
    free(wide);
    free(stored);
    return status;
}

eg_status transfer_rows(eg_device *device, const struct buffer *buffer, int64_t first, int64_t rows,
                        void *out, eg_type type)
{
    float_mode callers = float_mode_enter();
    const eg_status status = widen_rows(device, buffer, first, rows, out, type);
    float_mode_leave(&callers);
    return status;
}

eg_status transfer_out(eg_device *device, const struct buffer *buffer, void *out, eg_type type,
                       int64_t count)
{
    if (count > 0 && buffer_is_narrow(buffer))
        return transfer_rows(device, buffer, 0, count / buffer->storage.length, out, type);
    return transfer_from(device, operand_at(buffer->memory), out, type, count);
}

eg_status transfer_narrow_in(eg_device *device, const void *bytes, const struct storage *storage,
                             struct buffer **buffer)
{
    struct buffer *fresh;
    TRY(pool_take_stored(device, storage, &fresh));
    float_mode callers = float_mode_enter();
    const eg_status status =
        memory_write_bytes(device, fresh->memory, 0, bytes, storage_bytes(storage));
    float_mode_leave(&callers);
    if (status == EG_OK)
        *buffer = fresh;
    else
        pool_release(device, fresh);
    return status;
}

eg_status transfer_bytes_out(eg_device *device, void *memory, void *out, size_t bytes)
{
    float_mode callers = float_mode_enter();
    const eg_status status = memory_read_bytes(device, memory, 0, out, bytes);
    float_mode_leave(&callers);
    return status;
}

eg_status transfer_narrow(eg_device *from, const struct buffer *source, eg_device *to,
                          struct buffer **copy)
{
    const size_t size = storage_bytes(&source->storage);
    void *bytes = allocate_zeroed(size, 1);
    eg_status status =
        bytes ? transfer_bytes_out(from, source->memory, bytes, size) : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        status = transfer_narrow_in(to, bytes, &source->storage, copy);
    free(bytes);
    return status;
}

eg_status transfer_to_doubles(eg_device *device, const struct buffer *buffer, int64_t count,
                              double **values)
{
    *values = allocate_zeroed((size_t)count, sizeof **values);
    return *values ? transfer_out(device, buffer, *values, EG_FLOAT64, count) : EG_OUT_OF_MEMORY;
}
