/* Saving and loading. Our format is safetensors; DyNet's text models load too. docs/files.md
 * describes both.
 *
 * A save replaces the file at once or not at all. A load that fails changes nothing, and its
 * message names the tensor and the cause. */
#ifndef EQUIGRAD_FILES_H
#define EQUIGRAD_FILES_H

#include <equigrad/ops/random.h>
#include <equigrad/trainer.h>

/* The weights, under their names from `model` down. */
EG_API eg_status eg_model_save(const eg_model *model, const char *path);

typedef enum eg_matching {
    EG_BY_NAME = 0,
    EG_BY_POSITION = 1 /* in the order of creation, with tables counted apart, as in DyNet */
} eg_matching;

/* Gives every parameter its value from a file of either kind. Only tensors whose names start with
 * `prefix`, a path of whole names, count; NULL takes all. */
EG_API eg_status eg_model_load(eg_model *model, const char *path, const char *prefix,
                               eg_matching matching);

/* A checkpoint: the model's weights, the trainer's settings and state, and `random` unless that is
 * NULL. After loading, training goes on with the bits of an unbroken run, on any backend. */
EG_API eg_status eg_trainer_save(eg_trainer *trainer, const eg_random *random, const char *path);
EG_API eg_status eg_trainer_load(eg_trainer *trainer, eg_random *random, const char *path);

#endif
