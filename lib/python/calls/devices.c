/* Describing and setting up devices. */
#include "python/core/call.h"

CALL(device_name, "g")
{
    const char *name = eg_device_name(a[0].scope->device);
    return PyUnicode_DecodeUTF8(name, (Py_ssize_t)strlen(name), "replace");
}

CALL(device_wait, "g")
{
    return none_or_error(COMPUTE(eg_device_wait(a[0].scope->device)));
}

CALL(device_trim, "g")
{
    eg_device_trim(a[0].scope->device);
    Py_RETURN_NONE;
}

CALL(device_counter, "gi")
{
    return PyLong_FromUnsignedLongLong(eg_device_counter(a[0].scope->device, (eg_counter)a[1].i));
}

CALL(device_blas, "g")
{
    return PyLong_FromLong(eg_device_blas(a[0].scope->device));
}

/* The products that wait to be computed were asked for under the old choice. */
CALL(device_set_blas, "!gi")
{
    return none_or_error(eg_device_set_blas(a[0].scope->device, (eg_blas)a[1].i));
}

CALL(device_autobatch, "g")
{
    return PyLong_FromLong(eg_graph_autobatch(a[0].scope->graph));
}

CALL(device_set_autobatch, "gi")
{
    return none_or_error(eg_graph_set_autobatch(a[0].scope->graph, (eg_autobatch)a[1].i));
}

CALL(device_watch, "gi")
{
    return none_or_error(eg_graph_watch(a[0].scope->graph, (unsigned)a[1].i));
}

static void list_device(const eg_device_info *info, void *list)
{
    PyObject *row =
        PyErr_Occurred() ? NULL : Py_BuildValue("yyy", info->spec, info->name, info->problem);
    if (row)
        (void)PyList_Append(list, row);
    Py_XDECREF(row);
}

CALL(list_devices, "")
{
    PyObject *list = PyList_New(0);
    if (list && !succeeds(eg_device_list(list_device, list)))
        Py_CLEAR(list);
    return list;
}
