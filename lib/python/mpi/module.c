/* The extension module equigrad._mpi. It stands apart so that `import equigrad` loads no MPI. */
#include "python/extension.h"

#include <equigrad/mpi.h>

static const struct services *core;
static struct function *declared;

/* CALL runs this as the module loads, before there is a core to pass the function to. */
void declare_function(struct function *function)
{
    function->next = declared;
    declared = function;
}

void compute_begin(void)
{
    core->compute_begin();
}

eg_status compute_end(eg_status status)
{
    return core->compute_end(status);
}

static PyObject *none_or_raise(eg_status status)
{
    return status == EG_OK ? Py_NewRef(Py_None) : core->raise_status(status);
}

/* The outcome of a collective call: None, or an exception that all ranks have. That is returned,
 * to tell it from one that the dispatcher raises, on this rank alone. */
static PyObject *shared_outcome(eg_status status)
{
    PyObject *type, *error, *traceback;
    if (status == EG_OK)
        Py_RETURN_NONE;
    core->raise_status(status);
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

/* Calls the base class's own method, so that the number is that of a real communicator. */
static bool fortran_handle(PyObject *mpi4py, PyObject *communicator, long *number)
{
    PyObject *class = communicator ? PyObject_GetAttrString(mpi4py, "Comm") : NULL, *handle = NULL;
    if (class && PyType_Check(class) && PyObject_TypeCheck(communicator, (PyTypeObject *)class))
        handle = PyObject_CallMethod(class, "py2f", "(O)", communicator);
    else if (class)
        PyErr_Format(PyExc_TypeError, "a communicator of mpi4py is needed, not %R", communicator);
    *number = handle ? PyLong_AsLong(handle) : -1;
    Py_XDECREF(class);
    Py_XDECREF(handle);
    return !PyErr_Occurred();
}

/* If mpi4py has initialized another library, ours is not initialized; or else the loader has bound
 * our calls to that one, whose numbers for handles are not those of our header. */
static bool shares_library(PyObject *mpi4py)
{
    int is_initialized = 0;
    long world;
    PyObject *theirs = PyObject_GetAttrString(mpi4py, "COMM_WORLD");
    const bool has_world = fortran_handle(mpi4py, theirs, &world);
    Py_XDECREF(theirs);
    if (!has_world)
        return false;
#ifdef OPEN_MPI
    const bool may_be_ours = world == 0; /* its MPI_Comm_f2c aborts unless it is initialized */
#else
    const bool may_be_ours = true;
#endif
    if (may_be_ours && MPI_Initialized(&is_initialized) == MPI_SUCCESS && is_initialized &&
        MPI_Comm_f2c((MPI_Fint)world) == MPI_COMM_WORLD)
        return true;
    eg_set_last_error("mpi4py runs on another MPI library than Equigrad's; build it with the same "
                      "mpicc: pip install --force-reinstall --no-binary mpi4py mpi4py");
    return core->raise_status(EG_UNAVAILABLE);
}

/* Asks mpi4py a question that is safe at any time, and raises the message unless it gets `want`. */
static bool answers(PyObject *mpi4py, const char *question, PyObject *want, const char *message)
{
    PyObject *answer = PyObject_CallMethod(mpi4py, question, NULL);
    if (answer && answer != want)
        PyErr_SetString(PyExc_RuntimeError, message);
    Py_XDECREF(answer);
    return !PyErr_Occurred();
}

static bool communicator_of(PyObject *object, MPI_Comm *communicator)
{
    long number;
    PyObject *mpi4py = PyImport_ImportModule("mpi4py.MPI");
    const bool is_found = mpi4py &&
                          answers(mpi4py, "Is_initialized", Py_True,
                                  "MPI has not been initialized; call MPI.Init_thread() first") &&
                          answers(mpi4py, "Is_finalized", Py_False, "MPI has been finalized") &&
                          shares_library(mpi4py) && fortran_handle(mpi4py, object, &number);
    Py_XDECREF(mpi4py);
    if (is_found)
        *communicator = MPI_Comm_f2c((MPI_Fint)number);
    return is_found;
}

/* The handles of kind J are jobs, and their owners are their gradient sets. Freeing a job is
 * collective, so only `close` does. A rank with no model makes the others fail too. */
CALL(new_job, "!y?Mi")
{
    MPI_Comm communicator;
    eg_mpi_job *job;
    if (!communicator_of(a[0].object, &communicator))
        return NULL;
    const eg_status status = COMPUTE(eg_mpi_new(communicator, a[1].handle, a[2].i, &job));
    if (status != EG_OK)
        return core->raise_status(status);
    PyObject *set = core->handle_new('G', eg_mpi_gradients(job), NULL, a[1].object);
    PyObject *handle = set ? core->handle_new('J', job, NULL, set) : NULL;
    Py_XDECREF(set);
    return handle;
}

CALL(close, "J")
{
    struct handle *handle = (struct handle *)a[0].object;
    if (core->lock_is_nested())
        return PyErr_Format(PyExc_RuntimeError, "a job cannot be closed from inside another call");
    handle->pointer = ((struct handle *)handle->owner)->pointer = NULL;
    compute_begin();
    eg_mpi_free(a[0].handle);
    return none_or_raise(compute_end(EG_OK));
}

CALL(shards, "J")
{
    return Py_BuildValue("ii", eg_mpi_first_shard(a[0].handle), eg_mpi_end_shard(a[0].handle));
}

CALL(stream, "ui")
{
    return PyLong_FromUnsignedLongLong(eg_mpi_random(0, a[0].u, a[1].i).stream);
}

/* A job counts an interrupted pass as the step's failure, so the call could not be made again. */
CALL(backward, "xiJ")
{
    if (!core->prepare_backward(call, &a[0]))
        return NULL;
    core->put_off_interrupts();
    return none_or_raise(COMPUTE(eg_mpi_backward(a[2].handle, a[1].i, a[0].x)));
}

CALL(combine, "J")
{
    float loss;
    const eg_status status = COMPUTE(eg_mpi_combine(a[0].handle, &loss));
    return status == EG_OK ? PyFloat_FromDouble(loss) : shared_outcome(status);
}

/* The job's set, for as long as the job is open. */
CALL(gradients, "J")
{
    return Py_NewRef(((struct handle *)a[0].object)->owner);
}

CALL(broadcast, "!J")
{
    return shared_outcome(COMPUTE(eg_mpi_broadcast(a[0].handle)));
}

CALL(update, "!JT")
{
    return shared_outcome(COMPUTE(eg_mpi_update(a[0].handle, a[1].handle)));
}

static bool has_one_generator(const struct argument *generators)
{
    return generators->count <= 1 ||
           PyErr_Format(PyExc_ValueError, "a checkpoint holds one generator, and not %zu",
                        generators->count);
}

CALL(save, "JT?Rw")
{
    if (!has_one_generator(&a[2]))
        return NULL;
    return shared_outcome(COMPUTE(eg_mpi_save(a[0].handle, a[1].handle, a[2].handle, a[3].text)));
}

CALL(load, "!JT?Rw")
{
    if (!has_one_generator(&a[2]))
        return NULL;
    return shared_outcome(COMPUTE(eg_mpi_load(a[0].handle, a[1].handle, a[2].handle, a[3].text)));
}

/* Takes the message of this rank's failure, or None. */
CALL(agree, "J?s")
{
    if (a[1].is_given)
        eg_set_last_error("%s", a[1].text);
    const eg_status own = a[1].is_given ? EG_INVALID_ARGUMENT : EG_OK;
    return shared_outcome(COMPUTE(eg_mpi_agree(a[0].handle, own)));
}

PyMODINIT_FUNC PyInit__mpi(void); /* NOLINT(bugprone-reserved-identifier): Python's name */

PyMODINIT_FUNC PyInit__mpi(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "equigrad._mpi", .m_size = -1};
    if (!(core = PyCapsule_Import(SERVICES_NAME, 0)))
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    for (struct function *next; module && declared; declared = next) {
        next = declared->next;
        core->declare_function(declared);
    }
    if (module && (!core->add_functions(module) ||
                   PyModule_AddIntConstant(module, "MAX_SHARDS", EG_MPI_MAX_SHARDS) < 0))
        Py_CLEAR(module);
    return module;
}
