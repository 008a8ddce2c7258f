/* Convolutions. Images stay channels-last between nodes, and weights are stored as our filters. */
#include "onnx/ops/convolution.h"

enum { NOT_SET, VALID, SAME_UPPER, SAME_LOWER };
enum { LARGEST_OPTION = INT32_MAX };

static void read_list(struct call *call, const char *name, int count, int64_t least,
                      int64_t otherwise, int64_t *values)
{
    const struct integers given = integers_attribute(call, name);
    if (given.count != 0 && given.count != (size_t)count)
        refuse(call, "%s has %zu values, but needs %d", name, given.count, count);
    for (int i = 0; i < count; i++) {
        values[i] = given.count == (size_t)count ? given.items[i] : otherwise;
        if (values[i] < least || values[i] > LARGEST_OPTION) {
            refuse(call, "%s holds %" PRId64 ", which is out of range", name, values[i]);
            values[i] = otherwise;
        }
    }
}

eg_conv_options explicit_conv_options(struct call *call, eg_shape x, eg_shape weight)
{
    eg_conv_options options = {sizeof options, .strides = {1, 1, 1},
                               .groups = integer_attribute(call, "group", 1)};
    const int axes = x.rank - 2;
    if (axes < 1 || axes > MOST_WINDOW_AXES || weight.rank != x.rank) {
        refuse(call, "the input has shape %s and the weight %s, but both need a rank of 3, 4 or 5",
               eg_shape_text(x).chars, eg_shape_text(weight).chars);
        return options;
    }
    if (options.groups < 1)
        refuse(call, "group is %" PRId64 ", but must be positive", options.groups);
    int64_t pads[2 * MOST_WINDOW_AXES], kernel[MOST_WINDOW_AXES];
    read_list(call, "strides", axes, 1, 1, options.strides);
    read_list(call, "dilations", axes, 1, 1, options.dilations);
    read_list(call, "pads", 2 * axes, 0, 0, pads);
    read_list(call, "kernel_shape", axes, 0, 0, kernel);
    for (int axis = 0; axis < axes; axis++) {
        options.padding_before[axis] = pads[axis];
        options.padding_after[axis] = pads[axes + axis];
        if (kernel[axis] != 0 && kernel[axis] != weight.sizes[2 + axis])
            refuse(call, "kernel_shape does not match the weight's shape, %s",
                   eg_shape_text(weight).chars);
        if (x.sizes[2 + axis] > LARGEST_OPTION || weight.sizes[2 + axis] > LARGEST_OPTION)
            refuse(call, "axis %d of the input or the weight is longer than %d", 2 + axis,
                   LARGEST_OPTION);
    }
    return options;
}

static int64_t extent_of(const eg_conv_options *options, eg_shape weight, int axis)
{
    return (weight.sizes[2 + axis] - 1) * options->dilations[axis] + 1;
}

static void split_padding(eg_conv_options *options, int axis, int64_t total, int mode)
{
    options->padding_before[axis] = total <= 0           ? 0
                                    : mode == SAME_UPPER ? total / 2
                                                         : total - total / 2;
    options->padding_after[axis] = total - options->padding_before[axis];
}

bool read_conv_options(struct call *call, eg_shape x, eg_shape weight, eg_conv_options *options)
{
    *options = explicit_conv_options(call, x, weight);
    const int mode = choice_attribute(call, "auto_pad");
    for (int axis = 0; mode != NOT_SET && !has_failed(call) && axis < x.rank - 2; axis++) {
        const int64_t size = x.sizes[2 + axis], stride = options->strides[axis];
        const int64_t excess =
            ((size + stride - 1) / stride - 1) * stride + extent_of(options, weight, axis) - size;
        split_padding(options, axis, mode != VALID && excess > 0 ? excess : 0, mode);
    }
    return !has_failed(call);
}

/* A result that is to be longer than the windows cover gets its zeros at the end. */
static eg_conv_options transposed_options(struct call *call, eg_shape x, eg_shape weight)
{
    eg_conv_options options = explicit_conv_options(call, x, weight);
    if (has_failed(call))
        return options;
    const int axes = x.rank - 2, mode = choice_attribute(call, "auto_pad");
    read_list(call, "output_padding", axes, 0, 0, options.output_padding);
    /* Some exporters list the batch and the channels too. */
    const struct integers wanted = integers_attribute(call, "output_shape");
    const int listed = wanted.count == (size_t)x.rank ? x.rank : axes;
    int64_t sizes[MOST_WINDOW_AXES + 2];
    read_list(call, "output_shape", listed, 0, 0, sizes);
    for (int axis = 0; (wanted.count || mode != NOT_SET) && !has_failed(call) && axis < axes;
         axis++) {
        const int64_t size = x.sizes[2 + axis], stride = options.strides[axis];
        const int64_t covered =
            (size - 1) * stride + extent_of(&options, weight, axis) + options.output_padding[axis];
        const int64_t result = wanted.count    ? sizes[listed - axes + axis]
                               : mode == VALID ? covered
                                               : size * stride;
        split_padding(&options, axis, covered - result, mode);
    }
    return options;
}

static eg_axes taps_and_then(int rank, int in, int out)
{
    eg_axes order = plain_order(rank);
    for (int place = 0; place < order.count; place++)
        order.list[place] = place < rank - 2 ? place + 2 : place == rank - 2 ? in : out;
    return order;
}

eg_axes filter_order(int rank)
{
    return taps_and_then(rank, 1, 0);
}

/* A filter that is too large to stay in the cache is read faster in panels. */
static eg_axes stored_order(struct call *call, size_t input, eg_shape shape)
{
    enum { LARGE_FILTER = 1 << 16 };
    if (input != 1 || shape.rank < 3 || shape.rank > MOST_WINDOW_AXES + 2)
        return EG_NO_AXES;
    call->wants_panels = eg_shape_count(shape) >= LARGE_FILTER &&
                         shape.rank < MOST_WINDOW_AXES + 2 &&
                         integer_attribute(call, "group", 1) == 1;
    return call->importer->variant ? taps_and_then(shape.rank, 0, 1) : filter_order(shape.rank);
}

static const eg_expr *optional_input(struct call *call, size_t number, eg_expr *value)
{
    if (!has_input(call, number))
        return NULL;
    *value = input(call, number);
    return value;
}

static eg_expr import_conv(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    eg_conv_options options;
    if (!read_conv_options(call, shape, input_shape(call, 1), &options))
        return (eg_expr){0};
    const eg_axes order = channels_last(shape.rank);
    const eg_expr x = input_in_order(call, 0, order);
    const eg_expr filter = input_in_order(call, 1, filter_order(shape.rank));
    eg_expr bias;
    return from_order(call, eg_conv(x, filter, optional_input(call, 2, &bias), &options), order);
}

/* From {taps..., groups * in, out} to {taps..., in, groups * out}. */
static eg_expr move_groups_last(eg_expr weight, int64_t groups)
{
    eg_shape shape = eg_shape_of(weight);
    if (groups == 1 || shape.rank < 0)
        return weight;
    int64_t *channels = shape.sizes + shape.rank - 2;
    const int64_t in = channels[0] / groups, out = channels[1];
    if (in > 1) {
        const eg_shape split = EG_SHAPE(size_between(shape, 0, shape.rank - 2), groups, in, out);
        weight = eg_transpose(reshape_item(weight, split), EG_AXES(0, 2, 1, 3));
    }
    channels[0] = in;
    channels[1] = groups * out;
    return reshape_item(weight, shape);
}

static eg_expr import_conv_transpose(struct call *call)
{
    const eg_shape shape = input_shape(call, 0), weight = input_shape(call, 1);
    const eg_conv_options options = transposed_options(call, shape, weight);
    if (has_failed(call))
        return (eg_expr){0};
    if (weight.sizes[0] % options.groups != 0 || (options.groups > 1 && weight.sizes[0] == 0))
        return refuse(call, "%" PRId64 " groups do not divide the weight's %" PRId64 " channels in",
                      options.groups, weight.sizes[0]);
    const eg_axes order = channels_last(shape.rank);
    const eg_expr x = input_in_order(call, 0, order);
    const eg_expr filter =
        move_groups_last(input_in_order(call, 1, taps_and_then(shape.rank, 0, 1)), options.groups);
    eg_expr bias;
    return from_order(call, eg_conv_transpose(x, filter, optional_input(call, 2, &bias), &options),
                      order);
}

/* The history is real zeros and not padding, so that a sequence has the same bits however it is
 * cut. */
static eg_expr import_causal_conv(struct call *call)
{
    const eg_shape shape = input_shape(call, 0), weight = input_shape(call, 1);
    const int64_t dilation = integer_attribute(call, "dilation", 1);
    if (shape.rank != 3 || weight.rank != 3 || weight.sizes[0] != shape.sizes[1] ||
        weight.sizes[1] != 1 || weight.sizes[2] < 1 || weight.sizes[2] > LARGEST_OPTION)
        return refuse(call, "the input has shape %s and the weight %s, not {B,C,L} and {C,1,K}",
                      eg_shape_text(shape).chars, eg_shape_text(weight).chars);
    if (dilation < 1 || (weight.sizes[2] > 1 && dilation > LARGEST_OPTION))
        return refuse(call, "dilation is %" PRId64 ", which is out of range", dilation);
    const int64_t length = shape.sizes[2], history = (weight.sizes[2] - 1) * dilation;
    const eg_shape state = EG_SHAPE(shape.sizes[0], shape.sizes[1], history);
    if (has_input(call, 3) && !eg_shape_equal(eg_batched(input_shape(call, 3), 1), state))
        return refuse(call, "past_state has shape %s, not %s",
                      eg_shape_text(input_shape(call, 3)).chars, eg_shape_text(state).chars);

    const eg_axes order = channels_last(3);
    eg_expr parts[2], bias;
    parts[0] = has_input(call, 3)
                   ? input_in_order(call, 3, order)
                   : eg_constant(call->graph, EG_SHAPE(shape.sizes[0], history, shape.sizes[1]), 0);
    parts[1] = input_in_order(call, 0, order);
    const eg_expr all = eg_concat(parts, 2, 1);
    if (eg_expr_status(all) != EG_OK)
        return all;
    set_output(call, 1, from_order(call, eg_slice(all, 1, length, length + history, 1), order));
    if (eg_count_of(parts[1]) == 0)
        return input(call, 0);
    const eg_conv_options options = {sizeof options, .dilations = {history ? dilation : 1},
                                     .groups = shape.sizes[1]};
    const eg_expr filter = input_in_order(call, 1, filter_order(3));
    const eg_expr y = eg_conv(all, filter, optional_input(call, 2, &bias), &options);
    return from_order(call, choice_attribute(call, "activation") ? eg_silu(y, 1) : y, order);
}

const struct importer convolution_importers[] = {
    {"Conv", 1, import_conv, CONVOLUTION_ATTRIBUTES, TAKES_WEIGHTS, .weight_order = stored_order},
    {"ConvTranspose", 1, import_conv_transpose,
     CONVOLUTION_ATTRIBUTES " output_padding output_shape", TAKES_WEIGHTS,
     .weight_order = stored_order, .variant = true},
    {"CausalConvWithState", 27, import_causal_conv, "activation=none|silu|swish dilation",
     TAKES_WEIGHTS, .weight_order = stored_order},
    {0},
};
