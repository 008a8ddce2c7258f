/* Exact convolution of 8-bit integers. A short sum is exact in floats, so eg_conv serves for it.
 * Otherwise the windows are copied out as bytes, and multiplied by eg_integer_matmul. */
#include "base/bounds.h"
#include "ops/integer_nodes.h"
#include "ops/movement.h"

#include <stdlib.h>

/* So many products of differences of bytes stay below 2^24, in any order. */
enum { EXACT_TERMS = 256 };

enum { WORD = sizeof(int32_t) };

/* An image's positions, a result's and a filter's are each counted through all the axes. */
struct windows {
    int rank;
    const int64_t *sizes, *result_sizes, *spans;
    int64_t images, positions, results, taps, channels, groups;
    eg_conv_options options;
};

/* The position that a result reads with a tap, or the one after the last for the padding. */
static int64_t position_of(const struct windows *windows, int64_t result, int64_t tap)
{
    const eg_conv_options *options = &windows->options;
    int64_t position = 0, step = 1;
    for (int axis = windows->rank - 1; axis >= 0; axis--) {
        const int64_t at =
            result % windows->result_sizes[axis] * greatest(options->strides[axis], 1) +
            tap % windows->spans[axis] * greatest(options->dilations[axis], 1) -
            options->padding_before[axis];
        if (at < 0 || at >= windows->sizes[axis])
            return windows->positions;
        position += at * step;
        step *= windows->sizes[axis];
        result /= windows->result_sizes[axis];
        tap /= windows->spans[axis];
    }
    return position;
}

static eg_expr list_positions(eg_graph *graph, const struct windows *windows)
{
    const eg_shape shape = EG_SHAPE(windows->results, windows->taps);
    int32_t *positions = allocate_zeroed((size_t)shape_count(&shape), sizeof *positions);
    if (!positions)
        return error_expr(EG_OUT_OF_MEMORY);
    for (int64_t i = 0; i < shape_count(&shape); i++)
        positions[i] = (int32_t)position_of(windows, i / windows->taps, i % windows->taps);
    const eg_expr listed = eg_input_indices(graph, shape, positions);
    free(positions);
    return listed;
}

/* x as {images, positions, channels}, where the channels may be packed into words. */
static eg_expr as_rows(eg_expr x, const struct windows *windows, int64_t positions, bool packs)
{
    x = untagged(x);
    if (!x.graph_)
        return x;
    const eg_shape shape =
        eg_batched(EG_SHAPE(windows->images, positions, windows->channels / (packs ? WORD : 1)),
                   expr_shape(x)->batch);
    return tagged(reshape_to(packs ? packed_words_of(x) : x, &shape));
}

/* Returns a tensor of this shape, whose elements are {images, results, taps, channels}. */
static eg_expr unfold(eg_expr x, eg_expr zero, const struct windows *windows, eg_shape shape)
{
    const bool packs = windows->channels % WORD == 0;
    const eg_type type = integer_type_of(x);
    const eg_shape whole = eg_batched(*expr_shape(x), shape.batch);
    const eg_shape row = eg_batched(EG_SHAPE(windows->images, windows->channels), shape.batch);
    const eg_expr image = as_rows(eg_broadcast(x, whole), windows, windows->positions, packs);
    const eg_expr padding =
        as_rows(eg_broadcast(eg_reshape(zero, EG_SCALAR), row), windows, 1, packs);
    const eg_expr padded = eg_concat((eg_expr[]){image, padding}, 2, 1);
    const eg_expr cells = untagged(eg_take(padded, 1, list_positions(x.graph_, windows)));
    if (!packs)
        return tagged(reshape_to(cells, &shape));
    const eg_shape words = EG_SHAPE(shape_count(&shape) / WORD);
    return tagged(unpack_words(reshape_to(cells, &words), type, &shape, NULL));
}

static eg_expr multiply_windows(eg_expr x, eg_expr x_zero, eg_expr filter, eg_expr filter_zero,
                                const struct windows *windows, eg_shape result)
{
    const int64_t groups = windows->groups, rows = windows->images * windows->results;
    const int64_t inputs = windows->channels / groups, depth = windows->taps * inputs;
    const int64_t outputs = result.sizes[result.rank - 1] / groups;
    const eg_shape cells = eg_batched(EG_SHAPE(rows, windows->taps, groups, inputs),
                                      greatest(expr_shape(x)->batch, expr_shape(x_zero)->batch));
    REQUIRE("windows", shape_check(&cells));
    REQUIRE("windows", buffer_check_size(x.graph_->stream.device, shape_count(&cells)));
    if (windows->positions >= INT32_MAX)
        return REFUSE("an image must have fewer than 2^31 - 1 positions");
    const bool has_zeros = shape_count(expr_shape(filter_zero)) > expr_shape(filter_zero)->batch;
    eg_expr a = unfold(x, x_zero, windows, cells);
    eg_expr b = eg_reshape(filter, EG_SHAPE(depth, groups * outputs));
    if (groups > 1) {
        a = eg_transpose(a, EG_AXES(2, 0, 1, 3));
        b = eg_transpose(eg_reshape(b, EG_SHAPE(depth, groups, outputs)), EG_AXES(1, 0, 2));
    }
    a = eg_reshape(a, EG_SHAPE(groups, rows, depth));
    filter_zero = eg_reshape(filter_zero, !has_zeros   ? EG_SCALAR
                                          : groups > 1 ? EG_SHAPE(groups, 1, outputs)
                                                       : EG_SHAPE(outputs));
    const eg_expr sums = eg_integer_matmul(a, eg_reshape(x_zero, EG_SCALAR), b, filter_zero);
    return eg_reshape(groups > 1 ? eg_transpose(sums, EG_AXES(1, 0, 2)) : sums, result);
}

static int64_t product_of(const int64_t *sizes, int count)
{
    int64_t product = 1;
    for (int i = 0; i < count; i++)
        product *= sizes[i];
    return product;
}

static eg_status check_bytes(eg_expr x, eg_expr zero, const char *name, int64_t zeros)
{
    const eg_type type = integer_type_of(x);
    const eg_shape *shape = expr_shape(zero);
    if ((type != EG_INT8 && type != EG_UINT8) || integer_type_of(zero) != type)
        return FAIL(EG_INVALID_ARGUMENT, "%s and %s_zero must both hold int8, or both uint8", name,
                    name);
    if (shape->rank > 1 || (shape->rank == 1 && shape->sizes[0] != 1 && shape->sizes[0] != zeros))
        return FAIL(EG_INVALID_ARGUMENT, "%s_zero has shape %s, but must be {} or {%" PRId64 "}",
                    name, SHAPE_TEXT(shape), zeros);
    return EG_OK;
}

eg_expr eg_integer_conv(eg_expr x, eg_expr x_zero, eg_expr filter, eg_expr filter_zero,
                        const eg_conv_options *options)
{
    static const char call[] = "integer_conv";
    x = untagged(x), x_zero = untagged(x_zero);
    filter = untagged(filter), filter_zero = untagged(filter_zero);
    REQUIRE_LIVE(call, x, x_zero, filter, filter_zero);
    const eg_shape image = *expr_shape(x), taps = *expr_shape(filter);
    REQUIRE(call, check_bytes(x, x_zero, "x", 1));
    REQUIRE(call, check_bytes(filter, filter_zero, "filter",
                              taps.rank > 0 ? taps.sizes[taps.rank - 1] : 1));
    x = tagged(x), x_zero = tagged(x_zero);
    filter = tagged(filter), filter_zero = tagged(filter_zero);

    /* This checks the shapes and the options too. */
    const eg_expr in_floats =
        eg_conv(eg_sub(eg_to_float(x), eg_to_float(x_zero)),
                eg_sub(eg_to_float(filter), eg_to_float(filter_zero)), NULL, options);
    if (!in_floats.graph_)
        return named(call, in_floats);
    const eg_shape result = *expr_shape(in_floats);
    if (shape_count(&result) == 0 || shape_count(&image) == 0 ||
        product_of(taps.sizes, taps.rank - 1) <= EXACT_TERMS)
        return named(call, eg_cast(in_floats, EG_INT32));

    const int rank = taps.rank - 2, first = image.rank - 1 - rank;
    struct windows windows = {rank,
                              image.sizes + first,
                              result.sizes + first,
                              taps.sizes,
                              product_of(image.sizes, first),
                              product_of(image.sizes + first, rank),
                              product_of(result.sizes + first, rank),
                              product_of(taps.sizes, rank),
                              image.sizes[image.rank - 1],
                              .groups = image.sizes[image.rank - 1] / taps.sizes[rank]};
    if (options)
        memcpy(&windows.options, options,
               options->size < sizeof *options ? options->size : sizeof *options);
    return named(call, multiply_windows(x, x_zero, filter, filter_zero, &windows, result));
}
