/* Holding each node to its importer's row, so that all that we lack is known at loading. */
#include "onnx/survey.h"

#include "onnx/attribute_list.h"
#include "onnx/table.h"
#include "onnx/types.h"

#include <search.h>
#include <stdlib.h>

struct listing {
    const char *name;
    size_t number; /* in the model's list */
    const struct importer *importer;
};

static struct listing *find_listing(void *const *tree, const char *name)
{
    struct listing **found = tfind(&name, tree, compare_names);
    return found ? *found : NULL;
}

static eg_status add_listing(eg_onnx *onnx, void **tree, const char *name, struct listing **entry)
{
    TRY(model_allocate(onnx, 1, sizeof **entry, entry));
    TRY(model_copy_text(onnx, name, &(*entry)->name));
    return tsearch(*entry, tree, compare_names) ? EG_OK
                                                : FAIL(EG_OUT_OF_MEMORY, "out of host memory");
}

eg_status note_missing(struct survey *survey, const char *format, ...)
{
    struct message phrase;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    if (find_listing(&survey->missing, phrase.text))
        return EG_OK;
    struct listing *entry;
    TRY(add_listing(survey->onnx, &survey->missing, phrase.text, &entry));
    return ARRAY_APPEND(&survey->onnx->missing, entry->name);
}

/* 0 stands for a type that is left open. */
static eg_status survey_number(struct survey *survey, int64_t number)
{
    return number == 0 || type_of_number(number) != EG_NO_TYPE
               ? EG_OK
               : note_missing(survey, "type %s", name_of_number(number));
}

static eg_status survey_rank(struct survey *survey, size_t rank)
{
    return rank <= EG_MAX_RANK ? EG_OK
                               : note_missing(survey, "tensors of over %d axes", EG_MAX_RANK);
}

eg_status survey_type(struct survey *survey, const Onnx__TypeProto *type, bool is_of_subgraph)
{
    if (is_of_subgraph && type && type->value_case == ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE)
        type = type->sequence_type->elem_type;
    if (!type || type->value_case == ONNX__TYPE_PROTO__VALUE__NOT_SET)
        return EG_OK;
    if (type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        return note_missing(survey, "type %s", name_of_type(type));
    TRY(survey_number(survey, type->tensor_type->elem_type));
    return survey_rank(survey, type->tensor_type->shape ? type->tensor_type->shape->n_dim : 0);
}

eg_status survey_tensor(struct survey *survey, const Onnx__TensorProto *tensor)
{
    if (tensor->data_type != ONNX_DOUBLE)
        TRY(survey_number(survey, tensor->data_type));
    return survey_rank(survey, tensor->n_dims);
}

static eg_status survey_choice(struct survey *survey, const struct importer *importer,
                               const char *name, const char *choices, ProtobufCBinaryData value)
{
    return find_choice(choices, value.data, value.len) >= 0
               ? EG_OK
               : note_missing(survey, "%s with %s=%s", importer->name, name,
                              quote((const char *)value.data, value.len).chars);
}

static bool is_of_kind(const char *rest, const char *kind)
{
    return strncmp(rest, kind, strlen(kind)) == 0;
}

static eg_status survey_attribute(struct survey *survey, const struct importer *importer,
                                  const struct attribute *attribute)
{
    const Onnx__AttributeProto *proto = attribute->proto;
    const char *rest = find_listed(importer, attribute->name);
    if (!rest)
        return note_missing(survey, "%s with attribute %s", importer->name,
                            QUOTED(attribute->name));
    if (is_of_kind(rest, ":type"))
        return survey_number(survey, proto->i);
    if (is_of_kind(rest, ":axes") && proto->n_ints > MOST_WINDOW_AXES)
        return note_missing(survey, "%s along more than %d axes", importer->name, MOST_WINDOW_AXES);
    if (*rest != '=')
        return EG_OK;
    if (proto->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT) {
        char digits[24];
        const size_t length = (size_t)snprintf(digits, sizeof digits, "%" PRId64, proto->i);
        return survey_choice(survey, importer, attribute->name, rest,
                             (ProtobufCBinaryData){length, (uint8_t *)digits});
    }
    if (proto->type == ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING)
        return survey_choice(survey, importer, attribute->name, rest, proto->s);
    TRY(model_charge(survey->onnx, proto->n_strings * sizeof *proto->strings));
    for (size_t i = 0; i < proto->n_strings; i++)
        TRY(survey_choice(survey, importer, attribute->name, rest, proto->strings[i]));
    return EG_OK;
}

static eg_status count_op(struct survey *survey, const char *op, struct listing **entry)
{
    eg_onnx *onnx = survey->onnx;
    if (!(*entry = find_listing(&survey->ops, op))) {
        TRY(add_listing(onnx, &survey->ops, op, entry));
        (*entry)->number = onnx->op_counts.count;
        (*entry)->importer = find_importer(op);
        TRY(ARRAY_APPEND(&onnx->op_counts, (eg_onnx_op_count){(*entry)->name, 0}));
    }
    onnx->op_counts.items[(*entry)->number].nodes++;
    onnx->summary.nodes++;
    return EG_OK;
}

eg_status survey_node(struct survey *survey, const char *op, int64_t opset, struct node *node)
{
    struct listing *entry;
    TRY(count_op(survey, op, &entry));
    const struct importer *importer = entry->importer;
    if (!importer)
        return note_missing(survey, "op %s", QUOTED(op));
    if (opset <= 0)
        return FAIL(EG_BAD_FILE, "no opset is imported for %s", op);
    if (opset > NEWEST_OPSET)
        return note_missing(survey, "opset %" PRId64 " (the newest is %d)", opset, NEWEST_OPSET);
    if (opset < importer->since && !strchr(op, '.'))
        return note_missing(survey, "%s in opset %" PRId64 " (the oldest is %d)", op, opset,
                            importer->since);
    node->importer = importer;
    node->opset = (int)opset;
    for (size_t i = 0; i < node->attributes.count; i++)
        TRY(survey_attribute(survey, importer, &node->attributes.items[i]));
    return EG_OK;
}

void survey_close(struct survey *survey)
{
    eg_onnx *onnx = survey->onnx;
    if (onnx->op_counts.count > 0)
        qsort(onnx->op_counts.items, onnx->op_counts.count, sizeof(eg_onnx_op_count),
              compare_names);
    if (onnx->missing.count > 0)
        qsort(onnx->missing.items, onnx->missing.count, sizeof(const char *), compare_names);
    tdestroy(survey->ops, keep_entry);
    tdestroy(survey->missing, keep_entry);
}

eg_status require_nothing_missing(const eg_onnx *onnx)
{
    enum { ROOM = 700 }; /* the path comes before the list */
    if (onnx->missing.count == 0)
        return EG_OK;
    struct message list = {""};
    size_t listed = 0;
    for (; listed < onnx->missing.count; listed++) {
        const char *phrase = onnx->missing.items[listed];
        if (listed > 0 && strlen(list.text) + strlen(phrase) > ROOM)
            break;
        message_add(&list, "%s%s", listed ? ", " : "", phrase);
    }
    if (listed < onnx->missing.count)
        message_add(&list, ", and %zu more that `equigrad inspect` lists",
                    onnx->missing.count - listed);
    return FAIL(EG_UNAVAILABLE, "it needs what Equigrad lacks: %s", list.text);
}
