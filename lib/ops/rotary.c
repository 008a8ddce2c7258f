/* Rotary position embedding: the table of angles, and the one command that applies it. */
#include "ops/rotary.h"

#include "base/float_mode.h"
#include "graph/indices.h"
#include "ops/reductions.h"

#include <stdlib.h>

/* base^exponent, for an exponent in [0, 1): the product of a root for each of its bits. Unlike the
 * C library's pow, roots are the same everywhere. Unlike eg_pow, they give the nearest float, as
 * PyTorch nearly always does, and a frequency's error grows with the position. */
static float fractional_power(double base, double exponent)
{
    double power = 1;
    while (exponent > 0) {
        base = sqrt(base);
        exponent *= 2;
        if (exponent >= 1) {
            power *= base;
            exponent -= 1;
        }
    }
    return (float)power;
}

/* Out of line, so that no arithmetic moves past the caller's changes of the float mode. */
__attribute__((noinline)) static void list_frequencies(int64_t size, float base, float *frequencies)
{
    for (int64_t i = 0; i < size / 2; i++)
        frequencies[i] = 1 / fractional_power(base, (float)(2 * i) / (float)size);
}

eg_expr eg_rotary_frequencies(eg_graph *graph, int64_t size, float base)
{
    static const char call[] = "rotary_frequencies";
    const eg_status status = graph_check(graph, call);
    if (status != EG_OK)
        return error_expr(status);
    if (size < 0 || size % 2 != 0 || size > 1 << 24)
        return REFUSE("%s: size is %" PRId64 ", but must be even, from 0 to 2^24", call, size);
    if (!(base > 0 && base <= FLT_MAX))
        return REFUSE("%s: base is %g, but must be positive and finite", call, base);
    float *frequencies = allocate_zeroed((size_t)size / 2, sizeof *frequencies);
    if (!frequencies)
        return error_expr(FAIL_IN(EG_OUT_OF_MEMORY, "%s", call));
    const float_mode callers = float_mode_enter();
    list_frequencies(size, base, frequencies);
    float_mode_leave(&callers);
    const eg_expr result = eg_input(graph, EG_SHAPE(size / 2), frequencies);
    free(frequencies);
    return named(call, result);
}

eg_expr eg_rotary_table(eg_expr positions, eg_expr frequencies)
{
    static const char call[] = "rotary_table";
    positions = untagged(positions);
    REQUIRE_LIVE(call, positions, frequencies);
    const eg_shape shape = *expr_shape(positions);
    if (expr_shape(frequencies)->rank != 1)
        return REFUSE("%s: frequencies has shape %s, but must be a vector", call,
                      SHAPE_TEXT(expr_shape(frequencies)));
    if (shape.rank + 2 > EG_MAX_RANK)
        return REFUSE("%s: positions has shape %s, so the table would have more than %d axes", call,
                      SHAPE_TEXT(&shape), EG_MAX_RANK);
    if (node_of(positions)->holds_indices)
        positions = eg_to_float(positions);
    const eg_shape column = shape_inserted(&shape, shape.rank + 1, 1);
    const eg_expr angles = eg_mul(reshape_to(positions, &column), frequencies);
    const eg_expr cosines = eg_cos(angles), sines = eg_sin(angles);
    return named(call, eg_stack((eg_expr[]){cosines, sines}, 2, -2));
}

/* The ops, indexed by eg_rotary_pairing. A node in reverse turns by the opposite angles. */
static const struct op rotary_ops[2];

static int64_t size_from_end(const eg_shape *shape, int place)
{
    return shape->sizes[shape->rank - place];
}

bool is_forward_rotary(const struct node *node)
{
    return (node->op == &rotary_ops[0] || node->op == &rotary_ops[1]) && !node->reverse;
}

struct rotary_layout rotary_layout_of(const eg_graph *graph, const struct node *node)
{
    const eg_shape *shape = node_shape(graph, node);
    const int64_t heads = size_from_end(shape, 2), size = size_from_end(shape, 1);
    return (struct rotary_layout){
        node_count(graph, node) / (heads * size),
        heads,
        size,
        size_from_end(node_shape(graph, node_argument(graph, node, 1)), 1),
        node->op == &rotary_ops[EG_ROTARY_INTERLEAVED],
        node->reverse};
}

static eg_status lower_rotary_node(eg_graph *graph, const struct node *node, void *out)
{
    struct command command;
    command.kind = COMMAND_ROTARY;
    command.rotary = rotary_layout_of(graph, node);
    command.in[0] = argument_operand(graph, node, 0);
    command.in[1] = argument_operand(graph, node, 1);
    command.out = out;
    return submit(&graph->stream, &command);
}

static eg_expr rotary_node(const struct op *op, eg_expr x, eg_expr table, bool reverse)
{
    return graph_add_like(
        x, &(struct node){.op = op, .arguments = {x.node_, table.node_}, .reverse = reverse});
}

/* The first or the second elements of x's pairs. */
static eg_expr members_of_pairs(const struct backward_step *step, eg_expr x, int64_t member)
{
    const int64_t pairs = size_from_end(expr_shape(step->arguments[1]), 1);
    const dim_set last = dim_bit(expr_shape(x)->rank);
    return step->op == &rotary_ops[EG_ROTARY_INTERLEAVED]
               ? slice_of(x, last, member, pairs, 2)
               : slice_of(x, last, member * pairs, pairs, 1);
}

static eg_expr table_gradient(const struct backward_step *step)
{
    const eg_expr a = members_of_pairs(step, step->arguments[0], 0);
    const eg_expr b = members_of_pairs(step, step->arguments[0], 1);
    const eg_expr to_a = members_of_pairs(step, step->upstream, 0);
    const eg_expr to_b = members_of_pairs(step, step->upstream, 1);
    const eg_expr to_cosines = eg_add(mul_no_nan(to_a, a), mul_no_nan(to_b, b));
    const eg_expr to_sines = eg_sub(mul_no_nan(to_b, a), mul_no_nan(to_a, b));
    const eg_axes heads = eg_kept_axes(EG_AXES(-2));
    const eg_expr rows[] = {eg_sum(to_cosines, heads),
                            eg_sum(step->reverse ? eg_neg(to_sines) : to_sines, heads)};
    return eg_concat(rows, 2, -2);
}

static eg_expr rotary_gradient(const struct backward_step *step)
{
    return step->which == 0
               ? rotary_node(step->op, step->upstream, step->arguments[1], !step->reverse)
               : table_gradient(step);
}

static const struct op rotary_ops[2] = {
    {"rotary", 2, SHARES_NO_OPERAND, .lower = lower_rotary_node, rotary_gradient},
    {"rotary_interleaved", 2, SHARES_NO_OPERAND, .lower = lower_rotary_node, rotary_gradient}};

/* Checks the shapes, and finds the table's once it has a row for each of x's tokens. */
static eg_status find_table_shape(const eg_shape *x, const eg_shape *table, eg_shape *wanted)
{
    if (x->rank < 2)
        return FAIL(EG_INVALID_ARGUMENT, "x must end in the axes {heads, size}");
    if (table->rank < 2 || size_from_end(table, 2) != 2)
        return FAIL(EG_INVALID_ARGUMENT, "the table must end in the axes {2, pairs}");
    if (2 * size_from_end(table, 1) > size_from_end(x, 1))
        return FAIL(EG_INVALID_ARGUMENT, "the table has more pairs than a head");
    *wanted = *x;
    wanted->sizes[x->rank - 2] = 2;
    wanted->sizes[x->rank - 1] = size_from_end(table, 1);
    eg_shape both;
    TRY(shape_broadcast(wanted, table, &both));
    return eg_shape_equal(both, *wanted)
               ? EG_OK
               : FAIL(EG_INVALID_ARGUMENT, "the table's tokens do not stretch to x's");
}

eg_expr eg_rotary(eg_expr x, eg_expr table, eg_rotary_pairing pairing)
{
    REQUIRE_LIVE("rotary", x, table);
    if (pairing != EG_ROTARY_HALVES && pairing != EG_ROTARY_INTERLEAVED)
        return REFUSE("rotary: pairing is %d, which is no eg_rotary_pairing", (int)pairing);
    eg_shape wanted;
    const eg_status status = find_table_shape(expr_shape(x), expr_shape(table), &wanted);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "rotary: x has shape %s and table has shape %s",
                                  SHAPE_TEXT(expr_shape(x)), SHAPE_TEXT(expr_shape(table))));
    if (size_from_end(&wanted, 1) == 0)
        return x;
    if (!eg_shape_equal(wanted, *expr_shape(table)))
        table = broadcast_to(table, &wanted);
    return named("rotary",
                 expr_is_live(table) ? rotary_node(&rotary_ops[pairing], x, table, false) : table);
}
