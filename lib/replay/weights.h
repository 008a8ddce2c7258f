/* The parameters that a plan reads, and those that it writes over, with their trainer's slots. */
#ifndef EG_REPLAY_WEIGHTS_H
#define EG_REPLAY_WEIGHTS_H

#include "replay/plan.h"

struct weight {
    struct buffer *held;    /* between weights_take and weights_return */
    bool is_copy;           /* `held` is to replace a buffer that could not be written over */
    uint64_t version;       /* of `held` */
    uint64_t moved_version; /* the last that the program was given */
    eg_type type;           /* when it was recorded */
};

/* Lists the tensors of the update, and the parameters of the graph. */
eg_status weights_list(eg_plan *plan);

/* Takes hold of the current values. Those that are written are claimed, and copied first if they
 * are narrow or have another holder. On failure nothing is held. */
eg_status weights_take(eg_plan *plan);

/* Lets go of them, as new versions if they `were_written`. */
void weights_return(eg_plan *plan, bool were_written);

/* The next three need the values to be held. */

/* Makes the values the program's first bindings. */
eg_status weights_bind(eg_plan *plan);

/* Whether the program can serve for the values. */
bool weights_fit(const eg_plan *plan);
void weights_move(eg_plan *plan);

/* Whether the parameters still have the buffers that were bound. */
bool weights_are_bound(const eg_plan *plan);

/* Takes back the versions that a run gave, once it is found to have changed nothing. */
void weights_uncount(const eg_plan *plan);

void weights_clear(struct plan_weights *weights);

#endif
