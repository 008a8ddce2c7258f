/* Trainers, which are handles of kind T, and gradient sets, of kind G. */
#include "python/core/call.h"

static void free_trainer(void *trainer)
{
    eg_trainer_free(trainer);
}

CALL(new_trainer, "Mi")
{
    eg_trainer *trainer;
    return succeeds(eg_trainer_new(a[0].handle, (eg_method)a[1].i, &trainer))
               ? handle_new('T', trainer, free_trainer, NULL)
               : NULL;
}

CALL(trainer_method, "T")
{
    return PyLong_FromLong(eg_trainer_method(a[0].handle));
}

CALL(trainer_set, "Tid")
{
    return none_or_error(eg_trainer_set(a[0].handle, (eg_setting)a[1].i, a[2].d));
}

CALL(trainer_get, "Ti")
{
    return PyFloat_FromDouble(eg_trainer_get(a[0].handle, (eg_setting)a[1].i));
}

CALL(trainer_set_note, "Ts?s")
{
    return none_or_error(eg_trainer_set_note(a[0].handle, a[1].text, a[2].text));
}

CALL(trainer_set_piecewise, "Tb")
{
    return none_or_error(eg_trainer_set_piecewise(a[0].handle, a[1].b));
}

CALL(trainer_update, "!T?G")
{
    return none_or_error(COMPUTE(a[1].is_given ? eg_trainer_update_from(a[0].handle, a[1].handle)
                                               : eg_trainer_update(a[0].handle)));
}

CALL(trainer_steps, "T")
{
    return PyLong_FromUnsignedLongLong(eg_trainer_steps(a[0].handle));
}

CALL(trainer_norm, "T")
{
    return PyFloat_FromDouble(eg_trainer_norm(a[0].handle));
}

CALL(trainer_restart, "T")
{
    return none_or_error(COMPUTE(eg_trainer_restart(a[0].handle)));
}

CALL(trainer_use_average, "!Tb")
{
    return none_or_error(COMPUTE(eg_trainer_use_average(a[0].handle, a[1].b)));
}

CALL(trainer_uses_average, "T")
{
    return PyBool_FromLong(eg_trainer_uses_average(a[0].handle));
}

static bool has_one_generator(const struct argument *generators)
{
    return !generators->is_given || generators->count == 1 ||
           PyErr_Format(PyExc_ValueError, "a checkpoint holds one generator, but there are %zu",
                        generators->count);
}

CALL(trainer_save, "T?Rw")
{
    return has_one_generator(&a[1])
               ? none_or_error(COMPUTE(eg_trainer_save(a[0].handle, a[1].handle, a[2].text)))
               : NULL;
}

CALL(trainer_load, "!T?Rw")
{
    return has_one_generator(&a[1])
               ? none_or_error(COMPUTE(eg_trainer_load(a[0].handle, a[1].handle, a[2].text)))
               : NULL;
}

/* Another thread could change a buffer of any other type while it is being checked. */
CALL(trainer_load_bytes, "!T?Rr")
{
    if (!PyBytes_Check(a[2].object))
        return PyErr_Format(PyExc_TypeError, "a checkpoint's contents must be bytes");
    return has_one_generator(&a[1]) ? none_or_error(COMPUTE(eg_trainer_load_bytes(
                                          a[0].handle, a[1].handle, a[2].bytes, a[2].count, NULL)))
                                    : NULL;
}

static void free_set(void *set)
{
    eg_gradients_free(set);
}

CALL(new_gradients, "g")
{
    eg_gradients *set;
    return succeeds(eg_gradients_new(a[0].scope->device, &set))
               ? handle_new('G', set, free_set, NULL)
               : NULL;
}

CALL(default_gradients, "g")
{
    return handle_new('G', eg_default_gradients(a[0].scope->device), NULL, NULL);
}

CALL(clear_gradients, "G")
{
    eg_gradients_clear(a[0].handle);
    Py_RETURN_NONE;
}

CALL(clear_gradient, "Gt")
{
    return none_or_error(eg_parameter_clear_gradient(a[1].parameter, a[0].handle));
}

CALL(clear_trainer_gradients, "GT")
{
    const eg_model *model = eg_trainer_model(a[1].handle);
    for (size_t i = 0; i < eg_model_parameter_count(model); i++)
        if (!succeeds(eg_parameter_clear_gradient(eg_model_parameter(model, i), a[0].handle)))
            return NULL;
    Py_RETURN_NONE;
}

CALL(merge_gradients, "GG")
{
    return none_or_error(COMPUTE(eg_gradients_merge(a[0].handle, a[1].handle)));
}

CALL(gradient_form, "Gt")
{
    return PyLong_FromLong(eg_gradients_form(a[0].handle, a[1].parameter));
}

static PyObject *gradient_result(struct call *call, eg_expr x)
{
    scope_note_memory(call->scope, eg_count_of(x) * sizeof(float));
    return op_result(call, x);
}

CALL(use_gradient, "gGt")
{
    return gradient_result(call, eg_use_gradient(call->scope->graph, a[1].handle, a[2].parameter));
}

/* Gives the entries and their rows. */
CALL(use_gradient_rows, "gGt")
{
    eg_expr numbers;
    PyObject *rows = gradient_result(
        call, eg_use_gradient_rows(call->scope->graph, a[1].handle, a[2].parameter, &numbers));
    PyObject *entries = rows ? op_result(call, eg_cast(numbers, EG_INT64)) : NULL;
    PyObject *result = entries ? PyTuple_Pack(2, entries, rows) : NULL;
    Py_XDECREF(rows);
    Py_XDECREF(entries);
    return result;
}

CALL(assign_gradient, "gGtf")
{
    scope_note_pass(call->scope);
    scope_note_memory(call->scope, eg_count_of(a[3].x) * sizeof(float));
    return none_or_error(COMPUTE(eg_gradients_assign(a[1].handle, a[2].parameter, a[3].x)));
}

/* Keeps the GIL, so that the entries cannot change once they have been checked. */
CALL(add_gradient_rows, "Gtrr")
{
    if ((uintptr_t)a[2].bytes % sizeof(int32_t) || (uintptr_t)a[3].bytes % sizeof(float))
        return PyErr_Format(PyExc_ValueError, "add_gradient_rows: the arrays are not aligned");
    return none_or_error(eg_gradients_add_rows(a[0].handle, a[1].parameter, a[2].bytes,
                                               a[2].count / sizeof(int32_t), a[3].bytes,
                                               a[3].count / sizeof(float)));
}
