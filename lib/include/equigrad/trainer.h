/* Trainers, which update a model from its gradients. A trainer belongs to one thread at a time,
 * but another may save it meanwhile. docs/training.md gives the rules. */
#ifndef EQUIGRAD_TRAINER_H
#define EQUIGRAD_TRAINER_H

#include <equigrad/model.h>

typedef struct eg_trainer eg_trainer;

typedef enum eg_method {
    EG_SGD = 0,
    EG_CYCLICAL_SGD = 1,
    EG_MOMENTUM = 2,
    EG_ADAGRAD = 3,
    EG_ADADELTA = 4,
    EG_RMSPROP = 5,
    EG_ADAM = 6,
    EG_AMSGRAD = 7,
    EG_EXPONENTIATED_GRADIENT = 8,
    EG_ADAMW = 9
} eg_method;

/* Trains the parameters of `model`, which may be a nested one, those added later included. Its
 * settings start as DyNet's. */
EG_API eg_status eg_trainer_new(eg_model *model, eg_method method, eg_trainer **trainer);

/* NULL is ignored. */
EG_API void eg_trainer_free(eg_trainer *trainer);

/* The trainer's model and method; NULL and EG_SGD for a NULL trainer. The model's handle is the
 * trainer's: do not free it. */
EG_API eg_model *eg_trainer_model(const eg_trainer *trainer);
EG_API eg_method eg_trainer_method(const eg_trainer *trainer);

typedef enum eg_setting {
    EG_RATE = 0,           /* the learning rate; the lowest, if it cycles */
    EG_CLIP_NORM = 1,      /* gradients are scaled down to this joint L2 norm; 0 turns that off */
    EG_WEIGHT_DECAY = 2,   /* an update keeps 1 - decay of each weight; AdamW's 1 - rate decay */
    EG_SPARSE_UPDATES = 3, /* 1 to update only the entries of a table that were read, or 0 */
    EG_BETA1 = 4,          /* the momentum, or the decay of the gradients' mean */
    EG_BETA2 = 5,          /* the decay of their mean square */
    EG_EPSILON = 6,        /* may be 0 */
    EG_PEAK_RATE = 7,      /* the highest rate of a cycle; 0 for a rate that does not cycle */
    EG_CYCLE_RISE = 8,     /* the updates from the lowest rate to the highest */
    EG_CYCLE_DECAY = 9,    /* each update multiplies the cycle's height by this */

    /* A moving average of the weights, taken every so many updates; 0 for none. A decay of 1 makes
     * it the mean of all so far. */
    EG_AVERAGE_PERIOD = 10,
    EG_AVERAGE_DECAY = 11
} eg_setting;

/* Takes effect from the next update. A setting that the method does not use is an error to set, and
 * NaN to get. */
EG_API eg_status eg_trainer_set(eg_trainer *trainer, eg_setting setting, double value);
EG_API double eg_trainer_get(const eg_trainer *trainer, eg_setting setting);

/* Notes a fact that a resumed run must share, such as a hash of its data. Checkpoints record it,
 * and eg_trainer_load refuses one that has another value for the key. A key is up to 40 lower-case
 * letters, digits and underscores. A value is UTF-8 without control characters, or NULL to withdraw
 * the note. Both are copied. */
EG_API eg_status eg_trainer_set_note(eg_trainer *trainer, const char *key, const char *value);

/* Updates the parameters from their gradients in the device's default set, or in `set`, and sets
 * those to zero. It waits for the device to learn their norm; the rest stays there. A gradient that
 * is not finite is an EG_NOT_FINITE error that names the parameter. The weights, the state and the
 * gradients are then as they were, so call eg_gradients_clear to skip the step. */
EG_API eg_status eg_trainer_update(eg_trainer *trainer);
EG_API eg_status eg_trainer_update_from(eg_trainer *trainer, eg_gradients *set);

/* An update computes all the new weights before it stores any, so it holds them twice, and on a
 * GPU the moments too. A piecewise one writes over a few parameters at a time, with the same bits.
 * A gradient that is not finite still changes nothing. But after any other failure, such as a lack
 * of memory, some parameters may have been updated, and a pass or a save on another thread may see
 * half an update. Checkpoints do not record the choice. */
EG_API eg_status eg_trainer_set_piecewise(eg_trainer *trainer, bool is_piecewise);

/* The number of updates so far, and the joint norm of the latest one's gradients before clipping.
 */
EG_API uint64_t eg_trainer_steps(const eg_trainer *trainer);
EG_API double eg_trainer_norm(const eg_trainer *trainer);

/* Forgets the moments, and counts from 0 again. Keeps the settings and the moving average. */
EG_API eg_status eg_trainer_restart(eg_trainer *trainer);

/* Puts the moving average, corrected for its start at zero, in the place of the weights; or puts
 * those back. In between, the trainer neither updates nor saves, but the model can be saved. */
EG_API eg_status eg_trainer_use_average(eg_trainer *trainer, bool in_use);
EG_API bool eg_trainer_uses_average(const eg_trainer *trainer);

#endif
