/* The values that a node reads and sets. */
#include "onnx/builder.h"

#include "onnx/panels.h"
#include "onnx/types.h"

#include <stdlib.h>

struct value plain_value(const struct builder *builder, eg_expr expr, eg_type float_type)
{
    return (struct value){.is_set = true,
                          .is_constant = eg_graph_of(expr) == builder->host,
                          .type = is_integer(expr) ? eg_type_of(expr) : float_type,
                          .expr = expr,
                          .stored = expr};
}

static struct value weight_value(struct builder *builder, const struct weight *weight)
{
    eg_graph *graph = weight->is_on_host ? builder->host : builder->graph;
    const eg_expr held =
        weight->parameter ? eg_use(graph, weight->parameter) : eg_use_tensor(graph, weight->tensor);
    const eg_expr stored = weight->is_in_panels ? filter_of_panels(held) : held;
    const eg_type type = type_in_file(weight->proto);
    struct value value = plain_value(builder, stored, type == EG_FLOAT64 ? EG_FLOAT32 : type);
    if (weight->order.count) {
        value.order = weight->order;
        value.expr = eg_transpose(stored, inverse_order(weight->order));
    }
    (void)builder_check(builder, eg_expr_status(value.expr));
    return value;
}

struct value *value_at(struct builder *builder, value_id id)
{
    struct value *value = &builder->values[id];
    const struct weight *weight = builder->onnx->values.items[id].weight;
    if (!value->is_set && weight)
        *value = weight_value(builder, weight);
    return value;
}

struct value *any_input_value(struct call *call, size_t number)
{
    if (has_input(call, number))
        return value_at(call->builder, call->node->inputs.items[number]);
    (void)refuse(call, "input %zu is missing", number);
    return &call->builder->values[call->builder->onnx->values.count]; /* a spare, never set */
}

struct value *input_value(struct call *call, size_t number)
{
    struct value *value = any_input_value(call, number);
    if (value->list)
        (void)refuse(call, "input %zu is a sequence", number);
    return value;
}

eg_expr copy_to_graph(struct call *call, eg_expr constant)
{
    if (eg_graph_of(constant) == call->graph || !succeeded(call, eg_eval(&constant, 1)))
        return has_failed(call) ? (eg_expr){0} : constant;
    const eg_type type = is_integer(constant) ? eg_type_of(constant) : EG_FLOAT32;
    const size_t count = eg_count_of(constant);
    void *data = allocate_zeroed(count, element_bytes(type));
    eg_expr copy = {0};
    if (succeeded(call, data ? eg_read_typed(constant, type, data, count) : EG_OUT_OF_MEMORY))
        copy = eg_input_typed(call->graph, eg_shape_of(constant), type, data);
    free(data);
    return copy;
}

eg_expr value_expr(struct call *call, struct value *value)
{
    if (value->list)
        return refuse(call, "a sequence stands where a tensor must");
    if (!value->is_constant || call->graph == call->builder->host)
        return value->expr;
    if (!value->has_copy)
        value->copy = copy_to_graph(call, value->expr);
    value->has_copy = true;
    return value->copy;
}

eg_shape input_shape(struct call *call, size_t number)
{
    const eg_shape shape = eg_shape_of(input_value(call, number)->expr);
    return shape.rank < 0 ? EG_SCALAR : shape;
}

eg_type input_type(struct call *call, size_t number)
{
    return input_value(call, number)->type;
}

bool is_constant(struct call *call, size_t number)
{
    return has_input(call, number) && input_value(call, number)->is_constant;
}

void set_output_value(struct call *call, size_t number, struct value value)
{
    if (wants_output(call, number) && !has_failed(call) &&
        succeeded(call, eg_expr_status(value.expr)))
        call->builder->values[call->node->outputs.items[number]] = value;
}

void set_output(struct call *call, size_t number, eg_expr y)
{
    struct value value = plain_value(call->builder, y, call->float_type);
    if (!value.is_constant && memcmp(&y, &call->latest_ordered.expr, sizeof y) == 0) {
        value.stored = call->latest_ordered.stored;
        value.order = call->latest_ordered.order;
    }
    set_output_value(call, number, value);
}
