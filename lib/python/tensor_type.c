/* The base of the class Tensor: its attributes and its slots. */
#include "python/calls/exchange.h"
#include "python/calls/operators.h"

static void tensor_dealloc(PyObject *self)
{
    struct tensor *tensor = (struct tensor *)self;
    PyTypeObject *class = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    unlink_from_list(&tensor->link);
    Py_XDECREF(tensor->rules);
    Py_DECREF((PyObject *)tensor->scope);
    Py_XDECREF(tensor->owner);
    ((freefunc)PyType_GetSlot(class, Py_tp_free))(self);
    Py_DECREF((PyObject *)class);
}

static int tensor_traverse(PyObject *self, visitproc visit, void *arg)
{
    Py_VISIT(((struct tensor *)self)->rules);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

/* Describing a tensor adds no node, and so brings on no collection. */
static bool describe(PyObject *self, eg_shape *shape, eg_type *type)
{
    const struct tensor *tensor = (struct tensor *)self;
    lock_enter();
    *shape = tensor->parameter ? eg_parameter_shape(tensor->parameter) : eg_shape_of(tensor->expr);
    *type = tensor_element_type(tensor, tensor->expr);
    lock_leave();
    return shape->rank >= 0 || refuse_ended_tensor();
}

static PyObject *get_shape(PyObject *self, void *unused)
{
    (void)unused;
    eg_shape shape;
    eg_type type;
    return describe(self, &shape, &type) ? shape_tuple(shape) : NULL;
}

static PyObject *get_type(PyObject *self, void *unused)
{
    (void)unused;
    eg_shape shape;
    eg_type type;
    return describe(self, &shape, &type) ? PyLong_FromLong(type) : NULL;
}

static PyObject *get_device(PyObject *self, void *unused)
{
    (void)unused;
    return Py_NewRef((PyObject *)((struct tensor *)self)->scope->home);
}

static PyObject *get_is_temporary(PyObject *self, void *unused)
{
    (void)unused;
    const struct scope *scope = ((struct tensor *)self)->scope;
    return PyBool_FromLong(scope != scope->home);
}

/* Comparisons give tensors, so a hash can only be of identity. */
static Py_hash_t tensor_hash(PyObject *self)
{
    return (Py_hash_t)((uintptr_t)self >> 4);
}

static PyGetSetDef attributes[] = {
    {"shape", get_shape, .doc = "The size of each axis."},
    {"device", get_device, .doc = "The device that holds and computes it."},
    {"_type", get_type, .doc = NULL},
    {"_is_temporary", get_is_temporary, .doc = NULL},
    {.name = NULL}};

#define BINARY_SLOT(slot, name) {Py_nb_##slot, slot##_operator},

PyType_Spec tensor_spec = {"equigrad._core.TensorBase", sizeof(struct tensor), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                               Py_TPFLAGS_DISALLOW_INSTANTIATION,
                           (PyType_Slot[]){{Py_tp_dealloc, tensor_dealloc},
                                           {Py_tp_traverse, tensor_traverse},
                                           {Py_tp_getset, attributes},
                                           {Py_tp_hash, tensor_hash},
                                           {Py_bf_getbuffer, tensor_get_buffer},
                                           {Py_tp_richcompare, comparison_operator},
                                           {Py_nb_power, power_operator},
                                           {Py_nb_negative, negative_operator},
                                           BINARY_OPERATORS(BINARY_SLOT){0, NULL}}};
