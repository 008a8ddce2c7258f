/* DLPack's capsules, both ways. */
#include "python/calls/exchange.h"

#include <stdlib.h>

/* The structs of DLPack 1.0, whose layout is its specification. They are declared here because
 * Debian's dlpack.h, of version 0.6, lacks the versioned one. */
enum { DL_CPU = 1, DL_CUDA = 2, DL_PINNED = 3 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

struct dl_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *sizes, *strides;
    uint64_t byte_offset;
};

struct dl_legacy {
    struct dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_legacy *self);
};

struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    struct dl_tensor tensor;
};

static const char legacy_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

static const struct {
    eg_type type;
    uint8_t code;
} codes[] = {{EG_FLOAT32, DL_FLOAT},   {EG_FLOAT64, DL_FLOAT}, {EG_FLOAT16, DL_FLOAT},
             {EG_BFLOAT16, DL_BFLOAT}, {EG_BOOL, DL_BOOL},     {EG_INT8, DL_INT},
             {EG_INT16, DL_INT},       {EG_INT32, DL_INT},     {EG_INT64, DL_INT},
             {EG_UINT8, DL_UINT},      {EG_UINT16, DL_UINT},   {EG_UINT32, DL_UINT},
             {EG_UINT64, DL_UINT}};

enum { TYPES = sizeof codes / sizeof *codes };

/* DLPack's number for CUDA's legacy default stream is also the driver's handle. */
enum { NO_STREAM = -1, LEGACY_STREAM = 1 };

static void *stream_of(int64_t number)
{
    return (void *)(intptr_t)number; /* NOLINT(performance-no-int-to-ptr): as DLPack has it */
}

/* What a capsule lends. Its deleter may run on any thread, and so uses nothing of Python's. */
struct lent {
    union {
        struct dl_legacy legacy;
        struct dl_versioned versioned;
    };
    struct strided array;
    eg_tensor *value;
    void *host_copy;
    bool is_on_legacy_stream;
};

/* The device may reuse the memory at once, so it first waits for the consumer's stream. Only the
 * default stream is sure to exist still. */
static void free_lent(struct lent *lent)
{
    if (lent->is_on_legacy_stream)
        (void)eg_device_run_after(eg_tensor_device(lent->value), stream_of(LEGACY_STREAM));
    eg_tensor_free(lent->value);
    free(lent->host_copy);
    free(lent);
}

static void delete_legacy(struct dl_legacy *self)
{
    free_lent(self->context);
}

static void delete_versioned(struct dl_versioned *self)
{
    free_lent(self->context);
}

/* A consumer renames the capsule that it takes. */
static void free_unless_taken(PyObject *capsule)
{
    const char *name = PyCapsule_GetName(capsule);
    if (name == legacy_name || name == versioned_name)
        free_lent(PyCapsule_GetPointer(capsule, name));
}

static PyObject *capsule_of(struct lent *lent, int ordinal, bool is_versioned, bool is_copy)
{
    struct strided *array = &lent->array;
    const bool is_cuda = array->kind == EG_CUDA_MEMORY;
    size_t row = 0;
    while (codes[row].type != array->type)
        row++;
    const struct dl_tensor tensor = {array->first,
                                     is_cuda ? DL_CUDA : DL_CPU,
                                     is_cuda ? ordinal : 0,
                                     array->shape.rank,
                                     codes[row].code,
                                     (uint8_t)(8 * element_bytes(array->type)),
                                     .lanes = 1,
                                     array->shape.sizes,
                                     array->strides,
                                     .byte_offset = 0};
    if (is_versioned)
        lent->versioned = (struct dl_versioned){
            1, 0, lent, delete_versioned, is_copy ? DL_IS_COPIED : DL_READ_ONLY, tensor};
    else
        lent->legacy = (struct dl_legacy){tensor, lent, delete_legacy};
    return PyCapsule_New(lent, is_versioned ? versioned_name : legacy_name, free_unless_taken);
}

/* DLPack has no blocks, so those are widened. */
static eg_type exported_type(const struct argument *tensor)
{
    const eg_type type = tensor_element_type((struct tensor *)tensor->object, tensor->x);
    return type == EG_Q8 || type == EG_Q4 ? EG_FLOAT32 : type;
}

/* Replaces a value with a dense one of `type`, in new memory that nothing else holds. */
static eg_status copy_on_device(eg_tensor **value, eg_type type)
{
    eg_graph *graph;
    eg_tensor *copy = NULL;
    eg_status status = eg_graph_new(eg_tensor_device(*value), &graph);
    if (status == EG_OK)
        status = eg_graph_watch(graph, 0);
    if (status == EG_OK) {
        const eg_expr x = eg_use_tensor(graph, *value);
        status = eg_tensor_of(eg_type_is_integer(type) ? eg_bitwise_or(x, x) : eg_convert(x, type),
                              &copy);
    }
    eg_graph_free(graph);
    eg_tensor_free(*value);
    *value = copy;
    return status;
}

static bool copy_to_host(const struct argument *tensor, struct lent *lent)
{
    enum { ALIGNMENT = 256 }; /* which DLPack asks for */
    const eg_type type = exported_type(tensor);
    const size_t count = eg_count_of(tensor->x);
    eg_shape shape = eg_shape_of(tensor->x);
    if (shape.batch != 1)
        return PyErr_Format(PyExc_BufferError, "a batch cannot be exported");
    void *copy =
        aligned_alloc(ALIGNMENT, (count * element_bytes(type) / ALIGNMENT + 1) * ALIGNMENT);
    if (!(lent->host_copy = copy))
        return PyErr_NoMemory();
    lent->array = (struct strided){EG_HOST_MEMORY, type, shape, .first = count ? copy : NULL};
    set_dense_strides(&lent->array);
    eg_tensor_free(lent->value); /* which was taken so that it is computed once */
    lent->value = NULL;
    return succeeds(COMPUTE(type == EG_FLOAT64 ? eg_read_double(tensor->x, copy, count)
                                               : eg_read_typed(tensor->x, type, copy, count)));
}

/* PyTorch ends the process if it is given a negative stride. */
static bool steps_backwards(const struct strided *array)
{
    for (int axis = 0; axis < array->shape.rank; axis++)
        if (array->strides[axis] < 0)
            return true;
    return false;
}

/* Takes a tensor, whether the capsule is versioned, whether to copy, and the consumer's CUDA stream
 * or None for the host. Gives None if the tensor cannot be shared so. */
CALL(dlpack_export, "vbb?n")
{
    const eg_native *native = eg_device_native(call->scope->device);
    const bool copies = a[2].b, on_device = a[3].is_given;
    const eg_type type = exported_type(&a[0]);
    if (on_device && (native->kind != EG_CUDA_MEMORY || a[3].n == 0 || a[3].n < NO_STREAM))
        return PyErr_Format(PyExc_BufferError, "%R is no stream of the tensor's device",
                            a[3].object);
    if (!copies && !on_device && native->kind != EG_HOST_MEMORY)
        Py_RETURN_NONE;
    struct lent *lent = calloc(1, sizeof *lent);
    if (!lent)
        return PyErr_NoMemory();
    bool is_ready = take_value(call, &a[0], &lent->value);
    if (is_ready && copies)
        is_ready = on_device ? succeeds(COMPUTE(copy_on_device(&lent->value, type)))
                             : copy_to_host(&a[0], lent);
    PyObject *result = NULL;
    if (is_ready && lent->value &&
        (!describe_value(lent->value, type, &lent->array) || steps_backwards(&lent->array))) {
        result = Py_NewRef(Py_None);
    } else if (is_ready &&
               (!on_device || a[3].n == NO_STREAM ||
                succeeds(eg_device_run_before(call->scope->device, stream_of(a[3].n))))) {
        lent->is_on_legacy_stream = on_device && a[3].n == LEGACY_STREAM;
        if ((result = capsule_of(lent, native->ordinal, a[1].b, copies)))
            return result;
    }
    free_lent(lent);
    return result;
}

/* CUDA's number for the device and its stream, or None for a device of another backend. */
CALL(cuda_stream, "g")
{
    const eg_native *native = eg_device_native(a[0].scope->device);
    return native->kind == EG_CUDA_MEMORY
               ? Py_BuildValue("iN", native->ordinal, PyLong_FromVoidPtr(native->queue))
               : Py_NewRef(Py_None);
}

/* A producer's array. The handles of kind D hold these. */
struct import {
    struct dl_legacy *legacy;
    struct dl_versioned *versioned;
    struct strided array;
    bool is_copy;
};

static void free_import(void *pointer)
{
    struct import *import = pointer;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback); /* a deleter may run Python */
    if (import->legacy && import->legacy->deleter)
        import->legacy->deleter(import->legacy);
    if (import->versioned && import->versioned->deleter)
        import->versioned->deleter(import->versioned);
    PyErr_Restore(type, value, traceback);
    PyMem_Free(import);
}

static bool describe_import(const struct dl_tensor *tensor, struct strided *array)
{
    if (tensor->device_type != DL_CPU && tensor->device_type != DL_PINNED &&
        tensor->device_type != DL_CUDA)
        return PyErr_Format(PyExc_BufferError, "the array is on a device of DLPack's type %d",
                            tensor->device_type);
    array->kind = tensor->device_type == DL_CUDA ? EG_CUDA_MEMORY : EG_HOST_MEMORY;
    for (size_t row = 0; row < TYPES; row++)
        if (codes[row].code == tensor->code && 8 * element_bytes(codes[row].type) == tensor->bits)
            array->type = codes[row].type;
    if (array->type == EG_NO_TYPE || tensor->lanes != 1)
        return PyErr_Format(PyExc_TypeError,
                            "a tensor holds real numbers, integers or bools, and not DLPack's type "
                            "%d of %d bits",
                            tensor->code, tensor->bits * tensor->lanes);
    if (tensor->rank < 0 || tensor->rank > EG_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "there are %d sizes, but the limit is %d",
                            tensor->rank, EG_MAX_RANK);
    array->shape = eg_shape_from(tensor->rank, tensor->rank > 0 ? tensor->sizes : &(int64_t){0});
    bool is_empty = false;
    for (int axis = 0; axis < tensor->rank; axis++)
        is_empty |= array->shape.sizes[axis] == 0;
    if (!is_empty && (eg_type_bytes(EG_FLOAT32, array->shape) == 0 || !tensor->data))
        return PyErr_Format(PyExc_ValueError, "the array of shape %s is too large, or has no data",
                            eg_shape_text(array->shape).chars);
    array->first = is_empty ? NULL : (char *)tensor->data + tensor->byte_offset;
    set_dense_strides(array);
    if (tensor->strides)
        memcpy(array->strides, tensor->strides, (size_t)tensor->rank * sizeof *array->strides);
    return true;
}

/* Takes a capsule over, and gives a handle, and whether the array is a copy that is ours alone. */
CALL(dlpack_take, "y")
{
    PyObject *capsule = a[0].object;
    const bool is_versioned = PyCapsule_IsValid(capsule, versioned_name);
    if (!is_versioned && !PyCapsule_IsValid(capsule, legacy_name))
        return PyErr_Format(PyExc_BufferError, "%R is no unused capsule of DLPack", capsule);
    struct import *import = PyMem_Calloc(1, sizeof *import);
    if (!import)
        return PyErr_NoMemory();
    PyObject *handle = handle_new('D', import, free_import, NULL);
    if (!handle)
        return NULL;
    if (is_versioned)
        import->versioned = PyCapsule_GetPointer(capsule, versioned_name);
    else
        import->legacy = PyCapsule_GetPointer(capsule, legacy_name);
    (void)PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    if (is_versioned && import->versioned->major != 1) {
        PyErr_Format(PyExc_BufferError, "the capsule is of DLPack %u, and not 1",
                     import->versioned->major);
    } else if (describe_import(is_versioned ? &import->versioned->tensor : &import->legacy->tensor,
                               &import->array)) {
        import->is_copy = is_versioned && (import->versioned->flags & DL_IS_COPIED);
        return Py_BuildValue("NN", handle, PyBool_FromLong(import->is_copy));
    }
    Py_DECREF(handle);
    return NULL;
}

/* Gives view_of an array of the host. */
CALL(dlpack_view, "D")
{
    const struct import *import = a[0].handle;
    return import->array.kind == EG_HOST_MEMORY
               ? view_of(&import->array, a[0].object)
               : PyErr_Format(PyExc_BufferError, "the array is not in the host's memory");
}

/* A tensor from an array of the device's own CUDA memory, or None if kernels cannot read that as it
 * lies. Letting go of the wrapped memory waits for the copy, so the producer may then change it. */
CALL(dlpack_adopt, "gD")
{
    const struct import *import = a[1].handle;
    eg_tensor *value;
    if (import->array.kind != EG_CUDA_MEMORY || !can_wrap(&import->array))
        Py_RETURN_NONE;
    if (!wrap_array(call->scope->device, &import->array, a[1].object, &value) ||
        (!import->is_copy && !succeeds(COMPUTE(copy_on_device(&value, import->array.type)))))
        return NULL;
    return value_result(call, value);
}
