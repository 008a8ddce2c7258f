/* The dispatcher. */
#include "python/core/call.h"

#include "python/core/recording.h"

static struct function *declared;

void declare_function(struct function *function)
{
    function->next = declared;
    declared = function;
}

PyObject *none_or_error(eg_status status)
{
    return succeeds(status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *op_result(struct call *call, eg_expr x)
{
    PyObject *result = tensor_new(call->scope, x);
    if (call->has_indices && !succeeds(eg_graph_check_indices(call->scope->graph)))
        Py_CLEAR(result);
    return result;
}

PyObject *typed_result(struct call *call, eg_expr x, eg_type type)
{
    PyObject *result = op_result(call, x);
    if (result && type >= EG_BFLOAT16 && type <= EG_Q4)
        ((struct tensor *)result)->narrow_type = type;
    return result;
}

static bool takes_scope(char letter)
{
    static const bool table[128] = {['x'] = 1, ['f'] = 1, ['j'] = 1, ['p'] = 1, ['q'] = 1,
                                    ['c'] = 1, ['l'] = 1, ['m'] = 1, ['v'] = 1, ['g'] = 1};
    return table[(int)letter];
}

static struct scope *scope_of_operand(char letter, PyObject *object)
{
    if (letter == 'g')
        return PyObject_TypeCheck(object, scope_type) ? (struct scope *)object : NULL;
    if (letter != 'l' && letter != 'm')
        return is_tensor(object) ? ((struct tensor *)object)->scope : NULL;
    const bool is_list = PyList_Check(object);
    const Py_ssize_t count = is_list || PyTuple_Check(object) ? Py_SIZE(object) : 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = is_list ? PyList_GetItem(object, i) : PyTuple_GetItem(object, i);
        if (is_tensor(item))
            return ((struct tensor *)item)->scope;
    }
    return NULL;
}

static struct scope *current_device(void)
{
    PyObject *device = PyObject_CallNoArgs(hooks.current_device);
    const bool is_device = device && PyObject_TypeCheck(device, scope_type);
    struct scope *home = is_device ? ((struct scope *)device)->home : NULL;
    if (device && !is_device)
        PyErr_SetString(PyExc_TypeError, "the current device is no Device");
    Py_XDECREF(device);
    return home;
}

/* Hands out the arguments, and finds the scope of the first that has one. */
static bool find_scope(struct call *call, const char *signature, PyObject *const *objects,
                       size_t count)
{
    struct scope *found = NULL;
    bool needs_scope = false, only_reads = false;
    size_t wanted = 0;
    for (const char *letter = signature; *letter; letter++) {
        if (*letter == '?' || wanted++ >= count)
            continue;
        PyObject *object = call->arguments[wanted - 1].object = objects[wanted - 1];
        if (found || !takes_scope(*letter))
            continue;
        needs_scope = true;
        found = scope_of_operand(*letter, object);
        only_reads = found && *letter == 'v';
    }
    if (wanted != count)
        return PyErr_Format(PyExc_TypeError, "%s takes %zu arguments, not %zu",
                            call->function->name, wanted, count);
    if (!needs_scope)
        return true;
    struct scope *home = found ? found->home : current_device();
    if (!home)
        return false;
    struct scope *temporary = modes.temporary;
    if (temporary && temporary->recording && temporary->home != home && !only_reads)
        return recording_refuses("use a second device; give it a tensor of the device that it "
                                 "should run on, or call it under `with device:`");
    call->scope = only_reads ? found : temporary && temporary->home == home ? temporary : home;
    Py_INCREF((PyObject *)call->scope);
    call->scope->calls++;
    return call->scope->graph || refuse_ended_tensor();
}

static bool prepare(struct call *call, PyObject *const *objects, size_t count)
{
    const char *signature = call->function->signature;
    const bool changes_parameters = *signature == '!';
    if (current_recording() && !recording_allows_call(call->function->name, signature))
        return false;
    if (changes_parameters && lock_is_nested())
        return PyErr_Format(PyExc_RuntimeError,
                            "%s: parameters cannot change inside a gradient rule or a recomputed "
                            "function",
                            call->function->name);
    signature += changes_parameters;
    return find_scope(call, signature, objects, count) &&
           (!call->scope || lock_is_nested() || scope_collect_if_due(call->scope)) &&
           convert_arguments(call, signature) && (!changes_parameters || materialize_tensors());
}

static PyObject *call_once(const struct function *function, PyObject *const *objects, size_t count)
{
    struct call call;
    call.function = function;
    call.scope = NULL;
    call.scratch = NULL;
    call.has_indices = false;
    lock_enter();
    const enum lineage outer = call_lineage;
    PyObject *outer_rules = call_rules;
    call_lineage = FROM_NOTHING;
    call_rules = NULL;
    PyObject *result =
        prepare(&call, objects, count) ? function->body(&call, call.arguments) : NULL;
    if (result && PyErr_Occurred()) /* the library has got over a callback's failure */
        Py_CLEAR(result);
    if (call.scratch)
        free_scratch(&call);
    if (call.scope)
        call.scope->calls--;
    Py_XDECREF((PyObject *)call.scope);
    Py_CLEAR(call_rules);
    call_lineage = outer;
    call_rules = outer_rules;
    lock_leave();
    return result;
}

/* An interrupted call has changed nothing. If the signal's handler raises no exception, the call is
 * made again, and then runs to its end. */
PyObject *call_function(const struct function *function, PyObject *const *objects, size_t count)
{
    PyObject *result = call_once(function, objects, count);
    if (result || !was_interrupted)
        return result;
    was_interrupted = false;
    PyErr_Clear();
    if (PyErr_CheckSignals() < 0)
        return NULL;
    put_off_interrupts();
    return call_once(function, objects, count);
}

static PyObject *dispatch(PyObject *self, PyObject *const *objects, Py_ssize_t count)
{
    return call_function(((struct handle *)self)->pointer, objects, (size_t)count);
}

bool add_functions(PyObject *module)
{
    for (; declared; declared = declared->next) {
        declared->definition = (PyMethodDef){declared->name, (PyCFunction)(void (*)(void))dispatch,
                                             METH_FASTCALL, NULL};
        PyObject *self = handle_new(0, declared, NULL, NULL);
        PyObject *function = self ? PyCFunction_NewEx(&declared->definition, self, NULL) : NULL;
        const bool is_added =
            function && PyModule_AddObjectRef(module, declared->name, function) == 0;
        Py_XDECREF(self);
        Py_XDECREF(function);
        if (!is_added)
            return false;
    }
    return true;
}
