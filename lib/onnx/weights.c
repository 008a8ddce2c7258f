/* Deciding what each of a file's tensors becomes, and moving it there and back. */
#include "onnx/weights.h"

#include "base/utf8.h"
#include "onnx/float64.h"
#include "onnx/panels.h"
#include "onnx/scope.h"
#include "onnx/types.h"

#include <equigrad/check.h>
#include <equigrad/stored.h>

#include <stdlib.h>

enum {
    /* A larger constant stays on the model's device, and nothing that reads it is folded. */
    MAX_HOST_ELEMENTS = 1 << 14,
    MAX_MASK_ELEMENTS = 1 << 24,
    MAX_NAME_BYTES = 900,
    MAX_DOTS = 30
};

/* Exporters fold masks into initializers. Most hide by adding -10,000 or less, and Swin's hold only
 * 0 and -100. */
static eg_status read_if_mask(eg_expr x, bool *is_mask)
{
    const eg_expr largest = eg_max(eg_abs(x), EG_ALL_AXES);
    const eg_expr gaps = eg_minimum(eg_abs(x), eg_abs(eg_add(x, largest)));
    float size, gap = 1;
    TRY(eg_read(largest, &size, 1));
    if (size >= 100)
        TRY(eg_read(eg_max(gaps, EG_ALL_AXES), &gap, 1));
    *is_mask = !(size < 1e4F) || gap == 0;
    return EG_OK;
}

static eg_status find_if_mask(eg_device *host, struct elements elements, bool *is_mask)
{
    eg_tensor *tensor;
    eg_graph *graph = NULL;
    TRY(tensor_over(host, elements, NULL, &tensor));
    eg_status status = eg_graph_new(host, &graph);
    if (status == EG_OK)
        status = eg_graph_watch(graph, 0);
    if (status == EG_OK)
        status = read_if_mask(eg_use_tensor(graph, tensor), is_mask);
    eg_graph_free(graph);
    eg_tensor_free(tensor);
    return status;
}

/* The file does not say which initializers were trained, so their uses decide. */
static eg_status decide_if_trained(const eg_onnx *onnx, const struct weight *weight,
                                   struct elements elements, bool *is_trained)
{
    const size_t count = eg_shape_count(elements.shape);
    *is_trained = weight->is_initializer && weight->is_used && !weight->is_fixed &&
                  !eg_type_is_integer(elements.type) && elements.shape.rank > 0 &&
                  count > (weight->is_weight ? 0U : 1U);
    if (!*is_trained || weight->is_weight || count > MAX_MASK_ELEMENTS)
        return EG_OK;
    bool is_mask = false;
    TRY(find_if_mask(onnx->host, elements, &is_mask));
    *is_trained = !is_mask;
    return EG_OK;
}

/* A parameter's name is pieces with dots between, and ONNX's may be any bytes. */
static void make_name(const char *given, char name[MAX_NAME_BYTES + 8])
{
    size_t length = 0;
    for (int dots = 0; *given && length < MAX_NAME_BYTES;) {
        const char *start = given;
        const struct utf8_char next = utf8_next(&given);
        const bool separates = next.code == '.' || next.code == '/';
        if (separates && (length == 0 || name[length - 1] == '.'))
            continue;
        if (separates)
            name[length++] = dots++ < MAX_DOTS ? '.' : '_';
        else if (!next.is_valid || is_control_character(next.code))
            name[length++] = '_';
        else
            length = (size_t)((char *)mempcpy(name + length, start, next.width) - name);
    }
    name[length - (length > 0 && name[length - 1] == '.')] = '\0';
    if (strcmp(name, "__metadata__") == 0)
        name[0] = '\0';
}

static eg_status make_parameter(eg_onnx *onnx, struct weight *weight)
{
    char name[MAX_NAME_BYTES + 8];
    make_name(text_of(weight->proto->name), name);
    weight->parameter = eg_model_add_tensor(onnx->parameters, name, weight->tensor);
    eg_tensor_free(weight->tensor);
    weight->tensor = NULL;
    /* A few models do learn their frequencies, so the caller may undo this. */
    if (weight->parameter && weight->is_in_angle)
        eg_parameter_freeze(weight->parameter, true);
    return eg_model_status(onnx->parameters);
}

static eg_status prepare(const eg_onnx *onnx, struct weight *weight, struct elements *elements,
                         bool *is_trained)
{
    TRY(decide_if_trained(onnx, weight, *elements, is_trained));
    weight->is_on_host = !*is_trained && eg_shape_count(elements->shape) <= MAX_HOST_ELEMENTS;
    if (weight->is_on_host)
        weight->order = EG_NO_AXES;
    weight->is_in_panels &= can_be_in_panels(elements->shape, weight->order);
    if (weight->is_in_panels) {
        elements->shape = split_for_panels(elements->shape, weight->order);
        return elements_transpose(onnx->host, elements, order_of_panels(weight->order));
    }
    return weight->order.count ? elements_transpose(onnx->host, elements, weight->order) : EG_OK;
}

static eg_status load_weight(eg_onnx *onnx, struct weight *weight, struct external_files *files,
                             struct block_pool *pool)
{
    struct elements elements;
    TRY(tensor_take(weight->proto, files, pool, &elements));
    if (elements.type == EG_FLOAT64) {
        weight->unrounded = elements.data;
        weight->is_fixed = true;
        TRY(round_float64(pool, &elements));
    }
    bool is_trained;
    const eg_status status = prepare(onnx, weight, &elements, &is_trained);
    if (status != EG_OK) {
        block_free(elements.data);
        return status;
    }
    eg_device *device = weight->is_on_host ? onnx->host : eg_model_device(onnx->parameters);
    TRY(tensor_over(device, elements, block_free, &weight->tensor));
    return is_trained ? make_parameter(onnx, weight) : EG_OK;
}

eg_status weights_load(eg_onnx *onnx, const char *path, struct block_pool *pool)
{
    struct external_files files = {.model_path = path};
    eg_status status = EG_OK;
    for (size_t i = 0; i < onnx->weights.count && status == EG_OK; i++) {
        struct weight *weight = onnx->weights.items[i];
        if ((status = load_weight(onnx, weight, &files, pool)) != EG_OK)
            error_add_context("tensor %s", QUOTED(text_of(weight->proto->name)));
    }
    external_close(&files);
    return status;
}

static eg_status read_as_stored(const struct weight *weight, struct elements *elements)
{
    eg_tensor *tensor = eg_tensor_retain(weight->tensor);
    if (weight->parameter)
        TRY(eg_tensor_of_parameter(weight->parameter, &tensor));
    elements->shape = eg_tensor_shape(tensor);
    const size_t count = eg_shape_count(elements->shape);
    elements->data = allocate_zeroed(count, element_bytes(elements->type));
    const eg_status status =
        elements->data ? eg_tensor_read_typed(tensor, elements->type, elements->data, count)
                       : EG_OUT_OF_MEMORY;
    eg_tensor_free(tensor);
    return status;
}

static eg_status read_unrounded(const struct weight *weight, struct elements *elements)
{
    elements->shape = eg_tensor_shape(weight->tensor);
    const size_t bytes = eg_type_bytes(elements->type, elements->shape);
    if (!(elements->data = allocate_zeroed(bytes, 1)))
        return EG_OUT_OF_MEMORY;
    copy_items(elements->data, weight->unrounded, bytes);
    return EG_OK;
}

eg_status weight_read(const eg_onnx *onnx, const struct weight *weight, struct elements *elements)
{
    *elements = (struct elements){.type = type_in_file(weight->proto)};
    if (elements->type == EG_FLOAT64)
        return read_unrounded(weight, elements);
    eg_status status = read_as_stored(weight, elements);
    if (status == EG_OK && weight->order.count)
        status = elements_transpose(
            onnx->host, elements,
            inverse_order(weight->is_in_panels ? order_of_panels(weight->order) : weight->order));
    if (status != EG_OK)
        free(elements->data);
    return status;
}

eg_parameter *eg_onnx_parameter(const eg_onnx *onnx, const char *name)
{
    const value_id id = onnx && name ? find_value(&onnx->names, name) : NO_VALUE;
    if (id == NO_VALUE)
        return NULL;
    const struct weight *weight = onnx->values.items[onnx->values.items[id].same_as].weight;
    return weight ? weight->parameter : NULL;
}
