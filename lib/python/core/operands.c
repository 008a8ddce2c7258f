/* The array API's promotion, and then PyTorch's. Numbers win over integers, and integers over
 * bools. A Python number has no type of its own, and must fit the one that it meets. */
#include "python/core/operands.h"

static bool is_python_number(PyObject *object)
{
    return PyFloat_CheckExact(object) || PyLong_Check(object) ||
           (!is_tensor(object) && PyFloat_Check(object));
}

static bool is_signed(eg_type type)
{
    return type == EG_INT8 || type == EG_INT16 || type == EG_INT32 || type == EG_INT64;
}

static size_t size_of(eg_type type)
{
    return eg_type_bytes(type, EG_SCALAR);
}

/* EG_FLOAT32 stands for all numbers, and EG_NO_TYPE for no operand yet. */
static eg_type kind_of(eg_expr x)
{
    const eg_type type = eg_type_of(x);
    return type == EG_FLOAT64 ? EG_FLOAT32 : type;
}

static bool promote(const struct call *call, eg_type *common, eg_type type)
{
    const eg_type so_far = *common;
    if (so_far == type || so_far == EG_FLOAT32 || (type == EG_BOOL && so_far != EG_NO_TYPE))
        return true;
    if (so_far == EG_NO_TYPE || so_far == EG_BOOL || type == EG_FLOAT32) {
        *common = type;
    } else if (is_signed(so_far) == is_signed(type)) {
        *common = size_of(type) > size_of(so_far) ? type : so_far;
    } else {
        static const eg_type holds_unsigned[] = {
            [1] = EG_INT16, [2] = EG_INT32, [4] = EG_INT64, [8] = EG_NO_TYPE};
        const eg_type with_sign = is_signed(type) ? type : so_far;
        const eg_type wider = holds_unsigned[size_of(is_signed(type) ? so_far : type)];
        if (wider == EG_NO_TYPE)
            return PyErr_Format(PyExc_TypeError, "%s: no type holds both %s and %s",
                                call->function->name, eg_type_name(so_far), eg_type_name(type));
        *common = size_of(wider) > size_of(with_sign) ? wider : with_sign;
    }
    return true;
}

static eg_type meet_number(eg_type common, PyObject *number)
{
    if (!PyLong_Check(number))
        return EG_FLOAT32;
    if (common != EG_NO_TYPE && common != EG_BOOL)
        return common;
    return PyBool_Check(number) ? EG_BOOL : EG_INT64;
}

static bool to_double(PyObject *number, double *value)
{
    *value = PyFloat_AsDouble(number);
    return *value != -1 || !PyErr_Occurred();
}

static bool to_integer(const struct call *call, PyObject *number, eg_type type, int64_t *value)
{
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (overflow > 0 && type == EG_UINT64) {
        *value = (int64_t)PyLong_AsUnsignedLongLong(number);
        return !PyErr_Occurred();
    }
    const int bits = 8 * (int)size_of(type) - is_signed(type);
    const int64_t highest = bits >= 63 ? INT64_MAX : (INT64_C(1) << bits) - 1;
    if (overflow || *value > highest || *value < (is_signed(type) ? -highest - 1 : 0))
        return PyErr_Format(PyExc_OverflowError, "%s: %R does not fit %s", call->function->name,
                            number, eg_type_name(type));
    return true;
}

static bool convert_number(struct call *call, PyObject *number, eg_type type, eg_expr *x)
{
    double real;
    int64_t integer;
    if (type == EG_FLOAT32 ? !to_double(number, &real) : !to_integer(call, number, type, &integer))
        return false;
    *x = type == EG_FLOAT32 ? eg_constant(call->scope->graph, EG_SCALAR, (float)real)
                            : eg_constant_integer(call->scope->graph, EG_SCALAR, type, integer);
    return succeeds(eg_expr_status(*x));
}

/* No collection comes before the call's end, so the expression outlives a converted array. */
bool convert_tensor(struct call *call, PyObject *object, eg_expr *x)
{
    if (is_tensor(object))
        return tensor_operand((struct tensor *)object, call->scope, x);
    if (is_python_number(object))
        return convert_number(call, object, meet_number(EG_NO_TYPE, object), x);
    PyObject *made = PyObject_CallFunctionObjArgs(hooks.convert, object, call->scope->home, NULL);
    if (made && !is_tensor(made))
        PyErr_SetString(PyExc_TypeError, "the conversion of an array gave no Tensor");
    const bool is_converted =
        made && is_tensor(made) && tensor_operand((struct tensor *)made, call->scope, x);
    Py_XDECREF(made);
    return is_converted;
}

static bool cast(eg_expr *x, eg_type type)
{
    return kind_of(*x) == type || succeeds(eg_expr_status(*x = eg_cast(*x, type)));
}

bool convert_numbers(struct call *call, PyObject *object, eg_expr *x)
{
    return is_python_number(object) ? convert_number(call, object, EG_FLOAT32, x)
                                    : convert_tensor(call, object, x) && cast(x, EG_FLOAT32);
}

bool convert_indices(struct call *call, PyObject *object, eg_expr *x)
{
    call->has_indices = true;
    int overflow = 1;
    const int64_t index =
        PyLong_CheckExact(object) ? PyLong_AsLongLongAndOverflow(object, &overflow) : 0;
    if (!overflow && index == (int32_t)index)
        return succeeds(eg_expr_status(*x = eg_index(call->scope->graph, (int32_t)index)));
    if (!convert_tensor(call, object, x))
        return false;
    if (eg_count_of(*x) == 0) /* an empty list has no type of its own */
        return cast(x, EG_INT32);
    const eg_type type = kind_of(*x);
    return (type != EG_FLOAT32 && type != EG_BOOL) ||
           PyErr_Format(PyExc_TypeError, "%s: indices must be integers, not %s",
                        call->function->name, eg_type_name(type));
}

/* The first half of a promotion: converts an operand, unless it is a Python number. */
static bool add_operand(struct call *call, PyObject *object, eg_expr *x, eg_type *common)
{
    return is_python_number(object) ||
           (convert_tensor(call, object, x) && promote(call, common, kind_of(*x)));
}

static bool finish_operand(struct call *call, PyObject *object, eg_expr *x, eg_type common)
{
    return is_python_number(object) ? convert_number(call, object, common, x) : cast(x, common);
}

bool convert_together(struct call *call, struct argument *const *operands, size_t n,
                      struct promotion promotion)
{
    eg_type common = promotion.wants_numbers ? EG_FLOAT32 : EG_NO_TYPE;
    for (size_t i = 0; i < n; i++)
        if (!add_operand(call, operands[i]->object, &operands[i]->x, &common))
            return false;
    struct argument *number = NULL;
    for (size_t i = 0; i < n; i++)
        if (is_python_number(operands[i]->object))
            common = meet_number(common, (number = operands[i])->object);
    if (number && promotion.allows_constant && common == EG_FLOAT32)
        number->is_constant = true;
    for (size_t i = 0; i < n; i++) {
        struct argument *operand = operands[i];
        if (operand->is_constant ? !to_double(operand->object, &operand->d)
                                 : !finish_operand(call, operand->object, &operand->x, common))
            return false;
    }
    return true;
}

bool convert_list(struct call *call, PyObject *items, eg_expr *xs)
{
    const Py_ssize_t n = Py_SIZE(items);
    eg_type common = EG_NO_TYPE;
    for (Py_ssize_t i = 0; i < n; i++)
        if (!add_operand(call, PyTuple_GetItem(items, i), &xs[i], &common))
            return false;
    for (Py_ssize_t i = 0; i < n; i++)
        if (is_python_number(PyTuple_GetItem(items, i)))
            common = meet_number(common, PyTuple_GetItem(items, i));
    for (Py_ssize_t i = 0; i < n; i++)
        if (!finish_operand(call, PyTuple_GetItem(items, i), &xs[i], common))
            return false;
    return true;
}
