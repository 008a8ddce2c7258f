/* Python's operators on tensors. */
#ifndef EG_PYTHON_CALLS_OPERATORS_H
#define EG_PYTHON_CALLS_OPERATORS_H

#include "python/core/call.h"

/* Each row has a slot's name, and its function's. */
#define BINARY_OPERATORS(ROW)    \
    ROW(add, add)                \
    ROW(subtract, sub)           \
    ROW(multiply, mul)           \
    ROW(true_divide, div)        \
    ROW(remainder, remainder)    \
    ROW(matrix_multiply, matmul) \
    ROW(and, bitwise_and)        \
    ROW(or, bitwise_or)          \
    ROW(xor, bitwise_xor)        \
    ROW(lshift, shift_left)      \
    ROW(rshift, shift_right)

#define DECLARE_OPERATOR(slot, name) PyObject *slot##_operator(PyObject *a, PyObject *b);
BINARY_OPERATORS(DECLARE_OPERATOR)

PyObject *power_operator(PyObject *a, PyObject *b, PyObject *modulus);
PyObject *negative_operator(PyObject *x);
PyObject *comparison_operator(PyObject *a, PyObject *b, int comparison);

#endif
