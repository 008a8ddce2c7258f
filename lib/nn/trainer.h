/* A trainer's state, for the code that updates and the code that saves. */
#ifndef EG_NN_TRAINER_H
#define EG_NN_TRAINER_H

#include "nn/model.h"
#include "store/ledger.h"

#include <equigrad/trainer.h>

enum { METHOD_COUNT = EG_ADAMW + 1, SETTING_COUNT = EG_AVERAGE_DECAY + 1 };

/* The tensors that a trainer may keep for each parameter, in its shape. They are in the order of
 * their roles in an update, from MOMENT_ROLE on. */
enum slot {
    FIRST_MOMENT,
    SECOND_MOMENT,
    THIRD_MOMENT,
    FIRST_REMAINDER, /* see device/update_layout.h */
    SECOND_REMAINDER,
    AVERAGE,
    AVERAGE_REMAINDER,
    OWED_DECAY,
    SLOT_COUNT
};

enum { MAX_MOMENTS = FIRST_REMAINDER, MAX_REMAINDERS = AVERAGE - FIRST_REMAINDER };

/* The part of a trainer's state that is not tensors. */
struct progress {
    double settings[SETTING_COUNT]; /* NaN where the method has none */
    uint64_t steps, averages;
    double average_weight; /* the sum of the weights of the average's terms */
};

struct parameter_state {
    eg_parameter *slots[SLOT_COUNT]; /* NULL is zero */
    struct buffer *saved_weights;    /* the weights, while the average is in use */
};

enum { LONGEST_NOTE_KEY = 40 };

struct run_note {
    char key[LONGEST_NOTE_KEY + 1];
    char *value;
};

struct eg_trainer {
    eg_model *model;
    eg_method method;
    struct progress progress;
    ARRAY(struct parameter_state) states; /* see trainer_reserve_states */
    uint64_t slot_changes; /* counts the times that slots were made, dropped or replaced */
    bool uses_average, is_piecewise;
    double norm;
    ARRAY(struct run_note) notes;
    struct update *update; /* scratch space */

    /* For plans. Both pointers are NULL until one is recorded. */
    atomic_size_t plans; /* that hold the trainer, besides the user; each frees it once */
    _Atomic(struct ledger *) ledger;
    struct buffer *replayed_norm;
    bool has_replayed_norm; /* that buffer has a later norm than `norm` */

    /* Guards the fields above, since another thread may be saving. It is locked before a
     * gradient set's mutex. */
    pthread_mutex_t mutex;
    uint64_t lockings;   /* so far, by which a plan sees that a gradient rule used the trainer */
    unsigned generation; /* of the process that initialised `mutex` */
};

void trainer_lock(eg_trainer *trainer);
void trainer_unlock(eg_trainer *trainer);

/* Waits for replayed steps, so that `progress` and `norm` are true. The caller holds the lock. */
eg_status trainer_settle(eg_trainer *trainer);

/* Names in lower case, which files rely on. */
const char *method_name(eg_method method);
const char *setting_name(eg_setting setting);
const char *slot_name(enum slot slot);

/* NaN for a setting that the method does not have. */
double default_setting(eg_method method, eg_setting setting);

eg_status setting_check(eg_method method, eg_setting setting, double value);

/* Gives every parameter of the model an entry in `states`, those added since the last call too. */
eg_status trainer_reserve_states(eg_trainer *trainer);

#endif
