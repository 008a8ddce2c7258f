/* The layouts of the commands on images. Like layout.h, this file is kernel source too. */
#ifndef EG_SPATIAL_LAYOUT_H
#define EG_SPATIAL_LAYOUT_H

/* Along one axis of an image, window w starts at w * stride - before and has `span` cells, at least
 * one of which is inside. */
struct window_axis {
    int64_t size, count, span, stride, before;
};

/* Images {images, rows.size, columns.size, channels}, and their unfolded windows
 * {images, rows.count, columns.count, rows.span, columns.span, channels}. */
struct window_layout {
    int64_t images, channels;
    struct window_axis rows, columns;
};

/* Along one axis of a pooled image, cell k of window w lies at w * stride - before + k * dilation.
 * The windows that hold one pixel lie `step` apart. The padded size, a window's reach and the
 * stride are each at most LONGEST_SPATIAL_AXIS, and an image's pixels can be counted in an int. */
enum { LONGEST_SPATIAL_AXIS = 1 << 30 };

struct pool_axis {
    int size, count, span, stride, dilation, before, step;
};

/* A window's winner is the number of its first maximum among the image's pixels, or -1 if the
 * window holds only padding. The last two ops are the transposes of the two before, so they go from
 * windows to pixels. */
enum pool_op { POOL_MAX, POOL_WINNERS, POOL_SUM, POOL_PICK, POOL_SUM_BACK, POOL_PICK_BACK };

/* Images {images, planes, rows, columns, channels}: of each axis's `size` for the pixels, and of
 * its `count` for the windows. */
struct pool_layout {
    int64_t images, channels;
    struct pool_axis planes, rows, columns;
    int op;
};

/* A sparse matrix {length, source_length} times each line of {outer, source_length, inner}. Its
 * table has the first entry of each row, then the number of entries, then each entry's column. */
struct resample_layout {
    int64_t outer, source_length, length, inner;
    int64_t longest_row; /* in entries */
};

/* Pooling and resampling take this many vectors at a time, and a task on a CPU core has about this
 * many tiles of results. */
enum { SPATIAL_VECTORS = 4, SPATIAL_TILES = 8 };

/* Along one axis of a convolution, term j of position m reads the source at
 * m * stride + j * dilation - before. In a transposed one, term j of position m reads the source at
 * the place s for which m is s * stride + j * dilation - before. Terms with no such place inside
 * the source are left out. */
struct convolution_axis {
    int64_t size, count, span; /* of the source, the result and the terms */
    int64_t stride, dilation, before;

    /* In a transposed convolution, positions that are equal modulo the stride are a phase, and use
     * the same terms, which lie `period` apart. Otherwise both are 1. */
    int64_t phases, period;
};

/* The steps that may finish a convolution's sums, in their order. Each has the bits of its map
 * primitive. The first four add, but for FINISH_SCALE. */
enum {
    FINISH_BIAS,
    FINISH_SCALE,
    FINISH_SHIFT,
    FINISH_RESIDUAL,
    FINISH_MAXIMUM,
    FINISH_MINIMUM,
    FINISH_STEPS
};

/* A step's other operand: a constant, or an array of one number, or of one for each channel or
 * element of the result. */
enum { NO_STEP, BY_CONSTANT, BY_SCALAR, BY_CHANNEL, BY_ELEMENT };

enum { FILTER_PANEL = 64 };

enum { CONVOLUTION_SOURCE, CONVOLUTION_WEIGHTS, CONVOLUTION_OPERANDS, CONVOLUTION_INPUTS = 8 };

/* Each of `sets` convolutions has a source {images, rows.size, columns.size, groups, group_in}.
 *
 *   usually            weights {rows.span, columns.span, group_in, groups, group_out}
 *                      result  {images, rows.count, columns.count, groups, group_out}
 *   if `sums_images`   weights {images, rows.span, columns.span, groups, group_out}
 *                      result  {parts, rows.count, columns.count, group_in, groups, group_out}
 *
 * The second is a filter's gradient: its positions are the filter's taps, its weights the upstream,
 * and each part sums the next `part_terms` terms. Sets of sources and of weights repeat, if there
 * are fewer than results. docs/numerics.md has the order of terms. */
struct convolution_layout {
    struct convolution_axis rows, columns;
    int64_t images, groups, group_in, group_out;
    int64_t sets, source_sets, weight_sets;
    int64_t parts, part_terms; /* a multiple of PRODUCT_BLOCK; one part has all the terms */
    /* The channels in a row of the weights. If that is FILTER_PANEL and not all of them, there is
     * one group and one filter, which lies as {panels, rows.span, columns.span, group_in, panel}.
     */
    int64_t panel;
    int is_transposed, sums_images;
    int steps[FINISH_STEPS];
    int swapped; /* a bit for each step whose primitive takes the sum second */
    float constants[FINISH_STEPS];
};

/* A task of OpenCL or CUDA has so many rows of the result, and so many channels of each. */
enum {
    CONVOLUTION_THREAD_ROWS = 4,
    CONVOLUTION_THREAD_COLUMNS = 4,
    CONVOLUTION_CORE_ROWS = 6,
    CONVOLUTION_CORE_TILES = 32, /* of those rows */
    CONVOLUTION_CORE_COLUMNS = 32
};

#endif
