/* Training a model, as a contender. A call is one update, on the next examples.
 *
 * The problem's inputs are for peers in other processes: the tokens {n, 3}, the sentences' starts
 * and lengths {n, 2}, the numbers of words, of labels and of examples in an update, and the
 * weights. Its output is the losses of the first updates, which have all been made once it is
 * fetched. */
#ifndef EG_BENCH_LEARNER_H
#define EG_BENCH_LEARNER_H

#include "bench/measure.h"
#include "networks.h"

enum { CHECKED_UPDATES = 4, USUAL_BATCH = 16 };

/* Written for one example; that without batching; batched by hand; and in updates of the usual
 * size, where the workload's are larger. */
extern const struct contender our_learner, unbatched_learner, learner_by_hand, usual_learner;

/* These take the state of one of the above. */
eg_device *learner_device(void *state);
eg_model *learner_model(void *state);

/* race.c */
struct result measure_model(const struct workload *workload, const struct conditions *conditions);

#endif
