/* The element types of safetensors. */
#ifndef EG_IO_DTYPES_H
#define EG_IO_DTYPES_H

#include "base/types.h"

#include <equigrad/shape.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold little-endian numbers");

struct dtype {
    const char *name;
    unsigned bits;
    eg_type loads_as; /* EG_INT32 for integers and booleans, and EG_NO_TYPE if it does not load */
    bool is_signed;   /* of integers */

    /* A type of real numbers has one of these two. `convert` returns false if a finite value is too
     * large for a float. */
    bool (*convert)(const void *elements, size_t count, float *out);
    float (*widen)(unsigned byte);
};

static inline bool has_scales(eg_type type)
{
    return type_traits[type].has_scales;
}

/* The length of the rows that a narrow type stores. The rank is within the limit. */
static inline int64_t row_length(const eg_shape *shape)
{
    return shape->rank > 0 ? shape->sizes[shape->rank - 1] : 1;
}

/* Returns NULL for an unknown type. */
const struct dtype *dtype_named(const char *name);

/* A name as eg_file_tensor has it, for any type that a device stores. */
const char *file_type_name(eg_type type);

/* These decode real numbers, and integers. A value that does not fit is EG_BAD_FILE. */
eg_status dtype_to_floats(const struct dtype *dtype, const void *elements, size_t count,
                          float *out);
eg_status dtype_to_indices(const struct dtype *dtype, const void *elements, size_t count,
                           int32_t *out);

#endif
