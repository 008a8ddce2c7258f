/* What the calls that make parameters share. Python makes a layer before it has a name or a place,
 * so each layer, or lone parameter, has a small model of its own. */
#ifndef EG_PYTHON_CALLS_MODELS_H
#define EG_PYTHON_CALLS_MODELS_H

#include "python/core/call.h"

/* Such a call starts with these arguments: the device, and whether the parameters take up positions
 * after the seed, which a copy's do not. */
#define NEW_MODEL "gb"

/* A kind, two numbers and a path. */
#define INIT "idd?w"
eg_init init_of(const struct argument *a);

/* An empty model, whose parameters will start as the next ones of a single model would. */
eg_model *model_begin(const struct argument *a);

/* Its handle, of kind M. If `status` is a failure, this frees the model. */
PyObject *model_end(const struct argument *a, eg_model *model, eg_status status);

/* The handle of a model that was made in any other way. */
PyObject *model_handle(eg_model *model);

/* Brings the next collection nearer, since the graph holds a dead model's weights until then. */
void note_new_weights(struct scope *home, const eg_model *model);

/* A result that shares the memory of `value`, which this frees. */
PyObject *value_result(struct call *call, eg_tensor *value);

#endif
