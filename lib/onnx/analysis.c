/* Two sweeps over a program. The forward one follows the data. The backward one follows the values
 * that must stay fixed, and those that become angles. */
#include "onnx/analysis.h"

#include "onnx/builder.h"
#include "onnx/tensor_data.h"
#include "onnx/types.h"

/* Points the list at the values behind any Identity, and notes that node `number` reads them. */
static void note_reads(eg_onnx *onnx, value_id *ids, size_t count, uint32_t number)
{
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == NO_VALUE)
            continue;
        ids[i] = onnx->values.items[ids[i]].same_as;
        if (ids[i] != NO_VALUE && onnx->values.items[ids[i]].needed_until < number)
            onnx->values.items[ids[i]].needed_until = number;
    }
}

static eg_axes wanted_order(eg_onnx *onnx, const struct node *node, size_t input,
                            const struct weight *weight, bool *wants_panels)
{
    eg_shape shape;
    if (!node->importer->weight_order || tensor_shape(weight->proto, &shape) != EG_OK)
        return EG_NO_AXES;
    struct builder builder = {.onnx = onnx};
    struct call call = call_of(&builder, node, NULL);
    const eg_axes order = node->importer->weight_order(&call, input, shape);
    release_scratch(&builder, NULL);
    *wants_panels = call.wants_panels;
    return order.count == shape.rank && builder.status == EG_OK ? order : EG_NO_AXES;
}

static bool adds_to_product(const eg_onnx *onnx, const struct node *node, size_t input)
{
    if (!is_op(node, "Add") || node->inputs.count != 2)
        return false;
    const value_id other = node->inputs.items[1 - input];
    return other != NO_VALUE && is_op(onnx->values.items[other].producer, "MatMul");
}

/* A weight whose readers want different orders stays as it is in the file. */
static void note_weight_use(eg_onnx *onnx, const struct node *node, size_t input,
                            struct weight *weight)
{
    bool wants_panels = false;
    const eg_axes order = wanted_order(onnx, node, input, weight, &wants_panels);
    weight->is_in_panels = wants_panels && (!weight->is_used || weight->is_in_panels);
    weight->order = !weight->is_used || is_same_order(order, weight->order) ? order : EG_NO_AXES;
    weight->is_used = true;
    weight->is_weight |=
        (node->importer->flags & TAKES_WEIGHTS) || adds_to_product(onnx, node, input);
}

static bool is_embedding(const eg_onnx *onnx, const struct node *node)
{
    if (!is_op(node, "Gather") || node->inputs.count != 2 || !reads_input(node, 0) ||
        !reads_input(node, 1))
        return false;
    return !onnx->values.items[node->inputs.items[0]].depends_on_data &&
           onnx->values.items[node->inputs.items[1]].depends_on_data;
}

static void follow_node(eg_onnx *onnx, const struct node *node)
{
    bool depends_on_data = node->importer->flags & NEVER_FOLDED;
    bool is_activation = depends_on_data || is_embedding(onnx, node);
    for (size_t i = 0; i < node->inputs.count; i++) {
        if (!reads_input(node, i))
            continue;
        const struct definition *value = &onnx->values.items[node->inputs.items[i]];
        depends_on_data |= value->depends_on_data;
        is_activation |= value->is_activation;
        if (value->weight)
            note_weight_use(onnx, node, i, value->weight);
    }
    for (size_t i = 0; i < node->outputs.count; i++) {
        if (node->outputs.items[i] == NO_VALUE)
            continue;
        onnx->values.items[node->outputs.items[i]].depends_on_data = depends_on_data;
        onnx->values.items[node->outputs.items[i]].is_activation = is_activation;
    }
}

static eg_status drop_identity(eg_onnx *onnx, const struct node *node)
{
    if (node->inputs.count != 1 || node->outputs.count != 1 || node->inputs.items[0] == NO_VALUE)
        return FAIL(EG_BAD_FILE, "node %s must pass on one value", QUOTED(node->name));
    if (node->outputs.items[0] != NO_VALUE)
        onnx->values.items[node->outputs.items[0]].same_as = node->inputs.items[0];
    return EG_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): compiling has bounded the depth */
static eg_status sweep_forward(eg_onnx *onnx, struct body *body, uint32_t *number)
{
    for (size_t i = 0; i < body->inputs.count; i++) {
        struct definition *value = &onnx->values.items[body->inputs.items[i]];
        const Onnx__TypeProto__Tensor *declared = declared_tensor(body->proto->input[i]);
        value->depends_on_data = !value->weight;
        value->is_activation =
            !value->weight &&
            !(declared && eg_type_is_integer(type_of_number(declared->elem_type)));
    }
    size_t kept = 0;
    for (size_t i = 0; i < body->nodes.count; i++) {
        struct node *node = body->nodes.items[i];
        note_reads(onnx, node->inputs.items, node->inputs.count, *number);
        if (is_op(node, "Identity")) {
            TRY(drop_identity(onnx, node));
            continue;
        }
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j].body)
                TRY(sweep_forward(onnx, node->attributes.items[j].body, number));
        node->number = (*number)++;
        note_reads(onnx, node->captures.items, node->captures.count, node->number);
        follow_node(onnx, node);
        body->nodes.items[kept++] = node;
    }
    body->nodes.count = kept;
    note_reads(onnx, body->outputs.items, body->outputs.count, *number);
    return EG_OK;
}

static bool has_fixed_output(const eg_onnx *onnx, const struct node *node)
{
    for (size_t i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i] != NO_VALUE &&
            onnx->values.items[node->outputs.items[i]].is_fixed)
            return true;
    return false;
}

/* Finds the frequencies of rotary and sinusoidal embeddings, which multiply positions. */
static void follow_angle(eg_onnx *onnx, const struct node *node)
{
    bool is_in_angle = is_op(node, "Sin") || is_op(node, "Cos");
    for (size_t i = 0; i < node->outputs.count; i++)
        if (node->outputs.items[i] != NO_VALUE)
            is_in_angle |= onnx->values.items[node->outputs.items[i]].is_in_angle;
    for (size_t i = 0; is_in_angle && i < node->inputs.count; i++) {
        if (!reads_input(node, i))
            continue;
        struct definition *value = &onnx->values.items[node->inputs.items[i]];
        value->is_in_angle = !value->is_activation;
        if (value->weight)
            value->weight->is_in_angle = true;
    }
}

/* Fixing stops at the data, so a model that predicts a length can still be trained. */
/* NOLINTNEXTLINE(misc-no-recursion): compiling has bounded the depth */
static void sweep_backward(eg_onnx *onnx, const struct body *body)
{
    for (size_t i = body->nodes.count; i-- > 0;) {
        const struct node *node = body->nodes.items[i];
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j].body)
                sweep_backward(onnx, node->attributes.items[j].body);
        follow_angle(onnx, node);
        const bool is_fixed = has_fixed_output(onnx, node);
        for (size_t j = 0; j < node->inputs.count; j++) {
            if (!reads_input(node, j) || !(is_fixed || has_bit(node->importer->fixed_inputs, j)))
                continue;
            struct definition *value = &onnx->values.items[node->inputs.items[j]];
            value->is_fixed = !value->depends_on_data;
            if (value->weight)
                value->weight->is_fixed = true;
        }
    }
}

eg_status analyse_model(eg_onnx *onnx)
{
    uint32_t number = 0;
    TRY(sweep_forward(onnx, onnx->main, &number));
    sweep_backward(onnx, onnx->main);
    return EG_OK;
}
