/* DeformConv: the image is sampled at each tap of each window, and the samples meet the filter.
 * Unlike a plain convolution, this stores every window. */
#include "onnx/ops/convolution.h"

enum { X, WEIGHT, OFFSET, BIAS, MASK };

/* Samples are {images, windows, taps, offset groups, 1 or the channels of such a group}. */
struct sampling {
    eg_shape x, weight, offset, samples;
    eg_conv_options options;
    int axes;
    eg_expr table; /* x as {images * pixels * offset groups, their channels} */

    /* Along each axis: the pixel before each sample, and how far the sample is past that. */
    eg_expr lower[MOST_WINDOW_AXES], fraction[MOST_WINDOW_AXES];
};

/* The number of each position along one of the axes from 2 on, as those axes count through. */
static eg_expr positions_along(eg_graph *graph, eg_shape shape, int axis, int64_t step,
                               int64_t first)
{
    const int64_t size = shape.sizes[2 + axis];
    const eg_expr line =
        eg_arange(graph, (double)first, (double)(first + size * step), (double)step);
    const eg_shape spread =
        EG_SHAPE(size_between(shape, 2, 2 + axis), size, size_between(shape, 3 + axis, shape.rank));
    return eg_broadcast(eg_reshape(line, EG_SHAPE(size, 1)), spread);
}

/* From ONNX's {images, groups * taps * parts, windows...} to samples with `parts` channels. */
static eg_expr as_samples(const struct sampling *sampling, eg_expr x, int64_t parts)
{
    const int64_t *n = sampling->samples.sizes;
    return eg_transpose(reshape_item(x, EG_SHAPE(n[0], n[3], n[2], parts, n[1])),
                        EG_AXES(0, 4, 2, 1, 3));
}

static void find_positions(struct call *call, struct sampling *sampling)
{
    const eg_conv_options *options = &sampling->options;
    const eg_expr offsets = as_samples(sampling, input(call, OFFSET), sampling->axes);
    for (int axis = 0; axis < sampling->axes; axis++) {
        const eg_expr windows =
            positions_along(call->graph, sampling->offset, axis, options->strides[axis],
                            -options->padding_before[axis]);
        const eg_expr taps =
            positions_along(call->graph, sampling->weight, axis, options->dilations[axis], 0);
        const eg_expr grid =
            eg_add(eg_reshape(windows, EG_SHAPE(sampling->samples.sizes[1], 1, 1, 1)),
                   eg_reshape(taps, EG_SHAPE(sampling->samples.sizes[2], 1, 1)));
        const eg_expr position = eg_add(grid, eg_slice(offsets, 4, axis, axis + 1, 1));
        sampling->lower[axis] = eg_floor(position, EG_ZERO_GRADIENT);
        sampling->fraction[axis] = eg_sub(position, sampling->lower[axis]);
    }
}

/* One corner's share of the samples. Bit i of `corner` chooses the later pixel along axis i. */
static eg_expr corner_term(eg_graph *graph, const struct sampling *sampling, int corner)
{
    const int64_t *n = sampling->samples.sizes;
    eg_expr row =
        eg_reshape(eg_arange_indices(graph, 0, (int32_t)n[0], 1), EG_SHAPE(n[0], 1, 1, 1, 1));
    eg_expr share = eg_constant(graph, EG_SHAPE(1), 1), is_inside = share;
    for (int axis = 0; axis < sampling->axes; axis++) {
        const bool is_later = corner >> axis & 1;
        const double size = (double)sampling->x.sizes[2 + axis];
        const eg_expr pixel = eg_add_const(sampling->lower[axis], is_later);
        const eg_expr index =
            eg_minimum(eg_cast(eg_relu(pixel), EG_INT32), scalar_like(row, size - 1));
        is_inside = eg_mul(is_inside, eg_equal(pixel, eg_to_float(index)));
        share = eg_mul(share, is_later ? sampling->fraction[axis]
                                       : eg_const_sub(1, sampling->fraction[axis]));
        row = eg_add(eg_mul(row, scalar_like(row, size)), index);
    }
    const eg_expr groups =
        eg_reshape(eg_arange_indices(graph, 0, (int32_t)n[3], 1), EG_SHAPE(n[3], 1));
    row = eg_add(eg_mul(row, scalar_like(row, (double)n[3])), groups);
    const eg_expr pixels =
        eg_take(sampling->table, 0, reshape_item(row, EG_SHAPE(n[0], n[1], n[2], n[3])));
    return eg_where(is_inside, eg_mul(pixels, share), scalar_like(pixels, 0));
}

static bool fits_windows(const struct sampling *sampling, eg_shape shape, int64_t parts)
{
    const eg_conv_options *options = &sampling->options;
    const int64_t *n = sampling->samples.sizes;
    bool fits = shape.rank == sampling->x.rank && shape.sizes[0] == n[0] &&
                shape.sizes[1] % (n[3] * parts) == 0 && shape.sizes[1] / (n[3] * parts) == n[2];
    for (int axis = 0; fits && axis < sampling->axes; axis++) {
        const int64_t room = sampling->x.sizes[2 + axis] + options->padding_before[axis] +
                             options->padding_after[axis] - 1 -
                             (sampling->weight.sizes[2 + axis] - 1) * options->dilations[axis];
        fits = room >= 0 && shape.sizes[2 + axis] == room / options->strides[axis] + 1;
    }
    return fits;
}

static bool check_shapes(struct call *call, struct sampling *sampling)
{
    const eg_shape x = sampling->x, weight = sampling->weight, offset = sampling->offset;
    const int64_t groups = integer_attribute(call, "offset_group", 1);
    const int64_t count = size_between(x, 1, x.rank);
    if (count == 0 || count > INT32_MAX || x.sizes[0] > INT32_MAX / count)
        refuse(call, "the input has shape %s, which is empty or has over 2^31 - 1 elements",
               eg_shape_text(x).chars);
    else if (groups < 1 || x.sizes[1] % groups != 0)
        refuse(call, "offset_group is %" PRId64 ", which does not divide the channels", groups);
    if (has_failed(call))
        return false;
    sampling->axes = x.rank - 2;
    sampling->samples = EG_SHAPE(x.sizes[0], size_between(offset, 2, offset.rank),
                                 size_between(weight, 2, weight.rank), groups, x.sizes[1] / groups);
    if (!fits_windows(sampling, offset, sampling->axes) ||
        (has_input(call, MASK) && !fits_windows(sampling, input_shape(call, MASK), 1)))
        refuse(call, "the offsets or the mask do not fit an input %s and a weight %s",
               eg_shape_text(x).chars, eg_shape_text(weight).chars);
    return !has_failed(call);
}

static eg_expr import_deform_conv(struct call *call)
{
    struct sampling sampling = {.x = input_shape(call, X)};
    sampling.weight = input_shape(call, WEIGHT);
    sampling.offset = input_shape(call, OFFSET);
    sampling.options = explicit_conv_options(call, sampling.x, sampling.weight);
    if (has_failed(call) || !check_shapes(call, &sampling))
        return (eg_expr){0};
    const int rank = sampling.x.rank;
    const int64_t *n = sampling.samples.sizes, *weight = sampling.weight.sizes;
    sampling.table = reshape_item(input_in_order(call, X, channels_last(rank)),
                                  EG_SHAPE(size_between(sampling.x, 0, rank) / n[4], n[4]));
    find_positions(call, &sampling);
    eg_expr samples = corner_term(call->graph, &sampling, 0);
    for (int corner = 1; corner < 1 << sampling.axes; corner++)
        samples = eg_add(samples, corner_term(call->graph, &sampling, corner));
    if (has_input(call, MASK))
        samples = eg_mul(samples, as_samples(&sampling, input(call, MASK), 1));

    const eg_expr filter = reshape_item(input_in_order(call, WEIGHT, filter_order(rank)),
                                        EG_SHAPE(n[2], weight[1], weight[0]));
    const eg_expr bias = has_input(call, BIAS) ? input(call, BIAS) : filter;
    const eg_conv_options grouped = {sizeof grouped, .groups = sampling.options.groups};
    const eg_expr y = eg_conv(reshape_item(samples, EG_SHAPE(n[0], n[1], n[2], n[3] * n[4])),
                              filter, has_input(call, BIAS) ? &bias : NULL, &grouped);
    eg_shape shape = sampling.offset;
    for (int axis = 1; axis < rank; axis++)
        shape.sizes[axis] = axis + 1 < rank ? shape.sizes[axis + 1] : weight[0];
    return from_order(call, reshape_item(y, shape), channels_last(rank));
}

const struct importer deform_conv_importers[] = {
    {"DeformConv", 19, import_deform_conv,
     "dilations group kernel_shape:axes offset_group pads strides", .flags = TAKES_WEIGHTS},
    {0},
};
