/* The checks of equigrad.testing. */
#include "python/core/call.h"
#include "python/core/recording.h"

/* Reads a tolerance and a seed. */
static eg_check_options options_of(const struct argument *a)
{
    return (eg_check_options){sizeof(eg_check_options), .tolerance = a[0].d, .seed = a[1].u};
}

struct builder {
    struct scope *home, *scope;
    PyObject *function;
};

/* Calls function(scope). The check holds no expression yet, so the lock is given up meanwhile: the
 * function may then do all that it could elsewhere, as assign a running mean or wait for a thread.
 * An exception stays set, and the check raises it. */
static eg_expr build_model(eg_graph *graph, void *context)
{
    struct builder *builder = context;
    const PyGILState_STATE state = PyGILState_Ensure();
    eg_expr y = {0};
    if ((builder->scope = temporary_scope(builder->home, graph, NULL))) {
        lock_leave();
        PyObject *result = PyObject_CallFunctionObjArgs(builder->function, builder->scope, NULL);
        lock_enter();
        if (result && !is_tensor(result))
            PyErr_SetString(PyExc_TypeError, "the checked function gave no Tensor");
        else if (result && !tensor_operand((struct tensor *)result, builder->scope, &y))
            y = (eg_expr){0};
        Py_XDECREF(result);
    }
    PyGILState_Release(state);
    return y;
}

CALL(check_model, "gydu?sb")
{
    struct builder builder = {a[0].scope, NULL, a[1].object};
    eg_check_options options = options_of(&a[2]);
    options.backends = a[4].text;
    options.exact = a[5].b;
    const eg_status status =
        COMPUTE(eg_check_model(a[0].scope->device, build_model, &builder, &options));
    if (builder.scope) { /* whose graph has been freed */
        end_tensors(&builder.scope->tensors[NEW]);
        builder.scope->graph = NULL;
    }
    PyObject *result = none_or_error(status);
    Py_XDECREF((PyObject *)builder.scope);
    return result;
}

CALL(check_gradients, "xdu")
{
    const eg_check_options options = options_of(&a[1]);
    return none_or_error(COMPUTE(eg_check_gradients(a[0].x, &options)));
}

/* Takes the other device as an object, since `g` would send the call there. */
CALL(check_device, "myb")
{
    const eg_check_options options = {sizeof options, .exact = a[2].b};
    if (!PyObject_TypeCheck(a[1].object, scope_type))
        return PyErr_Format(PyExc_TypeError, "%R is no Device", a[1].object);
    eg_device *other = ((struct scope *)a[1].object)->device;
    return none_or_error(COMPUTE(eg_check_device(a[0].xs, a[0].count, other, &options)));
}

/* Whether a path takes y's gradient to x. Where none does, eg_vjp gives a fill of zeros. */
CALL(gradient_reaches, "xx")
{
    const eg_expr gradient = eg_vjp(a[0].x, a[1].x, a[0].x);
    if (!succeeds(eg_expr_status(gradient)))
        return NULL;
    const char *text = eg_expr_text(gradient), fill[] = "fill(";
    return text ? PyBool_FromLong(strncmp(text, fill, strlen(fill)) != 0) : PyErr_NoMemory();
}

CALL(has_parameters_behind, "v")
{
    const struct tensor *y = (struct tensor *)a[0].object;
    return PyBool_FromLong(lineage_in(y, y->scope) == FROM_PARAMETERS);
}

/* The fields of this thread's latest report, in order. Its strings are bytes. */
CALL(last_report, "")
{
    const eg_report *report = eg_last_report();
#define COUNT(field) (Py_ssize_t) report->field
    return Py_BuildValue("inyyynddddynnnnnnnnn", (int)report->finding, COUNT(node), report->op,
                         report->gradient_of, report->device, COUNT(element), report->input,
                         report->got, report->want, report->ulp, report->variable,
                         COUNT(variable_element), COUNT(elements_checked),
                         COUNT(elements_unresolved), COUNT(rules_checked), COUNT(rules_trusted),
                         COUNT(inputs_skipped), COUNT(devices_compared), COUNT(nodes_compared),
                         COUNT(devices_inexact));
#undef COUNT
}
