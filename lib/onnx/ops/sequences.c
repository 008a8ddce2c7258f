/* Sequences within a model, as exporters write lists of tensors. A sequence is a list of values on
 * the host, so no element moves until its tensors are joined. */
#include "onnx/builder.h"

static const struct value *sequence_input(struct call *call)
{
    const struct value *value = any_input_value(call, 0);
    if (!value->list)
        (void)refuse(call, "input 0 is not a sequence");
    return has_failed(call) ? NULL : value;
}

static struct value_list *new_list(struct call *call)
{
    struct builder *builder = call->builder;
    struct value_list *list = allocate_zeroed(1, sizeof *list);
    if (!list) {
        (void)succeeded(call, EG_OUT_OF_MEMORY);
        return NULL;
    }
    list->earlier = builder->lists;
    return builder->lists = list;
}

static void append(struct call *call, struct value_list *list, struct value value)
{
    if (list && take_steps(call, 1) && succeeded(call, eg_expr_status(value.expr)))
        (void)succeeded(call, ARRAY_APPEND(&list->values, value));
}

static void append_range(struct call *call, struct value_list *list, const struct value *sequence,
                         size_t first, size_t end)
{
    for (size_t i = first; i < end && !has_failed(call); i++)
        append(call, list, sequence->list->values.items[i]);
}

static eg_expr give_sequence(struct call *call, struct value_list *list)
{
    struct builder *builder = call->builder;
    struct value value =
        plain_value(builder, eg_constant(builder->host, EG_SHAPE(0), 0), EG_FLOAT32);
    value.list = list;
    value.length = list ? list->values.count : 0;
    set_output_value(call, 0, value);
    return (eg_expr){0};
}

/* `end` is the first position that is not allowed. */
static size_t position_in(struct call *call, const struct value *sequence, size_t number,
                          size_t end)
{
    const int64_t length = (int64_t)sequence->length,
                  position = integer_input(call, number, (int64_t)end - 1);
    if (position < -length || position >= (int64_t)end)
        (void)refuse(call, "position %" PRId64 " is out of range for a sequence of %" PRId64,
                     position, length);
    return has_failed(call) ? 0 : (size_t)(position < 0 ? position + length : position);
}

static eg_expr import_construct(struct call *call)
{
    struct value_list *list = new_list(call);
    for (size_t i = 0; i < call->input_count; i++)
        append(call, list, *input_value(call, i));
    return give_sequence(call, list);
}

static eg_expr import_length(struct call *call)
{
    const struct value *sequence = sequence_input(call);
    return eg_constant_integer(call->builder->host, EG_SCALAR, EG_INT64,
                               sequence ? (int64_t)sequence->length : 0);
}

static eg_expr import_at(struct call *call)
{
    const struct value *sequence = sequence_input(call);
    (void)input_type(call, 1);
    const size_t position = sequence ? position_in(call, sequence, 1, sequence->length) : 0;
    if (sequence && !has_failed(call))
        set_output_value(call, 0, sequence->list->values.items[position]);
    return (eg_expr){0};
}

/* A sequence sees only the start of its list, so adding to the end of that needs no copy. */
static eg_expr import_insert(struct call *call)
{
    const struct value *sequence = sequence_input(call);
    if (!sequence)
        return failure(call);
    const size_t position = position_in(call, sequence, 2, sequence->length + 1);
    struct value_list *list = sequence->list;
    if (position < list->values.count)
        append_range(call, list = new_list(call), sequence, 0, position);
    append(call, list, *input_value(call, 1));
    append_range(call, list, sequence, position, sequence->length);
    return give_sequence(call, list);
}

static eg_expr import_erase(struct call *call)
{
    const struct value *sequence = sequence_input(call);
    if (!sequence)
        return failure(call);
    const size_t position = position_in(call, sequence, 1, sequence->length);
    struct value_list *list = new_list(call);
    append_range(call, list, sequence, 0, position);
    append_range(call, list, sequence, position + 1, sequence->length);
    return give_sequence(call, list);
}

static eg_expr import_split(struct call *call)
{
    const struct value *whole = input_value(call, 0);
    const eg_shape shape = input_shape(call, 0);
    const int axis = checked_axis(call, integer_attribute(call, "axis", 0), shape.rank);
    const struct integers sizes = integers_input(call, 1);
    const bool is_listed = has_input(call, 1) && input_shape(call, 1).rank > 0,
               keeps_axis = has_input(call, 1) || integer_attribute(call, "keepdims", 1);
    const int64_t size = shape.sizes[axis], each = sizes.count && !is_listed ? sizes.items[0] : 1;
    if (each < 1)
        return refuse(call, "its parts have a size of %" PRId64, each);

    struct value_list *list = new_list(call);
    int64_t start = 0;
    for (size_t i = 0; (is_listed ? i < sizes.count : start < size) && !has_failed(call); i++) {
        const int64_t left = size - start, length = is_listed     ? sizes.items[i]
                                                    : each < left ? each
                                                                  : left;
        if (length < 0 || length > left)
            return refuse(call, "its parts do not add up to %" PRId64, size);
        const eg_expr part = keeps_axis ? eg_slice(whole->expr, axis, start, start + length, 1)
                                        : slice_at(whole->expr, axis, start);
        append(call, list, plain_value(call->builder, part, whole->type));
        start += length;
    }
    return start == size ? give_sequence(call, list)
                         : refuse(call, "its parts do not add up to %" PRId64, size);
}

static eg_expr import_concat(struct call *call)
{
    const struct value *sequence = sequence_input(call);
    if (!sequence || sequence->length == 0)
        return refuse(call, "its sequence is empty");
    struct value *values = sequence->list->values.items;
    eg_expr *parts = scratch(call, (int64_t)sequence->length, sizeof *parts);
    if (!parts || !take_steps(call, (int64_t)sequence->length))
        return failure(call);
    bool is_folded = true;
    for (size_t i = 0; i < sequence->length; i++)
        is_folded &= values[i].is_constant;
    for (size_t i = 0; i < sequence->length; i++)
        parts[i] = is_folded ? values[i].expr : value_expr(call, &values[i]);
    call->float_type = values->type;
    const bool stacks = integer_attribute(call, "new_axis", 0);
    const int axis =
        checked_axis(call, integer_attribute(call, "axis", 0), rank_of(parts[0]) + stacks);
    return (stacks ? eg_stack : eg_concat)(parts, sequence->length, axis);
}

const struct importer sequence_importers[] = {
    {"ConcatFromSequence", 11, import_concat, "axis new_axis", .flags = NEVER_FOLDED},
    {"SequenceAt", 11, import_at, .fixed_inputs = INPUT(1)},
    {"SequenceConstruct", 11, .import = import_construct},
    {"SequenceEmpty", 11, import_construct, .attributes = "dtype:type"},
    {"SequenceErase", 11, import_erase, .fixed_inputs = INPUT(1)},
    {"SequenceInsert", 11, import_insert, .fixed_inputs = INPUT(2)},
    {"SequenceLength", 11, import_length, .unread_inputs = INPUT(0)},
    {"SplitToSequence", 11, import_split, "axis keepdims", .fixed_inputs = INPUT(1)},
    {0},
};
