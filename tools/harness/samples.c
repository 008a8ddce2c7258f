/* Sample shapes and values. */
#include "samples.h"

#include <float.h>
#include <math.h>
#include <string.h>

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

/* The few larger samples take most of the time, which a second run would double. */
enum { MOST_WATCHED = 1 << 17 };

enum { SWEPT_AT_A_TIME = 1 << 15 };

struct sampler {
    struct subject *builder;
    trial_visitor *visit;
    void *context;
    struct random random;
    struct trial trial;
    size_t offered;
    bool is_ordinary; /* the inputs lie in the op's ordinary range */
};

static float special(size_t number)
{
    return number % 2 ? -specials[number / 2] : specials[number / 2];
}

float random_special(struct random *random)
{
    return special(random_below(random, 2 * COUNT(specials)));
}

int64_t random_boundary(struct random *random, int64_t most)
{
    size_t count = COUNT(boundaries);
    while (count > 1 && boundaries[count - 1] > most)
        count--;
    int64_t boundary = boundaries[random_below(random, count)];
    return boundary + (int64_t)random_below(random, 3) - 1;
}

static void fill_ordinary(struct sampler *sampler, int input, eg_shape shape)
{
    const struct op_record *op = sampler->trial.op;
    struct tensor *tensor = &sampler->trial.steps[input].tensor;
    tensor_resize(tensor, shape);
    for (size_t i = 0; i < tensor->count; i++)
        tensor->data[i] = random_between(&sampler->random, op->low, op->high);
    sampler->is_ordinary = true;
}

/* Draws from the first `choices` of them. */
static void fill_with_powers(struct random *random, struct tensor *tensor, eg_shape shape,
                             size_t choices)
{
    static const double powers[] = {1, -1, 2, -2, 0.5, -0.5, 4, -4};
    tensor_resize(tensor, shape);
    for (size_t i = 0; i < tensor->count; i++)
        tensor->data[i] = powers[random_below(random, choices)];
}

enum { SIGNS = 2, POWERS = 8 };

/* A function's upstream is a power of two, so that the product adds no error to its derivative's;
 * beside special values it is 1 or -1, so that it moves no overflow. */
static void fill_upstream(struct sampler *sampler, eg_shape shape)
{
    struct tensor *upstream = trial_upstream(&sampler->trial);
    if (!sampler->is_ordinary || sampler->trial.op->family == FUNCTION) {
        fill_with_powers(&sampler->random, upstream, shape, sampler->is_ordinary ? POWERS : SIGNS);
        return;
    }
    tensor_resize(upstream, shape);
    for (size_t i = 0; i < upstream->count; i++)
        upstream->data[i] = random_between(&sampler->random, -2, 2);
}

static void offer(struct sampler *sampler)
{
    struct trial *trial = &sampler->trial, forward = *trial;
    int call = op_arity(trial->op);
    forward.count = call + 1;
    /* If the call does not build, the judge will say why. */
    bool builds = subject_build(sampler->builder, &forward) == EG_OK;
    fill_upstream(sampler, builds ? eg_shape_of(sampler->builder->exprs[call]) : EG_SCALAR);
    size_t largest = builds ? subject_largest_count(sampler->builder, &forward) : 0;
    trial->checks_derivative = sampler->is_ordinary && largest <= MOST_DIFFERENCED;
    trial->is_unwatched = largest > MOST_WATCHED;
    sampler->visit(trial, ++sampler->offered, sampler->context);

    /* The next trial gets the other mode, and another constant. */
    struct attributes *attributes = &trial_call(trial)->attributes;
    attributes->gradient = !attributes->gradient;
    attributes->c = random_between(&sampler->random, -4, 4);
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
        tensor_resize(&trial->steps[input].tensor, EG_SHAPE(arity == 2 ? 2 * count : 1, 2 * count));
        for (size_t i = 0; i < trial->steps[input].tensor.count; i++)
            trial->steps[input].tensor.data[i] = special(input ? i / (2 * count) : i % (2 * count));
    }
    sampler->is_ordinary = false;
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
    struct tensor *x = &sampler->trial.steps[0].tensor;
    offer_shape(sampler, shape);
    sampler->is_ordinary = false;
    for (size_t i = 0; i < x->count; i++)
        x->data[i] = random_below(&sampler->random, length + 1)
                         ? round(x->data[i])
                         : special(random_below(&sampler->random, (size_t)2 * SUMMABLE_SPECIALS));
    offer(sampler);
    for (size_t i = 0; i < x->count; i++)
        x->data[i] = random_below(&sampler->random, length + 1) ? -0.0 : 0.0;
    offer(sampler);
}

static void offer_each_axis(struct sampler *sampler, eg_shape shape, int first_axis)
{
    struct attributes *attributes = &trial_call(&sampler->trial)->attributes;
    for (int axis = first_axis; axis < shape.rank; axis++) {
        attributes->axis = axis < 0 ? EG_BATCH_AXIS : axis % 2 ? axis - shape.rank : axis;
        attributes->axes = EG_AXES(attributes->axis);
        offer_lines(sampler, shape, (size_t)(axis < 0 ? shape.batch : shape.sizes[axis]));
    }
}

static void offer_each_set_of_axes(struct sampler *sampler, eg_shape shape)
{
    eg_axes *axes = &trial_call(&sampler->trial)->attributes.axes;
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

/* y = op(x, x), whose gradient adds up two contributions; with `add`, which stands for all
 * accumulation, eg_backward also adds into a set. On powers of two, arithmetic is exact. */
static void offer_accumulation(struct sampler *sampler, eg_shape shape, enum step_kind kind)
{
    struct trial trial = {.standard = AS_REFERENCE};
    int x = trial_add_input(&trial), upstream = trial_add_input(&trial);
    fill_with_powers(&sampler->random, &trial.steps[x].tensor, shape, POWERS);
    fill_with_powers(&sampler->random, &trial.steps[upstream].tensor, shape, POWERS);
    struct step call = {CALL, sampler->trial.op, .arguments = {x, x}, .is_read = true};
    int y = kind == VJP ? trial_add(&trial, call) : x;
    trial_add_gradient(&trial, kind, y, x, upstream);
    sampler->visit(&trial, ++sampler->offered, sampler->context);
    trial_free(&trial);
}

static void sample_accumulation(struct sampler *sampler)
{
    for (size_t i = 0; i < COUNT(shapes); i++) {
        offer_accumulation(sampler, shapes[i], VJP);
        if (sampler->trial.op->binary == eg_add && shapes[i].batch == 1)
            offer_accumulation(sampler, shapes[i], BACKWARD_TWICE);
    }
}

void sample_op(const struct op_record *op, uint64_t seed, struct subject *builder,
               trial_visitor *visit, void *context)
{
    struct sampler sampler = {builder, visit, context, random_stream(seed, op->name, 0),
                              .trial = trial_of_op(op)};
    trial_call(&sampler.trial)->attributes.c = 0.3F;
    bool has_axis = op_takes(op, TAKES_AXIS | TAKES_AXES);
    for (size_t i = 0; i < 3 * COUNT(boundaries); i++) {
        eg_shape shape = EG_SHAPE(boundaries[i / 3] + (int64_t)(i % 3) - 1);
        if (has_axis)
            offer_each_axis(&sampler, shape, 0);
        else
            offer_shape(&sampler, shape);
    }
    (has_axis ? sample_lines : sample_elementwise)(&sampler);
    if (op->family == BINARY)
        sample_accumulation(&sampler);
    trial_free(&sampler.trial);
}

size_t sweep_length(uint32_t stride)
{
    return UINT32_MAX / stride / SWEPT_AT_A_TIME + 1;
}

struct trial sweep_trial(const struct op_record *op, uint64_t seed, uint32_t stride, size_t number)
{
    struct random random = random_stream(seed, op->name, number);
    struct trial trial = trial_of_op(op);
    trial.is_unwatched = true;
    trial_call(&trial)->attributes = (struct attributes){
        random_between(&random, -4, 4), .gradient = (eg_gradient_mode)(number % 2)};

    uint64_t next = (uint64_t)(number - 1) * SWEPT_AT_A_TIME * stride;
    uint64_t left = (UINT32_MAX - next) / stride + 1;
    struct tensor *x = &trial.steps[0].tensor;
    tensor_resize(x, EG_SHAPE(left < SWEPT_AT_A_TIME ? left : SWEPT_AT_A_TIME));
    for (size_t i = 0; i < x->count; i++, next += stride) {
        float value;
        memcpy(&value, &(uint32_t){(uint32_t)next}, sizeof value);
        x->data[i] = value;
    }
    fill_with_powers(&random, trial_upstream(&trial), x->shape, SIGNS);
    return trial;
}
