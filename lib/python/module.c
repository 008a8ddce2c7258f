/* The extension module, equigrad._core, under the package's typed Python. */
#include "python/calls/exchange.h"
#include "python/extension.h"

CALL(set_hooks, "yyyy")
{
    if (!PyType_Check(a[0].object) || !PyType_IsSubtype((PyTypeObject *)a[0].object, tensor_type))
        return PyErr_Format(PyExc_TypeError, "%R is no class of tensors", a[0].object);
    hooks = (struct hooks){Py_NewRef(a[0].object), Py_NewRef(a[1].object), Py_NewRef(a[2].object),
                           Py_NewRef(a[3].object)};
    Py_RETURN_NONE;
}

/* A fork waits for the lock, so that the child gets no graph in the middle of a pass. */
static PyObject *before_fork(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    lock_enter_alone();
    Py_RETURN_NONE;
}

static PyObject *after_fork(PyObject *module, PyObject *in_child)
{
    (void)module;
    if (!lock_is_held())
        return PyErr_Format(PyExc_RuntimeError, "there has been no fork");
    if (in_child == Py_True)
        lock_forget_waiters();
    lock_leave();
    Py_RETURN_NONE;
}

static PyObject *before_exit(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    lock_keep();
    Py_RETURN_NONE;
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool add_services(PyObject *module)
{
    static struct services services = {declare_function,   add_functions,    handle_new,
                                       raise_status,       prepare_backward, lock_is_nested,
                                       put_off_interrupts, compute_begin,    compute_end};
    PyObject *capsule = PyCapsule_New(&services, SERVICES_NAME, NULL);
    const bool is_added = capsule && PyModule_AddObjectRef(module, "services", capsule) == 0;
    Py_XDECREF(capsule);
    return is_added;
}

PyMODINIT_FUNC PyInit__core(void); /* NOLINT(bugprone-reserved-identifier): Python's name */

PyMODINIT_FUNC PyInit__core(void)
{
    static PyMethodDef methods[] = {{"before_fork", before_fork, METH_NOARGS, NULL},
                                    {"after_fork", after_fork, METH_O, NULL},
                                    {"before_exit", before_exit, METH_NOARGS, NULL},
                                    {NULL, NULL, 0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "equigrad._core", .m_size = -1,
                                     .m_methods = methods};
    if (tensor_type)
        return PyErr_Format(PyExc_ImportError, "equigrad loads only once in a process");
    PyObject *module = PyModule_Create(&definition);
    if (module && add_type(module, &handle_spec, &handle_type) &&
        add_type(module, &scope_spec, &scope_type) &&
        add_type(module, &memory_spec, &memory_type) &&
        add_type(module, &tensor_spec, &tensor_type) && add_functions(module) &&
        add_services(module) && PyModule_AddStringConstant(module, "version", eg_version()) == 0 &&
        PyModule_AddIntConstant(module, "numerics_version", eg_numerics_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
