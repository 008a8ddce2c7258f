/* A plan's random draws. A stand-in generator has a seed and a stream that identify it, and counts
 * from 0. So a recorded draw tells whose it is, and how far into the step. */
#ifndef EG_REPLAY_DRAWS_H
#define EG_REPLAY_DRAWS_H

#include "replay/plan.h"

struct generator {
    eg_random *random;
    const eg_random *stand_in;
    uint64_t step; /* how far a run advances the counter */
};

struct draw {
    uint32_t command, generator;
    uint64_t offset;
};

/* Lists the program's draws. Fails if one is not from a stand-in. */
eg_status draws_find(eg_plan *plan);

/* Fixes how far each generator advances, which is as far as its stand-in has. */
void draws_measure(eg_plan *plan);
bool draws_are_as_measured(const eg_plan *plan);

void draws_amend(eg_plan *plan);
void draws_advance(eg_plan *plan);
void draws_free(struct plan_draws *draws);

#endif
