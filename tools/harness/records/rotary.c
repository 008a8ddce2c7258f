/* The records of ops/rotary.h. */
#include "records.h"

static eg_expr frequencies(const struct call *call)
{
    return eg_rotary_frequencies(call->graph, call->with->n, call->with->c);
}

static eg_expr rotary(const struct call *call)
{
    return eg_rotary(call->x[0], call->x[1], (eg_rotary_pairing)call->with->pairing);
}

static void draw_frequencies(struct draw *draw)
{
    draw->with.n = INT64_C(1) << draw->with.n;
}

static void draw_table(struct draw *draw)
{
    need_rank(draw, 0, EG_MAX_RANK - 2);
    const eg_shape vector = EG_SHAPE(draw_between(draw, 1, 5));
    draw->shapes[1] = draw_batch(draw, vector);
    draw->ranges[1] = (struct range){0.01F, 1};
}

static void draw_rotary(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 2, EG_MAX_RANK);
    int64_t *size = size_along(x, -1);
    clamp_size(size, 2, INT64_MAX);
    eg_shape table = *x;
    *size_along(&table, -2) = 2;
    *size_along(&table, -1) =
        one_in(draw->random, 3) ? draw_between(draw, 1, *size / 2) : *size / 2;
    if (table.rank > 2 && one_in(draw->random, 3))
        table = shape_without(table, 0);
    draw->shapes[1] = eg_batched(table, one_in(draw->random, 3) ? 1 : x->batch);
    draw->ranges[1] = (struct range){-1, 1};
}

/* Heads of whole vectors and with tails, several to a task and several tasks to one. */
static void sample_heads(struct sampler *sampler)
{
    static const struct {
        int64_t tokens, heads, size, pairs;
    } heads[] = {{2, 17, 64, 32}, {3, 2, 45, 21}, {1, 2, 1700, 520}, {229, 9, 64, 16}};
    for (size_t i = 0; i < 2 * COUNT(heads); i++) {
        const eg_shape shapes[] = {
            EG_SHAPE(heads[i / 2].tokens, heads[i / 2].heads, heads[i / 2].size),
            EG_SHAPE(heads[i / 2].tokens, 2, heads[i / 2].pairs)};
        struct draw draw = fixed_call(sampler->op, 2, shapes, &sampler->random);
        draw.with.pairing = i % 2;
        offer(sampler, &draw, ORDINARY, 0);
    }
}

/* clang-format off */
static const struct op_record records[] = {
    {"rotary_frequencies", ADAPTED(0, 0, frequencies), {WITH_SIZE, WITH_BASE}, draw_frequencies,
     .value = BOUND(RESULT, 0)},
    {"rotary_table", BINARY(eg_rotary_table), {0}, draw_table, {0, 20}, CANCELS},
    {"rotary", ADAPTED(2, 2, rotary), {WITH_PAIRING}, draw_rotary, {-3, 3}, COMPOSITE,
     .sample = sample_heads},
};
/* clang-format on */

const struct family rotary_family = {records, COUNT(records)};
