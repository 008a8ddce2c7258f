/* Padding and cropping, and the ops that move pixels between blocks and channels. */
#include "onnx/importer.h"

#include <sys/param.h>

/* Pads ONNX's `axes` of the first input, in the order in which it lies. */
static eg_expr pad_in_place(struct call *call, eg_axes axes, const int64_t *before,
                            const int64_t *after, eg_pad_mode mode, const eg_expr *value)
{
    const eg_axes order = input_order(call, 0);
    const eg_expr x = input_in_order(call, 0, order);
    return from_order(call, eg_pad(x, places_in_order(order, axes), before, after, mode, value),
                      order);
}

static eg_expr pad(struct call *call)
{
    const int rank = input_shape(call, 0).rank;
    const eg_axes axes =
        has_input(call, 3) ? checked_axes(call, integers_input(call, 3), rank) : plain_order(rank);
    const struct integers pads = integers_either(call, "pads", 1);
    if (pads.count != 2 * (size_t)axes.count)
        return refuse(call, "pads has %zu numbers, but needs 2 for each of %d axes", pads.count,
                      axes.count);
    if (axes.count == 0)
        return input(call, 0);
    /* Exporters give an empty tensor for a value that is left out. */
    const eg_expr value =
        has_input(call, 2) && eg_shape_count(eg_batched(input_shape(call, 2), 1)) > 0
            ? reshape_item(input(call, 2), EG_SCALAR)
            : scalar_like(input(call, 0), float_attribute(call, "value", 0));
    return pad_in_place(call, axes, pads.items, pads.items + axes.count,
                        (eg_pad_mode)choice_attribute(call, "mode"), &value);
}

static eg_expr center_crop_pad(struct call *call)
{
    const eg_shape x = input_shape(call, 0), wanted = checked_shape(call, integers_input(call, 1));
    const eg_axes axes = has_attribute(call, "axes")
                             ? checked_axes(call, integers_attribute(call, "axes"), x.rank)
                             : plain_order(x.rank);
    if (wanted.rank != axes.count)
        return refuse(call, "shape has %d sizes, for %d axes", wanted.rank, axes.count);
    int64_t before[EG_MAX_RANK], after[EG_MAX_RANK];
    for (int i = 0; i < axes.count; i++) {
        const int64_t growth = wanted.sizes[i] - x.sizes[axes.list[i]];
        before[i] = growth / 2;
        after[i] = growth - before[i];
    }
    return pad_in_place(call, axes, before, after, EG_PAD_CONSTANT, NULL);
}

enum { DCR, CRD };

/* Returns the blocks' side, or 0 after a failure. */
static int64_t read_block_size(struct call *call, eg_shape x)
{
    const int64_t side = integer_attribute(call, "blocksize", 0);
    if (x.rank != 4)
        refuse(call, "the input has shape %s, but needs 4 axes", eg_shape_text(x).chars);
    if (side < 1 || side > 1 << 20)
        refuse(call, "blocksize is %" PRId64 ", but must be from 1 to 2^20", side);
    return has_failed(call) ? 0 : side;
}

static eg_expr depth_to_space(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int64_t side = read_block_size(call, shape);
    if (side == 0 || shape.sizes[1] % (side * side) != 0)
        return refuse(call, "the blocks do not divide the channels of %s",
                      eg_shape_text(shape).chars);
    const int64_t n = shape.sizes[0], c = shape.sizes[1] / (side * side), h = shape.sizes[2],
                  w = shape.sizes[3];
    eg_expr x = input_in_order(call, 0, channels_last(4));
    x = choice_attribute(call, "mode") == DCR
            ? eg_transpose(reshape_item(x, EG_SHAPE(n, h, w, side, side, c)),
                           EG_AXES(0, 1, 3, 2, 4, 5))
            : eg_transpose(reshape_item(x, EG_SHAPE(n, h, w, c, side, side)),
                           EG_AXES(0, 1, 4, 2, 5, 3));
    if (eg_expr_status(x) != EG_OK)
        return x;
    return from_order(call, reshape_item(x, EG_SHAPE(n, h * side, w * side, c)), channels_last(4));
}

static eg_expr space_to_depth(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int64_t side = read_block_size(call, shape);
    if (side == 0 || shape.sizes[2] % side != 0 || shape.sizes[3] % side != 0)
        return refuse(call, "the blocks do not divide the images of %s",
                      eg_shape_text(shape).chars);
    const int64_t n = shape.sizes[0], c = shape.sizes[1], h = shape.sizes[2] / side,
                  w = shape.sizes[3] / side;
    eg_expr x =
        reshape_item(input_in_order(call, 0, channels_last(4)), EG_SHAPE(n, h, side, w, side, c));
    x = eg_transpose(x, choice_attribute(call, "mode") == DCR ? EG_AXES(0, 1, 3, 2, 4, 5)
                                                              : EG_AXES(0, 1, 3, 5, 2, 4));
    if (eg_expr_status(x) != EG_OK)
        return x;
    return from_order(call, reshape_item(x, EG_SHAPE(n, h, w, side * side * c)), channels_last(4));
}

/* One axis of the blocks that Col2Im adds into an image. */
struct block_axis {
    int64_t size, span, stride, dilation, before, after, count;
};

static int64_t listed_number(struct call *call, const char *name, size_t count, size_t which,
                             int64_t least)
{
    const struct integers list = integers_attribute(call, name);
    if (list.count == 0)
        return least;
    if (list.count == count && list.items[which] >= least && list.items[which] <= INT32_MAX)
        return list.items[which];
    refuse(call, "%s needs %zu numbers from %" PRId64 " to 2^31 - 1", name, count, least);
    return least;
}

static struct block_axis read_block_axis(struct call *call, eg_shape image, eg_shape block, int i)
{
    const size_t count = (size_t)image.rank, which = (size_t)i;
    struct block_axis axis = {image.sizes[i],
                              block.sizes[i],
                              listed_number(call, "strides", count, which, 1),
                              listed_number(call, "dilations", count, which, 1),
                              listed_number(call, "pads", 2 * count, which, 0),
                              listed_number(call, "pads", 2 * count, count + which, 0),
                              1};
    const int64_t padded = axis.before + axis.size + axis.after;
    if (axis.span < 1 || padded < 1 || axis.span - 1 > (padded - 1) / axis.dilation)
        refuse(call, "a block of %s does not fit in an image of %s", eg_shape_text(block).chars,
               eg_shape_text(image).chars);
    else
        axis.count = (padded - 1 - (axis.span - 1) * axis.dilation) / axis.stride + 1;
    return axis;
}

/* Returns the pixel of each cell of each block, {cells * blocks}, or `pixels` for padding. */
static eg_expr list_pixels(struct call *call, const struct block_axis *axes, int rank,
                           int64_t cells, int64_t blocks, int64_t pixels)
{
    int32_t *list = scratch(call, cells * blocks, sizeof *list);
    for (int64_t i = 0; list && i < cells * blocks; i++) {
        int64_t cell = i / blocks, block = i % blocks, pixel = 0, step = 1;
        bool is_inside = true;
        for (int which = rank - 1; which >= 0 && is_inside; which--) {
            const struct block_axis *axis = &axes[which];
            const int64_t at = block % axis->count * axis->stride +
                               cell % axis->span * axis->dilation - axis->before;
            is_inside = at >= 0 && at < axis->size;
            pixel += is_inside ? at * step : 0;
            step *= axis->size;
            cell /= axis->span;
            block /= axis->count;
        }
        list[i] = (int32_t)(is_inside ? pixel : pixels);
    }
    return list ? eg_input_indices(call->graph, EG_SHAPE(cells * blocks), list) : failure(call);
}

static eg_expr col2im(struct call *call)
{
    const eg_shape x = input_shape(call, 0), image = checked_shape(call, integers_input(call, 1)),
                   block = checked_shape(call, integers_input(call, 2));
    if (x.rank != 3 || image.rank < 1 || image.rank > EG_MAX_RANK - 2 || block.rank != image.rank)
        return refuse(call,
                      "the input needs 3 axes, and image_shape and block_shape 1 to 6 sizes each");
    struct block_axis axes[EG_MAX_RANK];
    eg_shape grid = image, result = eg_shape_from(2, x.sizes);
    for (int i = 0; i < image.rank; i++) {
        axes[i] = read_block_axis(call, image, block, i);
        grid.sizes[i] = axes[i].count;
        result.sizes[result.rank++] = image.sizes[i];
    }
    const int64_t cells = (int64_t)eg_shape_count(block), blocks = (int64_t)eg_shape_count(grid);
    const int64_t pixels = (int64_t)eg_shape_count(image);
    if (has_failed(call) || blocks == 0 || blocks != x.sizes[2] || x.sizes[1] % cells != 0)
        return refuse(call, "the input has shape %s, which does not hold %s blocks of %s",
                      eg_shape_text(x).chars, eg_shape_text(grid).chars,
                      eg_shape_text(block).chars);
    result.sizes[1] /= cells;
    result = checked_shape(call, (struct integers){result.sizes, (size_t)result.rank});
    if (has_failed(call) || eg_shape_count(result) == 0)
        return broadcast_item(eg_sum(input(call, 0), EG_ITEM_AXES), result);
    if (MAX(pixels, cells * blocks) >= 1 << 28)
        return refuse(call, "an image or its blocks are too large: the limit is 2^28 elements");

    const int64_t planes = size_between(result, 0, 2);
    const eg_expr terms = reshape_item(input(call, 0), EG_SHAPE(planes, cells * blocks));
    const eg_expr zeros = eg_broadcast(scalar_like(terms, 0), EG_SHAPE(planes, pixels + 1));
    const eg_expr places = list_pixels(call, axes, image.rank, cells, blocks, pixels);
    const eg_expr sums = eg_scatter_slices(zeros, 1, places, terms, EG_SCATTER_ADD);
    return reshape_item(eg_slice(sums, 1, 0, pixels, 1), result);
}

const struct importer padding_importers[] = {
    {"CenterCropPad", 18, center_crop_pad, "axes", .fixed_inputs = INPUT(1)},
    {"Col2Im", 18, col2im, "dilations pads strides", .fixed_inputs = INPUT(1) | INPUT(2)},
    {"DepthToSpace", 1, depth_to_space, .attributes = "blocksize mode=DCR|CRD"},
    {"Pad", 2, pad, "mode=constant|reflect|edge|wrap pads value",
     .fixed_inputs = INPUT(1) | INPUT(2) | INPUT(3)},
    {"SpaceToDepth", 1, space_to_depth, .attributes = "blocksize mode=DCR|CRD"},
    {0},
};
