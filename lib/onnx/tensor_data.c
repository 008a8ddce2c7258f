/* From a TensorProto to a tensor. Its elements are raw little-endian bytes, a list of numbers, or
 * external data. */
#include "onnx/tensor_data.h"

#include "base/error.h"
#include "base/quote.h"
#include "onnx/types.h"

#include <equigrad/onnx.h>
#include <equigrad/ops.h>
#include <equigrad/stored.h>

#include <inttypes.h>
#include <stdlib.h>

eg_status tensor_shape(const Onnx__TensorProto *tensor, eg_shape *shape)
{
    const int64_t most_elements = INT64_C(1) << 56;
    if (tensor->n_dims > EG_MAX_RANK)
        return FAIL(EG_UNAVAILABLE, "it has %zu axes, but the limit is %d", tensor->n_dims,
                    EG_MAX_RANK);
    *shape = eg_shape_from((int)tensor->n_dims, tensor->dims);
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t size = tensor->dims[axis];
        if (size < 0 || size > most_elements / count)
            return FAIL(EG_BAD_FILE, "it has an axis of size %" PRId64, size);
        count *= size ? size : 1;
    }
    return EG_OK;
}

/* The field that lists the elements, and the width of each there. */
struct list {
    void *field;
    size_t *count, width;
};

static struct list list_of(Onnx__TensorProto *tensor, eg_type type)
{
    switch (type) {
    case EG_FLOAT32:
        return (struct list){&tensor->float_data, &tensor->n_float_data, sizeof(float)};
    case EG_FLOAT64:
        return (struct list){&tensor->double_data, &tensor->n_double_data, sizeof(double)};
    case EG_INT64:
        return (struct list){&tensor->int64_data, &tensor->n_int64_data, sizeof(int64_t)};
    case EG_UINT32:
    case EG_UINT64:
        return (struct list){&tensor->uint64_data, &tensor->n_uint64_data, sizeof(uint64_t)};
    default:
        return (struct list){&tensor->int32_data, &tensor->n_int32_data, sizeof(int32_t)};
    }
}

/* A narrower element is the low bytes of its entry, so the list is packed where it lies. */
static eg_status take_list(Onnx__TensorProto *tensor, struct elements *elements)
{
    const struct list list = list_of(tensor, elements->type);
    const size_t count = eg_shape_count(elements->shape), width = element_bytes(elements->type);
    if (*list.count != count)
        return FAIL(EG_BAD_FILE, "it has %zu elements, but its shape is %s", *list.count,
                    eg_shape_text(elements->shape).chars);
    char *data;
    memcpy(&data, list.field, sizeof data);
    memset(list.field, 0, sizeof data);
    *list.count = 0;
    for (size_t i = 0; width < list.width && i < count; i++)
        memmove(data + i * width, data + i * list.width, width);
    elements->data = data;
    return EG_OK;
}

static eg_status take_raw(Onnx__TensorProto *tensor, struct elements *elements, size_t bytes)
{
    if (tensor->raw_data.len != bytes)
        return FAIL(EG_BAD_FILE, "it has %zu bytes, but shape %s of %s needs %zu",
                    tensor->raw_data.len, eg_shape_text(elements->shape).chars,
                    eg_type_name(elements->type), bytes);
    elements->data = tensor->raw_data.data;
    tensor->raw_data = (ProtobufCBinaryData){0};
    tensor->has_raw_data = false;
    return EG_OK;
}

static void forget_external_data(Onnx__TensorProto *tensor)
{
    while (tensor->n_external_data > 0)
        message_free(tensor->external_data[--tensor->n_external_data]);
    tensor->has_data_location = false;
    tensor->data_location = ONNX__TENSOR_PROTO__DATA_LOCATION__DEFAULT;
}

eg_status tensor_take(Onnx__TensorProto *tensor, struct external_files *files,
                      struct block_pool *pool, struct elements *elements)
{
    *elements = (struct elements){.type = type_in_file(tensor)};
    if (elements->type == EG_NO_TYPE)
        return FAIL(tensor->data_type ? EG_UNAVAILABLE : EG_BAD_FILE, "its type is %s",
                    name_of_number(tensor->data_type));
    if (tensor->segment)
        return FAIL(EG_UNAVAILABLE, "it is stored in segments");
    TRY(tensor_shape(tensor, &elements->shape));
    const size_t bytes = eg_shape_count(elements->shape) * element_bytes(elements->type);
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        TRY(external_read(files, tensor, bytes, pool, &elements->data));
    else
        TRY(tensor->raw_data.len ? take_raw(tensor, elements, bytes) : take_list(tensor, elements));
    forget_external_data(tensor);

    unsigned char *flags = elements->data;
    for (size_t i = 0; elements->type == EG_BOOL && i < bytes; i++)
        flags[i] = flags[i] != 0;
    return EG_OK;
}

eg_status tensor_over(eg_device *device, struct elements elements, void (*release)(void *data),
                      eg_tensor **tensor)
{
    const eg_memory memory = {sizeof memory, EG_HOST_MEMORY, elements.type, elements.data,
                              .bytes = eg_type_bytes(elements.type, elements.shape)};
    const eg_status status =
        eg_tensor_wrap(device, elements.shape, &memory, release, elements.data, tensor);
    if (status != EG_OK && release)
        release(elements.data);
    return status;
}

static eg_status read_transposed(eg_graph *graph, eg_tensor *tensor, eg_axes order,
                                 struct elements *moved)
{
    const eg_expr x = eg_transpose(eg_use_tensor(graph, tensor), order);
    moved->shape = eg_shape_of(x);
    return eg_read_typed(x, moved->type, moved->data, eg_count_of(x));
}

/* A graph would widen each byte to a word and back, which takes ten times as long. The result's
 * rows are written a band of columns at a time, whose sources stay in the cache. */
static void transpose_bytes(const uint8_t *from, eg_axes order, eg_shape shape, uint8_t *to)
{
    enum { BAND = 32 };
    int64_t steps[EG_MAX_RANK] = {0}, step = 1;
    for (int axis = shape.rank; axis-- > 0;)
        for (int place = 0; place < shape.rank; place++)
            if (order.list[place] == axis)
                steps[place] = step, step *= shape.sizes[place];
    const int last = shape.rank - 1;
    const int64_t columns = shape.sizes[last], count = step, across = steps[last];
    for (int64_t first = 0; first < columns && count > 0; first += BAND) {
        const int64_t width = columns - first < BAND ? columns - first : BAND;
        int64_t digits[EG_MAX_RANK] = {0}, source = first * across;
        for (int64_t at = first; at < count; at += columns) {
#pragma GCC unroll 8
            for (int64_t i = 0; i < width; i++)
                to[at + i] = from[source + i * across];
            for (int place = last; place-- > 0; digits[place] = 0) {
                source += steps[place];
                if (++digits[place] < shape.sizes[place])
                    break;
                source -= steps[place] * shape.sizes[place];
            }
        }
    }
}

static eg_status transpose_into(eg_device *host, struct elements elements, eg_axes order,
                                struct elements *moved)
{
    if (element_bytes(elements.type) == 1) {
        moved->shape = elements.shape;
        for (int place = 0; place < order.count; place++)
            moved->shape.sizes[place] = elements.shape.sizes[order.list[place]];
        transpose_bytes(elements.data, order, moved->shape, moved->data);
        return EG_OK;
    }
    eg_tensor *tensor = NULL;
    eg_graph *graph = NULL;
    eg_status status = tensor_over(host, elements, NULL, &tensor);
    if (status == EG_OK)
        status = eg_graph_new(host, &graph);
    if (status == EG_OK)
        status = read_transposed(graph, tensor, order, moved);
    eg_graph_free(graph);
    eg_tensor_free(tensor);
    return status;
}

eg_status elements_transpose(eg_device *host, struct elements *elements, eg_axes order)
{
    const size_t bytes = eg_type_bytes(elements->type, elements->shape);
    struct elements moved = {elements->type, .data = allocate_zeroed(bytes, 1)};
    const eg_status status =
        moved.data ? transpose_into(host, *elements, order, &moved) : EG_OUT_OF_MEMORY;
    if (status == EG_OK) {
        copy_items(elements->data, moved.data, bytes);
        elements->shape = moved.shape;
    }
    free(moved.data);
    return status;
}

static eg_status load_tensor(eg_device *device, const char *path, Onnx__TensorProto *proto,
                             struct block_pool *pool, eg_tensor **tensor)
{
    if (proto->data_type == ONNX_DOUBLE)
        return FAIL(EG_UNAVAILABLE, "its type is %s", name_of_number(ONNX_DOUBLE));
    struct external_files files = {.model_path = path};
    struct elements elements;
    const eg_status status = tensor_take(proto, &files, pool, &elements);
    external_close(&files);
    return status == EG_OK ? tensor_over(device, elements, block_free, tensor) : status;
}

eg_status eg_onnx_read_tensor(eg_device *device, const char *path, eg_tensor **tensor, char **name)
{
    if (tensor)
        *tensor = NULL;
    if (name)
        *name = NULL;
    if (!device || !path || !tensor)
        return FAIL(EG_INVALID_ARGUMENT, "onnx_read_tensor: device, path or tensor is NULL");
    struct block_pool pool = {0};
    Onnx__TensorProto *proto = NULL;
    eg_status status =
        parse_file((struct location){.path = path}, &onnx__tensor_proto__descriptor, &pool, &proto);
    if (status == EG_OK)
        status = load_tensor(device, path, proto, &pool, tensor);
    if (status == EG_OK && name && !(*name = strdup(text_of(proto->name)))) {
        eg_tensor_free(*tensor);
        *tensor = NULL;
        status = FAIL(EG_OUT_OF_MEMORY, "out of host memory");
    }
    message_free(proto);
    block_pool_close(&pool);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "onnx_read_tensor: %s", QUOTED(path));
}
