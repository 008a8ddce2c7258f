/* The N-ary Tree-LSTM. Its parameters are DyNet's, a matrix for each gate and child. A graph joins
 * them once, so that a node takes one product for its input and one for all of its children. */
#include "graph/memo.h"
#include "nn/rnn.h"
#include "ops/product.h"

enum { INPUT, FORGET, OUTPUT, CANDIDATE, GATES };

struct tree_level {
    struct gate gates[GATES];
};

struct eg_tree_lstm {
    struct layer_base base;
    int depth;
    int64_t arity;
    float dropout;
    bool has_peepholes;
    struct tree_level levels[];
};

/* There is a forget gate for each child. */
static int64_t blocks_in(const eg_tree_lstm *lstm, int gate)
{
    return gate == FORGET ? lstm->arity : 1;
}

static bool add_tree_gate(const eg_tree_lstm *lstm, eg_model *model, struct gate *gate, int kind,
                          int64_t inputs)
{
    const int64_t hidden = lstm->base.outputs, entries = lstm->arity * blocks_in(lstm, kind);
    const eg_shape square = EG_SHAPE(hidden, hidden);
    const eg_init glorot = eg_init_glorot(1);
    const bool has_peephole = lstm->has_peepholes && kind != CANDIDATE;
    gate->input_weight = eg_model_add(model, "input_weight", EG_SHAPE(hidden, inputs), glorot);
    gate->state_weight = eg_model_add_table(model, "state_weight", entries, square, glorot);
    if (has_peephole)
        gate->cell_weight = eg_model_add_table(model, "cell_weight", entries, square, glorot);
    gate->bias = add_zeros(model, "bias", hidden);
    return gate->input_weight && gate->state_weight && (gate->cell_weight || !has_peephole) &&
           gate->bias;
}

enum { MAX_ARITY = 32 };

static eg_status read_tree_options(const eg_tree_lstm_options *given, eg_tree_lstm_options *options)
{
    TRY(READ_OPTIONS(given, options, arity));
    TRY(choose_depth(&options->layers));
    if (options->arity < 0 || options->arity > MAX_ARITY)
        return FAIL(EG_INVALID_ARGUMENT, "options.arity is %" PRId64 ", but must be from 1 to %d",
                    options->arity, MAX_ARITY);
    return check_probability("options.dropout", options->dropout);
}

eg_tree_lstm *eg_model_add_tree_lstm(eg_model *model, const char *name, int64_t inputs,
                                     int64_t hidden, const eg_tree_lstm_options *options)
{
    static const char call[] = "model_add_tree_lstm";
    static const char *const names[GATES] = {"input", "forget", "output", "candidate"};
    eg_tree_lstm_options chosen = {0};
    if (!model)
        return NULL;
    REQUIRE_OF_LAYER(model, call, read_tree_options(options, &chosen));
    REQUIRE_OF_LAYER(model, call, check_size("inputs", inputs));
    REQUIRE_OF_LAYER(model, call, check_size("hidden", hidden));
    chosen.arity = chosen.arity ? chosen.arity : 2;
    REQUIRE_OF_LAYER(
        model, call,
        check_weight_fits(model, EG_SHAPE(chosen.arity * chosen.arity, hidden, hidden)));

    const size_t bytes = sizeof(eg_tree_lstm) + (size_t)chosen.layers * sizeof(struct tree_level);
    eg_tree_lstm *lstm = add_layer(model, name, bytes, inputs, hidden);
    if (!lstm)
        return NULL;
    lstm->depth = chosen.layers;
    lstm->arity = chosen.arity;
    lstm->dropout = chosen.dropout;
    lstm->has_peepholes = !chosen.no_peepholes;
    for (int i = 0; i < lstm->depth; i++) {
        eg_model *level = nest_level(&lstm->base, i);
        for (int kind = 0; kind < GATES; kind++)
            if (!add_tree_gate(lstm, eg_model_nest(level, names[kind]),
                               &lstm->levels[i].gates[kind], kind, i ? hidden : inputs))
                return NULL;
    }
    return lstm;
}

/* The blocks of rows in a joined weight. The weights for leaves have no forget blocks. */
enum { CANDIDATE_BLOCK, INPUT_BLOCK, OUTPUT_BLOCK, FIRST_FORGET_BLOCK };
static const int joined_gates[GATES] = {CANDIDATE, INPUT, OUTPUT, FORGET};

enum joined { BIAS, LEAF_BIAS, INPUT_WEIGHT, LEAF_INPUT_WEIGHT, CHILD_WEIGHT };

static int gates_in(enum joined which)
{
    return GATES - (which == LEAF_BIAS || which == LEAF_INPUT_WEIGHT);
}

static eg_expr repeated_rows(eg_expr x, int64_t times)
{
    eg_expr copies[MAX_ARITY];
    for (int64_t i = 0; i < times; i++)
        copies[i] = x;
    return times == 1 ? x : eg_concat(copies, (size_t)times, 0);
}

/* Entry j * blocks + k of the table becomes block row k and block column j. NULL is zeros. */
static eg_expr as_blocks(const eg_tree_lstm *lstm, eg_graph *graph, eg_parameter *table,
                         int64_t blocks)
{
    const int64_t hidden = lstm->base.outputs;
    const eg_shape shape = EG_SHAPE(blocks * hidden, lstm->arity * hidden);
    if (!table)
        return eg_constant(graph, shape, 0);
    eg_expr entries =
        eg_reshape(eg_use(graph, table), EG_SHAPE(lstm->arity, blocks, hidden, hidden));
    return eg_reshape(eg_transpose(entries, EG_AXES(1, 2, 0, 3)), shape);
}

static eg_expr rows_of(const eg_tree_lstm *lstm, const struct tree_level *level, eg_graph *graph,
                       enum joined which, int kind)
{
    const struct gate *gate = &level->gates[kind];
    const int64_t blocks = blocks_in(lstm, kind);
    if (which == INPUT_WEIGHT || which == LEAF_INPUT_WEIGHT)
        return repeated_rows(eg_use(graph, gate->input_weight), blocks);
    if (which == BIAS || which == LEAF_BIAS) {
        eg_expr bias = eg_use(graph, gate->bias);
        return repeated_rows(kind == FORGET ? eg_add_const(bias, 1) : bias, blocks);
    }
    eg_expr columns[2] = {as_blocks(lstm, graph, gate->state_weight, blocks)};
    if (!lstm->has_peepholes)
        return columns[0];
    columns[1] = as_blocks(lstm, graph, gate->cell_weight, blocks);
    return eg_concat(columns, 2, 1);
}

/* The operands of one tree node at one level. */
struct tree_step {
    const eg_tree_lstm *lstm;
    const struct tree_level *level;
    int number; /* of the level, from 0 */
    const eg_rnn_state *children;
    size_t n;
    eg_graph *graph;
};

/* Whether a joined weight was built from the parameters' current versions. A later version has a
 * newer node than the joined weight. So may a parameter that it lacks, after a collection. */
static bool is_current(const struct tree_step *step, enum joined which, eg_expr joined)
{
    for (int i = 0; i < gates_in(which); i++) {
        const struct gate *gate = &step->level->gates[joined_gates[i]];
        eg_parameter *parts[2] = {which <= LEAF_BIAS ? gate->bias : gate->input_weight};
        if (which == CHILD_WEIGHT) {
            parts[0] = gate->state_weight;
            parts[1] = gate->cell_weight;
        }
        for (int part = 0; part < 2 && parts[part]; part++) {
            eg_expr use = eg_use(step->graph, parts[part]);
            if (!use.graph_ || use.node_ > joined.node_)
                return false;
        }
    }
    return true;
}

static eg_expr joined(const struct tree_step *step, enum joined which)
{
    eg_expr known = memo_recall(step->graph, step->level, which);
    if (is_set(known) && is_current(step, which, known))
        return known;
    eg_expr rows[GATES];
    for (int i = 0; i < GATES; i++)
        rows[i] = rows_of(step->lstm, step->level, step->graph, which, joined_gates[i]);
    return memo_store(step->level, which, eg_concat(rows, (size_t)gates_in(which), 0));
}

/* The h or c of child number `slot`. The last slot also sums the children beyond the arity. The
 * result is unset if none of those is set. */
static eg_expr slot_value(const struct tree_step *step, int64_t slot, bool of_cell)
{
    const size_t end = slot + 1 < step->lstm->arity ? (size_t)slot + 1 : SIZE_MAX;
    eg_expr sum = {0};
    for (size_t i = (size_t)slot; i < end && i < step->n; i++) {
        eg_expr value = (of_cell ? step->children[i].c : step->children[i].h)[step->number];
        if (is_set(value))
            sum = is_set(sum) ? eg_add(sum, value) : value;
    }
    return sum;
}

/* Joins vectors along their last axis, with zeros for those that are unset. */
static eg_expr side_by_side(const eg_expr *values, size_t count)
{
    eg_expr like = {0}, parts[2 * MAX_ARITY];
    for (size_t i = 0; i < count && !is_set(like); i++)
        like = values[i];
    if (!like.graph_)
        return like;
    for (size_t i = 0; i < count; i++)
        parts[i] = is_set(values[i]) ? values[i] : fill_like(like, 0);
    return eg_concat(parts, count, -1);
}

static eg_expr plus_product(eg_expr sum, const struct tree_step *step, enum joined which, eg_expr x)
{
    return is_set(x) ? eg_add(sum, matmul_transposed(x, false, joined(step, which), true)) : sum;
}

static void advance(const struct tree_step *step, eg_expr x, eg_rnn_state *node)
{
    const int64_t hidden = step->lstm->base.outputs, arity = step->n ? step->lstm->arity : 0;
    eg_expr slots[2 * MAX_ARITY], *cells = slots + arity;
    for (int64_t i = 0; i < arity; i++) {
        slots[i] = slot_value(step, i, false);
        cells[i] = slot_value(step, i, true);
    }
    eg_expr seen = side_by_side(slots, (size_t)(step->lstm->has_peepholes ? 2 * arity : arity));
    eg_expr sums = joined(step, arity ? BIAS : LEAF_BIAS);
    sums = plus_product(sums, step, arity ? INPUT_WEIGHT : LEAF_INPUT_WEIGHT, x);
    sums = plus_product(sums, step, CHILD_WEIGHT, seen);

    /* Building all the slices first lets the elementwise ops after them fuse. */
    eg_expr blocks[FIRST_FORGET_BLOCK + MAX_ARITY], *forget = blocks + FIRST_FORGET_BLOCK;
    for (int64_t i = 0; i < FIRST_FORGET_BLOCK + arity; i++)
        blocks[i] = block_of(sums, i, hidden);
    eg_expr input = eg_sigmoid(blocks[INPUT_BLOCK]);
    eg_expr c = eg_mul(input, eg_tanh(blocks[CANDIDATE_BLOCK]));
    for (int64_t i = 0; i < arity; i++)
        if (is_set(cells[i]))
            c = eg_add(c, eg_mul(eg_sigmoid(forget[i]), cells[i]));
    eg_expr output = eg_sigmoid(blocks[OUTPUT_BLOCK]);
    node->h[step->number] = eg_mul(output, eg_tanh(c));
    node->c[step->number] = c;
}

/* The first error among the children's states, or else the first expression that the step was
 * given, which tells its graph. */
static eg_expr first_given(int depth, const eg_rnn_state *children, size_t n, const eg_expr *x)
{
    eg_expr first = x ? *x : (eg_expr){0};
    for (size_t i = 0; children && n <= INT32_MAX && i < n; i++) {
        eg_expr error = error_in_state(&children[i], depth);
        if (is_set(error))
            return error;
        for (int level = 0; level < depth && !is_set(first); level++)
            first = is_set(children[i].h[level]) ? children[i].h[level] : children[i].c[level];
    }
    return first;
}

static eg_status check_step(const eg_tree_lstm *lstm, const eg_rnn_state *node,
                            const eg_rnn_state *children, size_t n, const eg_expr *x, eg_expr first)
{
    if (n > INT32_MAX)
        return FAIL(EG_INVALID_ARGUMENT, "n is %zu, but the limit is %d", n, INT32_MAX);
    if (!node || (n > 0 && !children))
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", node ? "children" : "node");
    if (x)
        TRY(check_vectors("x", *x, lstm->base.inputs, *x));
    if (!is_set(first))
        return FAIL(EG_INVALID_ARGUMENT, "x is NULL, and there is no child that has a state");
    for (size_t i = 0; i < n; i++) {
        eg_status status = check_state(&children[i], lstm->depth, lstm->base.outputs, first);
        if (status != EG_OK)
            return FAIL_IN(status, "children[%zu]", i);
    }
    return EG_OK;
}

eg_expr eg_tree_lstm_step(const eg_tree_lstm *lstm, eg_rnn_state *node,
                          const eg_rnn_state *children, size_t n, const eg_expr *x,
                          eg_random *random)
{
    static const char call[] = "tree_lstm_step";
    const eg_expr first = first_given(lstm ? lstm->depth : 1, children, n, x);
    if (expr_is_error(first))
        return fill_state_with_error(node, first);
    if (!lstm)
        return fill_state_with_error(node, reject_no_layer(call));
    eg_status status = check_step(lstm, node, children, n, x, first);
    if (status != EG_OK)
        return fill_state_with_error(node, reject_in(call, &lstm->base, status));

    eg_rnn_state result = {0};
    eg_expr below = x ? *x : (eg_expr){0};
    for (int i = 0; i < lstm->depth; i++) {
        if (random && lstm->dropout > 0 && is_set(below))
            below = eg_dropout(below, lstm->dropout, EG_NO_AXES, random);
        advance(&(struct tree_step){lstm, &lstm->levels[i], i, children, n, first.graph_}, below,
                &result);
        below = result.h[i];
    }
    *node = result;
    return below.graph_ ? below
                        : fill_state_with_error(node, layer_result(call, &lstm->base, below));
}
