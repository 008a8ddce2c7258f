/* The table of ONNX's element types, and reading declarations. */
#include "onnx/types.h"

#include <equigrad/stored.h>

static const struct {
    const char *name;
    eg_type type;
} types[] = {
    {"undefined", EG_NO_TYPE},
    {"float32", EG_FLOAT32},
    {"uint8", EG_UINT8},
    {"int8", EG_INT8},
    {"uint16", EG_UINT16},
    {"int16", EG_INT16},
    {"int32", EG_INT32},
    {"int64", EG_INT64},
    {"string", EG_NO_TYPE},
    {"bool", EG_BOOL},
    {"float16", EG_FLOAT16},
    {"float64", EG_NO_TYPE},
    {"uint32", EG_UINT32},
    {"uint64", EG_UINT64},
    {"complex64", EG_NO_TYPE},
    {"complex128", EG_NO_TYPE},
    {"bfloat16", EG_BFLOAT16},
    {"float8e4m3fn", EG_NO_TYPE},
    {"float8e4m3fnuz", EG_NO_TYPE},
    {"float8e5m2", EG_NO_TYPE},
    {"float8e5m2fnuz", EG_NO_TYPE},
    {"uint4", EG_NO_TYPE},
    {"int4", EG_NO_TYPE},
    {"float4e2m1", EG_NO_TYPE},
    {"float8e8m0", EG_NO_TYPE},
    {"uint2", EG_NO_TYPE},
    {"int2", EG_NO_TYPE},
    {"float6e2m3", EG_NO_TYPE},
    {"float6e3m2", EG_NO_TYPE},
};

static bool is_listed(int64_t number)
{
    return (uint64_t)number < sizeof types / sizeof *types;
}

eg_type type_of_number(int64_t number)
{
    return is_listed(number) ? types[number].type : EG_NO_TYPE;
}

const char *name_of_number(int64_t number)
{
    return is_listed(number) ? types[number].name : "unknown";
}

eg_type type_in_file(const Onnx__TensorProto *tensor)
{
    return tensor->data_type == ONNX_DOUBLE ? EG_FLOAT64 : type_of_number(tensor->data_type);
}

size_t element_bytes(eg_type type)
{
    return eg_type_bytes(type, EG_SCALAR);
}

const char *name_of_type(const Onnx__TypeProto *type)
{
    switch (type ? type->value_case : ONNX__TYPE_PROTO__VALUE__NOT_SET) {
    case ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE:
        return name_of_number(type->tensor_type->elem_type);
    case ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE:
        return "sequence";
    case ONNX__TYPE_PROTO__VALUE_MAP_TYPE:
        return "map";
    case ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE:
        return "optional";
    case ONNX__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE:
        return "sparse tensor";
    default:
        return name_of_number(0);
    }
}

const Onnx__TypeProto__Tensor *declared_tensor(const Onnx__ValueInfoProto *info)
{
    return info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE
               ? info->type->tensor_type
               : NULL;
}

int64_t declared_size(const Onnx__TensorShapeProto *shape, size_t axis)
{
    const Onnx__TensorShapeProto__Dimension *size = shape->dim[axis];
    return size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
                   size->dim_value >= 0
               ? size->dim_value
               : -1;
}
