/* Batch, group and instance normalisation. Statistics are first summed for each channel, and
 * applied as a number for each channel, so every pass over x has whole rows of channels for its
 * vectors. */
#include "base/float_mode.h"
#include "ops/reductions.h"

static eg_status check_channels(eg_expr x, const char *name, eg_expr own)
{
    const eg_shape *shape = expr_shape(x);
    if (shape->rank == 0 || expr_shape(own)->rank != 1 ||
        expr_shape(own)->sizes[0] != shape->sizes[shape->rank - 1])
        return FAIL(EG_INVALID_ARGUMENT, "%s has shape %s, but must be the last axis of x's %s",
                    name, SHAPE_TEXT(expr_shape(own)), SHAPE_TEXT(shape));
    return check_broadcast("x", x, name, own);
}

static eg_status check_affine(eg_expr x, eg_expr gain, eg_expr bias, float epsilon)
{
    if (!(epsilon >= 0))
        return FAIL(EG_INVALID_ARGUMENT, "epsilon is %g, but must be at least 0", epsilon);
    TRY(check_channels(x, "gain", gain));
    return check_channels(x, "bias", bias);
}

eg_expr eg_batch_norm(eg_expr x, eg_expr gain, eg_expr bias, eg_expr mean, eg_expr variance,
                      float epsilon)
{
    static const char call[] = "batch_norm";
    REQUIRE_LIVE(call, x, gain, bias, mean, variance);
    REQUIRE(call, check_affine(x, gain, bias, epsilon));
    REQUIRE(call, check_channels(x, "mean", mean));
    REQUIRE(call, check_channels(x, "variance", variance));
    const eg_expr spread = eg_sqrt(eg_add_const(variance, epsilon));
    const eg_expr factor = eg_div(gain, unless_zero(spread, INFINITY));
    const eg_expr shift = eg_sub(bias, eg_mul(mean, factor));
    return named(call, eg_add(eg_mul(x, factor), shift));
}

eg_expr eg_batch_statistics(eg_expr x)
{
    static const char call[] = "batch_statistics";
    REQUIRE_LIVE(call, x);
    const eg_shape shape = *expr_shape(x);
    if (shape.rank == 0)
        return REFUSE("%s: x has shape %s, with no axis of channels", call, SHAPE_TEXT(&shape));
    const eg_shape without = shape_without(&shape, dim_bit(shape.rank));
    const eg_shape rows = EG_SHAPE(shape_count(&without), shape.sizes[shape.rank - 1]);
    x = reshape_to(x, &rows);
    const eg_expr mean = eg_mean(x, EG_AXES(0));
    const eg_expr deviations = eg_sub(x, eg_stop_gradient(mean));
    const eg_expr rest = eg_div_const(sum_over(deviations, dim_bit(1)), host_float(rows.sizes[0]));
    const eg_expr variance = eg_moment(eg_sub(deviations, rest), EG_AXES(0), 2);
    return named(call, eg_stack((eg_expr[]){mean, variance}, 2, 0));
}

/* Images {images, pixels, channels}, with a batch. A statistic is {images, groups, 1}. */
struct grouping {
    int64_t batch, images, pixels, groups, members;
};

static eg_expr sum_of_groups(eg_expr x, const struct grouping *by)
{
    const eg_shape members = eg_batched(EG_SHAPE(by->images, by->groups, by->members), by->batch);
    const eg_shape groups = shape_flattened(&members, dim_bit(3));
    const eg_expr sums = reshape_to(sum_over(x, dim_bit(2)), &members);
    return by->members == 1 ? sums : reshape_to(sum_over(sums, dim_bit(3)), &groups);
}

static eg_expr mean_of_groups(eg_expr x, const struct grouping *by)
{
    return eg_div_const(sum_of_groups(x, by), host_float(by->pixels * by->members));
}

/* Repeats a statistic for its channels, as {images, 1, channels}. The product makes the copy dense,
 * since a map would read a short repeat element by element. */
static eg_expr for_channels(eg_expr statistic, const struct grouping *by)
{
    const eg_shape members = eg_batched(EG_SHAPE(by->images, by->groups, by->members), by->batch);
    const eg_shape row = eg_batched(EG_SHAPE(by->images, 1, by->groups * by->members), by->batch);
    if (by->members > 1)
        statistic = eg_mul_const(eg_broadcast(statistic, members), 1);
    return reshape_to(statistic, &row);
}

/* As in eg_layer_norm, a power of two keeps the squares in range, and a second mean takes out what
 * the first has left. That rest is too small for its square to cancel the variance. */
static eg_expr normalise_groups(eg_expr x, const struct grouping *by, eg_expr gain, eg_expr bias,
                                float epsilon)
{
    const eg_expr scale = scale_for_sum_of_squares(sum_of_groups(eg_square(x), by), epsilon);
    const eg_expr scales = for_channels(scale, by);
    const eg_expr rough = eg_stop_gradient(mean_of_groups(eg_mul(x, scales), by));
    const eg_expr roughs = for_channels(rough, by);
    const eg_expr deviations = eg_sub(eg_mul(x, scales), roughs);
    const eg_expr squares = mean_of_groups(eg_square(deviations), by);
    const eg_expr rest = mean_of_groups(deviations, by);
    const eg_expr root = eg_sqrt(eg_relu(eg_sub(squares, eg_square(rest))));
    const eg_expr spread = eg_hypot(root, eg_mul_const(scale, host_root(epsilon)));
    const eg_expr inverses = for_channels(reciprocal(unless_zero(spread, INFINITY)), by);
    const eg_expr rests = for_channels(rest, by);
    return eg_add(eg_mul(eg_mul(eg_sub(deviations, rests), inverses), gain), bias);
}

/* `groups` is NULL for one to a channel. */
static eg_expr group_norm(const char *call, eg_expr x, int dimensions, const int64_t *groups,
                          eg_expr gain, eg_expr bias, float epsilon)
{
    REQUIRE_LIVE(call, x, gain, bias);
    REQUIRE(call, check_affine(x, gain, bias, epsilon));
    eg_shape shape = *expr_shape(x);
    if (dimensions < 0 || dimensions >= shape.rank)
        return REFUSE("%s: dimensions is %d, but x has shape %s", call, dimensions,
                      SHAPE_TEXT(&shape));
    const int64_t channels = shape.sizes[shape.rank - 1];
    if (groups && (*groups < 1 || channels % *groups != 0))
        return REFUSE("%s: %" PRId64 " groups do not divide %" PRId64 " channels", call, *groups,
                      channels);
    if (shape_count(&shape) == 0)
        return named(call, eg_add(eg_mul(x, gain), bias));

    struct grouping by = {shape.batch, 1, 1, groups ? *groups : channels,
                          groups ? channels / *groups : 1};
    for (int axis = 0; axis < shape.rank - 1; axis++)
        *(axis < shape.rank - 1 - dimensions ? &by.images : &by.pixels) *= shape.sizes[axis];
    const eg_shape images = eg_batched(EG_SHAPE(by.images, by.pixels, channels), by.batch);
    const eg_expr y = normalise_groups(reshape_to(x, &images), &by, gain, bias, epsilon);
    if (expr_is_live(y))
        shape = eg_batched(shape, expr_shape(y)->batch);
    return named(call, reshape_to(y, &shape));
}

eg_expr eg_group_norm(eg_expr x, int dimensions, int64_t groups, eg_expr gain, eg_expr bias,
                      float epsilon)
{
    return group_norm("group_norm", x, dimensions, &groups, gain, bias, epsilon);
}

eg_expr eg_instance_norm(eg_expr x, int dimensions, eg_expr gain, eg_expr bias, float epsilon)
{
    return group_norm("instance_norm", x, dimensions, NULL, gain, bias, epsilon);
}
