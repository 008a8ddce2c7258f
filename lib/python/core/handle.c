/* Handles, which own or borrow the library's objects. */
#include "python/core/objects.h"

PyTypeObject *handle_type;

PyObject *handle_new(char kind, void *pointer, void (*free)(void *pointer), PyObject *owner)
{
    struct handle *handle = (struct handle *)PyType_GenericAlloc(handle_type, 0);
    if (!handle && free)
        free(pointer);
    if (!handle)
        return NULL;
    handle->kind = kind;
    handle->pointer = pointer;
    handle->count = 1;
    handle->free = free;
    handle->owner = Py_XNewRef(owner);
    return (PyObject *)handle;
}

void *handle_pointer(PyObject *object, char kind)
{
    const struct handle *handle = (struct handle *)object;
    if (Py_TYPE(object) == handle_type && handle->kind == kind && handle->pointer)
        return handle->pointer;
    return PyErr_Format(PyExc_TypeError, "an open handle of kind %c is needed, not %R", kind,
                        object);
}

static void handle_dealloc(PyObject *self)
{
    struct handle *handle = (struct handle *)self;
    if (handle->free && handle->pointer)
        handle->free(handle->pointer);
    Py_XDECREF(handle->owner);
    PyObject_Free(self);
    Py_DECREF((PyObject *)handle_type);
}

PyType_Spec handle_spec = {"equigrad._core.Handle", sizeof(struct handle), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION |
                               Py_TPFLAGS_IMMUTABLETYPE,
                           (PyType_Slot[]){{Py_tp_dealloc, handle_dealloc}, {0, NULL}}};
