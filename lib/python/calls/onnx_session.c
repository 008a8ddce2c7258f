/* Running an ONNX model from arrays to arrays. A handle of kind S is a pool of the library's
 * sessions, so that each thread has its own, and runs it without the lock.
 *
 * An input's memory is borrowed for the call. A large output keeps the memory in which it was
 * computed, unless an input, a weight or another output shares that. */
#include "python/core/call.h"

#include <equigrad/onnx.h>

#include <stdlib.h>

/* Copying a smaller output takes a few microseconds. */
enum { LEAST_ADOPTED_BYTES = 1 << 16 };

struct span {
    uintptr_t start, end;
};

struct session {
    eg_onnx_session *own;
    struct session *next;
};

struct pool {
    eg_onnx *onnx;
    uint64_t next_seed;
    struct session *idle; /* the lock guards these */
    size_t weight_count;
    struct span weights[];
};

struct input {
    Py_buffer array;
    eg_shape shape;
    eg_type type;
    void *copy;
};

/* An output's elements, as a writable buffer. They are the tensor's, or else from malloc. */
struct elements {
    PyObject_HEAD void *start;
    size_t bytes;
    eg_tensor *tensor;
    eg_shape shape;
    eg_type type;
};

struct run {
    struct pool *pool;
    size_t input_count, output_count;
    struct input *inputs;
    struct elements **outputs;
    eg_onnx_tensor *given, *results;
};

static PyTypeObject *elements_type;

static int lend_elements(PyObject *self, Py_buffer *view, int flags)
{
    const struct elements *elements = (struct elements *)self;
    return PyBuffer_FillInfo(view, self, elements->start, (Py_ssize_t)elements->bytes, 0, flags);
}

static void elements_dealloc(PyObject *self)
{
    struct elements *elements = (struct elements *)self;
    if (elements->tensor)
        eg_tensor_free(elements->tensor);
    else
        free(elements->start);
    PyObject_Free(self);
    Py_DECREF((PyObject *)elements_type);
}

static PyType_Spec elements_spec = {
    "equigrad._core.Elements", sizeof(struct elements), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
    (PyType_Slot[]){
        {Py_tp_dealloc, elements_dealloc}, {Py_bf_getbuffer, lend_elements}, {0, NULL}}};

/* The host memory that a tensor may read. */
static struct span span_of(const eg_tensor *tensor)
{
    const eg_memory *memory = eg_tensor_memory(tensor);
    const uintptr_t start = (uintptr_t)memory->handle;
    return memory->kind == EG_HOST_MEMORY ? (struct span){start, start + memory->bytes}
                                          : (struct span){0};
}

static void count_weight(eg_tensor *weight, void *count)
{
    (void)weight;
    ++*(size_t *)count;
}

static void note_weight(eg_tensor *weight, void *context)
{
    struct pool *pool = context;
    pool->weights[pool->weight_count++] = span_of(weight);
}

static void free_pool(void *context)
{
    struct pool *pool = context;
    for (struct session *next; pool->idle; pool->idle = next) {
        next = pool->idle->next;
        eg_onnx_session_free(pool->idle->own);
        PyMem_Free(pool->idle);
    }
    PyMem_Free(pool);
}

CALL(onnx_session, "Ou")
{
    if (!elements_type && !(elements_type = (PyTypeObject *)PyType_FromSpec(&elements_spec)))
        return NULL;
    size_t count = 0;
    if (!succeeds(eg_onnx_list_weights(a[0].handle, count_weight, &count)))
        return NULL;
    struct pool *pool = PyMem_Calloc(1, sizeof *pool + count * sizeof *pool->weights);
    if (!pool)
        return PyErr_NoMemory();
    pool->onnx = a[0].handle;
    pool->next_seed = a[1].u;
    PyObject *handle = handle_new('S', pool, free_pool, a[0].object);
    if (handle && !succeeds(eg_onnx_list_weights(pool->onnx, note_weight, pool)))
        Py_CLEAR(handle);
    return handle;
}

/* The latest session comes first, since it has the plans. Each has its own seed, or two threads
 * would make the same draws. */
static struct session *take_session(struct pool *pool)
{
    struct session *session = pool->idle;
    if (session) {
        pool->idle = session->next;
        return session;
    }
    if (!(session = PyMem_Malloc(sizeof *session)))
        return (void *)PyErr_NoMemory();
    const eg_onnx_session_options options = {sizeof options, .seed = pool->next_seed++,
                                             .is_interrupted = is_interrupted};
    if (succeeds(eg_onnx_session_new(pool->onnx, &options, &session->own)))
        return session;
    PyMem_Free(session);
    return NULL;
}

static bool convert_port(struct call *call, PyObject *item, Py_ssize_t fields, const char **name,
                         eg_type *type)
{
    if (!PyTuple_Check(item) || Py_SIZE(item) != fields)
        return PyErr_Format(PyExc_TypeError, "onnx_run: a tuple of %zd is needed", fields);
    struct argument text, code;
    if (!call_convert(call, 's', PyTuple_GetItem(item, 0), &text) ||
        !call_convert(call, 'i', PyTuple_GetItem(item, 1), &code))
        return false;
    *name = text.text;
    *type = (eg_type)code.i;
    return *type == EG_NO_TYPE || *type == EG_FLOAT32 || *type == EG_FLOAT16 ||
           eg_type_is_integer(*type) ||
           PyErr_Format(PyExc_TypeError, "onnx_run: %d is no type of arrays", code.i);
}

static bool convert_input(struct call *call, PyObject *item, const char **name, struct input *input)
{
    const Py_buffer *array = &input->array;
    if (!convert_port(call, item, 3, name, &input->type) ||
        PyObject_GetBuffer(PyTuple_GetItem(item, 2), &input->array, PyBUF_ND) < 0)
        return false;
    if (array->ndim > EG_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "input %R has %d axes, but the limit is %d",
                            PyTuple_GetItem(item, 0), array->ndim, EG_MAX_RANK);
    int64_t sizes[EG_MAX_RANK];
    for (int axis = 0; axis < array->ndim; axis++)
        sizes[axis] = array->shape[axis];
    input->shape = eg_shape_from(array->ndim, sizes);
    return true;
}

static bool convert_run(struct call *call, PyObject *inputs, PyObject *outputs, struct run *run)
{
    if (!PyTuple_Check(inputs) || !PyTuple_Check(outputs))
        return PyErr_Format(PyExc_TypeError, "onnx_run: the inputs and outputs must be tuples");
    const size_t n = (size_t)Py_SIZE(inputs), m = (size_t)Py_SIZE(outputs);
    if (!(run->inputs = call_allocate(call, n, sizeof *run->inputs)) ||
        !(run->outputs = (struct elements **)call_allocate(call, m, sizeof(void *))) ||
        !(run->given = call_allocate(call, n + m, sizeof *run->given)))
        return false;
    run->results = run->given + n;
    run->input_count = n;
    run->output_count = m;
    for (size_t i = 0; i < n; i++)
        if (!convert_input(call, PyTuple_GetItem(inputs, (Py_ssize_t)i), &run->given[i].name,
                           &run->inputs[i]))
            return false;
    for (size_t i = 0; i < m; i++)
        if (!(run->outputs[i] = (struct elements *)PyType_GenericAlloc(elements_type, 0)) ||
            !convert_port(call, PyTuple_GetItem(outputs, (Py_ssize_t)i), 2, &run->results[i].name,
                          &run->outputs[i]->type))
            return false;
    return true;
}

static eg_status allocate_elements(size_t bytes, void **memory)
{
    if ((*memory = malloc(bytes ? bytes : 1)))
        return EG_OK;
    eg_set_last_error("onnx_run: there is no memory for an array of %zu bytes", bytes);
    return EG_OUT_OF_MEMORY;
}

/* Integers are copied, since another thread could change an index after it has been checked. */
static eg_status wrap_input(eg_device *device, struct input *input, eg_tensor **tensor)
{
    eg_memory memory = {sizeof memory, EG_HOST_MEMORY, input->type, input->array.buf,
                        .bytes = (size_t)input->array.len};
    if (eg_type_is_integer(input->type) || (uintptr_t)memory.handle % sizeof(float) != 0) {
        const eg_status status = allocate_elements(memory.bytes, &input->copy);
        if (status != EG_OK)
            return status;
        memory.handle = memcpy(input->copy, memory.handle, memory.bytes);
    }
    return eg_tensor_wrap(device, input->shape, &memory, NULL, NULL, tensor);
}

/* Where the elements lie, if they are row-major on the host in this type; or else NULL. */
static void *dense_elements(const eg_tensor *tensor, eg_type type)
{
    const eg_memory *memory = eg_tensor_memory(tensor);
    const eg_shape shape = eg_tensor_shape(tensor);
    int64_t stride = 1;
    for (int axis = shape.rank; axis-- > 0; stride *= shape.sizes[axis])
        if (shape.sizes[axis] > 1 && memory->strides[axis] != stride)
            return NULL;
    if (memory->kind != EG_HOST_MEMORY || memory->type != type || stride == 0)
        return NULL;
    return (char *)memory->handle + (size_t)memory->offset * eg_type_bytes(type, EG_SCALAR);
}

static bool overlap(struct span a, struct span b)
{
    return a.start < b.end && b.start < a.end;
}

static bool is_shared(const struct run *run, size_t number, struct span span)
{
    for (size_t i = 0; i < run->input_count; i++)
        if (overlap(span, span_of(run->given[i].tensor)))
            return true;
    for (size_t i = 0; i < number; i++)
        if (run->outputs[i]->tensor && overlap(span, span_of(run->outputs[i]->tensor)))
            return true;
    for (size_t i = 0; i < run->pool->weight_count; i++)
        if (overlap(span, run->pool->weights[i]))
            return true;
    return false;
}

static eg_status take_output(const struct run *run, size_t number)
{
    eg_tensor *tensor = run->results[number].tensor;
    struct elements *output = run->outputs[number];
    const eg_type computed = eg_tensor_type(tensor);
    if (output->type == EG_NO_TYPE)
        output->type = eg_type_is_integer(computed) ? computed : EG_FLOAT32;
    output->shape = eg_tensor_shape(tensor);
    const size_t count = eg_shape_count(output->shape);
    output->bytes = count * eg_type_bytes(output->type, EG_SCALAR);
    void *dense = dense_elements(tensor, output->type);
    const struct span span = {(uintptr_t)dense, (uintptr_t)dense + output->bytes};
    if (dense && output->bytes >= LEAST_ADOPTED_BYTES && !is_shared(run, number, span)) {
        output->tensor = eg_tensor_retain(tensor);
        output->start = dense;
        return EG_OK;
    }
    const eg_status status = allocate_elements(output->bytes, &output->start);
    if (status != EG_OK)
        return status;
    if (!dense)
        return eg_tensor_read_typed(tensor, output->type, output->start, count);
    memcpy(output->start, dense, output->bytes);
    return EG_OK;
}

static eg_status compute_run(eg_onnx_session *session, const struct run *run)
{
    eg_device *device = eg_model_device(eg_onnx_model(run->pool->onnx));
    eg_status status = EG_OK;
    for (size_t i = 0; status == EG_OK && i < run->input_count; i++)
        status = wrap_input(device, &run->inputs[i], &run->given[i].tensor);
    if (status == EG_OK)
        status =
            eg_onnx_run(session, run->given, run->input_count, run->results, run->output_count);
    for (size_t i = 0; status == EG_OK && i < run->output_count; i++)
        status = take_output(run, i);
    for (size_t i = 0; i < run->input_count + run->output_count; i++)
        eg_tensor_free(run->given[i].tensor);
    return status;
}

static PyObject *list_outputs(const struct run *run)
{
    PyObject *list = PyList_New((Py_ssize_t)run->output_count);
    for (size_t i = 0; list && i < run->output_count; i++) {
        const struct elements *output = run->outputs[i];
        PyObject *item = Py_BuildValue("NiO", shape_tuple(output->shape), output->type, output);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

/* An input is (name, type, row-major array), and an output is (name, type), where type 0 is the one
 * that is computed. Gives (shape, type, buffer) for each output. */
CALL(onnx_run, "Syy")
{
    struct run run = {.pool = a[0].handle};
    struct session *session =
        convert_run(call, a[1].object, a[2].object, &run) ? take_session(run.pool) : NULL;
    PyObject *outputs = NULL;
    if (session) {
        const eg_status status = COMPUTE_OUTSIDE(compute_run(session->own, &run));
        session->next = run.pool->idle;
        run.pool->idle = session;
        outputs = succeeds(status) ? list_outputs(&run) : NULL;
    }
    for (size_t i = 0; i < run.input_count; i++) {
        PyBuffer_Release(&run.inputs[i].array);
        free(run.inputs[i].copy);
    }
    for (size_t i = 0; i < run.output_count; i++)
        Py_XDECREF((PyObject *)run.outputs[i]);
    return outputs;
}
