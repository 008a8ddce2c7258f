/* The edges of pooling, padding, resizing and the norms of channels. The harness and its cases from
 * PyTorch cover the ordinary calls. */
#include "support.h"

#include <fenv.h>

#define WHOLE(...) ((const int64_t[]){__VA_ARGS__})
#define POOL(...) (&(eg_pool_options){.size = sizeof(eg_pool_options), __VA_ARGS__})
#define RESIZE(...) (&(eg_resize_options){.size = sizeof(eg_resize_options), __VA_ARGS__})
#define COLUMN(...) INPUT(EG_SHAPE(COUNT(FLOATS(__VA_ARGS__)), 1), __VA_ARGS__)
#define CHECK_REFUSED(x, part) CHECK_ERROR(x, EG_INVALID_ARGUMENT, part)

static void the_stride_defaults_to_the_window(void)
{
    eg_expr x = COLUMN(1, 5, 2, 3, 4);
    CHECK_VALUE(eg_max_pool(x, POOL(1, .window = {2})), 5, 3);
    CHECK_VALUE(eg_average_pool(x, POOL(1, .window = {2}, .ceil_mode = true)), 3, 2.5F, 4);
}

static void windows_may_hold_only_padding(void)
{
    const eg_pool_options *options = POOL(1, {2}, {1}, {3}, .before = {2}, .after = {2});
    eg_expr x = COLUMN(7), y = eg_max_pool(x, options);
    CHECK_VALUE(y, -INFINITY, -INFINITY);
    CHECK_VALUE(eg_to_float(eg_max_pool_indices(x, options)), -1, -1);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(1)), 0);
    CHECK_VALUE(eg_average_pool(x, options), 0, 0);
    x = eg_constant(graph, EG_SHAPE(0, 1), 1);
    CHECK_VALUE(eg_sum_pool(x, POOL(1, {2}, .before = {2})), 0);
}

static void pooling_is_one_command_and_its_gradient_two(void)
{
    const eg_shape shape = EG_SHAPE(12, 12, 20);
    eg_expr x = eg_input(graph, shape, random_floats(eg_shape_count(shape), -1, 1));
    eg_expr y = eg_max_pool(x, POOL(2, {3, 3}, {2, 2}, .before = {1, 1}, .after = {1, 1}));
    eg_expr upstream = eg_input(graph, eg_shape_of(y), random_floats(eg_count_of(y), -1, 1));
    eg_expr both[] = {y, eg_vjp(y, x, upstream)};
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    CHECK_OK(eg_eval(both, 2));
    CHECK(eg_device_counter(device, EG_COMMANDS) == before + 3);
}

/* The sum of the cubes has the derivatives 3 x^2, 6 x and 6, for each window that x wins. */
static void max_pooling_has_three_orders(void)
{
    eg_expr x = COLUMN(1, 4, 2, 3), y = eg_cube(eg_max_pool(x, POOL(1, {2}, {1})));
    const float want[][4] = {{0, 96, 0, 27}, {0, 48, 0, 18}, {0, 12, 0, 6}};
    for (size_t order = 0; order < COUNT(want); order++) {
        y = eg_grad(eg_sum(y, EG_ALL_AXES), x);
        CHECK(has_value(y, want[order], 4));
    }
}

/* A plain chain would stay at 2^24, and the first block does. */
static void long_windows_add_in_blocks(void)
{
    float *xs = new_floats(512);
    for (int i = 0; i < 512; i++)
        xs[i] = i == 0 ? 0x1p24F : 1;
    CHECK_VALUE(eg_sum_pool(eg_input(graph, EG_SHAPE(512, 1), xs), POOL(1, {512})), 0x1p24F + 256);
}

/* Window w has the upstream 2^w, so a pixel's gradient names the windows that hold it. */
static void a_pixel_finds_its_windows_at_any_stride_and_dilation(void)
{
    enum { SIZE = 24, SPAN = 3, BEFORE = 2, LARGEST = 7 };
    eg_expr x = eg_constant(graph, EG_SHAPE(SIZE, 1), 1);
    for (int stride = 1; stride <= LARGEST; stride++) {
        for (int dilation = 2; dilation <= LARGEST; dilation++) {
            eg_expr y = eg_sum_pool(x, POOL(1, {SPAN}, {stride}, {dilation}, .before = {BEFORE}));
            float upstream[SIZE], want[SIZE] = {0};
            for (int window = 0; window < (int)eg_count_of(y); window++) {
                upstream[window] = (float)(1 << window);
                for (int cell = 0; cell < SPAN; cell++)
                    if (window * stride + cell * dilation >= BEFORE)
                        want[window * stride + cell * dilation - BEFORE] += upstream[window];
            }
            CHECK(has_value(eg_vjp(y, x, eg_input(graph, eg_shape_of(y), upstream)), want, SIZE));
        }
    }
}

static void an_average_stores_no_padding(void)
{
    enum { LONG = 1 << 24 };
    eg_expr y = eg_average_pool(COLUMN(1, 2, 3, 6), POOL(1, {LONG}, .before = {2 * (int64_t)LONG},
                                                         .after = {2}, .ceil_mode = true));
    const uint64_t before = eg_device_counter(device, EG_BYTES_HELD);
    CHECK_VALUE(y, 0, 0, 2);
    CHECK(eg_device_counter(device, EG_BYTES_HELD) < before + LONG);
}

static void bad_pooling_is_refused(void)
{
    eg_expr x = COLUMN(1, 2, 3);
    CHECK_REFUSED(eg_max_pool(x, NULL), "max_pool: options is NULL");
    CHECK_REFUSED(eg_sum_pool(x, POOL(4)), "sum_pool: dimensions is 4");
    CHECK_REFUSED(eg_max_pool(x, POOL(2, {1, 1})), "x has shape {3,1}, but needs 2 axes");
    CHECK_REFUSED(eg_average_pool(x, POOL(1, {0})), "average_pool: window[0] is 0");
    CHECK_REFUSED(eg_max_pool(x, POOL(1, {1}, .before = {-1})), "padding of -1");
    CHECK_REFUSED(eg_max_pool(x, POOL(1, {2}, .dilation = {3})), "spans 4, which does not fit");
    CHECK_REFUSED(eg_max_pool(x, POOL(1, {3}, .dilation = {INT64_MAX})), "too large");
    CHECK_REFUSED(eg_max_pool(x, POOL(1, {1}, .before = {INT64_MAX}, {INT64_MAX})), "too large");
    CHECK_VALUE(eg_max_pool(x, POOL(1, {2}, {INT64_MAX}, .ceil_mode = true)), 2);
}

static eg_expr padded(eg_expr x, int64_t before, int64_t after, eg_pad_mode mode)
{
    return eg_pad(x, EG_AXES(0), &before, &after, mode, NULL);
}

static void margins_may_be_longer_than_the_axis(void)
{
    eg_expr x = VECTOR(1, 2, 3), y = padded(x, 5, 6, EG_PAD_REFLECT);
    CHECK_VALUE(y, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(1)), 4, 7, 3);
    CHECK_VALUE(padded(x, 4, 5, EG_PAD_WRAP), 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2);
    CHECK_VALUE(padded(VECTOR(7), 1, 2, EG_PAD_REFLECT), 7, 7, 7, 7);
}

static void cropping_comes_first(void)
{
    eg_expr x = VECTOR(1, 2, 3);
    CHECK_VALUE(padded(x, -1, 3, EG_PAD_WRAP), 2, 3, 2, 3, 2);
    CHECK_VALUE(padded(x, -4, 3, EG_PAD_CONSTANT), 0, 0);
    CHECK_SHAPE(padded(x, -1, -2, EG_PAD_EDGE), "{0}");
    CHECK_REFUSED(padded(x, -3, 1, EG_PAD_EDGE), "pad: nothing is left");
    CHECK_REFUSED(padded(x, -2, -2, EG_PAD_CONSTANT), "cannot be padded by -2 and -2");
    CHECK_REFUSED(padded(x, INT64_MAX, INT64_MIN, EG_PAD_CONSTANT), "cannot be padded");
}

static void integers_and_batches_can_be_padded_and_resized(void)
{
    eg_expr x = INDEX_LIST(4, 5), nine = eg_index(graph, 9);
    CHECK_VALUE(eg_to_float(padded(x, 1, 0, EG_PAD_CONSTANT)), 0, 4, 5);
    CHECK_VALUE(eg_to_float(eg_pad(x, EG_AXES(0), WHOLE(0), WHOLE(1), EG_PAD_CONSTANT, &nine)), 4,
                5, 9);
    for (int64_t size = 3; size <= 4; size++)
        CHECK(has_value(eg_to_float(eg_resize(x, EG_AXES(0), &size, RESIZE(EG_NEAREST_HALF_DOWN))),
                        FLOATS(4, 4, 5, 5), (size_t)size));
    CHECK_REFUSED(eg_resize(x, EG_AXES(0), WHOLE(3), NULL), "resize: x holds integers");

    x = INPUT(eg_batched(EG_SCALAR, 2), 0, 4);
    CHECK_REFUSED(eg_pad(x, EG_NO_AXES, NULL, NULL, EG_PAD_CONSTANT, &nine), "of x's type");
    CHECK_VALUE(eg_pad(VECTOR(7), EG_AXES(0), WHOLE(1), WHOLE(0), EG_PAD_CONSTANT, &x), 0, 7, 4, 7);
    CHECK_VALUE(eg_pad(x, EG_ALL_AXES, WHOLE(1), WHOLE(1), EG_PAD_EDGE, NULL), 0, 0, 4, 4);
    CHECK_VALUE(eg_resize(x, EG_AXES(EG_BATCH_AXIS), WHOLE(4), NULL), 0, 1, 3, 4);
}

static void wide_integers_keep_their_high_words(void)
{
    const int64_t big = INT64_C(1) << 40;
    eg_expr x = eg_input_typed(graph, EG_SHAPE(2), EG_INT64, WHOLE(big, -3));
    x = eg_resize(padded(padded(x, 0, 1, EG_PAD_WRAP), 1, 0, EG_PAD_CONSTANT), EG_AXES(0), WHOLE(5),
                  RESIZE(EG_NEAREST_FLOOR, EG_ASYMMETRIC));
    int64_t got[5];
    CHECK_OK(eg_read_typed(x, EG_INT64, got, 5));
    CHECK(memcmp(got, WHOLE(0, 0, big, -3, big), sizeof got) == 0);
}

static void a_weight_of_zero_reads_nothing(void)
{
    for (eg_interpolation how = EG_LINEAR; how <= EG_CUBIC; how++) {
        eg_expr y =
            eg_resize(VECTOR(1, INFINITY, 3), EG_AXES(0), WHOLE(5), RESIZE(how, EG_ALIGN_CORNERS));
        CHECK_VALUE(y, 1, INFINITY, INFINITY, INFINITY, 3);
    }
}

static void a_crop_fills_what_lies_outside(void)
{
    eg_expr x = VECTOR(0, 2, 4), fill = INPUT(EG_SCALAR, 9);
    eg_resize_options options = {sizeof options, .coordinates = EG_CROP_AND_RESIZE,
                                 .starts = &(double){1.25}, &(double){-0.25}, &fill};
    eg_expr y = eg_resize(x, EG_AXES(0), WHOLE(7), &options);
    CHECK_VALUE(y, 9, 4, 3, 2, 1, 0, 9);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(1)), 1.5F, 2, 1.5F);
    options.ends = &(double){2};
    CHECK_VALUE(eg_resize(x, EG_AXES(0), WHOLE(2), &options), 9, 9);
}

static void a_float_scale_meets_the_positions_that_it_means(void)
{
    eg_expr y = eg_resize(eg_arange(graph, 0, 10, 1), EG_AXES(0), WHOLE(6),
                          RESIZE(EG_NEAREST_FLOOR, EG_ASYMMETRIC, &(double){0.6F}));
    CHECK_VALUE(y, 0, 1, 3, 5, 6, 8);
}

static void weights_ignore_the_rounding_mode(void)
{
    eg_expr x = eg_input(graph, EG_SHAPE(37), random_floats(37, -1, 1));
    const eg_resize_options *options = RESIZE(EG_CUBIC, .antialias = true);
    const float *want = value_of(eg_resize(x, EG_AXES(0), WHOLE(23), options));
    CHECK(fesetround(FE_UPWARD) == 0);
    const float *got = value_of(eg_resize(x, EG_AXES(0), WHOLE(23), options));
    CHECK(fesetround(FE_TONEAREST) == 0);
    CHECK(same_floats(got, want, 23));
}

static void bad_resizing_is_refused(void)
{
    eg_expr x = VECTOR(1, 2, 3), empty = eg_resize(x, EG_AXES(0), WHOLE(0), NULL);
    CHECK_SHAPE(empty, "{0}");
    CHECK_REFUSED(eg_resize(empty, EG_AXES(0), WHOLE(1), NULL), "nothing to resize");
    CHECK_REFUSED(eg_resize(x, EG_AXES(0), WHOLE(-1), NULL), "resize: ");
    CHECK_REFUSED(eg_resize(x, EG_AXES(0), NULL, NULL), "sizes is NULL");
    CHECK_REFUSED(eg_resize(x, EG_AXES(0), WHOLE(1 << 30), NULL), "too large");
    CHECK_REFUSED(eg_resize(x, EG_AXES(0), WHOLE(2), RESIZE(.scales = &(double){NAN})),
                  "scales[0]");
    CHECK_REFUSED(
        eg_resize(x, EG_AXES(0), WHOLE(2), RESIZE(.scales = &(double){1e-12}, .antialias = true)),
        "too large");
    CHECK_REFUSED(eg_resize(x, EG_AXES(0), WHOLE(2), RESIZE(.coordinates = EG_CROP_AND_RESIZE)),
                  "needs starts and ends");
}

/* The channels hold a large mean, huge numbers, tiny ones, and a constant. */
static void norms_are_right_at_any_scale(void)
{
    eg_expr x =
        INPUT(EG_SHAPE(2, 4), 0x1p23F + 1, -3e38F, 1e-30F, 0.1F, 0x1p23F + 2, 3e38F, 3e-30F, 0.1F);
    eg_expr gain = VECTOR(1, 1, 1, 1), bias = VECTOR(0, 0, 0, 5);
    eg_expr y = eg_instance_norm(x, 1, gain, bias, 0);
    CHECK(is_close(y, FLOATS(-1, -1, -1, 5, 1, 1, 1, 5), 8, 1e-6, 0));
    CHECK(value_of(eg_batch_statistics(x))[4] == 0.25F);
    CHECK_REFUSED(eg_group_norm(x, 1, 3, gain, bias, 0), "3 groups do not divide 4 channels");
    CHECK_REFUSED(eg_instance_norm(x, 2, gain, bias, 0), "instance_norm: dimensions is 2");
    CHECK_REFUSED(eg_batch_norm(x, gain, bias, VECTOR(1), gain, 0), "mean has shape {1}");
}

static void batch_statistics_give_the_instance_norm_of_the_batch(void)
{
    const float *xs = random_floats(24, -2, 2);
    eg_expr x = eg_input(graph, eg_batched(EG_SHAPE(4, 2), 3), xs),
            all = eg_input(graph, EG_SHAPE(12, 2), xs);
    eg_expr gain = VECTOR(2, 3), bias = VECTOR(1, -1), statistics = eg_batch_statistics(x);
    eg_expr y = eg_batch_norm(x, gain, bias, eg_pick(statistics, 0, eg_index(graph, 0)),
                              eg_pick(statistics, 0, eg_index(graph, 1)), 1e-5F);
    eg_expr want = eg_instance_norm(all, 1, gain, bias, 1e-5F);
    CHECK(is_close(y, value_of(want), 24, 1e-5, 1e-5));
    CHECK(is_close(eg_vjp(y, x, eg_square(x)), value_of(eg_vjp(want, all, eg_square(all))), 24,
                   1e-4, 1e-4));
}

const struct test tests[] = {
    TEST(the_stride_defaults_to_the_window),
    TEST(windows_may_hold_only_padding),
    TEST(pooling_is_one_command_and_its_gradient_two),
    TEST(max_pooling_has_three_orders),
    TEST(long_windows_add_in_blocks),
    TEST(a_pixel_finds_its_windows_at_any_stride_and_dilation),
    TEST(an_average_stores_no_padding),
    TEST(bad_pooling_is_refused),
    TEST(margins_may_be_longer_than_the_axis),
    TEST(cropping_comes_first),
    TEST(integers_and_batches_can_be_padded_and_resized),
    TEST(wide_integers_keep_their_high_words),
    TEST(a_weight_of_zero_reads_nothing),
    TEST(a_crop_fills_what_lies_outside),
    TEST(a_float_scale_meets_the_positions_that_it_means),
    TEST(weights_ignore_the_rounding_mode),
    TEST(bad_resizing_is_refused),
    TEST(norms_are_right_at_any_scale),
    TEST(batch_statistics_give_the_instance_norm_of_the_batch),
    {0},
};
