/* ONNX's element types, which its files give by number, and the declared types of values. */
#ifndef EG_ONNX_TYPES_H
#define EG_ONNX_TYPES_H

#include <equigrad/device.h>

#include <onnx.pb-c.h>

enum { ONNX_FLOAT = 1, ONNX_INT64 = 7, ONNX_DOUBLE = 11 };

const char *name_of_number(int64_t number);
eg_type type_of_number(int64_t number); /* EG_NO_TYPE if we lack it */

/* The same, but EG_FLOAT64 for that type, which a model's own tensors may have; see float64.h. */
eg_type type_in_file(const Onnx__TensorProto *tensor);

/* For a type that these give. */
size_t element_bytes(eg_type type);

/* "float32", "sequence" and so on. */
const char *name_of_type(const Onnx__TypeProto *type);

/* NULL unless the value is declared to be a tensor. */
const Onnx__TypeProto__Tensor *declared_tensor(const Onnx__ValueInfoProto *info);

/* -1 for a dynamic axis. */
int64_t declared_size(const Onnx__TensorShapeProto *shape, size_t axis);

#endif
