/* What the layers share. */
#include "nn/layer.h"

#include "base/decimal.h"
#include "base/text.h"
#include "graph/indices.h"
#include "ops/movement.h"
#include "ops/product.h"

#include <stdlib.h>

eg_status check_weight_fits(const eg_model *model, eg_shape shape)
{
    TRY(shape_check(&shape));
    const eg_status status = buffer_check_size(eg_model_device(model), shape_count(&shape));
    return status == EG_OK ? EG_OK : FAIL_IN(status, "a weight of %s", SHAPE_TEXT(&shape));
}

/* The bound keeps the product of two sizes from overflowing. */
eg_status check_size(const char *name, int64_t size)
{
    if (size < 1 || size > INT32_MAX)
        return FAIL(EG_INVALID_ARGUMENT, "%s is %" PRId64 ", but must be from 1 to %d", name, size,
                    INT32_MAX);
    return EG_OK;
}

eg_status check_probability(const char *name, float probability)
{
    if (!(probability >= 0 && probability <= 1))
        return FAIL(EG_INVALID_ARGUMENT, "%s is %g, but must be from 0 to 1", name, probability);
    return EG_OK;
}

void *add_layer(eg_model *model, const char *name, size_t bytes, int64_t inputs, int64_t outputs)
{
    eg_model *nested = eg_model_nest(model, name);
    struct layer_base *base = nested ? model_allocate(nested, bytes) : NULL;
    if (base)
        *base = (struct layer_base){nested, inputs, outputs};
    return base;
}

/* Loading compares this text with the file's, so its form must not change. */
bool record_option(const struct layer_base *base, const char *name, float value)
{
    char **options = &base->model->parameters.items[0]->layer_options;
    struct text text = {0};
    text_add(&text, "%s%s%s=", *options ? *options : "", *options ? " " : "", name);
    text_add(&text, "%s", float_text(value == 0 ? 0 : value).chars);
    if (!text_result(&text)) {
        free(text.chars.items);
        return model_fail(base->model, EG_OUT_OF_MEMORY);
    }
    free(*options);
    *options = text.chars.items;
    return true;
}

eg_parameter *add_zeros(eg_model *model, const char *name, int64_t width)
{
    return eg_model_add(model, name, EG_SHAPE(width), eg_init_constant(0));
}

eg_status check_operand(const char *name, eg_expr x, eg_expr like)
{
    if (expr_is_live(x) && x.graph_ == like.graph_)
        return EG_OK;
    if (!x.graph_)
        return FAIL(EG_INVALID_ARGUMENT, "%s is a NULL expression: it was never set", name);
    if (!expr_is_live(untagged(x)))
        return FAIL(EG_STALE, "%s is stale: its graph has been cleared, reverted or freed", name);
    if (!expr_is_live(x))
        return FAIL(EG_INVALID_ARGUMENT, "%s holds indices, where numbers are needed", name);
    return FAIL(EG_INVALID_ARGUMENT, "%s belongs to another graph", name);
}

eg_status check_vectors(const char *name, eg_expr x, int64_t width, eg_expr like)
{
    TRY(check_operand(name, x, like));
    const eg_shape *shape = expr_shape(x);
    if (shape->rank == 0 || shape->sizes[shape->rank - 1] != width)
        return FAIL(EG_INVALID_ARGUMENT, "%s has shape %s, but its last axis must be %" PRId64,
                    name, SHAPE_TEXT(shape), width);
    return EG_OK;
}

eg_expr reject_no_layer(const char *call)
{
    return REFUSE("%s: the layer is NULL; if adding it failed, eg_model_status says why", call);
}

eg_expr reject_in(const char *call, const struct layer_base *base, eg_status status)
{
    const char *prefix = base->model->prefix;
    return error_expr(FAIL_IN(status, "%s: \"%.*s\"", call, (int)strlen(prefix) - 1, prefix));
}

eg_expr layer_result(const char *call, const struct layer_base *base, eg_expr result)
{
    return result.graph_ ? result : reject_in(call, base, error_recall(result));
}

eg_expr use_in_graph_of(eg_expr x, eg_parameter *parameter)
{
    return x.graph_ ? eg_use(x.graph_, parameter) : x;
}

eg_expr weighted(eg_parameter *weight, eg_expr x)
{
    return matmul_transposed(x, false, use_in_graph_of(x, weight), true);
}

eg_expr plus_bias(eg_expr x, eg_parameter *bias)
{
    return bias ? eg_add(x, use_in_graph_of(x, bias)) : x;
}

eg_expr block_of(eg_expr x, int64_t number, int64_t width)
{
    return x.graph_ ? slice_of(x, dim_bit(expr_shape(x)->rank), number * width, width, 1) : x;
}

eg_expr eg_layer_apply(const eg_layer *layer, eg_expr x)
{
    static const char call[] = "layer_apply";
    if (expr_is_error(x))
        return REJECT_X(call, x);
    if (!layer)
        return reject_no_layer(call);
    return layer_result(call, &layer->base, layer->apply(layer, x));
}
