/* What reads need of a plan's runs. */
#ifndef EG_REPLAY_RUN_H
#define EG_REPLAY_RUN_H

#include "replay/plan.h"

/* If runs can fail, waits for them, and reports the first that did. */
eg_status plan_report(eg_plan *plan);

#endif
