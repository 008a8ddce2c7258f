/* What a function may do while it is recorded. */
#include "python/core/recording.h"

bool recording_refuses(const char *what)
{
    return PyErr_Format(PyExc_RuntimeError, "a recorded function cannot %s", what);
}

bool add_port(struct ports *ports, struct port port)
{
    /* The room doubles, so it is full when the count is a power of two. */
    if ((ports->count & (ports->count - 1)) == 0) {
        struct port *items = PyMem_Realloc(ports->items, (2 * ports->count + 1) * sizeof *items);
        if (!items)
            return PyErr_NoMemory();
        ports->items = items;
    }
    ports->items[ports->count++] = port;
    return true;
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

/* What a function of the module would do that no run repeats; or NULL. */
static const char *misdeed_of(const char *name, const char *signature)
{
    static const char *const harmless[] = {"backward", "new_scope", NULL};
    static const char *const of_state[] = {"freeze", "is_frozen", "parameter_version", NULL};
    if (strchr(signature, 'J'))
        return "use other processes";
    if (is_one_of(name, harmless))
        return NULL;
    if (is_one_of(name, of_state))
        return "freeze a parameter, or read whether it is frozen or its version";
    if (strncmp(name, "new_", strlen("new_")) == 0)
        return "make a parameter, a layer, an optimizer, a generator or a cache";
    if (strchr(signature, 'G'))
        return "read or change stored gradients; use eg.grad";
    if (*signature == '!')
        return "change parameters in this way";
    if (strchr(signature, 'T'))
        return "read or change an optimizer's settings or state";
    return strpbrk(signature, "MFw") ? "use a whole model or a file" : NULL;
}

bool recording_allows_call(const char *name, const char *signature)
{
    const char *what = misdeed_of(name, signature);
    return !what || recording_refuses(what);
}

bool recording_use(struct recording *recording, eg_parameter *parameter, PyObject *source)
{
    if (recording->is_finished) /* this is a gradient rule, which belongs to the backward pass */
        return true;
    if (recording->trainer && !modes.running_rules)
        return recording_refuses("use parameters after the optimizer's step");
    if (!modes.skips_gradients && PySet_Add(recording->sources, source) < 0)
        return false;
    int is_assigned = !parameter && recording->has_assigned_weights;
    if (parameter && PySet_Size(recording->assigned) > 0) {
        PyObject *address = PyLong_FromVoidPtr(parameter);
        is_assigned = address ? PySet_Contains(recording->assigned, address) : -1;
        Py_XDECREF(address);
    }
    return is_assigned == 0 ||
           (is_assigned > 0 && recording_refuses("use a parameter after assigning to it"));
}

eg_random *recording_generators(struct recording *recording, PyObject *handle)
{
    PyObject *known = PyDict_GetItemWithError(recording->generators, handle);
    if (known || PyErr_Occurred())
        return known ? ((struct handle *)known)->pointer : NULL;

    /* The dict keeps the generators alive, so they enter it before the plan refers to them. */
    PyObject *stand_in = handle_new(0, NULL, NULL, NULL);
    const bool is_held = stand_in && PyDict_SetItem(recording->generators, handle, stand_in) == 0;
    Py_XDECREF(stand_in);
    if (!is_held)
        return NULL;
    const struct handle *real = (struct handle *)handle;
    eg_random *randoms = eg_plan_random(recording->plan, real->pointer, real->count);
    if (!randoms && PyDict_DelItem(recording->generators, handle) == 0)
        raise_status(EG_UNAVAILABLE);
    if (randoms)
        ((struct handle *)stand_in)->pointer = randoms;
    return randoms;
}

void recording_gradient(struct recording *recording, eg_expr x)
{
    for (size_t i = 0; i < recording->inputs.count; i++)
        if (memcmp(&recording->inputs.items[i].x, &x, sizeof x) == 0)
            recording->inputs.items[i].is_differentiated = true;
}

bool recording_backward(struct recording *recording, eg_expr loss)
{
    if (recording->loss.graph_)
        return recording_refuses("call backward twice; add the losses up");
    if (recording->has_assigned_weights)
        return recording_refuses("both train and assign to a parameter that is not frozen");
    if (eg_count_of(loss) != 1)
        return PyErr_Format(PyExc_ValueError, "backward: the loss has shape %s, and is no number",
                            eg_shape_text(eg_shape_of(loss)).chars);
    recording->loss = loss;
    return true;
}
