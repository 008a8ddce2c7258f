/* The records of ops/convolution.h. */
#include "records.h"

static eg_expr call_with_integer(const struct call *call)
{
    return call->op->callee.with_integer(call->x[0], call->with->n);
}

/* A third axis in space has the first's attributes. */
static eg_conv_options options_of(const struct call *call)
{
    const struct attributes *with = call->with;
    eg_conv_options options = {sizeof options, .groups = with->n};
    for (int axis = 0; axis < 3 && axis < eg_shape_of(call->x[1]).rank - 2; axis++) {
        options.strides[axis] = with->stride[axis % 2];
        options.dilations[axis] = with->spatial.dilation[axis % 2];
        options.padding_before[axis] = with->spatial.before[axis % 2];
        options.padding_after[axis] = with->spatial.after[axis % 2];
        options.output_padding[axis] = with->spatial.extra[axis % 2];
    }
    return options;
}

static eg_expr conv(const struct call *call)
{
    const eg_conv_options options = options_of(call);
    return eg_conv(call->x[0], call->x[1], bias_of(call), &options);
}

static eg_expr conv_transpose(const struct call *call)
{
    const eg_conv_options options = options_of(call);
    return eg_conv_transpose(call->x[0], call->x[1], bias_of(call), &options);
}

static eg_expr conv2d(const struct call *call)
{
    const struct attributes *with = call->with;
    return eg_conv2d(call->x[0], call->x[1], bias_of(call), with->stride[0], with->stride[1],
                     with->padding ? EG_SAME_PADDING : EG_VALID_PADDING);
}

static eg_expr max_pool2d(const struct call *call)
{
    const struct attributes *with = call->with;
    return eg_max_pool2d(call->x[0], with->window[0], with->window[1], with->stride[0],
                         with->stride[1], with->padding ? EG_SAME_PADDING : EG_VALID_PADDING);
}

static eg_expr kmax_pool(const struct call *call)
{
    return eg_kmax_pool(call->x[0], call->with->axis, call->with->n);
}

/* Draws an image that is at least as large as the window. */
static void draw_image(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 2, 3);
    for (int axis = 0; axis < 2; axis++)
        clamp_size(&x->sizes[axis], draw->with.window[axis], INT64_MAX);
}

static void draw_conv2d(struct draw *draw)
{
    int64_t *window = draw->with.window, outputs = draw_between(draw, 1, 5);
    for (int axis = 0; axis < 2; axis++)
        window[axis] = draw_between(draw, 1, 3);
    draw_image(draw);
    const eg_shape *x = &draw->shapes[0];
    int64_t channels = x->rank == 3 ? x->sizes[2] : 1;
    draw->shapes[1] = draw_batch(draw, EG_SHAPE(window[0], window[1], channels, outputs));
    draw->shapes[2] = draw_batch(draw, EG_SHAPE(outputs));
}

/* Shapes the filter and the bias, and returns the number of axes in space. A third of the calls are
 * depthwise. */
static int draw_filter(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 2, 4);
    const int rank = (int)draw_between(draw, x->rank == 4 ? 2 : x->rank - 1, x->rank - 1);
    int64_t *channels = &x->sizes[x->rank - 1], outputs = draw_between(draw, 1, 5);
    if (draw_between(draw, 0, 2) == 0 && *channels > 0) {
        draw->with.n = *channels;
        outputs = outputs == 2 ? 2 : 1;
    }
    *channels += (draw->with.n - *channels % draw->with.n) % draw->with.n;
    eg_shape filter = EG_SHAPE(1);
    for (filter.rank = 0; filter.rank < rank; filter.rank++)
        filter.sizes[filter.rank] = draw_between(draw, 1, 3);
    filter.sizes[filter.rank++] = *channels / draw->with.n;
    filter.sizes[filter.rank++] = outputs * draw->with.n;
    draw->shapes[1] = draw_batch(draw, filter);
    draw->shapes[2] = draw_batch(draw, EG_SHAPE(outputs * draw->with.n));
    return rank;
}

static void draw_conv(struct draw *draw)
{
    const struct attributes *with = &draw->with;
    for (int rank = draw_filter(draw), axis = 0; axis < rank; axis++) {
        const int64_t extent =
            (draw->shapes[1].sizes[axis] - 1) * with->spatial.dilation[axis % 2] + 1;
        clamp_size(size_along(&draw->shapes[0], axis - rank - 1),
                   extent - with->spatial.before[axis % 2] - with->spatial.after[axis % 2],
                   INT64_MAX);
    }
}

/* The padding leaves at least one pixel. */
static void draw_conv_transpose(struct draw *draw)
{
    const struct attributes *with = &draw->with;
    for (int rank = draw_filter(draw), axis = 0; axis < rank; axis++)
        clamp_size(size_along(&draw->shapes[0], axis - rank - 1),
                   2 + (with->spatial.before[axis % 2] + with->spatial.after[axis % 2]) /
                           with->stride[axis % 2],
                   INT64_MAX);
}

static void draw_narrow(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 2, 2);
    int64_t width = draw_between(draw, 1, 3), outputs = draw_between(draw, 0, 4);
    clamp_size(&x->sizes[1], width, INT64_MAX);
    draw->shapes[1] = draw_batch(draw, outputs ? EG_SHAPE(x->sizes[0], width, outputs)
                                               : EG_SHAPE(x->sizes[0], width));
}

static void draw_fold(struct draw *draw)
{
    int64_t *rows = &need_rank(draw, 1, EG_MAX_RANK)->sizes[0];
    *rows += (draw->with.n - *rows % draw->with.n) % draw->with.n;
}

static void draw_ngram(struct draw *draw)
{
    clamp_size(size_along(need_rank(draw, 1, EG_MAX_RANK), -1), draw->with.n, INT64_MAX);
}

/* Keeps the last axis short, since the work grows with its square. */
static void draw_circular(struct draw *draw)
{
    clamp_size(size_along(need_rank(draw, 1, EG_MAX_RANK), -1), 0, 19);
    draw_alike(draw);
}

/* clang-format off */
#define WITH_INTEGER(function, id) {1, 1, call_with_integer, .with_integer = (function)}, {id}

static const struct op_record records[] = {
    {"conv", ADAPTED(2, 3, conv),
     {WITH_STRIDE, WITH_POOL_DILATION, WITH_PAD_BEFORE, WITH_PAD_AFTER, WITH_CHANNEL_GROUPS},
     draw_conv, {-2, 2}, PRODUCTS(1), .sample = sample_images},
    {"conv_transpose", ADAPTED(2, 3, conv_transpose),
     {WITH_STRIDE, WITH_POOL_DILATION, WITH_PAD_BEFORE, WITH_PAD_AFTER, WITH_CHANNEL_GROUPS,
      WITH_OUTPUT_PADDING}, draw_conv_transpose, {-2, 2}, PRODUCTS(1), .sample = sample_images},
    {"conv2d", ADAPTED(2, 3, conv2d), {WITH_STRIDE, WITH_PADDING}, draw_conv2d, {-2, 2},
     PRODUCTS(1), .sample = sample_images},
    {"max_pool2d", ADAPTED(1, 1, max_pool2d), {WITH_WINDOW, WITH_STRIDE, WITH_PADDING}, draw_image,
     {-4, 4}, SELECTS, .sample = sample_images},
    {"filter1d_narrow", BINARY(eg_filter1d_narrow), {0}, draw_narrow, {-2, 2}, PRODUCTS(1)},
    {"kmax_pool", ADAPTED(1, 1, kmax_pool), {WITH_K, WITH_AXIS_OR_1}, draw_top, {-4, 4}, SELECTS},
    {"fold_rows", WITH_INTEGER(eg_fold_rows, WITH_N_OR_2), draw_fold, {-4, 4}, PRODUCTS(0)},
    {"kmh_ngram", WITH_INTEGER(eg_kmh_ngram, WITH_N), draw_ngram, {-4, 4}, PRODUCTS(0)},
    {"circ_conv", BINARY(eg_circ_conv), {0}, draw_circular, {-2, 2}, PRODUCTS(1)},
    {"circ_corr", BINARY(eg_circ_corr), {0}, draw_circular, {-2, 2}, PRODUCTS(1)},
};
/* clang-format on */

const struct family convolution_family = {records, COUNT(records)};
