/* Convolution and pooling. An image is {height, width, channels}, or {height, width} for one
 * channel. Axes before those three hold more images. Any argument may have a batch. */
#ifndef EQUIGRAD_OPS_CONVOLUTION_H
#define EQUIGRAD_OPS_CONVOLUTION_H

#include <equigrad/graph.h>

/* Each array has an element for each axis in space, the first axis first. A stride, a dilation or
 * `groups` of 0 means 1, and no element may be beyond 2^31 - 1 in size. */
typedef struct eg_conv_options {
    size_t size; /* of this struct */
    int64_t strides[3];
    int64_t dilations[3]; /* the distance between the filter's taps */

    /* PyTorch's `padding` goes in both. A negative one crops. */
    int64_t padding_before[3], padding_after[3];

    int64_t output_padding[3]; /* only for eg_conv_transpose */
    int64_t groups;            /* equal runs of the channels, in and out, that do not mix */
} eg_conv_options;

/* Cross-correlation along one, two or three axes. x is {..., space..., channels in}, and the filter
 * {taps..., channels in / groups, channels out}; its rank says how many axes are space. `bias` is
 * {channels out}. It and `options` may be NULL. Along each axis,
 *
 *     y[i] = sum over t of x[i * stride + t * dilation - padding_before] filter[t]
 *
 * for every i whose taps lie within the padding. Terms outside x are left out, which only differs
 * from zeros if the filter is not finite. x's windows are not copied out. */
EG_API eg_expr eg_conv(eg_expr x, eg_expr filter, const eg_expr *bias,
                       const eg_conv_options *options);

/* The transposed convolution, with the same layouts: x[i] filter[t] is added to
 * y[i * stride + t * dilation - padding_before]. An axis of n becomes one of
 * (n - 1) * stride + (taps - 1) * dilation + 1 + output_padding, less both paddings. */
EG_API eg_expr eg_conv_transpose(eg_expr x, eg_expr filter, const eg_expr *bias,
                                 const eg_conv_options *options);

/* These are TensorFlow's two ways to pad, and no widths. PyTorch's `padding=1` pads otherwise when
 * there is a stride, so any number but 0 is an error here: give widths in the options instead. */
typedef enum eg_padding {
    /* Windows lie within the image. */
    EG_VALID_PADDING = 0,
    /* There are ceil(size / stride) windows. The smaller half of the padding comes first. */
    EG_SAME_PADDING = 1 << 30
} eg_padding;

/* eg_conv with a filter {height, width, channels in, channels out}. Windows and strides are at
 * least 1. */
EG_API eg_expr eg_conv2d(eg_expr x, eg_expr filter, const eg_expr *bias, int64_t row_stride,
                         int64_t column_stride, eg_padding padding);

/* As eg_max: a NaN wins, and the first maximum, row by row, gets all of the gradient. Padding never
 * wins, even against -inf. The result has x's rank. */
EG_API eg_expr eg_max_pool2d(eg_expr x, int64_t rows, int64_t columns, int64_t row_stride,
                             int64_t column_stride, eg_padding padding);

/* y[q,t] = sum over r and k of x[r,t+k] filter[r,k,q]. A filter {r,k} has one q. Further axes of x
 * come first, and are kept. */
EG_API eg_expr eg_filter1d_narrow(eg_expr x, eg_expr filter);

/* The k largest along `axis`, in their original order. Of equals, the first is kept. */
EG_API eg_expr eg_kmax_pool(eg_expr x, int axis, int64_t k);

/* Sums each run of n along the first axis, which n divides. */
EG_API eg_expr eg_fold_rows(eg_expr x, int64_t n);

/* Sums each window of n along the last axis. */
EG_API eg_expr eg_kmh_ngram(eg_expr x, int64_t n);

/* Along the last axis, of size n: y[k] = sum over i of u[i] v[(k - i) mod n], and with k + i.
 * The other axes broadcast. Each line takes time and memory in proportion to n^2. */
EG_API eg_expr eg_circ_conv(eg_expr u, eg_expr v);
EG_API eg_expr eg_circ_corr(eg_expr u, eg_expr v);

#endif
