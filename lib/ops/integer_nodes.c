/* A node of COMMAND_INTEGER gives one word of each result, so a pair takes two. Its arguments are
 * the inputs that exist, and its attributes say which those are. */
#include "ops/integer_nodes.h"

#include "ops/gather.h"
#include "ops/integer_ranges.h"
#include "ops/movement.h"

struct step_attributes {
    struct integer_layout layout;
    int64_t has_input; /* a bit for each */
};

eg_status lower_integer_node(eg_graph *graph, const struct node *node, void *out)
{
    const struct step_attributes *attributes = node_attributes(graph, node);
    struct command command;
    command.kind = COMMAND_INTEGER;
    command.out = out;
    command.integer = attributes->layout;
    for (int input = 0, which = 0; input < INTEGER_INPUTS; input++)
        command.in[input] = attributes->has_input >> input & 1
                                ? argument_operand(graph, node, which++)
                                : NO_OPERAND;
    return submit(&graph->stream, &command);
}

#define STEP_OP(name)                                           \
    {                                                           \
        name, VARIADIC, RUNS_ALONE, .lower = lower_integer_node \
    }

/* In the order of enum integer_op, and of enum integer_form. */
static const struct op elementwise_ops[INTEGER_OPS] = {
    STEP_OP("cast"),        STEP_OP("neg"),        STEP_OP("abs"),         STEP_OP("sign"),
    STEP_OP("bitwise_not"), STEP_OP("add"),        STEP_OP("sub"),         STEP_OP("mul"),
    STEP_OP("div"),         STEP_OP("fmod"),       STEP_OP("remainder"),   STEP_OP("pow"),
    STEP_OP("minimum"),     STEP_OP("maximum"),    STEP_OP("bitwise_and"), STEP_OP("bitwise_or"),
    STEP_OP("bitwise_xor"), STEP_OP("shift_left"), STEP_OP("shift_right"), STEP_OP("less"),
    STEP_OP("less_equal"),  STEP_OP("equal"),      STEP_OP("not_equal"),   STEP_OP("where"),
    STEP_OP("cast"),        STEP_OP("bit_cast"),   STEP_OP("fmod"),        STEP_OP("remainder"),
    STEP_OP("to_float"),    STEP_OP("bit_cast")};
static const struct op form_ops[] = {
    [INTEGER_PACK] = STEP_OP("pack"), STEP_OP("unpack"), STEP_OP("reduce"), STEP_OP("scan")};

/* The same words, as another type. */
static const struct op retype_op = {"cast", 1, IS_MAP | IS_VIEW, MAP_COPY, .gradient = NULL};

struct integer_step integer_step_of(enum integer_op op, eg_type type, eg_expr a)
{
    return (struct integer_step){&elementwise_ops[op],
                                 {.op = (int)op,
                                  .width = type == EG_BOOL ? 1 : 8 * (int)type_size(type),
                                  .is_unsigned = is_unsigned(type)},
                                 {low_words(a).node_, high_node(a), NO_NODE, NO_NODE}};
}

static struct integer_step step_of_form(enum integer_form form, enum integer_op op, eg_type type,
                                        eg_expr a)
{
    struct integer_step step = integer_step_of(op, type, a);
    step.op = &form_ops[form];
    step.layout.form = (int)form;
    return step;
}

static void set_second_operand(struct integer_step *step, eg_expr b)
{
    step->inputs[INTEGER_B_LOW] = low_words(b).node_;
    step->inputs[INTEGER_B_HIGH] = high_node(b);
}

static eg_status describe(eg_graph *graph, const eg_shape *shape, const struct integer_step *step,
                          bool gives_high, struct node *node)
{
    struct step_attributes attributes;
    memset(&attributes, 0, sizeof attributes); /* equal attributes have equal padding */
    struct integer_layout *layout = &attributes.layout;
    layout->outputs = shape_count(shape);
    layout->lines = step->layout.form == INTEGER_ELEMENTS || step->layout.form == INTEGER_UNPACK
                        ? (struct axis_shape){1, layout->outputs, 1}
                        : step->layout.lines;
    layout->op = step->layout.op;
    layout->form = step->layout.form;
    layout->width = step->layout.width;
    layout->is_unsigned = step->layout.is_unsigned;
    layout->gives_high = gives_high;
    layout->a_step = count_of(graph, step->inputs[INTEGER_A_LOW]) > 1;
    layout->b_step = count_of(graph, step->inputs[INTEGER_B_LOW]) > 1;
    size_t arity = 0;
    node_id arguments[INTEGER_INPUTS], *list;
    for (int input = 0; input < INTEGER_INPUTS; input++) {
        if (step->inputs[input] == NO_NODE)
            continue;
        attributes.has_input |= 1 << input;
        arguments[arity++] = step->inputs[input];
    }
    *node = (struct node){.op = step->op};
    TRY(graph_add_attributes(graph, &attributes, sizeof attributes, node));
    TRY(graph_add_list(graph, arity, node, &list));
    memcpy(list, arguments, arity * sizeof *list);
    return EG_OK;
}

eg_expr add_step_of_numbers(eg_graph *graph, const eg_shape *shape, const struct integer_step *step)
{
    struct node node;
    REQUIRE(step->op->name, describe(graph, shape, step, false, &node));
    return graph_add(graph, shape, &node);
}

static eg_expr add_words(eg_graph *graph, const eg_shape *shape, const struct integer_step *step,
                         bool gives_high, eg_type type, struct index_range range)
{
    struct node node;
    REQUIRE(step->op->name, describe(graph, shape, step, gives_high, &node));
    return graph_add_integers(graph, shape, type, range, &node);
}

eg_expr add_step_of_integers(eg_graph *graph, const eg_shape *shape, eg_type type,
                             const struct integer_step *step)
{
    if (type_size(type) < sizeof(int64_t))
        return add_words(graph, shape, step, false, type, range_of_type(type));
    const eg_shape own = *shape;
    const eg_expr low = add_words(graph, &own, step, false, EG_INT32, ANY_INDEX);
    return graph_add_pair(type, low, add_words(graph, &own, step, true, EG_INT32, ANY_INDEX));
}

static eg_expr add_bounded(eg_graph *graph, const eg_shape *shape, eg_type type,
                           const struct integer_step *step, struct bounds bounds)
{
    struct index_range range;
    return bounds_fit(bounds, type, &range) ? add_words(graph, shape, step, false, type, range)
                                            : add_step_of_integers(graph, shape, type, step);
}

eg_expr broadcast_integers(eg_expr x, const eg_shape *shape)
{
    static const struct op op = SLICE_OP("broadcast", 0);
    const struct pattern pattern =
        broadcast_pattern(shape, shape_broadcast_dims(expr_shape(x), shape));
    return gather(&op, untagged(x), (struct placement){&pattern, NO_NODE}, shape, 0);
}

static eg_expr as_operand(eg_expr x, const eg_shape *shape, bool may_be_single)
{
    const int64_t count = node_count(x.graph_, node_of(x));
    return count == shape_count(shape) || (count == 1 && may_be_single)
               ? untagged(x)
               : broadcast_integers(x, shape);
}

static eg_status check_type(enum integer_op op, eg_type type)
{
    const bool is_arithmetic = op == INTEGER_NEG || (op >= INTEGER_ADD && op <= INTEGER_POW) ||
                               op == INTEGER_SHIFT_LEFT || op == INTEGER_SHIFT_RIGHT;
    if (type == EG_BOOL && is_arithmetic && op != INTEGER_MUL)
        return FAIL(EG_INVALID_ARGUMENT, "bools have no such arithmetic; see eg_cast");
    return EG_OK;
}

eg_expr integer_unary(const char *call, enum integer_op op, eg_expr x)
{
    x = untagged(x);
    REQUIRE_LIVE(call, x);
    const eg_type type = integer_type_of(x);
    if (type == EG_NO_TYPE)
        return REFUSE("%s: x holds numbers, where integers are needed", call);
    REQUIRE(call, check_type(op, type));
    const struct integer_step step = integer_step_of(op, type, x);
    const eg_shape shape = *expr_shape(x);
    return tagged(add_bounded(x.graph_, &shape, type, &step,
                              bounds_of_result(op, bounds_of(x), (struct bounds){0, 0})));
}

static const char *elements_name(eg_expr x)
{
    return node_of(x)->holds_indices ? type_traits[integer_type_of(x)].name : "numbers";
}

eg_expr integer_binary(const char *call, enum integer_op op, eg_expr a, eg_expr b, bool is_swapped)
{
    a = untagged(a);
    b = untagged(b);
    REQUIRE_LIVE(call, a, b);
    const eg_type type = integer_type_of(a);
    if (type == EG_NO_TYPE && integer_type_of(b) == EG_NO_TYPE)
        return REFUSE("%s: a and b hold numbers, where integers are needed", call);
    if (type == EG_NO_TYPE || integer_type_of(b) == EG_NO_TYPE)
        return expr_reject(call, 2, (eg_expr[]){tagged(a), tagged(b)}, (const char *[]){"a", "b"});
    if (type != integer_type_of(b))
        return REFUSE("%s: a holds %s and b holds %s; see eg_cast", call, elements_name(a),
                      elements_name(b));
    REQUIRE(call, check_type(op, type));
    eg_shape shape;
    const eg_status status = shape_broadcast(expr_shape(a), expr_shape(b), &shape);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s: a has shape %s and b has shape %s", call,
                                  SHAPE_TEXT(expr_shape(a)), SHAPE_TEXT(expr_shape(b))));
    const eg_expr first = as_operand(is_swapped ? b : a, &shape, true);
    const eg_expr second = as_operand(is_swapped ? a : b, &shape, true);
    REQUIRE_LIVE(call, first, second);
    struct integer_step step = integer_step_of(op, type, first);
    set_second_operand(&step, second);
    if (op >= INTEGER_LESS)
        return tagged(add_step_of_integers(a.graph_, &shape, EG_BOOL, &step));
    return tagged(add_bounded(a.graph_, &shape, type, &step,
                              bounds_of_result(op, bounds_of(first), bounds_of(second))));
}

eg_expr high_words(eg_expr x)
{
    if (is_pair(x))
        return expr_at(x.graph_, high_node(x));
    struct integer_step step =
        integer_step_of(INTEGER_COPY, integer_type_of(x) == EG_UINT32 ? EG_UINT32 : EG_INT64, x);
    const eg_shape shape = *expr_shape(x);
    return add_words(x.graph_, &shape, &step, true, EG_INT32, (struct index_range){-1, 0, false});
}

static eg_expr choose_words(eg_expr condition, eg_expr a, eg_expr b, const eg_shape *shape,
                            eg_type type, struct index_range range)
{
    REQUIRE_LIVE("where", condition, a, b);
    struct integer_step step = integer_step_of(INTEGER_WHERE, EG_INT64, a);
    step.inputs[INTEGER_A_HIGH] = b.node_;
    set_second_operand(&step, condition);
    return add_words(a.graph_, shape, &step, false, type, range);
}

eg_expr integer_where(eg_expr condition, eg_expr a, eg_expr b, const eg_shape *shape)
{
    const eg_type type = integer_type_of(a);
    const bool are_single = count_of(a.graph_, a.node_) == 1 && count_of(b.graph_, b.node_) == 1;
    condition = as_operand(condition, shape, true);
    a = as_operand(a, shape, are_single);
    b = as_operand(b, shape, are_single);
    REQUIRE_LIVE("where", condition, a, b);
    if (!is_pair(a) && !is_pair(b)) {
        const struct index_range range = range_of_both(index_range_of(a), index_range_of(b));
        return choose_words(condition, a, b, shape, type,
                            (struct index_range){range.lowest, range.highest, false});
    }
    const eg_expr low =
        choose_words(condition, low_words(a), low_words(b), shape, EG_INT32, ANY_INDEX);
    const eg_expr high_of_a = high_words(a), high_of_b = high_words(b);
    return graph_add_pair(
        type, low, choose_words(condition, high_of_a, high_of_b, shape, EG_INT32, ANY_INDEX));
}

eg_expr integer_cast(eg_expr x, eg_type type)
{
    x = untagged(x);
    if (!x.graph_ || integer_type_of(x) == type)
        return x;
    const eg_shape shape = *expr_shape(x);
    const bool is_wide = type_size(type) == sizeof(int64_t);
    struct index_range range;
    if (is_wide &&
        (is_pair(x) || (integer_type_of(x) == EG_UINT32 && index_range_of(x).lowest < 0)))
        return graph_add_pair(type, low_words(x), high_words(x));
    if (bounds_fit(bounds_of(x), type, &range) || type_size(type) >= sizeof(int32_t))
        return graph_add_integers(
            x.graph_, &shape, type, index_range_of(x),
            &(struct node){.op = &retype_op, .arguments = {low_words(x).node_}});
    const struct integer_step step = type == EG_BOOL
                                         ? integer_step_of(INTEGER_NOT_EQUAL, EG_INT64, x)
                                         : integer_step_of(INTEGER_COPY, type, low_words(x));
    return add_step_of_integers(x.graph_, &shape, type, &step);
}

/* Reduces each block of the lines to one of the partials, a tensor of this shape. */
static eg_expr reduce_blocks(enum integer_op op, eg_expr x, struct axis_shape lines,
                             const eg_shape *shape)
{
    struct integer_step step = step_of_form(INTEGER_REDUCE, op, integer_type_of(x), x);
    step.layout.lines = lines;
    const int64_t block = lines.length < INTEGER_BLOCK ? lines.length : INTEGER_BLOCK;
    return add_bounded(x.graph_, shape, integer_type_of(x), &step,
                       bounds_of_lines(op, bounds_of(x), block));
}

eg_expr integer_reduce(enum integer_op op, eg_expr x, dim_set dims)
{
    REQUIRE("sum", check_type(op, integer_type_of(x)));
    x = untagged(x);
    const eg_shape result = shape_without(expr_shape(x), dims);
    eg_shape shape = *expr_shape(x);
    for (int dim = shape.rank; dim >= 0; dim--) {
        while (x.graph_ && dims & dim_bit(dim) && dim_size(&shape, dim) != 1) {
            const struct axis_shape lines = lines_along(&shape, dim_bit(dim));
            set_dim_size(&shape, dim,
                         lines.length > 0 ? divide_up(lines.length, INTEGER_BLOCK) : 1);
            x = reduce_blocks(op, x, lines, &shape);
        }
    }
    return reshape_to(x, &result);
}

/* Reduces until a line is one block, and then scans each level with the one above as its carries.
 */
eg_expr integer_scan(enum integer_op op, eg_expr x, dim_set dim)
{
    enum { MOST_LEVELS = 8 };
    x = untagged(x);
    if (!x.graph_)
        return x;
    const eg_type type = integer_type_of(x);
    REQUIRE("cumsum", check_type(op, type));
    const struct bounds bounds =
        bounds_of_lines(op, bounds_of(x), dim_size(expr_shape(x), only_dim(dim)));
    eg_expr levels[MOST_LEVELS];
    levels[0] = x;
    int top = 0;
    for (eg_shape shape = *expr_shape(x); dim_size(&shape, only_dim(dim)) > INTEGER_BLOCK; top++) {
        const struct axis_shape lines = lines_along(&shape, dim);
        set_dim_size(&shape, only_dim(dim), divide_up(lines.length, INTEGER_BLOCK));
        levels[top + 1] = reduce_blocks(op, levels[top], lines, &shape);
        if (!levels[top + 1].graph_)
            return levels[top + 1];
    }
    for (int level = top; level >= 0; level--) {
        const eg_shape shape = *expr_shape(levels[level]);
        struct integer_step step = step_of_form(INTEGER_SCAN, op, type, levels[level]);
        step.layout.lines = lines_along(&shape, dim);
        if (level < top)
            set_second_operand(&step, levels[level + 1]);
        levels[level] = add_bounded(x.graph_, &shape, type, &step, bounds);
        if (!levels[level].graph_)
            return levels[level];
    }
    return levels[0];
}

/* Returns the words that x unpacks, or NO_NODE. A bool's may hold other bytes than 0 and 1. */
static node_id source_words(eg_expr x)
{
    const eg_graph *graph = x.graph_;
    const struct node *node = node_of(x);
    bool is_kept = node->kept;
    for (; is_reshape(node); is_kept |= node->kept)
        node = node_argument(graph, node, 0);
    if (node->op != &form_ops[INTEGER_UNPACK] || integer_type_of(x) == EG_BOOL)
        return NO_NODE;
    /* A kept value may outlast the parameters that its words were computed from. */
    return is_kept && !node_argument(graph, node, 0)->kept ? NO_NODE : argument_id(graph, node, 0);
}

bool is_kept_packed(eg_expr x)
{
    const node_id source = source_words(x);
    return source != NO_NODE && x.graph_->nodes.items[source].kept;
}

bool is_stored_packed(eg_expr x)
{
    return source_words(x) != NO_NODE;
}

eg_expr packed_words_of(eg_expr x)
{
    const node_id source = source_words(x);
    if (source != NO_NODE)
        return expr_at(x.graph_, source);
    struct integer_step step = step_of_form(INTEGER_PACK, INTEGER_COPY, integer_type_of(x), x);
    step.layout.lines = (struct axis_shape){1, count_of(x.graph_, x.node_), 1};
    const eg_shape shape = EG_SHAPE(packed_words(integer_type_of(x), step.layout.lines.length));
    return add_step_of_integers(x.graph_, &shape, EG_INT32, &step);
}

eg_expr unpack_words(eg_expr words, eg_type type, const eg_shape *shape,
                     const struct index_range *range)
{
    if (!words.graph_)
        return words;
    const struct integer_step step = step_of_form(INTEGER_UNPACK, INTEGER_COPY, type, words);
    return range ? add_words(words.graph_, shape, &step, false, type, *range)
                 : add_step_of_integers(words.graph_, shape, type, &step);
}
