/* A model's public description. */
#include "onnx/describe.h"

#include "onnx/tensor_data.h"
#include "onnx/types.h"

static eg_status describe_port(eg_onnx *onnx, const Onnx__ValueInfoProto *info, eg_onnx_port *port)
{
    const Onnx__TypeProto__Tensor *tensor = declared_tensor(info);
    *port = (eg_onnx_port){text_of(info->name), type_of_number(tensor ? tensor->elem_type : 0),
                           name_of_type(info->type), .rank = -1};
    if (!tensor || !tensor->shape)
        return EG_OK;
    const size_t rank = tensor->shape->n_dim;
    int64_t *sizes;
    const char **names;
    TRY(model_allocate(onnx, rank, sizeof *sizes, &sizes));
    TRY(model_allocate(onnx, rank, sizeof *names, &names));
    for (size_t axis = 0; axis < rank; axis++) {
        const Onnx__TensorShapeProto__Dimension *size = tensor->shape->dim[axis];
        sizes[axis] = declared_size(tensor->shape, axis);
        names[axis] = size->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM
                          ? text_of(size->dim_param)
                          : "";
    }
    port->rank = (int)rank;
    port->sizes = sizes;
    port->size_names = names;
    return EG_OK;
}

static eg_status describe_ports(eg_onnx *onnx, const Onnx__GraphProto *graph)
{
    eg_onnx_summary *summary = &onnx->summary;
    TRY(model_allocate(onnx, graph->n_input, sizeof *onnx->inputs, &onnx->inputs));
    TRY(model_allocate(onnx, graph->n_output, sizeof *onnx->outputs, &onnx->outputs));
    for (size_t i = 0; i < graph->n_input; i++)
        if (!onnx->values.items[onnx->main->inputs.items[i]].weight)
            TRY(describe_port(onnx, graph->input[i], &onnx->inputs[summary->inputs++]));
    eg_onnx_port *optional = onnx->inputs + summary->inputs;
    for (size_t i = 0; i < graph->n_input; i++)
        if (onnx->values.items[onnx->main->inputs.items[i]].weight)
            TRY(describe_port(onnx, graph->input[i], &optional[summary->optional_inputs++]));
    for (size_t i = 0; i < graph->n_output; i++)
        TRY(describe_port(onnx, graph->output[i], &onnx->outputs[summary->outputs++]));
    return EG_OK;
}

static void count_initializers(eg_onnx *onnx)
{
    for (size_t i = 0; i < onnx->weights.count; i++) {
        const struct weight *weight = onnx->weights.items[i];
        eg_shape shape;
        if (!weight->is_initializer || tensor_shape(weight->proto, &shape) != EG_OK)
            continue;
        const eg_type type = type_in_file(weight->proto);
        onnx->summary.initializer_elements += eg_shape_count(shape);
        onnx->summary.initializer_bytes += type == EG_NO_TYPE
                                               ? weight->proto->raw_data.len
                                               : eg_shape_count(shape) * element_bytes(type);
    }
}

eg_status describe_model(eg_onnx *onnx)
{
    const Onnx__ModelProto *proto = onnx->proto;
    eg_onnx_summary *summary = &onnx->summary;
    summary->name = text_of(proto->graph->name);
    summary->producer = text_of(proto->producer_name);
    summary->producer_version = text_of(proto->producer_version);
    summary->ir_version = proto->ir_version;
    summary->domain = text_of(proto->domain);
    summary->description = text_of(proto->doc_string);
    summary->graph_description = text_of(proto->graph->doc_string);
    summary->version = proto->has_model_version ? proto->model_version : -1;
    count_initializers(onnx);
    TRY(model_allocate(onnx, proto->n_metadata_props, sizeof *onnx->notes, &onnx->notes));
    for (size_t i = 0; i < proto->n_metadata_props; i++)
        onnx->notes[i] = (eg_file_note){text_of(proto->metadata_props[i]->key),
                                        text_of(proto->metadata_props[i]->value)};
    return describe_ports(onnx, proto->graph);
}

const eg_onnx_summary *eg_onnx_summarize(const eg_onnx *onnx)
{
    return onnx ? &onnx->summary : NULL;
}

const eg_onnx_port *eg_onnx_input_at(const eg_onnx *onnx, size_t number)
{
    return onnx && number < onnx->summary.inputs ? &onnx->inputs[number] : NULL;
}

const eg_onnx_port *eg_onnx_optional_input_at(const eg_onnx *onnx, size_t number)
{
    return onnx && number < onnx->summary.optional_inputs
               ? &onnx->inputs[onnx->summary.inputs + number]
               : NULL;
}

const eg_onnx_port *eg_onnx_output_at(const eg_onnx *onnx, size_t number)
{
    return onnx && number < onnx->summary.outputs ? &onnx->outputs[number] : NULL;
}

const eg_file_note *eg_onnx_note_at(const eg_onnx *onnx, size_t number)
{
    return onnx && number < onnx->proto->n_metadata_props ? &onnx->notes[number] : NULL;
}

const eg_onnx_op_count *eg_onnx_op_count_at(const eg_onnx *onnx, size_t number)
{
    return onnx && number < onnx->op_counts.count ? &onnx->op_counts.items[number] : NULL;
}

const char *eg_onnx_missing_at(const eg_onnx *onnx, size_t number)
{
    return onnx && number < onnx->missing.count ? onnx->missing.items[number] : NULL;
}
