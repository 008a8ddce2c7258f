/* Converting a call's arguments, by the letters of its signature. */
#include "python/core/operands.h"
#include "python/core/recording.h"
#include <stdalign.h>

/* Memory, an object or a buffer that lasts for the call. */
struct scratch {
    struct scratch *next;
    PyObject *object;
    Py_buffer buffer;
    alignas(max_align_t) char bytes[];
};

static struct scratch *add_scratch(struct call *call, size_t bytes)
{
    struct scratch *scratch = PyMem_Calloc(1, sizeof *scratch + bytes);
    if (!scratch)
        return (void *)PyErr_NoMemory();
    scratch->next = call->scratch;
    return call->scratch = scratch;
}

void *call_allocate(struct call *call, size_t count, size_t size)
{
    struct scratch *scratch =
        count > PY_SSIZE_T_MAX / size ? (void *)PyErr_NoMemory() : add_scratch(call, count * size);
    return scratch ? scratch->bytes : NULL;
}

void free_scratch(struct call *call)
{
    for (struct scratch *next; call->scratch; call->scratch = next) {
        next = call->scratch->next;
        Py_XDECREF(call->scratch->object);
        PyBuffer_Release(&call->scratch->buffer);
        PyMem_Free(call->scratch);
    }
}

/* Takes over a new object, or NULL, for the length of the call. */
static PyObject *hold(struct call *call, PyObject *object)
{
    struct scratch *scratch = object ? add_scratch(call, 0) : NULL;
    if (scratch)
        return scratch->object = object;
    Py_XDECREF(object);
    return NULL;
}

static bool convert_int64(PyObject *object, int64_t *value)
{
    *value = PyLong_AsLongLong(object);
    return *value != -1 || !PyErr_Occurred();
}

static bool convert_int(const struct call *call, PyObject *object, int *value)
{
    int64_t wide;
    if (!convert_int64(object, &wide))
        return false;
    /* The least int names the batch, which Python's tensors do not have. */
    if (wide <= INT_MIN || wide > INT_MAX)
        return PyErr_Format(PyExc_OverflowError, "%s: %R is out of range", call->function->name,
                            object);
    *value = (int)wide;
    return true;
}

static bool convert_uint64(PyObject *object, uint64_t *value)
{
    PyObject *integer = PyNumber_Index(object);
    *value = integer ? PyLong_AsUnsignedLongLong(integer) : 0;
    Py_XDECREF(integer);
    return !PyErr_Occurred();
}

/* Reading a tensor here would silently cut its gradient. */
static bool convert_double(PyObject *object, double *value)
{
    if (is_tensor(object))
        return PyErr_Format(PyExc_TypeError, "a setting takes a number, and not a tensor: use "
                                             "item(), or else operators, which pass a gradient");
    *value = PyFloat_AsDouble(object);
    return *value != -1 || !PyErr_Occurred();
}

/* A copy of the items, which no conversion can then change. */
static PyObject *items_of(struct call *call, PyObject *object)
{
    return PyTuple_CheckExact(object) ? object : hold(call, PySequence_Tuple(object));
}

/* A shape or a set of axes may also be one integer. */
static PyObject *few_integers(struct call *call, PyObject *object, const char *what)
{
    const bool is_one =
        PyLong_Check(object) || (PyIndex_Check(object) && !PySequence_Check(object));
    PyObject *items = is_one ? hold(call, PyTuple_Pack(1, object)) : items_of(call, object);
    if (items && Py_SIZE(items) > EG_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "%s: there are %zd %s, but the limit is %d",
                            call->function->name, Py_SIZE(items), what, EG_MAX_RANK);
    return items;
}

static bool convert_shape(struct call *call, PyObject *object, eg_shape *shape)
{
    PyObject *items = few_integers(call, object, "sizes");
    int64_t sizes[EG_MAX_RANK];
    for (Py_ssize_t i = 0; items && i < Py_SIZE(items); i++)
        if (!convert_int64(PyTuple_GetItem(items, i), &sizes[i]))
            return false;
    if (items)
        *shape = eg_shape_from((int)Py_SIZE(items), sizes);
    return items;
}

static bool convert_axes(struct call *call, PyObject *object, eg_axes *axes)
{
    if (object == Py_None) {
        *axes = EG_ITEM_AXES;
        return true;
    }
    PyObject *items = few_integers(call, object, "axes");
    int list[EG_MAX_RANK];
    for (Py_ssize_t i = 0; items && i < Py_SIZE(items); i++)
        if (!convert_int(call, PyTuple_GetItem(items, i), &list[i]))
            return false;
    if (items)
        *axes = eg_axes_from((size_t)Py_SIZE(items), list);
    return items;
}

static bool convert_sequence(struct call *call, char letter, struct argument *argument)
{
    PyObject *items = items_of(call, argument->object);
    if (!items)
        return false;
    argument->count = (size_t)Py_SIZE(items);
    if (!(argument->bytes = call_allocate(call, argument->count, sizeof(eg_expr))))
        return false;
    if (letter == 'l')
        return convert_list(call, items, argument->xs);
    for (Py_ssize_t i = 0; i < Py_SIZE(items); i++) {
        PyObject *item = PyTuple_GetItem(items, i);
        if (!(letter == 'm'   ? convert_tensor(call, item, &argument->xs[i])
              : letter == 'k' ? convert_int64(item, &argument->ns[i])
                              : convert_double(item, &argument->ds[i])))
            return false;
    }
    return true;
}

static bool convert_text(const struct call *call, struct argument *argument)
{
    Py_ssize_t length;
    if (!PyUnicode_Check(argument->object))
        return PyErr_Format(PyExc_TypeError, "%s: %R is not a str", call->function->name,
                            argument->object);
    argument->text = PyUnicode_AsUTF8AndSize(argument->object, &length);
    if (argument->text && strlen(argument->text) != (size_t)length)
        return PyErr_Format(PyExc_ValueError, "%s: %R holds a null character", call->function->name,
                            argument->object);
    return argument->text;
}

static bool convert_path(struct call *call, struct argument *argument)
{
    PyObject *bytes;
    return PyUnicode_FSConverter(argument->object, &bytes) && hold(call, bytes) &&
           (argument->text = PyBytes_AsString(bytes));
}

static bool convert_bytes(struct call *call, struct argument *argument, int flags)
{
    struct scratch *scratch = add_scratch(call, 0);
    if (!scratch || PyObject_GetBuffer(argument->object, &scratch->buffer, flags) < 0)
        return false;
    argument->bytes = scratch->buffer.buf;
    argument->count = (size_t)scratch->buffer.len;
    return true;
}

static bool refuse_type(const struct call *call, PyObject *object, const char *wanted)
{
    return PyErr_Format(PyExc_TypeError, "%s: a %s is needed, not %R", call->function->name, wanted,
                        Py_TYPE(object));
}

/* For a call that gives the library a parameter, or with NULL a handle that may have some. */
static bool note_parameters(eg_parameter *parameter, PyObject *source)
{
    struct recording *recording = current_recording();
    call_lineage = call_lineage > FROM_PARAMETERS ? call_lineage : FROM_PARAMETERS;
    return !recording || recording_use(recording, parameter, source);
}

static bool convert_handle(char kind, struct argument *argument)
{
    if (!(argument->handle = handle_pointer(argument->object, kind)))
        return false;
    argument->count = ((struct handle *)argument->object)->count;
    if (kind == 'R' && modes.running_rules) /* a second try would draw again */
        put_off_interrupts();
    if (kind == 'R' && current_recording())
        return (argument->handle = recording_generators(current_recording(), argument->object));
    return kind == 'R' || kind == 'K' || note_parameters(NULL, argument->object);
}

bool call_convert(struct call *call, char letter, PyObject *object, struct argument *argument)
{
    argument->object = object;
    argument->is_given = true;
    switch (letter) {
    case 'x':
        return convert_tensor(call, object, &argument->x);
    case 'f':
        return convert_numbers(call, object, &argument->x);
    case 'j':
        return convert_indices(call, object, &argument->x);
    case 'v':
        return is_tensor(object) ? tensor_value((struct tensor *)object, &argument->x)
                                 : refuse_type(call, object, "Tensor");
    case 't':
        argument->parameter = is_tensor(object) ? ((struct tensor *)object)->parameter : NULL;
        return argument->parameter ? note_parameters(argument->parameter, object)
                                   : refuse_type(call, object, "Parameter");
    case 'b': {
        const int truth = PyObject_IsTrue(object);
        argument->b = truth > 0;
        return truth >= 0;
    }
    case 'i':
        return convert_int(call, object, &argument->i);
    case 'n':
        return convert_int64(object, &argument->n);
    case 'u':
        return convert_uint64(object, &argument->u);
    case 'd':
        return convert_double(object, &argument->d);
    case 'h':
        return convert_shape(call, object, &argument->shape);
    case 'a':
        return convert_axes(call, object, &argument->axes);
    case 'l':
    case 'm':
    case 'k':
    case 'e':
        return convert_sequence(call, letter, argument);
    case 's':
        return convert_text(call, argument);
    case 'w':
        return convert_path(call, argument);
    case 'r':
    case 'o':
        return convert_bytes(call, argument, letter == 'o' ? PyBUF_WRITABLE : PyBUF_SIMPLE);
    case 'g':
        argument->scope = call->scope->home;
        return object == Py_None || PyObject_TypeCheck(object, scope_type) ||
               refuse_type(call, object, "Device");
    case 'y':
        return true;
    default:
        return convert_handle(letter, argument);
    }
}

bool convert_arguments(struct call *call, const char *signature)
{
    struct argument *together[MOST_ARGUMENTS];
    struct promotion promotion = {0};
    size_t count = 0;
    for (struct argument *argument = call->arguments; *signature; argument++) {
        const bool is_optional = *signature == '?';
        signature += is_optional;
        const char letter = *signature++;
        argument->is_constant = false;
        if (is_optional && argument->object == Py_None) {
            *argument = (struct argument){Py_None, .is_given = false};
        } else if (letter == 'p' || letter == 'q' || letter == 'c') {
            argument->is_given = true;
            together[count++] = argument;
            promotion = (struct promotion){letter == 'c', letter != 'p'};
        } else if (!call_convert(call, letter, argument->object, argument)) {
            return false;
        }
    }
    return count == 0 || convert_together(call, together, count, promotion);
}
