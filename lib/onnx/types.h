/* ONNX's element types, which its files give by number. */
#ifndef EG_ONNX_TYPES_H
#define EG_ONNX_TYPES_H

#include <equigrad/device.h>

enum { ONNX_FLOAT = 1, ONNX_INT64 = 7 };

eg_type type_of_number(int64_t number); /* EG_NO_TYPE if we lack it */
const char *name_of_number(int64_t number);

/* For a type that type_of_number gives. */
size_t element_bytes(eg_type type);

#endif
