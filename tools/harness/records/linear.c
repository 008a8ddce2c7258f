/* The records of ops/linear.h and ops/lstm.h. */
#include "records.h"

static void draw_matmul(struct draw *draw)
{
    eg_shape *a = need_rank(draw, 1, EG_MAX_RANK);
    int64_t depth = *size_along(a, -1), columns = draw_between(draw, 1, 9);
    eg_shape b = one_in(draw->random, 4) ? EG_SHAPE(depth) : EG_SHAPE(depth, columns);
    if (a->rank > 2 && one_in(draw->random, 2)) {
        b = draw_stretching(draw, eg_shape_from(a->rank - 2, a->sizes));
        b.sizes[b.rank++] = depth;
        b.sizes[b.rank++] = columns;
    }
    draw->shapes[1] = draw_batch(draw, b);
}

static void draw_affine(struct draw *draw)
{
    const eg_shape *bias = need_rank(draw, 1, 2);
    draw->count |= 1;
    for (int i = 1; i < draw->count; i += 2) {
        eg_shape x = *bias;
        x.sizes[0] = draw_between(draw, 1, 6);
        draw->shapes[i] = draw_batch(draw, EG_SHAPE(bias->sizes[0], x.sizes[0]));
        draw->shapes[i + 1] = draw_batch(draw, x);
    }
}

/* clang-format off */
static const struct op_record records[] = {
    {"matmul", BINARY(eg_matmul), {0}, draw_matmul, {-2, 2}, PRODUCTS(0.5F),
     .sample = sample_products},
    {"affine", LIST(eg_affine), {0}, draw_affine, {-2, 2}, PRODUCTS(1)},

};
/* clang-format on */

const struct family linear_family = {records, COUNT(records)};
