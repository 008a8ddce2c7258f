/* The records of ops/conversion.h. */
#include "records.h"

static const eg_type types[] = {EG_Q8, EG_Q4, EG_BFLOAT16, EG_FLOAT16, EG_FLOAT32};

enum { INTEGER_TYPES = 2, NARROW_TYPES = 4 };

static eg_expr convert(const struct call *call)
{
    return eg_convert(call->x[0], types[call->with->type]);
}

static eg_expr identity(const struct call *call)
{
    return call->x[0];
}

static eg_expr integer_product(const struct call *call)
{
    return eg_integer_product(call->x[0], eg_convert(call->x[1], types[call->with->type]));
}

static eg_expr float_product(const struct call *call)
{
    const eg_expr weights = eg_convert(call->x[1], types[call->with->type]);
    return eg_matmul(call->x[0], eg_transpose(weights, EG_AXES(1, 0)));
}

static void draw_weights(struct draw *draw)
{
    const int64_t depth = *size_along(need_rank(draw, 1, EG_MAX_RANK), -1);
    draw->shapes[1] = EG_SHAPE(draw_between(draw, 1, 40), depth);
}

/* Rows, depth and columns on both sides of the kernels' tiles and blocks. */
static const int64_t products[][3] = {{1, 288, 45}, {3, 64, 32}, {9, 800, 33}, {20, 32, 70}};

static int add_call(struct trial *trial, const char *op, struct attributes with, int a, int b)
{
    return trial_add(trial,
                     (struct step){CALL, b < 0 ? 1 : 2, op_named(op), with, .arguments = {a, b}});
}

/* Products and a lookup that read a narrow matrix as it is stored. */
static void offer_readers(struct sampler *sampler, unsigned type, const int64_t *sizes)
{
    struct trial trial = {.criterion = NEAR_REFERENCE};
    const int x = add_powers(sampler, &trial, EG_SHAPE(sizes[0], sizes[1]));
    const int wide = add_powers(sampler, &trial, EG_SHAPE(sizes[2], sizes[1]));
    const struct attributes none = {0};
    const int waves = add_call(&trial, "sin", none, wide, -1);
    const int weights = add_call(&trial, "convert", (struct attributes){.type = type}, waves, -1);
    const int flipped =
        add_call(&trial, "transpose", (struct attributes){.axes = EG_AXES(1, 0)}, weights, -1);
    const int y = add_call(&trial, "matmul", none, x, flipped);
    const int back = add_call(&trial, "matmul", none, y, weights);
    struct draw lookup =
        fixed_call(op_named("take"), 1, &trial.steps[wide].tensor.shape, &sampler->random);
    draw_indices(&lookup, EG_SHAPE(5), sizes[2]);
    const int rows = add_call(&trial, "take", lookup.with, weights, -1);
    trial.steps[y].is_read = trial.steps[back].is_read = trial.steps[rows].is_read = true;
    offer_graph(sampler, trial);
}

static void sample_conversions(struct sampler *sampler)
{
    for (unsigned type = 0; type < NARROW_TYPES; type++) {
        struct draw draw =
            fixed_call(sampler->op, 1, (eg_shape[]){EG_SHAPE(3, 1061)}, &sampler->random);
        draw.with.type = type;
        offer(sampler, &draw, ORDINARY, 0);
        offer(sampler, &draw, TIES, 40);
        for (size_t i = 0; i < COUNT(products); i++)
            offer_readers(sampler, type, products[i]);
    }
}

static void sample_integer_products(struct sampler *sampler)
{
    for (size_t i = 0; i < INTEGER_TYPES * COUNT(products); i++) {
        const int64_t *sizes = products[i / INTEGER_TYPES];
        const eg_shape shapes[] = {EG_SHAPE(sizes[0], sizes[1]), EG_SHAPE(sizes[2], sizes[1])};
        struct draw draw = fixed_call(sampler->op, 2, shapes, &sampler->random);
        draw.with.type = i % INTEGER_TYPES;
        offer(sampler, &draw, ORDINARY, 0);
    }
}

/* clang-format off */
static const struct op_record records[] = {
    {"convert", ADAPTED(1, 1, convert), {WITH_TYPE}, NULL, {-4, 4}, .slope = AS_UNROUNDED,
     .sample = sample_conversions, identity},
    {"integer_product", ADAPTED(2, 2, integer_product), {WITH_INTEGER_TYPE}, draw_weights, {-2, 2},
     PRODUCTS(2), AS_UNROUNDED, .sample = sample_integer_products, float_product},
};
/* clang-format on */

const struct family conversion_family = {records, COUNT(records)};
