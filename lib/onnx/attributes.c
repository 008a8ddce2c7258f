/* A node's attributes. */
#include "onnx/attribute_list.h"
#include "onnx/builder.h"
#include "onnx/types.h"

#define FIND(call, name, KIND) \
    find(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##KIND, #KIND)

static const Onnx__AttributeProto *find(struct call *call, const char *name,
                                        Onnx__AttributeProto__AttributeType kind,
                                        const char *kind_name)
{
    const struct attribute *found = find_attribute(call->node->attributes, name);
    if (found && found->proto->type != kind)
        (void)refuse(call, "attribute %s must be of type %s", name, kind_name);
    return found && found->proto->type == kind ? found->proto : NULL;
}

bool has_attribute(const struct call *call, const char *name)
{
    return find_attribute(call->node->attributes, name);
}

int64_t integer_attribute(struct call *call, const char *name, int64_t otherwise)
{
    const Onnx__AttributeProto *found = FIND(call, name, INT);
    return found ? found->i : otherwise;
}

float float_attribute(struct call *call, const char *name, float otherwise)
{
    const Onnx__AttributeProto *found = FIND(call, name, FLOAT);
    return found ? found->f : otherwise;
}

const char *string_attribute(struct call *call, const char *name, const char *otherwise)
{
    const Onnx__AttributeProto *found = FIND(call, name, STRING);
    char *text = found ? scratch(call, (int64_t)found->s.len + 1, 1) : NULL;
    if (!text)
        return otherwise;
    copy_items(text, found->s.data, found->s.len);
    return text;
}

eg_type type_attribute(struct call *call, const char *name, eg_type otherwise)
{
    const eg_type type = type_of_number(integer_attribute(call, name, 0));
    return type == EG_NO_TYPE ? otherwise : type;
}

struct integers integers_attribute(struct call *call, const char *name)
{
    const Onnx__AttributeProto *found = FIND(call, name, INTS);
    return found ? (struct integers){found->ints, found->n_ints} : (struct integers){0};
}

struct floats floats_attribute(struct call *call, const char *name)
{
    const Onnx__AttributeProto *found = FIND(call, name, FLOATS);
    return found ? (struct floats){found->floats, found->n_floats} : (struct floats){0};
}

eg_expr tensor_attribute(struct call *call, const char *name)
{
    const struct attribute *found = find_attribute(call->node->attributes, name);
    if (!found || found->tensor == NO_VALUE)
        return refuse(call, "attribute %s must be a tensor", name);
    struct value *value = value_at(call->builder, found->tensor);
    if (!eg_type_is_integer(value->type))
        call->float_type = value->type;
    return value_expr(call, value);
}

/* Loading has refused any other string. */
static int place_of(const struct call *call, const char *name, ProtobufCBinaryData text)
{
    return find_choice(find_listed(call->importer, name), text.data, text.len);
}

int choice_attribute(struct call *call, const char *name)
{
    const Onnx__AttributeProto *found = FIND(call, name, STRING);
    return found ? place_of(call, name, found->s) : 0;
}

struct integers choices_attribute(struct call *call, const char *name)
{
    const Onnx__AttributeProto *found = FIND(call, name, STRINGS);
    int64_t *places = found ? scratch(call, (int64_t)found->n_strings, sizeof *places) : NULL;
    if (!places)
        return (struct integers){0};
    for (size_t i = 0; i < found->n_strings; i++)
        places[i] = place_of(call, name, found->strings[i]);
    return (struct integers){places, found->n_strings};
}

struct integers integers_either(struct call *call, const char *name, size_t number)
{
    return has_attribute(call, name) ? integers_attribute(call, name)
                                     : integers_input(call, number);
}
