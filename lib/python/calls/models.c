/* Parameters, and the models that own or list them, which are handles of kind M. */
#include "python/calls/models.h"

static struct {
    uint64_t seed, position;
} next;

CALL(seed_parameters, "u")
{
    next.seed = a[0].u;
    next.position = 0;
    Py_RETURN_NONE;
}

/* The kinds are in the order of nn/init.py. The library refuses any other. */
eg_init init_of(const struct argument *a)
{
    const float first = (float)a[1].d, second = (float)a[2].d;
    const eg_init kinds[] = {eg_init_glorot(first),
                             eg_init_normal(first, second),
                             eg_init_uniform(first, second),
                             eg_init_constant(first),
                             eg_init_identity(),
                             eg_init_orthogonal(first),
                             eg_init_file(a[3].text)};
    return (size_t)a[0].i < sizeof kinds / sizeof *kinds ? kinds[a[0].i] : (eg_init){0};
}

static void free_model(void *model)
{
    eg_model_free(model);
}

PyObject *model_handle(eg_model *model)
{
    return handle_new('M', model, free_model, NULL);
}

void note_new_weights(struct scope *home, const eg_model *model)
{
    for (size_t i = 0, count = eg_model_parameter_count(model); i < count; i++)
        scope_note_memory(home, eg_shape_count(eg_parameter_shape(eg_model_parameter(model, i))) *
                                    sizeof(float));
}

eg_model *model_begin(const struct argument *a)
{
    eg_model *model;
    if (!succeeds(eg_model_new(a[0].scope->device, next.seed, &model)))
        return NULL;
    eg_model_set_position(model, next.position);
    return model;
}

static PyObject *model_or_error(eg_model *model, eg_status status)
{
    if (succeeds(status))
        return model_handle(model);
    eg_model_free(model);
    return NULL;
}

PyObject *model_end(const struct argument *a, eg_model *model, eg_status status)
{
    note_new_weights(a[0].scope, model);
    if (status == EG_OK && a[1].b)
        next.position += eg_model_parameter_count(model);
    return model_or_error(model, status);
}

static eg_status add_parameter(eg_model *model, eg_shape shape, bool is_table, eg_init init)
{
    if (is_table)
        eg_model_add_table(model, "table", shape.sizes[0],
                           eg_shape_from(shape.rank - 1, shape.sizes + 1), init);
    else
        eg_model_add(model, "parameter", shape, init);
    return eg_model_status(model);
}

CALL(new_parameter, NEW_MODEL "hb" INIT)
{
    if (a[3].b && a[2].shape.rank < 1)
        return PyErr_Format(PyExc_ValueError, "a table needs an axis for its entries");
    eg_model *model = model_begin(a);
    return model ? model_end(a, model,
                             COMPUTE(add_parameter(model, a[2].shape, a[3].b, init_of(&a[4]))))
                 : NULL;
}

static eg_status add_value(eg_model *model, eg_expr x)
{
    eg_tensor *value;
    const eg_status status = eg_tensor_of(x, &value);
    if (status != EG_OK)
        return status;
    eg_model_add_tensor(model, "parameter", value);
    eg_tensor_free(value);
    return eg_model_status(model);
}

CALL(new_parameter_of, NEW_MODEL "v")
{
    scope_note_pass(call->scope);
    eg_model *model = model_begin(a);
    return model ? model_end(a, model, COMPUTE(add_value(model, a[2].x))) : NULL;
}

/* A model that lists parameters under names. It takes a tuple of those, in turns. */
CALL(list_parameters, "gy")
{
    if (!PyTuple_Check(a[1].object) || Py_SIZE(a[1].object) % 2)
        return PyErr_Format(PyExc_TypeError, "a tuple of names and parameters is needed");
    eg_model *model;
    if (!succeeds(eg_model_new(a[0].scope->device, 0, &model)))
        return NULL;
    for (Py_ssize_t i = 0; i < Py_SIZE(a[1].object); i += 2) {
        struct argument name, parameter;
        if (!call_convert(call, 's', PyTuple_GetItem(a[1].object, i), &name) ||
            !call_convert(call, 't', PyTuple_GetItem(a[1].object, i + 1), &parameter)) {
            eg_model_free(model);
            return NULL;
        }
        eg_model_share(model, name.text, parameter.parameter);
    }
    return model_or_error(model, eg_model_status(model));
}

/* The model of a model's handle, or of a layer's. */
static eg_model *model_of(PyObject *object)
{
    const struct handle *handle = (struct handle *)object;
    const bool is_layer =
        Py_TYPE(object) == handle_type && handle->kind && strchr("LNEA", handle->kind);
    return handle_pointer(is_layer ? handle->owner : object, 'M');
}

/* The names that the model's parameters were made under. */
CALL(parameter_names, "y")
{
    const eg_model *model = model_of(a[0].object);
    PyObject *names = model ? PyTuple_New((Py_ssize_t)eg_model_parameter_count(model)) : NULL;
    for (Py_ssize_t i = 0; names && i < Py_SIZE(names); i++) {
        PyObject *name =
            PyUnicode_FromString(eg_parameter_name(eg_model_parameter(model, (size_t)i)));
        if (!name || PyTuple_SetItem(names, i, name) < 0)
            Py_CLEAR(names);
    }
    return names;
}

/* A new instance of the class, for the parameter of this number. */
CALL(parameter_at, "yyn")
{
    const eg_model *model = model_of(a[1].object);
    eg_parameter *parameter = eg_model_parameter(model, (size_t)a[2].n);
    if (!parameter)
        return model ? PyErr_Format(PyExc_IndexError, "there is no parameter %R", a[2].object)
                     : NULL;
    struct scope *home = scope_of_device(eg_model_device(model));
    return home ? tensor_of_parameter(a[0].object, home, parameter, a[1].object) : NULL;
}

/* Each of the two objects becomes the other's parameter, so a move keeps a parameter's identity. */
CALL(swap_parameters, "!tt")
{
    struct tensor *first = (struct tensor *)a[0].object, *second = (struct tensor *)a[1].object;
    const struct tensor old = *first;
    first->scope = second->scope;
    first->parameter = second->parameter;
    first->owner = second->owner;
    second->scope = old.scope;
    second->parameter = old.parameter;
    second->owner = old.owner;
    Py_RETURN_NONE;
}

CALL(model_hash, "M")
{
    uint64_t hash;
    return succeeds(COMPUTE(eg_model_hash(a[0].handle, &hash))) ? PyLong_FromUnsignedLongLong(hash)
                                                                : NULL;
}

CALL(is_table, "t")
{
    return PyBool_FromLong(eg_parameter_is_table(a[0].parameter));
}

CALL(is_frozen, "t")
{
    return PyBool_FromLong(eg_parameter_is_frozen(a[0].parameter));
}

CALL(freeze, "tb")
{
    eg_parameter_freeze(a[0].parameter, a[1].b);
    Py_RETURN_NONE;
}

CALL(parameter_version, "t")
{
    return PyLong_FromUnsignedLongLong(eg_parameter_version(a[0].parameter));
}

PyObject *value_result(struct call *call, eg_tensor *value)
{
    const eg_expr x = eg_use_tensor(call->scope->graph, value);
    const eg_type type = eg_tensor_type(value);
    eg_tensor_free(value);
    scope_note_memory(call->scope, eg_count_of(x) * sizeof(float));
    return typed_result(call, x, type);
}

/* The current version, as an input that shares its memory. */
CALL(parameter_value, "gt")
{
    eg_tensor *value;
    if (!succeeds(eg_tensor_of_parameter(a[1].parameter, &value)))
        return NULL;
    return value_result(call, value);
}

CALL(assign, "!gtf")
{
    scope_note_pass(call->scope);
    scope_note_memory(call->scope, eg_count_of(a[2].x) * sizeof(float));
    return none_or_error(COMPUTE(eg_parameter_assign(a[1].parameter, a[2].x)));
}

CALL(write_entry, "!tnr")
{
    if ((uintptr_t)a[2].bytes % sizeof(float))
        return PyErr_Format(PyExc_ValueError, "write_entry: the values are not aligned");
    return none_or_error(COMPUTE(
        eg_parameter_write_entry(a[0].parameter, a[1].n, a[2].bytes, a[2].count / sizeof(float))));
}

CALL(convert_parameter, "!ti")
{
    return none_or_error(COMPUTE(eg_parameter_convert(a[0].parameter, (eg_type)a[1].i)));
}
