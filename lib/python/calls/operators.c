/* The ops that have operators. */
#include "python/calls/operators.h"

#define CONSTANT(argument) ((float)(argument).d)

/* For the ops that have no form with a constant. */
static eg_expr operand(const struct call *call, const struct argument *argument)
{
    return argument->is_constant ? eg_constant(call->scope->graph, EG_SCALAR, CONSTANT(*argument))
                                 : argument->x;
}

OP(add, "qq",
   a[1].is_constant   ? eg_add_const(a[0].x, CONSTANT(a[1]))
   : a[0].is_constant ? eg_add_const(a[1].x, CONSTANT(a[0]))
                      : eg_add(a[0].x, a[1].x))
OP(sub, "qq",
   a[1].is_constant   ? eg_add_const(a[0].x, -CONSTANT(a[1]))
   : a[0].is_constant ? eg_const_sub(CONSTANT(a[0]), a[1].x)
                      : eg_sub(a[0].x, a[1].x))
OP(mul, "qq",
   a[1].is_constant   ? eg_mul_const(a[0].x, CONSTANT(a[1]))
   : a[0].is_constant ? eg_mul_const(a[1].x, CONSTANT(a[0]))
                      : eg_mul(a[0].x, a[1].x))
OP(div, "cc",
   a[1].is_constant ? eg_div_const(a[0].x, CONSTANT(a[1])) : eg_div(operand(call, &a[0]), a[1].x))

CALL(pow, "qq")
{
    const bool is_of_integers = !a[0].is_constant && !a[1].is_constant;
    if (is_of_integers && PyLong_CheckExact(a[1].object) && PyLong_AsDouble(a[1].object) < 0)
        return PyErr_Format(PyExc_ValueError,
                            "pow: integers have no negative powers; write the power as a float");
    return op_result(call, a[1].is_constant && a[1].d == 2
                               ? eg_square(a[0].x)
                               : eg_pow(operand(call, &a[0]), operand(call, &a[1])));
}

OP(truncating_div, "pp", eg_div(a[0].x, a[1].x))
OP(remainder, "pp", eg_remainder(a[0].x, a[1].x))
OP(neg, "x", eg_neg(a[0].x))
OP(matmul, "ff", eg_matmul(a[0].x, a[1].x))
OP(bitwise_and, "pp", eg_bitwise_and(a[0].x, a[1].x))
OP(bitwise_or, "pp", eg_bitwise_or(a[0].x, a[1].x))
OP(bitwise_xor, "pp", eg_bitwise_xor(a[0].x, a[1].x))
OP(shift_left, "pp", eg_shift_left(a[0].x, a[1].x))
OP(shift_right, "pp", eg_shift_right(a[0].x, a[1].x))

/* The library compares numbers to 0 and 1, which still fuse once they are cast. */
static eg_expr as_bools(eg_expr x)
{
    return eg_type_of(x) == EG_BOOL ? x : eg_cast(x, EG_BOOL);
}

OP(less, "pp", as_bools(eg_less(a[0].x, a[1].x)))
OP(less_equal, "pp", as_bools(eg_less_equal(a[0].x, a[1].x)))
OP(greater, "pp", as_bools(eg_greater(a[0].x, a[1].x)))
OP(greater_equal, "pp", as_bools(eg_greater_equal(a[0].x, a[1].x)))
OP(equal, "pp", as_bools(eg_equal(a[0].x, a[1].x)))
OP(not_equal, "pp", as_bools(eg_not_equal(a[0].x, a[1].x)))

static bool is_operand(PyObject *object)
{
    return PyFloat_CheckExact(object) || PyLong_Check(object) || is_tensor(object) ||
           PyFloat_Check(object) || PyList_Check(object) || PyTuple_Check(object) ||
           PyObject_CheckBuffer(object) || PyObject_HasAttrString(object, "__array__") ||
           PyObject_HasAttrString(object, "__dlpack__");
}

static PyObject *apply(const struct function *function, PyObject *a, PyObject *b)
{
    return is_operand(a) && is_operand(b) ? call_function(function, (PyObject *[]){a, b}, 2)
                                          : Py_NewRef(Py_NotImplemented);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it defines a function. */
#define DEFINE_OPERATOR(slot, name)                     \
    PyObject *slot##_operator(PyObject *a, PyObject *b) \
    {                                                   \
        return apply(&name##_function, a, b);           \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
BINARY_OPERATORS(DEFINE_OPERATOR)

PyObject *power_operator(PyObject *a, PyObject *b, PyObject *modulus)
{
    return modulus == Py_None ? apply(&pow_function, a, b) : Py_NewRef(Py_NotImplemented);
}

PyObject *negative_operator(PyObject *x)
{
    return call_function(&neg_function, &x, 1);
}

PyObject *comparison_operator(PyObject *a, PyObject *b, int comparison)
{
    static const struct function *const functions[] = {
        [Py_LT] = &less_function,    [Py_LE] = &less_equal_function,
        [Py_EQ] = &equal_function,   [Py_NE] = &not_equal_function,
        [Py_GT] = &greater_function, [Py_GE] = &greater_equal_function};
    return apply(functions[comparison], a, b);
}
