/* A convolution, its transpose and its filter's gradient. Each is linear in both arguments, and its
 * gradients are the other two, with the same attributes: a struct convolution. The number of sets
 * follows from the arrays' sizes, so batching needs no rule. */
#include "ops/convolution_nodes.h"

#include "ops/movement.h"
#include "ops/windows.h"

static const struct op ops[TO_FILTER + 1];

static enum convolution_result result_of(const struct op *op)
{
    return (enum convolution_result)(op - ops);
}

static bool has_terms(const eg_graph *graph, const struct node *node)
{
    return node_count(graph, node) > 0 && node_count(graph, node_argument(graph, node, 0)) > 0 &&
           node_count(graph, node_argument(graph, node, 1)) > 0;
}

int64_t finishable_channels(const eg_graph *graph, const struct node *node)
{
    if ((node->op != &ops[TO_WINDOWS] && node->op != &ops[TO_IMAGE]) || !has_terms(graph, node))
        return 0;
    const struct convolution *convolution = node_attributes(graph, node);
    return convolution->groups * (node->op == &ops[TO_IMAGE] ? convolution->image_channels
                                                             : convolution->window_channels);
}

bool is_filter_in_panels(const eg_graph *graph, const struct node *node, const struct node *view)
{
    const struct strides *strides = node_strides(graph, view);
    const int64_t channels = finishable_channels(graph, node);
    if (!strides || strides->rank != 3 || channels == 0 || view == node_argument(graph, node, 0))
        return false;
    const struct convolution *own = node_attributes(graph, node);
    const int64_t terms = own->rows.span * own->columns.span *
                          (node->op == &ops[TO_IMAGE] ? own->window_channels : own->image_channels);
    const struct stride panels[] = {
        {FILTER_PANEL, 1}, {channels / FILTER_PANEL, terms * FILTER_PANEL}, {terms, FILTER_PANEL}};
    return own->groups == 1 && channels % FILTER_PANEL == 0 &&
           memcmp(strides->dims, panels, sizeof panels) == 0;
}

eg_status lower_convolution_with(eg_graph *graph, const struct node *node,
                                 const struct finishing *finishing, void *out)
{
    struct convolution_call call = {result_of(node->op), .count = node_count(graph, node),
                                    .finishing = finishing};
    if (!has_terms(graph, node))
        return lower_fill(&graph->stream, 0, out, call.count);
    for (int which = 0; which < 2; which++) {
        call.arguments[which] = argument_operand(graph, node, which);
        call.argument_counts[which] = node_count(graph, node_argument(graph, node, which));
    }
    call.has_panels = is_filter_in_panels(graph, node, node_argument(graph, node, 1));
    return lower_convolution(&graph->stream, node_attributes(graph, node), &call, out);
}

static eg_status lower_convolution_node(eg_graph *graph, const struct node *node, void *out)
{
    return lower_convolution_with(graph, node, NULL, out);
}

static eg_expr add_node(enum convolution_result result, const struct convolution *convolution,
                        eg_expr a, eg_expr b, const eg_shape *shape)
{
    if (!expr_is_live(a) || !expr_is_live(b))
        return expr_is_live(a) ? b : a;
    struct node node = {.op = &ops[result], .arguments = {a.node_, b.node_}};
    REQUIRE(node.op->name, graph_add_attributes(a.graph_, convolution, sizeof *convolution, &node));
    return graph_add(a.graph_, shape, &node);
}

/* With a stride of 1, a convolution is the transposed one of its reversed filter. */
static struct window_geometry reversed_axis(struct window_geometry axis)
{
    return (struct window_geometry){axis.count,  axis.size,     axis.span,
                                    axis.stride, axis.dilation, axis.span - 1 - axis.before};
}

/* A fold takes only windows without gaps that each reach the image. */
static bool can_fold(const struct window_geometry *axis)
{
    return axis->dilation == 1 && axis->before >= 0 && axis->before < axis->span &&
           (axis->count - 1) * axis->stride - axis->before < axis->size;
}

/* Bits depend on this. `own` is of a transposed convolution. */
static bool has_few_channels(const struct convolution *own)
{
    enum { FEW = 4, MANY = 16, MOST_GROWTH = 4 };
    const int64_t taps = own->rows.span * own->columns.span;
    return own->groups == 1 && own->image_channels <= FEW && own->window_channels >= MANY &&
           taps > 1 && taps * own->image_channels <= MOST_GROWTH * own->window_channels &&
           can_fold(&own->rows) && can_fold(&own->columns);
}

/* A result of few channels would leave most lanes idle. So each pixel of x gets a channel for each
 * tap and channel out, from a pointwise convolution, and a fold adds those up. */
static eg_expr fold_taps(const struct convolution *own, bool reverses, eg_expr x, eg_expr filter,
                         const eg_shape *shape)
{
    const struct window_geometry *rows = &own->rows, *columns = &own->columns;
    const int64_t in = own->window_channels, out = own->image_channels;
    const int64_t taps = rows->span * columns->span;
    const eg_shape split =
        EG_SHAPE(shape_count(expr_shape(filter)) / (taps * in * out), taps, in, out);
    filter = reshape_to(filter, &split);
    if (reverses && expr_is_live(filter))
        filter = slice_of(filter, dim_bit(2), taps - 1, taps, -1);

    const struct window_layout layout = {
        shape_count(shape) / (rows->size * columns->size * out),
        out,
        {rows->size, rows->count, rows->span, rows->stride, rows->before},
        {columns->size, columns->count, columns->span, columns->stride, columns->before}};
    REQUIRE("conv", windows_check(&layout));
    const struct convolution pointwise = {{rows->count, rows->count, 1, 1, 1, 0},
                                          {columns->count, columns->count, 1, 1, 1, 0},
                                          own->images,
                                          1,
                                          in,
                                          taps * out};
    const eg_shape windows = EG_SHAPE(layout.images * rows->count * columns->count, taps * out);
    filter = eg_transpose(filter, EG_AXES(0, 2, 1, 3));
    return fold(add_node(TO_WINDOWS, &pointwise, x, filter, &windows), &layout, shape);
}

eg_expr convolution_node(enum convolution_result result, const struct convolution *convolution,
                         eg_expr a, eg_expr b, const eg_shape *shape)
{
    const bool reverses =
        result == TO_WINDOWS && convolution->rows.stride == 1 && convolution->columns.stride == 1;
    struct convolution transposed = *convolution;
    if (reverses)
        transposed = (struct convolution){reversed_axis(convolution->rows),
                                          reversed_axis(convolution->columns),
                                          convolution->images,
                                          convolution->groups,
                                          convolution->window_channels,
                                          convolution->image_channels};
    if ((reverses || result == TO_IMAGE) && expr_is_live(a) && expr_is_live(b) &&
        shape_count(shape) > 0 && shape_count(expr_shape(a)) > 0 && has_few_channels(&transposed))
        return fold_taps(&transposed, reverses, a, b, shape);
    return add_node(result, convolution, a, b, shape);
}

/* Turns filters {taps, in, groups, out} into {taps, out, groups, in}. */
static eg_expr swap_channels(eg_expr filter, int64_t in, int64_t groups, int64_t out)
{
    if (!expr_is_live(filter) || (in == 1 && out == 1))
        return filter;
    const eg_shape split =
        EG_SHAPE(shape_count(expr_shape(filter)) / (in * groups * out), in, groups, out);
    return eg_transpose(reshape_to(filter, &split), EG_AXES(0, 3, 2, 1));
}

static eg_expr convolution_gradient(const struct backward_step *step)
{
    const eg_graph *graph = step->result.graph_;
    const eg_expr a = step->arguments[0], b = step->arguments[1], upstream = step->upstream;
    if (!has_terms(graph, node_of(step->result)))
        return fill_like(step->arguments[step->which], 0);
    const eg_shape shape = *expr_shape(step->arguments[step->which]);
    const struct convolution own =
        *(const struct convolution *)node_attributes(graph, node_of(step->result));
    const int64_t image = own.image_channels, window = own.window_channels;
    const enum convolution_result result = result_of(step->op);
    if (result == TO_IMAGE && step->which == 0)
        return convolution_node(TO_WINDOWS, &own, upstream,
                                swap_channels(b, window, own.groups, image), &shape);
    if (result == TO_IMAGE) {
        const eg_expr filter = convolution_node(TO_FILTER, &own, upstream, a, &shape);
        return reshape_to(swap_channels(filter, image, own.groups, window), &shape);
    }
    const bool is_forward = result == TO_WINDOWS;
    if (step->which == 1)
        return convolution_node(is_forward ? TO_FILTER : TO_WINDOWS, &own, a, upstream, &shape);
    const eg_expr filter = swap_channels(is_forward ? b : upstream, image, own.groups, window);
    return convolution_node(TO_IMAGE, &own, is_forward ? upstream : b, filter, &shape);
}

static const struct op ops[] = {
    [TO_WINDOWS] = {"conv", 2, MOVES_ELEMENTS, .lower = lower_convolution_node,
                    convolution_gradient},
    [TO_IMAGE] = {"conv_transpose", 2, MOVES_ELEMENTS, .lower = lower_convolution_node,
                  convolution_gradient},
    [TO_FILTER] = {"conv_filter_gradient", 2, MOVES_ELEMENTS, .lower = lower_convolution_node,
                   convolution_gradient}};
