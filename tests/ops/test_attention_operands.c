/* eg_attend's bias at the ends of its range, and keys and values that are views. */
#include "support.h"

#include <float.h>

static eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, random_floats(eg_shape_count(shape), -1, 1));
}

static eg_expr biased(eg_expr q, eg_expr k, eg_expr v, eg_expr bias)
{
    return eg_attend(q, k, v, &(eg_attend_options){sizeof(eg_attend_options), .bias = &bias});
}

/* Few queries and many take different kernels. */
static void check_bias(eg_expr bias, eg_expr values, float want)
{
    const eg_expr k = INPUT(EG_SHAPE(4, 1, 1), 1, 2, 3, 4);
    const eg_expr v = eg_reshape(values, EG_SHAPE(4, 1, 1));
    for (int64_t queries = 1; queries < 30; queries += 19) {
        const eg_expr y = biased(eg_constant(graph, EG_SHAPE(queries, 1, 1), 1), k, v, bias);
        CHECK_VALUE(eg_slice(y, 0, queries - 1, queries, 1), want);
    }
}

static void extreme_biases_follow_the_formula(void)
{
    const eg_expr v = VECTOR(1, 2, 4, 9);
    check_bias(VECTOR(-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX), v, 4);
    check_bias(VECTOR(-FLT_MAX, -INFINITY, -FLT_MAX, -INFINITY), VECTOR(1, NAN, 4, 9), 2.5F);
    check_bias(VECTOR(-FLT_MAX, -3e38F, -FLT_MAX, -3.1e38F), v, 2);
    check_bias(VECTOR(3e38F, 0, FLT_MAX, 0), v, 4);
    check_bias(VECTOR(INFINITY, INFINITY, FLT_MAX, 0), v, 1.5F);
    check_bias(VECTOR(0, -10000, -FLT_MAX, -INFINITY), v, 1);
    check_bias(VECTOR(-INFINITY), v, 0);
    check_bias(VECTOR(0, NAN, 0, 0), v, NAN);
    check_bias(VECTOR(0, -FLT_MAX, 0, 0), VECTOR(1, NAN, 4, 9), NAN);
}

static void padding_changes_no_bit(void)
{
    enum { PADDED = 140 };
    static const float paddings[] = {-10000, -FLT_MAX, -INFINITY};
    const eg_expr x = random_input(EG_SHAPE(PADDED, 2, 8));
    for (int64_t length = 3; length < PADDED; length += 67) {
        const eg_expr own = eg_slice(x, 0, 0, length, 1), alone = eg_attend(own, own, own, NULL);
        for (size_t i = 0; i < COUNT(paddings); i++) {
            float bias[PADDED];
            for (int key = 0; key < PADDED; key++)
                bias[key] = key < length ? 0 : paddings[i];
            const eg_expr all = biased(x, x, x, eg_input(graph, EG_SHAPE(PADDED), bias));
            CHECK(has_value(eg_slice(all, 0, 0, length, 1), value_of(alone), eg_count_of(alone)));
        }
    }
}

static void a_hidden_key_leaves_the_gradient_of_a_bias_alone(void)
{
    const eg_expr q = INPUT(EG_SHAPE(1, 1, 1), 0), v = INPUT(EG_SHAPE(3, 1, 1), 1, NAN, 5);
    const eg_expr bias = VECTOR(2, -INFINITY, 2);
    CHECK_VALUE(eg_grad(eg_sum(biased(q, v, v, bias), EG_ALL_AXES), bias), -1, 0, 1);
}

static void a_mask_may_be_of_bools(void)
{
    const eg_expr q = INPUT(EG_SHAPE(1, 1, 1), 0), v = INPUT(EG_SHAPE(3, 1, 1), 1, NAN, 5);
    const eg_expr mask = eg_cast(VECTOR(1, 0, 1), EG_BOOL), bias = VECTOR(-FLT_MAX, 0, 0);
    eg_attend_options options = {sizeof options, .mask = &mask};
    CHECK_VALUE(eg_attend(q, v, v, &options), 3);
    options.bias = &bias;
    CHECK_VALUE(eg_attend(q, v, v, &options), 5);
}

static void check_views(eg_expr k, eg_expr v, uint64_t copies)
{
    for (int64_t queries = 1; queries < 30; queries += 19) {
        const eg_expr q = random_input(eg_batched(EG_SHAPE(queries, 6, 16), 2));
        const eg_expr y = eg_attend(q, k, v, NULL);
        const eg_expr dense = eg_attend(q, eg_mul_const(k, 1), eg_mul_const(v, 1), NULL);
        const uint64_t before = eg_device_counter(device, EG_COMMANDS);
        CHECK_OK(eg_eval(&y, 1));
        /* The result is copied out from among the peaks and totals. */
        CHECK(eg_device_counter(device, EG_COMMANDS) - before <= 2 + copies);
        CHECK(has_value(y, value_of(dense), eg_count_of(y)));
        CHECK(has_value(eg_vjp(y, k, q), value_of(eg_vjp(dense, k, q)), eg_count_of(k)));
    }
}

static void views_are_read_in_place(void)
{
    const eg_expr joint = random_input(eg_batched(EG_SHAPE(70, 9, 16), 2));
    eg_expr by_head[2];
    for (int i = 0; i < 2; i++)
        by_head[i] =
            eg_transpose(random_input(eg_batched(EG_SHAPE(3, 70, 16), 2)), EG_AXES(1, 0, 2));
    check_views(eg_slice(joint, 1, 3, 6, 1), eg_slice(joint, 1, 6, 9, 1), 0);
    check_views(by_head[0], by_head[1], 0);
    check_views(eg_slice(joint, 1, 0, 3, 1), eg_slice(by_head[1], 0, 0, 70, 1), 2);
}

static void bad_biases_are_refused(void)
{
    const eg_expr q = random_input(eg_batched(EG_SHAPE(2, 4, 3), 2));
    CHECK_ERROR(biased(q, q, q, VECTOR(1, 2, 3)), EG_INVALID_ARGUMENT, "bias has shape {3}");
    CHECK_ERROR(biased(q, q, q, random_input(eg_batched(EG_SHAPE(2), 3))), EG_INVALID_ARGUMENT,
                "bias has a batch of 3");
}

const struct test tests[] = {
    TEST(extreme_biases_follow_the_formula),
    TEST(padding_changes_no_bit),
    TEST(a_hidden_key_leaves_the_gradient_of_a_bias_alone),
    TEST(a_mask_may_be_of_bools),
    TEST(views_are_read_in_place),
    TEST(bad_biases_are_refused),
    {0},
};
