/* Listing a model's functions, and finding the one that a node calls. */
#include "onnx/functions.h"

#include <additions.pb-c.h>

#include <stdlib.h>

const char *plain_domain(const char *domain)
{
    return !domain || strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

int64_t find_opset(Onnx__OperatorSetIdProto *const *imports, size_t count, const char *domain)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(plain_domain(imports[i]->domain), domain) == 0)
            return imports[i]->version;
    return 0;
}

void sort_attributes(struct attributes attributes)
{
    qsort(attributes.items, attributes.count, sizeof *attributes.items, compare_names);
}

const struct attribute *search_attributes(struct attributes attributes, const char *name)
{
    return attributes.count == 0 ? NULL
                                 : bsearch(&name, attributes.items, attributes.count,
                                           sizeof *attributes.items, compare_names);
}

static int compare_without_overload(const void *a, const void *b)
{
    const struct function *first = a, *second = b;
    const int order = strcmp(first->domain, second->domain);
    return order ? order : strcmp(first->name, second->name);
}

static int compare_functions(const void *a, const void *b)
{
    const struct function *first = a, *second = b;
    const int order = compare_without_overload(a, b);
    return order ? order : strcmp(first->overload, second->overload);
}

static eg_status describe(eg_onnx *onnx, struct block_pool *pool, const Onnx__FunctionProto *proto,
                          struct function *function)
{
    Additions__Function *more;
    TRY(ARRAY_MAKE_ROOM(&onnx->messages));
    TRY(parse_again(&proto->base, &additions__function__descriptor, pool, &more));
    onnx->messages.items[onnx->messages.count++] = more;
    *function = (struct function){plain_domain(proto->domain), text_of(proto->name),
                                  text_of(more->overload), proto,
                                  .defaults.count = more->n_attribute_proto};
    struct attributes *defaults = &function->defaults;
    TRY(model_allocate(onnx, defaults->count, sizeof *defaults->items, &defaults->items));
    for (size_t i = 0; i < defaults->count; i++)
        defaults->items[i] = (struct attribute){text_of(more->attribute_proto[i]->name),
                                                .proto = more->attribute_proto[i]};
    sort_attributes(*defaults);
    return EG_OK;
}

eg_status functions_list(eg_onnx *onnx, struct block_pool *pool, struct functions *functions)
{
    functions->count = onnx->proto->n_functions;
    TRY(model_allocate(onnx, functions->count, sizeof *functions->items, &functions->items));
    for (size_t i = 0; i < functions->count; i++)
        TRY(describe(onnx, pool, onnx->proto->functions[i], &functions->items[i]));
    qsort(functions->items, functions->count, sizeof *functions->items, compare_functions);
    for (size_t i = 1; i < functions->count; i++)
        if (compare_functions(&functions->items[i - 1], &functions->items[i]) == 0)
            return FAIL(EG_BAD_FILE, "function %s is defined twice",
                        QUOTED(functions->items[i].name));
    return EG_OK;
}

eg_status functions_find(eg_onnx *onnx, struct block_pool *pool, struct functions functions,
                         const Onnx__NodeProto *node, const struct function **function)
{
    struct function key = {plain_domain(node->domain), .name = text_of(node->op_type)};
    *function = NULL;
    TRY(model_charge(onnx, strlen(key.domain) + strlen(key.name)));
    if (!bsearch(&key, functions.items, functions.count, sizeof key, compare_without_overload))
        return EG_OK;
    Additions__Node *more;
    TRY(model_charge(onnx, protobuf_c_message_get_packed_size(&node->base)));
    TRY(parse_again(&node->base, &additions__node__descriptor, pool, &more));
    key.overload = text_of(more->overload);
    *function = bsearch(&key, functions.items, functions.count, sizeof key, compare_functions);
    message_free(more);
    return EG_OK;
}
