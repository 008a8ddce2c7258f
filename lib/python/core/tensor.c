/* Making tensors, and finding their expressions. */
#include "python/core/recording.h"

PyTypeObject *tensor_type;
enum lineage call_lineage;
PyObject *call_rules;

bool add_call_rules(PyObject *rules)
{
    if (!rules || rules == call_rules)
        return true;
    PyObject *before = call_rules;
    PyObject *both = before ? PyTuple_Pack(2, before, rules) : Py_NewRef(rules);
    if (!both)
        return false;
    call_rules = both;
    Py_XDECREF(before);
    return true;
}

/* Python 3.11 would collect its cycles here, under the lock, and a finalizer may wait for a thread.
 */
static struct tensor *allocate(PyObject *class, struct scope *scope)
{
    const bool collects = PyGC_Disable();
    struct tensor *tensor = (struct tensor *)PyType_GenericAlloc((PyTypeObject *)class, 0);
    if (collects)
        PyGC_Enable();
    if (!tensor)
        return NULL;
    tensor->link = (struct link){&tensor->link, &tensor->link};
    tensor->scope = (struct scope *)Py_NewRef((PyObject *)scope);
    return tensor;
}

PyObject *tensor_new(struct scope *scope, eg_expr x)
{
    if (!succeeds(eg_expr_status(x)))
        return NULL;
    struct tensor *tensor = allocate(hooks.tensor_class, scope);
    if (!tensor)
        return NULL;
    tensor->expr = x;
    tensor->history = modes.skips_gradients ? UNTRACKED : TRACKED;
    if (call_lineage && !eg_type_is_integer(eg_type_of(x)))
        tensor->lineage = call_lineage;
    if (call_rules && tensor->history == TRACKED && call_lineage != ACROSS_PLAN &&
        !eg_type_is_integer(eg_type_of(x)))
        tensor->rules = Py_NewRef(call_rules);
    link_last(&scope->tensors[NEW], &tensor->link);
    return (PyObject *)tensor;
}

PyObject *tensor_of_parameter(PyObject *class, struct scope *home, eg_parameter *parameter,
                              PyObject *owner)
{
    if (!PyType_Check(class) || !PyType_IsSubtype((PyTypeObject *)class, tensor_type))
        return PyErr_Format(PyExc_TypeError, "%R is no class of tensors", class);
    struct tensor *tensor = allocate(class, home);
    if (!tensor)
        return NULL;
    tensor->parameter = parameter;
    tensor->owner = Py_NewRef(owner);
    return (PyObject *)tensor;
}

bool refuse_ended_tensor(void)
{
    return PyErr_Format(PyExc_RuntimeError, "a tensor from inside a recorded or checked function "
                                            "cannot be used outside that call; return it instead");
}

bool tensor_value(struct tensor *tensor, eg_expr *x)
{
    if (tensor->parameter && current_recording())
        return recording_refuses("read a parameter's values");
    *x = tensor->parameter ? eg_use(tensor->scope->graph, tensor->parameter) : tensor->expr;
    if (!tensor->parameter && !x->graph_)
        return refuse_ended_tensor();
    return succeeds(eg_expr_status(*x));
}

/* Gives x's value as a new input of the graph. */
static bool copy_as_input(eg_expr x, eg_graph *graph, eg_expr *input)
{
    eg_tensor *value;
    if (!succeeds(COMPUTE(eg_tensor_of(x, &value))))
        return false;
    *input = eg_use_tensor(graph, value);
    eg_tensor_free(value);
    return succeeds(eg_expr_status(*input));
}

/* An untracked tensor is detached only when a tracked op uses it, so no_grad adds no nodes. A
 * narrow one stays narrow. */
static bool detach(struct tensor *tensor)
{
    eg_expr x = tensor->expr;
    if (tensor->narrow_type && tensor->scope == tensor->scope->home) {
        if (!copy_as_input(x, tensor->scope->graph, &x))
            return false;
    } else if (!eg_type_is_integer(eg_type_of(x))) {
        x = tensor->narrow_type ? eg_convert(eg_detach(x), tensor->narrow_type) : eg_detach(x);
        if (!succeeds(eg_expr_status(x)))
            return false;
    }
    tensor->expr = x;
    tensor->history = DETACHED;
    return true;
}

/* To a temporary scope, a tensor of the device is a constant. A plan drops the nodes of a rule. */
static bool capture(struct tensor *tensor, struct scope *scope, eg_expr *x)
{
    PyObject *known = PyDict_GetItemWithError(scope->captured, (PyObject *)tensor);
    if (known) {
        memcpy(x, PyBytes_AsString(known), sizeof *x);
        return true;
    }
    if (PyErr_Occurred() || !copy_as_input(tensor->expr, scope->graph, x))
        return false;
    if (modes.running_rules > 0)
        return true;
    PyObject *bytes = PyBytes_FromStringAndSize((const char *)x, sizeof *x);
    const bool is_noted = bytes && PyDict_SetItem(scope->captured, (PyObject *)tensor, bytes) == 0;
    Py_XDECREF(bytes);
    return is_noted;
}

bool tensor_operand(struct tensor *tensor, struct scope *scope, eg_expr *x)
{
    if (tensor->scope->home != scope->home)
        return PyErr_Format(PyExc_ValueError,
                            "the operands are on two devices, %s and %s; move one with to()",
                            eg_device_name(scope->device), eg_device_name(tensor->scope->device));
    const enum lineage lineage = lineage_in(tensor, scope);
    call_lineage = lineage > call_lineage ? lineage : call_lineage;
    if (tensor->parameter)
        return (!scope->recording ||
                recording_use(scope->recording, tensor->parameter, (PyObject *)tensor)) &&
               succeeds(eg_expr_status(*x = eg_use(scope->graph, tensor->parameter)));
    if (tensor->scope != scope)
        return tensor->scope == scope->home ? capture(tensor, scope, x) : refuse_ended_tensor();
    if (!tensor->expr.graph_)
        return refuse_ended_tensor();
    if (tensor->history == UNTRACKED && !modes.skips_gradients && !detach(tensor))
        return false;
    *x = tensor->expr;
    return add_call_rules(tensor->rules);
}

eg_type tensor_element_type(const struct tensor *tensor, eg_expr x)
{
    if (tensor->parameter)
        return eg_parameter_type(tensor->parameter);
    return tensor->narrow_type ? tensor->narrow_type : eg_type_of(x);
}

PyObject *shape_tuple(eg_shape shape)
{
    const int first = shape.batch == 1 ? 0 : -1;
    PyObject *sizes = PyTuple_New(shape.rank - first);
    for (int axis = first; sizes && axis < shape.rank; axis++) {
        PyObject *size = PyLong_FromLongLong(axis < 0 ? shape.batch : shape.sizes[axis]);
        if (!size || PyTuple_SetItem(sizes, axis - first, size) < 0)
            Py_CLEAR(sizes);
    }
    return sizes;
}
