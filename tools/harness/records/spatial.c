/* The records of ops/pooling.h and ops/resizing.h, and of the norms of channels. */
#include "records.h"

/* A pair has the numbers of the first two pooled axes, and a third takes the first's. */
static eg_pool_options pool_options(const struct attributes *with)
{
    eg_pool_options options = {sizeof options, as_int32(with->spatial.dimensions),
                               .ceil_mode = with->spatial.ceil_mode != 0,
                               .exclude_padding = with->spatial.excludes != 0};
    for (int i = 0; i < 3; i++) {
        options.window[i] = with->window[i % 2];
        options.stride[i] = with->stride[i % 2];
        options.dilation[i] = with->spatial.dilation[i % 2];
        options.before[i] = with->spatial.before[i % 2];
        options.after[i] = with->spatial.after[i % 2];
    }
    return options;
}

#define POOL_ADAPTER(name)                                        \
    static eg_expr name(const struct call *call)                  \
    {                                                             \
        const eg_pool_options options = pool_options(call->with); \
        return eg_##name(call->x[0], &options);                   \
    }

POOL_ADAPTER(max_pool)
POOL_ADAPTER(max_pool_indices)
POOL_ADAPTER(sum_pool)
POOL_ADAPTER(average_pool)

static eg_expr pad(const struct call *call)
{
    const struct attributes *with = call->with;
    return eg_pad(call->x[0], EG_AXES(0, 1), with->spatial.before, with->spatial.after,
                  (eg_pad_mode)with->spatial.mode, bias_of(call));
}

static eg_expr resize(const struct call *call)
{
    const struct attributes *with = call->with;
    const eg_resize_options options = {sizeof options,
                                       (eg_interpolation)with->spatial.mode,
                                       (eg_coordinates)with->spatial.coordinates,
                                       .cubic_a = &with->c,
                                       .antialias = with->spatial.antialias != 0,
                                       .exclude_outside = with->spatial.excludes != 0};
    return eg_resize(call->x[0], EG_AXES(0, 1), with->spatial.sizes, &options);
}

static eg_expr batch_norm(const struct call *call)
{
    const eg_expr *x = call->x;
    return eg_batch_norm(x[0], x[1], x[2], x[3], x[4], call->with->c);
}

static eg_expr group_norm(const struct call *call)
{
    return eg_group_norm(call->x[0], as_int32(call->with->spatial.dimensions), call->with->n,
                         call->x[1], call->x[2], call->with->c);
}

static eg_expr instance_norm(const struct call *call)
{
    return eg_instance_norm(call->x[0], as_int32(call->with->spatial.dimensions), call->x[1],
                            call->x[2], call->with->c);
}

/* Returns the size of the first spatial axis, which the others follow. */
static int64_t *draw_spatial_axes(struct draw *draw)
{
    const int dimensions = (int)draw->with.spatial.dimensions;
    eg_shape *x = need_rank(draw, dimensions + 1, dimensions + 2);
    return &x->sizes[x->rank - 1 - dimensions];
}

/* Every window gets a pixel, so that no result is an infinity or a NaN. */
static void draw_pooling(struct draw *draw)
{
    struct attributes *with = &draw->with;
    int64_t *sizes = draw_spatial_axes(draw);
    for (int i = 0; i < with->spatial.dimensions; i++) {
        const int64_t dilation = with->spatial.dilation[i % 2];
        const int64_t reach = (with->window[i % 2] - 1) * dilation;
        clamp_size(&with->spatial.before[i % 2], 0, reach);
        clamp_size(&with->spatial.after[i % 2], 0, reach);
        const int64_t unpadded =
            reach + 1 - with->spatial.before[i % 2] - with->spatial.after[i % 2];
        clamp_size(&sizes[i], unpadded > dilation ? unpadded : dilation, INT64_MAX);
    }
}

static void draw_pad(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 2, EG_MAX_RANK);
    for (int i = 0; i < 2; i++) {
        int64_t *before = &draw->with.spatial.before[i], *after = &draw->with.spatial.after[i];
        *before = draw_between(draw, -1, 4);
        *after = draw_between(draw, -1, 4);
        clamp_size(&x->sizes[i], 1 + (*before < 0) + (*after < 0), INT64_MAX);
    }
    draw->shapes[1] = EG_SCALAR;
}

static void draw_resize(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 2, 4);
    for (int i = 0; i < 2; i++)
        clamp_size(&x->sizes[i], 1, INT64_MAX);
    /* Four of the six interpolations only select. */
    if (one_in(draw->random, 2))
        draw->with.spatial.mode %= 2;
}

static void draw_channel_vectors(struct draw *draw)
{
    const eg_shape channels = EG_SHAPE(*size_along(need_rank(draw, 1, EG_MAX_RANK), -1));
    for (int i = 1; i < draw->count; i++)
        draw->shapes[i] = draw_batch(draw, channels);
    draw->ranges[4] = (struct range){0.25F, 3};
}

static void draw_statistics(struct draw *draw)
{
    need_rank(draw, 1, EG_MAX_RANK);
    draw_nonempty(draw);
}

/* Draws at least 3 pixels. Fewer normalise to constants, whose gradients are all rounding error. */
static void draw_instance_norm(struct draw *draw)
{
    int64_t *sizes = draw_spatial_axes(draw);
    for (int i = 0; i < draw->with.spatial.dimensions; i++)
        clamp_size(&sizes[i], i == 0 ? 3 : 1, INT64_MAX);
    draw_channel_vectors(draw);
}

static void draw_group_norm(struct draw *draw)
{
    int64_t *channels = draw_spatial_axes(draw) + draw->with.spatial.dimensions;
    *channels += (draw->with.n - *channels % draw->with.n) % draw->with.n;
    draw_instance_norm(draw);
}

/* Channels on both sides of each loop's width and of a task's, a row of several tasks, windows that
 * are taken as one, and sums of several blocks. */
static void sample_pooling(struct sampler *sampler)
{
    static const struct {
        eg_shape x;
        int64_t window[2], stride, dilation, padding;
    } pools[] = {{{3, 2, {5, 6, 115}}, {3, 3}, 2, 1, 1},   {{3, 1, {2, 3, 4133}}, {2, 2}, 1, 1, 0},
                 {{3, 1, {3, 1500, 3}}, {2, 5}, 1, 2, 1},  {{3, 1, {9, 11, 7}}, {3, 2}, 2, 3, 1},
                 {{3, 1, {19, 20, 5}}, {18, 17}, 1, 1, 9}, {{3, 1, {2, 300, 2}}, {2, 290}, 1, 1, 1},
                 {{3, 3, {33, 35, 32}}, {3, 3}, 2, 1, 1}};
    for (size_t i = 0; i < COUNT(pools); i++) {
        struct draw draw = fixed_call(sampler->op, 1, &pools[i].x, &sampler->random);
        draw.with.spatial.dimensions = 2;
        for (int axis = 0; axis < 2; axis++) {
            draw.with.window[axis] = pools[i].window[axis];
            draw.with.stride[axis] = pools[i].stride;
            draw.with.spatial.dilation[axis] = pools[i].dilation;
            draw.with.spatial.before[axis] = draw.with.spatial.after[axis] = pools[i].padding;
        }
        offer(sampler, &draw, sampler->op->selects && i % 2 ? TIES : ORDINARY, 16);
    }
}

/* Runs as in sample_pooling, and rows of several blocks in both directions. */
static void sample_resizing(struct sampler *sampler)
{
    static const struct {
        eg_shape x;
        int64_t sizes[2];
    } resizes[] = {{{3, 2, {3, 4, 83}}, {6, 8}},
                   {{3, 1, {2, 3, 1400}}, {3, 3}},
                   {{2, 1, {700, 3}}, {2, 4200}},
                   {{3, 1, {20, 24, 32}}, {40, 48}}};
    for (size_t i = 0; i < COUNT(resizes); i++) {
        struct draw draw = fixed_call(sampler->op, 1, &resizes[i].x, &sampler->random);
        draw.with.spatial.sizes[0] = resizes[i].sizes[0];
        draw.with.spatial.sizes[1] = resizes[i].sizes[1];
        draw.with.spatial.mode = i == 0 ? EG_CUBIC : EG_LINEAR;
        draw.with.spatial.antialias = 1;
        draw.with.c = -0.5F;
        offer(sampler, &draw, ORDINARY, 0);
    }
}

/* clang-format off */
#define POOLS(name, ...) #name, ADAPTED(1, 1, name),                                          \
    {WITH_POOLED_DIMENSIONS, WITH_WINDOW, WITH_STRIDE, WITH_POOL_DILATION, WITH_PAD_BEFORE, \
     WITH_PAD_AFTER, __VA_ARGS__}, draw_pooling, {-4, 4}

static const struct op_record records[] = {
    {POOLS(max_pool, WITH_CEIL_MODE), SELECTS, .sample = sample_pooling},
    {POOLS(max_pool_indices, WITH_CEIL_MODE), .slope = ZERO, .selects = true},
    {POOLS(sum_pool, WITH_CEIL_MODE), PRODUCTS(0), .sample = sample_pooling},
    {POOLS(average_pool, WITH_CEIL_MODE, WITH_EXCLUDE_PADDING), COMPOSITE},
    {"pad", ADAPTED(1, 2, pad), {WITH_PAD_BEFORE, WITH_PAD_AFTER, WITH_PAD_MODE}, draw_pad, {-4, 4},
     SELECTS},
    {"resize", ADAPTED(1, 1, resize), {WITH_NEW_SIZES, WITH_INTERPOLATION, WITH_COORDINATES,
     WITH_CUBIC_A, WITH_ANTIALIAS, WITH_EXCLUDE_OUTSIDE}, draw_resize, {-4, 4}, COMPOSITE,
     .sample = sample_resizing},
    {"batch_norm", ADAPTED(5, 5, batch_norm), {WITH_EPSILON}, draw_channel_vectors, {-3, 3},
     COMPOSITE},
    {"batch_statistics", UNARY(eg_batch_statistics), {0}, draw_statistics, {-3, 3}, COMPOSITE},
    {"group_norm", ADAPTED(3, 3, group_norm), {WITH_POOLED_DIMENSIONS, WITH_NORM_GROUPS,
     WITH_EPSILON}, draw_group_norm, {-3, 3}, CANCELS},
    {"instance_norm", ADAPTED(3, 3, instance_norm), {WITH_POOLED_DIMENSIONS, WITH_EPSILON},
     draw_instance_norm, {-3, 3}, CANCELS},
};
/* clang-format on */

const struct family spatial_family = {records, COUNT(records)};
