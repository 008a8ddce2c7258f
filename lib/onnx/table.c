/* The list of the families of importers. */
#include "onnx/table.h"

#include <equigrad/onnx.h>

#include <string.h>

static const struct importer *const families[] = {
    activation_importers,
    constant_importers,
    control_importers,
    convolution_importers,
    deform_conv_importers,
    elementwise_importers,
    layout_importers,
    linear_importers,
    logic_importers,
    sequence_importers,
    attention_importers,
    linear_attention_importers,
    norm_importers,
    softmax_importers,
    einsum_importers,
    fourier_importers,
    indexing_importers,
    loss_importers,
    random_importers,
    recurrent_importers,
    reduction_importers,
    search_importers,
    signal_importers,
    channel_norm_importers,
    padding_importers,
    pooling_importers,
    resize_importers,
    sampling_importers,
    gguf_importers,
    packing_importers,
    quantization_importers,
    NULL,
};

const struct importer *find_importer(const char *name)
{
    for (const struct importer *const *family = families; *family; family++)
        for (const struct importer *row = *family; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

void eg_onnx_list_ops(void (*visit)(const eg_onnx_op *op, void *context), void *context)
{
    for (const struct importer *const *family = families; visit && *family; family++)
        for (const struct importer *row = *family; row->name; row++)
            visit(&(eg_onnx_op){row->name, row->since, NEWEST_OPSET,
                                row->attributes ? row->attributes : ""},
                  context);
}
