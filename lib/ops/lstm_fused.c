/* An LSTM's next cell and its output, each one node and one command, as are their gradients.
 *
 * Composed of other ops, a step would be 14 nodes and 40 commands, which take longer to plan than a
 * batch of small cells takes to run. A gradient node's arguments are the cell, the sums and the
 * upstream. Its attributes have a word for each, as batching expects of a variadic op, and the
 * first word is the forget bias. */
#include "ops/lstm.h"

#include "ops/compose.h"
#include "ops/masks.h"
#include "ops/primitives.h"

enum { CELL, SUMS, UPSTREAM, GRADIENT_ARITY, STEP_ARITY };
enum { LSTM_RESULTS = LSTM_TO_SUMS + 1 };

/* The ops, indexed by whether they are for the output, and by enum lstm_result. */
static const struct op ops[2][LSTM_RESULTS];

static struct lstm_layout layout_of(const eg_graph *graph, const struct node *node)
{
    const bool is_output = node->op >= ops[true];
    const eg_shape *cell = node_shape(graph, node_argument(graph, node, CELL));
    struct lstm_layout layout = {.count = node_count(graph, node_argument(graph, node, CELL)),
                                 .width = cell->sizes[cell->rank - 1],
                                 .is_output = is_output,
                                 .result = node->op - ops[is_output]};
    memcpy(&layout.forget_bias,
           layout.result == LSTM_VALUE ? &node->constant : node_attributes(graph, node),
           sizeof(float));
    return layout;
}

static eg_status submit_lstm(eg_graph *graph, const struct node *node, struct lstm_layout layout,
                             void *out)
{
    struct command command;
    command.kind = COMMAND_LSTM;
    command.lstm = layout;
    for (int which = 0; which < STEP_ARITY; which++)
        command.in[which] =
            which < node_arity(node) ? argument_operand(graph, node, which) : NO_OPERAND;
    command.out = out;
    return submit(&graph->stream, &command);
}

static eg_status lower_lstm_node(eg_graph *graph, const struct node *node, void *out)
{
    return submit_lstm(graph, node, layout_of(graph, node), out);
}

static eg_expr first_gradient(const struct backward_step *step)
{
    eg_graph *graph = step->result.graph_;
    struct node node = {.op = step->op + (step->which == SUMS ? LSTM_TO_SUMS : LSTM_TO_CELL)};
    int64_t attributes[GRADIENT_ARITY] = {0};
    memcpy(attributes, &step->constant, sizeof(float));
    node_id *arguments;
    REQUIRE(step->op->name, graph_add_attributes(graph, attributes, sizeof attributes, &node));
    REQUIRE(step->op->name, graph_add_list(graph, GRADIENT_ARITY, &node, &arguments));
    arguments[CELL] = step->arguments[CELL].node_;
    arguments[SUMS] = step->arguments[SUMS].node_;
    arguments[UPSTREAM] = step->upstream.node_;
    return graph_add_like(step->arguments[step->which], &node);
}

/* Higher derivatives are compositions. Both values are sums of terms, each the product of two
 * functions of one variable: of a block of the sums, or of the cell. */
enum { CELL_VARIABLE = LSTM_BLOCKS, VARIABLES };

struct factor {
    int variable;
    enum map_op function;
};

static const struct {
    int count;
    struct factor factors[2][2];
} terms[2] = {
    {2,
     {{{LSTM_INPUT, MAP_SIGMOID}, {LSTM_CANDIDATE, MAP_TANH}},
      {{LSTM_FORGET, MAP_SIGMOID}, {CELL_VARIABLE, MAP_COPY}}}},
    {1, {{{LSTM_OUTPUT, MAP_SIGMOID}, {CELL_VARIABLE, MAP_TANH}}}},
};

/* Returns the factor's derivative of order 0, 1 or 2. MAP_COPY is never asked for order 2. */
static eg_expr derivative(struct factor factor, const eg_expr *variables, int order)
{
    const eg_expr x = variables[factor.variable];
    if (factor.function == MAP_COPY)
        return order == 0 ? x : fill_like(x, 1);
    if (order == 0)
        return unary(factor.function, x);
    const bool is_tanh = factor.function == MAP_TANH;
    const eg_expr slope = unary(is_tanh ? MAP_TANH_SLOPE : MAP_SIGMOID_SLOPE, x);
    if (order == 1)
        return slope;
    return eg_mul(is_tanh ? eg_mul_const(eg_tanh(x), -2) : eg_tanh(eg_mul_const(x, -0.5F)), slope);
}

/* A term that is known to be zero is left unset, since an infinity times it would be a NaN. */
static bool is_unset(eg_expr x)
{
    return !x.graph_ && !expr_is_error(x);
}

enum { NEITHER = -1 };

/* Adds the derivative along `direction` of a term, or of its derivative by one of its factors. */
static eg_expr add_along(eg_expr sum, const struct factor *factors, int by,
                         const eg_expr *variables, const eg_expr *direction)
{
    for (int i = 0; i < 2; i++) {
        if (is_unset(direction[factors[i].variable]) ||
            (i == by && factors[i].function == MAP_COPY))
            continue;
        const eg_expr first = derivative(factors[0], variables, (by == 0) + (i == 0));
        const eg_expr second = derivative(factors[1], variables, (by == 1) + (i == 1));
        const eg_expr part = mul_no_nan(direction[factors[i].variable], eg_mul(first, second));
        sum = is_unset(sum) ? part : eg_add(sum, part);
    }
    return sum;
}

/* Returns the derivative along `direction` of the whole value, or of its derivative by
 * `variable`. */
static eg_expr value_along(bool is_output, int variable, const eg_expr *variables,
                           const eg_expr *direction)
{
    eg_expr sum = {0};
    for (int i = 0; i < terms[is_output].count; i++) {
        const struct factor *factors = terms[is_output].factors[i];
        for (int by = NEITHER; by < 2; by++)
            if (variable == (by == NEITHER ? NEITHER : factors[by].variable))
                sum = add_along(sum, factors, by, variables, direction);
    }
    return sum;
}

static eg_expr second_gradient(const struct backward_step *step)
{
    eg_graph *graph = step->result.graph_;
    const struct lstm_layout layout = layout_of(graph, node_of(step->result));
    eg_expr x[GRADIENT_ARITY], variables[VARIABLES], direction[VARIABLES] = {{0}};
    for (int which = 0; which < GRADIENT_ARITY; which++)
        x[which] = expr_at(graph, argument_id(graph, node_of(step->result), which));
    for (int i = 0; i < LSTM_BLOCKS; i++) {
        variables[i] = lstm_block(x[SUMS], i);
        if (layout.result == LSTM_TO_SUMS)
            direction[i] = lstm_block(step->upstream, i);
    }
    variables[LSTM_FORGET] = eg_add_const(variables[LSTM_FORGET], layout.forget_bias);
    variables[CELL_VARIABLE] = x[CELL];
    if (layout.result == LSTM_TO_CELL)
        direction[CELL_VARIABLE] = step->upstream;
    if (step->which == UPSTREAM)
        return value_along(layout.is_output, NEITHER, variables, direction);

    eg_expr gradients[LSTM_BLOCKS];
    const bool is_of_sums = step->which == SUMS;
    for (int i = 0; i < (is_of_sums ? LSTM_BLOCKS : 1); i++) {
        const eg_expr change =
            value_along(layout.is_output, is_of_sums ? i : CELL_VARIABLE, variables, direction);
        gradients[i] = is_unset(change) ? fill_like(x[CELL], 0) : weigh(x[UPSTREAM], change);
    }
    return is_of_sums ? eg_concat(gradients, LSTM_BLOCKS, -1) : gradients[0];
}

#define GRADIENT_OP(name)                                            \
    {                                                                \
        name, VARIADIC, 0, .lower = lower_lstm_node, second_gradient \
    }

static const struct op ops[2][LSTM_RESULTS] = {
    {{"lstm_fused_cell", 2, HAS_CONSTANT | SHARES_NO_OPERAND, .lower = lower_lstm_node,
      first_gradient},
     GRADIENT_OP("lstm_cell_to_cell"),
     GRADIENT_OP("lstm_cell_to_sums")},
    {{"lstm_fused_output", 2, SHARES_NO_OPERAND, .lower = lower_lstm_node, first_gradient},
     GRADIENT_OP("lstm_output_to_cell"),
     GRADIENT_OP("lstm_output_to_sums")},
};

static bool have_equal_rows(const eg_shape *a, const eg_shape *b)
{
    bool are_equal = a->rank == b->rank && a->batch == b->batch;
    for (int axis = 0; are_equal && axis < a->rank - 1; axis++)
        are_equal = a->sizes[axis] == b->sizes[axis];
    return are_equal;
}

/* Broadcasts the batch and the leading axes. */
static eg_status match_rows(eg_expr *cell, eg_expr *sums)
{
    eg_shape block = *expr_shape(*sums), shape;
    block.sizes[block.rank - 1] /= LSTM_BLOCKS;
    const eg_status status = shape_broadcast(expr_shape(*cell), &block, &shape);
    if (status != EG_OK)
        return FAIL_IN(status, "cell has shape %s and sums has %s", SHAPE_TEXT(expr_shape(*cell)),
                       SHAPE_TEXT(expr_shape(*sums)));
    if (!eg_shape_equal(shape, *expr_shape(*cell)))
        TRY(eg_expr_status(*cell = broadcast_to(*cell, &shape)));
    shape.sizes[shape.rank - 1] *= LSTM_BLOCKS;
    TRY(shape_check(&shape));
    return eg_shape_equal(shape, *expr_shape(*sums))
               ? EG_OK
               : eg_expr_status(*sums = broadcast_to(*sums, &shape));
}

static eg_expr add_node(const struct op *op, eg_expr cell, eg_expr sums, float forget_bias)
{
    REQUIRE_LIVE(op->name, cell, sums);
    REQUIRE(op->name, check_lstm_blocks(cell, "sums", sums));
    if (!have_equal_rows(expr_shape(cell), expr_shape(sums)))
        REQUIRE(op->name, match_rows(&cell, &sums));
    return graph_add_like(
        cell,
        &(struct node){.op = op, .arguments = {cell.node_, sums.node_}, .constant = forget_bias});
}

eg_expr eg_lstm_fused_cell(eg_expr cell, eg_expr sums, float forget_bias)
{
    return add_node(&ops[false][LSTM_VALUE], cell, sums, forget_bias);
}

eg_expr eg_lstm_fused_output(eg_expr cell, eg_expr sums)
{
    return add_node(&ops[true][LSTM_VALUE], cell, sums, 0);
}

bool is_lstm_cell(const struct node *node)
{
    return node->op == &ops[false][LSTM_VALUE];
}

bool is_lstm_output(const struct node *node)
{
    return node->op == &ops[true][LSTM_VALUE];
}

static eg_status lower_step_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct node *cell = node_argument(graph, node, CELL);
    const eg_shape *shape = node_shape(graph, cell);
    const struct lstm_layout layout = {.count = node_count(graph, cell),
                                       .width = shape->sizes[shape->rank - 1],
                                       .result = node_arity(node) > UPSTREAM ? LSTM_STEP_GRADIENTS
                                                                             : LSTM_STEP,
                                       .forget_bias = node->constant};
    return submit_lstm(graph, node, layout, out);
}

eg_expr lstm_step(eg_expr cell)
{
    static const struct op op = {"lstm_step", 2, HAS_CONSTANT, .lower = lower_step_node};
    struct node node = *node_of(cell);
    node.op = &op;
    const eg_shape shape = EG_SHAPE(2 * count_of(cell.graph_, cell.node_));
    return graph_add(cell.graph_, &shape, &node);
}

eg_expr lstm_step_gradients(eg_expr cell, node_id output_upstream, node_id cell_upstream)
{
    static const struct op op = {"lstm_step_gradients", VARIADIC, HAS_CONSTANT,
                                 .lower = lower_step_node};
    eg_graph *graph = cell.graph_;
    const node_id all[STEP_ARITY] = {node_of(cell)->arguments[CELL], node_of(cell)->arguments[SUMS],
                                     output_upstream, cell_upstream};
    const size_t arity = cell_upstream == NO_NODE ? GRADIENT_ARITY : STEP_ARITY;
    struct node node = {.op = &op, .constant = node_of(cell)->constant};
    node_id *arguments;
    REQUIRE(op.name, graph_add_list(graph, arity, &node, &arguments));
    memcpy(arguments, all, arity * sizeof *all);
    const eg_shape shape = EG_SHAPE((LSTM_BLOCKS + 1) * count_of(graph, cell.node_));
    return graph_add(graph, &shape, &node);
}
