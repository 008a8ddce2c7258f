/* A tensor's layout and its life. */
#include "store/tensor.h"

#include "base/array.h"
#include "device/transfer.h"
#include "store/parameter.h"

#include <stdlib.h>

struct tensor_layout dense_layout(const eg_shape *shape)
{
    struct tensor_layout layout = {0};
    int64_t stride = 1;
    for (int dim = shape->rank; dim >= 0; stride *= dim_size(shape, dim--))
        layout.strides[dim] = stride;
    return layout;
}

/* A stride that no element uses may be anything, so the dense one stands in for it. */
struct tensor_layout layout_of_memory(const eg_shape *shape, const eg_memory *memory)
{
    struct tensor_layout layout = dense_layout(shape);
    if (shape_count(shape) == 0)
        return layout;
    layout.offset = memory->offset;
    for (int dim = 0; memory->has_strides && dim <= shape->rank; dim++)
        if (dim_size(shape, dim) > 1)
            layout.strides[dim] = dim == 0 ? memory->batch_stride : memory->strides[dim - 1];
    return layout;
}

bool tensor_is_dense(const eg_tensor *tensor)
{
    const struct tensor_layout dense = dense_layout(&tensor->shape),
                               own = layout_of_memory(&tensor->shape, &tensor->memory);
    return memcmp(&own, &dense, sizeof own) == 0;
}

bool layout_span(const eg_shape *shape, const struct tensor_layout *layout, int64_t *first,
                 int64_t *end)
{
    *first = *end = 0;
    if (shape_count(shape) == 0)
        return true;
    *first = layout->offset;
    bool overflows = __builtin_add_overflow(layout->offset, 1, end);
    for (int dim = 0; dim <= shape->rank; dim++) {
        int64_t reach, *side = layout->strides[dim] < 0 ? first : end;
        overflows |= __builtin_mul_overflow(layout->strides[dim], dim_size(shape, dim) - 1, &reach);
        overflows |= __builtin_add_overflow(*side, reach, side);
    }
    return !overflows;
}

static eg_status copy_to_host(eg_tensor *tensor)
{
    const int64_t words = packed_words(tensor->integers, shape_count(&tensor->shape));
    tensor->memory.handle = tensor->host_bytes = allocate_zeroed((size_t)words, sizeof(int32_t));
    return tensor->host_bytes
               ? transfer_out(tensor->device, tensor->buffer, tensor->host_bytes, EG_INT32, words)
               : EG_OUT_OF_MEMORY;
}

eg_status tensor_adopt(eg_device *device, const eg_shape *shape, eg_type integers,
                       struct buffer *buffer, const struct tensor_layout *layout,
                       eg_tensor **created)
{
    eg_tensor *tensor = allocate_zeroed(1, sizeof *tensor);
    if (!tensor) {
        pool_release(device, buffer);
        return EG_OUT_OF_MEMORY;
    }
    tensor->device = device_retain(device);
    atomic_init(&tensor->users, 1);
    tensor->shape = *shape;
    tensor->integers = integers;
    tensor->buffer = buffer;
    if (!buffer->shared)
        buffer->shared = true;

    int64_t first, end;
    (void)layout_span(shape, layout, &first, &end);
    const bool is_stored = buffer_is_narrow(buffer);
    const eg_type type = is_stored             ? buffer->storage.type
                         : is_packed(integers) ? integers
                                               : stored_type(device, integers);
    tensor->memory = (eg_memory){.size = sizeof(eg_memory),
                                 .kind = device->traits.native.kind,
                                 .type = type,
                                 .handle = buffer->memory,
                                 .bytes = is_stored ? storage_bytes(&buffer->storage)
                                                    : (size_t)end * type_size(type),
                                 .offset = layout->offset,
                                 .has_strides = true,
                                 .batch_stride = layout->strides[0]};
    memcpy(tensor->memory.strides, layout->strides + 1, sizeof tensor->memory.strides);
    const eg_status status =
        is_packed(integers) && device->traits.type == EG_FLOAT64 ? copy_to_host(tensor) : EG_OK;
    if (status == EG_OK)
        *created = tensor;
    else
        eg_tensor_free(tensor);
    return status;
}

eg_status eg_tensor_of_parameter(eg_parameter *parameter, eg_tensor **tensor)
{
    static const char call[] = "tensor_of_parameter";
    if (!tensor)
        return FAIL(EG_INVALID_ARGUMENT, "%s: tensor is NULL", call);
    *tensor = NULL;
    TRY(parameter_check(parameter, NULL, call, NULL));
    const struct tensor_layout layout = dense_layout(&parameter->shape);
    return parameter_outcome(tensor_adopt(parameter->device, &parameter->shape, EG_NO_TYPE,
                                          parameter_hold(parameter), &layout, tensor),
                             call, parameter);
}

eg_tensor *eg_tensor_retain(eg_tensor *tensor)
{
    if (tensor)
        atomic_fetch_add(&tensor->users, 1);
    return tensor;
}

void eg_tensor_free(eg_tensor *tensor)
{
    if (!tensor || atomic_fetch_sub(&tensor->users, 1) > 1)
        return;
    pool_release(tensor->device, tensor->buffer);
    eg_device_close(tensor->device);
    free(tensor->host_bytes);
    free(tensor);
}

eg_shape eg_tensor_shape(const eg_tensor *tensor)
{
    return tensor ? tensor->shape : (eg_shape){.rank = -1};
}

eg_type eg_tensor_type(const eg_tensor *tensor)
{
    return !tensor ? EG_NO_TYPE : tensor->integers ? tensor->integers : tensor->memory.type;
}

eg_device *eg_tensor_device(const eg_tensor *tensor)
{
    return tensor ? tensor->device : NULL;
}

const eg_memory *eg_tensor_memory(const eg_tensor *tensor)
{
    return tensor ? &tensor->memory : NULL;
}
