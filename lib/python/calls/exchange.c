/* Lending tensors' memory to NumPy, borrowing memory that cannot change, and moving stored types
 * between devices. _exchange.py and _conversion.py decide when sharing is safe. */
#include "python/calls/exchange.h"

enum { WORD_BYTES = 4, CUDA_ALIGNMENT = 16 };

/* Read-only bytes, which their owner keeps. */
struct memory {
    PyObject_HEAD void *start;
    size_t bytes;
    PyObject *owner;
};

PyTypeObject *memory_type;

static int memory_get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    const struct memory *memory = (struct memory *)self;
    return PyBuffer_FillInfo(view, self, memory->start, (Py_ssize_t)memory->bytes, 1, flags);
}

static void memory_dealloc(PyObject *self)
{
    Py_XDECREF(((struct memory *)self)->owner);
    PyObject_Free(self);
    Py_DECREF((PyObject *)memory_type);
}

PyType_Spec memory_spec = {
    "equigrad._core.Memory", sizeof(struct memory), 0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
    (PyType_Slot[]){
        {Py_tp_dealloc, memory_dealloc}, {Py_bf_getbuffer, memory_get_buffer}, {0, NULL}}};

static PyObject *memory_new(void *start, size_t bytes, PyObject *owner)
{
    static max_align_t nothing; /* NumPy takes a null pointer as a request to allocate */
    struct memory *memory = (struct memory *)PyType_GenericAlloc(memory_type, 0);
    if (!memory)
        return NULL;
    memory->start = bytes > 0 ? start : &nothing;
    memory->bytes = bytes;
    memory->owner = Py_NewRef(owner);
    return (PyObject *)memory;
}

/* Python 3.11 has no __buffer__, so this passes the request on to an array from the package. */
int tensor_get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    const bool takes_any =
        (flags & ~PyBUF_FORMAT) == PyBUF_STRIDES || (flags & ~PyBUF_FORMAT) == PyBUF_INDIRECT;
    const char *order = takes_any                                            ? NULL
                        : (flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS ? "F"
                                                                             : "C";
    view->obj = NULL;
    if (flags & PyBUF_WRITABLE) {
        PyErr_SetString(PyExc_BufferError, "a tensor never changes; numpy() gives a copy that can");
        return -1;
    }
    PyObject *array = PyObject_CallMethod(self, "_buffer", "z", order);
    int result = -1;
    if (array && is_tensor(array))
        PyErr_SetString(PyExc_TypeError, "a tensor's buffer must be an array");
    else if (array)
        result = PyObject_GetBuffer(array, view, flags);
    Py_XDECREF(array);
    return result;
}

static bool has_blocks(eg_type type)
{
    return type == EG_Q8 || type == EG_Q4;
}

size_t element_bytes(eg_type type)
{
    return type == EG_FLOAT64 ? sizeof(double) : eg_type_bytes(type, EG_SCALAR);
}

void set_dense_strides(struct strided *array)
{
    uint64_t stride = 1; /* which can overflow only if the array is empty */
    for (int axis = array->shape.rank; axis-- > 0; stride *= (uint64_t)array->shape.sizes[axis])
        array->strides[axis] = (int64_t)(stride & INT64_MAX);
}

static bool is_dense(const struct strided *array)
{
    struct strided dense = *array;
    set_dense_strides(&dense);
    for (int axis = 0; axis < array->shape.rank; axis++)
        if (array->shape.sizes[axis] > 1 && array->strides[axis] != dense.strides[axis])
            return eg_shape_count(array->shape) == 0;
    return true;
}

/* The bytes that an array reaches, and how many of those come before its first element. */
struct span {
    int64_t before, bytes;
};

static bool find_span(const struct strided *array, struct span *span)
{
    const int64_t size = (int64_t)element_bytes(array->type);
    const bool is_empty = eg_shape_count(array->shape) == 0;
    *span = (struct span){0, is_empty ? 0 : size};
    for (int axis = 0; axis < array->shape.rank && !is_empty; axis++) {
        int64_t reach;
        if (__builtin_mul_overflow(array->strides[axis], (array->shape.sizes[axis] - 1) * size,
                                   &reach) ||
            (reach < 0 ? __builtin_sub_overflow(span->bytes, reach, &span->bytes)
                       : __builtin_add_overflow(span->bytes, reach, &span->bytes)))
            return PyErr_Format(PyExc_BufferError, "the array's strides overflow");
        span->before -= reach < 0 ? reach : 0;
    }
    return true;
}

PyObject *view_of(const struct strided *array, PyObject *owner)
{
    struct span span;
    if (!find_span(array, &span))
        return NULL;
    eg_shape strides = array->shape;
    for (int axis = 0; axis < strides.rank; axis++)
        strides.sizes[axis] = span.bytes > 0 && array->shape.sizes[axis] > 1
                                  ? array->strides[axis] * (int64_t)element_bytes(array->type)
                                  : 0;
    char *start = span.bytes > 0 ? array->first - span.before : NULL;
    return Py_BuildValue("NiNLN", memory_new(start, (size_t)span.bytes, owner), (int)array->type,
                         shape_tuple(array->shape), (long long)span.before, shape_tuple(strides));
}

/* Keeping a parameter's value in the graph would make the next update copy it. */
bool take_value(struct call *call, const struct argument *tensor, eg_tensor **value)
{
    eg_parameter *parameter = ((struct tensor *)tensor->object)->parameter;
    scope_note_pass(call->scope);
    scope_note_memory(call->scope, eg_count_of(tensor->x) * sizeof(float));
    return succeeds(parameter ? eg_tensor_of_parameter(parameter, value)
                              : COMPUTE(eg_tensor_of(tensor->x, value)));
}

bool describe_value(const eg_tensor *value, eg_type type, struct strided *array)
{
    const eg_memory *memory = eg_tensor_memory(value);
    *array = (struct strided){memory->kind, type, eg_tensor_shape(value), .first = NULL};
    if (memory->type != type || has_blocks(type) || memory->kind == EG_OPENCL_MEMORY ||
        array->shape.batch != 1)
        return false;
    if (eg_shape_count(array->shape) > 0)
        array->first = (char *)memory->handle + memory->offset * (int64_t)element_bytes(type);
    memcpy(array->strides, memory->strides, sizeof array->strides);
    return true;
}

static void free_value(void *value)
{
    eg_tensor_free(value);
}

/* Gives view_of a tensor's own memory, or None if NumPy cannot read that. For q8 and q4, the array
 * is of bytes if `as_stored`. */
CALL(share, "vb")
{
    eg_tensor *value;
    if (eg_device_native(call->scope->device)->kind != EG_HOST_MEMORY)
        Py_RETURN_NONE;
    if (!take_value(call, &a[0], &value))
        return NULL;
    const eg_type type = tensor_element_type((struct tensor *)a[0].object, a[0].x);
    const eg_memory *memory = eg_tensor_memory(value);
    PyObject *owner = handle_new(0, value, free_value, NULL);
    if (!owner)
        return NULL;
    struct strided array;
    bool can_share = describe_value(value, type, &array);
    if (a[1].b && has_blocks(type) && memory->type == type) {
        const eg_shape bytes = EG_SHAPE((int64_t)eg_type_bytes(type, array.shape));
        array = (struct strided){EG_HOST_MEMORY, EG_UINT8, bytes, memory->handle, {1}};
        can_share = true;
    }
    PyObject *view = can_share ? view_of(&array, owner) : Py_NewRef(Py_None);
    Py_DECREF(owner);
    return view;
}

bool can_wrap(const struct strided *array)
{
    if (array->type == EG_FLOAT64 || (uintptr_t)array->first % WORD_BYTES != 0)
        return false;
    if (array->type == EG_FLOAT32 || array->type == EG_INT32)
        return true;
    return is_dense(array) && (array->kind == EG_HOST_MEMORY ||
                               ((uintptr_t)array->first % CUDA_ALIGNMENT == 0 &&
                                eg_type_bytes(array->type, array->shape) % WORD_BYTES == 0));
}

struct loan {
    struct release release;
    PyObject *owner;
};

static void end_loan(struct release *release)
{
    Py_DECREF(((struct loan *)release)->owner);
    PyMem_Free(release);
}

bool wrap_array(eg_device *device, const struct strided *array, PyObject *owner, eg_tensor **value)
{
    struct span span = {0, (int64_t)eg_type_bytes(array->type, array->shape)};
    const bool has_strides = !is_dense(array);
    if (has_strides && !find_span(array, &span))
        return false;
    eg_memory memory = {sizeof memory,
                        array->kind,
                        array->type,
                        span.bytes > 0 ? array->first - span.before : NULL,
                        (size_t)span.bytes,
                        span.before / WORD_BYTES,
                        .has_strides = has_strides};
    memcpy(memory.strides, array->strides, sizeof memory.strides);
    struct loan *loan = PyMem_Malloc(sizeof *loan);
    if (!loan)
        return PyErr_NoMemory();
    *loan = (struct loan){{.run = end_loan}, Py_NewRef(owner)};
    const eg_status status =
        eg_tensor_wrap(device, array->shape, &memory, release_later, loan, value);
    if (status != EG_OK)
        end_loan(&loan->release);
    return succeeds(status);
}

/* Fills in the array's place and strides from a buffer that should hold its shape and type. */
static bool describe_buffer(const Py_buffer *view, struct strided *array, bool *is_in_words)
{
    const size_t bytes = eg_type_bytes(array->type, array->shape);
    const bool is_contiguous = PyBuffer_IsContiguous(view, 'C');
    bool fits = bytes == (size_t)view->len && (is_contiguous || view->ndim == array->shape.rank);
    array->first = view->buf;
    set_dense_strides(array);
    *is_in_words = is_contiguous || (view->itemsize == WORD_BYTES &&
                                     (array->type == EG_FLOAT32 || array->type == EG_INT32));
    for (int axis = 0; fits && !is_contiguous && axis < view->ndim; axis++) {
        fits = view->shape[axis] == array->shape.sizes[axis];
        *is_in_words &= view->strides[axis] % WORD_BYTES == 0;
        array->strides[axis] = view->strides[axis] / WORD_BYTES;
    }
    return fits ||
           PyErr_Format(PyExc_ValueError, "%zd bytes are no tensor of that type and shape %s",
                        view->len, eg_shape_text(array->shape).chars);
}

/* A tensor over a buffer that will never change, or None if its layout needs a copy. */
CALL(wrap, "ghiy")
{
    struct strided array = {EG_HOST_MEMORY, (eg_type)a[2].i, a[1].shape, .first = NULL};
    PyObject *owner = PyMemoryView_FromObject(a[3].object), *result = NULL;
    Py_buffer view;
    if (!owner || PyObject_GetBuffer(owner, &view, PyBUF_STRIDES) < 0) {
        Py_XDECREF(owner);
        return NULL;
    }
    bool is_in_words;
    eg_tensor *value = NULL;
    if (describe_buffer(&view, &array, &is_in_words)) {
        if (!is_in_words || !can_wrap(&array))
            result = Py_NewRef(Py_None);
        else if (wrap_array(call->scope->device, &array, owner, &value))
            result = value_result(call, value);
    }
    PyBuffer_Release(&view);
    Py_DECREF(owner);
    return result;
}

/* The library moves a narrow type's bytes only as a parameter's. Frees the value. */
static eg_status move_value(eg_tensor *value, eg_device *device, eg_tensor **moved)
{
    eg_parameter *source = NULL, *clone = NULL;
    eg_status status = eg_parameter_of_tensor(value, NULL, &source);
    if (status == EG_OK)
        status = eg_parameter_clone(source, device, &clone);
    if (status == EG_OK)
        status = eg_tensor_of_parameter(clone, moved);
    eg_parameter_free(clone);
    eg_parameter_free(source);
    eg_tensor_free(value);
    return status;
}

/* A tensor of numbers on another device, in the type that it is stored in. */
CALL(move, "gv")
{
    eg_tensor *value, *moved = NULL;
    if (!take_value(call, &a[1], &value))
        return NULL;
    scope_note_memory(((struct tensor *)a[1].object)->scope, eg_tensor_memory(value)->bytes);
    return succeeds(COMPUTE(move_value(value, call->scope->device, &moved)))
               ? value_result(call, moved)
               : NULL;
}
