/* ONNX models, which are handles of kind O: loading, describing, applying and saving them. */
#include "python/core/call.h"

#include <equigrad/binding.h>
#include <equigrad/onnx.h>

static void free_onnx(void *onnx)
{
    eg_onnx_free(onnx);
}

/* The graph holds a dead model's weights until the next collection. */
static PyObject *loaded(const struct call *call, eg_status status, eg_onnx *const *onnx)
{
    if (!succeeds(status))
        return NULL;
    if (call->scope)
        scope_note_memory(call->scope->home, (size_t)eg_onnx_summarize(*onnx)->initializer_bytes);
    return handle_new('O', *onnx, free_onnx, NULL);
}

CALL(onnx_load, "gw")
{
    eg_onnx *onnx;
    return loaded(call, COMPUTE_OUTSIDE(eg_onnx_load(a[0].scope->device, a[1].text, &onnx)), &onnx);
}

/* The parser makes several passes, so it takes only bytes, which no thread can change. */
CALL(onnx_load_bytes, "gr")
{
    if (!PyBytes_Check(a[1].object))
        return PyErr_Format(PyExc_TypeError, "onnx_load_bytes: bytes are needed");
    eg_onnx *onnx;
    return loaded(
        call,
        COMPUTE_OUTSIDE(eg_onnx_load_bytes(a[0].scope->device, a[1].bytes, a[1].count, &onnx)),
        &onnx);
}

CALL(onnx_inspect, "w")
{
    eg_onnx *onnx;
    return loaded(call, COMPUTE_OUTSIDE(eg_onnx_inspect(a[0].text, &onnx)), &onnx);
}

CALL(onnx_save, "Ow")
{
    return none_or_error(COMPUTE(eg_onnx_save(a[0].handle, a[1].text)));
}

CALL(onnx_model, "O")
{
    return handle_new('M', eg_onnx_model(a[0].handle), NULL, a[0].object);
}

CALL(onnx_parameter_name, "Os")
{
    const eg_parameter *parameter = eg_onnx_parameter(a[0].handle, a[1].text);
    return Py_BuildValue("z", parameter ? eg_parameter_name(parameter) : NULL);
}

/* A file's texts need not be UTF-8. */
static PyObject *decoded(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

/* Takes over the item, which may be NULL. After a failure, the list is NULL. */
static void append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *declared_sizes(const eg_onnx_port *port)
{
    if (port->rank < 0)
        Py_RETURN_NONE;
    PyObject *sizes = PyList_New(0);
    for (int axis = 0; sizes && axis < port->rank; axis++)
        append(&sizes, port->sizes[axis] >= 0    ? PyLong_FromLongLong(port->sizes[axis])
                       : *port->size_names[axis] ? decoded(port->size_names[axis])
                                                 : Py_NewRef(Py_None));
    return sizes;
}

static PyObject *list_ports(const eg_onnx *onnx,
                            const eg_onnx_port *(*port_at)(const eg_onnx *onnx, size_t number))
{
    PyObject *ports = PyList_New(0);
    const eg_onnx_port *port;
    for (size_t i = 0; ports && (port = port_at(onnx, i)); i++)
        append(&ports,
               Py_BuildValue("NsN", decoded(port->name), port->type_name, declared_sizes(port)));
    return ports;
}

static PyObject *list_notes(const eg_onnx *onnx)
{
    PyObject *notes = PyList_New(0);
    const eg_file_note *note;
    for (size_t i = 0; notes && (note = eg_onnx_note_at(onnx, i)); i++)
        append(&notes, Py_BuildValue("NN", decoded(note->key), decoded(note->value)));
    return notes;
}

static PyObject *list_ops(const eg_onnx *onnx)
{
    PyObject *ops = PyList_New(0);
    const eg_onnx_op_count *count;
    for (size_t i = 0; ops && (count = eg_onnx_op_count_at(onnx, i)); i++)
        append(&ops, Py_BuildValue("Nn", decoded(count->op), (Py_ssize_t)count->nodes));
    return ops;
}

static PyObject *list_missing(const eg_onnx *onnx)
{
    PyObject *phrases = PyList_New(0);
    const char *phrase;
    for (size_t i = 0; phrases && (phrase = eg_onnx_missing_at(onnx, i)); i++)
        append(&phrases, decoded(phrase));
    return phrases;
}

/* Takes over the value, which may be NULL. */
static bool put(PyObject *fields, const char *key, PyObject *value)
{
    const bool is_put = value && PyDict_SetItemString(fields, key, value) == 0;
    Py_XDECREF(value);
    return is_put;
}

/* The fields of the class Summary. */
CALL(onnx_describe, "O")
{
    const eg_onnx *onnx = a[0].handle;
    const eg_onnx_summary *summary = eg_onnx_summarize(onnx);
    PyObject *fields = PyDict_New();
#define TEXT(field) put(fields, #field, decoded(summary->field))
#define NUMBER(field) put(fields, #field, PyLong_FromLongLong((long long)summary->field))
    if (fields && TEXT(name) && TEXT(producer) && TEXT(producer_version) && TEXT(domain) &&
        TEXT(description) && TEXT(graph_description) && NUMBER(version) && NUMBER(ir_version) &&
        NUMBER(opset) && NUMBER(nodes) && NUMBER(initializer_elements) &&
        NUMBER(initializer_bytes) && put(fields, "inputs", list_ports(onnx, eg_onnx_input_at)) &&
        put(fields, "optional_inputs", list_ports(onnx, eg_onnx_optional_input_at)) &&
        put(fields, "outputs", list_ports(onnx, eg_onnx_output_at)) &&
        put(fields, "notes", list_notes(onnx)) && put(fields, "ops", list_ops(onnx)) &&
        put(fields, "missing", list_missing(onnx)))
        return fields;
    Py_XDECREF(fields);
    return NULL;
}

static eg_onnx_expr *named_exprs(struct call *call, PyObject *names)
{
    if (!PyTuple_Check(names))
        return (void *)PyErr_Format(PyExc_TypeError, "onnx_apply: the names must be a tuple");
    eg_onnx_expr *exprs = call_allocate(call, (size_t)Py_SIZE(names), sizeof *exprs);
    for (Py_ssize_t i = 0; exprs && i < Py_SIZE(names); i++) {
        struct argument name;
        if (!call_convert(call, 's', PyTuple_GetItem(names, i), &name))
            return NULL;
        exprs[i].name = name.text;
    }
    return exprs;
}

/* Takes the device, the model, the inputs' names, the inputs, the outputs' names and a generator.
 */
CALL(onnx_apply, "gOymyR")
{
    eg_onnx_expr *inputs = named_exprs(call, a[2].object);
    eg_onnx_expr *outputs = inputs ? named_exprs(call, a[4].object) : NULL;
    if (!outputs)
        return NULL;
    const size_t count = a[3].count, output_count = (size_t)Py_SIZE(a[4].object);
    if ((size_t)Py_SIZE(a[2].object) != count)
        return PyErr_Format(PyExc_ValueError, "onnx_apply: each input needs a name");
    for (size_t i = 0; i < count; i++)
        inputs[i].expr = a[3].xs[i];

    eg_graph *graph = call->scope->graph;
    const eg_onnx_options options = {sizeof options, .random = a[5].handle};
    const eg_random before = *options.random;
    eg_status status =
        COMPUTE(eg_onnx_apply(a[1].handle, graph, inputs, count, outputs, output_count, &options));
    if (status == EG_OK)
        status = eg_graph_check_indices(graph);
    if (status != EG_OK) {
        *options.random = before;
        return raise_status(status);
    }
    PyObject *results = PyList_New(0);
    for (size_t i = 0; results && i < output_count; i++)
        append(&results, tensor_new(call->scope, outputs[i].expr));
    return results;
}
