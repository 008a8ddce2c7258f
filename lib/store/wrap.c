/* Tensors over the caller's memory. */
#include "base/array.h"
#include "base/bounds.h"
#include "base/float_mode.h"
#include "base/options.h"
#include "device/loan.h"
#include "device/transfer.h"
#include "store/borrowed.h"
#include "store/tensor.h"

#include <equigrad/stored.h>
#include <inttypes.h>
#include <stdlib.h>

/* The size of a float or an index. A narrow type is aligned and imported in such words too. */
enum { ELEMENT_BYTES = 4 };

struct wrapping {
    struct loan loan;
    struct borrowed array; /* for host memory */
    void *imported;        /* for a device's */
    void (*release)(void *context);
    void *context;
};

/* The elements that the tensor reaches. */
struct extent {
    int64_t first, end;
};

static void end_wrapping(eg_device *device, struct loan *loan)
{
    struct wrapping *wrapping = (struct wrapping *)loan;
    if (wrapping->imported) {
        float_mode callers = float_mode_enter();
        device->backend->end_import(device->state, wrapping->imported, wrapping->release != NULL);
        float_mode_leave(&callers);
    }
    borrowed_free(&wrapping->array);
    if (wrapping->release)
        wrapping->release(wrapping->context);
    free(wrapping);
}

static eg_status check_kind(const eg_device *device, const eg_memory *memory)
{
    if (memory->kind != EG_HOST_MEMORY && memory->kind != EG_OPENCL_MEMORY &&
        memory->kind != EG_CUDA_MEMORY)
        return FAIL(EG_INVALID_ARGUMENT, "kind is %d, which is no eg_memory_kind",
                    (int)memory->kind);
    if (memory->kind != EG_HOST_MEMORY && memory->kind != device->traits.native.kind)
        return FAIL(EG_INVALID_ARGUMENT, "%s cannot use %s memory", device->name,
                    memory->kind == EG_CUDA_MEMORY ? "CUDA" : "OpenCL");
    if (!is_type(memory->type) || memory->type == EG_FLOAT64)
        return FAIL(EG_INVALID_ARGUMENT,
                    "type is %d, but must be EG_FLOAT32, an integer type or a narrow type",
                    (int)memory->type);
    return EG_OK;
}

static eg_status check_handle(const eg_memory *memory, bool is_empty)
{
    if (!is_empty && !memory->handle)
        return FAIL(EG_INVALID_ARGUMENT, "the handle is NULL");
    if (memory->kind == EG_HOST_MEMORY && (uintptr_t)memory->handle % ELEMENT_BYTES != 0)
        return FAIL(EG_INVALID_ARGUMENT, "the pointer is not aligned to %d bytes", ELEMENT_BYTES);
    return EG_OK;
}

static eg_status check_extent(const eg_shape *shape, const eg_memory *memory,
                              const struct tensor_layout *layout, struct extent *extent)
{
    if (!layout_span(shape, layout, &extent->first, &extent->end))
        return FAIL(EG_INVALID_ARGUMENT, "the offset and the strides overflow for shape %s",
                    SHAPE_TEXT(shape));
    if (extent->first < 0 || (uint64_t)extent->end > memory->bytes / ELEMENT_BYTES)
        return FAIL(EG_INVALID_ARGUMENT,
                    "shape %s reaches element %" PRId64 ", but %zu bytes hold %zu",
                    SHAPE_TEXT(shape), extent->first < 0 ? extent->first : extent->end - 1,
                    memory->bytes, memory->bytes / ELEMENT_BYTES);
    TRY(check_handle(memory, extent->end == 0));
    const eg_shape whole = EG_SHAPE(extent->end);
    return shape_check(&whole);
}

/* The buffer starts at the extent's first element. */
static eg_status borrow_host_memory(eg_device *device, const eg_memory *memory,
                                    struct extent extent, struct wrapping *wrapping,
                                    struct buffer **buffer)
{
    const int64_t count = extent.end - extent.first;
    char *start = count > 0 ? (char *)memory->handle + extent.first * ELEMENT_BYTES : NULL;
    TRY(borrowed_add(&wrapping->array, start, (size_t)count * ELEMENT_BYTES));
    if (count > 0 && device_can_borrow(device, EG_FLOAT32))
        return pool_wrap(device, start, buffer);
    struct stream stream = {.device = device};
    const eg_status status = transfer_in(&stream, start, memory->type, count, buffer);
    stream_end(&stream);
    return status;
}

/* Moves the extent's first element back to where the buffer starts. */
static eg_status import_memory(eg_device *device, const eg_memory *memory, struct extent *extent,
                               struct wrapping *wrapping, struct buffer **buffer)
{
    struct import import = {memory->handle, (size_t)extent->first * ELEMENT_BYTES,
                            .bytes = memory->bytes};
    float_mode callers = float_mode_enter();
    const eg_status status = device->backend->import(device->state, &import, last_error());
    float_mode_leave(&callers);
    TRY(status);
    wrapping->imported = import.memory;
    extent->first = import.shift / ELEMENT_BYTES;
    return pool_wrap(device, import.memory, buffer);
}

static eg_status check_narrow(const eg_shape *shape, const eg_memory *memory,
                              const struct tensor_layout *layout, size_t bytes)
{
    const struct tensor_layout dense = dense_layout(shape);
    const char *type = eg_type_name(memory->type);
    if (memcmp(layout, &dense, sizeof dense) != 0)
        return FAIL(EG_INVALID_ARGUMENT, "%s must be row-major from offset 0", type);
    if (bytes > memory->bytes || (bytes == 0 && shape_count(shape) > 0))
        return FAIL(EG_INVALID_ARGUMENT, "%zu bytes are too few for shape %s in %s", memory->bytes,
                    SHAPE_TEXT(shape), type);
    return is_packed(memory->type) && memory->handle ? EG_OK : check_handle(memory, bytes == 0);
}

static eg_status import_whole(eg_device *device, const eg_memory *memory, struct wrapping *wrapping,
                              struct buffer **buffer)
{
    struct extent extent = {0};
    TRY(import_memory(device, memory, &extent, wrapping, buffer));
    if (extent.first == 0)
        return EG_OK;
    pool_release(device, *buffer);
    return FAIL(EG_INVALID_ARGUMENT, "%s on the device must be aligned to 16 bytes",
                eg_type_name(memory->type));
}

static eg_status wrap_narrow(eg_device *device, const eg_shape *shape, const eg_memory *memory,
                             const struct tensor_layout *layout, struct wrapping *wrapping,
                             struct buffer **buffer)
{
    const struct storage storage = storage_of(memory->type, shape);
    const size_t bytes = eg_type_bytes(memory->type, *shape);
    TRY(check_narrow(shape, memory, layout, bytes));
    if (memory->kind == EG_HOST_MEMORY || bytes == 0) {
        TRY(borrowed_add(&wrapping->array, bytes > 0 ? memory->handle : NULL, bytes));
        if (bytes == 0 || !device->traits.host_memory)
            return transfer_narrow_in(device, memory->handle, &storage, buffer);
        TRY(pool_wrap(device, memory->handle, buffer));
    } else {
        TRY(import_whole(device, memory, wrapping, buffer));
    }
    buffer_set_storage(*buffer, &storage);
    return EG_OK;
}

/* Uploads bytes as words, through a copy unless they are whole words already. */
static eg_status upload_packed(eg_device *device, const void *data, size_t bytes, bool is_words,
                               struct buffer **buffer)
{
    const int64_t words = divide_up((int64_t)bytes, ELEMENT_BYTES);
    void *padded = is_words ? NULL : allocate_zeroed((size_t)words, ELEMENT_BYTES);
    if (!is_words && !padded)
        return EG_OUT_OF_MEMORY;
    if (padded && bytes > 0)
        memcpy(padded, data, bytes);
    eg_status status = pool_take_weights(device, words, true, buffer);
    if (status == EG_OK) {
        status = transfer_to(device, operand_at((*buffer)->memory), padded ? padded : data,
                             EG_INT32, words);
        if (status != EG_OK)
            pool_release(device, *buffer);
    }
    free(padded);
    return status;
}

static eg_status wrap_packed(eg_device *device, const eg_shape *shape, const eg_memory *memory,
                             const struct tensor_layout *layout, struct wrapping *wrapping,
                             struct buffer **buffer)
{
    const size_t bytes = eg_type_bytes(memory->type, *shape);
    TRY(check_narrow(shape, memory, layout, bytes));
    const bool has_whole_words = memory->bytes / ELEMENT_BYTES * ELEMENT_BYTES >= bytes;
    if (memory->kind != EG_HOST_MEMORY && bytes > 0)
        return has_whole_words ? import_whole(device, memory, wrapping, buffer)
                               : FAIL(EG_INVALID_ARGUMENT,
                                      "%s on the device must be padded to a multiple of %d bytes",
                                      eg_type_name(memory->type), ELEMENT_BYTES);
    TRY(borrowed_add(&wrapping->array, bytes > 0 ? memory->handle : NULL, bytes));
    const bool is_words = has_whole_words && (uintptr_t)memory->handle % ELEMENT_BYTES == 0;
    return is_words && bytes > 0 && device_can_borrow(device, EG_FLOAT32)
               ? pool_wrap(device, memory->handle, buffer)
               : upload_packed(device, memory->handle, bytes, is_words, buffer);
}

/* Bounds spare 64-bit integers their high words. */
static void find_bounds(eg_tensor *tensor, const void *array)
{
    int64_t lowest = INT32_MAX, highest = INT32_MIN;
    for (int64_t i = shape_count(&tensor->shape); i-- > 0;) {
        const int64_t value = load_integer(tensor->integers, array, (size_t)i);
        lowest = least(lowest, value);
        highest = greatest(highest, value);
    }
    tensor->has_bounds = lowest >= INT32_MIN && highest <= INT32_MAX;
    tensor->lowest_index = (int32_t)lowest;
    tensor->highest_index = (int32_t)highest;
}

static eg_status wrap(eg_device *device, const eg_shape *shape, const eg_memory *given,
                      struct wrapping *wrapping, eg_tensor **tensor)
{
    eg_memory memory = {0};
    TRY(READ_OPTIONS(given, &memory, strides));
    TRY(shape_check_given(shape));
    TRY(check_kind(device, &memory));
    struct tensor_layout layout = layout_of_memory(shape, &memory);
    struct buffer *buffer;
    if (is_narrow(memory.type)) {
        TRY(wrap_narrow(device, shape, &memory, &layout, wrapping, &buffer));
        return tensor_adopt(device, shape, EG_NO_TYPE, buffer, &layout, tensor);
    }

    if (is_packed(memory.type)) {
        TRY(wrap_packed(device, shape, &memory, &layout, wrapping, &buffer));
        TRY(tensor_adopt(device, shape, memory.type, buffer, &layout, tensor));
        if (memory.kind == EG_HOST_MEMORY && type_size(memory.type) == sizeof(int64_t))
            find_bounds(*tensor, memory.handle);
        return EG_OK;
    }

    struct extent extent;
    TRY(check_extent(shape, &memory, &layout, &extent));
    TRY(memory.kind == EG_HOST_MEMORY || extent.end == 0
            ? borrow_host_memory(device, &memory, extent, wrapping, &buffer)
            : import_memory(device, &memory, &extent, wrapping, &buffer));
    layout.offset -= extent.first;
    return tensor_adopt(device, shape, memory.type == EG_INT32 ? EG_INT32 : EG_NO_TYPE, buffer,
                        &layout, tensor);
}

eg_status eg_tensor_wrap(eg_device *device, eg_shape shape, const eg_memory *memory,
                         void (*release)(void *context), void *context, eg_tensor **tensor)
{
    if (tensor)
        *tensor = NULL;
    if (!device || !memory || !tensor)
        return FAIL(EG_INVALID_ARGUMENT, "tensor_wrap: %s is NULL",
                    !device   ? "device"
                    : !memory ? "memory"
                              : "tensor");
    struct wrapping *wrapping = allocate_zeroed(1, sizeof *wrapping);
    if (!wrapping)
        return FAIL_IN(EG_OUT_OF_MEMORY, "tensor_wrap");
    const eg_status status = wrap(device, &shape, memory, wrapping, tensor);
    if (status != EG_OK) {
        end_wrapping(device, &wrapping->loan);
        return FAIL_IN(status, "tensor_wrap");
    }
    wrapping->loan.end = end_wrapping;
    wrapping->release = release;
    wrapping->context = context;
    (*tensor)->buffer->loan = &wrapping->loan;
    return EG_OK;
}
