/* Opening devices, and entering and ending temporary scopes. */
#include "python/core/call.h"

/* Devices stay open. */
CALL(open_device, "y?s")
{
    if (!PyType_Check(a[0].object) || a[0].object == (PyObject *)scope_type ||
        !PyType_IsSubtype((PyTypeObject *)a[0].object, scope_type))
        return PyErr_Format(PyExc_TypeError, "%R is no class of devices", a[0].object);
    eg_device *device;
    if (!succeeds(COMPUTE(eg_device_open(a[1].text, &device))))
        return NULL;
    return scope_adopt((PyTypeObject *)a[0].object, device);
}

CALL(collect, "g")
{
    return lock_is_nested() || scope_collect(a[0].scope) ? Py_NewRef(Py_None) : NULL;
}

CALL(count_nodes, "g")
{
    return PyLong_FromSize_t(eg_graph_size(a[0].scope->graph));
}

static void free_graph(void *graph)
{
    eg_graph_free(graph);
}

/* A temporary scope with a graph of its own. */
CALL(new_scope, "g")
{
    eg_graph *graph;
    if (!succeeds(eg_graph_new(a[0].scope->device, &graph)))
        return NULL;
    PyObject *owner = handle_new(0, graph, free_graph, NULL);
    struct scope *scope = owner ? temporary_scope(a[0].scope, graph, owner) : NULL;
    Py_XDECREF(owner);
    return (PyObject *)scope;
}

static struct scope *as_temporary(PyObject *object)
{
    if (Py_TYPE(object) == scope_type && ((struct scope *)object)->captured)
        return (struct scope *)object;
    return (void *)PyErr_Format(PyExc_TypeError, "%R is no temporary scope", object);
}

/* Sends this thread's ops to a temporary scope, or to none, and gives the one before. */
CALL(swap_scope, "?y")
{
    if (a[0].is_given && !as_temporary(a[0].object))
        return NULL;
    PyObject *before = modes.temporary ? (PyObject *)modes.temporary : Py_NewRef(Py_None);
    modes.temporary = a[0].is_given ? (struct scope *)Py_NewRef(a[0].object) : NULL;
    if (before != Py_None && !modes.temporary)
        PyDict_Clear(((struct scope *)before)->captured);
    return before;
}

CALL(current_scope, "")
{
    return Py_NewRef(modes.temporary ? (PyObject *)modes.temporary : Py_None);
}

/* Lets go of a temporary scope's graph, which a rule's tensors would otherwise keep for ever. */
CALL(end_scope, "y")
{
    struct scope *scope = as_temporary(a[0].object);
    if (!scope)
        return NULL;
    if (scope->calls > 0)
        return PyErr_Format(PyExc_RuntimeError, "the scope is in use");
    end_tensors(&scope->tensors[NEW]);
    scope->graph = NULL;
    scope->recording = NULL;
    Py_CLEAR(scope->owner);
    Py_RETURN_NONE;
}
