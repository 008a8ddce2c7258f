/* Products of 8-bit integers with zero points. A node's arguments are the inputs of its command,
 * with the integers as packed words, and its attributes are the command's layout. */
#include "ops/integer_nodes.h"
#include "ops/movement.h"
#include "ops/rows.h"

/* A product's operands, each seen as matrices. */
struct byte_call {
    eg_expr in[BYTES_INPUTS];
    int count;        /* of those */
    eg_shape leading; /* the batch, and the axes before the matrices */
    eg_shape result;
    struct byte_product_layout layout;
};

static eg_status lower_byte_product(eg_graph *graph, const struct node *node, void *out)
{
    struct command command;
    command.kind = COMMAND_BYTE_PRODUCT;
    command.bytes = *(const struct byte_product_layout *)node_attributes(graph, node);
    for (int which = 0; which < BYTES_INPUTS; which++)
        command.in[which] =
            which < node_arity(node) ? argument_operand(graph, node, which) : NO_OPERAND;
    command.out = out;
    return submit(&graph->stream, &command);
}

/* An axis that a shape lacks has size 1. */
static int64_t size_from_end(const eg_shape *shape, int place)
{
    return place <= shape->rank ? shape->sizes[shape->rank - place] : 1;
}

static eg_shape leading_axes(eg_shape shape)
{
    shape.rank = shape.rank > 2 ? shape.rank - 2 : 0;
    return shape;
}

/* Whether `own` broadcasts to `shape`, if their batches are ignored. */
static bool stretches_to(const eg_shape *own, const eg_shape *shape)
{
    for (int place = 1; place <= own->rank; place++)
        if (size_from_end(own, place) != 1 &&
            size_from_end(own, place) != size_from_end(shape, place))
            return false;
    return own->rank <= shape->rank;
}

static eg_status check_factor(eg_expr x, eg_expr zero, const char *name, int depth_place)
{
    const eg_type type = integer_type_of(x);
    if (type != EG_INT8 && type != EG_UINT8)
        return FAIL(EG_INVALID_ARGUMENT, "%s must hold int8 or uint8", name);
    if (integer_type_of(zero) != type)
        return FAIL(EG_INVALID_ARGUMENT, "%s holds %s, and so must %s_zero", name,
                    type_traits[type].name, name);
    if (expr_shape(x)->rank == 0)
        return FAIL(EG_INVALID_ARGUMENT, "%s is a scalar, with no axis to multiply along", name);
    if (!stretches_to(expr_shape(zero), expr_shape(x)) ||
        size_from_end(expr_shape(zero), depth_place) != 1)
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s_zero has shape %s, but must broadcast to %s, and have size 1 along the "
                    "axis that is summed",
                    name, SHAPE_TEXT(expr_shape(zero)), SHAPE_TEXT(expr_shape(x)));
    return EG_OK;
}

static eg_status find_shapes(struct byte_call *call)
{
    const eg_shape *a = expr_shape(call->in[BYTES_A]), *b = expr_shape(call->in[BYTES_B]);
    const int depth_place = b->rank > 1 ? 2 : 1;
    TRY(check_factor(call->in[BYTES_A], call->in[BYTES_A_ZEROS], "a", 1));
    TRY(check_factor(call->in[BYTES_B], call->in[BYTES_B_ZEROS], "b", depth_place));
    struct byte_product_layout *layout = &call->layout;
    layout->rows = size_from_end(a, 2);
    layout->columns = b->rank > 1 ? size_from_end(b, 1) : 1;
    layout->depth = size_from_end(a, 1);
    if (size_from_end(b, depth_place) != layout->depth)
        return FAIL(EG_INVALID_ARGUMENT, "a has shape %s and b has shape %s: inner sizes differ",
                    SHAPE_TEXT(a), SHAPE_TEXT(b));
    call->leading = EG_SCALAR;
    for (int which = 0; which < call->count; which++) {
        const eg_shape own = leading_axes(*expr_shape(call->in[which])), before = call->leading;
        TRY(shape_broadcast(&before, &own, &call->leading));
    }
    call->result = call->leading;
    if (a->rank > 1)
        call->result.sizes[call->result.rank++] = layout->rows;
    if (b->rank > 1)
        call->result.sizes[call->result.rank++] = layout->columns;
    return shape_check(&call->result);
}

/* Gives an operand a matrix for each of the result's, unless one serves all, and returns the
 * distance between them. The operand becomes what the command reads. */
static int64_t place_operand(struct byte_call *call, int which)
{
    eg_expr *x = &call->in[which];
    const eg_shape own = *expr_shape(*x), leading = leading_axes(own);
    const int64_t matrices = shape_count(&leading);
    if (matrices > 1 && matrices < call->layout.count) {
        eg_shape shape = call->leading;
        shape.sizes[shape.rank++] = size_from_end(&own, 2);
        shape.sizes[shape.rank++] = size_from_end(&own, 1);
        *x = untagged(eg_broadcast(tagged(*x), shape));
    }
    if (which < BYTES_SCALES && x->graph_)
        *x = packed_words_of(*x);
    return matrices > 1 ? size_from_end(&own, 2) * size_from_end(&own, 1) : 0;
}

static bool varies(const struct byte_call *call, int which, int place)
{
    return size_from_end(expr_shape(call->in[which]), place) > 1;
}

static struct byte_factor place_factor(struct byte_call *call, int which, int zeros)
{
    const struct byte_product_layout *layout = &call->layout;
    struct byte_factor factor = {.along = 1, .across = layout->depth};
    factor.is_signed = integer_type_of(call->in[which]) == EG_INT8;
    factor.zeros_across = varies(call, zeros, which == BYTES_A ? 2 : 1);
    eg_expr original;
    if (which == BYTES_B && is_matrix_transpose(call->in[which], &original) &&
        (!node_of(call->in[which])->kept || is_kept_packed(original))) {
        call->in[which] = original;
    } else if (which == BYTES_B && layout->columns > 1) {
        factor.along = layout->columns;
        factor.across = 1;
    }
    factor.next = place_operand(call, which);
    factor.zeros_next = place_operand(call, zeros);
    return factor;
}

static struct column_steps place_numbers(struct byte_call *call, int which)
{
    if (which >= call->count)
        return (struct column_steps){0, 0};
    const bool has_columns = varies(call, which, 1);
    return (struct column_steps){has_columns, place_operand(call, which)};
}

/* Matrices that meet the same b are one tall matrix, for which b is packed less often. */
static void merge_matrices(struct byte_product_layout *layout)
{
    struct byte_factor *a = &layout->a;
    const bool zeros_follow = a->zeros_next == a->zeros_across * layout->rows || layout->rows == 1;
    if (layout->count == 1 || a->next == 0 || !zeros_follow || layout->b.next ||
        layout->b.zeros_next || layout->scales.next || layout->biases.next)
        return;
    a->zeros_across = a->zeros_next > 0;
    layout->rows *= layout->count;
    layout->count = 1;
}

/* Neither the result nor the depth is empty. */
static eg_expr add_product(struct byte_call call)
{
    static const struct op op = {"integer_matmul", VARIADIC, RUNS_ALONE,
                                 .lower = lower_byte_product};
    eg_graph *graph = call.in[0].graph_;
    struct byte_product_layout *layout = &call.layout;
    layout->count = shape_count(&call.leading);
    layout->a = place_factor(&call, BYTES_A, BYTES_A_ZEROS);
    layout->b = place_factor(&call, BYTES_B, BYTES_B_ZEROS);
    layout->scales = place_numbers(&call, BYTES_SCALES);
    layout->biases = place_numbers(&call, BYTES_BIASES);
    layout->has_scales = call.count > BYTES_SCALES;
    layout->has_biases = call.count > BYTES_BIASES;
    merge_matrices(layout);
    for (int which = 0; which < call.count; which++)
        if (!call.in[which].graph_)
            return call.in[which];

    struct node node = {.op = &op};
    node_id *list;
    REQUIRE(op.name, graph_add_attributes(graph, layout, sizeof *layout, &node));
    REQUIRE(op.name, graph_add_list(graph, (size_t)call.count, &node, &list));
    for (int which = 0; which < call.count; which++)
        list[which] = call.in[which].node_;
    return layout->has_scales ? graph_add(graph, &call.result, &node)
                              : tagged(graph_add_indices(graph, &call.result, ANY_INDEX, &node));
}

static bool is_empty(const struct byte_call *call)
{
    return call->layout.depth == 0 || shape_count(&call->result) == 0;
}

static eg_expr multiply(const char *name, eg_expr a, eg_expr a_zero, eg_expr b, eg_expr b_zero,
                        struct byte_call *call)
{
    a = untagged(a), a_zero = untagged(a_zero), b = untagged(b), b_zero = untagged(b_zero);
    *call = (struct byte_call){{a, b, a_zero, b_zero}, .count = BYTES_SCALES};
    REQUIRE_LIVE(name, a, a_zero, b, b_zero);
    REQUIRE(name, find_shapes(call));
    return is_empty(call) ? named(name, eg_constant_integer(a.graph_, call->result, EG_INT32, 0))
                          : add_product(*call);
}

eg_expr eg_integer_matmul(eg_expr a, eg_expr a_zero, eg_expr b, eg_expr b_zero)
{
    struct byte_call call;
    return multiply("integer_matmul", a, a_zero, b, b_zero, &call);
}

/* Whether the command can apply these numbers, which broadcast with its result. */
static bool is_per_column(const struct byte_call *call, eg_expr x)
{
    const eg_shape *own = expr_shape(x);
    const bool has_matrices = call->result.rank == call->leading.rank + 2;
    return (own->batch == 1 || own->batch == call->result.batch) &&
           stretches_to(own, &call->result) &&
           (has_matrices ? size_from_end(own, 2) == 1 : shape_count(own) == own->batch);
}

eg_expr eg_scaled_integer_matmul(eg_expr a, eg_expr a_zero, eg_expr b, eg_expr b_zero,
                                 eg_expr scale, const eg_expr *bias)
{
    static const char name[] = "scaled_integer_matmul";
    struct byte_call call;
    const eg_expr sums = multiply(name, a, a_zero, b, b_zero, &call);
    if (!sums.graph_)
        return sums;
    eg_expr composition = eg_mul(eg_to_float(sums), scale);
    if (bias)
        composition = eg_add(composition, *bias);
    if (!composition.graph_ || is_empty(&call) || !is_per_column(&call, scale) ||
        (bias && !is_per_column(&call, *bias)))
        return named(name, composition);
    call.in[call.count++] = scale;
    if (bias)
        call.in[call.count++] = *bias;
    return named(name, shortcut(add_product(call), composition));
}
