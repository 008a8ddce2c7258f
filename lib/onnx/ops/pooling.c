/* Pooling over windows and over whole images, and its partial inverse. */
#include "onnx/importer.h"

#include <sys/param.h>

enum { LARGEST_WINDOW_NUMBER = 1 << 30 };
enum { NOTSET, VALID, SAME_UPPER, SAME_LOWER };

/* Reads a list of `count` numbers, which are `least` if it is left out. */
static void read_list(struct call *call, const char *name, size_t count, int64_t least,
                      int64_t *numbers)
{
    const struct integers list = integers_attribute(call, name);
    if (list.count != 0 && list.count != count)
        refuse(call, "%s has %zu numbers, but needs %zu", name, list.count, count);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = i < list.count ? list.items[i] : least;
        if (numbers[i] < least || numbers[i] > LARGEST_WINDOW_NUMBER)
            refuse(call, "%s holds %" PRId64 ", which is not from %" PRId64 " to 2^30", name,
                   numbers[i], least);
    }
}

/* The attributes that unpooling has too. */
struct windows {
    int64_t spans[EG_MAX_RANK], strides[EG_MAX_RANK], pads[2 * EG_MAX_RANK];
};

static struct windows read_windows(struct call *call, eg_shape x, int most_axes)
{
    struct windows windows = {0};
    if (x.rank < 3 || x.rank - 2 > most_axes)
        refuse(call, "X has shape %s, but needs 1 to %d axes after the channels",
               eg_shape_text(x).chars, most_axes);
    if (integers_attribute(call, "kernel_shape").count == 0)
        refuse(call, "kernel_shape is missing");
    const size_t count = has_failed(call) ? 0 : (size_t)x.rank - 2;
    read_list(call, "kernel_shape", count, 1, windows.spans);
    read_list(call, "strides", count, 1, windows.strides);
    read_list(call, "pads", 2 * count, 0, windows.pads);
    return windows;
}

/* Returns false after a failure. */
static bool read_pooling(struct call *call, eg_shape x, eg_pool_options *options)
{
    const struct windows windows = read_windows(call, x, MOST_WINDOW_AXES);
    if (has_failed(call))
        return false;
    *options = (eg_pool_options){sizeof *options, .dimensions = x.rank - 2};
    for (int i = 0; i < options->dimensions; i++) {
        options->window[i] = windows.spans[i];
        options->stride[i] = windows.strides[i];
        options->before[i] = windows.pads[i];
        options->after[i] = windows.pads[options->dimensions + i];
    }
    read_list(call, "dilations", (size_t)options->dimensions, 1, options->dilation);
    const int auto_pad = choice_attribute(call, "auto_pad");
    if (has_failed(call))
        return false;
    /* With auto_pad, the specification's two formulas give the same count. */
    options->ceil_mode = auto_pad == NOTSET && integer_attribute(call, "ceil_mode", 0);
    for (int i = 0; i < options->dimensions && auto_pad != NOTSET; i++) {
        const int64_t size = x.sizes[2 + i], stride = options->stride[i];
        const int64_t reach = (options->window[i] - 1) * options->dilation[i] + 1;
        const int64_t total =
            auto_pad == VALID || size == 0 ? 0 : MAX(reach - 1 - (size - 1) % stride, 0);
        options->before[i] = (total + (auto_pad == SAME_LOWER)) / 2;
        options->after[i] = total - options->before[i];
    }
    return true;
}

/* Renumbers pixels, so that the first axis is the fastest. */
static eg_expr in_column_major(eg_expr pixel, eg_shape x)
{
    eg_expr number = scalar_like(pixel, 0);
    for (int axis = x.rank - 1; axis >= 2; axis--) {
        const eg_expr size = scalar_like(pixel, (double)x.sizes[axis]);
        number = eg_add(eg_mul(number, size), eg_remainder(pixel, size));
        pixel = eg_div(pixel, size);
    }
    return number;
}

/* Returns the places of the maxima in all of ONNX's X, with the channels last. */
static eg_expr places_of_maxima(struct call *call, eg_expr images, eg_shape x,
                                const eg_pool_options *options)
{
    eg_expr pixel = eg_cast(eg_max_pool_indices(images, options), EG_INT64);
    if (eg_count_of(pixel) == 0)
        return pixel;
    if (size_between(x, 0, 2) > INT32_MAX)
        return refuse(call, "X has shape %s, with too many channels for Indices",
                      eg_shape_text(x).chars);
    if (integer_attribute(call, "storage_order", 0))
        pixel = in_column_major(pixel, x);
    eg_shape of_planes = eg_shape_from(x.rank, (int64_t[]){x.sizes[0], 1, 1, 1, 1});
    of_planes.sizes[x.rank - 1] = x.sizes[1];
    eg_expr plane = eg_arange_indices(call->graph, 0, (int32_t)size_between(x, 0, 2), 1);
    plane = eg_reshape(eg_cast(plane, EG_INT64), of_planes);
    return eg_add(eg_mul(plane, scalar_like(plane, (double)size_between(x, 2, x.rank))), pixel);
}

static eg_expr max_pool(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    eg_pool_options options;
    if (!read_pooling(call, shape, &options))
        return failure(call);
    const eg_axes order = channels_last(shape.rank);
    const eg_expr x = input_in_order(call, 0, order);
    const eg_type type = eg_type_of(x);
    if (is_integer(x) && type != EG_INT8 && type != EG_UINT8)
        return refuse(call, "X holds integers of more than 8 bits");
    const eg_expr numbers = is_integer(x) ? eg_cast(x, EG_FLOAT32) : x;
    if (wants_output(call, 1))
        set_output(call, 1,
                   from_order(call, places_of_maxima(call, numbers, shape, &options), order));
    const eg_expr y = eg_max_pool(numbers, &options);
    return from_order(call, is_integer(x) ? eg_cast(y, type) : y, order);
}

/* With count_include_pad, ONNX's reference also counts the cells that ceil_mode adds past the
 * padding, and PyTorch and ONNX Runtime do not. Exported models need the latter. PyTorch has no
 * dilated average, so those follow the reference. */
static eg_expr average_pool(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    eg_pool_options options;
    if (!read_pooling(call, shape, &options))
        return failure(call);
    options.exclude_padding = !integer_attribute(call, "count_include_pad", 0);
    bool is_dilated = false;
    double cells = 1;
    for (int i = 0; i < options.dimensions; i++) {
        is_dilated |= options.dilation[i] > 1;
        cells *= (double)options.window[i];
    }
    const eg_axes order = channels_last(shape.rank);
    const eg_expr x = input_in_order(call, 0, order);
    return from_order(call,
                      is_dilated && !options.exclude_padding
                          ? eg_div_const(eg_sum_pool(x, &options), (float)cells)
                          : eg_average_pool(x, &options),
                      order);
}

static int64_t read_power(struct call *call)
{
    const int64_t p = integer_attribute(call, "p", 2);
    if (p < 1)
        refuse(call, "p is %" PRId64 ", but must be at least 1", p);
    return MAX(p, 1);
}

static eg_expr powers_of(eg_expr x, int64_t p)
{
    return p == 1   ? eg_abs(x)
           : p == 2 ? eg_square(x)
                    : eg_pow(eg_abs(x), scalar_like(x, (double)p));
}

/* Where the sum is 0, so is the gradient. */
static eg_expr root_of(eg_expr sum, int64_t p)
{
    if (p == 1)
        return sum;
    const eg_expr exponent = eg_div(scalar_like(sum, 1), scalar_like(sum, (double)p));
    return eg_where(sum, p == 2 ? eg_sqrt(sum) : eg_pow(sum, exponent), scalar_like(sum, 0));
}

static eg_expr lp_pool(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int64_t p = read_power(call);
    eg_pool_options options;
    if (!read_pooling(call, shape, &options))
        return failure(call);
    const eg_axes order = channels_last(shape.rank);
    const eg_expr sum = eg_sum_pool(powers_of(input_in_order(call, 0, order), p), &options);
    return from_order(call, root_of(sum, p), order);
}

enum { AVERAGE, MAXIMUM, NORM };

static eg_expr global_pool(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    if (shape.rank < 2)
        return refuse(call, "X has shape %s, with no axis of channels", eg_shape_text(shape).chars);
    eg_axes axes = {.count = shape.rank - 2};
    for (int i = 0; i < axes.count; i++)
        axes.list[i] = 2 + i;
    const eg_axes order = order_for_summing(call, 0, axes);
    const eg_expr x = input_in_order(call, 0, order);
    axes = eg_kept_axes(places_in_order(order, axes));
    if (call->importer->variant == MAXIMUM)
        return from_order(call, eg_max(x, axes), order);
    if (call->importer->variant == NORM) {
        const int64_t p = read_power(call);
        return from_order(call, root_of(eg_sum(powers_of(x, p), axes), p), order);
    }
    /* eg_mean would read the images twice, to guard a sum that ONNX lets overflow. */
    const eg_expr pixels = scalar_like(x, (double)size_between(shape, 2, shape.rank));
    return from_order(call, eg_div(eg_sum(x, axes), pixels), order);
}

static eg_shape unpooled_shape(struct call *call, eg_shape x)
{
    if (has_input(call, 2))
        return checked_shape(call, integers_input(call, 2));
    const struct windows windows = read_windows(call, x, EG_MAX_RANK - 2);
    for (int i = 0; i < x.rank - 2; i++) {
        int64_t *size = &x.sizes[2 + i];
        if (*size > LARGEST_WINDOW_NUMBER)
            refuse(call, "X has an axis of %" PRId64 ", and the limit is 2^30", *size);
        if (!has_failed(call))
            *size = (*size - 1) * windows.strides[i] + windows.spans[i] - windows.pads[i] -
                    windows.pads[x.rank - 2 + i];
    }
    return checked_shape(call, (struct integers){x.sizes, (size_t)x.rank});
}

static eg_expr max_unpool(struct call *call)
{
    const eg_shape x = eg_batched(input_shape(call, 0), 1), y = unpooled_shape(call, x);
    if (y.rank != x.rank || !eg_shape_equal(x, eg_batched(input_shape(call, 1), 1)))
        return refuse(call, "I must have the shape of X, %s, and the output its rank",
                      eg_shape_text(x).chars);
    const eg_shape list = EG_SHAPE(eg_shape_count(x));
    const eg_expr zeros = eg_constant(call->graph, EG_SHAPE(eg_shape_count(y)), 0);
    return reshape_item(eg_scatter(zeros, 0, reshape_item(input(call, 1), list),
                                   reshape_item(input(call, 0), list), EG_SCATTER_REPLACE),
                        y);
}

#define WINDOWS                                               \
    "kernel_shape:axes strides pads dilations ceil_mode=0|1 " \
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER"

const struct importer pooling_importers[] = {
    {"AveragePool", 1, average_pool, .attributes = WINDOWS " count_include_pad=0|1"},
    {"GlobalAveragePool", 1, global_pool, .variant = AVERAGE},
    {"GlobalLpPool", 2, global_pool, "p", .variant = NORM},
    {"GlobalMaxPool", 1, global_pool, .variant = MAXIMUM},
    {"LpPool", 2, lp_pool, .attributes = WINDOWS " p"},
    {"MaxPool", 1, max_pool, .attributes = WINDOWS " storage_order=0|1"},
    {"MaxUnpool", 9, max_unpool, "kernel_shape strides pads", .fixed_inputs = INPUT(2)},
    {0},
};
