/* Ops that change the sizes of axes: padding, cropping and interpolation. */
#ifndef EQUIGRAD_OPS_RESIZING_H
#define EQUIGRAD_OPS_RESIZING_H

#include <equigrad/graph.h>

/* What lies beyond the ends of a b c. */
typedef enum eg_pad_mode {
    EG_PAD_CONSTANT = 0,
    EG_PAD_REFLECT = 1, /* c b | a b c | b a, and so on back and forth */
    EG_PAD_EDGE = 2,    /* a a | a b c | c c */
    EG_PAD_WRAP = 3     /* b c | a b c | a b */
} eg_pad_mode;

/* Adds before[i] and after[i] positions to the ends of the i-th of `axes`. A negative number crops,
 * which comes first. x holds numbers or integers. `value` is NULL for zero, or a scalar of x's
 * type; only EG_PAD_CONSTANT reads it. */
EG_API eg_expr eg_pad(eg_expr x, eg_axes axes, const int64_t *before, const int64_t *after,
                      eg_pad_mode mode, const eg_expr *value);

typedef enum eg_interpolation {
    EG_LINEAR = 0,
    EG_CUBIC = 1,
    /* These take one element, so x may hold integers. They differ in how a position is rounded. */
    EG_NEAREST_HALF_UP = 2,
    EG_NEAREST_HALF_DOWN = 3,
    EG_NEAREST_FLOOR = 4,
    EG_NEAREST_CEIL = 5
} eg_interpolation;

/* Where position j of the result's m lies among x's n, for a scale s. The names are ONNX's. */
typedef enum eg_coordinates {
    EG_HALF_PIXEL = 0,           /* (j + 1/2) / s - 1/2 */
    EG_ALIGN_CORNERS = 1,        /* j (n - 1) / (m - 1), or 0 if m is 1 */
    EG_ASYMMETRIC = 2,           /* j / s */
    EG_PYTORCH_HALF_PIXEL = 3,   /* as EG_HALF_PIXEL, but 0 if m is 1 */
    EG_HALF_PIXEL_SYMMETRIC = 4, /* as EG_HALF_PIXEL, but centred where m is not s n */
    EG_CROP_AND_RESIZE = 5,     /* evenly from start (n - 1) to end (n - 1), or between if m is 1 */
    EG_TF_HALF_PIXEL_FOR_NN = 6 /* (j + 1/2) / s */
} eg_coordinates;

/* The lists have an entry for each of the call's axes. */
typedef struct eg_resize_options {
    size_t size; /* of this struct */
    eg_interpolation interpolation;
    eg_coordinates coordinates;
    const double *scales; /* NULL for m / n */
    const float *cubic_a; /* the parameter of Keys's cubic; NULL for -0.75 */
    bool antialias;       /* widens a linear or cubic filter by 1 / s, where s is below 1 */

    /* Leaves out what the filter meets beyond x's ends, and scales the other weights to a sum of 1.
     * Otherwise the ends repeat. */
    bool exclude_outside;

    /* For EG_CROP_AND_RESIZE. Positions beyond x's ends get `fill`, which is as eg_pad's value. */
    const double *starts, *ends;
    const eg_expr *fill;
} eg_resize_options;

/* Gives the i-th of `axes` the size sizes[i], one axis at a time. With NULL for `options` this is
 * PyTorch's linear interpolation; docs/ops.md has its other modes. */
EG_API eg_expr eg_resize(eg_expr x, eg_axes axes, const int64_t *sizes,
                         const eg_resize_options *options);

#endif
