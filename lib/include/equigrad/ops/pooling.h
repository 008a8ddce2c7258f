/* Pooling in one to three dimensions. x ends in those axes and then the channels, as {height,
 * width, channels} does. Axes before them hold more images. The defaults are PyTorch's. */
#ifndef EQUIGRAD_OPS_POOLING_H
#define EQUIGRAD_OPS_POOLING_H

#include <equigrad/graph.h>

/* The lists have an entry for each pooled axis, from the first. */
typedef struct eg_pool_options {
    size_t size;    /* of this struct */
    int dimensions; /* from 1 to 3 */
    int64_t window[3];
    int64_t stride[3];           /* 0 for the window's size */
    int64_t dilation[3];         /* the distance between a window's cells; 0 for 1 */
    int64_t before[3], after[3]; /* the padding */

    /* Adds a last window that reaches past the padding, if it starts before the image ends. */
    bool ceil_mode;
    /* An average divides by the window's pixels, and not also by its cells of padding. */
    bool exclude_padding;
} eg_pool_options;

/* As eg_max: a NaN wins, and the first maximum, row by row, gets all of the gradient. Padding never
 * wins, even against -inf. A window of only padding gives -inf. */
EG_API eg_expr eg_max_pool(eg_expr x, const eg_pool_options *options);

/* Where each of those maxima lies: its pixel's number in its image, counted row by row (EG_INT32).
 * A window of only padding gives -1. */
EG_API eg_expr eg_max_pool_indices(eg_expr x, const eg_pool_options *options);

/* Padding is zeros. */
EG_API eg_expr eg_sum_pool(eg_expr x, const eg_pool_options *options);
EG_API eg_expr eg_average_pool(eg_expr x, const eg_pool_options *options);

#endif
