/* A function that is being recorded as a plan, and what it may not do. The dispatcher refuses each
 * call whose effect or result a replay would not repeat. */
#ifndef EG_PYTHON_CORE_RECORDING_H
#define EG_PYTHON_CORE_RECORDING_H

#include "python/core/lock.h"
#include "python/core/objects.h"

/* An input or an output. */
struct port {
    eg_expr x;
    enum history history;
    enum lineage lineage;
    bool is_differentiated; /* the function takes a gradient for this input */
};

struct ports {
    struct port *items;
    size_t count;
};

/* The owner of a temporary scope is a handle of kind P to this. */
struct recording {
    struct release release;
    eg_plan *plan;
    struct ports inputs, outputs;
    size_t results;      /* the last outputs; the others only make the plan compute them */
    eg_expr loss;        /* once backward has been called */
    eg_trainer *trainer; /* once it has stepped */
    PyObject *trainer_handle;
    PyObject *generators; /* a dict from each handle to that of its stand-in */
    PyObject *caches;     /* likewise */
    PyObject *assigned;   /* a set of the addresses of parameters */
    PyObject *sources;    /* a set of the parameters and handles that tracked ops have used */
    bool has_assigned_weights, is_finished;
};

static inline struct recording *current_recording(void)
{
    return modes.temporary ? modes.temporary->recording : NULL;
}

/* Raises "a recorded function cannot ...", and gives false. */
bool recording_refuses(const char *what);

bool add_port(struct ports *ports, struct port port);

/* Whether a function of the module, with this signature, may be called while recording. */
bool recording_allows_call(const char *name, const char *signature);

/* Notes the use of a parameter, or with NULL of a handle that may have some, unless a run would
 * read another value than the plain call. `source` is the tensor or the handle. */
bool recording_use(struct recording *recording, eg_parameter *parameter, PyObject *source);

/* The generators that stand in for those of a handle. */
eg_random *recording_generators(struct recording *recording, PyObject *handle);

/* Notes that the function takes a gradient for x. */
void recording_gradient(struct recording *recording, eg_expr x);

/* Notes the loss of a training step. */
bool recording_backward(struct recording *recording, eg_expr loss);

/* The lineage that an operand has in a scope. */
static inline enum lineage lineage_in(const struct tensor *tensor, const struct scope *scope)
{
    if (tensor->parameter)
        return FROM_PARAMETERS;
    const enum lineage own = tensor->history == TRACKED ? tensor->lineage : FROM_NOTHING;
    if (tensor->scope == scope)
        return own;
    return !scope->recording ? FROM_NOTHING : own >= FROM_PARAMETERS ? ACROSS_PLAN : FROM_ARGUMENTS;
}

#endif
