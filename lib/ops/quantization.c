/* Affine quantisation. Bytes with one scale for each item have a command, as has the search for
 * that scale. The rest are compositions with the same bits. */
#include "ops/integer_nodes.h"
#include "ops/movement.h"
#include "ops/rows.h"

static eg_status submit_stage(struct stream *stream, struct quantize_layout layout,
                              struct operand x, void *out)
{
    return submit(stream,
                  &(struct command){COMMAND_QUANTIZE, .out = out, .in = {x}, .quantize = layout});
}

/* A range holds 0, so the ranges of an item's blocks have the item's own range. */
static eg_status lower_fit(eg_graph *graph, const struct node *node, void *out)
{
    struct stream *stream = &graph->stream;
    const int64_t items = node_shape(graph, node)->batch;
    struct quantize_layout layout = {
        items, node_count(graph, node_argument(graph, node, 0)) / items, .stage = QUANTIZE_RANGES};
    struct operand x = argument_operand(graph, node, 0);
    struct buffer *held = NULL;
    eg_status status = EG_OK;
    while (status == EG_OK && layout.length > RANGE_BLOCK) {
        const int64_t length = 2 * divide_up(layout.length, RANGE_BLOCK);
        struct buffer *ranges = NULL;
        status = buffer_acquire(stream, items * length, &ranges);
        if (status == EG_OK)
            status = submit_stage(stream, layout, x, ranges->memory);
        buffer_release(stream, held);
        held = ranges;
        x = operand_at(ranges ? ranges->memory : NULL);
        layout.length = length;
    }
    layout.stage = QUANTIZE_FIT;
    if (status == EG_OK)
        status = submit_stage(stream, layout, x, out);
    buffer_release(stream, held);
    return status;
}

/* The quotient is a float32 on the oracle too, since its last bit may decide the integer. */
static eg_expr rounded_quotient(eg_expr x, eg_expr scale)
{
    eg_expr quotient = eg_div(x, scale);
    if (quotient.graph_ && eg_type_of(quotient) == EG_FLOAT64)
        quotient = eg_bit_cast(eg_bit_cast(quotient, EG_INT32), EG_FLOAT32);
    return eg_round_even(quotient, EG_ZERO_GRADIENT);
}

static eg_expr composed_fit(eg_expr x)
{
    const eg_expr zero = eg_constant(x.graph_, EG_SCALAR, 0), one = fill_like(zero, 1);
    const eg_expr all = eg_reshape(x, EG_SHAPE(-1));
    const eg_expr low = eg_minimum(eg_min(all, EG_AXES(0)), zero);
    const eg_expr span = eg_sub(eg_maximum(eg_max(all, EG_AXES(0)), zero), low);
    const eg_expr scale = eg_where(span, eg_div_const(span, UINT8_MAX), one);
    const eg_expr point = rounded_quotient(eg_neg(low), scale);
    return eg_stack((eg_expr[]){scale, eg_to_float(eg_cast(point, EG_UINT8))}, 2, 0);
}

eg_expr eg_fit_quantization(eg_expr x)
{
    static const struct op op = {"fit_quantization", 1, RUNS_ALONE, .lower = lower_fit};
    REQUIRE_LIVE(op.name, x);
    const eg_shape shape = eg_batched(EG_SHAPE(2), expr_shape(x)->batch);
    if (shape_count(expr_shape(x)) == 0)
        return named(op.name, eg_broadcast(eg_arange(x.graph_, 1, -1, -1), shape));
    const eg_expr composition = composed_fit(x);
    const struct node node = {.op = &op, .arguments = {x.node_}};
    return named(op.name, shortcut(graph_add(x.graph_, &shape, &node), composition));
}

static eg_status lower_bytes(eg_graph *graph, const struct node *node, void *out)
{
    struct command command;
    command.kind = COMMAND_QUANTIZE;
    command.quantize = *(const struct quantize_layout *)node_attributes(graph, node);
    for (int which = 0; which < node_arity(node); which++)
        command.in[which] = argument_operand(graph, node, which);
    command.out = out;
    return submit(&graph->stream, &command);
}

/* Whether a scale or a zero point is one number for each item of x, or for all. */
static bool is_per_item(eg_expr x, eg_expr number)
{
    const eg_shape *own = expr_shape(number);
    return own->rank <= expr_shape(x)->rank && shape_count(own) == own->batch &&
           (own->batch == 1 || own->batch == expr_shape(x)->batch);
}

static eg_expr quantize_items(eg_expr x, eg_expr scale, eg_expr zero, eg_type type)
{
    static const struct op op = {"quantize", VARIADIC, RUNS_ALONE, .lower = lower_bytes};
    eg_graph *graph = x.graph_;
    const eg_shape shape = *expr_shape(x);
    const int64_t count = shape_count(&shape);
    const int scale_step = expr_shape(scale)->batch > 1, zero_step = expr_shape(zero)->batch > 1;
    const int64_t items = scale_step || zero_step ? shape.batch : 1;
    const struct quantize_layout layout = {items,           count / items, QUANTIZE_BYTES,
                                           type == EG_INT8, scale_step,    zero_step};
    struct node node = {.op = &op};
    node_id *list;
    REQUIRE(op.name, graph_add_attributes(graph, &layout, sizeof layout, &node));
    REQUIRE(op.name, graph_add_list(graph, 3, &node, &list));
    memcpy(list, (node_id[]){x.node_, scale.node_, zero.node_}, 3 * sizeof *list);
    const eg_shape words = EG_SHAPE(packed_words(type, count));
    return tagged(
        unpack_words(graph_add_indices(graph, &words, ANY_INDEX, &node), type, &shape, NULL));
}

eg_expr eg_quantize(eg_expr x, eg_expr scale, eg_expr zero_point)
{
    static const char call[] = "quantize";
    zero_point = untagged(zero_point);
    REQUIRE_LIVE(call, x, scale, zero_point);
    const eg_type type = integer_type_of(zero_point);
    if (type == EG_NO_TYPE || type == EG_BOOL || type_size(type) > sizeof(int16_t))
        return REFUSE("%s: zero_point must hold integers of 8 or 16 bits", call);
    const eg_expr zero = eg_to_float(tagged(zero_point));
    if (expr_is_live(zero) && type_size(type) == 1 && shape_count(expr_shape(x)) > 0 &&
        is_per_item(x, scale) && is_per_item(x, zero))
        return quantize_items(x, scale, zero, type);
    const eg_expr rounded = rounded_quotient(x, scale);
    return named(call, eg_cast(eg_add(rounded, zero), type));
}

eg_expr eg_dequantize(eg_expr x, eg_expr scale, eg_expr zero_point)
{
    static const char call[] = "dequantize";
    x = untagged(x);
    zero_point = untagged(zero_point);
    REQUIRE_LIVE(call, x, scale, zero_point);
    const eg_type type = integer_type_of(x);
    if (type != EG_INT32 &&
        (type == EG_NO_TYPE || type == EG_BOOL || type_size(type) > sizeof(int16_t)))
        return REFUSE("%s: x must hold integers of 8 or 16 bits, or int32", call);
    if (integer_type_of(zero_point) != type)
        return REFUSE("%s: x holds %s, and so must zero_point", call, type_traits[type].name);
    x = tagged(x);
    zero_point = tagged(zero_point);
    /* The difference is exact, before it is rounded once. */
    const eg_expr centred =
        type == EG_INT32
            ? eg_cast(eg_sub(eg_cast(x, EG_INT64), eg_cast(zero_point, EG_INT64)), EG_FLOAT32)
            : eg_sub(eg_to_float(x), eg_to_float(zero_point));
    return named(call, eg_mul(centred, scale));
}
