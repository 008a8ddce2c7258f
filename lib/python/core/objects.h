/* The module's types. A tensor is an expression in a scope, which is a graph with a list of its
 * tensors. Each device has a scope for life, whose graph is collected. A recording or a check has a
 * temporary one. */
#ifndef EG_PYTHON_CORE_OBJECTS_H
#define EG_PYTHON_CORE_OBJECTS_H

#include "python/core/limited.h"

struct link {
    struct link *previous, *next;
};

/* How far a tensor is from being safe against changes of the parameters. */
enum age { NEW, TO_BE_KEPT, MATERIALIZED, AGES };

struct scope {
    PyObject_HEAD eg_device *device;
    eg_graph *graph;    /* NULL once a temporary scope has ended */
    struct scope *home; /* the device's scope, which may be this one */
    struct link tensors[AGES];
    int calls; /* that are using it */

    /* Of a device's scope. The figures count nodes; see scope.c. */
    struct scope *next;
    size_t survivors, cost, credit;

    /* Of a temporary scope. */
    PyObject *owner;    /* the handle that keeps the graph */
    PyObject *captured; /* from the device's tensors to the bytes of their expressions here */
    struct recording *recording; /* if the graph is a plan's */
};

enum history {
    TRACKED,
    UNTRACKED, /* no gradient may pass, but the expression does not say so yet */
    DETACHED
};

/* The most that lies behind a tracked tensor. A replay keeps no history, so a gradient that would
 * have to cross a plan's edge is refused, where it would otherwise be silently zero. */
enum lineage {
    FROM_NOTHING,
    FROM_ARGUMENTS, /* in a recording: from tensors that the function was given, or refers to */
    FROM_PARAMETERS,
    ACROSS_PLAN /* from a replay's result or another device; in a recording, from parameters by way
                   of an argument */
};

/* The greatest lineage of the operands of the call under way. The lock guards it. */
extern enum lineage call_lineage;

/* The operands' `rules` together, likewise. */
extern PyObject *call_rules;

/* Adds an object, or NULL, to those. */
bool add_call_rules(PyObject *rules);

struct tensor {
    PyObject_HEAD struct link link;
    struct scope *scope;
    eg_expr expr;
    eg_type narrow_type; /* or EG_NO_TYPE */
    enum history history;
    enum lineage lineage;

    /* The functions of the rules in its history, in nested pairs; or NULL. A device's graph refers
     * to them weakly, or one that refers to a tensor would keep that and itself alive. */
    PyObject *rules;

    /* A parameter has no expression, and is in no list. Its owner is its model's handle. */
    eg_parameter *parameter;
    PyObject *owner;
};

/* Any other object of the library. Its kind is the letter that signatures know it by. */
struct handle {
    PyObject_HEAD char kind;
    void *pointer;
    size_t count;                /* of the objects, if there is an array of them */
    void (*free)(void *pointer); /* or NULL */
    PyObject *owner;             /* is kept alive; or NULL */
};

extern PyTypeObject *scope_type, *tensor_type, *handle_type;
extern PyType_Spec scope_spec, tensor_spec, handle_spec;

/* The package's own classes and functions. */
extern struct hooks {
    PyObject *tensor_class;
    PyObject *convert;        /* (array, device) -> Tensor */
    PyObject *current_device; /* () -> Device */
    PyObject *error;          /* (status, message) -> Exception */
} hooks;

extern _Thread_local struct modes {
    bool skips_gradients;
    int running_rules;
    struct scope *temporary; /* where ops on its device go; or NULL */
} modes;

static inline bool is_tensor(PyObject *object)
{
    return (PyObject *)Py_TYPE(object) == hooks.tensor_class ||
           PyType_IsSubtype(Py_TYPE(object), tensor_type);
}

static inline struct tensor *tensor_at(struct link *link)
{
    return (struct tensor *)((char *)link - offsetof(struct tensor, link));
}

static inline void link_last(struct link *list, struct link *link)
{
    *link = (struct link){list->previous, list};
    list->previous = list->previous->next = link;
}

static inline void unlink_from_list(struct link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->previous = link->next = link;
}

/* The functions below need the lock. One that fails sets an exception, and gives NULL or false. */

/* Raises the library's latest error, unless a callback has already raised one. */
PyObject *raise_status(eg_status status);

/* Whether that was EG_INTERRUPTED. */
extern _Thread_local bool was_interrupted;

static inline bool succeeds(eg_status status)
{
    return status == EG_OK || raise_status(status);
}

/* A tensor for the result of an op, which may be an error expression. */
PyObject *tensor_new(struct scope *scope, eg_expr x);

/* An instance of `class`, a subclass of Tensor, for a parameter that `owner` keeps. */
PyObject *tensor_of_parameter(PyObject *class, struct scope *home, eg_parameter *parameter,
                              PyObject *owner);

/* The tensor's expression as an operand in `scope`. */
bool tensor_operand(struct tensor *tensor, struct scope *scope, eg_expr *x);

/* Its expression in its own scope, to read or to describe. */
bool tensor_value(struct tensor *tensor, eg_expr *x);

bool refuse_ended_tensor(void);

eg_type tensor_element_type(const struct tensor *tensor, eg_expr x);

/* A tuple, with the batch first unless that is 1. */
PyObject *shape_tuple(eg_shape shape);

/* If it fails, it frees the pointer. */
PyObject *handle_new(char kind, void *pointer, void (*free)(void *pointer), PyObject *owner);

/* The pointer of a handle of this kind. */
void *handle_pointer(PyObject *object, char kind);

/* The scope of a device that Python has opened. */
struct scope *scope_of_device(const eg_device *device);

/* Takes the device over, and gives the scope that one of its name has, or a new instance of
 * `class`. */
PyObject *scope_adopt(PyTypeObject *class, eg_device *device);

/* These two need there to be no expression outside the tensors. */
bool scope_collect(struct scope *scope);
bool scope_collect_if_due(struct scope *scope);

/* Makes every tensor of every device safe against changes of the parameters. */
bool materialize_tensors(void);

/* Has the next pass keep the values of the new tensors that it computes, as an eager library would.
 */
bool scope_keep_tensors(struct scope *scope);

/* These bring the next collection nearer, after a call that may have left memory in the graph. */
void scope_note_memory(struct scope *scope, size_t bytes);
void scope_note_pass(struct scope *scope);

/* A scope for a graph of the device, which `owner` keeps. */
struct scope *temporary_scope(struct scope *home, eg_graph *graph, PyObject *owner);

/* Empties a list: the first makes its tensors unusable, and the second needs `to` to be empty. */
void end_tensors(struct link *list);
void move_tensors(struct link *from, struct link *to);

#endif
