/* Recording a function in a temporary scope, and running its plan. A run is one call, from setting
 * the inputs to taking the results, so threads may share a plan. */
#include "python/calls/caches.h"
#include "python/core/call.h"

static void free_released_recording(struct release *release)
{
    struct recording *recording = (struct recording *)release;
    lock_enter();
    eg_plan_free(recording->plan);
    lock_leave();
    Py_XDECREF(recording->trainer_handle);
    Py_XDECREF(recording->generators);
    Py_XDECREF(recording->caches);
    Py_XDECREF(recording->assigned);
    Py_XDECREF(recording->sources);
    PyMem_Free(recording->inputs.items);
    PyMem_Free(recording->outputs.items);
    PyMem_Free(recording);
}

static void free_recording(void *recording)
{
    release_in_turn(recording);
}

/* Gives the temporary scope to record in. */
CALL(new_plan, "g")
{
    struct recording *recording = PyMem_Calloc(1, sizeof *recording);
    if (!recording)
        return PyErr_NoMemory();
    recording->release.run = free_released_recording;
    PyObject *owner = handle_new('P', recording, free_recording, NULL);
    const bool is_made =
        owner && (recording->generators = PyDict_New()) && (recording->caches = PyDict_New()) &&
        (recording->assigned = PySet_New(NULL)) && (recording->sources = PySet_New(NULL)) &&
        succeeds(eg_plan_new(a[0].scope->device, &recording->plan));
    struct scope *scope =
        is_made ? temporary_scope(a[0].scope, eg_plan_graph(recording->plan), owner) : NULL;
    if (scope)
        scope->recording = recording;
    Py_XDECREF(owner);
    return (PyObject *)scope;
}

CALL(is_recording, "")
{
    return PyBool_FromLong(current_recording() != NULL);
}

/* The grad mode; or None where a function must run plainly: in a recording, a check, a gradient
 * rule or a recomputed function. */
CALL(replay_mode, "")
{
    return modes.temporary || lock_is_nested() ? Py_NewRef(Py_None)
                                               : PyBool_FromLong(!modes.skips_gradients);
}

/* What a plan depends on of a tensor that it is given; None for a parameter. */
CALL(argument_key, "y")
{
    if (!is_tensor(a[0].object))
        return PyErr_Format(PyExc_TypeError, "%R is no Tensor", Py_TYPE(a[0].object));
    const struct tensor *tensor = (struct tensor *)a[0].object;
    if (tensor->parameter)
        Py_RETURN_NONE;
    if (tensor->scope != tensor->scope->home && !refuse_ended_tensor())
        return NULL;
    enum { HEAD = 3 };
    const eg_shape shape = eg_shape_of(tensor->expr);
    int64_t key[HEAD + EG_MAX_RANK] = {(int64_t)(intptr_t)tensor->scope,
                                       tensor_element_type(tensor, tensor->expr),
                                       lineage_in(tensor, tensor->scope) >= FROM_PARAMETERS};
    const size_t rank = shape.rank > 0 ? (size_t)shape.rank : 0;
    memcpy(key + HEAD, shape.sizes, rank * sizeof *key);
    return PyBytes_FromStringAndSize((char *)key, (Py_ssize_t)((HEAD + rank) * sizeof *key));
}

static struct recording *open_recording(void)
{
    struct recording *recording = current_recording();
    if (recording && !recording->is_finished && !lock_is_nested())
        return recording;
    return (void *)PyErr_Format(PyExc_RuntimeError,
                                "this cannot be recorded inside a gradient rule or a recomputed "
                                "function, or after the recording");
}

/* An input like this tensor, which the user gave or else was made from an array. A narrow one is
 * widened, which changes no value. */
CALL(plan_input, "vb")
{
    struct recording *recording = open_recording();
    if (!recording)
        return NULL;
    const struct tensor *source = (struct tensor *)a[0].object;
    const eg_type type = tensor_element_type(source, a[0].x);
    const eg_expr x = eg_plan_input_typed(recording->plan, eg_shape_of(a[0].x),
                                          eg_type_is_integer(type) ? type : EG_FLOAT32);
    struct tensor *input = (struct tensor *)tensor_new(modes.temporary, x);
    if (input && !add_port(&recording->inputs, (struct port){.x = x}))
        Py_CLEAR(input);
    if (input) {
        input->narrow_type = source->narrow_type;
        input->history = TRACKED;
        input->lineage = a[1].b ? lineage_in(source, modes.temporary) : FROM_NOTHING;
    }
    return (PyObject *)input;
}

/* Notes the optimizer's step. */
CALL(plan_step, "y")
{
    struct recording *recording = open_recording();
    eg_trainer *trainer = recording ? handle_pointer(a[0].object, 'T') : NULL;
    if (!trainer)
        return NULL;
    if (recording->trainer || !recording->loss.graph_) {
        recording_refuses(recording->trainer ? "take two steps of optimizers"
                                             : "take an optimizer's step before backward");
        return NULL;
    }
    recording->trainer_handle = Py_NewRef(a[0].object);
    recording->trainer = trainer;
    Py_RETURN_NONE;
}

/* Checks that the caller may clear gradients before each run, or after it. */
CALL(plan_zero_grad, "")
{
    const struct recording *recording = open_recording();
    return recording && (recording->trainer || !recording->loss.graph_ ||
                         recording_refuses("call zero_grad between backward and step"))
               ? Py_NewRef(Py_None)
               : NULL;
}

/* Notes that the caller will assign to a parameter after each run. */
CALL(plan_assign, "t")
{
    struct recording *recording = open_recording();
    if (!recording)
        return NULL;
    const bool is_weight = !eg_parameter_is_frozen(a[0].parameter);
    if (is_weight && recording->loss.graph_) {
        recording_refuses("both train and assign to a parameter that is not frozen");
        return NULL;
    }
    PyObject *address = PyLong_FromVoidPtr(a[0].parameter);
    const bool is_noted = address && PySet_Add(recording->assigned, address) == 0;
    Py_XDECREF(address);
    recording->has_assigned_weights |= is_weight;
    return is_noted ? Py_NewRef(Py_None) : NULL;
}

static bool add_results(struct recording *recording, PyObject *tensors)
{
    if (!PyTuple_CheckExact(tensors))
        return PyErr_Format(PyExc_TypeError, "the results are no tuple");
    for (Py_ssize_t i = 0; i < Py_SIZE(tensors); i++) {
        const struct tensor *x = (struct tensor *)PyTuple_GetItem(tensors, i);
        if (!is_tensor((PyObject *)x) || x->scope != modes.temporary || !x->expr.graph_)
            return refuse_ended_tensor();
        const struct port port = {x->expr, x->history == TRACKED ? TRACKED : UNTRACKED,
                                  lineage_in(x, x->scope) ? ACROSS_PLAN : FROM_NOTHING,
                                  .is_differentiated = false};
        if (!add_port(&recording->outputs, port))
            return false;
        recording->results++;
    }
    return true;
}

/* Records the plan, with a tuple of tensors as its results, and gives its sources. */
CALL(finish_plan, "y")
{
    struct recording *recording = open_recording();
    if (!recording || !caches_end_recording(recording))
        return NULL;
    if (recording->loss.graph_ && !recording->trainer) {
        recording_refuses("call backward without an optimizer's step; use eg.grad");
        return NULL;
    }
    recording->is_finished = true;
    if (!add_results(recording, a[0].object))
        return NULL;
    const size_t count = recording->outputs.count;
    eg_expr *xs = call_allocate(call, count + 1, sizeof *xs);
    if (!xs)
        return NULL;
    for (size_t i = 0; i < count; i++)
        xs[i] = recording->outputs.items[i].x;
    if (count == 0) /* a plan needs an output */
        xs[0] = eg_constant(modes.temporary->graph, EG_SCALAR, 0);
    struct scope *scope = (struct scope *)Py_NewRef((PyObject *)modes.temporary);
    scope->calls++;
    const eg_status status =
        COMPUTE(recording->trainer ? eg_plan_record_training(recording->plan, recording->trainer,
                                                             recording->loss, xs, count)
                                   : eg_plan_record(recording->plan, xs, count ? count : 1));
    scope->calls--;
    PyObject *sources = succeeds(status) ? recording->sources : NULL;
    if (sources)
        recording->sources = NULL;
    Py_DECREF((PyObject *)scope);
    return sources;
}

static bool has_gradients(eg_trainer *trainer)
{
    eg_model *model = eg_trainer_model(trainer);
    eg_gradients *set = eg_default_gradients(eg_model_device(model));
    for (size_t i = 0, count = eg_model_parameter_count(model); i < count; i++)
        if (eg_gradients_form(set, eg_model_parameter(model, i)) != EG_NO_GRADIENT)
            return true;
    return false;
}

/* An input's values for a run: a tensor's, or an array of the input's own type. */
struct feed {
    eg_expr x;
    const void *array;
};

static bool find_feed(struct call *call, PyObject *object, eg_expr input, struct feed *feed)
{
    if (is_tensor(object))
        return tensor_value((struct tensor *)object, &feed->x);
    struct argument array;
    if (!call_convert(call, 'r', object, &array))
        return false;
    feed->array = array.bytes ? array.bytes : feed;
    return (array.count == eg_count_of(input) * sizeof(float) &&
            (uintptr_t)array.bytes % sizeof(float) == 0) ||
           PyErr_Format(PyExc_ValueError, "an array does not fit the plan's input");
}

/* To a plan its inputs are independent, so a gradient from one to another would be left out. */
static bool are_independent(const struct recording *recording, PyObject *inputs,
                            const struct feed *feeds)
{
    for (size_t i = 0; i < recording->inputs.count; i++) {
        if (!recording->inputs.items[i].is_differentiated || feeds[i].array)
            continue;
        for (size_t j = 0; j < recording->inputs.count; j++) {
            const struct tensor *other = (struct tensor *)PyTuple_GetItem(inputs, (Py_ssize_t)j);
            bool depends = false;
            if (j != i && !feeds[j].array && other->history == TRACKED &&
                !succeeds(eg_depends_on(feeds[j].x, feeds[i].x, &depends)))
                return false;
            if (depends)
                return recording_refuses("take a gradient for an argument from which another was "
                                         "computed; detach that one, or compute it inside");
        }
    }
    return true;
}

static eg_status set_input(eg_plan *plan, eg_expr input, const struct feed *feed)
{
    if (feed->array)
        return eg_type_of(input) == EG_INT32
                   ? eg_plan_set_indices(plan, input, feed->array, eg_count_of(input))
                   : eg_plan_set(plan, input, feed->array, eg_count_of(input));
    eg_tensor *value;
    eg_status status = eg_tensor_of(feed->x, &value);
    if (status == EG_OK) {
        status = eg_plan_set_tensor(plan, input, value);
        eg_tensor_free(value);
    }
    return status;
}

static const struct port *results_of(const struct recording *recording)
{
    return recording->outputs.items + recording->outputs.count - recording->results;
}

/* Taking a result reports the run's error, and waits only if there can be one. */
static eg_status run(const struct recording *recording, const struct feed *feeds, eg_graph *graph,
                     eg_expr *results, bool *has_run)
{
    eg_plan *plan = recording->plan;
    eg_status status = EG_OK;
    for (size_t i = 0; status == EG_OK && i < recording->inputs.count; i++)
        status = set_input(plan, recording->inputs.items[i].x, &feeds[i]);
    if (status == EG_OK)
        *has_run = (status = eg_plan_run(plan)) == EG_OK;
    if (status == EG_OK && recording->results == 0)
        status = eg_plan_wait(plan);
    for (size_t i = 0; status == EG_OK && i < recording->results; i++) {
        eg_tensor *value;
        if ((status = eg_plan_read_tensor(plan, results_of(recording)[i].x, &value)) == EG_OK)
            status = eg_expr_status(results[i] = eg_use_tensor(graph, value));
        eg_tensor_free(value);
    }
    return status;
}

static PyObject *tuple_of_results(struct scope *home, const struct recording *recording,
                                  const eg_expr *xs)
{
    PyObject *tuple = PyTuple_New((Py_ssize_t)recording->results);
    for (size_t i = 0; tuple && i < recording->results; i++) {
        struct tensor *result = (struct tensor *)tensor_new(home, xs[i]);
        if (!result || PyTuple_SetItem(tuple, (Py_ssize_t)i, (PyObject *)result) < 0) {
            Py_CLEAR(tuple);
            break;
        }
        result->history = results_of(recording)[i].history;
        result->lineage = results_of(recording)[i].lineage;
        scope_note_memory(home, eg_count_of(xs[i]) * sizeof(float));
    }
    return tuple;
}

static PyObject *run_with(struct call *call, const struct recording *recording, PyObject *inputs)
{
    struct scope *home = call->scope->home;
    struct feed *feeds =
        call_allocate(call, recording->inputs.count + recording->results, sizeof *feeds);
    if (!feeds)
        return NULL;
    eg_expr *results = (eg_expr *)(feeds + recording->inputs.count);
    for (size_t i = 0; i < recording->inputs.count; i++)
        if (!find_feed(call, PyTuple_GetItem(inputs, (Py_ssize_t)i), recording->inputs.items[i].x,
                       &feeds[i]))
            return NULL;
    if (!are_independent(recording, inputs, feeds) ||
        (recording->trainer && !materialize_tensors()) || !caches_begin_run(recording, home->graph))
        return NULL;
    scope_note_pass(home);
    bool has_run = false;
    const bool is_done = succeeds(COMPUTE(run(recording, feeds, home->graph, results, &has_run)));
    if (has_run)
        caches_end_run(recording);
    return is_done ? tuple_of_results(home, recording, results) : NULL;
}

/* Takes the plan's scope and a tuple of inputs, and gives the results. A training step would leave
 * out any gradients from before, so it then gives None instead of running. */
CALL(run_plan, "gy")
{
    struct scope *scope = a[0].object == Py_None ? call->scope : (struct scope *)a[0].object;
    const struct recording *recording = scope->recording;
    if (!recording || !recording->is_finished || modes.temporary || lock_is_nested())
        return PyErr_Format(PyExc_RuntimeError, "there is no plan that can run here");
    if (!PyTuple_CheckExact(a[1].object) || (size_t)Py_SIZE(a[1].object) != recording->inputs.count)
        return PyErr_Format(PyExc_TypeError, "the plan takes a tuple of %zu inputs",
                            recording->inputs.count);
    if (recording->trainer && has_gradients(recording->trainer))
        Py_RETURN_NONE;
    scope->calls++;
    PyObject *results = run_with(call, recording, a[1].object);
    scope->calls--;
    return results;
}
