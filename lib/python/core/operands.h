/* Converting tensors, arrays and Python numbers to expressions, and promoting their types. */
#ifndef EG_PYTHON_CORE_OPERANDS_H
#define EG_PYTHON_CORE_OPERANDS_H

#include "python/core/call.h"

/* Each has the letter's meaning. */
bool convert_tensor(struct call *call, PyObject *object, eg_expr *x);
bool convert_numbers(struct call *call, PyObject *object, eg_expr *x);
bool convert_indices(struct call *call, PyObject *object, eg_expr *x);

/* Gives `n` operands one type, which is of numbers if `wants_numbers`. If `allows_constant`, the
 * last Python number among them may stay a constant. */
struct promotion {
    bool wants_numbers, allows_constant;
};
bool convert_together(struct call *call, struct argument *const *operands, size_t n,
                      struct promotion promotion);

/* The same for a tuple. */
bool convert_list(struct call *call, PyObject *items, eg_expr *xs);

#endif
