/* Recording a plan's program from its graph. */
#ifndef EG_REPLAY_RECORD_H
#define EG_REPLAY_RECORD_H

#include "replay/plan.h"

/* Replaces the program with one for the parameters and the trainer as they are now. On failure the
 * plan has none. The caller has locked the trainer, and entered the default float mode. */
eg_status record_program(eg_plan *plan);

#endif
