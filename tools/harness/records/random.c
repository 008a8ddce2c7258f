/* The records of ops/random.h. */
#include "records.h"

static eg_random state_of(const struct call *call)
{
    const struct attributes *with = call->with;
    return (eg_random){(uint64_t)with->seed, (uint64_t)with->stream, (uint64_t)with->counter};
}

static eg_expr call_random(const struct call *call)
{
    eg_random random = state_of(call);
    const struct attributes *with = call->with;
    return call->op->callee.random(call->graph, with->shape, with->c, with->d, &random);
}

static eg_expr noise(const struct call *call)
{
    eg_random random = state_of(call);
    return eg_noise(call->x[0], call->with->d, &random);
}

static eg_expr dropout(const struct call *call)
{
    eg_random random = state_of(call);
    return eg_dropout(call->x[0], call->with->c, call->with->axes, &random);
}

#define STATE WITH_SEED, WITH_STREAM, WITH_COUNTER

/* clang-format off */
#define RANDOM(function, c, d) \
    {0, 0, call_random, .random = (function)}, {WITH_SHAPE, WITH_BATCH, c, d, STATE}

static const struct op_record records[] = {
    {"random_uniform", RANDOM(eg_random_uniform, WITH_LOW, WITH_HIGH), .value = BOUND(SPREAD, 2),
     .sample = sample_lengths},
    {"random_normal", RANDOM(eg_random_normal, WITH_MEAN, WITH_DEVIATION),
     .value = BOUND(SPREAD, 32)},
    {"random_gumbel", RANDOM(eg_random_gumbel, WITH_LOCATION, WITH_SCALE),
     .value = BOUND(SPREAD, 8)},
    {"random_bernoulli", RANDOM(eg_random_bernoulli, WITH_P, WITH_SCALE),
     .value = BOUND(RESULT, 0)},
    {"noise", ADAPTED(1, 1, noise), {WITH_DEVIATION, STATE}, NULL, {-4, 4},
     .value = BOUND(SPREAD, 32)},
    {"dropout", ADAPTED(1, 1, dropout), {WITH_P, WITH_SHARED, STATE}, NULL, {-4, 4},
     BOUND(RESULT, 3), .gradient = BOUND(RESULT, 3)},
};
/* clang-format on */

const struct family random_family = {records, COUNT(records)};
