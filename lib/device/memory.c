/* Uploads and downloads, which convert where the types differ. */
#include "device/memory.h"

#include "base/array.h"
#include "device/profile.h"
#include "device/recording.h"
#include <stdlib.h>
#include <string.h>

static void convert(void *to, eg_type to_type, const void *from, eg_type from_type, size_t count)
{
    if (from)
        convert_elements(to, to_type, from, from_type, count);
    else
        memset(to, 0, count * type_size(to_type));
}

static eg_status check_reachable(const void *memory)
{
    if (is_temporary(memory))
        return FAIL(EG_UNAVAILABLE, "it is computed on the host, so it cannot be replayed");
    return EG_OK;
}

static eg_status upload(eg_device *device, struct operand to, const void *data, eg_type type,
                        size_t count)
{
    eg_type stored = stored_type(device, type);
    if (device->traits.host_memory) {
        convert(operand_address(to, type_size(stored)), stored, data, type, count);
        return EG_OK;
    }
    void *staged = NULL;
    if (!data || type != stored) {
        if (!(staged = allocate_zeroed(count, type_size(stored))))
            return EG_OUT_OF_MEMORY;
        convert(staged, stored, data, type, count);
    }
    eg_status status =
        device->backend->upload(device->state, to.memory, (size_t)to.offset * type_size(stored),
                                staged ? staged : data, count * type_size(stored), last_error());
    free(staged);
    return status;
}

static eg_status download(eg_device *device, struct operand from, void *out, eg_type type,
                          size_t count)
{
    eg_type stored = stored_type(device, type);
    if (device->traits.host_memory) {
        convert(out, type, operand_address(from, type_size(stored)), stored, count);
        return EG_OK;
    }
    void *staged = NULL;
    if (type != stored && !(staged = allocate_zeroed(count, type_size(stored))))
        return EG_OUT_OF_MEMORY;
    eg_status status = device->backend->download(
        device->state, from.memory, (size_t)from.offset * type_size(stored), staged ? staged : out,
        count * type_size(stored), last_error());
    if (staged && status == EG_OK)
        convert(out, type, staged, stored, count);
    free(staged);
    return status;
}

eg_status memory_write(eg_device *device, struct operand to, const void *data, eg_type type,
                       size_t count)
{
    struct span span = profile_begin(device);
    TRY(check_reachable(to.memory));
    TRY(upload(device, to, data, type, count));
    return device->is_profiled ? profile_transfer(device, span, "upload", count) : EG_OK;
}

eg_status memory_read(eg_device *device, struct operand from, void *out, eg_type type, size_t count)
{
    struct span span = profile_begin(device);
    TRY(check_reachable(from.memory));
    TRY(download(device, from, out, type, count));
    return device->is_profiled ? profile_transfer(device, span, "download", count) : EG_OK;
}

eg_status memory_write_bytes(eg_device *device, void *memory, size_t offset, const void *data,
                             size_t bytes)
{
    if (bytes == 0)
        return EG_OK;
    struct span span = profile_begin(device);
    if (device->traits.host_memory)
        memcpy((char *)memory + offset, data, bytes);
    else
        TRY(device->backend->upload(device->state, memory, offset, data, bytes, last_error()));
    return device->is_profiled ? profile_transfer(device, span, "upload", bytes / sizeof(float))
                               : EG_OK;
}

eg_status memory_read_bytes(eg_device *device, void *memory, size_t offset, void *out, size_t bytes)
{
    if (bytes == 0)
        return EG_OK;
    struct span span = profile_begin(device);
    if (device->traits.host_memory)
        memcpy(out, (char *)memory + offset, bytes);
    else
        TRY(device->backend->download(device->state, memory, offset, out, bytes, last_error()));
    return device->is_profiled ? profile_transfer(device, span, "download", bytes / sizeof(float))
                               : EG_OK;
}
