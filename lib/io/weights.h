/* Saving and loading a model's weights: the steps that checkpoints share. */
#ifndef EG_IO_WEIGHTS_H
#define EG_IO_WEIGHTS_H

#include "io/file.h"
#include "io/staging.h"
#include "io/writer.h"
#include "nn/model.h"
#include "parameter/snapshot.h"

eg_status check_model_and_path(const eg_model *model, const char *path, const char *call);

/* A save takes a snapshot of all its values before it writes any, so other threads may go on
 * training. */
struct save {
    struct writer writer;
    snapshot copies;
    ARRAY(int32_t *) indices; /* integer tensors, freed by save_end */
};

/* Adds the model's weights. The version is raised if they need that. Call save_end even if this
 * fails. */
eg_status save_start(struct save *save, const eg_model *model, int version);

/* Notes the further names of tied weights, but for keys that these notes, which are sorted, have.
 */
void save_ties(struct save *save, const eg_model *model, const eg_file_note *notes, size_t count);

/* Adds the last entry of `copies` to the file, as a trainer's state. */
void save_last_copy(struct save *save, const char *slot, const char *name);

/* Adds the note whose key is the prefix and the name. */
eg_status save_note(struct save *save, const char *prefix, const char *name, const char *value);

/* Writes the file unless `status` is a failure, and frees the save. */
eg_status save_end(struct save *save, eg_status status, const char *path);

/* See io/staging.h for how a load that fails changes nothing. */
struct load {
    eg_model *model;
    eg_file *file;
    size_t *parameter_of; /* for each tensor, the number of its parameter, or NO_INDEX */
    struct staging staging;
    ARRAY(float) scratch;
};

/* Call load_end even if this fails. */
eg_status load_start(struct load *load, eg_model *model, struct location where);

/* Finds each parameter's tensor, and stages it. */
eg_status load_prepare(struct load *load, const char *prefix, eg_matching matching);

/* The number of the parameter that takes the weights of this name, or NO_INDEX. */
size_t load_find_parameter(const struct load *load, const char *name);

/* Fails unless the tensor has the parameter's shape, and a type that loads. */
eg_status load_check_fit(const struct load *load, const struct stored_tensor *tensor,
                         const eg_parameter *parameter);

/* Reads a tensor as floats, which stay valid until the next load_read. */
eg_status load_read(struct load *load, const struct stored_tensor *tensor, float **values);

/* Replaces the weights, and drops their gradients in every set. Nothing that can fail may follow.
 */
eg_status load_commit(struct load *load);
void load_end(struct load *load);

#endif
