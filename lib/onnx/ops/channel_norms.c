/* The normalisations of images, whose second axis in ONNX is the channels. */
#include "onnx/importer.h"

#include <sys/param.h>

/* Returns X with its channels last.  */
static eg_expr images_of(struct call *call)
{
    const eg_shape x = input_shape(call, 0);
    if (x.rank < 2)
        return refuse(call, "X has shape %s, with no axis of channels", eg_shape_text(x).chars);
    return input_in_order(call, 0, channels_last(x.rank));
}

static eg_expr from_images(struct call *call, eg_expr y)
{
    return has_failed(call) ? failure(call)
                            : from_order(call, y, channels_last(input_shape(call, 0).rank));
}

static float epsilon_of(struct call *call)
{
    return float_attribute(call, "epsilon", 1e-5F);
}

static eg_expr running_average(struct call *call, size_t number, eg_expr latest)
{
    const eg_expr earlier = input(call, number);
    const eg_expr momentum = scalar_like(latest, float_attribute(call, "momentum", 0.9F));
    if (rank_of(earlier) != 1)
        return refuse(call, "a running statistic must be a vector");
    return eg_add(eg_mul(earlier, momentum), eg_mul(latest, eg_const_sub(1, momentum)));
}

/* The statistics are over ONNX's batch, and each item of Equigrad's has its own. */
static eg_expr train_batch_norm(struct call *call, eg_expr x)
{
    const int others = MAX(rank_of(x) - 1, 0);
    const eg_expr mean = eg_mean(x, plain_order(others));
    const eg_expr variance = eg_square(eg_std(x, plain_order(others)));
    set_output(call, 1, running_average(call, 3, mean));
    set_output(call, 2, running_average(call, 4, variance));
    set_output(call, 3, mean);
    set_output(call, 4, variance);
    return eg_instance_norm(x, others, input(call, 1), input(call, 2), epsilon_of(call));
}

static eg_expr batch_normalization(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const eg_expr x = shape.rank == 1 ? reshape_item(input(call, 0), EG_SHAPE(shape.sizes[0], 1))
                                      : images_of(call);
    bool has_statistics = false;
    for (size_t output = 1; output < call->output_count; output++)
        has_statistics |= wants_output(call, output);
    const bool trains =
        call->opset < 14 ? has_statistics : integer_attribute(call, "training_mode", 0);
    if (has_statistics && !trains)
        return refuse(call, "the running statistics are outputs only in training_mode");
    const eg_expr y = trains ? train_batch_norm(call, x)
                             : eg_batch_norm(x, input(call, 1), input(call, 2), input(call, 3),
                                             input(call, 4), epsilon_of(call));
    return shape.rank == 1 ? reshape_item(y, shape) : from_images(call, y);
}

/* Images whose channels come first are normalised as they lie: each channel is then an image of one
 * channel. The sums have the same order either way. */
static eg_expr normalise_planes(struct call *call, eg_shape x)
{
    const eg_shape column = EG_SHAPE(x.sizes[1], 1, 1);
    eg_expr y = reshape_item(input(call, 0),
                             EG_SHAPE(x.sizes[0], x.sizes[1], size_between(x, 2, x.rank), 1));
    y = eg_instance_norm(y, 1, eg_constant(call->graph, EG_SHAPE(1), 1),
                         eg_constant(call->graph, EG_SHAPE(1), -0.0F), epsilon_of(call));
    y = eg_add(eg_mul(y, reshape_item(input(call, 1), column)),
               reshape_item(input(call, 2), column));
    return reshape_item(y, x);
}

static eg_expr instance_normalization(struct call *call)
{
    const eg_shape x = input_shape(call, 0);
    if (x.rank > 2 && place_in_order(input_order(call, 0), 1) == 1)
        return normalise_planes(call, x);
    return from_images(call, eg_instance_norm(images_of(call), x.rank - 2, input(call, 1),
                                              input(call, 2), epsilon_of(call)));
}

/* Before opset 21, the scale and the bias are of each group. */
static eg_expr group_normalization(struct call *call)
{
    const eg_shape x = input_shape(call, 0);
    const eg_expr images = images_of(call);
    const int64_t groups = integer_attribute(call, "num_groups", 0);
    if (has_failed(call) || groups < 1 || x.sizes[1] % groups != 0)
        return refuse(call, "num_groups is %" PRId64 ", which does not divide the channels of %s",
                      groups, eg_shape_text(x).chars);
    eg_expr affine[2];
    for (size_t i = 0; i < 2; i++) {
        affine[i] = input(call, 1 + i);
        if (call->opset < 21 &&
            size_between(eg_shape_of(affine[i]), 0, rank_of(affine[i])) == groups)
            affine[i] = repeat_each(affine[i], groups, x.sizes[1] / groups);
    }
    return from_images(
        call, eg_group_norm(images, x.rank - 2, groups, affine[0], affine[1], epsilon_of(call)));
}

static eg_expr lrn(struct call *call)
{
    const eg_expr x = images_of(call);
    const int64_t size = integer_attribute(call, "size", 0);
    if (has_failed(call) || size < 1)
        return refuse(call, "size is %" PRId64 ", but must be at least 1", size);
    if (eg_count_of(x) == 0)
        return from_images(call, x);
    const eg_shape shape = eg_shape_of(x);
    const int64_t channels = shape.sizes[shape.rank - 1];
    const int64_t before = MIN((size - 1) / 2, channels), after = MIN(size / 2, channels);
    const eg_pool_options options = {
        sizeof options, 1, {before + 1 + after}, {1}, .before = {before}, .after = {after}};

    const eg_shape lines = EG_SHAPE(size_between(shape, 0, shape.rank - 1), channels, 1);
    const eg_expr sums =
        reshape_item(eg_sum_pool(reshape_item(eg_square(x), lines), &options), shape);
    const float factor = float_attribute(call, "alpha", 1e-4F) / (float)size;
    const eg_expr base = eg_add_const(eg_mul_const(sums, factor), float_attribute(call, "bias", 1));
    const float beta = float_attribute(call, "beta", 0.75F);
    if (beta != 0.75F)
        return from_images(call, eg_div(x, eg_pow(base, scalar_like(x, beta))));
    /* Two roots take a fraction of a power's time. */
    const eg_expr root = eg_sqrt(base);
    return from_images(call, eg_div(x, eg_mul(root, eg_sqrt(root))));
}

const struct importer channel_norm_importers[] = {
    {"BatchNormalization", 7, batch_normalization, "epsilon momentum training_mode=0|1 spatial=1",
     TAKES_WEIGHTS, .fixed_inputs = INPUT(3) | INPUT(4)},
    {"GroupNormalization", 18, group_normalization, "epsilon num_groups stash_type",
     .flags = TAKES_WEIGHTS},
    {"InstanceNormalization", 6, instance_normalization, "epsilon", .flags = TAKES_WEIGHTS},
    {"LRN", 1, lrn, .attributes = "alpha beta bias size"},
    {0},
};
