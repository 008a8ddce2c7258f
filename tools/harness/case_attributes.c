/* Reading a call's attributes, by their table. */
#include "base/message.h"
#include "case_values.h"
#include "index_views.h"

#include <string.h>

static bool read_axis(struct reader *reader, const json_t *json, int *axis)
{
    int64_t number = EG_BATCH_AXIS;
    if (!is_word(json, "batch") && !to_integer(json, -INT_MAX, INT_MAX, &number))
        return REFUSE("an \"axis\" must be given, as a whole number or \"batch\"");
    *axis = (int)number;
    return true;
}

/* A single value counts as a list of one. */
static size_t length_of(const json_t *json)
{
    return json_is_array(json) ? json_array_size(json) : 1;
}

static const json_t *entry_of(const json_t *json, size_t index)
{
    return json_is_array(json) ? json_array_get(json, index) : json;
}

static bool read_axes(struct reader *reader, const json_t *json, const char *name, eg_axes *axes)
{
    if (!json || length_of(json) > EG_MAX_RANK + 1)
        return REFUSE("\"%s\" must be a list of up to %d axes", name, EG_MAX_RANK + 1);
    for (axes->count = 0; (size_t)axes->count < length_of(json); axes->count++)
        if (!read_axis(reader, entry_of(json, (size_t)axes->count), &axes->list[axes->count]))
            return false;
    return true;
}

static bool to_integers(const json_t *json, size_t count, int64_t *integers)
{
    bool is_valid = !json_is_array(json) || json_array_size(json) == count;
    for (size_t i = 0; i < count && is_valid; i++)
        is_valid = to_integer(entry_of(json, i), -0x1p53, 0x1p53, &integers[i]);
    return is_valid;
}

/* The shape that `count` indices get when a case gives them as a flat list. */
static eg_shape shape_of_list(enum attribute_id id, const struct step *call, eg_shape x,
                              size_t count)
{
    if (id == WITH_INDEX_LIST)
        return EG_SHAPE(count);
    int axis = op_takes(call->op, AXIS) ? call->attributes.axis : -1;
    if (id == WITH_INDEX_PER_LINE &&
        (axis == EG_BATCH_AXIS || (axis >= -x.rank && axis < x.rank))) {
        eg_shape lines = eg_batched(shape_without(x, axis), 1);
        size_t per_item = eg_shape_count(lines);
        if (per_item == 0 ? count == 0 : count % per_item == 0)
            return eg_batched(lines, per_item ? (int64_t)(count / per_item) : 1);
    }
    return eg_batched(EG_SCALAR, (int64_t)count);
}

/* Reads indices that are given as one number, a list, or a list for each item of a batch. */
static bool read_listed_indices(struct reader *reader, const json_t *json, enum attribute_id id,
                                struct step *call, eg_shape x)
{
    struct tensor *indices = &call->attributes.indices;
    bool is_nested = json_is_array(json_array_get(json, 0));
    size_t lists = is_nested ? json_array_size(json) : 1;
    size_t length = length_of(is_nested ? json_array_get(json, 0) : json);
    eg_shape shape = json_is_array(json) ? shape_of_list(id, call, x, length) : EG_SCALAR;
    if (is_nested)
        shape = eg_batched(shape.batch == 1 ? shape : EG_SHAPE(length), (int64_t)lists);
    tensor_resize(indices, shape);
    for (size_t i = 0; i < indices->count; i++) {
        const json_t *list = is_nested ? json_array_get(json, i / length) : json;
        if (length_of(list) != length || !to_number(entry_of(list, i % length), &indices->data[i]))
            return REFUSE(
                "\"indices\" must be given, as a number, a list, lists of one length, or a tensor");
    }
    return true;
}

static bool read_indices(struct reader *reader, json_t *json, enum attribute_id id,
                         struct step *call, eg_shape x)
{
    struct tensor *indices = &call->attributes.indices;
    if (!(json_is_object(json) ? read_tensor(reader, json, "\"indices\"", indices)
                               : read_listed_indices(reader, json, id, call, x)))
        return false;
    for (size_t i = 0; i < indices->count; i++) {
        double index = indices->data[i];
        if (!(index >= INT32_MIN && index <= INT32_MAX) || index != (int32_t)index)
            return REFUSE("element %zu of \"indices\" must be a whole number of 32 bits", i);
    }
    return true;
}

static bool read_index_views(struct reader *reader, const json_t *json, struct attributes *with)
{
    return !json || to_integer(json, 0, ALL_INDEX_VIEWS, &with->index_views) ||
           REFUSE("\"%s\" must be a whole number from 0 to %d", INDEX_VIEWS_KEY, ALL_INDEX_VIEWS);
}

static bool read_choice(struct reader *reader, json_t *json, const struct attribute *attribute,
                        unsigned *choice)
{
    const unsigned count = count_choices(attribute);
    struct message listed = {""};
    for (*choice = 0; *choice < count; ++*choice) {
        if (is_word(json, attribute->choices[*choice]))
            return true;
        message_add(&listed, "%s\"%s\"",
                    *choice == 0          ? ""
                    : *choice + 1 < count ? ", "
                                          : " or ",
                    attribute->choices[*choice]);
    }
    *choice = 0;
    return REFUSE("\"%s\" must be %s", attribute->name, listed.text);
}

static bool read_attribute(struct reader *reader, json_t *json, enum attribute_id id,
                           struct step *call, eg_shape first)
{
    const struct attribute *attribute = &attribute_table[id];
    const char *name = attribute->name;
    struct attributes *with = &call->attributes;
    void *field = attribute_field(id, with);
    double number;
    switch (attribute->kind) {
    case NUMBER:
        if (!to_number(json, &number))
            return REFUSE("\"attrs\" must give the number \"%s\"", name);
        *(float *)field = (float)number;
        return true;
    case INTEGER:
        return to_integer(json, -0x1p53, 0x1p53, field) ||
               REFUSE("\"attrs\" must give the whole number \"%s\"", name);
    case PAIR:
        return to_integers(json, 2, field) ||
               REFUSE("\"attrs\" must give \"%s\", as one whole number or a list of two", name);
    case CHOICE:
        return read_choice(reader, json, attribute, field);
    case AXIS:
        return read_axis(reader, json, &with->axis);
    case AXES:
        return read_axes(reader, json, name, &with->axes);
    case SIZES:
        with->shape.rank = (int)length_of(json);
        return (length_of(json) <= EG_MAX_RANK &&
                to_integers(json, length_of(json), with->shape.sizes)) ||
               REFUSE("\"attrs\" must give \"%s\", as a list of up to %d sizes", name, EG_MAX_RANK);
    default:
        return read_indices(reader, json, id, call, first);
    }
}

bool read_attributes(struct reader *reader, json_t *json, struct step *call, eg_shape first)
{
    const struct op_record *op = call->op;
    char keys[128] = " ";
    for (const enum attribute_id *id = op->attributes; *id; id++)
        if (op_reads(op, *id, call->arity))
            (void)snprintf(strchr(keys, '\0'), sizeof keys - strlen(keys), "%s ",
                           attribute_table[*id].name);
    if (op_takes(op, INDICES))
        (void)snprintf(strchr(keys, '\0'), sizeof keys - strlen(keys), "%s ", INDEX_VIEWS_KEY);
    bool is_valid =
        (!json || has_only(reader, json, "\"attrs\"", keys)) &&
        read_index_views(reader, json_object_get(json, INDEX_VIEWS_KEY), &call->attributes);

    for (const enum attribute_id *id = op->attributes; *id && is_valid; id++) {
        const struct attribute *attribute = &attribute_table[*id];
        json_t *value = json_incref(json_object_get(json, attribute->name));
        if (!value && attribute->fallback)
            value = json_loads(attribute->fallback, JSON_DECODE_ANY, NULL);
        is_valid =
            !op_reads(op, *id, call->arity) || read_attribute(reader, value, *id, call, first);
        json_decref(value);
    }
    return is_valid;
}
