/* Resize, and Upsample, which came before it. */
#include "onnx/importer.h"

#include <math.h>

enum { NEAREST, LINEAR, CUBIC };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

/* The lists have an entry for each of the axes, which are ONNX's. */
struct resizing {
    eg_shape x;
    eg_axes axes;
    int64_t sizes[EG_MAX_RANK];
    double scales[EG_MAX_RANK], starts[EG_MAX_RANK], ends[EG_MAX_RANK];
    eg_resize_options options;
};

static int64_t size_before(const struct resizing *resizing, int i)
{
    return resizing->x.sizes[resizing->axes.list[i]];
}

static void set_size(struct call *call, struct resizing *resizing, int i, double size)
{
    if (size < 0x1p56)
        resizing->sizes[i] = (int64_t)size;
    else
        refuse(call, "an axis would be resized to %g positions", size);
}

/* The product is rounded to a float, as in ONNX Runtime, so that 10 times 0.7f is 7. */
static void take_scales(struct call *call, struct floats scales, struct resizing *resizing)
{
    if (scales.count != (size_t)resizing->axes.count)
        refuse(call, "scales has %zu numbers, for %d axes", scales.count, resizing->axes.count);
    for (int i = 0; i < resizing->axes.count && !has_failed(call); i++) {
        const double size = (double)size_before(resizing, i) * scales.items[i];
        resizing->scales[i] = scales.items[i];
        if (scales.items[i] > 0)
            set_size(call, resizing, i, size < 0x1p24 ? (float)size : size);
        else
            refuse(call, "a scale is %g, but must be positive", scales.items[i]);
    }
    resizing->options.scales = resizing->scales;
}

static void take_sizes(struct call *call, struct integers sizes, struct resizing *resizing)
{
    const eg_shape wanted = checked_shape(call, sizes);
    if (wanted.rank != resizing->axes.count) {
        refuse(call, "sizes has %zu numbers, for %d axes", sizes.count, resizing->axes.count);
        return;
    }
    const int policy = choice_attribute(call, "keep_aspect_ratio_policy");
    double scale = NAN;
    for (int i = 0; i < wanted.rank; i++) {
        resizing->sizes[i] = wanted.sizes[i];
        if (size_before(resizing, i) > 0)
            scale = (policy == NOT_LARGER ? fmin : fmax)(
                scale, (double)wanted.sizes[i] / (double)size_before(resizing, i));
    }
    for (int i = 0; i < wanted.rank && policy != STRETCH && !isnan(scale); i++) {
        resizing->scales[i] = scale;
        resizing->options.scales = resizing->scales;
        set_size(call, resizing, i, scale * (double)size_before(resizing, i) + 0.5);
    }
}

static void take_region(struct call *call, struct resizing *resizing)
{
    const struct floats roi = floats_input(call, 1);
    const size_t count = (size_t)resizing->axes.count;
    if (roi.count != 2 * count)
        refuse(call, "roi has %zu numbers, but needs 2 for each of %zu axes", roi.count, count);
    for (size_t i = 0; i < count && !has_failed(call); i++) {
        resizing->starts[i] = roi.items[i];
        resizing->ends[i] = roi.items[count + i];
    }
    resizing->options.starts = resizing->starts;
    resizing->options.ends = resizing->ends;
}

/* Interpolation sums along each axis that changes, one after another. */
static eg_axes order_for_resizing(struct call *call, const struct resizing *resizing)
{
    const eg_resize_options *options = &resizing->options;
    eg_axes changed = {0};
    for (int i = 0; i < resizing->axes.count; i++)
        if (resizing->sizes[i] != size_before(resizing, i) ||
            (options->scales && options->scales[i] != 1) ||
            options->coordinates >= EG_CROP_AND_RESIZE)
            changed.list[changed.count++] = resizing->axes.list[i];
    return order_for_summing(call, 0, changed);
}

/* x lies in `order`. Integers are interpolated as numbers, and rounded. */
static eg_expr apply(eg_expr x, eg_axes order, const struct resizing *resizing, float fill)
{
    eg_resize_options options = resizing->options;
    const bool converts = is_integer(x) && options.interpolation <= EG_CUBIC;
    const eg_expr source = converts ? eg_cast(x, EG_FLOAT32) : x,
                  filler = scalar_like(source, fill);
    options.fill = &filler;
    const eg_expr y =
        eg_resize(source, places_in_order(order, resizing->axes), resizing->sizes, &options);
    return converts ? cast_like(eg_round_even(y, EG_ZERO_GRADIENT), x) : y;
}

/* Upsample, and Resize in opset 10. They take the nearest position below where an axis grows, and
 * above where it shrinks. */
static eg_expr upsample(struct call *call)
{
    const eg_shape x = input_shape(call, 0);
    struct resizing all = {x, plain_order(x.rank),
                           .options = {sizeof all.options, .coordinates = EG_ASYMMETRIC}};
    take_scales(call, has_input(call, 1) ? floats_input(call, 1) : floats_attribute(call, "scales"),
                &all);
    const int mode = choice_attribute(call, "mode");
    const eg_axes order = order_for_resizing(call, &all);
    eg_expr y = input_in_order(call, 0, order);
    if (has_failed(call))
        return failure(call);
    all.options.interpolation = mode == CUBIC ? EG_CUBIC : EG_LINEAR;
    if (mode != NEAREST)
        return from_order(call, apply(y, order, &all, 0), order);
    for (int axis = 0; axis < x.rank; axis++) {
        all.options.interpolation = all.scales[axis] < 1 ? EG_NEAREST_CEIL : EG_NEAREST_FLOOR;
        all.options.scales = &all.scales[axis];
        y = eg_resize(y, EG_AXES(place_in_order(order, axis)), &all.sizes[axis], &all.options);
    }
    return from_order(call, y, order);
}

static eg_expr resize(struct call *call)
{
    static const eg_interpolation roundings[] = {EG_NEAREST_HALF_DOWN, EG_NEAREST_HALF_UP,
                                                 EG_NEAREST_FLOOR, EG_NEAREST_CEIL};
    if (call->opset < 11)
        return upsample(call);
    const int mode = choice_attribute(call, "mode");
    const float cubic_a = float_attribute(call, "cubic_coeff_a", -0.75F);
    const eg_shape x = input_shape(call, 0);
    struct resizing resizing = {
        x,
        has_attribute(call, "axes") ? checked_axes(call, integers_attribute(call, "axes"), x.rank)
                                    : plain_order(x.rank),
        .options = {sizeof resizing.options,
                    mode == NEAREST  ? roundings[choice_attribute(call, "nearest_mode")]
                    : mode == LINEAR ? EG_LINEAR
                                     : EG_CUBIC,
                    (eg_coordinates)choice_attribute(call, "coordinate_transformation_mode"),
                    .cubic_a = &cubic_a, .antialias = integer_attribute(call, "antialias", 0),
                    .exclude_outside = integer_attribute(call, "exclude_outside", 0)}};
    const struct floats scales = floats_input(call, 2);
    const struct integers sizes = integers_input(call, 3);
    if (scales.count > 0 && sizes.count > 0)
        return refuse(call, "both scales and sizes are given");
    if (sizes.count > 0)
        take_sizes(call, sizes, &resizing);
    else
        take_scales(call, scales, &resizing);
    if (resizing.options.coordinates == EG_CROP_AND_RESIZE)
        take_region(call, &resizing);
    if (has_failed(call))
        return failure(call);
    const eg_axes order = order_for_resizing(call, &resizing);
    const float fill = float_attribute(call, "extrapolation_value", 0);
    return from_order(call, apply(input_in_order(call, 0, order), order, &resizing, fill), order);
}

/* The coordinate modes are in the order of eg_coordinates. */
const struct importer resize_importers[] = {
    {"Resize", 10, resize,
     "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
     "coordinate_transformation_mode=half_pixel|align_corners|asymmetric|pytorch_half_pixel|"
     "half_pixel_symmetric|tf_crop_and_resize|tf_half_pixel_for_nn "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller antialias=0|1 exclude_outside=0|1 "
     "axes cubic_coeff_a extrapolation_value",
     .fixed_inputs = INPUT(1) | INPUT(2) | INPUT(3)},
    {"Upsample", 7, upsample, "mode=nearest|linear scales", .fixed_inputs = INPUT(1)},
    {0},
};
