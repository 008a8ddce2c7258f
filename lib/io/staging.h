/* Moving a file's tensors into parameters, all of them or none.
 *
 * Values that exist nowhere else, such as trained ones, stay until all the new ones are on the
 * device. Initial values are overwritten where they lie, so a new model is held once: their tensors
 * are verified first, and if the second reading still fails, the initialisers run again. */
#ifndef EG_IO_STAGING_H
#define EG_IO_STAGING_H

#include "io/placing.h"
#include "store/parameter.h"

struct staged_tensor {
    eg_parameter *parameter;
    const struct stored_tensor *tensor;
    struct buffer *value; /* NULL while the tensor has only been verified */
    bool is_in_place;     /* `value` is the parameter's own, and claimed */
};

struct staging {
    struct placer placer;
    ARRAY(struct staged_tensor) tensors;
};

/* The tensor fits the parameter, and its type loads. `type` is that of the next version. */
eg_status staging_add(struct staging *staging, eg_parameter *parameter,
                      const struct stored_tensor *tensor, eg_type type);

/* Gives all the parameters their next version at once, and drops their gradients in every set. */
eg_status staging_commit(struct staging *staging);
void staging_free(struct staging *staging);

#endif
