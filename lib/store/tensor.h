/* A tensor: a hold on a buffer, and where its elements lie there. */
#ifndef EG_STORE_TENSOR_H
#define EG_STORE_TENSOR_H

#include "base/shape.h"
#include "device/device.h"
#include <equigrad/tensor.h>

struct eg_tensor {
    eg_device *device;
    atomic_size_t users;
    eg_shape shape;
    eg_type integers; /* EG_NO_TYPE for numbers */
    bool has_bounds;
    int32_t lowest_index, highest_index; /* of the words that a graph would hold; need not occur */
    struct buffer *buffer; /* a packed type's has words, as ops/integer_nodes.h describes */
    void *host_bytes;      /* a copy of those, on a device that keeps words in doubles */
    eg_memory memory;      /* the buffer's, up to the last element that the tensor has */
};

/* The offset, and a stride for each dimension. The batch is dimension 0. */
struct tensor_layout {
    int64_t offset, strides[1 + EG_MAX_RANK];
};

struct tensor_layout dense_layout(const eg_shape *shape);
struct tensor_layout layout_of_memory(const eg_shape *shape, const eg_memory *memory);

/* Whether the elements are row-major from the buffer's start. */
bool tensor_is_dense(const eg_tensor *tensor);

/* Finds the elements that a layout reaches, from `*first` up to `*end`. False if those overflow. */
bool layout_span(const eg_shape *shape, const struct tensor_layout *layout, int64_t *first,
                 int64_t *end);

/* A new tensor, which takes the hold on `buffer` over even if this fails. Indices start unbounded.
 */
eg_status tensor_adopt(eg_device *device, const eg_shape *shape, eg_type integers,
                       struct buffer *buffer, const struct tensor_layout *layout,
                       eg_tensor **created);

#endif
