/* Checking and combining shapes. Inside the library the batch is dimension 0, and axis a is
 * dimension a + 1. */
#ifndef EG_BASE_SHAPE_H
#define EG_BASE_SHAPE_H

#include <equigrad/shape.h>

/* A set of dimensions: bit d stands for dimension d. */
typedef uint16_t dim_set;

static inline dim_set dim_bit(int dim)
{
    return (dim_set)(1U << dim);
}

static inline int64_t dim_size(const eg_shape *shape, int dim)
{
    return dim == 0 ? shape->batch : shape->sizes[dim - 1];
}

static inline void set_dim_size(eg_shape *shape, int dim, int64_t size)
{
    *(dim == 0 ? &shape->batch : &shape->sizes[dim - 1]) = size;
}

/* The number of a set's only dimension. */
static inline int only_dim(dim_set dim)
{
    return __builtin_ctz(dim);
}

/* A shape's text, which lasts to the end of the full expression, and so can be a printf
 * argument. */
#define SHAPE_TEXT(pointer) (eg_shape_text(*(pointer)).chars)

eg_status shape_check(const eg_shape *shape);

/* shape_check for a shape from the caller. It also refuses a batch of 0 that comes from a field
 * left out of an initialiser. A deliberate 0 is recognised by the mark that shape_mark,
 * eg_batched and the functions below leave. */
eg_status shape_check_given(const eg_shape *shape);
void shape_mark(eg_shape *shape);

/* The number of elements, batch included, of a valid shape. */
int64_t shape_count(const eg_shape *shape);

eg_status shape_broadcast(const eg_shape *a, const eg_shape *b, eg_shape *result);

/* The dimensions of `whole` along which `part` is repeated when it is broadcast. */
dim_set shape_broadcast_dims(const eg_shape *part, const eg_shape *whole);

eg_shape shape_without(const eg_shape *shape, dim_set dims);

/* The shape with a size of 1 in these dimensions. */
eg_shape shape_flattened(const eg_shape *shape, dim_set dims);

/* The shape with a new axis as dimension `dim`, which is not 0. The rank must be below the
 * limit. */
eg_shape shape_inserted(const eg_shape *shape, int dim, int64_t size);

eg_status shape_find_axis(const eg_shape *shape, int axis, dim_set *dim);
eg_status shape_find_axes(const eg_shape *shape, const eg_axes *axes, dim_set *dims);

/* Lists the axes' dimensions in the caller's order. `dims` has room for every axis and the batch.
 */
eg_status shape_list_axes(const eg_shape *shape, const eg_axes *axes, int *dims, int *count);

/* As shape_find_axes for a reduction, whose axes may be from eg_kept_axes. */
eg_status shape_find_reduced_axes(const eg_shape *shape, const eg_axes *axes, dim_set *dims);
bool axes_are_kept(const eg_axes *axes);

/* Checks a caller's array against the shape that it is to hold. */
eg_status shape_check_array(const eg_shape *shape, const char *name, const void *array,
                            size_t count);

#endif
