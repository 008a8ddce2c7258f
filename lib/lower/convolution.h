/* From a convolution, its transpose or its filter's gradient to commands. */
#ifndef EG_LOWER_CONVOLUTION_H
#define EG_LOWER_CONVOLUTION_H

#include "lower/map.h"

/* Along one axis, window w has the pixels w * stride + tap * dilation - before of the image. */
struct window_geometry {
    int64_t size, count, span; /* of the image, the windows and the taps */
    int64_t stride, dilation, before;
};

/* What a convolution and its gradients share. A set of `images` images has one filter. A group has
 * `image_channels` in the image, and `window_channels` in the array with a pixel for each window.
 */
struct convolution {
    struct window_geometry rows, columns;
    int64_t images, groups, image_channels, window_channels;
};

/* Which array is computed from the other two. A filter always has its result's channels last. */
enum convolution_result {
    TO_WINDOWS, /* from the image and a filter */
    TO_IMAGE,   /* from the windows and a filter, which is the transposed convolution */
    TO_FILTER   /* from the image and the windows; its layout is that which TO_WINDOWS takes */
};

/* The steps after a convolution, as in convolution_layout. */
struct finishing {
    int steps[FINISH_STEPS], swapped;
    float constants[FINISH_STEPS];
    struct operand operands[FINISH_STEPS];
};

/* Each array has one or more whole sets, and an argument with fewer than the result repeats. */
struct convolution_call {
    enum convolution_result result;
    struct operand arguments[2];
    int64_t argument_counts[2], count;
    const struct finishing *finishing; /* may be NULL, and must be for TO_FILTER */
    bool has_panels;                   /* the filter lies in panels; see convolution_layout */
};

eg_status lower_convolution(struct stream *stream, const struct convolution *convolution,
                            const struct convolution_call *call, void *out);

#endif
