/* The package's hooks, each thread's modes, and raising the library's errors. */
#include "python/core/objects.h"

struct hooks hooks;
_Thread_local struct modes modes;
_Thread_local bool was_interrupted;

PyObject *raise_status(eg_status status)
{
    if (PyErr_Occurred())
        return NULL;
    const char *text = eg_last_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
    PyObject *error = status == EG_INTERRUPTED
                          ? PyObject_CallNoArgs(PyExc_InterruptedError)
                          : PyObject_CallFunction(hooks.error, "iO", (int)status, message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(message);
    Py_XDECREF(error);
    was_interrupted = status == EG_INTERRUPTED;
    return NULL;
}
