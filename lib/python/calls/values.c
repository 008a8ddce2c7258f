/* Copying elements into tensors and out of them. */
#include "python/core/call.h"

/* A shorter copy takes less time than getting the GIL back may. */
enum { LONG_COPY = 1 << 20 };

static bool holds_elements(const struct call *call, const struct argument *bytes, eg_type type,
                           eg_shape shape)
{
    const size_t size = type == EG_FLOAT64 ? sizeof(double) : eg_type_bytes(type, EG_SCALAR);
    if (size > 0 && type != EG_Q8 && type != EG_Q4 && (uintptr_t)bytes->bytes % size == 0 &&
        bytes->count == eg_shape_count(shape) * size)
        return true;
    return PyErr_Format(PyExc_ValueError, "%s: %zu bytes are no aligned array of shape %s",
                        call->function->name, bytes->count, eg_shape_text(shape).chars);
}

CALL(input, "ghir")
{
    const eg_type type = (eg_type)a[2].i;
    if (!holds_elements(call, &a[3], type, a[1].shape))
        return NULL;
    eg_graph *graph = call->scope->graph;
    if (a[3].count >= LONG_COPY)
        compute_begin();
    const eg_expr x = type == EG_FLOAT64 ? eg_input_double(graph, a[1].shape, a[3].bytes)
                                         : eg_input_typed(graph, a[1].shape, type, a[3].bytes);
    if (a[3].count >= LONG_COPY)
        (void)compute_end(EG_OK);
    scope_note_memory(call->scope, a[3].count);
    return typed_result(call, x, type);
}

/* A tensor keeps its value, so that it is computed once. Keeping a parameter's would make the next
 * update copy it. */
static eg_status read_value(const struct argument *tensor, eg_type type, void *out)
{
    const eg_status status =
        ((struct tensor *)tensor->object)->parameter ? EG_OK : eg_eval(&tensor->x, 1);
    if (status != EG_OK)
        return status;
    return type == EG_FLOAT64 ? eg_read_double(tensor->x, out, eg_count_of(tensor->x))
                              : eg_read_typed(tensor->x, type, out, eg_count_of(tensor->x));
}

CALL(read, "vio")
{
    if (!holds_elements(call, &a[2], (eg_type)a[1].i, eg_shape_of(a[0].x)))
        return NULL;
    scope_note_pass(call->scope);
    scope_note_memory(call->scope, a[2].count);
    return none_or_error(COMPUTE(read_value(&a[0], (eg_type)a[1].i, a[2].bytes)));
}

/* The one element of a tensor of numbers. */
CALL(read_number, "v")
{
    double value = 0;
    if (eg_count_of(a[0].x) != 1)
        return PyErr_Format(PyExc_ValueError, "a tensor of %zu elements is no number",
                            eg_count_of(a[0].x));
    scope_note_pass(call->scope);
    return succeeds(COMPUTE(read_value(&a[0], EG_FLOAT64, &value))) ? PyFloat_FromDouble(value)
                                                                    : NULL;
}

CALL(evaluate, "m")
{
    scope_note_pass(call->scope);
    for (size_t i = 0; i < a[0].count; i++)
        scope_note_memory(call->scope, eg_count_of(a[0].xs[i]) * sizeof(float));
    return none_or_error(COMPUTE(eg_eval(a[0].xs, a[0].count)));
}

CALL(type_name, "i")
{
    return Py_BuildValue("z", eg_type_name((eg_type)a[0].i));
}
