/* Applying a model: checking its inputs, running its main graph, and giving out its outputs. */
#include "onnx/apply.h"

#include "base/options.h"
#include "onnx/builder.h"
#include "onnx/scope.h"
#include "onnx/types.h"

#include <equigrad/check.h>
#include <equigrad/stored.h>

#include <stdlib.h>

static eg_status check_shape(const Onnx__TensorShapeProto *declared, eg_shape shape)
{
    if (!declared)
        return EG_OK;
    bool fits = declared->n_dim == (size_t)shape.rank;
    struct message wanted = {""};
    for (size_t axis = 0; axis < declared->n_dim; axis++) {
        const int64_t size = declared_size(declared, axis);
        fits = fits && (size < 0 || size == shape.sizes[axis]);
        if (size < 0)
            message_add(&wanted, "%s?", axis ? "," : "");
        else
            message_add(&wanted, "%s%" PRId64, axis ? "," : "", size);
    }
    return fits ? EG_OK
                : FAIL(EG_INVALID_ARGUMENT, "it has shape %s, but the model takes {%s}",
                       eg_shape_text(shape).chars, wanted.text);
}

static eg_status match_type(eg_type type, eg_expr *x)
{
    const eg_type given = eg_type_of(*x);
    if (type == EG_INT64 && is_integer(*x) && given != EG_UINT64 && given != EG_BOOL)
        return eg_expr_status(*x = eg_cast(*x, type));
    if (type == EG_NO_TYPE || (is_integer(*x) ? given == type : !eg_type_is_integer(type)))
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT, "it has type %s, but the model takes %s", eg_type_name(given),
                eg_type_name(type));
}

/* The main graph's inputs are its first values. */
static eg_status set_input(struct builder *builder, value_id id, eg_expr x)
{
    const struct body *main = builder->onnx->main;
    if (id >= main->inputs.count)
        return FAIL(EG_INVALID_ARGUMENT, "the model has none of that name");
    if (builder->values[id].is_set)
        return FAIL(EG_INVALID_ARGUMENT, "it is given twice");
    TRY(eg_expr_status(x));
    if (eg_graph_of(x) != builder->graph)
        return FAIL(EG_INVALID_ARGUMENT, "it is in another graph");
    const Onnx__TypeProto__Tensor *declared = declared_tensor(main->proto->input[id]);
    const eg_type type = type_of_number(declared ? declared->elem_type : 0);
    TRY(check_shape(declared ? declared->shape : NULL, eg_shape_of(x)));
    TRY(match_type(type, &x));
    builder->values[id] = plain_value(builder, x, type == EG_NO_TYPE ? EG_FLOAT32 : type);
    return EG_OK;
}

static eg_status set_inputs(struct builder *builder, const struct application *application)
{
    const eg_onnx *onnx = builder->onnx;
    for (size_t i = 0; i < application->input_count; i++) {
        const char *name = text_of(application->inputs[i].name);
        const eg_status status =
            set_input(builder, find_value(&onnx->names, name), application->inputs[i].expr);
        if (status != EG_OK)
            return FAIL_IN(status, "input %s", QUOTED(name));
    }
    for (value_id id = 0; id < onnx->main->inputs.count; id++)
        if (!builder->values[id].is_set && !onnx->values.items[id].weight)
            return FAIL(EG_INVALID_ARGUMENT, "input %s is missing",
                        QUOTED(onnx->values.items[id].name));
    return EG_OK;
}

/* A 16-bit model is computed in float32, and only its outputs are rounded. */
static eg_status get_output(struct builder *builder, eg_onnx_expr *output)
{
    const eg_onnx *onnx = builder->onnx;
    const value_id id = find_value(&onnx->names, text_of(output->name));
    if (id == NO_VALUE)
        return FAIL(EG_INVALID_ARGUMENT, "the model has no output %s",
                    QUOTED(text_of(output->name)));
    struct value *value = value_at(builder, onnx->values.items[id].same_as);
    output->expr = value_expr(&(struct call){builder->graph, .builder = builder}, value);
    if (value->type == EG_FLOAT16 || value->type == EG_BFLOAT16)
        output->expr = eg_convert(eg_convert(output->expr, value->type), EG_FLOAT32);
    return builder->status == EG_OK ? eg_expr_status(output->expr) : builder->status;
}

static eg_status build(struct builder *builder, const struct application *application)
{
    const eg_onnx *onnx = builder->onnx;
    if (!(builder->values = allocate_zeroed(onnx->values.count + 1, sizeof *builder->values)))
        return EG_OUT_OF_MEMORY;
    TRY(eg_graph_new(onnx->host, &builder->host));
    TRY(eg_graph_set_autobatch(builder->host, EG_AUTOBATCH_OFF));
    TRY(eg_graph_watch(builder->host, 0));
    TRY(set_inputs(builder, application));
    if (!run_body(builder, onnx->main))
        return builder->status;
    for (size_t i = 0; i < application->output_count; i++)
        TRY(get_output(builder, &application->outputs[i]));
    return EG_OK;
}

static void explain_failure(const struct builder *builder)
{
    const struct node *node = builder->culprit;
    eg_set_last_error("%s", builder->cause.text);
    if (node)
        error_add_context("node %" PRIu32 " (%s%s%s)", node->number, node->importer->name,
                          *node->name ? " " : "", *node->name ? QUOTED(node->name) : "");
}

eg_status apply_model(const eg_onnx *onnx, eg_graph *graph, struct application *application)
{
    struct builder builder = {onnx, graph, .options = application->options};
    const eg_status status = build(&builder, application);
    application->has_read_data = builder.reads > 0;
    eg_graph_free(builder.host);
    free(builder.values);
    free(builder.pending.items);
    for (struct value_list *earlier; builder.lists; builder.lists = earlier) {
        earlier = builder.lists->earlier;
        free(builder.lists->values.items);
        free(builder.lists);
    }
    if (builder.status != EG_OK)
        explain_failure(&builder);
    for (size_t i = 0; status != EG_OK && i < application->output_count; i++)
        application->outputs[i].expr = (eg_expr){0};
    return status;
}

eg_status eg_onnx_apply(const eg_onnx *onnx, eg_graph *graph, const eg_onnx_expr *inputs,
                        size_t input_count, eg_onnx_expr *outputs, size_t output_count,
                        const eg_onnx_options *options)
{
    struct application application = {inputs, input_count, outputs, .output_count = output_count};
    eg_status status = model_check(onnx);
    if (status == EG_OK && (!graph || (input_count && !inputs) || (output_count && !outputs)))
        status = FAIL(EG_INVALID_ARGUMENT, "graph, inputs or outputs is NULL");
    if (status == EG_OK)
        status = READ_OPTIONS(options, &application.options, context);
    if (status == EG_OK)
        status = apply_model(onnx, graph, &application);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "onnx_apply");
}
