/* Shapes and sets of axes. Both are plain values, checked by the calls that take them.
 *
 * Data is row-major. The batch is a separate count, stored slowest: axes describe one item. A
 * negative axis counts from the end. */
#ifndef EQUIGRAD_SHAPE_H
#define EQUIGRAD_SHAPE_H

#include <equigrad/base.h>

#include <limits.h>

#define EG_MAX_RANK 8

/* Names the batch wherever an op takes an axis. */
#define EG_BATCH_AXIS INT_MIN

/* A shape that is written field by field needs its batch, or the call that takes it fails. For an
 * empty batch, use eg_batched(shape, 0). The sizes past the rank are the library's. */
typedef struct eg_shape {
    int rank;
    int64_t batch;
    int64_t sizes[EG_MAX_RANK];
} eg_shape;

#define EG_SCALAR eg_shape_from(0, NULL)

/* EG_SHAPE(2, 3): sizes of any integer types, with a batch of 1. */
#define EG_SHAPE(...) eg_shape_listed_(EG_LIST_(int64_t, __VA_ARGS__))

EG_API eg_shape eg_shape_from(int rank, const int64_t *sizes);
EG_API eg_shape eg_batched(eg_shape shape, int64_t batch);

/* The number of elements, batch included; 0 for an invalid shape. */
EG_API size_t eg_shape_count(eg_shape shape);
EG_API bool eg_shape_equal(eg_shape a, eg_shape b);

/* eg_shape_text(shape).chars is "{3,4}", or "{3,4} batch 2". */
typedef struct eg_short_text {
    char chars[256];
} eg_short_text;
EG_API eg_short_text eg_shape_text(eg_shape shape);

typedef struct eg_axes {
    int count; /* of the list; negative in the two named sets below */
    int list[EG_MAX_RANK + 1];
} eg_axes;

/* EG_AXES(0, -1, EG_BATCH_AXIS): each axis once, in any order. */
#define EG_AXES(...) eg_axes_listed_(EG_LIST_(int, __VA_ARGS__))
#define EG_NO_AXES eg_axes_from(0, NULL)
#define EG_ITEM_AXES eg_every_axis(false) /* every axis, but not the batch */
#define EG_ALL_AXES eg_every_axis(true)   /* every axis and the batch */

EG_API eg_axes eg_axes_from(size_t count, const int *axes);
EG_API eg_axes eg_every_axis(bool with_batch);

/* The same axes, for a reduction that is to keep them at size 1. Other ops refuse such a set. */
EG_API eg_axes eg_kept_axes(eg_axes axes);

/* Private helpers of the macros above. EG_LIST_ gives the number of its values, then the first
 * nine of them, cast and padded. More than 16 values do not compile. */
#define EG_LIST_(T, ...)                                                                         \
    EG_COUNT_(__VA_ARGS__, (, 16), (, 15), (, 14), (, 13), (, 12), (, 11), (, 10), (, 9), (, 8), \
              (, 7), (, 6), (, 5), (, 4), (, 3), (, 2), (, 1), 0),                               \
        EG_NINE_(T, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define EG_COUNT_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) \
    EG_AT_MOST_16_VALUES_ count
#define EG_AT_MOST_16_VALUES_(nothing, count) count
#define EG_NINE_(T, a, b, c, d, e, f, g, h, i, ...) \
    (T)(a), (T)(b), (T)(c), (T)(d), (T)(e), (T)(f), (T)(g), (T)(h), (T)(i)

static inline eg_shape eg_shape_listed_(int rank, int64_t a, int64_t b, int64_t c, int64_t d,
                                        int64_t e, int64_t f, int64_t g, int64_t h, int64_t i)
{
    const int64_t sizes[] = {a, b, c, d, e, f, g, h, i};
    return eg_shape_from(rank, sizes);
}

static inline eg_axes eg_axes_listed_(size_t count, int a, int b, int c, int d, int e, int f, int g,
                                      int h, int i)
{
    const int axes[] = {a, b, c, d, e, f, g, h, i};
    return eg_axes_from(count, axes);
}

#endif
