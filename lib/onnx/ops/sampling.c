/* Sampling images at positions that are data: gathers of whole pixels, and their weights. */
#include "onnx/builder.h"

#include <math.h>

/* Positions are floats, so every pixel of an axis must be one. */
enum { LONGEST_SAMPLED_AXIS = 1 << 24 };

/* What a gather and the nodes around it count towards the limit on a model's size. */
enum { STEPS_PER_GATHER = 4 };

static bool can_sample(struct call *call, eg_shape x)
{
    for (int axis = 2; axis < x.rank; axis++)
        if (x.sizes[axis] < 1 || x.sizes[axis] > LONGEST_SAMPLED_AXIS)
            refuse(call, "X has shape %s, but a sampled axis needs 1 to 2^24 positions",
                   eg_shape_text(x).chars);
    if (!has_failed(call) && size_between(x, 2, x.rank) > INT32_MAX / (x.sizes[0] + 1))
        refuse(call, "X has shape %s, with too many pixels for 31 bits", eg_shape_text(x).chars);
    return !has_failed(call);
}

static eg_expr lies_between(eg_expr x, double low, double high)
{
    return eg_mul(eg_greater_equal(x, scalar_like(x, low)), eg_less_equal(x, scalar_like(x, high)));
}

/* The offset of a whole position that is in range, for pixels that lie `step` apart. */
static eg_expr offset_of(eg_expr position, int64_t step)
{
    const eg_expr index = eg_cast(position, EG_INT32);
    return step == 1 ? index : eg_mul(index, scalar_like(index, (double)step));
}

enum { ZEROS, BORDER, REFLECTION };
enum { MOST_TAPS = 4 };

/* What GridSample reads along one axis. Each expression is {N, points, 1}. */
struct taps {
    eg_expr offsets[MOST_TAPS], weights[MOST_TAPS], are_inside[MOST_TAPS];
};

struct grid_sampler {
    int padding, count; /* of an axis's taps */
    bool aligns_corners;
    int rank;
    struct taps axes[EG_MAX_RANK];
    eg_expr pixels; /* {N, pixels, C} */
};

/* Keys's cubic with a = -3/4, at distances up to 1, and from 1 to 2. */
static eg_expr near_cubic(eg_expr d)
{
    return eg_add_const(eg_mul(eg_add_const(eg_mul_const(d, 1.25F), -2.25F), eg_square(d)), 1);
}

static eg_expr far_cubic(eg_expr d)
{
    return eg_mul(eg_mul_const(eg_add_const(d, -1), -0.75F), eg_square(eg_add_const(d, -2)));
}

static void find_weights(int count, eg_expr fraction, eg_expr *weights)
{
    const eg_expr rest = eg_const_sub(1, fraction);
    if (count == 2) {
        weights[0] = rest;
        weights[1] = fraction;
        return;
    }
    weights[0] = far_cubic(eg_add_const(fraction, 1));
    weights[1] = near_cubic(fraction);
    weights[2] = near_cubic(rest);
    weights[3] = far_cubic(eg_add_const(rest, 1));
}

/* Without aligned corners the mirror lies beyond the last pixel, which therefore repeats. */
static eg_expr reflected(eg_expr position, int64_t size, bool aligns_corners)
{
    const int64_t period = aligns_corners && size > 1 ? 2 * (size - 1) : 2 * size;
    const eg_expr phase = eg_remainder(position, scalar_like(position, (double)period));
    const eg_expr back = eg_sub(scalar_like(phase, (double)period), phase);
    return eg_minimum(phase, aligns_corners ? back : eg_add_const(back, -1));
}

static void find_taps(const struct grid_sampler *sampler, eg_expr normalised, int64_t size,
                      int64_t step, struct taps *taps)
{
    eg_expr at = eg_mul_const(eg_add_const(normalised, 1), (float)(size - sampler->aligns_corners));
    at = eg_mul_const(sampler->aligns_corners ? at : eg_add_const(at, -1), 0.5F);
    /* Further out all taps are padding, and an infinity would have no fraction. */
    if (sampler->padding != REFLECTION)
        at = clamped(at, -MOST_TAPS, (double)(size + MOST_TAPS));
    const eg_expr base = (sampler->count == 1 ? eg_round_even : eg_floor)(at, EG_ZERO_GRADIENT);
    if (sampler->count > 1)
        find_weights(sampler->count, eg_sub(at, base), taps->weights);
    for (int tap = 0; tap < sampler->count; tap++) {
        const int shift = tap - (sampler->count == MOST_TAPS);
        eg_expr position = shift == 0 ? base : eg_add_const(base, (float)shift);
        if (sampler->padding == ZEROS)
            taps->are_inside[tap] = lies_between(position, 0, (double)(size - 1));
        if (sampler->padding == REFLECTION)
            position = reflected(position, size, sampler->aligns_corners);
        taps->offsets[tap] = offset_of(clamped(position, 0, (double)(size - 1)), step);
    }
}

/* Interpolates along the axes from `axis` on, at an offset that the earlier ones gave. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is the number of axes */
static eg_expr interpolate(const struct grid_sampler *sampler, int axis, eg_expr offset)
{
    if (axis == sampler->rank)
        return eg_take_along(sampler->pixels, 1, offset);
    const struct taps *taps = &sampler->axes[axis];
    eg_expr sum = offset;
    for (int tap = 0; tap < sampler->count; tap++) {
        eg_expr term = interpolate(
            sampler, axis + 1, axis == 0 ? taps->offsets[tap] : eg_add(offset, taps->offsets[tap]));
        if (sampler->padding == ZEROS)
            term = eg_where(taps->are_inside[tap], term, scalar_like(term, 0));
        if (sampler->count > 1)
            term = eg_mul(term, taps->weights[tap]);
        sum = tap == 0 ? term : eg_add(sum, term);
    }
    return sum;
}

static eg_expr grid_sample(struct call *call)
{
    /* The names of opset 16 follow the three of opset 20. */
    static const int tap_counts[] = {2, 1, MOST_TAPS, 2, MOST_TAPS};
    const eg_shape x = input_shape(call, 0);
    eg_shape grid = input_shape(call, 1);
    if (x.rank < 3 || grid.rank != x.rank || grid.sizes[0] != x.sizes[0] ||
        grid.sizes[grid.rank - 1] != x.rank - 2)
        return refuse(call, "X has shape %s, which grid's %s does not suit", eg_shape_text(x).chars,
                      eg_shape_text(grid).chars);
    if (!can_sample(call, x))
        return failure(call);
    const eg_axes order = channels_last(x.rank);
    const eg_expr images = input_in_order(call, 0, order);
    struct grid_sampler sampler = {
        choice_attribute(call, "padding_mode"), tap_counts[choice_attribute(call, "mode")],
        integer_attribute(call, "align_corners", 0), x.rank - 2,
        .pixels =
            reshape_item(images, EG_SHAPE(x.sizes[0], size_between(x, 2, x.rank), x.sizes[1]))};
    int64_t gathers = 1;
    for (int axis = 0; axis < sampler.rank; axis++)
        gathers *= sampler.count;
    if (!take_steps(call, STEPS_PER_GATHER * gathers))
        return failure(call);
    const bool converts = is_integer(images) && sampler.count > 1;
    if (converts)
        sampler.pixels = eg_cast(sampler.pixels, EG_FLOAT32);

    /* A point's coordinates start with the last axis. */
    const eg_expr points = reshape_item(
        input(call, 1), EG_SHAPE(x.sizes[0], size_between(grid, 1, grid.rank - 1), sampler.rank));
    for (int axis = 0; axis < sampler.rank; axis++)
        find_taps(&sampler, eg_slice(points, 2, sampler.rank - 1 - axis, sampler.rank - axis, 1),
                  x.sizes[2 + axis], size_between(x, 3 + axis, x.rank), &sampler.axes[axis]);
    const eg_expr y = interpolate(&sampler, 0, points);
    grid.sizes[grid.rank - 1] = x.sizes[1];
    return from_order(call, reshape_item(converts ? cast_like(y, images) : y, grid), order);
}

/* 0, 1, 2 ... along one axis of a tensor of this rank, whose other sizes are 1. */
static eg_expr counting_along(eg_graph *graph, int64_t count, int axis, int rank)
{
    eg_shape shape = eg_shape_from(rank, (int64_t[EG_MAX_RANK]){1, 1, 1, 1, 1, 1, 1, 1});
    shape.sizes[axis] = count;
    return eg_reshape(eg_arange(graph, 0, (double)count, 1), shape);
}

static eg_expr affine_grid(struct call *call)
{
    const eg_shape size = checked_shape(call, integers_input(call, 1));
    const int rank = size.rank - 2;
    if (rank < 2 || rank > 3 ||
        !eg_shape_equal(eg_batched(input_shape(call, 0), 1),
                        EG_SHAPE(size.sizes[0], rank, rank + 1)))
        return refuse(call, "theta has shape %s, which does not suit a size of %s",
                      eg_shape_text(input_shape(call, 0)).chars, eg_shape_text(size).chars);
    const bool aligns_corners = integer_attribute(call, "align_corners", 0);
    eg_shape column = eg_shape_from(size.rank, (int64_t[]){size.sizes[0], 1, 1, 1, 1});
    column.sizes[size.rank - 1] = rank;
    const eg_expr theta = input(call, 0);
    eg_expr grid = reshape_item(eg_slice(theta, 2, rank, rank + 1, 1), column);
    for (int axis = 0; axis < rank; axis++) {
        const int64_t count = size.sizes[2 + axis];
        if (count > LONGEST_SAMPLED_AXIS)
            return refuse(call, "size is %s, but an axis may have 2^24 positions",
                          eg_shape_text(size).chars);
        eg_expr at = eg_mul_const(counting_along(call->graph, count, 1 + axis, size.rank), 2);
        at = eg_div_const(eg_add_const(at, (float)(1 - count)),
                          (float)(count - (aligns_corners && count > 1)));
        const eg_expr slope = eg_slice(theta, 2, rank - 1 - axis, rank - axis, 1);
        grid = eg_add(grid, eg_mul(reshape_item(slope, column), at));
    }
    return grid;
}

/* RoiAlign's tensors have the axes {regions, rows of bins, columns of bins, samples, channels}. */
enum { REGIONS, BIN_ROWS, BIN_COLUMNS, SAMPLES, ROI_RANK = 5, MOST_SAMPLES = 1 << 10 };

struct roi_axis {
    int64_t size, step, most_samples;
    eg_expr bin_starts, bin_size, samples; /* the last is how many a bin has */
};

/* Where the samples of these numbers lie along an axis. */
struct roi_taps {
    eg_expr offsets[2], weights[2], exists;
};

static struct roi_axis read_roi_axis(struct call *call, eg_shape x, int axis)
{
    const char *name = axis == BIN_ROWS ? "output_height" : "output_width";
    const int64_t bins = integer_attribute(call, name, 1),
                  ratio = integer_attribute(call, "sampling_ratio", 0);
    struct roi_axis own = {x.sizes[1 + axis], axis == BIN_ROWS ? x.sizes[3] : 1,
                           .most_samples = ratio};
    if (bins < 1 || bins > LONGEST_SAMPLED_AXIS || ratio < 0) {
        refuse(call, "%s must be from 1 to 2^24, and sampling_ratio not negative", name);
        return own;
    }
    const bool shifts = has_attribute(call, "coordinate_transformation_mode")
                            ? choice_attribute(call, "coordinate_transformation_mode") == 0
                            : call->opset >= 16;
    eg_expr corners = eg_mul_const(input(call, 1), float_attribute(call, "spatial_scale", 1));
    corners = reshape_item(shifts ? eg_add_const(corners, -0.5F) : corners,
                           EG_SHAPE(input_shape(call, 1).sizes[0], 1, 1, 1, 4));
    const int first = axis == BIN_ROWS;
    const eg_expr start = eg_slice(corners, -1, first, first + 1, 1);
    eg_expr length = eg_sub(eg_slice(corners, -1, first + 2, first + 3, 1), start);
    if (!shifts)
        length = eg_maximum(length, scalar_like(length, 1));
    own.bin_size = eg_div_const(length, (float)bins);
    own.bin_starts =
        eg_add(start, eg_mul(counting_along(call->graph, bins, axis, ROI_RANK), own.bin_size));
    own.samples =
        ratio > 0 ? scalar_like(length, (double)ratio) : eg_ceil(own.bin_size, EG_ZERO_GRADIENT);
    if (ratio == 0 && eg_count_of(own.samples) > 0) {
        const struct floats most = read_floats(call, eg_max(own.samples, EG_ALL_AXES));
        own.most_samples = most.count == 1 && most.items[0] <= MOST_SAMPLES
                               ? (int64_t)fmaxf(most.items[0], 0)
                               : INT64_MAX;
    }
    if (own.most_samples > MOST_SAMPLES)
        refuse(call, "a bin would have more than %d samples along an axis, or a region is NaN",
               MOST_SAMPLES);
    own.most_samples += own.most_samples == 0;
    return own;
}

static struct roi_taps find_roi_taps(const struct roi_axis *axis, eg_expr numbers)
{
    const eg_expr count = eg_maximum(axis->samples, scalar_like(numbers, 1));
    eg_expr at = eg_div(eg_mul(eg_add_const(numbers, 0.5F), axis->bin_size), count);
    at = eg_add(axis->bin_starts, at);
    const eg_expr is_near = lies_between(at, -1, (double)axis->size);
    at = clamped(at, 0, (double)(axis->size - 1));
    const eg_expr low = eg_floor(at, EG_ZERO_GRADIENT), fraction = eg_sub(at, low);
    const eg_expr high = clamped(eg_add_const(low, 1), 0, (double)(axis->size - 1));
    return (struct roi_taps){
        {offset_of(low, axis->step), offset_of(high, axis->step)},
        {eg_mul(eg_const_sub(1, fraction), is_near), eg_mul(fraction, is_near)},
        eg_less(numbers, axis->samples)};
}

/* Reduces one row of each bin's samples. `starts` has the first pixel of each region's image. As in
 * ONNX's reference, the maximum is of the weighted corners. */
static eg_expr pool_samples(eg_expr pixels, eg_expr starts, const struct roi_taps *row,
                            const struct roi_taps *columns, bool takes_max)
{
    eg_expr all = pixels;
    for (int corner = 0; corner < 4; corner++) {
        const eg_expr offsets =
            eg_add(eg_add(starts, row->offsets[corner / 2]), columns->offsets[corner % 2]);
        const eg_expr weights = eg_mul(row->weights[corner / 2], columns->weights[corner % 2]);
        const eg_expr term = eg_mul(eg_take_along(pixels, SAMPLES, offsets), weights);
        all = corner == 0 ? term : (takes_max ? eg_maximum : eg_add)(all, term);
    }
    all = eg_where(eg_mul(row->exists, columns->exists), all,
                   scalar_like(all, takes_max ? -INFINITY : 0));
    return (takes_max ? eg_max : eg_sum)(all, eg_kept_axes(EG_AXES(SAMPLES)));
}

/* Regions with fewer samples than others get terms at the end that change no bit. */
static eg_expr roi_align(struct call *call)
{
    const eg_shape x = input_shape(call, 0), rois = input_shape(call, 1),
                   indices = input_shape(call, 2);
    if (x.rank != 4 || rois.rank != 2 || rois.sizes[1] != 4 || indices.rank != 1 ||
        indices.sizes[0] != rois.sizes[0])
        return refuse(call,
                      "X needs 4 axes, rois the shape {regions,4}, and batch_indices {regions}");
    if (!can_sample(call, x))
        return failure(call);
    const struct roi_axis rows = read_roi_axis(call, x, BIN_ROWS),
                          columns = read_roi_axis(call, x, BIN_COLUMNS);
    if (has_failed(call) || !take_steps(call, rows.most_samples * 4 * STEPS_PER_GATHER))
        return failure(call);
    const bool takes_max = choice_attribute(call, "mode") == 1;
    const int32_t area = (int32_t)size_between(x, 2, 4), total = (int32_t)x.sizes[0] * area;
    const eg_expr pixels = reshape_item(input_in_order(call, 0, channels_last(4)),
                                        EG_SHAPE(1, 1, 1, total, x.sizes[1]));
    /* An image that does not exist gives pixels that do not, which the gathers refuse. */
    eg_expr starts =
        eg_cast(clamped(eg_cast(input(call, 2), EG_INT64), -1, (double)x.sizes[0]), EG_INT32);
    starts = reshape_item(eg_mul(starts, scalar_like(starts, area)),
                          EG_SHAPE(rois.sizes[0], 1, 1, 1, 1));

    const struct roi_taps across = find_roi_taps(
        &columns, counting_along(call->graph, columns.most_samples, SAMPLES, ROI_RANK));
    eg_expr y = pixels;
    for (int64_t sample = 0; sample < rows.most_samples; sample++) {
        const struct roi_taps down =
            find_roi_taps(&rows, scalar_like(rows.bin_size, (double)sample));
        const eg_expr own = pool_samples(pixels, starts, &down, &across, takes_max);
        y = sample == 0 ? own : (takes_max ? eg_maximum : eg_add)(y, own);
    }
    const eg_expr count = eg_mul(eg_relu(rows.samples), eg_relu(columns.samples));
    y = takes_max ? eg_where(count, y, scalar_like(y, 0))
                  : eg_div(y, eg_maximum(count, scalar_like(y, 1)));
    const eg_shape bins = eg_shape_of(y);
    y = reshape_item(y, EG_SHAPE(bins.sizes[REGIONS], bins.sizes[BIN_ROWS], bins.sizes[BIN_COLUMNS],
                                 x.sizes[1]));
    return from_order(call, y, channels_last(4));
}

const struct importer sampling_importers[] = {
    {"AffineGrid", 20, affine_grid, "align_corners=0|1", .fixed_inputs = INPUT(1)},
    {"GridSample", 16, grid_sample,
     .attributes = "align_corners=0|1 mode=linear|nearest|cubic|bilinear|bicubic "
                   "padding_mode=zeros|border|reflection"},
    {"RoiAlign", 10, roi_align,
     "coordinate_transformation_mode=half_pixel|output_half_pixel mode=avg|max output_height "
     "output_width sampling_ratio spatial_scale",
     .fixed_inputs = INPUT(1)},
    {0},
};
