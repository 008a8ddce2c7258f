/* The module's functions. Each is declared with a signature, by which one dispatcher takes the
 * lock, converts the arguments and finds the scope. So no Python program can pass the library a bad
 * pointer.
 *
 *     tensors  x any; f as numbers; j as indices, which are then checked at once
 *              p promoted to one type with the call's other p and q; l a list, promoted likewise
 *              q as p, and c as f, but one Python number beside numbers may stay a constant
 *              m a list of any types
 *              v to read, in its own scope; t a parameter
 *     numbers  b bool; i int; n int64_t; u uint64_t; d double; k int64_t list; e double list
 *     others   h a shape; a axes, or None for all; s text; w a path; r and o contiguous bytes to
 *              read and to write; g a device, or None for the current one; y any object
 *     capital  the handle of that kind
 *     prefix   ? may be None. A signature that starts with ! changes parameters.
 *
 * Where a tensor is wanted, a Python number or an array is converted. */
#ifndef EG_PYTHON_CORE_CALL_H
#define EG_PYTHON_CORE_CALL_H

#include "python/core/lock.h"
#include "python/core/objects.h"

struct argument {
    PyObject *object; /* as it was given */
    bool is_given;    /* false for None after ? */
    bool is_constant; /* the operand is `d`, and not `x` */
    size_t count;     /* of a list or a handle's array, or of bytes */
    union {
        eg_expr x;
        eg_expr *xs;
        eg_parameter *parameter;
        bool b;
        int i;
        int64_t n;
        uint64_t u;
        double d;
        int64_t *ns;
        double *ds;
        eg_shape shape;
        eg_axes axes;
        const char *text;
        void *bytes;
        struct scope *scope;
        void *handle;
    };
};

enum { MOST_ARGUMENTS = 14 };

struct call {
    const struct function *function;
    struct scope *scope; /* where its ops go; NULL if it has no tensor and no device */
    bool has_indices;
    struct scratch *scratch;
    struct argument arguments[MOST_ARGUMENTS];
};

struct function {
    const char *name, *signature;
    PyObject *(*body)(struct call *call, const struct argument *a);
    PyMethodDef definition;
    struct function *next;
};

/* Defines a function of the module, NAME_function. The braces of its body follow. */
#define CALL(name, signature)                                                        \
    static PyObject *name##_body(struct call *call, const struct argument *a);       \
    struct function name##_function = {#name, signature, name##_body, .next = NULL}; \
    __attribute__((constructor)) static void declare_##name(void)                    \
    {                                                                                \
        declare_function(&name##_function);                                          \
    }                                                                                \
    static PyObject *name##_body(__attribute__((unused)) struct call *call,          \
                                 __attribute__((unused)) const struct argument *a)

/* Defines one that builds an expression. */
#define OP(name, signature, ...)               \
    CALL(name, signature)                      \
    {                                          \
        return op_result(call, (__VA_ARGS__)); \
    }

void declare_function(struct function *function);

/* Gives a module the functions that have been declared since the last call. */
bool add_functions(PyObject *module);

PyObject *call_function(const struct function *function, PyObject *const *objects, size_t count);

PyObject *op_result(struct call *call, eg_expr x);

/* The same for a result that is stored in `type`, which may be a narrow one. */
PyObject *typed_result(struct call *call, eg_expr x, eg_type type);

/* None, or the status's exception. */
PyObject *none_or_error(eg_status status);

static inline const eg_expr *optional(const struct argument *argument)
{
    return argument->is_given ? &argument->x : NULL;
}

/* The next two are for the arguments that a signature cannot describe. */

/* Zeroed memory that lasts for the call. */
void *call_allocate(struct call *call, size_t count, size_t size);

/* Converts an object as the letter would, which must not be p, q or c. */
bool call_convert(struct call *call, char letter, PyObject *object, struct argument *argument);

/* The rest serves the dispatcher. */
bool convert_arguments(struct call *call, const char *signature);
void free_scratch(struct call *call);

#endif
