/* Following a file's float64 tensors to the casts that round them. */
#include "onnx/float64.h"

#include "base/float_mode.h"
#include "onnx/types.h"

static bool is_float64(const eg_onnx *onnx, value_id id)
{
    if (id == NO_VALUE)
        return false;
    const struct definition *value = &onnx->values.items[id];
    return value->is_float64 || (value->weight && value->weight->proto->data_type == ONNX_DOUBLE);
}

static bool takes_float64(const eg_onnx *onnx, const struct node *node)
{
    bool takes = false;
    for (size_t i = 0; i < node->inputs.count; i++)
        takes |= is_float64(onnx, node->inputs.items[i]);
    for (size_t i = 0; i < node->attributes.count; i++)
        takes |= is_float64(onnx, node->attributes.items[i].tensor);
    return takes;
}

static bool only_moves(const struct node *node)
{
    static const char *const ops[] = {
        "Concat", "ConstantOfShape", "Expand",  "Flatten", "Gather",    "Identity",  "Reshape",
        "Slice",  "Split",           "Squeeze", "Tile",    "Transpose", "Unsqueeze", "Where"};
    for (size_t i = 0; i < sizeof ops / sizeof *ops; i++)
        if (is_op(node, ops[i]))
            return true;
    return false;
}

static bool needs_only_float32(const struct node *node)
{
    const struct attribute *to = find_attribute(node->attributes, "to");
    return is_op(node, "Shape") || is_op(node, "Size") ||
           (is_op(node, "Cast") && to && !eg_type_is_integer(type_of_number(to->proto->i)));
}

/* NOLINTNEXTLINE(misc-no-recursion): compiling has bounded the depth */
eg_status survey_float64(struct survey *survey, const struct body *body)
{
    eg_onnx *onnx = survey->onnx;
    bool is_needed = false;
    for (size_t i = 0; i < body->nodes.count; i++) {
        const struct node *node = body->nodes.items[i];
        for (size_t j = 0; j < node->attributes.count; j++)
            if (node->attributes.items[j].body)
                TRY(survey_float64(survey, node->attributes.items[j].body));
        if (!takes_float64(onnx, node) || needs_only_float32(node))
            continue;
        is_needed |= !only_moves(node);
        for (size_t j = 0; j < node->outputs.count; j++)
            if (node->outputs.items[j] != NO_VALUE)
                onnx->values.items[node->outputs.items[j]].is_float64 = true;
    }
    for (size_t i = 0; i < body->outputs.count; i++)
        is_needed |= is_float64(onnx, body->outputs.items[i]);
    return is_needed ? note_missing(survey, "type %s", name_of_number(ONNX_DOUBLE)) : EG_OK;
}

eg_status round_float64(struct block_pool *pool, struct elements *elements)
{
    const size_t count = eg_shape_count(elements->shape);
    const double *wide = elements->data;
    float *rounded = block_new(pool, count * sizeof *rounded);
    if (!rounded)
        return EG_OUT_OF_MEMORY;
    const float_mode callers = float_mode_enter();
    for (size_t i = 0; i < count; i++)
        rounded[i] = (float)wide[i];
    float_mode_leave(&callers);
    elements->type = EG_FLOAT32;
    elements->data = rounded;
    return EG_OK;
}
