/* The records of ops/convolution.h. */
#include "records.h"

static eg_expr kmax_pool(const struct call *call)
{
    return eg_kmax_pool(call->x[0], call->with->n, call->with->axis);
}

/* clang-format off */

static const struct op_record records[] = {
    {"kmax_pool", ADAPTED(1, 1, kmax_pool), {WITH_K, WITH_AXIS_OR_1}, draw_top, {-4, 4}, SELECTS},
};
/* clang-format on */

const struct family convolution_family = {records, COUNT(records)};
