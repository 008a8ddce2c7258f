/* The records of ops/quantization.h. A trial's tensors are floats, so integers are cast from them.
 */
#include "records.h"

static const eg_type types[] = {EG_UINT8, EG_INT8, EG_UINT16, EG_INT16};

/* The choices of WITH_FACTOR_TYPES. */
enum { A_IS_SIGNED = 1, B_IS_SIGNED = 2, B_IS_TRANSPOSED = 4, FACTOR_CHOICES = 8 };

static eg_expr quantize(const struct call *call)
{
    const eg_expr zero_point = eg_cast(call->x[2], types[call->with->type]);
    return eg_to_float(eg_quantize(call->x[0], call->x[1], zero_point));
}

static eg_expr dequantize(const struct call *call)
{
    const eg_expr x = eg_cast(call->x[0], types[call->with->type]);
    return eg_dequantize(x, call->x[1], eg_cast(call->x[2], types[call->with->type]));
}

static eg_expr bytes_of(const struct call *call, eg_expr x, unsigned sign)
{
    return eg_cast(eg_cast(x, EG_INT16), call->with->type & sign ? EG_INT8 : EG_UINT8);
}

static eg_expr swap_last_axes(eg_expr x)
{
    const int rank = eg_shape_of(x).rank;
    eg_axes order = {.count = rank};
    for (int axis = 0; axis < rank; axis++)
        order.list[axis] = axis < rank - 2 ? axis : 2 * rank - 3 - axis;
    return rank < 2 ? x : eg_transpose(x, order);
}

static eg_expr right_factor(const struct call *call, eg_expr b)
{
    return call->with->type & B_IS_TRANSPOSED
               ? swap_last_axes(bytes_of(call, swap_last_axes(b), B_IS_SIGNED))
               : bytes_of(call, b, B_IS_SIGNED);
}

static eg_expr integer_matmul(const struct call *call)
{
    const eg_expr a = bytes_of(call, call->x[0], A_IS_SIGNED), b = right_factor(call, call->x[1]);
    const eg_expr b_zero = bytes_of(call, call->x[2], B_IS_SIGNED);
    return eg_integer_matmul(a, bytes_of(call, call->x[3], A_IS_SIGNED), b, b_zero);
}

/* The inputs are a, b, b's zero points, the scale and the bias. a's zero point is 3. */
static eg_expr scaled_integer_matmul(const struct call *call)
{
    const eg_expr a = bytes_of(call, call->x[0], A_IS_SIGNED), b = right_factor(call, call->x[1]);
    const eg_expr b_zero = bytes_of(call, call->x[2], B_IS_SIGNED);
    const eg_expr a_zero = bytes_of(call, eg_constant(call->graph, EG_SCALAR, 3), A_IS_SIGNED);
    return eg_scaled_integer_matmul(a, a_zero, b, b_zero, call->x[3], bias_of(call));
}

/* Two axes of space, each padded by 1 before and 0 after, in as many groups as the shapes imply. */
static eg_expr integer_conv(const struct call *call)
{
    const eg_shape x = eg_shape_of(call->x[0]), w = eg_shape_of(call->x[1]);
    const bool has_groups = x.rank > 0 && w.rank == 4 && w.sizes[2] > 0;
    const eg_conv_options options = {
        sizeof options, .strides = {call->with->stride[0], call->with->stride[1]},
        .padding_before = {1, 1}, .groups = has_groups ? x.sizes[x.rank - 1] / w.sizes[2] : 1};
    const eg_expr image = bytes_of(call, call->x[0], A_IS_SIGNED);
    const eg_expr filter = bytes_of(call, call->x[1], B_IS_SIGNED);
    const eg_expr filter_zero = bytes_of(call, call->x[2], B_IS_SIGNED);
    return eg_integer_conv(image, bytes_of(call, call->x[3], A_IS_SIGNED), filter, filter_zero,
                           &options);
}

static void draw_affine(struct draw *draw)
{
    const bool is_single = one_in(draw->random, 2);
    for (int input = 1; input < 3; input++)
        draw->shapes[input] =
            is_single ? draw_batch(draw, EG_SCALAR) : draw_broadcastable(draw, draw->shapes[0]);
    draw->ranges[1] = (struct range){0.5F, 4};
    draw->ranges[2] = (struct range){-100, 200};
}

static eg_shape draw_zero_points(struct draw *draw, eg_shape factor, int depth_axis)
{
    *size_along(&factor, depth_axis) = 1;
    return draw_broadcastable(draw, factor);
}

static void draw_factors(struct draw *draw)
{
    const eg_shape a = *need_rank(draw, 1, EG_MAX_RANK);
    eg_shape b = a.rank > 2 && one_in(draw->random, 2) ? a : EG_SHAPE(1, 1);
    for (int axis = 0; axis < b.rank - 2; axis++)
        b.sizes[axis] = one_in(draw->random, 3) ? 1 : b.sizes[axis];
    *size_along(&b, -2) = a.sizes[a.rank - 1];
    *size_along(&b, -1) = draw_between(draw, 1, 9);
    const bool is_vector = one_in(draw->random, 8);
    draw->shapes[1] = draw_batch(draw, is_vector ? EG_SHAPE(a.sizes[a.rank - 1]) : b);
    draw->shapes[2] = draw_zero_points(draw, draw->shapes[1], is_vector ? -1 : -2);
    draw->shapes[3] = draw_zero_points(draw, a, -1);
}

static void draw_scaled(struct draw *draw)
{
    draw_factors(draw);
    eg_shape *b = &draw->shapes[1];
    for (int input = 3; input < 5; input++) {
        draw->shapes[input] =
            draw_broadcastable(draw, b->rank > 1 ? EG_SHAPE(*size_along(b, -1)) : EG_SCALAR);
        draw->ranges[input] = (struct range){-2, 2};
    }
}

static void draw_integer_conv(struct draw *draw)
{
    eg_shape *x = need_rank(draw, 3, 4);
    for (int axis = -3; axis < -1; axis++)
        clamp_size(size_along(x, axis), 2, 9);
    const int64_t groups = draw_between(draw, 1, 2);
    const int64_t inputs =
        one_in(draw->random, 2) ? draw_between(draw, 1, 4) : draw_between(draw, 43, 46);
    const int64_t outputs = groups * draw_between(draw, 1, 5);
    *size_along(x, -1) = groups * inputs;
    draw->shapes[1] = draw_batch(draw, EG_SHAPE(3, 2, inputs, outputs));
    draw->shapes[2] = draw_broadcastable(draw, EG_SHAPE(outputs));
    draw->shapes[3] = draw_batch(draw, EG_SCALAR);
}

/* Items of several blocks and a tail, and values that tie, saturate or are not finite. */
static void sample_bytes(struct sampler *sampler)
{
    for (unsigned type = 0; type < 2; type++) {
        const eg_shape shapes[] = {eg_batched(EG_SHAPE(type ? 4099 : 37), 3),
                                   eg_batched(EG_SCALAR, 3), EG_SCALAR};
        struct draw draw =
            fixed_call(sampler->op, sampler->op->callee.most, shapes, &sampler->random);
        draw.with.type = type;
        draw.ranges[1] = (struct range){0.5F, 4};
        offer(sampler, &draw, ORDINARY, 0);
        if (sampler->op->slope == ZERO)
            offer(sampler, &draw, TIES, 10);
    }
}

/* Rows, depth and columns on both sides of the kernels' tiles, passes and panels. */
static void sample_factors(struct sampler *sampler)
{
    static const int64_t products[][3] = {{1, 400, 70}, {15, 67, 130}, {67, 20, 17}, {8, 771, 5}};
    for (unsigned i = 0; i < FACTOR_CHOICES; i++) {
        const int64_t *sizes = products[(i + i / COUNT(products)) % COUNT(products)];
        const eg_shape columns = EG_SHAPE(sizes[2]);
        const eg_shape shapes[] = {
            EG_SHAPE(sizes[0], sizes[1]), EG_SHAPE(sizes[1], sizes[2]), columns,
            sampler->op->slope == ZERO ? EG_SHAPE(sizes[0], 1) : columns, columns};
        struct draw draw =
            fixed_call(sampler->op, sampler->op->callee.most, shapes, &sampler->random);
        draw.with.type = i;
        offer(sampler, &draw, ORDINARY, 0);
    }
}

/* clang-format off */
static const struct op_record records[] = {
    {"quantize", ADAPTED(3, 3, quantize), {WITH_QUANTIZED_TYPE}, draw_affine, {-400, 400},
     .slope = ZERO, .sample = sample_bytes},
    {"dequantize", ADAPTED(3, 3, dequantize), {WITH_QUANTIZED_TYPE}, draw_affine, {-300, 300},
     BOUND(RESULT, 0.5F), .gradient = BOUND(CONDITIONED, 32)},
    {"fit_quantization", UNARY(eg_fit_quantization), {0}, NULL, {-2, 5}, BOUND(RESULT, 2),
     BOUND(RESULT, 2), .sample = sample_bytes},
    {"integer_matmul", ADAPTED(4, 4, integer_matmul), {WITH_FACTOR_TYPES}, draw_factors, {-256, 256},
     BOUND(RESULT, 0.5F), .slope = ZERO, .sample = sample_factors},
    {"scaled_integer_matmul", ADAPTED(4, 5, scaled_integer_matmul), {WITH_FACTOR_TYPES}, draw_scaled,
     {-256, 256}, COMPOSITE, .sample = sample_factors},
    {"integer_conv", ADAPTED(4, 4, integer_conv), {WITH_FACTOR_TYPES, WITH_STRIDE}, draw_integer_conv,
     {-256, 256}, BOUND(RESULT, 0.5F), .slope = ZERO},
};
/* clang-format on */

const struct family quantization_family = {records, COUNT(records)};
