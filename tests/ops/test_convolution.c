/* Convolution and pooling, against plain loops. Small whole numbers make every order of adding
 * exact. */
#include "support.h"

static float *whole_numbers(eg_shape shape)
{
    float *values = random_floats(eg_shape_count(shape), -4, 4);
    for (size_t i = 0; i < eg_shape_count(shape); i++)
        values[i] = roundf(values[i]) + 0.0F;
    return values;
}

static float *zeros(eg_shape shape)
{
    return memset(new_floats(eg_shape_count(shape)), 0, eg_shape_count(shape) * sizeof(float));
}

static eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, random_floats(eg_shape_count(shape), -1, 1));
}

struct axis {
    int64_t size, span, stride;
};

struct setup {
    struct axis rows, columns;
    int64_t channels;
    eg_padding padding;
};

enum { BATCH = 2, CHANNELS_OUT = 3 };

static int64_t count_windows(struct axis axis, eg_padding padding)
{
    return (axis.size - (padding == EG_VALID_PADDING ? axis.span : 1)) / axis.stride + 1;
}

/* Where a cell lies, or -1 in the padding. */
static int64_t position(struct axis axis, eg_padding padding, int64_t window, int64_t cell)
{
    const int64_t excess = (count_windows(axis, padding) - 1) * axis.stride + axis.span - axis.size;
    const int64_t at = window * axis.stride + cell - (excess > 0 ? excess / 2 : 0);
    return at >= 0 && at < axis.size ? at : -1;
}

/* The same in the images. Windows count through the batch, and cells row by row. */
static int64_t pixel_at(const struct setup *setup, int64_t window, int64_t cell)
{
    const int64_t rows = count_windows(setup->rows, setup->padding);
    const int64_t columns = count_windows(setup->columns, setup->padding);
    const int64_t down =
        position(setup->rows, setup->padding, window / columns % rows, cell / setup->columns.span);
    const int64_t across =
        position(setup->columns, setup->padding, window % columns, cell % setup->columns.span);
    if (down < 0 || across < 0)
        return -1;
    return (window / columns / rows * setup->rows.size + down) * setup->columns.size + across;
}

static eg_shape image_shape(const struct setup *setup)
{
    return eg_batched(EG_SHAPE(setup->rows.size, setup->columns.size, setup->channels), BATCH);
}

static eg_shape result_shape(const struct setup *setup, int64_t channels)
{
    return eg_batched(EG_SHAPE(count_windows(setup->rows, setup->padding),
                               count_windows(setup->columns, setup->padding), channels),
                      BATCH);
}

static void check_convolution(const struct setup *setup, int64_t filters)
{
    const int64_t channels = setup->channels, cells = setup->rows.span * setup->columns.span;
    const eg_shape of_x = image_shape(setup), of_y = result_shape(setup, CHANNELS_OUT);
    const eg_shape of_f = eg_batched(
        EG_SHAPE(setup->rows.span, setup->columns.span, channels, CHANNELS_OUT), filters);
    const float *xs = whole_numbers(of_x), *fs = whole_numbers(of_f), *gs = whole_numbers(of_y);
    float *ys = zeros(of_y), *dxs = zeros(of_x), *dfs = zeros(of_f);
    const int64_t outputs = (int64_t)eg_shape_count(of_y);
    for (int64_t out = 0; out < outputs; out++) {
        ys[out] = (float)(out % CHANNELS_OUT);
        for (int64_t term = 0; term < cells * channels; term++) {
            const int64_t pixel = pixel_at(setup, out / CHANNELS_OUT, term / channels);
            const int64_t in = pixel * channels + term % channels;
            const int64_t tap = (out * filters / outputs * cells * channels + term) * CHANNELS_OUT +
                                out % CHANNELS_OUT;
            if (pixel < 0)
                continue;
            ys[out] += xs[in] * fs[tap];
            dxs[in] += gs[out] * fs[tap];
            dfs[tap] += gs[out] * xs[in];
        }
    }

    eg_expr x = eg_input_view(graph, of_x, xs), f = eg_input(graph, of_f, fs);
    eg_expr g = eg_input(graph, of_y, gs), bias = VECTOR(0, 1, 2);
    eg_expr y = eg_conv2d(x, f, &bias, setup->rows.stride, setup->columns.stride, setup->padding);
    CHECK(eg_shape_equal(eg_shape_of(y), of_y));
    CHECK(has_value(y, ys, eg_shape_count(of_y)));
    CHECK(has_value(eg_vjp(y, x, g), dxs, eg_shape_count(of_x)));
    CHECK(has_value(eg_vjp(y, f, g), dfs, eg_shape_count(of_f)));
}

static void check_pooling(const struct setup *setup)
{
    const int64_t channels = setup->channels;
    const eg_shape of_x = image_shape(setup), of_y = result_shape(setup, channels);
    const float *xs = whole_numbers(of_x), *gs = whole_numbers(of_y);
    float *ys = zeros(of_y), *dxs = zeros(of_x);
    for (int64_t out = 0; out < (int64_t)eg_shape_count(of_y); out++) {
        int64_t best = -1;
        for (int64_t cell = 0; cell < setup->rows.span * setup->columns.span; cell++) {
            const int64_t in = pixel_at(setup, out / channels, cell) * channels + out % channels;
            if (in >= 0 && (best < 0 || xs[in] > xs[best]))
                best = in;
        }
        ys[out] = xs[best];
        dxs[best] += gs[out];
    }

    eg_expr x = eg_input_view(graph, of_x, xs), g = eg_input(graph, of_y, gs);
    eg_expr y = eg_max_pool2d(x, setup->rows.span, setup->columns.span, setup->rows.stride,
                              setup->columns.stride, setup->padding);
    CHECK(eg_shape_equal(eg_shape_of(y), of_y));
    CHECK(has_value(y, ys, eg_shape_count(of_y)));
    CHECK(has_value(eg_vjp(y, x, g), dxs, eg_shape_count(of_x)));
}

/* Runs that are shorter and longer than a vector, windows beyond both edges, and a long row. */
static const struct setup setups[] = {
    {{5, 3, 1}, {6, 3, 1}, 1, EG_SAME_PADDING},   {{5, 2, 2}, {7, 4, 3}, 3, EG_SAME_PADDING},
    {{5, 3, 2}, {4, 2, 1}, 2, EG_VALID_PADDING},  {{2, 7, 1}, {3, 10, 2}, 2, EG_SAME_PADDING},
    {{3, 2, 1}, {3, 3, 1}, 83, EG_SAME_PADDING},  {{3, 1, 1}, {2, 1, 1}, 5, EG_VALID_PADDING},
    {{1, 1, 1}, {530, 3, 1}, 1, EG_SAME_PADDING}, {{7, 2, 3}, {4, 4, 9}, 8, EG_VALID_PADDING},
};

static void convolutions_match_a_plain_loop(void)
{
    CHECK_OK(eg_graph_watch(graph, EG_WATCH_MEMORY));
    for (size_t i = 0; i < COUNT(setups); i++)
        check_convolution(&setups[i], 1);
}

static void each_item_may_have_its_own_filter(void)
{
    check_convolution(&setups[1], BATCH);
    eg_expr x = INPUT(EG_SHAPE(1, 3), 1, 2, 3);
    eg_expr f = INPUT(eg_batched(EG_SHAPE(1, 2, 1, 1), 2), 1, 10, 100, 1000);
    eg_expr y = eg_conv2d(x, f, NULL, 1, 1, EG_VALID_PADDING);
    CHECK_SHAPE(y, "{1,2,1} batch 2");
    CHECK_VALUE(y, 21, 32, 2100, 3200);
    CHECK_VALUE(eg_grad(eg_sum(y, EG_ALL_AXES), x), 101, 1111, 1010);
}

static void pooling_matches_a_plain_loop(void)
{
    for (size_t i = 0; i < COUNT(setups); i++)
        check_pooling(&setups[i]);
}

/* DyNet shifts the windows here, in the filter's gradient and in pooling's. */
static void same_windows_may_stop_short_of_the_edge(void)
{
    const struct setup setup = {{8, 2, 4}, {6, 1, 3}, 2, EG_SAME_PADDING};
    check_convolution(&setup, 1);
    check_pooling(&setup);
}

static void padding_never_wins(void)
{
    eg_expr x = eg_constant(graph, EG_SHAPE(2, 3), -INFINITY);
    eg_expr y = eg_max_pool2d(x, 3, 3, 1, 1, EG_SAME_PADDING);
    CHECK_SHAPE(y, "{2,3}");
    CHECK_VALUE(y, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(1)), 4, 2, 0, 0, 0, 0);
}

static void a_nan_wins_its_windows(void)
{
    eg_expr x = INPUT(EG_SHAPE(1, 5), INFINITY, NAN, NAN, 1, 2);
    eg_expr y = eg_max_pool2d(x, 1, 2, 1, 1, EG_VALID_PADDING);
    CHECK_VALUE(y, NAN, NAN, NAN, 2);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(1, 2, 4, 8)), 0, 3, 4, 0, 8);
}

static void an_images_gradient_adds_its_taps_in_order(void)
{
    eg_expr x = eg_constant(graph, EG_SHAPE(3, 3), 0),
            f = eg_constant(graph, EG_SHAPE(2, 2, 1, 1), 1);
    eg_expr y = eg_conv2d(x, f, NULL, 1, 1, EG_VALID_PADDING);
    CHECK(value_of(eg_vjp(y, x, INPUT(EG_SHAPE(2, 2, 1), 0.25F, -0x1p24F, 1, 0x1p24F)))[4] ==
          0.25F);
}

static void threads_change_no_bit(void)
{
    const eg_shape of_x = eg_batched(EG_SHAPE(40, 40, 5), 4), of_f = EG_SHAPE(3, 3, 5, 2);
    const float *xs = random_floats(eg_shape_count(of_x), -1, 1);
    const float *fs = random_floats(eg_shape_count(of_f), -1, 1), *gradients[2];
    for (int i = 0; i < 2; i++) {
        eg_graph *own = graph_on("cpu", "EQUIGRAD_THREADS", i ? "3" : "1");
        eg_expr x = eg_input(own, of_x, xs), f = eg_input(own, of_f, fs);
        eg_expr y = eg_conv2d(x, f, NULL, 1, 1, EG_SAME_PADDING);
        gradients[i] = value_of(eg_vjp(y, x, y));
    }
    CHECK(same_floats(gradients[0], gradients[1], eg_shape_count(of_x)));
}

static void leading_axes_hold_more_images(void)
{
    eg_expr x = random_input(eg_batched(EG_SHAPE(4, 3, 2), 6)),
            f = random_input(EG_SHAPE(2, 3, 2, 5));
    eg_expr stacked = eg_reshape(x, eg_batched(EG_SHAPE(1, 1, 1, 1, 3, 4, 3, 2), 2));
    eg_expr y = eg_conv2d(stacked, f, NULL, 2, 1, EG_SAME_PADDING);
    CHECK_SHAPE(y, "{1,1,1,1,3,2,3,5} batch 2");
    CHECK(has_value(y, value_of(eg_conv2d(x, f, NULL, 2, 1, EG_SAME_PADDING)), eg_count_of(y)));
    y = eg_max_pool2d(stacked, 2, 2, 1, 2, EG_SAME_PADDING);
    CHECK_SHAPE(y, "{1,1,1,1,3,4,2,2} batch 2");
    CHECK(has_value(y, value_of(eg_max_pool2d(x, 2, 2, 1, 2, EG_SAME_PADDING)), eg_count_of(y)));
}

static void a_pointwise_convolution_is_one_command(void)
{
    eg_expr x = random_input(EG_SHAPE(20, 20, 40)), f = random_input(EG_SHAPE(1, 1, 40, 30));
    eg_expr y = eg_conv2d(x, f, NULL, 1, 1, EG_SAME_PADDING);
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    CHECK_OK(eg_eval(&y, 1));
    CHECK(eg_device_counter(device, EG_COMMANDS) == before + 1);
}

static void empty_tensors_convolve(void)
{
    eg_expr x = random_input(EG_SHAPE(1, 2, 0)), f = random_input(EG_SHAPE(3, 3, 0, 1)),
            b = VECTOR(7);
    CHECK_VALUE(eg_conv2d(x, f, &b, 1, 1, EG_SAME_PADDING), 7, 7);
    x = random_input(EG_SHAPE(0, 2));
    f = random_input(EG_SHAPE(2, 1, 1, 1));
    eg_expr y = eg_conv2d(x, f, NULL, 1, 1, EG_SAME_PADDING);
    CHECK_SHAPE(y, "{0,2,1}");
    CHECK_VALUE(eg_vjp(y, f, y), 0, 0);
    CHECK_SHAPE(eg_max_pool2d(x, 2, 2, 2, 2, EG_SAME_PADDING), "{0,1}");
    CHECK_SHAPE(eg_fold_rows(x, INT64_MAX), "{0,2}");
    CHECK_SHAPE(eg_kmh_ngram(x, 2), "{0,1}");
    CHECK_VALUE(eg_filter1d_narrow(x, random_input(EG_SHAPE(0, 1))), 0, 0);
    x = random_input(EG_SHAPE(2, 0));
    CHECK_SHAPE(eg_circ_conv(x, x), "{2,0}");
}

static void huge_windows_and_strides_do_not_overflow(void)
{
    eg_expr x = INPUT(EG_SHAPE(2, 2), 1, 4, 3, 2);
    CHECK_VALUE(eg_max_pool2d(x, INT64_MAX, INT64_MAX, INT64_MAX, 1, EG_SAME_PADDING), 4, 4);
    CHECK_VALUE(eg_max_pool2d(x, 2, 1, INT64_MAX, INT64_MAX, EG_VALID_PADDING), 3);
    x = eg_constant(graph, EG_SHAPE(1 << 20, 1 << 20), 0);
    eg_expr f = eg_constant(graph, EG_SHAPE(1 << 20, 1 << 20, 1, 1), 0);
    CHECK_ERROR(eg_conv2d(x, f, NULL, 1, 1, EG_SAME_PADDING), EG_INVALID_ARGUMENT,
                "conv2d: the windows");
    CHECK_ERROR(eg_max_pool2d(x, 1 << 20, 1 << 20, 1, 1, EG_SAME_PADDING), EG_INVALID_ARGUMENT,
                "too large");
    CHECK_ERROR(eg_circ_corr(x, x), EG_INVALID_ARGUMENT, "too large");
}

/* DyNet keeps only the first item in these two. */
static void filter1d_narrow_and_fold_rows_keep_the_batch(void)
{
    eg_expr x = INPUT(eg_batched(EG_SHAPE(2, 3), 2), 1, 2, 3, 4, 5, 6, 0, 1, 0, 2, 0, -1);
    eg_expr f = INPUT(EG_SHAPE(2, 2, 2), 1, 0, 10, 0, 100, 0, 1000, -1);
    eg_expr y = eg_filter1d_narrow(x, f);
    CHECK_SHAPE(y, "{2,2} batch 2");
    CHECK_VALUE(y, 5421, 6532, -5, -6, 210, -999, 0, 1);
    CHECK_VALUE(eg_vjp(y, f, VECTOR(1)), 4, 4, 6, 6, 11, 11, 10, 10);
    CHECK_SHAPE(eg_filter1d_narrow(x, INPUT(EG_SHAPE(2, 1), 1, 1)), "{1,3} batch 2");

    y = eg_fold_rows(x, 2);
    CHECK_SHAPE(y, "{1,3} batch 2");
    CHECK_VALUE(y, 5, 7, 9, 2, 1, -1);
    CHECK_VALUE(eg_vjp(y, x, y), 5, 7, 9, 5, 7, 9, 2, 1, -1, 2, 1, -1);
    CHECK_VALUE(eg_fold_rows(VECTOR(1, 2, 4, 8, 16, 32), 3), 7, 56);
}

static void kmh_ngram_sums_windows(void)
{
    eg_expr x = INPUT(eg_batched(EG_SHAPE(4), 2), 1, 2, 4, 8, 16, 32, 64, 128),
            y = eg_kmh_ngram(x, 3);
    CHECK_SHAPE(y, "{2} batch 2");
    CHECK_VALUE(y, 7, 14, 112, 224);
    CHECK_VALUE(eg_vjp(y, x, VECTOR(1, 10)), 1, 11, 11, 10, 1, 11, 11, 10);
}

static void circular_products_wrap_and_broadcast(void)
{
    eg_expr u = INPUT(eg_batched(EG_SHAPE(3), 2), 1, 10, 100, 0, 1, 0);
    eg_expr v = INPUT(EG_SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    CHECK_SHAPE(eg_circ_conv(u, v), "{2,3} batch 2");
    CHECK_VALUE(eg_circ_conv(u, v), 231, 312, 123, 564, 645, 456, 3, 1, 2, 6, 4, 5);
    CHECK_VALUE(eg_circ_corr(u, v), 321, 132, 213, 654, 465, 546, 2, 3, 1, 5, 6, 4);
    u = VECTOR(3);
    CHECK_VALUE(eg_circ_conv(u, u), 9);
    CHECK_VALUE(eg_circ_corr(u, u), 9);
}

static void check_two_orders(eg_expr y, eg_expr x)
{
    y = eg_sin(y);
    CHECK_OK(eg_check_gradients(y, NULL));
    CHECK_OK(eg_check_gradients(eg_vjp(y, x, y), NULL));
}

static void gradients_have_gradients(void)
{
    eg_expr x = random_input(eg_batched(EG_SHAPE(3, 4, 2), 2));
    check_two_orders(eg_conv2d(x, random_input(EG_SHAPE(3, 2, 2, 2)), NULL, 1, 2, EG_SAME_PADDING),
                     x);
    check_two_orders(eg_max_pool2d(x, 3, 3, 1, 2, EG_SAME_PADDING), x);
    check_two_orders(eg_filter1d_narrow(x, random_input(eg_batched(EG_SHAPE(4, 2, 3), 2))), x);
    x = random_input(EG_SHAPE(2, 5));
    check_two_orders(eg_circ_conv(x, random_input(eg_batched(EG_SHAPE(5), 2))), x);
    check_two_orders(eg_circ_corr(eg_kmh_ngram(x, 1), x), x);
}

#define CHECK_REFUSED(x, part) CHECK_ERROR(x, EG_INVALID_ARGUMENT, part)

static void bad_arguments_are_named(void)
{
    eg_expr x = random_input(EG_SHAPE(3, 4, 2)), f = random_input(EG_SHAPE(4, 2, 2, 5));
    eg_expr v = VECTOR(1, 2, 3);
    CHECK_REFUSED(eg_conv2d(x, f, NULL, 1, 1, EG_VALID_PADDING),
                  "conv2d: a window of 4 rows does not fit");
    CHECK_REFUSED(eg_conv2d(x, f, NULL, 1, 0, EG_SAME_PADDING), "2 columns with a stride of 0");
    CHECK_REFUSED(eg_conv2d(x, f, NULL, 1, 1, (eg_padding)2), "conv2d: padding is 2");
    CHECK_REFUSED(eg_conv2d(x, f, &v, 1, 1, EG_SAME_PADDING), "conv2d: bias has shape {3}");
    CHECK_REFUSED(eg_conv2d(x, x, NULL, 1, 1, EG_SAME_PADDING), "conv2d: filter has shape {3,4,2}");
    CHECK_REFUSED(eg_conv2d(f, f, NULL, 1, 1, EG_SAME_PADDING), "has 2 channels in");
    CHECK_REFUSED(eg_conv2d(x, f, &(eg_expr){0}, 1, 1, EG_SAME_PADDING), "conv2d: bias");
    CHECK_REFUSED(eg_max_pool2d(v, 1, 1, 1, 1, EG_SAME_PADDING), "max_pool2d: x has shape {3}");
    CHECK_REFUSED(eg_max_pool2d(x, -1, 1, 1, 1, EG_SAME_PADDING),
                  "max_pool2d: a window of -1 rows");
    CHECK_REFUSED(eg_filter1d_narrow(x, x), "filter1d_narrow: x has shape");
    CHECK_REFUSED(eg_fold_rows(x, 2), "fold_rows: n is 2");
    CHECK_REFUSED(eg_fold_rows(x, 0), "fold_rows: n is 0");
    CHECK_REFUSED(eg_kmh_ngram(x, 3), "kmh_ngram: n is 3");
    CHECK_REFUSED(eg_circ_conv(x, v), "circ_conv: u has shape {3,4,2} and v has {3}");
}

const struct test tests[] = {
    TEST(convolutions_match_a_plain_loop),
    TEST(each_item_may_have_its_own_filter),
    TEST(pooling_matches_a_plain_loop),
    TEST(same_windows_may_stop_short_of_the_edge),
    TEST(padding_never_wins),
    TEST(a_nan_wins_its_windows),
    TEST(an_images_gradient_adds_its_taps_in_order),
    TEST(threads_change_no_bit),
    TEST(leading_axes_hold_more_images),
    TEST(a_pointwise_convolution_is_one_command),
    TEST(empty_tensors_convolve),
    TEST(huge_windows_and_strides_do_not_overflow),
    TEST(filter1d_narrow_and_fold_rows_keep_the_batch),
    TEST(kmh_ngram_sums_windows),
    TEST(circular_products_wrap_and_broadcast),
    TEST(gradients_have_gradients),
    TEST(bad_arguments_are_named),
    {0},
};
