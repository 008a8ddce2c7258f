/* Applying a graph's nodes in turn: each is folded, matched by a rule, or imported. */
#include "base/float_mode.h"
#include "onnx/builder.h"
#include "onnx/rules/rules.h"

enum { MAX_STEPS = 1 << 21 };

bool has_room_for_steps(struct call *call, int64_t count)
{
    if (count > (int64_t)(MAX_STEPS - call->builder->steps))
        (void)refuse(call, "the model would apply more than %d nodes, with its loops unrolled",
                     MAX_STEPS);
    return !has_failed(call);
}

bool take_steps(struct call *call, int64_t count)
{
    if (has_room_for_steps(call, count))
        call->builder->steps += (size_t)count;
    return !has_failed(call);
}

/* Chooses the node's graph, and the type of its numbers. */
static struct call begin_call(struct builder *builder, const struct node *node)
{
    struct call call = call_of(builder, node, builder->graph);
    bool is_folded = !(node->importer->flags & NEVER_FOLDED);
    for (size_t i = node->inputs.count; i-- > 0;) {
        if (!has_input(&call, i))
            continue;
        const struct value *value = any_input_value(&call, i);
        is_folded &= value->is_constant || !reads_input(node, i);
        call.float_type = eg_type_is_integer(value->type) ? call.float_type : value->type;
    }
    if (is_folded)
        call.graph = builder->host;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (wants_output(&call, i))
            builder->values[node->outputs.items[i]].is_set = false;
    return call;
}

static eg_expr import(struct call *call)
{
    eg_expr y;
    if (call->graph != call->builder->host && apply_rules(call, &y))
        return y;
    if (!(call->importer->flags & ELEMENTWISE))
        return call->importer->import(call);
    call->operand_order = common_order(call, call->input_count);
    y = call->importer->import(call);
    return from_order(call, y, call->operand_order);
}

static void announce_output(struct call *call, size_t number)
{
    struct builder *builder = call->builder;
    const struct node *node = call->node;
    const value_id id = node->outputs.items[number];
    const struct definition *definition = &builder->onnx->values.items[id];
    const struct value *value = &builder->values[id];
    if (!value->is_set)
        (void)refuse(call, "it has no output %zu", number);
    if (has_failed(call) || value->is_constant)
        return;
    if (definition->depends_on_data)
        (void)succeeded(call, ARRAY_APPEND(&builder->pending, id));
    if (builder->options.visit)
        builder->options.visit(&(eg_onnx_step){node->number, node->importer->name, node->name,
                                               definition->name, value->expr},
                               builder->options.context);
}

static bool run_node(struct builder *builder, const struct node *node)
{
    const struct scratch *top = builder->scratch;
    struct call call = begin_call(builder, node);
    if (take_steps(&call, 1)) {
        /* Importers compute sizes and constants, which the caller's rounding mode must not change.
         */
        const float_mode callers = float_mode_enter();
        const eg_expr y = import(&call);
        float_mode_leave(&callers);
        if (wants_output(&call, 0) && !builder->values[node->outputs.items[0]].is_set)
            set_output(&call, 0, y);
    }
    for (size_t i = 0; i < node->outputs.count; i++)
        if (wants_output(&call, i))
            announce_output(&call, i);
    release_scratch(builder, top);
    if (has_failed(&call) && !builder->culprit)
        builder->culprit = node;
    return !has_failed(&call);
}

bool run_body(struct builder *builder, const struct body *body)
{
    for (size_t i = 0; i < body->nodes.count; i++)
        if (!run_node(builder, body->nodes.items[i]))
            return false;
    return builder->status == EG_OK;
}
