/* The records of ops/reductions.h. */
#include "records.h"

static eg_expr moment(const struct call *call)
{
    int64_t order = call->with->n;
    clamp_size(&order, INT_MIN, INT_MAX);
    return eg_moment(call->x[0], call->with->axes, (int)order);
}

static eg_expr argmax(const struct call *call)
{
    return eg_argmax(call->x[0], call->with->axis, call->with->gradient);
}

#define SUMS(ulp) .value = BOUND(PAIRWISE, ulp), .gradient = BOUND(PAIRWISE, ulp)

/* clang-format off */
static const struct op_record records[] = {
    {"argmax", ADAPTED(1, 1, argmax), {WITH_AXIS, WITH_GRADIENT}, NULL, {-10, 10}, .slope = BY_MODE,
     .sample = sample_large_lines},
    {"cumsum", ALONG(eg_cumsum), {WITH_AXIS}, NULL, {-10, 10}, SUMS(3),
     .sample = sample_large_lines},
    {"sum", OVER(eg_sum), {WITH_AXES}, NULL, {-10, 10}, BOUND(PAIRWISE, 3), .sample = sample_sum},
    {"prod", OVER(eg_prod), {WITH_AXES}, NULL, {-1.5F, 1.5F}, COMPOSITE},
    {"cumprod", ALONG(eg_cumprod), {WITH_AXIS}, NULL, {-1.5F, 1.5F}, COMPOSITE},
    {"mean", OVER(eg_mean), {WITH_AXES}, NULL, {-10, 10}, BOUND(PAIRWISE, 4),
     .gradient = BOUND(RESULT, 1.5F)},
    {"moment", ADAPTED(1, 1, moment), {WITH_AXES, WITH_POWER}, NULL, {-2, 2}, BOUND(PAIRWISE, 8),
     .gradient = BOUND(RESULT, 8)},
    {"logsumexp", OVER(eg_logsumexp), {WITH_AXES_OR_0}, NULL, {-4, 4}, CANCELS},
    {"std", OVER(eg_std), {WITH_AXES}, NULL, {-4, 4}, CANCELS},
    {"min", OVER(eg_min), {WITH_AXES_OR_0}, draw_nonempty, {-10, 10}, SELECTS},
    {"max", OVER(eg_max), {WITH_AXES_OR_0}, draw_nonempty, {-10, 10}, SELECTS,
     .sample = sample_lines},
    {"squared_norm", UNARY(eg_squared_norm), {0}, NULL, {-4, 4}, SUMS(3)},
    {"l2_norm", UNARY(eg_l2_norm), {0}, NULL, {-4, 4}, SUMS(4)},

    {"add_n", LIST(eg_add_n), {0}, draw_broadcast, {-10, 10}, PRODUCTS(0)},
    {"mean_n", LIST(eg_mean_n), {0}, draw_broadcast, {-10, 10}, SUMS(6)},
    {"maximum_n", LIST(eg_maximum_n), {0}, draw_broadcast, {-10, 10}, SELECTS},
    {"logsumexp_n", LIST(eg_logsumexp_n), {0}, draw_broadcast, {-4, 4}, CANCELS},
};
/* clang-format on */

const struct family reduction_family = {records, COUNT(records)};
