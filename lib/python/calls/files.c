/* Saving and loading weights. An open file is a handle of kind F. */
#include "python/calls/models.h"

/* Takes a name, a type, a shape and bytes from a tuple, starting at `first`. */
static bool convert_integers(struct call *call, PyObject *items, Py_ssize_t first,
                             eg_file_integers *integers)
{
    struct argument a[3];
    for (int i = 0; i < 3; i++)
        if (!call_convert(call, "sih"[i], PyTuple_GetItem(items, first + i), &a[i]))
            return false;
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(PyTuple_GetItem(items, first + 3), &bytes, &size) < 0)
        return false;
    *integers = (eg_file_integers){a[0].text, (eg_type)a[1].i, a[2].shape, bytes};
    return (size_t)size == eg_type_bytes(integers->type, integers->shape) ||
           PyErr_Format(PyExc_ValueError, "%zd bytes do not fit the type and the shape", size);
}

/* The notes are a tuple of keys and values, in turns. The integers are a flat tuple too. */
CALL(model_save, "Mwyy")
{
    if (!PyTuple_Check(a[2].object) || !PyTuple_Check(a[3].object))
        return PyErr_Format(PyExc_TypeError, "tuples of notes and of integers are needed");
    const size_t count = (size_t)Py_SIZE(a[2].object) / 2, n = (size_t)Py_SIZE(a[3].object) / 4;
    eg_file_note *notes = call_allocate(call, count, sizeof *notes);
    eg_file_integers *integers = notes ? call_allocate(call, n, sizeof *integers) : NULL;
    if (!integers)
        return NULL;
    for (size_t i = 0; i < n; i++)
        if (!convert_integers(call, a[3].object, 4 * (Py_ssize_t)i, &integers[i]))
            return NULL;
    for (size_t i = 0; i < 2 * count; i++) {
        struct argument text;
        if (!call_convert(call, 's', PyTuple_GetItem(a[2].object, (Py_ssize_t)i), &text))
            return NULL;
        *(i % 2 ? &notes[i / 2].value : &notes[i / 2].key) = text.text;
    }
    return none_or_error(
        COMPUTE(eg_model_save_with_integers(a[0].handle, a[1].text, notes, count, integers, n)));
}

CALL(model_load, "!Mw?si")
{
    return none_or_error(
        COMPUTE(eg_model_load(a[0].handle, a[1].text, a[2].text, (eg_matching)a[3].i)));
}

static void close_file(void *file)
{
    eg_file_close(file);
}

CALL(open_file, "w")
{
    eg_file *file;
    return succeeds(COMPUTE(eg_file_open(a[0].text, &file)))
               ? handle_new('F', file, close_file, NULL)
               : NULL;
}

CALL(file_format, "F")
{
    return PyUnicode_FromString(eg_file_format(a[0].handle));
}

/* The strings of a file are unchecked, so the next two give bytes. Both give None after the last.
 */
CALL(file_tensor_at, "Fn")
{
    const eg_file_tensor *tensor = eg_file_tensor_at(a[0].handle, (size_t)a[1].n);
    if (!tensor)
        Py_RETURN_NONE;
    return Py_BuildValue("yyNiii", tensor->name, tensor->type,
                         tensor->shape.rank > EG_MAX_RANK ? Py_NewRef(Py_None)
                                                          : shape_tuple(tensor->shape),
                         tensor->is_table, tensor->is_state, tensor->loads_as);
}

CALL(file_note_at, "Fn")
{
    const eg_file_note *note = eg_file_note_at(a[0].handle, (size_t)a[1].n);
    return note ? Py_BuildValue("yy", note->key, note->value) : Py_NewRef(Py_None);
}

CALL(file_find, "Fs")
{
    const size_t number = eg_file_find(a[0].handle, a[1].text);
    return number == SIZE_MAX ? Py_NewRef(Py_None) : PyLong_FromSize_t(number);
}

CALL(tensor_of_file, "gFn")
{
    eg_tensor *value;
    if (!succeeds(
            COMPUTE(eg_tensor_of_file(a[0].scope->device, a[1].handle, (size_t)a[2].n, &value))))
        return NULL;
    return value_result(call, value);
}

CALL(read_integers, "Fno")
{
    return none_or_error(
        COMPUTE(eg_file_read_integers(a[0].handle, (size_t)a[1].n, a[2].bytes, a[2].count)));
}

/* For each tensor of the file: its type, or 0 to leave it out; and whether it is a table. */
struct choices {
    const eg_file *file;
    const struct argument *types, *tables;
};

static void choose(const eg_file_tensor *tensor, eg_weight_choice *choice, void *context)
{
    const struct choices *choices = context;
    const size_t number = eg_file_find(choices->file, tensor->name);
    if (number < choices->types->count && number < choices->tables->count)
        *choice = (eg_weight_choice){(eg_type)choices->types->ns[number],
                                     choices->tables->ns[number], !choices->types->ns[number]};
}

CALL(model_of_file, "gFkkbb")
{
    struct choices choices = {a[1].handle, &a[2], &a[3]};
    const eg_model_file_options options = {sizeof options, .maps = a[4].b, a[5].b, choose,
                                           &choices};
    eg_model *model;
    if (!succeeds(COMPUTE(eg_model_of_file(a[0].scope->device, a[1].handle, &options, &model))))
        return NULL;
    note_new_weights(a[0].scope, model);
    return model_handle(model);
}
