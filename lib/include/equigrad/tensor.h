/* Tensors: values that outlive graphs, and memory that is shared with other code.
 *
 * A tensor is a counted handle to elements on one device. Its values never change, and threads may
 * share it. docs/tensors.md has examples. */
#ifndef EQUIGRAD_TENSOR_H
#define EQUIGRAD_TENSOR_H

#include <equigrad/parameter.h>

typedef struct eg_tensor eg_tensor;

/* Computes x, of any type, and keeps it as eg_eval does. The tensor shares x's memory.
 * It is a copy only if x lies in an array of eg_input_view, is part of a value that nothing keeps,
 * has no stride for each axis, comes out of a batched pass, or holds computed integers other than
 * EG_INT32. */
EG_API eg_status eg_tensor_of(eg_expr x, eg_tensor **tensor);

/* The tensor as an input of a graph on its device, with no copy. The graph holds the memory. */
EG_API eg_expr eg_use_tensor(eg_graph *graph, eg_tensor *tensor);

/* The parameter's current version, with no copy. Later versions leave the tensor as it is. */
EG_API eg_status eg_tensor_of_parameter(eg_parameter *parameter, eg_tensor **tensor);

/* A new parameter, whose first version shares the tensor's memory if that is dense and starts at
 * offset 0. `name` is copied, and NULL is "". */
EG_API eg_status eg_parameter_of_tensor(eg_tensor *tensor, const char *name,
                                        eg_parameter **parameter);

/* Adds a handle, which is the same pointer, and gives one up. NULL is ignored. */
EG_API eg_tensor *eg_tensor_retain(eg_tensor *tensor);
EG_API void eg_tensor_free(eg_tensor *tensor);

/* For NULL these give a rank of -1, EG_NO_TYPE and NULL. The device is only lent. */
EG_API eg_shape eg_tensor_shape(const eg_tensor *tensor);
EG_API eg_type eg_tensor_type(const eg_tensor *tensor);
EG_API eg_device *eg_tensor_device(const eg_tensor *tensor);

/* Row-major, as eg_read and eg_read_indices. */
EG_API eg_status eg_tensor_read(eg_tensor *tensor, float *out, size_t count);
EG_API eg_status eg_tensor_read_indices(eg_tensor *tensor, int32_t *out, size_t count);
EG_API eg_status eg_tensor_read_typed(eg_tensor *tensor, eg_type type, void *out, size_t count);

/* Where a tensor's elements lie. With `has_strides`, element (i, j, ...) of item b is number
 * offset + b * batch_stride + i * strides[0] + j * strides[1] ... of the memory, and a stride may
 * be negative or zero. Without, the elements are row-major from `offset` on. */
typedef struct eg_memory {
    size_t size; /* sizeof(eg_memory), which may grow */
    eg_memory_kind kind;
    eg_type type;
    void *handle; /* a host pointer, a cl_mem or a CUdeviceptr */
    size_t bytes; /* how many may be read, from `handle` on */
    int64_t offset;
    bool has_strides;
    int64_t batch_stride, strides[EG_MAX_RANK];
} eg_memory;

/* A tensor over the caller's memory, of any type but EG_FLOAT64. A narrow type, or an integer type
 * other than EG_INT32, must be row-major from offset 0. The library never writes to the memory, and
 * the caller must not until its last use is over. A cl_mem or a CUDA pointer must belong to the
 * device's context. Host memory suits any device, though only `cpu` reads it without a copy.
 *
 * `release`, unless NULL, is called once: when no tensor, graph, parameter or gradient holds the
 * memory, and the device has finished its queued work, for which that call waits. It may run on any
 * thread that uses the device, under none of the library's locks. If wrapping fails, it is not
 * called. */
EG_API eg_status eg_tensor_wrap(eg_device *device, eg_shape shape, const eg_memory *memory,
                                void (*release)(void *context), void *context, eg_tensor **tensor);

/* The tensor's own memory, always with strides, to read for as long as the tensor lives. Its type
 * is EG_FLOAT64 on `reference`, for EG_INT32 too. Does not wait for the device: see
 * eg_device_run_before. NULL for NULL. */
EG_API const eg_memory *eg_tensor_memory(const eg_tensor *tensor);

#endif
