/* Convolutions and their transposes: checking the arguments, and finding the result's shape. */
#include "base/options.h"
#include "ops/convolution_nodes.h"
#include "ops/gather.h"
#include "ops/movement.h"
#include "ops/windows.h"

enum { MOST_AXES = 3 };

/* Each tap along the first of three axes adds nodes to the graph. */
enum { MOST_PLANES = 1024 };

/* These keep every offset in a kernel within 64 bits, though a window may lie far outside. */
enum { LARGEST_OPTION = INT32_MAX };
static const double largest_padded_image = 0x1p60;

/* A call whose arguments have been checked. Axes that the filter lacks come first, and have size 1.
 */
struct checked_call {
    enum convolution_result result;
    eg_expr x, filter;
    struct window_geometry axes[MOST_AXES];
    int rank; /* of the filter's axes in space */
    int64_t groups;
    eg_shape shape;
};

static eg_status check_option(const char *name, int axis, int64_t value, int64_t least)
{
    if (value < least || value > LARGEST_OPTION)
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s[%d] is %" PRId64 ", but must be from %" PRId64 " to %d", name, axis, value,
                    least, LARGEST_OPTION);
    return EG_OK;
}

static eg_status check_options(const eg_conv_options *options, int rank, bool is_transposed)
{
    for (int axis = 0; axis < MOST_AXES; axis++) {
        TRY(check_option("strides", axis, options->strides[axis], 0));
        TRY(check_option("dilations", axis, options->dilations[axis], 0));
        TRY(check_option("padding_before", axis, options->padding_before[axis], -LARGEST_OPTION));
        TRY(check_option("padding_after", axis, options->padding_after[axis], -LARGEST_OPTION));
        TRY(check_option("output_padding", axis, options->output_padding[axis], 0));
        if (!is_transposed && options->output_padding[axis] != 0)
            return FAIL(EG_INVALID_ARGUMENT, "output_padding is only for eg_conv_transpose");
        if (axis >= rank && (options->strides[axis] > 1 || options->dilations[axis] > 1 ||
                             options->padding_before[axis] || options->padding_after[axis] ||
                             options->output_padding[axis]))
            return FAIL(EG_INVALID_ARGUMENT,
                        "the options give axis %d a value, but the filter has only %d in space",
                        axis, rank);
    }
    return options->groups < 0 ? FAIL(EG_INVALID_ARGUMENT,
                                      "groups is %" PRId64 ", which is negative", options->groups)
                               : EG_OK;
}

static int64_t or_one(int64_t option)
{
    return option == 0 ? 1 : option;
}

/* `length` is that of x along the axis. `*padded` gets a bound on all that the windows cover. */
static eg_status place_windows(const eg_conv_options *options, int number, int64_t length,
                               bool is_transposed, struct window_geometry *axis, double *padded)
{
    axis->stride = or_one(options->strides[number]);
    axis->dilation = or_one(options->dilations[number]);
    axis->before = options->padding_before[number];
    const int64_t padding = axis->before + options->padding_after[number];
    if (axis->span < 1)
        return FAIL(EG_INVALID_ARGUMENT, "the filter has no taps along axis %d", number);
    *padded = (double)length * (is_transposed ? (double)axis->stride : 1) +
              (double)axis->span * (double)axis->dilation + (double)axis->stride +
              (double)(llabs(axis->before) + llabs(options->padding_after[number]) +
                       options->output_padding[number]);
    if (*padded > largest_padded_image)
        return FAIL(EG_INVALID_ARGUMENT, "axis %d is too long once it is padded", number);

    const int64_t extent = (axis->span - 1) * axis->dilation + 1;
    if (is_transposed) {
        axis->count = length;
        axis->size =
            (length - 1) * axis->stride + extent + options->output_padding[number] - padding;
        if (axis->size < 0)
            return FAIL(EG_INVALID_ARGUMENT, "the padding leaves axis %d a size of %" PRId64,
                        number, axis->size);
        return EG_OK;
    }
    if (extent > length + padding + (length == 0 ? axis->stride : 0))
        return FAIL(EG_INVALID_ARGUMENT,
                    "along axis %d, a window of %" PRId64
                    " does not fit in a padded size of %" PRId64,
                    number, extent, length + padding);
    axis->size = length;
    /* An empty image may have no windows. */
    axis->count = (length + padding - extent + axis->stride) / axis->stride;
    return EG_OK;
}

static eg_status check_channels(const eg_shape *x, const eg_shape *filter, int64_t groups)
{
    const int64_t channels = x->sizes[x->rank - 1];
    const int64_t in = filter->sizes[filter->rank - 2], out = filter->sizes[filter->rank - 1];
    if (channels % groups != 0 || out % groups != 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "%" PRId64 " groups do not divide %" PRId64 " channels in and %" PRId64 " out",
                    groups, channels, out);
    if (channels / groups != in)
        return FAIL(EG_INVALID_ARGUMENT,
                    "x has shape %s, but filter %s has %" PRId64 " channels in%s", SHAPE_TEXT(x),
                    SHAPE_TEXT(filter), in, groups > 1 ? " for each group" : "");
    return EG_OK;
}

/* Completes a call that has its result and its arguments. */
static eg_status check_call(struct checked_call *call, const eg_conv_options *options)
{
    const eg_shape *x = expr_shape(call->x), *filter = expr_shape(call->filter);
    const bool is_transposed = call->result == TO_IMAGE;
    call->rank = filter->rank - 2;
    if (call->rank < 1 || call->rank > MOST_AXES)
        return FAIL(
            EG_INVALID_ARGUMENT,
            "filter has shape %s, not one to three axes in space, channels in and channels out",
            SHAPE_TEXT(filter));
    if (x->rank <= call->rank)
        return FAIL(EG_INVALID_ARGUMENT,
                    "x has shape %s, but filter %s needs %d axes in space, and then channels",
                    SHAPE_TEXT(x), SHAPE_TEXT(filter), call->rank);
    if (x->batch != filter->batch && x->batch != 1 && filter->batch != 1)
        return FAIL(EG_INVALID_ARGUMENT, "x has shape %s and filter %s, whose batches differ",
                    SHAPE_TEXT(x), SHAPE_TEXT(filter));
    if (call->rank == MOST_AXES && filter->sizes[0] > MOST_PLANES)
        return FAIL(EG_INVALID_ARGUMENT, "filter %s has over %d taps along the first of three axes",
                    SHAPE_TEXT(filter), MOST_PLANES);
    TRY(check_options(options, call->rank, is_transposed));
    call->groups = or_one(options->groups);
    TRY(check_channels(x, filter, call->groups));

    call->shape = eg_batched(*x, x->batch == 1 ? filter->batch : x->batch);
    call->shape.sizes[x->rank - 1] = filter->sizes[filter->rank - 1];
    int64_t *sizes = call->shape.sizes + x->rank - 1 - call->rank;
    double covered = (double)x->sizes[x->rank - 1] + (double)filter->sizes[filter->rank - 1];
    for (int axis = 0; axis < MOST_AXES; axis++)
        call->axes[axis] = (struct window_geometry){1, 1, 1, 1, 1, 0};
    for (int number = 0; number < call->rank; number++) {
        struct window_geometry *axis = &call->axes[MOST_AXES - call->rank + number];
        double padded;
        axis->span = filter->sizes[number];
        TRY(place_windows(options, number, sizes[number], is_transposed, axis, &padded));
        sizes[number] = is_transposed ? axis->size : axis->count;
        covered *= padded;
    }
    if (covered > largest_padded_image)
        return FAIL(EG_INVALID_ARGUMENT, "an image of %s is too large once it is padded",
                    SHAPE_TEXT(x));
    TRY(shape_check(&call->shape));
    const eg_shape *windows = is_transposed ? x : &call->shape;
    const int64_t channels = windows->sizes[windows->rank - 1];
    if ((double)shape_count(windows) * (double)shape_count(filter) >
        largest_padded_image * (double)channels * (double)filter->batch)
        return FAIL(EG_INVALID_ARGUMENT, "the windows of x %s and filter %s have too many terms",
                    SHAPE_TEXT(x), SHAPE_TEXT(filter));
    return EG_OK;
}

/* Convolves along the last two of the call's axes. Any before those hold more images. */
static eg_expr convolve_planes(const struct checked_call *call, eg_expr x, eg_expr filter,
                               const eg_shape *shape)
{
    if (!expr_is_live(x) || !expr_is_live(filter))
        return expr_is_live(x) ? filter : x;
    const eg_shape taps = *expr_shape(filter), all = eg_batched(*expr_shape(x), shape->batch);
    const int64_t in = taps.sizes[taps.rank - 2], out = taps.sizes[taps.rank - 1] / call->groups;
    const bool to_image = call->result == TO_IMAGE;
    struct convolution convolution = {
        call->axes[1], call->axes[2],       .images = taps.batch == 1 ? shape->batch : 1,
        call->groups,  to_image ? out : in, to_image ? in : out};
    for (int axis = 0; axis < shape->rank - (call->rank == 1 ? 2 : 3); axis++)
        convolution.images *= shape->sizes[axis];
    if (expr_shape(x)->batch != shape->batch) {
        REQUIRE("the images", shape_check(&all));
        x = broadcast_to(x, &all);
    }
    return convolution_node(call->result, &convolution, x, filter, shape);
}

/* `count` planes along the depth, from `start` on. */
struct planes {
    int64_t start, count, step;
};

/* Places planes among zeros. */
static eg_expr spread_planes(eg_expr part, int dim, struct planes planes, const eg_shape *shape)
{
    if (!expr_is_live(part) || planes.count == dim_size(shape, dim))
        return part;
    struct pattern pattern = pattern_of(shape);
    struct pattern_dim *depth = &pattern.dims[dim];
    pattern.start = planes.start * depth->whole;
    *depth =
        (struct pattern_dim){planes.count, planes.count > 1 ? planes.step * depth->whole : 0, 0};
    return scatter(part, (struct placement){&pattern, NO_NODE}, shape);
}

/* Adds up a convolution of planes for each tap along the depth, from the first. */
static eg_expr convolve_volumes(const struct checked_call *call)
{
    const struct window_geometry *depth = &call->axes[0];
    const int dim = call->shape.rank - MOST_AXES;
    eg_expr sum = eg_constant(call->x.graph_, call->shape, 0);
    const bool has_terms =
        shape_count(&call->shape) > 0 && shape_count(expr_shape(call->filter)) > 0;
    for (int64_t tap = 0; has_terms && tap < depth->span && expr_is_live(sum); tap++) {
        const int64_t offset = tap * depth->dilation - depth->before;
        const int64_t first = offset < 0 ? divide_up(-offset, depth->stride) : 0;
        const int64_t inside =
            offset < depth->size ? divide_up(depth->size - offset, depth->stride) : 0;
        const int64_t count = (inside < depth->count ? inside : depth->count) - first;
        if (count <= 0)
            continue;
        const struct planes windows = {first, count, 1};
        const struct planes image = {offset + first * depth->stride, count, depth->stride};
        const struct planes read = call->result == TO_IMAGE ? windows : image;
        eg_shape shape = call->shape;
        set_dim_size(&shape, dim, count);
        const eg_expr x = slice_of(call->x, dim_bit(dim), read.start, count, read.step);
        const eg_expr part =
            convolve_planes(call, x, slice_of(call->filter, dim_bit(1), tap, 1, 1), &shape);
        sum = eg_add(sum, spread_planes(part, dim, call->result == TO_IMAGE ? image : windows,
                                        &call->shape));
    }
    return sum;
}

static eg_expr convolve(const char *name, enum convolution_result result, eg_expr x, eg_expr filter,
                        const eg_expr *bias, const eg_conv_options *given)
{
    REQUIRE_LIVE(name, x, filter);
    if (bias)
        REQUIRE_LIVE(name, x, *bias);
    eg_conv_options options = {0};
    REQUIRE(name, READ_OPTIONS(given, &options, groups));
    struct checked_call call = {result, x, .filter = filter};
    REQUIRE(name, check_call(&call, &options));
    const int64_t channels = call.shape.sizes[call.shape.rank - 1];
    if (bias && (expr_shape(*bias)->rank != 1 || expr_shape(*bias)->sizes[0] != channels))
        return REFUSE("%s: bias has shape %s, but filter %s has %" PRId64 " channels out", name,
                      SHAPE_TEXT(expr_shape(*bias)), SHAPE_TEXT(expr_shape(filter)), channels);
    const eg_expr y = call.rank == MOST_AXES ? convolve_volumes(&call)
                                             : convolve_planes(&call, x, filter, &call.shape);
    return named(name, bias ? eg_add(y, *bias) : y);
}

eg_expr eg_conv(eg_expr x, eg_expr filter, const eg_expr *bias, const eg_conv_options *options)
{
    return convolve("conv", TO_WINDOWS, x, filter, bias, options);
}

eg_expr eg_conv_transpose(eg_expr x, eg_expr filter, const eg_expr *bias,
                          const eg_conv_options *options)
{
    return convolve("conv_transpose", TO_IMAGE, x, filter, bias, options);
}

/* Sets one axis of the options as eg_conv2d's arguments ask. */
static eg_status pad_by_name(eg_conv_options *options, int axis, int64_t size, int64_t span,
                             int64_t stride, eg_padding padding)
{
    TRY(named_padding_check(axis, size, span, stride, padding));

    /* All longer strides give the same one window. */
    options->strides[axis] = stride = stride > size ? size + 1 : stride;
    const int64_t excess = (divide_up(size, stride) - 1) * stride - size + span;
    if (padding == EG_SAME_PADDING && excess > 0) {
        options->padding_before[axis] = excess / 2;
        options->padding_after[axis] = excess - excess / 2;
    }
    return EG_OK;
}

eg_expr eg_conv2d(eg_expr x, eg_expr filter, const eg_expr *bias, int64_t row_stride,
                  int64_t column_stride, eg_padding padding)
{
    REQUIRE_LIVE("conv2d", x, filter);
    const eg_shape taps = *expr_shape(filter);
    eg_shape image = *expr_shape(x);
    if (taps.rank != 4)
        return REFUSE("conv2d: filter has shape %s, not {height,width,channels in,channels out}",
                      SHAPE_TEXT(&taps));
    if (image.rank < 2)
        return REFUSE("conv2d: x has shape %s, but an image has a height and a width",
                      SHAPE_TEXT(&image));
    if (padding != EG_VALID_PADDING && padding != EG_SAME_PADDING)
        return REFUSE("conv2d: padding is %d, neither EG_VALID_PADDING nor EG_SAME_PADDING; for a "
                      "width, as in PyTorch, give eg_conv a padding_before and a padding_after",
                      (int)padding);
    if (image.rank == 2) {
        image.sizes[image.rank++] = 1;
        x = reshape_to(x, &image);
    }
    const int64_t *sizes = image.sizes + image.rank - 3;
    eg_conv_options options = {.size = sizeof options};
    REQUIRE("conv2d", pad_by_name(&options, 0, sizes[0], taps.sizes[0], row_stride, padding));
    REQUIRE("conv2d", pad_by_name(&options, 1, sizes[1], taps.sizes[1], column_stride, padding));
    return convolve("conv2d", TO_WINDOWS, x, filter, bias, &options);
}
