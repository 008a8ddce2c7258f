/* The records of ops/integers.h. A trial's tensors are floats, so inputs are cast to the call's
 * type, and results come back as remainders that a float holds and that every bit affects. */
#include "records.h"

static const eg_type types[] = {EG_INT64,  EG_UINT64, EG_INT32, EG_UINT32, EG_INT16,
                                EG_UINT16, EG_INT8,   EG_UINT8, EG_BOOL};

static eg_expr cumsum_of_products(eg_expr a, eg_expr b)
{
    return eg_cumsum(eg_mul(a, b), EG_BATCH_AXIS);
}

/* The ops that numbers have too, whose own records are frozen. Bools take only the first few. */
static eg_expr (*const arithmetic[])(eg_expr, eg_expr) = {
    eg_mul, eg_minimum, eg_maximum, eg_less,      eg_equal, eg_add,
    eg_sub, eg_div,     eg_fmod,    eg_remainder, eg_pow,   cumsum_of_products};

enum { BOOL_ARITHMETIC = 5, PRIME = (1 << 24) - 3 };

static eg_expr input_of(const struct call *call, int which)
{
    return eg_cast(call->x[which], types[call->with->type]);
}

static eg_expr as_numbers(const struct call *call, eg_expr y)
{
    const eg_expr prime = eg_constant_integer(call->graph, EG_SCALAR, EG_INT64, PRIME);
    return eg_cast(eg_fmod(eg_cast(y, EG_INT64), prime), EG_FLOAT32);
}

static eg_expr of_two(const struct call *call, eg_expr (*op)(eg_expr, eg_expr))
{
    const eg_expr a = input_of(call, 0), b = input_of(call, 1);
    return as_numbers(call, op(a, b));
}

/* One input goes there and back. Two meet in the call's arithmetic. */
static eg_expr cast(const struct call *call)
{
    return call->count == 1 ? eg_cast(input_of(call, 0), EG_FLOAT32)
                            : of_two(call, arithmetic[call->with->arithmetic]);
}

static eg_expr call_on_integers(const struct call *call)
{
    return of_two(call, call->op->callee.binary);
}

static eg_expr bitwise_not(const struct call *call)
{
    return as_numbers(call, eg_bitwise_not(input_of(call, 0)));
}

/* Which NaN an op gives is unspecified, so the bits are of a whole number. Flipping one of them and
 * casting back halves or doubles it. */
static eg_expr bit_cast(const struct call *call)
{
    const eg_expr whole = eg_to_float(eg_cast(call->x[0], EG_INT16));
    const eg_expr flip = eg_constant_integer(call->graph, EG_SCALAR, EG_UINT32, 1 << 23);
    return eg_bit_cast(eg_bitwise_xor(eg_bit_cast(whole, EG_UINT32), flip), EG_FLOAT32);
}

static eg_expr constant_integer(const struct call *call)
{
    const struct attributes *with = call->with;
    return as_numbers(call,
                      eg_constant_integer(call->graph, with->shape, types[with->type], with->n));
}

static void draw_cast(struct draw *draw)
{
    draw_broadcast(draw);
    if (types[draw->with.type] == EG_BOOL)
        draw->with.arithmetic %= BOOL_ARITHMETIC;
}

/* Every type meets ordinary values, and all pairs of the special ones, which saturate. */
static void sample_types(struct sampler *sampler)
{
    enum { SIDE = 2 * (SPECIAL_COUNT - SUBNORMAL_SPECIALS) };
    const struct op_record *op = sampler->op;
    const eg_shape shapes[] = {eg_batched(EG_SHAPE(SIDE), SIDE), eg_batched(EG_SHAPE(SIDE), SIDE)};
    struct draw draw = fixed_call(op, op->callee.most, shapes, &sampler->random);
    for (unsigned type = 0; type < count_choices(&attribute_table[op->attributes[0]]); type++) {
        const size_t ops = op->callee.adapter != cast ? 1
                           : types[type] == EG_BOOL   ? BOOL_ARITHMETIC
                                                      : COUNT(arithmetic);
        draw.with.type = type;
        for (draw.with.arithmetic = 0; draw.with.arithmetic < ops; draw.with.arithmetic++)
            offer(sampler, &draw, PAIRS, SIDE);
        draw.with.arithmetic = 0;
        offer(sampler, &draw, ORDINARY, 0);
    }
}

/* clang-format off */
#define ON_BITS(name, types) #name, {2, 2, call_on_integers, .binary = eg_##name}, {types}, draw_broadcast
#define IN_EVERY_TYPE .slope = ZERO, .sample = sample_types
#define REMAINDER(name, ulp) #name, BINARY(eg_##name), {0}, draw_broadcast, {-10, 10}, \
    BOUND(RESULT, ulp), BOUND(CONDITIONED, 16), .is_elementwise = true

static const struct op_record records[] = {
    {"constant_integer", ADAPTED(0, 0, constant_integer),
     {WITH_CAST_TYPE, WITH_SHAPE, WITH_BATCH, WITH_INTEGER_VALUE}, NULL, .value = BOUND(RESULT, 0)},
    {"cast", ADAPTED(1, 2, cast), {WITH_CAST_TYPE, WITH_ARITHMETIC}, draw_cast, {-300, 300},
     BOUND(RESULT, 0.5F), IN_EVERY_TYPE},
    {"bit_cast", ADAPTED(1, 1, bit_cast), {0}, NULL, {-300, 300}, .slope = ZERO},
    {REMAINDER(fmod, 0)},
    {REMAINDER(remainder, 0.5F)},
    {ON_BITS(bitwise_and, WITH_CAST_TYPE), {-300, 300}, IN_EVERY_TYPE},
    {ON_BITS(bitwise_or, WITH_CAST_TYPE), {-300, 300}, IN_EVERY_TYPE},
    {ON_BITS(bitwise_xor, WITH_CAST_TYPE), {-300, 300}, IN_EVERY_TYPE},
    {"bitwise_not", ADAPTED(1, 1, bitwise_not), {WITH_CAST_TYPE}, NULL, {-300, 300}, IN_EVERY_TYPE},
    {ON_BITS(shift_left, WITH_SHIFTED_TYPE), {-20, 70}, IN_EVERY_TYPE},
    {ON_BITS(shift_right, WITH_SHIFTED_TYPE), {-20, 70}, IN_EVERY_TYPE},
};
/* clang-format on */

const struct family integer_family = {records, COUNT(records)};
