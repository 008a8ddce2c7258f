/* The list of the families of importers. */
#include "onnx/table.h"

#include <equigrad/onnx.h>

#include <string.h>

/* Each is defined by a file of lib/onnx/ops, and ends with a row of zeros. */
extern const struct importer activation_importers[], attention_importers[],
    channel_norm_importers[], constant_importers[], control_importers[], convolution_importers[],
    deform_conv_importers[], einsum_importers[], elementwise_importers[], fourier_importers[],
    gguf_importers[], indexing_importers[], layout_importers[], linear_attention_importers[],
    linear_importers[], logic_importers[], loss_importers[], norm_importers[], packing_importers[],
    padding_importers[], pooling_importers[], quantization_importers[], random_importers[],
    recurrent_importers[], reduction_importers[], resize_importers[], sampling_importers[],
    search_importers[], sequence_importers[], signal_importers[], softmax_importers[];

static const struct importer *const families[] = {
    activation_importers,   attention_importers,
    channel_norm_importers, constant_importers,
    control_importers,      convolution_importers,
    deform_conv_importers,  einsum_importers,
    elementwise_importers,  fourier_importers,
    gguf_importers,         indexing_importers,
    layout_importers,       linear_attention_importers,
    linear_importers,       logic_importers,
    loss_importers,         norm_importers,
    packing_importers,      padding_importers,
    pooling_importers,      quantization_importers,
    random_importers,       recurrent_importers,
    reduction_importers,    resize_importers,
    sampling_importers,     search_importers,
    sequence_importers,     signal_importers,
    softmax_importers,      NULL};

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
