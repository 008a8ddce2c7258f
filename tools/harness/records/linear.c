/* The records of ops/linear.h and ops/lstm.h. */
#include "records.h"

static eg_expr contract3d_1d(const struct call *call)
{
    return eg_contract3d_1d(call->x[0], call->x[1], bias_of(call));
}

static eg_expr contract3d_1d_1d(const struct call *call)
{
    return eg_contract3d_1d_1d(call->x[0], call->x[1], call->x[2], bias_of(call));
}

static eg_expr lstm_gates(const struct call *call)
{
    return eg_lstm_gates(call->x[0], call->x[1], call->x[2], call->x[3], call->x[4]);
}

static eg_expr lstm_fused_cell(const struct call *call)
{
    return eg_lstm_fused_cell(call->x[0], call->x[1], call->with->c);
}

static void draw_matmul(struct draw *draw)
{
    eg_shape *a = need_rank(draw, 1, EG_MAX_RANK);
    int64_t depth = *size_along(a, -1), columns = draw_between(draw, 1, 9);
    eg_shape b = one_in(draw->random, 4) ? EG_SHAPE(depth) : EG_SHAPE(depth, columns);
    if (a->rank > 2 && one_in(draw->random, 2)) {
        b = draw_broadcastable(draw, eg_shape_from(a->rank - 2, a->sizes));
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

static void draw_contraction(struct draw *draw)
{
    const int64_t *sizes = need_rank(draw, 3, 3)->sizes;
    draw->shapes[1] = draw_batch(draw, EG_SHAPE(sizes[2]));
    draw->shapes[2] = draw_batch(draw, EG_SHAPE(sizes[0], sizes[1]));
}

static void draw_double_contraction(struct draw *draw)
{
    const int64_t *sizes = need_rank(draw, 3, 3)->sizes;
    for (int i = 1; i <= 3; i++)
        draw->shapes[i] = draw_batch(draw, EG_SHAPE(sizes[3 - i]));
}

/* A dominant diagonal keeps the determinant positive, and far from 0. */
static void draw_square(struct draw *draw)
{
    eg_shape *a = need_rank(draw, 2, EG_MAX_RANK);
    clamp_size(size_along(a, -1), 0, 9);
    *size_along(a, -2) = *size_along(a, -1);
    draw->diagonal = (float)*size_along(a, -1) + 1;
}

static void draw_gates(struct draw *draw)
{
    int64_t inputs = need_rank(draw, 1, 1)->sizes[0], units = draw_between(draw, 1, 5);
    draw->shapes[1] = draw_batch(draw, EG_SHAPE(units));
    draw->shapes[2] = EG_SHAPE(4 * units, inputs);
    draw->shapes[3] = draw_batch(draw, EG_SHAPE(4 * units, units));
    draw->shapes[4] = draw_batch(draw, EG_SHAPE(4 * units));
    if (inputs > 9) /* so that the gates do not saturate */
        draw->ranges[2] = (struct range){-9.0F / (float)inputs, 9.0F / (float)inputs};
}

static void draw_cell(struct draw *draw)
{
    draw->shapes[1] = draw_batch(draw, *need_rank(draw, 1, EG_MAX_RANK));
    *size_along(&draw->shapes[1], -1) *= 4;
}

/* clang-format off */
static const struct op_record records[] = {
    {"matmul", BINARY(eg_matmul), {0}, draw_matmul, {-2, 2}, PRODUCTS(0.5F),
     .sample = sample_products},
    {"affine", LIST(eg_affine), {0}, draw_affine, {-2, 2}, PRODUCTS(1)},
    {"dot", BINARY(eg_dot), {0}, draw_alike, {-2, 2}, PRODUCTS(1)},
    {"contract3d_1d", ADAPTED(2, 3, contract3d_1d), {0}, draw_contraction, {-2, 2}, PRODUCTS(1)},
    {"contract3d_1d_1d", ADAPTED(3, 4, contract3d_1d_1d), {0}, draw_double_contraction, {-2, 2},
     PRODUCTS(3)},
    {"inverse", UNARY(eg_inverse), {0}, draw_square, {-1, 1}, COMPOSITE},
    {"det", UNARY(eg_det), {0}, draw_square, {-1, 1}, COMPOSITE},
    {"logdet", UNARY(eg_logdet), {0}, draw_square, {-1, 1}, COMPOSITE},

    {"lstm_gates", ADAPTED(5, 5, lstm_gates), {0}, draw_gates, {-1, 1}, COMPOSITE},
    {"lstm_cell", BINARY(eg_lstm_cell), {0}, draw_cell, {-2, 2}, PRODUCTS(1)},
    {"lstm_output", BINARY(eg_lstm_output), {0}, draw_cell, {-2, 2}, COMPOSITE},
    {"lstm_fused_cell", ADAPTED(2, 2, lstm_fused_cell), {WITH_FORGET_BIAS}, draw_cell, {-2, 2},
     COMPOSITE},
    {"lstm_fused_output", BINARY(eg_lstm_fused_output), {0}, draw_cell, {-2, 2}, COMPOSITE},
};
/* clang-format on */

const struct family linear_family = {records, COUNT(records)};
