/* Checks, before each replay, that the variables which a function read still hold the same objects.
 * equigrad/_watch.py finds them. */
#include "python/core/call.h"

/* The next two give 1 for yes, 0 for no, or -1 with an exception. */

static int has_items(PyObject *container, PyObject *items)
{
    if (PyList_Check(container)) {
        bool is_same = Py_SIZE(container) == Py_SIZE(items);
        for (Py_ssize_t i = 0; is_same && i < Py_SIZE(items); i++)
            is_same = PyList_GetItem(container, i) == PyTuple_GetItem(items, i);
        return is_same;
    }
    bool is_same = PyDict_Check(container) && 2 * PyDict_Size(container) == Py_SIZE(items);
    PyObject *key, *value;
    for (Py_ssize_t i = 0, place = 0; is_same && PyDict_Next(container, &place, &key, &value);
         i += 2)
        is_same = key == PyTuple_GetItem(items, i) && value == PyTuple_GetItem(items, i + 1);
    return is_same;
}

static int holds(PyObject *owner, PyObject *name, PyObject *value, PyObject *missing)
{
    if (name == Py_None && PyDict_Check(owner) && PyLong_CheckExact(value))
        return PyDict_Size(owner) == PyLong_AsSsize_t(value) ? 1 : PyErr_Occurred() ? -1 : 0;
    if (name == Py_None)
        return PyTuple_CheckExact(value) && has_items(owner, value);
    PyObject *found = PyDict_CheckExact(owner) ? Py_XNewRef(PyDict_GetItemWithError(owner, name))
                                               : PyObject_GetAttr(owner, name);
    Py_XDECREF(found);
    if (!found && PyErr_Occurred()) {
        if (!PyErr_ExceptionMatches(PyExc_AttributeError) &&
            !PyErr_ExceptionMatches(PyExc_ValueError)) /* an empty cell's */
            return -1;
        PyErr_Clear();
    }
    return (found ? found : missing) == value;
}

/* Takes a flat tuple of triples, and the value that stands for none. A triple is a dict, a key and
 * its value; an object, an attribute and its value; a list or a dict, None and all that it held; or
 * a dict, None and its size. Gives the number of the first that no longer holds, or -1. */
CALL(find_change, "yy")
{
    PyObject *triples = a[0].object;
    if (!PyTuple_CheckExact(triples))
        return PyErr_Format(PyExc_TypeError, "find_change takes a tuple");
    for (Py_ssize_t i = 0; i + 2 < Py_SIZE(triples); i += 3) {
        const int is_same = holds(PyTuple_GetItem(triples, i), PyTuple_GetItem(triples, i + 1),
                                  PyTuple_GetItem(triples, i + 2), a[1].object);
        if (is_same <= 0)
            return is_same < 0 ? NULL : PyLong_FromSsize_t(i / 3);
    }
    return PyLong_FromLong(-1);
}
