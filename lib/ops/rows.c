/* The nodes that run as COMMAND_ROWS. */
#include "ops/rows.h"

#include "lower/lines.h"
#include "ops/movement.h"

/* Batching compares a word of attributes for each argument. */
union row_attributes {
    struct {
        float root_of_epsilon, largest_scale;
    };
    int64_t words[3];
};

static const struct op row_ops[ROW_OPS];

static int count_statistics(enum row_op op)
{
    return op == ROW_LOGSUMEXP || op == ROW_CROSS_ENTROPY ? ROW_STATISTICS
                                                          : op == ROW_STANDARDISED_SLOPE;
}

bool lines_suit_row_commands(eg_expr x, dim_set dims)
{
    struct axis_shape rows;
    return shape_count(expr_shape(x)) > 0 && is_sum_of_rows(expr_shape(x), dims, &rows) &&
           rows.length <= LONGEST_FUSED_ROW;
}

static eg_status lower_row_node(eg_graph *graph, const struct node *node, void *out)
{
    const enum row_op op = (enum row_op)(node->op - row_ops);
    const union row_attributes *attributes = node_attributes(graph, node);
    const eg_shape *shape = node_shape(graph, node);
    struct axis_shape rows;
    (void)is_sum_of_rows(node_shape(graph, node_argument(graph, node, 0)), node->dims, &rows);

    struct command command;
    command.kind = COMMAND_ROWS;
    command.row = (struct row_layout){rows.outer,
                                      rows.length,
                                      rows.outer,
                                      (int)op,
                                      count_statistics(op),
                                      attributes->root_of_epsilon,
                                      attributes->largest_scale};
    /* A batch of nodes has statistics, gains or a shared upstream for each member. */
    if (command.row.statistics)
        command.row.member_rows = shape->sizes[shape->rank - 1];
    else if (op == ROW_STANDARDISED && node_arity(node) > 1)
        command.row.member_rows /= node_count(graph, node_argument(graph, node, 1)) / rows.length;
    else if (op == ROW_CROSS_ENTROPY_GRADIENT)
        command.row.member_rows /= node_count(graph, node_argument(graph, node, 2));
    for (int which = 0; which < command_types[COMMAND_ROWS].inputs; which++)
        command.in[which] =
            which < node_arity(node) ? argument_operand(graph, node, which) : NO_OPERAND;
    command.out = out;
    return submit(&graph->stream, &command);
}

#define ROW_OP(name)                               \
    {                                              \
        name, VARIADIC, 0, .lower = lower_row_node \
    }

static const struct op row_ops[ROW_OPS] = {
    [ROW_SOFTMAX] = ROW_OP("softmax_of_rows"),
    [ROW_LOG_SOFTMAX] = ROW_OP("log_softmax_of_rows"),
    [ROW_LOGSUMEXP] = ROW_OP("logsumexp_of_rows"),
    [ROW_CROSS_ENTROPY] = ROW_OP("cross_entropy_of_rows"),
    [ROW_CROSS_ENTROPY_GRADIENT] = ROW_OP("cross_entropy_to_rows"),
    [ROW_SOFTMAX_GRADIENT] = ROW_OP("softmax_to_rows"),
    [ROW_LOG_SOFTMAX_GRADIENT] = ROW_OP("log_softmax_to_rows"),
    [ROW_STANDARDISED_GRADIENT] = ROW_OP("layer_norm_to_rows"),
    [ROW_STANDARDISED] = ROW_OP("layer_norm_of_rows"),
    [ROW_STANDARDISED_SLOPE] = ROW_OP("layer_norm_slope"),
};

eg_expr row_node(const struct row_call *call)
{
    for (int which = 0; which < call->arity; which++)
        if (!expr_is_live(call->arguments[which]))
            return call->arguments[which];
    const eg_expr x = call->arguments[0];
    union row_attributes attributes = {.words = {0}};
    attributes.root_of_epsilon = call->root_of_epsilon;
    attributes.largest_scale = call->largest_scale;
    struct node node = {.op = &row_ops[call->op], .dims = call->dims};
    node_id *list;
    REQUIRE(node.op->name, graph_add_attributes(x.graph_, &attributes, sizeof attributes, &node));
    REQUIRE(node.op->name, graph_add_list(x.graph_, (size_t)call->arity, &node, &list));
    for (int which = 0; which < call->arity; which++)
        list[which] = call->arguments[which].node_;
    if (!count_statistics(call->op))
        return graph_add_like(x, &node);
    const eg_shape reduced = shape_without(expr_shape(x), call->dims);
    const eg_shape shape = EG_SHAPE(count_statistics(call->op), shape_count(&reduced));
    return graph_add(x.graph_, &shape, &node);
}

bool is_row_statistics(const struct node *node)
{
    return node->op->lower == lower_row_node && count_statistics((enum row_op)(node->op - row_ops));
}

static const struct op shortcut_op = CUSTOM_GRADIENT_OP("shortcut", unchanged_gradient);

eg_expr shortcut(eg_expr value, eg_expr composition)
{
    return custom_gradient(&shortcut_op, value, composition, 0, 0);
}

/* Both arguments have the same bits, so no value changes. */
static eg_expr give_up_shortcut(const struct backward_step *step)
{
    struct node *node = node_of(step->result);
    node->arguments[0] = node->arguments[1];
    return step->upstream;
}

static const struct op forward_shortcut_op = CUSTOM_GRADIENT_OP("shortcut", give_up_shortcut);

eg_expr forward_shortcut(eg_expr value, eg_expr composition)
{
    return custom_gradient(&forward_shortcut_op, value, composition, 0, 0);
}

eg_expr shortcut_to_statistic(const eg_expr *statistics, int which, eg_expr composition)
{
    if (!statistics || !expr_is_live(composition))
        return composition;
    eg_expr value = *statistics;
    if (expr_is_live(value) && expr_shape(value)->sizes[0] > 1)
        value = slice_of(value, dim_bit(1), which, 1, 1);
    const eg_shape shape = *expr_shape(composition);
    return shortcut(reshape_to(value, &shape), composition);
}

void bypass_shortcut(const struct node *original, struct node *copy)
{
    if (original->op == &shortcut_op || original->op == &forward_shortcut_op)
        copy->arguments[0] = original->arguments[1];
    else if (original->op->lower == lower_row_node)
        *copy = (struct node){.op = &fill_op};
}
