/* The records of ops/random.h. */
#include "records.h"

#include <stdlib.h>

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

/* With a generator for each line, line i has the stream after that of line i - 1. */
static eg_expr sample(const struct call *call)
{
    const struct attributes *with = call->with;
    eg_shape lines = eg_shape_of(call->x[0]);
    lines.rank -= lines.rank > 0;
    const size_t count = with->generators ? eg_shape_count(lines) : 1;
    eg_random *randoms = calloc(count + 1, sizeof *randoms);
    for (size_t i = 0; randoms && i < count; i++) {
        randoms[i] = state_of(call);
        randoms[i].stream += i;
    }
    const eg_expr chosen = eg_sample(call->x[0], with->c, with->n, with->d, randoms, count);
    free(randoms);
    return chosen;
}

static void draw_logits(struct draw *draw)
{
    clamp_size(size_along(need_rank(draw, 1, EG_MAX_RANK), -1), 1, 600);
    draw->with.c = one_in(draw->random, 8) ? 0 : draw->with.c;
    draw->with.d = one_in(draw->random, 3) ? 1 : draw->with.d;
    draw->with.n = one_in(draw->random, 3) ? 0 : draw->with.n;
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
    {"sample", ADAPTED(1, 1, sample), {WITH_TEMPERATURE, WITH_TOP_K, WITH_TOP_P, STATE, WITH_GENERATORS},
     draw_logits, {-4, 4}, .value = BOUND(RESULT, 0), .slope = ZERO},
};
/* clang-format on */

const struct family random_family = {records, COUNT(records)};
