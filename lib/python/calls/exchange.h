/* What exchange.c and dlpack.c share: arrays in anyone's memory. */
#ifndef EG_PYTHON_CALLS_EXCHANGE_H
#define EG_PYTHON_CALLS_EXCHANGE_H

#include "python/calls/models.h"

struct strided {
    eg_memory_kind kind;
    eg_type type;
    eg_shape shape;
    char *first;                  /* the element whose indices are all 0 */
    int64_t strides[EG_MAX_RANK]; /* in elements */
};

extern PyTypeObject *memory_type;
extern PyType_Spec memory_spec;

/* The buffer protocol of tensors. */
int tensor_get_buffer(PyObject *self, Py_buffer *view, int flags);

/* Not for q8 and q4. */
size_t element_bytes(eg_type type);

void set_dense_strides(struct strided *array);

/* The value of an argument of kind v, which the caller frees. */
bool take_value(struct call *call, const struct argument *tensor, eg_tensor **value);

/* Describes a value, unless its memory does not hold elements of `type` as an array would. */
bool describe_value(const eg_tensor *value, eg_type type, struct strided *array);

/* For NumPy to view an array of the host, which `owner` keeps:
 * (Memory, type, shape, offset in bytes, strides in bytes). */
PyObject *view_of(const struct strided *array, PyObject *owner);

/* Whether a device with this kind of memory can read the array where it lies. */
bool can_wrap(const struct strided *array);

/* A tensor over such an array, which holds `owner` for as long as it needs the memory. */
bool wrap_array(eg_device *device, const struct strided *array, PyObject *owner, eg_tensor **value);

#endif
