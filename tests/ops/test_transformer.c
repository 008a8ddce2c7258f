/* rms_norm, rotary embedding, ignored labels, and the small ops that come with them. The harness
 * holds the other backends to the same bits. */
#include "../numerics/expect.h"

static eg_expr drawn(eg_shape shape)
{
    return eg_input(graph, shape, random_floats(eg_shape_count(shape), -2, 2));
}

static bool are_same(eg_expr a, eg_expr b)
{
    return eg_shape_equal(eg_shape_of(a), eg_shape_of(b)) &&
           has_value(a, value_of(b), eg_count_of(b));
}

static bool are_close(eg_expr a, eg_expr b, double tolerance)
{
    return is_close(a, value_of(b), eg_count_of(b), tolerance, tolerance);
}

/* A row of 3s and -4s times a power of two, on both sides of the longest row of one command. */
static void rms_norm_is_right_at_any_scale(void)
{
    const int exponents[] = {-149, -130, -75, -57, 0, 49, 64, 125};
    for (int64_t length = 2; length <= 16386; length += 16384) {
        const eg_shape pairs = EG_SHAPE(length / 2, 2);
        const eg_expr gain = eg_constant(graph, pairs, 2);
        for (size_t i = 0; i < COUNT(exponents); i++) {
            const float unit = ldexpf(1, exponents[i]), upstream = ldexpf(1, exponents[i] / 2);
            const eg_expr x = eg_broadcast(VECTOR(3 * unit, -4 * unit), pairs);
            const eg_expr y = eg_rms_norm(x, gain, 0), first = eg_index(graph, 0);
            const double root = sqrt(12.5), slope = 2.0 * upstream / unit / root;
            CHECK_NEAR(eg_pick(y, 0, first), 1e-6, 6 / root, -8 / root);
            CHECK_NEAR(eg_pick(eg_vjp(y, x, VECTOR(upstream, 0)), 0, first), 2e-6, 0.64 * slope,
                       0.48 * slope);
        }
    }
}

static void rms_norm_gives_zero_rows_and_unread_rows_no_gradient(void)
{
    const eg_expr x = INPUT(EG_SHAPE(3, 2), 0, 0, NAN, 1, INFINITY, 1), gain = VECTOR(1, 2);
    const eg_expr y = eg_slice(eg_rms_norm(x, gain, 0), 0, 0, 1, 1);
    CHECK_VALUE(y, 0, 0);
    CHECK_NEAR(eg_grad(total(y), x), 0, 0, 0, 0, 0, 0, 0);
    CHECK_NEAR(eg_grad(total(y), gain), 0, 0, 0);
    CHECK_ERROR(eg_rms_norm(x, gain, -1), EG_INVALID_ARGUMENT, "rms_norm: epsilon is -1");
    CHECK_ERROR(eg_rms_norm(gain, x, 0), EG_INVALID_ARGUMENT, "rms_norm: gain has shape {3,2}");
    CHECK_ERROR(eg_rms_norm(x, VECTOR(1, 2, 3), 0), EG_INVALID_ARGUMENT, "do not broadcast");
}

static void rms_norm_has_the_higher_derivatives_of_its_formula(void)
{
    const eg_expr x = drawn(EG_SHAPE(2, 5)), gain = drawn(EG_SHAPE(5));
    const eg_expr squares = eg_moment(x, eg_kept_axes(EG_AXES(-1)), 2);
    eg_expr want = eg_mul(eg_div(x, eg_sqrt(eg_add_const(squares, 0.5F))), gain);
    eg_expr got = eg_rms_norm(x, gain, 0.5F);
    for (int order = 1; order <= 3; order++) {
        const eg_expr ours = total(eg_sin(got)), formula = total(eg_sin(want));
        CHECK(are_close(eg_grad(ours, gain), eg_grad(formula, gain), 1e-3));
        got = eg_grad(ours, x);
        want = eg_grad(formula, x);
        CHECK(are_close(got, want, 1e-3));
    }
}

static void a_norm_and_a_rotation_are_one_command_each(void)
{
    const eg_expr x = drawn(EG_SHAPE(1, 9, 64)), gain = drawn(EG_SHAPE(9, 64));
    const eg_expr table = eg_rotary_table(INDEX_LIST(7), eg_rotary_frequencies(graph, 64, 1e4F));
    CHECK_OK(eg_eval(&table, 1));
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    (void)value_of(eg_rotary(eg_rms_norm(x, gain, 1e-5F), table, EG_ROTARY_HALVES));
    CHECK(eg_device_counter(device, EG_COMMANDS) == before + 2);
}

static void rotary_pairs_as_asked_and_leaves_the_rest(void)
{
    const eg_expr x = INPUT(EG_SHAPE(1, 5), 1, 2, 3, 4, 5),
                  table = INPUT(EG_SHAPE(2, 2), 0, -1, 1, 0);
    CHECK_VALUE(eg_rotary(x, table, EG_ROTARY_HALVES), -3, -2, 1, -4, 5);
    CHECK_VALUE(eg_rotary(x, table, EG_ROTARY_INTERLEAVED), -2, 1, -3, -4, 5);
    CHECK_VALUE(eg_rotary(x, eg_constant(graph, EG_SHAPE(2, 0), 0), EG_ROTARY_HALVES), 1, 2, 3, 4,
                5);
}

static void a_tokens_rotation_depends_on_its_position_alone(void)
{
    const eg_expr x = drawn(EG_SHAPE(4, 3, 40)),
                  frequencies = eg_rotary_frequencies(graph, 40, 1e5F);
    const int32_t positions[] = {4095, 0, 17, 100000};
    const eg_expr all =
        eg_rotary(x, eg_rotary_table(eg_input_indices(graph, EG_SHAPE(4), positions), frequencies),
                  EG_ROTARY_HALVES);
    for (int32_t i = 0; i < 4; i++) {
        const eg_expr token = eg_index(graph, i);
        const eg_expr table = eg_rotary_table(eg_index(graph, positions[i]), frequencies);
        CHECK(are_same(eg_rotary(eg_take(x, 0, token), table, EG_ROTARY_HALVES),
                       eg_take(all, 0, token)));
    }
    /* The angle is the float nearest to the product, which here is 10000. */
    CHECK_NEAR(eg_rotary_table(INDEX_LIST(100000), VECTOR(0.1F)), 3e-7, cos(10000), sin(10000));
}

static void frequencies_are_rounded_as_transformers_rounds_them(void)
{
    enum { SIZE = 96 };
    const float bases[] = {0.5F, 1e4F, 1e5F, 5e5F};
    for (size_t i = 0; i < COUNT(bases); i++) {
        float want[SIZE / 2];
        for (int pair = 0; pair < SIZE / 2; pair++)
            want[pair] = 1 / (float)pow((double)bases[i], (double)((float)(2 * pair) / SIZE));
        CHECK(has_value(eg_rotary_frequencies(graph, SIZE, bases[i]), want, SIZE / 2));
    }
}

static void rotary_refuses_what_does_not_fit(void)
{
    const eg_expr x = drawn(EG_SHAPE(3, 2, 4));
    CHECK_ERROR(eg_rotary(x, drawn(EG_SHAPE(3, 2, 3)), 0), EG_INVALID_ARGUMENT,
                "more pairs than a head");
    CHECK_ERROR(eg_rotary(x, drawn(EG_SHAPE(3, 2)), 0), EG_INVALID_ARGUMENT, "{2, pairs}");
    CHECK_ERROR(eg_rotary(x, drawn(EG_SHAPE(2, 2, 2)), 0), EG_INVALID_ARGUMENT, "sizes 3 and 2");
    CHECK_ERROR(eg_rotary(x, drawn(EG_SHAPE(2, 3, 2, 2)), 0), EG_INVALID_ARGUMENT,
                "do not stretch");
    CHECK_ERROR(eg_rotary(VECTOR(1, 2), drawn(EG_SHAPE(2, 1)), 0), EG_INVALID_ARGUMENT,
                "{heads, size}");
    CHECK_ERROR(eg_rotary(x, drawn(EG_SHAPE(2, 2)), 2), EG_INVALID_ARGUMENT, "pairing is 2");
    CHECK_ERROR(eg_rotary_table(x, x), EG_INVALID_ARGUMENT, "must be a vector");
    CHECK_ERROR(eg_rotary_frequencies(graph, 3, 10), EG_INVALID_ARGUMENT, "must be even");
    CHECK_ERROR(eg_rotary_frequencies(graph, 4, 0), EG_INVALID_ARGUMENT, "base is 0");
}

static void an_ignored_label_costs_nothing_whatever_its_scores(void)
{
    const eg_shape shapes[] = {EG_SHAPE(3, 2), eg_batched(EG_SHAPE(2), 3)};
    const eg_shape of_labels[] = {EG_SHAPE(3), eg_batched(EG_SCALAR, 3)};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const eg_expr scores = INPUT(shapes[i], NAN, 1, 2, 2, -INFINITY, INFINITY);
        const eg_expr losses =
            eg_cross_entropy_ignoring(scores, INDICES(of_labels[i], -100, 1, -100), -100);
        const eg_expr slope = eg_grad(total(losses), scores);
        CHECK_NEAR(losses, 1e-7, 0, log(2), 0);
        CHECK_NEAR(slope, 0, 0, 0, 0.5, -0.5, 0, 0);
        CHECK_NEAR(eg_vjp(slope, scores, VECTOR(1, 0)), 1e-6, 0, 0, 0.25, -0.25, 0, 0);
    }
}

static void other_bad_labels_stay_errors(void)
{
    const eg_expr scores = drawn(EG_SHAPE(3, 4));
    CHECK_ERROR(eg_cross_entropy_ignoring(scores, INDEX_LIST(-100, 4, 0), -100),
                EG_INVALID_ARGUMENT, "cross_entropy_ignoring: label 4 is out of range");
    CHECK_ERROR(eg_cross_entropy_ignoring(scores, INDEX_LIST(-1, 1, 0), -100), EG_INVALID_ARGUMENT,
                "index -1 is out of range");
    float losses[3];
    CHECK_FAILS(
        eg_read(eg_cross_entropy_ignoring(scores, INDEX_LIST(-100, -1, 0), -100), losses, 3),
        EG_INVALID_ARGUMENT, "label -1 is out of range for size 4");
    CHECK_ERROR(eg_cross_entropy_ignoring(eg_input_view(graph, EG_SHAPE(1, 0), NULL),
                                          INDEX_LIST(-100), -100),
                EG_INVALID_ARGUMENT, "out of range for size 0");
    CHECK_ERROR(eg_cross_entropy_ignoring(scores, scores, 0), EG_INVALID_ARGUMENT, "holds numbers");
}

static eg_expr third_moment(eg_expr x, eg_axes axes)
{
    return eg_moment(x, axes, 3);
}

static void every_reduction_can_keep_its_axes(void)
{
    eg_expr (*const reductions[])(eg_expr, eg_axes) = {eg_sum, eg_mean, third_moment, eg_logsumexp,
                                                       eg_std, eg_min,  eg_max};
    const eg_expr x = drawn(eg_batched(EG_SHAPE(2, 3, 4), 2));
    const eg_axes axes = EG_AXES(0, -1);
    for (size_t i = 0; i < COUNT(reductions); i++) {
        const eg_expr kept = reductions[i](x, eg_kept_axes(axes)), plain = reductions[i](x, axes);
        CHECK(are_same(kept, eg_reshape(plain, EG_SHAPE(1, 3, 1))));
        CHECK(are_same(eg_grad(total(eg_square(kept)), x), eg_grad(total(eg_square(plain)), x)));
        CHECK_SHAPE(reductions[i](x, eg_kept_axes(EG_ALL_AXES)), "{1,1,1}");
        CHECK_SHAPE(reductions[i](x, eg_kept_axes(eg_kept_axes(EG_ITEM_AXES))), "{1,1,1} batch 2");
        CHECK_SHAPE(reductions[i](x, eg_kept_axes(EG_NO_AXES)), "{2,3,4} batch 2");
        CHECK_ERROR(reductions[i](x, eg_kept_axes(EG_AXES(3))), EG_INVALID_ARGUMENT, "axis 3");
    }
    CHECK_ERROR(eg_transpose(x, eg_kept_axes(EG_AXES(2, 1, 0))), EG_INVALID_ARGUMENT,
                "eg_kept_axes");
}

static void reshape_infers_one_size(void)
{
    const eg_expr x = drawn(eg_batched(EG_SHAPE(2, 6), 2));
    CHECK_SHAPE(eg_reshape(x, EG_SHAPE(-1, 4)), "{3,4} batch 2");
    CHECK_SHAPE(eg_reshape(x, eg_batched(EG_SHAPE(2, -1), 4)), "{2,3} batch 4");
    CHECK_SHAPE(eg_reshape(drawn(EG_SHAPE(0, 3)), EG_SHAPE(3, -1)), "{3,0}");
    CHECK_SHAPE(eg_reshape(INDEX_LIST(1, 2), EG_SHAPE(-1, 1)), "{2,1}");
    CHECK_ERROR(eg_reshape(x, EG_SHAPE(-1, 5)), EG_INVALID_ARGUMENT, "no size fits the -1");
    CHECK_ERROR(eg_reshape(x, EG_SHAPE(-1, -1)), EG_INVALID_ARGUMENT, "more than one -1");
    CHECK_ERROR(eg_reshape(x, EG_SHAPE(-2, 6)), EG_INVALID_ARGUMENT, "negative size");
    CHECK_ERROR(eg_reshape(drawn(EG_SHAPE(0)), EG_SHAPE(0, -1)), EG_INVALID_ARGUMENT,
                "any size fits");
}

static void arange_counts_as_numpy_does(void)
{
    CHECK_VALUE(eg_arange(graph, 0, 0.35, 0.1), 0, 0.1F, 0.2F, 0.3F);
    CHECK_SHAPE(eg_arange(graph, 1, 0, 1), "{0}");
    CHECK_SHAPE(eg_arange_indices(graph, 0, 5, -1), "{0}");
    int32_t got[3];
    CHECK_OK(eg_read_indices(eg_arange_indices(graph, INT32_MIN, INT32_MAX, INT32_MAX), got, 3));
    CHECK(got[0] == INT32_MIN && got[1] == -1 && got[2] == INT32_MAX - 1);
    CHECK_ERROR(eg_arange(graph, 0, 1, 0), EG_INVALID_ARGUMENT, "a step other than 0");
    CHECK_ERROR(eg_arange(graph, 0, NAN, 1), EG_INVALID_ARGUMENT, "must be finite");
    CHECK_ERROR(eg_arange(graph, 0, 1e300, 1), EG_INVALID_ARGUMENT, "over the limit");
    CHECK_ERROR(eg_arange(graph, 0, 1e15, 1), EG_OUT_OF_MEMORY, "arange");
    CHECK_ERROR(eg_arange_indices(graph, 0, 1, 0), EG_INVALID_ARGUMENT, "step is 0");
}

const struct test tests[] = {
    TEST(rms_norm_is_right_at_any_scale),
    TEST(rms_norm_gives_zero_rows_and_unread_rows_no_gradient),
    TEST(rms_norm_has_the_higher_derivatives_of_its_formula),
    TEST(a_norm_and_a_rotation_are_one_command_each),
    TEST(rotary_pairs_as_asked_and_leaves_the_rest),
    TEST(a_tokens_rotation_depends_on_its_position_alone),
    TEST(frequencies_are_rounded_as_transformers_rounds_them),
    TEST(rotary_refuses_what_does_not_fit),
    TEST(an_ignored_label_costs_nothing_whatever_its_scores),
    TEST(other_bad_labels_stay_errors),
    TEST(every_reduction_can_keep_its_axes),
    TEST(reshape_infers_one_size),
    TEST(arange_counts_as_numpy_does),
    {0},
};
