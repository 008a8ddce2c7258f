/* A model's weights on their way to or from a file. */
#ifndef EG_IO_WEIGHTS_H
#define EG_IO_WEIGHTS_H

#include "io/contents.h"
#include "io/file.h"
#include "nn/model.h"

void contents_add_model(struct contents *contents, const eg_model *model);

/* A load does all that can fail before it changes anything. */
struct load {
    eg_model *model;
    eg_file *file;
    size_t *takers;         /* for each tensor, the number of its parameter, or NOWHERE */
    struct buffer **values; /* for each parameter, on the device */
    ARRAY(float) scratch;
};

/* Call load_end even if this fails. */
eg_status load_start(struct load *load, eg_model *model, struct whereabouts where);

/* Finds each parameter's tensor, and uploads it. */
eg_status load_prepare(struct load *load, const char *prefix, eg_matching matching);

/* Uploads a tensor that must fit the parameter. */
eg_status load_upload(struct load *load, const struct stored *tensor, const eg_parameter *parameter,
                      struct buffer **value);

void load_commit(struct load *load);
void load_end(struct load *load);

#endif
