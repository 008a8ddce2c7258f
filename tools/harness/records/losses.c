/* The records of ops/softmax.h, ops/losses.h and ops/norms.h. */
#include "records.h"

static eg_expr call_indexed(const struct call *call)
{
    return call->op->callee.binary(call->x[0], indices_of(call));
}

static eg_expr call_binary_with_number(const struct call *call)
{
    return call->op->callee.binary_with_number(call->x[0], call->x[1], call->with->c);
}

static eg_expr hinge(const struct call *call)
{
    return eg_hinge(call->x[0], call->with->axis, indices_of(call), call->with->c);
}

static eg_expr cross_entropy_ignoring(const struct call *call)
{
    return eg_cross_entropy_ignoring(call->x[0], indices_of(call), as_int32(call->with->n));
}

static eg_expr poisson_loss(const struct call *call)
{
    eg_expr counts =
        call->count > 1 ? call->x[1] : eg_constant(call->graph, EG_SCALAR, call->with->c);
    return eg_poisson_loss(call->x[0], counts);
}

static eg_expr layer_norm(const struct call *call)
{
    return eg_layer_norm(call->x[0], call->x[1], call->x[2], call->with->c);
}

/* Returns the size of the last axis. */
static int64_t draw_scores(struct draw *draw, int64_t fewest, int64_t most)
{
    int64_t *size = size_along(need_rank(draw, 1, EG_MAX_RANK), -1);
    clamp_size(size, fewest, most);
    return *size;
}

static void draw_sorted_scores(struct draw *draw)
{
    draw_scores(draw, 1, 600);
}

static void draw_listed(struct draw *draw)
{
    int64_t size = draw_scores(draw, 1, 600);
    draw_indices(draw, draw_batch(draw, EG_SHAPE(draw_between(draw, 1, 4))), size);
}

/* The bounds add up to more than 1, and some are met. */
static void draw_constrained(struct draw *draw)
{
    float size = (float)draw_scores(draw, 1, 40);
    draw_alike(draw);
    draw->ranges[1] = (struct range){1.125F / size, 3 / size};
}

static void draw_labels(struct draw *draw, int axis)
{
    int64_t *size = size_along(&draw->shapes[0], axis);
    clamp_size(size, 1, INT64_MAX);
    if (axis == EG_BATCH_AXIS)
        draw->batch = 1;
    draw_indices(draw, draw_batch(draw, shape_without(draw->shapes[0], axis)), *size);
}

static void draw_cross_entropy(struct draw *draw)
{
    need_rank(draw, 1, EG_MAX_RANK);
    draw_labels(draw, -1);
}

static void draw_ignored_labels(struct draw *draw)
{
    draw_cross_entropy(draw);
    for (size_t i = 0; i < draw->with.indices.count; i++)
        if (one_in(draw->random, 3))
            draw->with.indices.data[i] = (double)draw->with.n;
}

static void draw_hinge(struct draw *draw)
{
    draw_labels(draw, draw->with.axis);
}

static void draw_counts(struct draw *draw)
{
    draw_broadcast(draw);
    draw->ranges[1] = (struct range){0, 6};
}

/* Draws at least 3 elements. Fewer normalise to constants, whose gradients are all rounding error.
 */
static void draw_layer_norm(struct draw *draw)
{
    draw_scores(draw, 3, INT64_MAX);
    const eg_shape *x = &draw->shapes[0];
    int leading = (int)draw_between(draw, 0, x->rank - 1);
    for (int i = 1; i < 3; i++)
        draw->shapes[i] = draw_batch(draw, eg_shape_from(x->rank - leading, x->sizes + leading));
}

/* Rows on both sides of the chains' width, and of the longest that one command takes. */
static void sample_rms_rows(struct sampler *sampler)
{
    static const eg_shape shapes[] = {{1, 2, {63}},   {1, 3, {65}},    {1, 229, {576}},
                                      {1, 2, {1031}}, {1, 1, {16384}}, {1, 2, {16385}}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const eg_shape both[] = {shapes[i], eg_batched(shapes[i], 1)};
        struct draw draw = fixed_call(sampler->op, 2, both, &sampler->random);
        draw.with.c = 1e-5F;
        offer(sampler, &draw, ORDINARY, 0);
        /* So large an epsilon has the row summed twice, which is the longest task. */
        draw.with.c = 1e31F;
        if (shapes[i].sizes[0] == 16384)
            offer(sampler, &draw, ORDINARY, 0);
    }
}

static void draw_weight_norm(struct draw *draw)
{
    draw_scores(draw, 2, INT64_MAX);
    draw->shapes[1] = draw_batch(draw, EG_SCALAR);
}

/* clang-format off */
#define INDEXED(function, id) {1, 1, call_indexed, .binary = (function)}, {id}
#define WITH_NUMBER(function, id) \
    {2, 2, call_binary_with_number, .binary_with_number = (function)}, {id}

static const struct op_record records[] = {
    {"softmax", ALONG(eg_softmax), {WITH_AXIS_OR_0}, NULL, {-3, 3}, .value = BOUND(CONDITIONED, 16),
     .gradient = {CONDITIONED, 16, .floor = 0.25F}, .sample = sample_long_rows},
    {"log_softmax", ALONG(eg_log_softmax), {WITH_AXIS_OR_0}, NULL, {-3, 3}, CANCELS},
    {"restricted_log_softmax", INDEXED(eg_restricted_log_softmax, WITH_INDEX_LIST), draw_listed,
     {-3, 3}, CANCELS},
    {"sparsemax", UNARY(eg_sparsemax), {0}, draw_sorted_scores, {-1, 1}, CANCELS},
    {"constrained_softmax", BINARY(eg_constrained_softmax), {0}, draw_constrained, {-2, 2},
     CANCELS},

    {"cross_entropy", INDEXED(eg_cross_entropy, WITH_INDEX_PER_LINE), draw_cross_entropy, {-3, 3},
     CANCELS, .sample = sample_long_rows},
    {"cross_entropy_ignoring", ADAPTED(1, 1, cross_entropy_ignoring),
     {WITH_INDEX_PER_LINE, WITH_IGNORED}, draw_ignored_labels, {-3, 3}, CANCELS},
    {"hinge", ADAPTED(1, 1, hinge), {WITH_AXIS_OR_0, WITH_INDEX_PER_LINE, WITH_MARGIN}, draw_hinge,
     {-3, 3}, COMPOSITE},
    {"sparsemax_loss", INDEXED(eg_sparsemax_loss, WITH_INDEX_LIST), draw_listed, {-1, 1}, CANCELS},
    {"pairwise_rank_loss", WITH_NUMBER(eg_pairwise_rank_loss, WITH_MARGIN), draw_broadcast, {-3, 3},
     COMPOSITE},
    {"poisson_loss", ADAPTED(1, 2, poisson_loss), {WITH_COUNT}, draw_counts, {-2, 2},
     .value = {CONDITIONED, 8, .floor = 4}, .gradient = {CONDITIONED, 16, .floor = 1}},
    {"squared_distance", BINARY(eg_squared_distance), {0}, draw_alike, {-3, 3}, COMPOSITE},
    {"l1_distance", BINARY(eg_l1_distance), {0}, draw_alike, {-3, 3}, COMPOSITE},
    {"huber_distance", WITH_NUMBER(eg_huber_distance, WITH_DELTA), draw_alike, {-2, 2}, COMPOSITE},
    {"binary_log_loss", BINARY(eg_binary_log_loss), {0}, draw_alike, {0.05F, 0.95F}, COMPOSITE},

    {"layer_norm", ADAPTED(3, 3, layer_norm), {WITH_EPSILON}, draw_layer_norm, {-3, 3}, CANCELS,
     .sample = sample_long_rows},
    {"rms_norm", WITH_NUMBER(eg_rms_norm, WITH_EPSILON), draw_layer_norm, {-3, 3},
     .value = BOUND(RESULT, 8), .gradient = {CONDITIONED, 16, .floor = 1}, .sample = sample_rms_rows},
    {"weight_norm", BINARY(eg_weight_norm), {0}, draw_weight_norm, {-3, 3}, CANCELS},
};
/* clang-format on */

const struct family loss_family = {records, COUNT(records)};
