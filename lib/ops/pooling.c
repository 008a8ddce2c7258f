/* Pooling. A node's attributes are its layout, less the number of images, which batching changes.
 */
#include "base/float_mode.h"
#include "base/integer.h"
#include "base/options.h"
#include "graph/indices.h"
#include "ops/compose.h"
#include "ops/movement.h"
#include "ops/windows.h"

#include <sys/param.h>

enum { POOLED_AXES = 3 };

static const struct op pool_ops[POOL_PICK_BACK + 1];

static eg_status lower_pool_node(eg_graph *graph, const struct node *node, void *out)
{
    struct command command;
    struct pool_layout *layout = &command.pool;
    command.kind = COMMAND_POOL;
    memcpy(layout, node_attributes(graph, node), sizeof *layout);
    const int64_t places =
        layout->op >= POOL_SUM_BACK
            ? (int64_t)layout->planes.size * layout->rows.size * layout->columns.size
            : (int64_t)layout->planes.count * layout->rows.count * layout->columns.count;
    layout->images = node_count(graph, node) / places / layout->channels;
    command.in[0] = argument_operand(graph, node, 0);
    command.in[1] = node->op->arity == 2 ? argument_operand(graph, node, 1) : NO_OPERAND;
    command.out = out;
    return submit(&graph->stream, &command);
}

/* `winners` is x again for an op of one argument. */
static eg_expr pool_node(enum pool_op op, eg_expr x, eg_expr winners, struct pool_layout layout,
                         const eg_shape *shape)
{
    if (!expr_is_live(winners))
        return winners;
    layout.op = (int)op;
    struct node node = {.op = &pool_ops[op],
                        .arguments = {x.node_, winners.node_},
                        .zero_gradient = op == POOL_WINNERS};
    REQUIRE(node.op->name, graph_add_attributes(x.graph_, &layout, sizeof layout, &node));
    if (op != POOL_WINNERS)
        return graph_add(x.graph_, shape, &node);
    const int pixels = layout.planes.size * layout.rows.size * layout.columns.size;
    return graph_add_indices(x.graph_, shape, (struct index_range){-1, pixels - 1, false}, &node);
}

static eg_expr pool_gradient(const struct backward_step *step)
{
    static const enum pool_op transposes[] = {[POOL_MAX] = POOL_PICK_BACK,
                                              [POOL_SUM] = POOL_SUM_BACK,
                                              [POOL_PICK] = POOL_PICK_BACK,
                                              [POOL_SUM_BACK] = POOL_SUM,
                                              [POOL_PICK_BACK] = POOL_PICK};
    const eg_expr x = step->arguments[0];
    const eg_shape of_x = *expr_shape(x), of_result = *expr_shape(step->result);
    struct pool_layout layout;
    memcpy(&layout, node_attributes(x.graph_, node_of(step->result)), sizeof layout);
    const eg_expr winners = layout.op == POOL_MAX
                                ? pool_node(POOL_WINNERS, x, x, layout, &of_result)
                            : step->op->arity == 2 ? step->arguments[1]
                                                   : step->upstream;
    return pool_node(transposes[layout.op], step->upstream, winners, layout, &of_x);
}

#define POOL_OP(name, arity, rule)                                                      \
    {                                                                                   \
        name, arity, MOVES_ELEMENTS | SHARES_NO_OPERAND, .lower = lower_pool_node, rule \
    }

static const struct op pool_ops[] = {[POOL_MAX] = POOL_OP("max_pool", 1, pool_gradient),
                                     [POOL_WINNERS] = POOL_OP("max_pool_indices", 1, NULL),
                                     [POOL_SUM] = POOL_OP("sum_pool", 1, pool_gradient),
                                     [POOL_PICK] = POOL_OP("pool_pick", 2, pool_gradient),
                                     [POOL_SUM_BACK] = POOL_OP("sum_unpool", 1, pool_gradient),
                                     [POOL_PICK_BACK] = POOL_OP("max_unpool", 2, pool_gradient)};

/* A call that has been checked. An image of fewer than three dimensions lacks the first axes. */
struct pooling {
    eg_pool_options options;
    struct pool_axis axes[POOLED_AXES];
    int64_t channels;
    eg_shape result;
};

static const struct pool_axis missing_axis = {1, 1, 1, 1, 1, 0, 1};

static eg_status check_axis(const eg_pool_options *options, int i, int64_t size)
{
    const int64_t span = options->window[i], before = options->before[i], after = options->after[i];
    if (span < 1 || options->stride[i] < 0 || options->dilation[i] < 0 || before < 0 || after < 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "window[%d] is %" PRId64 ", with a stride of %" PRId64
                    ", a dilation of %" PRId64 " and padding of %" PRId64 " and %" PRId64
                    "; the window must be positive, and the others not negative",
                    i, span, options->stride[i], options->dilation[i], before, after);
    if (MAX(before, after) > LONGEST_SPATIAL_AXIS || size + before + after > LONGEST_SPATIAL_AXIS ||
        span - 1 > (LONGEST_SPATIAL_AXIS - 1) / MAX(options->dilation[i], 1))
        return FAIL(EG_INVALID_ARGUMENT,
                    "window[%d] or its padded axis is too large: the limit is 2^30", i);
    return EG_OK;
}

static eg_status place_windows(const eg_pool_options *options, int i, int64_t size,
                               struct pool_axis *axis)
{
    TRY(check_axis(options, i, size));
    const int64_t span = options->window[i], before = options->before[i];
    const int64_t dilation = span > 1 ? MAX(options->dilation[i], 1) : 1;
    /* All longer strides give the same one window, but could overflow. */
    const int64_t stride =
        MIN(options->stride[i] ? options->stride[i] : span, LONGEST_SPATIAL_AXIS);
    const int64_t reach = (span - 1) * dilation + 1, padded = size + before + options->after[i];
    const int64_t room = padded - reach + (options->ceil_mode ? stride - 1 : 0);
    if (room < 0 && size > 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "window[%d] spans %" PRId64 ", which does not fit in a padded axis of %" PRId64,
                    i, reach, padded);
    int64_t count = room < 0 ? 0 : room / stride + 1;
    count -= options->ceil_mode && count > 0 && (count - 1) * stride >= size + before;
    *axis = (struct pool_axis){(int)size,
                               (int)count,
                               (int)span,
                               (int)stride,
                               (int)dilation,
                               (int)before,
                               (int)(dilation / gcd(dilation, stride))};
    return EG_OK;
}

static eg_status plan_pooling(const eg_shape *x, const eg_pool_options *given,
                              struct pooling *pooling)
{
    *pooling = (struct pooling){.axes = {missing_axis, missing_axis}, .result = *x};
    const eg_pool_options *options = &pooling->options;
    if (!given)
        return FAIL(EG_INVALID_ARGUMENT, "options is NULL, but must give the window");
    TRY(READ_OPTIONS(given, &pooling->options, exclude_padding));
    const int dimensions = options->dimensions;
    if (dimensions < 1 || dimensions > POOLED_AXES)
        return FAIL(EG_INVALID_ARGUMENT, "dimensions is %d, but must be from 1 to 3", dimensions);
    if (x->rank <= dimensions)
        return FAIL(EG_INVALID_ARGUMENT, "x has shape %s, but needs %d axes and then the channels",
                    SHAPE_TEXT(x), dimensions);
    pooling->channels = x->sizes[x->rank - 1];
    int64_t pixels = 1, windows = 1;
    for (int i = 0; i < dimensions; i++) {
        struct pool_axis *axis = &pooling->axes[POOLED_AXES - dimensions + i];
        int64_t *size = &pooling->result.sizes[x->rank - 1 - dimensions + i];
        TRY(place_windows(options, i, *size, axis));
        *size = axis->count;
        pixels *= MAX(axis->size, 1);
        windows *= MAX(axis->count, 1);
        if (MAX(pixels, windows) > INT32_MAX)
            return FAIL(EG_INVALID_ARGUMENT,
                        "an image is too large: the limit is 2^31 - 1 pixels, and as many windows");
    }
    return shape_check(&pooling->result);
}

static eg_expr pool_as_planned(enum pool_op op, eg_expr x, const struct pooling *pooling)
{
    const struct pool_axis *axes = pooling->axes;
    return pool_node(op, x, x,
                     (struct pool_layout){0, pooling->channels, axes[0], axes[1], axes[2], (int)op},
                     &pooling->result);
}

static eg_expr pool(const char *call, enum pool_op op, eg_expr x, const eg_pool_options *options)
{
    REQUIRE_LIVE(call, x);
    struct pooling pooling;
    REQUIRE(call, plan_pooling(expr_shape(x), options, &pooling));
    return named(call, pool_as_planned(op, x, &pooling));
}

eg_expr eg_max_pool(eg_expr x, const eg_pool_options *options)
{
    return pool("max_pool", POOL_MAX, x, options);
}

eg_expr eg_max_pool_indices(eg_expr x, const eg_pool_options *options)
{
    return tagged(pool("max_pool_indices", POOL_WINNERS, x, options));
}

eg_expr eg_sum_pool(eg_expr x, const eg_pool_options *options)
{
    return pool("sum_pool", POOL_SUM, x, options);
}

/* Returns the axis whose pixels are the cells that an average counts. */
static struct pool_axis counted_axis(const struct pooling *pooling, int i)
{
    struct pool_axis axis = pooling->axes[POOLED_AXES - pooling->options.dimensions + i];
    if (!pooling->options.exclude_padding) {
        axis.size += axis.before + (int)pooling->options.after[i];
        axis.before = 0;
    }
    return axis;
}

/* The counted cells of each window along an axis, with `trailing` axes of size 1 after it. */
static eg_expr count_pixels(eg_graph *graph, struct pool_axis axis, int trailing)
{
    const struct pooling pooling = {
        .axes = {missing_axis, missing_axis, axis},
        .channels = 1,
        .result = eg_shape_from(1 + trailing, (int64_t[]){axis.count, 1, 1, 1})};
    return pool_as_planned(POOL_SUM, eg_constant(graph, EG_SHAPE(axis.size), 1), &pooling);
}

/* Likewise where padding counts, which may be far longer than the image. Only the last window can
 * then lack cells. */
static eg_expr count_cells(eg_graph *graph, struct pool_axis axis, int trailing)
{
    const int64_t whole = MAX(axis.count - 1, 0);
    const int64_t inside = divide_up(axis.size - whole * axis.stride, axis.dilation);
    eg_expr parts[2];
    parts[0] = eg_constant(graph, eg_shape_from(1 + trailing, (int64_t[]){whole, 1, 1, 1}),
                           host_float(axis.span));
    parts[1] =
        eg_constant(graph, eg_shape_from(1 + trailing, (int64_t[]){axis.count - whole, 1, 1, 1}),
                    host_float(MIN(inside, axis.span)));
    return eg_concat(parts, 2, 0);
}

eg_expr eg_average_pool(eg_expr x, const eg_pool_options *options)
{
    REQUIRE_LIVE("average_pool", x);
    struct pooling pooling;
    REQUIRE("average_pool", plan_pooling(expr_shape(x), options, &pooling));
    const int dimensions = pooling.options.dimensions;
    eg_expr cells = x;
    bool varies = false;
    int64_t uniform = 1;
    for (int i = 0; i < dimensions; i++) {
        const struct pool_axis axis = counted_axis(&pooling, i);
        const int64_t last =
            (int64_t)(axis.count - 1) * axis.stride + (int64_t)(axis.span - 1) * axis.dilation;
        if (axis.before == 0 && last < axis.size && uniform <= INT32_MAX) {
            uniform *= axis.span;
            continue;
        }
        const eg_expr own = (pooling.options.exclude_padding ? count_pixels : count_cells)(
            x.graph_, axis, dimensions - i);
        cells = varies ? eg_mul(cells, own) : own;
        varies = true;
    }
    if (varies && uniform > 1)
        cells = eg_mul_const(cells, host_float(uniform));
    const eg_expr sums = pool_as_planned(POOL_SUM, x, &pooling);
    return named("average_pool",
                 varies ? eg_div(sums, cells) : eg_div_const(sums, host_float(uniform)));
}

/* Fills in one axis of eg_max_pool2d's options. */
static eg_status describe_axis(eg_pool_options *options, int i, int64_t size, eg_padding padding)
{
    const int64_t span = options->window[i], given = options->stride[i];
    TRY(named_padding_check(i, size, span, given, padding));
    if (padding == EG_VALID_PADDING)
        return EG_OK;
    if (size == 0) {
        options->window[i] = 1;
        return EG_OK;
    }

    /* Cells that are padding in every window are dropped, so that any window is within limits. */
    const int64_t stride = MIN(given, size), last = (size - 1) / stride * stride;
    const int64_t before = MAX(last - size + span, 0) / 2;
    options->before[i] = MIN(before, last);
    options->window[i] = options->before[i] + MIN(span - before, size);
    options->after[i] = MAX(last - size + options->window[i] - options->before[i], 0);
    return EG_OK;
}

eg_expr eg_max_pool2d(eg_expr x, int64_t rows, int64_t columns, int64_t row_stride,
                      int64_t column_stride, eg_padding padding)
{
    static const char call[] = "max_pool2d";
    REQUIRE_LIVE(call, x);
    eg_shape image = *expr_shape(x);
    const int rank = image.rank;
    if (rank < 2)
        return REFUSE("%s: x has shape %s, but an image has a height and a width", call,
                      SHAPE_TEXT(&image));
    if (padding != EG_VALID_PADDING && padding != EG_SAME_PADDING)
        return REFUSE("%s: padding is %d, neither EG_VALID_PADDING nor EG_SAME_PADDING; for a "
                      "width, as in PyTorch, give eg_max_pool its options",
                      call, (int)padding);
    if (rank == 2)
        image = shape_inserted(&image, 3, 1);
    eg_pool_options options = {
        sizeof options, 2, {rows, columns}, .stride = {row_stride, column_stride}};
    for (int i = 0; i < 2; i++)
        REQUIRE(call, describe_axis(&options, i, image.sizes[image.rank - 3 + i], padding));
    struct pooling pooling;
    REQUIRE(call, plan_pooling(&image, &options, &pooling));
    if (rank == 2)
        pooling.result = shape_without(&pooling.result, dim_bit(3));
    return named(call, pool_as_planned(POOL_MAX, x, &pooling));
}
