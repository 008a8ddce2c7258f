/* A model, for the code that adds layers to it, trains it or saves it. */
#ifndef EG_NN_MODEL_H
#define EG_NN_MODEL_H

#include "parameter/parameter.h"

#include <equigrad/model.h>

/* A further name of a parameter, from the top model down. */
struct tie {
    const char *name;
    eg_parameter *parameter;
};

struct eg_model {
    eg_model *parent;                 /* NULL at the top */
    struct model_root *root;          /* shared by all the nested models */
    ARRAY(eg_parameter *) parameters; /* nested ones included */
    void *names;                      /* a tsearch tree of its own parameters and nested models */
    ARRAY(struct tie) ties;           /* only at the top */
    size_t unnamed_parts;
    char prefix[]; /* of its parameters' full names: "" or "encoder.lstm." */
};

eg_model *model_retain(eg_model *model);
void model_release(eg_model *model);

/* The first name of one of the model's parameters, from the top model down. */
const char *full_name_in(const eg_model *model, const eg_parameter *parameter);

/* The same from `model` down. */
static inline const char *name_within(const eg_model *model, const eg_parameter *parameter)
{
    return full_name_in(model, parameter) + strlen(model->prefix);
}

eg_status model_check_name(const eg_model *model, const char *name);

/* These two are for a top model, and a full name that no parameter of it has yet. The first takes
 * the parameter over if it succeeds. The second gives one of the model's a further name. */
eg_status model_adopt(eg_model *model, eg_parameter *parameter);
eg_status model_tie(eg_model *model, const char *name, eg_parameter *parameter);

/* Whether `text` is UTF-8 without control characters. */
bool is_plain_text(const char *text);

/* Allocates zeroed memory that lasts as long as the model. A failure becomes the model's status. */
void *model_allocate(eg_model *model, size_t bytes);

/* Records the current message as the model's failure, unless it has an earlier one. Returns
 * NULL. */
void *model_fail(eg_model *model, eg_status status);

#endif
