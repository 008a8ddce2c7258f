/* Unfolding and folding windows: each is the other's gradient. A node's attributes hold its
 * layout. */
#include "ops/windows.h"

#include "graph/values.h"
#include "ops/movement.h"

static const struct op unfold_op, fold_op;

static eg_status lower_windows_node(eg_graph *graph, const struct node *node, void *out)
{
    struct command command;
    command.kind = node->op == &fold_op ? COMMAND_FOLD : COMMAND_UNFOLD;
    command.in[0] = argument_operand(graph, node, 0);
    command.out = out;
    memcpy(&command.windows, node_attributes(graph, node), sizeof command.windows);
    return submit(&graph->stream, &command);
}

static eg_status batch_windows(eg_graph *graph, const struct batch_info *info, struct node *node)
{
    struct window_layout layout;
    memcpy(&layout, node_attributes(graph, node), sizeof layout);
    layout.images *= info->count;
    return graph_add_attributes(graph, &layout, sizeof layout, node);
}

static eg_expr add_node(const struct op *op, eg_expr x, const struct window_layout *layout,
                        const eg_shape *shape)
{
    struct node node = {.op = op, .arguments = {x.node_}};
    REQUIRE(op->name, graph_add_attributes(x.graph_, layout, sizeof *layout, &node));
    return graph_add(x.graph_, shape, &node);
}

static eg_expr opposite_gradient(const struct backward_step *step)
{
    const eg_shape shape = *expr_shape(step->arguments[0]);
    struct window_layout layout;
    memcpy(&layout, node_attributes(step->result.graph_, node_of(step->result)), sizeof layout);

    return add_node(step->op == &fold_op ? &unfold_op : &fold_op, step->upstream, &layout, &shape);
}

static const struct op unfold_op = {"unfold",          1,
                                    MOVES_ELEMENTS,    .lower = lower_windows_node,
                                    opposite_gradient, .batch_rule = batch_windows};
static const struct op fold_op = {"fold",
                                  1,
                                  MOVES_ELEMENTS,
                                  .lower = lower_windows_node,
                                  opposite_gradient,
                                  .batch_rule = batch_windows};

eg_status windows_check(const struct window_layout *layout)
{
    const eg_shape unfolded = EG_SHAPE(layout->images, layout->rows.count, layout->columns.count,
                                       layout->rows.span, layout->columns.span, layout->channels);
    const eg_status status = shape_check(&unfolded);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "the windows");
}

static bool moves_nothing(const struct window_axis *axis)
{
    return axis->span == 1 && axis->count == axis->size;
}

eg_expr unfold(eg_expr x, const struct window_layout *layout, const eg_shape *shape)
{
    if (!expr_is_live(x))
        return x;
    REQUIRE("unfold", shape_check(shape));
    if (moves_nothing(&layout->rows) && moves_nothing(&layout->columns))
        return reshape_to(x, shape);
    return add_node(&unfold_op, x, layout, shape);
}

eg_expr fold(eg_expr windows, const struct window_layout *layout, const eg_shape *shape)
{
    return expr_is_live(windows) ? add_node(&fold_op, windows, layout, shape) : windows;
}

eg_status named_padding_check(int axis, int64_t size, int64_t span, int64_t stride,
                              eg_padding padding)
{
    const char *name = axis == 0 ? "rows" : "columns";
    if (span < 1 || stride < 1)
        return FAIL(EG_INVALID_ARGUMENT,
                    "a window of %" PRId64 " %s with a stride of %" PRId64
                    ": both must be positive",
                    span, name, stride);
    if (padding == EG_VALID_PADDING && span > size)
        return FAIL(EG_INVALID_ARGUMENT,
                    "a window of %" PRId64 " %s does not fit in an image of %" PRId64, span, name,
                    size);
    return EG_OK;
}
