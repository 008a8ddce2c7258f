/* Resizing, an axis at a time. A nearest filter is a repeat or a gather. Any other is a node whose
 * attributes describe the filter, and whose gradient is the same node in reverse. */
#include "base/float_mode.h"
#include "base/options.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "lower/lines.h"
#include "ops/compose.h"
#include "ops/movement.h"
#include "ops/resize_filter.h"

#include <math.h>
#include <stdlib.h>

static eg_status submit_resampling(eg_graph *graph, const struct node *node,
                                   const struct filter_matrix *matrix, void *out)
{
    struct stream *stream = &graph->stream;
    const struct node *x = node_argument(graph, node, 0);
    const struct axis_shape lines = lines_along(node_shape(graph, x), node->dims);
    struct buffer *table = NULL, *weights = NULL;
    eg_status status =
        transfer_in(stream, matrix->table, EG_INT32, matrix->rows + 1 + matrix->entries, &table);
    if (status == EG_OK)
        status = transfer_in(stream, matrix->weights, EG_FLOAT64, matrix->entries + 1, &weights);
    if (status == EG_OK) {
        struct command command;
        command.kind = COMMAND_RESAMPLE;
        command.resample = (struct resample_layout){lines.outer, lines.length, matrix->rows,
                                                    lines.inner, matrix->longest_row};
        command.in[0] = node_operand(graph, x);
        command.in[1] = operand_at(table->memory);
        command.in[2] = operand_at(weights->memory);
        command.out = out;
        status = submit(stream, &command);
    }
    buffer_release(stream, table);
    buffer_release(stream, weights);
    return status;
}

static eg_status lower_resample_node(eg_graph *graph, const struct node *node, void *out)
{
    struct resize_filter filter;
    struct filter_matrix matrix;
    memcpy(&filter, node_attributes(graph, node), sizeof filter);
    const float_mode callers = float_mode_enter();
    eg_status status = filter_matrix_new(&filter, node->reverse, &matrix);
    float_mode_leave(&callers);
    if (status == EG_OK)
        status = submit_resampling(graph, node, &matrix, out);
    filter_matrix_free(&matrix);
    return status;
}

static eg_expr resample_gradient(const struct backward_step *step)
{
    const eg_shape shape = *expr_shape(step->arguments[0]);
    return graph_add(step->result.graph_, &shape,
                     &(struct node){.op = step->op,
                                    .arguments = {step->upstream.node_},
                                    .index = node_of(step->result)->index,
                                    .dims = step->dims,
                                    .reverse = !step->reverse});
}

static eg_expr resample(eg_expr x, int dim, const struct resize_filter *filter,
                        const eg_shape *shape)
{
    static const struct op op = {"resize", 1, HAS_AXIS | MOVES_ELEMENTS,
                                 .lower = lower_resample_node, resample_gradient};
    struct node node = {.op = &op, .arguments = {x.node_}, .dims = dim_bit(dim)};
    REQUIRE(op.name, graph_add_attributes(x.graph_, filter, sizeof *filter, &node));
    return graph_add(x.graph_, shape, &node);
}

/* Lists the positions, and returns whether they only repeat each of the source's equally often. */
static bool list_nearest(const struct resize_filter *filter, int32_t *positions)
{
    const int64_t times = filter->count / filter->from;
    bool repeats = filter->count % filter->from == 0;
    for (int64_t row = 0; row < filter->count; row++) {
        positions[row] = filter_nearest(filter, row);
        repeats = repeats && (uint64_t)(row - positions[row] * times) < (uint64_t)times;
    }
    return repeats;
}

/* A repeat is a view, so the usual upsampling of several axes makes one copy at most. */
static eg_expr take_nearest(eg_expr x, int dim, const struct resize_filter *filter,
                            const eg_shape *shape)
{
    int32_t *positions = allocate_zeroed((size_t)filter->count, sizeof *positions);
    if (!positions)
        return error_expr(EG_OUT_OF_MEMORY);
    const float_mode callers = float_mode_enter();
    const bool repeats = list_nearest(filter, positions);
    float_mode_leave(&callers);

    const struct axis_shape lines = lines_along(expr_shape(x), dim_bit(dim));
    const int64_t runs = lines.outer * lines.length;
    const eg_shape of_lines =
        repeats ? EG_SHAPE(runs, 1, lines.inner) : EG_SHAPE(lines.outer, lines.length, lines.inner);
    eg_graph *graph = x.graph_;
    x = tagged(reshape_to(x, &of_lines));
    x = repeats ? eg_broadcast(x, EG_SHAPE(runs, filter->count / filter->from, lines.inner))
                : eg_take(x, 1, eg_input_indices(graph, EG_SHAPE(filter->count), positions));
    free(positions);
    return reshape_to(untagged(x), shape);
}

static bool changes_nothing(const struct resize_filter *filter)
{
    return filter->from == filter->to && (filter->scale == 0 || filter->scale == 1) &&
           filter->start == 0 && filter->end == 1;
}

/* A call that has been checked. */
struct resizing {
    eg_resize_options options;
    int count, dims[MAX_DIMS];
    struct resize_filter filters[MAX_DIMS];
    eg_shape result;
};

static eg_status check_options(const eg_resize_options *options, bool holds_integers)
{
    if ((unsigned)options->interpolation > EG_NEAREST_CEIL ||
        (unsigned)options->coordinates > EG_TF_HALF_PIXEL_FOR_NN)
        return FAIL(EG_INVALID_ARGUMENT, "interpolation %d or coordinates %d is unknown",
                    (int)options->interpolation, (int)options->coordinates);
    if (holds_integers && options->interpolation < EG_NEAREST_HALF_UP)
        return FAIL(EG_INVALID_ARGUMENT, "x holds integers, so only the nearest can be taken");
    if (options->coordinates == EG_CROP_AND_RESIZE && (!options->starts || !options->ends))
        return FAIL(EG_INVALID_ARGUMENT, "EG_CROP_AND_RESIZE needs starts and ends");
    return EG_OK;
}

/* Out of line, so that no arithmetic moves past the caller's changes of the float mode. */
__attribute__((noinline)) static eg_status describe_filters(const eg_shape *x,
                                                            struct resizing *resizing)
{
    const eg_resize_options *options = &resizing->options;
    const bool crops = options->coordinates == EG_CROP_AND_RESIZE;
    for (int i = 0; i < resizing->count; i++) {
        struct resize_filter *filter = &resizing->filters[i];
        *filter = (struct resize_filter){dim_size(x, resizing->dims[i]),
                                         dim_size(&resizing->result, resizing->dims[i]),
                                         .scale = options->scales ? options->scales[i] : 0,
                                         crops ? options->starts[i] : 0,
                                         crops ? options->ends[i] : 1,
                                         options->cubic_a ? *options->cubic_a : -0.75,
                                         (int32_t)options->interpolation,
                                         (int32_t)options->coordinates,
                                         options->antialias,
                                         options->exclude_outside};
        if (options->scales && !(filter->scale >= 0x1p-60 && filter->scale <= 0x1p60))
            return FAIL(EG_INVALID_ARGUMENT, "scales[%d] is %g, but must be from 2^-60 to 2^60", i,
                        filter->scale);
        if (filter->from == 0)
            return FAIL(EG_INVALID_ARGUMENT, "an empty axis of shape %s has nothing to resize",
                        SHAPE_TEXT(x));
        filter->count = filter->to;
        if (!changes_nothing(filter))
            TRY(filter_prepare(filter));
    }
    return EG_OK;
}

static eg_status plan_resizing(eg_expr x, const eg_axes *axes, const int64_t *sizes,
                               const eg_resize_options *given, struct resizing *resizing)
{
    *resizing = (struct resizing){.result = *expr_shape(x)};
    TRY(READ_OPTIONS(given, &resizing->options, fill));
    TRY(check_options(&resizing->options, node_of(x)->holds_indices));
    TRY(shape_list_axes(expr_shape(x), axes, resizing->dims, &resizing->count));
    if (resizing->count > 0 && !sizes)
        return FAIL(EG_INVALID_ARGUMENT, "sizes is NULL");
    for (int i = 0; i < resizing->count; i++)
        set_dim_size(&resizing->result, resizing->dims[i], sizes[i]);
    shape_mark(&resizing->result);
    TRY(shape_check(&resizing->result));
    if (shape_count(&resizing->result) == 0)
        return EG_OK;
    const float_mode callers = float_mode_enter();
    const eg_status status = describe_filters(expr_shape(x), resizing);
    float_mode_leave(&callers);
    return status;
}

static eg_expr resize_along(eg_expr x, int dim, const struct resize_filter *filter)
{
    if (!expr_is_live(x) || changes_nothing(filter))
        return x;
    eg_shape shape = *expr_shape(x);
    set_dim_size(&shape, dim, filter->count);
    shape_mark(&shape);
    if (shape_count(&shape) == 0)
        return reshape_to(slice_of(x, dim_bit(dim), 0, 0, 1), &shape);
    return (filter->interpolation >= EG_NEAREST_HALF_UP ? take_nearest : resample)(x, dim, filter,
                                                                                   &shape);
}

/* Axes that shrink go first, from the outermost, and then the others from the innermost. So the
 * passes over the largest tensors have the longest runs. */
static eg_expr resize_axes(eg_expr x, const struct resizing *resizing)
{
    for (int turn = 0; turn < 2 * MAX_DIMS; turn++) {
        const bool shrinks = turn < MAX_DIMS;
        const int dim = shrinks ? turn : 2 * MAX_DIMS - 1 - turn;
        for (int i = 0; i < resizing->count; i++) {
            const struct resize_filter *filter = &resizing->filters[i];
            if (resizing->dims[i] == dim && (filter->count < filter->from) == shrinks)
                x = resize_along(x, dim, filter);
        }
    }
    return x;
}

eg_expr eg_resize(eg_expr x, eg_axes axes, const int64_t *sizes, const eg_resize_options *options)
{
    x = untagged(x);
    REQUIRE_LIVE("resize", x);
    struct resizing resizing;
    REQUIRE("resize", plan_resizing(x, &axes, sizes, options, &resizing));
    if (shape_count(&resizing.result) == 0)
        return named("resize",
                     tagged(reshape_to(slice_of(x, dim_bit(0), 0, 0, 1), &resizing.result)));
    x = tagged(resize_axes(x, &resizing));
    if (resizing.options.coordinates != EG_CROP_AND_RESIZE)
        return named("resize", x);
    int64_t before[MAX_DIMS], after[MAX_DIMS];
    for (int i = 0; i < resizing.count; i++) {
        before[i] = resizing.filters[i].first;
        after[i] = resizing.filters[i].to - resizing.filters[i].count - before[i];
    }
    return named("resize", eg_pad(x, axes, before, after, EG_PAD_CONSTANT, resizing.options.fill));
}
