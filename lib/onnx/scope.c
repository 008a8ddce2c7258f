/* Names and their values. The names are in trees, where no choice of them is slow. */
#include "onnx/scope.h"

#include <search.h>

struct binding {
    const char *name;
    value_id id;
};

eg_status scope_add_value(eg_onnx *onnx, const struct scope *scope, const char *name, value_id *id)
{
    *id = (value_id)onnx->values.count;
    TRY(model_charge(onnx, sizeof(struct definition)));
    return ARRAY_APPEND(&onnx->values, (struct definition){name, scope->body, .same_as = *id});
}

eg_status scope_bind(eg_onnx *onnx, struct scope *scope, const char *name, value_id id)
{
    struct binding *binding;
    TRY(model_charge(onnx, strlen(name)));
    TRY(model_allocate(onnx, 1, sizeof *binding, &binding));
    *binding = (struct binding){name, id};
    struct binding **found = tsearch(binding, &scope->names, compare_names);
    if (!found)
        return FAIL(EG_OUT_OF_MEMORY, "out of host memory");
    return *found == binding ? EG_OK : FAIL(EG_BAD_FILE, "%s is defined twice", QUOTED(name));
}

eg_status scope_declare(eg_onnx *onnx, struct scope *scope, const char *name, value_id *id)
{
    *id = NO_VALUE;
    if (!*name)
        return EG_OK;
    TRY(scope_add_value(onnx, scope, name, id));
    return scope_bind(onnx, scope, name, *id);
}

static const struct binding *find_binding(void *const *names, const char *name)
{
    struct binding **found = tfind(&name, names, compare_names);
    return found ? *found : NULL;
}

value_id find_value(void *const *names, const char *name)
{
    const struct binding *binding = find_binding(names, name);
    return binding ? binding->id : NO_VALUE;
}

eg_status scope_resolve(eg_onnx *onnx, const struct scope *scope, const char *name, value_id *id)
{
    *id = NO_VALUE;
    if (!*name)
        return EG_OK;
    TRY(model_charge(onnx, strlen(name)));
    for (const struct scope *holder = scope; holder; holder = holder->outer) {
        const struct binding *binding = find_binding(&holder->names, name);
        if (!binding)
            continue;
        *id = binding->id;
        return holder == scope ? EG_OK : ARRAY_APPEND(&holder->current->captures, *id);
    }
    return FAIL(EG_BAD_FILE, "%s is not defined", QUOTED(name));
}

void scope_close(struct scope *scope)
{
    tdestroy(scope->names, keep_entry);
}
