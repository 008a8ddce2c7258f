/* What equigrad._core lends to a further extension module, in the capsule `_core.services`. The
 * two are built together, so the table has no version. */
#ifndef EG_PYTHON_EXTENSION_H
#define EG_PYTHON_EXTENSION_H

#include "python/core/call.h"

#define SERVICES_NAME "equigrad._core.services"

struct services {
    void (*declare_function)(struct function *function);
    bool (*add_functions)(PyObject *module);
    PyObject *(*handle_new)(char kind, void *pointer, void (*free)(void *pointer), PyObject *owner);
    PyObject *(*raise_status)(eg_status status);
    bool (*prepare_backward)(struct call *call, const struct argument *loss);
    bool (*lock_is_nested)(void);
    void (*put_off_interrupts)(void);
    void (*compute_begin)(void);
    eg_status (*compute_end)(eg_status status);
};

/* Refuses a loss that has no history, and otherwise readies its scope for a backward pass. */
bool prepare_backward(struct call *call, const struct argument *loss);

#endif
