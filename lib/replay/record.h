/* Recording a plan's program from its graph. */
#ifndef EG_REPLAY_RECORD_H
#define EG_REPLAY_RECORD_H

#include "replay/plan.h"

/* Replaces the program with one for the parameters and the trainer as they are now. On failure the
 * plan has none. The caller has locked the trainer, and entered the default float mode. */
eg_status record_program(eg_plan *plan);

/* For a training step: refuses what record_program would, but leaves the plan with no program. So
 * the trainer gets no slot and no parameter is widened until a step is taken. */
eg_status try_recording(eg_plan *plan);

#endif
