/* Sample shapes and values. */
#include "samples.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Each is tried with its two neighbours: vectors, chunks, teams, tiles, groups, blocks, and the
 * sizes at which a second core joins in. */
static const int64_t boundaries[] = {1,   4,    8,    16,   32,    64,    128,
                                     256, 1024, 2048, 4096, 16384, 65536, 262144};

/* rank, batch, sizes */
static const eg_shape shapes[] = {
    {0, 1, {0}},       {0, 5, {0}},       {1, 3, {7}},       {2, 2, {3, 4}},
    {3, 2, {2, 1, 3}}, {2, 1, {2, 0}},    {1, 0, {3}},       {4, 3, {2, 3, 4, 5}},
    {2, 1, {67, 129}}, {2, 1, {17, 513}}, {2, 2, {9, 2049}}, {8, 2, {2, 1, 2, 3, 1, 2, 2, 3}},
};

/* Cut into several blocks or shared between cores, as rows and as columns. */
static const eg_shape large_shapes[] = {
    {2, 1, {3, 100003}}, {2, 1, {100003, 3}}, {2, 1, {521, 521}}, {3, 2, {5, 4099, 9}}};

static const eg_shape broadcasts[][2] = {
    {{2, 1, {3, 4}}, {1, 1, {4}}},
    {{2, 1, {3, 4}}, {2, 1, {3, 1}}},
    {{2, 2, {3, 1}}, {2, 1, {1, 4}}},
    {{1, 1, {3}}, {2, 1, {1, 3}}},
    {{1, 3, {5}}, {0, 1, {0}}},
    {{1, 1, {5}}, {0, 3, {0}}},
    {{3, 2, {2, 1, 3}}, {2, 1, {2, 1}}},
    {{2, 1, {0, 3}}, {2, 1, {1, 3}}},
    {{1, 0, {3}}, {1, 1, {3}}},
    {{2, 1, {521, 521}}, {1, 1, {521}}},
    {{2, 1, {521, 1}}, {2, 1, {1, 521}}},
    {{2, 1, {100003, 3}}, {1, 1, {3}}},
    {{3, 3, {37, 41, 67}}, {3, 1, {37, 1, 67}}},
    {{8, 2, {2, 1, 2, 1, 2, 1, 2, 1}}, {8, 1, {1, 2, 1, 2, 1, 2, 1, 3}}},
};

/* Each is also tried negated. The subnormals come last. */
static const float specials[] = {0,     1,       INFINITY,    NAN,         0.5F,
                                 2.5F,  1e-7F,   0.49999997F, 0.99999994F, 1.0000001F,
                                 9.0F,  89.0F,   1e5F,        8388609.0F,  1e10F,
                                 1e22F, FLT_MAX, FLT_MIN,     1e-40F,      FLT_TRUE_MIN};
enum { SUBNORMAL_SPECIALS = 2, SUMMABLE_SPECIALS = 4 };

/* SplitMix64, as a fraction below 1. */
static double uniform(struct sampler *sampler)
{
    uint64_t bits = sampler->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static size_t pick(struct sampler *sampler, size_t count)
{
    return (size_t)(uniform(sampler) * (double)count);
}

static float special(size_t number)
{
    return number % 2 ? -specials[number / 2] : specials[number / 2];
}

static void fill_ordinary(struct sampler *sampler, int input, eg_shape shape)
{
    const struct op_record *op = sampler->trial.op;
    struct tensor *tensor = &sampler->trial.inputs[input];
    tensor_resize(tensor, shape);
    for (size_t i = 0; i < tensor->count; i++)
        tensor->data[i] = (float)(op->low + uniform(sampler) * (op->high - op->low));
    sampler->trial.is_ordinary = true;
    sampler->trial.has_subnormals = false;
}

/* A function's upstream is a power of two, so that the product adds no error to its derivative's;
 * beside special values it is 1 or -1, so that it moves no overflow. */
static double draw_upstream(struct sampler *sampler)
{
    if (sampler->trial.is_ordinary && sampler->trial.op->family != FUNCTION)
        return (float)(4 * uniform(sampler) - 2);
    static const double powers[] = {1, -1, 2, -2, 0.5, -0.5, 4, -4};
    return powers[pick(sampler, sampler->trial.is_ordinary ? COUNT(powers) : 2)];
}

static void offer(struct sampler *sampler)
{
    struct trial *trial = &sampler->trial;
    eg_expr inputs[MAX_INPUTS];
    eg_expr result = trial_build(trial, sampler->graph, inputs);
    tensor_resize(&trial->upstream,
                  eg_expr_status(result) == EG_OK ? eg_shape_of(result) : EG_SCALAR);
    for (size_t i = 0; i < trial->upstream.count; i++)
        trial->upstream.data[i] = draw_upstream(sampler);
    sampler->visit(trial, sampler->context);

    /* The next trial gets the other mode, and another constant. */
    trial->attributes.gradient = !trial->attributes.gradient;
    trial->attributes.c = (float)(8 * uniform(sampler) - 4);
}

static void offer_shape(struct sampler *sampler, eg_shape shape)
{
    for (int i = 0; i < op_arity(sampler->trial.op); i++)
        fill_ordinary(sampler, i, shape);
    offer(sampler);
}

/* A binary op gets every pair. */
static void offer_specials(struct sampler *sampler, size_t count)
{
    struct trial *trial = &sampler->trial;
    int arity = op_arity(trial->op);
    for (int input = 0; input < arity; input++) {
        tensor_resize(&trial->inputs[input], EG_SHAPE(arity == 2 ? 2 * count : 1, 2 * count));
        for (size_t i = 0; i < trial->inputs[input].count; i++)
            trial->inputs[input].data[i] = special(input ? i / (2 * count) : i % (2 * count));
    }
    trial->is_ordinary = false;
    trial->has_subnormals = count == COUNT(specials);
    offer(sampler);
    offer(sampler);
}

static void sample_elementwise(struct sampler *sampler)
{
    for (size_t i = 0; i < COUNT(shapes); i++)
        offer_shape(sampler, shapes[i]);
    for (size_t i = 0; sampler->trial.op->family == BINARY && i < 2 * COUNT(broadcasts); i++) {
        fill_ordinary(sampler, 0, broadcasts[i / 2][i % 2]);
        fill_ordinary(sampler, 1, broadcasts[i / 2][1 - i % 2]);
        offer(sampler);
    }
    offer_specials(sampler, COUNT(specials) - SUBNORMAL_SPECIALS);
    offer_specials(sampler, COUNT(specials));
}

/* Ordinary values; then whole ones, which tie, with a special one to a line or so; then zeros. */
static void offer_lines(struct sampler *sampler, eg_shape shape, size_t length)
{
    struct tensor *x = &sampler->trial.inputs[0];
    offer_shape(sampler, shape);
    sampler->trial.is_ordinary = false;
    for (size_t i = 0; i < x->count; i++)
        x->data[i] = pick(sampler, length + 1)
                         ? round(x->data[i])
                         : special(pick(sampler, (size_t)2 * SUMMABLE_SPECIALS));
    offer(sampler);
    for (size_t i = 0; i < x->count; i++)
        x->data[i] = pick(sampler, length + 1) ? -0.0 : 0.0;
    offer(sampler);
}

static void offer_each_axis(struct sampler *sampler, eg_shape shape, int first_axis)
{
    struct attributes *attributes = &sampler->trial.attributes;
    for (int axis = first_axis; axis < shape.rank; axis++) {
        attributes->axis = axis < 0 ? EG_BATCH_AXIS : axis % 2 ? axis - shape.rank : axis;
        attributes->axes = EG_AXES(attributes->axis);
        offer_lines(sampler, shape, (size_t)(axis < 0 ? shape.batch : shape.sizes[axis]));
    }
}

static void offer_each_set_of_axes(struct sampler *sampler, eg_shape shape)
{
    eg_axes *axes = &sampler->trial.attributes.axes;
    for (unsigned set = 0; set < 2U << shape.rank; set++) {
        axes->count = 0;
        for (int dim = 0; dim <= shape.rank; dim++)
            if (set >> dim & 1)
                axes->list[axes->count++] = dim ? dim - 1 : EG_BATCH_AXIS;
        offer_shape(sampler, shape);
    }
}

static void sample_lines(struct sampler *sampler)
{
    for (size_t i = 0; i < COUNT(shapes) + COUNT(large_shapes); i++) {
        bool is_large = i >= COUNT(shapes);
        eg_shape shape = is_large ? large_shapes[i - COUNT(shapes)] : shapes[i];
        offer_each_axis(sampler, shape, is_large ? 0 : -1);
        if (sampler->trial.op->family == SUM)
            offer_each_set_of_axes(sampler, shape);
    }
}

static void begin(struct sampler *sampler, const struct op_record *op)
{
    sampler->trial = (struct trial){.op = op, .attributes = {.c = 0.3F}, .wants_gradients = true};
    sampler->random = (uint64_t)(op - op_records);
}

void sample_op(struct sampler *sampler, const struct op_record *op)
{
    begin(sampler, op);
    bool has_axis = op->family == ARGMAX || op->family == CUMSUM || op->family == SUM;
    for (size_t i = 0; i < 3 * COUNT(boundaries); i++) {
        eg_shape shape = EG_SHAPE(boundaries[i / 3] + (int64_t)(i % 3) - 1);
        if (has_axis)
            offer_each_axis(sampler, shape, 0);
        else
            offer_shape(sampler, shape);
    }
    (has_axis ? sample_lines : sample_elementwise)(sampler);
    trial_free(&sampler->trial);
}

void sweep_op(struct sampler *sampler, const struct op_record *op, uint32_t stride)
{
    enum { AT_A_TIME = 1 << 15 };
    if (!op_is_pointwise(op))
        return;
    begin(sampler, op);
    struct trial *trial = &sampler->trial;
    for (uint64_t next = 0; next <= UINT32_MAX;) {
        uint64_t left = (UINT32_MAX - next) / stride + 1;
        tensor_resize(&trial->inputs[0], EG_SHAPE(left < AT_A_TIME ? left : AT_A_TIME));
        trial->has_subnormals = false;
        for (size_t i = 0; i < trial->inputs[0].count; i++, next += stride) {
            float x;
            memcpy(&x, &(uint32_t){(uint32_t)next}, sizeof x);
            trial->inputs[0].data[i] = x;
            trial->has_subnormals |= fpclassify(x) == FP_SUBNORMAL;
        }
        offer(sampler);
    }
    trial_free(trial);
}
