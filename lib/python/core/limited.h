/* CPython's stable interface, with which one build serves Python 3.11 and later. */
#ifndef EG_PYTHON_CORE_LIMITED_H
#define EG_PYTHON_CORE_LIMITED_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <equigrad/equigrad.h>

#include <string.h>

#endif
