/* Random tensors and dropout. The draws are Equigrad's own, so they are the same on every backend,
 * and differ from those of other runtimes. */
#include "onnx/positions.h"

enum { NORMAL, UNIFORM };

static eg_expr draw(struct call *call, eg_shape shape, eg_type default_type)
{
    call->float_type = type_attribute(call, "dtype", default_type);
    if (eg_type_is_integer(call->float_type))
        return refuse(call, "the result's type must be one of floating point");
    if (call->importer->variant == NORMAL)
        return eg_random_normal(call->graph, shape, float_attribute(call, "mean", 0),
                                float_attribute(call, "scale", 1), call_random(call));
    return eg_random_uniform(call->graph, shape, float_attribute(call, "low", 0),
                             float_attribute(call, "high", 1), call_random(call));
}

static eg_expr draw_of_shape(struct call *call)
{
    return draw(call, checked_shape(call, integers_attribute(call, "shape")), EG_FLOAT32);
}

static eg_expr draw_like(struct call *call)
{
    return draw(call, input_shape(call, 0), input_type(call, 0));
}

/* The uniform numbers are never 0 or 1, so probabilities of 0 and 1 are certain. */
static eg_expr bernoulli(struct call *call)
{
    const eg_type type = type_attribute(call, "dtype", input_type(call, 0));
    eg_expr draws = eg_random_uniform(call->graph, input_shape(call, 0), 0, 1, call_random(call));
    eg_expr hits = eg_less(draws, input(call, 0));
    if (eg_type_is_integer(type))
        return eg_cast(hits, type);
    call->float_type = type;
    return hits;
}

static eg_expr multinomial(struct call *call)
{
    const eg_shape shape = input_shape(call, 0);
    const int64_t samples = integer_attribute(call, "sample_size", 1);
    const eg_type type = type_attribute(call, "dtype", EG_INT32);
    if (shape.rank != 2 || samples < 0 || (type != EG_INT32 && type != EG_INT64))
        return refuse(call, "the input must be a matrix, sample_size not negative, and dtype int32 "
                            "or int64");
    eg_expr logits = broadcast_item(with_new_axis(call, input(call, 0), 1),
                                    EG_SHAPE(shape.sizes[0], samples, shape.sizes[1]));
    return eg_cast(eg_sample(logits, 1, 0, 1, call_random(call), 1), type);
}

static eg_expr dropout(struct call *call)
{
    eg_expr x = input(call, 0);
    const float ratio = integer_input(call, 2, 0) ? float_input(call, 1, 0.5F) : 0;
    if (!(ratio >= 0 && ratio < 1))
        return refuse(call, "the ratio is %g, but must be at least 0 and below 1", (double)ratio);
    const eg_shape shape = input_shape(call, 0);
    if (ratio == 0) {
        if (wants_output(call, 1))
            set_output(call, 1,
                       call->opset < 10 ? eg_constant(call->graph, shape, 1)
                                        : eg_constant_integer(call->graph, shape, EG_BOOL, 1));
        return x;
    }
    eg_expr is_kept =
        eg_const_sub(1, eg_random_bernoulli(call->graph, shape, ratio, 1, call_random(call)));
    set_output(call, 1, eg_cast(is_kept, EG_BOOL));
    return eg_where(is_kept, eg_div_const(x, 1 - ratio), scalar_like(x, 0));
}

const struct importer random_importers[] = {
    {"RandomNormal", 1, draw_of_shape, "dtype:type mean scale seed shape", NEVER_FOLDED,
     .variant = NORMAL},
    {"RandomUniform", 1, draw_of_shape, "dtype:type high low seed shape", NEVER_FOLDED,
     .variant = UNIFORM},
    {"RandomNormalLike", 1, draw_like, "dtype:type mean scale seed", NEVER_FOLDED,
     .unread_inputs = INPUT(0), .variant = NORMAL},
    {"RandomUniformLike", 1, draw_like, "dtype:type high low seed", NEVER_FOLDED,
     .unread_inputs = INPUT(0), .variant = UNIFORM},
    {"Bernoulli", 15, bernoulli, "dtype:type seed", .flags = NEVER_FOLDED},
    {"Multinomial", 7, multinomial, "dtype:type sample_size seed", .flags = NEVER_FOLDED},
    {"Dropout", 7, dropout, "ratio seed", NEVER_FOLDED, .fixed_inputs = INPUT(1)},
    {0},
};
