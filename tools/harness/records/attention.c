/* The record of ops/attention.h. */
#include "records.h"

#include <math.h>

/* The fourth input is a mask or a bias. A drawn one has no zeros or infinities, so its lower
 * elements hide keys too. */
static eg_expr attend(const struct call *call)
{
    const struct attributes *with = call->with;
    const eg_expr last = call->x[call->count - 1], mask = eg_relu(last);
    eg_attend_options options = {sizeof options, with->c, with->start != 0, with->n,
                                 .mask = call->count == 4 && !with->stop ? &mask : NULL};
    eg_expr bias;
    if (call->count == 4 && with->stop) {
        eg_graph *graph = eg_graph_of(last);
        bias = eg_where(eg_less(last, eg_constant(graph, EG_SCALAR, -0.5F)),
                        eg_constant(graph, EG_SCALAR, -INFINITY), last);
        options.bias = &bias;
    }
    return eg_attend(call->x[0], call->x[1], call->x[2], &options);
}

/* Keeps the sizes small, since the work grows with their product. */
static void draw_attend(struct draw *draw)
{
    int64_t *q = need_rank(draw, 3, 3)->sizes;
    clamp_size(&q[0], 0, 7);
    clamp_size(&q[1], 0, 6);
    clamp_size(&q[2], 0, 9);
    const int64_t key_heads = q[1] == 0 ? 1 : q[1] / draw_between(draw, 1, q[1]);
    q[1] -= q[1] % key_heads;
    const int64_t keys = one_in(draw->random, 2) ? q[0] : draw_between(draw, 1, 7);
    const int64_t value_size = draw_between(draw, 1, 5);
    draw->shapes[1] = draw_batch(draw, EG_SHAPE(keys, key_heads, q[2]));
    draw->shapes[2] = draw_batch(draw, EG_SHAPE(keys, key_heads, value_size));
    draw->shapes[3] = draw_broadcastable(draw, EG_SHAPE(q[1], q[0], keys));
    draw->ranges[3] = (struct range){-1, 2};
    draw->with.n = one_in(draw->random, 3) ? draw->with.n : 0;
}

/* Few rows and many, in one block and in two. */
static void sample_biases(struct sampler *sampler)
{
    for (int64_t queries = 2; queries < 30; queries += 23) {
        for (int64_t keys = 3; keys < 70; keys += 64) {
            const eg_shape shapes[] = {EG_SHAPE(queries, 2, 5), EG_SHAPE(keys, 1, 5),
                                       EG_SHAPE(keys, 1, 3), EG_SHAPE(2, queries, keys)};
            struct draw draw = fixed_call(sampler->op, 4, shapes, &sampler->random);
            draw.with.stop = 1;
            offer(sampler, &draw, ORDINARY, 0);
        }
    }
}

/* Several blocks of keys and of rows, for one token and for many, in whole vectors and with tails.
 */
static void sample_blocks(struct sampler *sampler)
{
    static const struct {
        int64_t queries, keys, heads, key_heads, key_size, value_size, window;
        int inputs;
    } calls[] = {{1, 150, 6, 2, 32, 16, 0, 3},   {40, 70, 3, 1, 16, 32, 0, 3},
                 {67, 131, 3, 3, 5, 19, 50, 3},  {25, 66, 2, 1, 17, 3, 0, 4},
                 {2, 330, 2, 1, 17, 67, 270, 3}, {2, 260, 2, 2, 3, 2, 0, 4},
                 {9, 66, 2, 1, 65, 66, 0, 3}};
    for (size_t i = 0; i < COUNT(calls); i++) {
        const eg_shape shapes[] = {EG_SHAPE(calls[i].queries, calls[i].heads, calls[i].key_size),
                                   EG_SHAPE(calls[i].keys, calls[i].key_heads, calls[i].key_size),
                                   EG_SHAPE(calls[i].keys, calls[i].key_heads, calls[i].value_size),
                                   EG_SHAPE(calls[i].queries, calls[i].keys)};
        struct draw draw = fixed_call(sampler->op, calls[i].inputs, shapes, &sampler->random);
        draw.with.start = calls[i].inputs == 3;
        draw.with.n = calls[i].window;
        offer(sampler, &draw, ORDINARY, 0);
    }
    sample_biases(sampler);
}

/* clang-format off */
static const struct op_record records[] = {
    {"attend", ADAPTED(3, 4, attend), {WITH_SCORE_SCALE, WITH_CAUSAL, WITH_KEY_WINDOW, WITH_BIASED},
     draw_attend, {-1, 1}, CANCELS, .sample = sample_blocks},
};
/* clang-format on */

const struct family attention_family = {records, COUNT(records)};
