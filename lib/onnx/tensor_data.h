/* The shapes and elements of TensorProtos. */
#ifndef EG_ONNX_TENSOR_DATA_H
#define EG_ONNX_TENSOR_DATA_H

#include "onnx/external.h"

#include <equigrad/tensor.h>

/* Elements on the host, row-major. */
struct elements {
    eg_type type;
    eg_shape shape;
    void *data;
};

/* A rank over our limit is EG_UNAVAILABLE. */
eg_status tensor_shape(const Onnx__TensorProto *tensor, eg_shape *shape);

/* Moves the elements into a block, wherever they were, and leaves the message without any. */
eg_status tensor_take(Onnx__TensorProto *tensor, struct external_files *files,
                      struct block_pool *pool, struct elements *elements);

/* A tensor over the elements. `release` is as for eg_tensor_wrap, but is called on failure too. */
eg_status tensor_over(eg_device *device, struct elements elements, void (*release)(void *data),
                      eg_tensor **tensor);

/* Rearranges the elements as eg_transpose would, in the same memory. */
eg_status elements_transpose(eg_device *host, struct elements *elements, eg_axes order);

#endif
