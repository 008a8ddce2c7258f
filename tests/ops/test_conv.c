/* eg_conv and eg_conv_transpose, against plain loops in the documented order of terms. */
#include "support.h"

struct axis {
    int64_t size, span, stride, dilation, before, after;
};

struct setup {
    int64_t images;
    struct axis rows, columns;
    int64_t groups, in, out; /* the channels of a group */
};

/* clang-format off */
#define ONE {1, 1, 1, 1, 0, 0}
static const struct setup setups[] = {
    /* Blocks that end within a tap, and every width of tile, whole and ragged. */
    {2, {5, 3, 1, 1, 1, 1}, {7, 3, 1, 1, 1, 1}, 1, 70, 64},
    {1, {9, 7, 2, 1, 3, 3}, {20, 7, 2, 1, 3, 3}, 1, 3, 83},
    {1, {4, 1, 2, 1, 0, 0}, {5, 1, 2, 1, 0, 0}, 1, 17, 48},
    {3, {9, 1, 1, 1, 0, 0}, {11, 1, 1, 1, 0, 0}, 1, 300, 61},
    {1, ONE, {300, 5, 1, 6, 12, 12}, 1, 32, 32},
    {2, ONE, {11, 16, 8, 1, 4, 4}, 1, 9, 1},
    {1, {6, 3, 4, 2, 5, 0}, {7, 2, 2, 3, -1, 4}, 3, 5, 20},
    /* Depthwise, and groups that are narrower than a vector. */
    {2, {8, 3, 1, 1, 1, 1}, {9, 3, 1, 1, 1, 1}, 117, 1, 1},
    {1, {7, 5, 2, 1, 2, 2}, {9, 7, 2, 2, 6, 6}, 530, 1, 1},
    {1, {18, 17, 1, 1, 8, 8}, {4, 17, 1, 1, 8, 8}, 3, 1, 1},
    {1, {5, 3, 1, 1, 1, 1}, {6, 3, 2, 1, 1, 1}, 9, 4, 4},
    {1, {5, 3, 1, 1, 1, 1}, {6, 3, 1, 1, 1, 1}, 11, 1, 2},
    {1, {6, 7, 1, 1, 3, 3}, {6, 7, 1, 1, 3, 3}, 3, 7, 8},
};
/* clang-format on */

static int64_t result_size(struct axis axis, bool is_transposed)
{
    const int64_t extent = (axis.span - 1) * axis.dilation + 1, padding = axis.before + axis.after;
    return is_transposed ? (axis.size - 1) * axis.stride + extent - padding
                         : (axis.size + padding - extent) / axis.stride + 1;
}

enum { OUTSIDE = -1, BETWEEN = -2 };

/* The pixel of x that a tap brings to a position of the result. */
static int64_t pixel_read(struct axis axis, bool is_transposed, int64_t position, int64_t tap)
{
    int64_t at = position * axis.stride + tap * axis.dilation - axis.before;
    if (is_transposed) {
        at = position + axis.before - tap * axis.dilation;
        if (at % axis.stride != 0)
            return BETWEEN;
        at /= axis.stride;
    }
    return at >= 0 && at < axis.size ? at : OUTSIDE;
}

struct problem {
    const struct setup *setup;
    bool is_transposed;
    eg_shape of_x, of_filter, of_y;
    eg_conv_options options;
};

static struct problem problem_of(const struct setup *setup, bool is_transposed)
{
    const struct axis rows = setup->rows, columns = setup->columns;
    const int64_t out = setup->groups * setup->out;
    return (struct problem){
        setup,
        is_transposed,
        EG_SHAPE(setup->images, rows.size, columns.size, setup->groups * setup->in),
        EG_SHAPE(rows.span, columns.span, setup->in, out),
        EG_SHAPE(setup->images, result_size(rows, is_transposed),
                 result_size(columns, is_transposed), out),
        {sizeof(eg_conv_options),
         {rows.stride, columns.stride},
         {rows.dilation, columns.dilation},
         {rows.before, columns.before},
         {rows.after, columns.after},
         .groups = setup->groups}};
}

static eg_expr convolved(const struct problem *problem, eg_expr x, eg_expr filter)
{
    return (problem->is_transposed ? eg_conv_transpose : eg_conv)(x, filter, NULL,
                                                                  &problem->options);
}

struct arrays {
    const float *x, *filter, *upstream;
    float *y, *dx, *dfilter;
};

static void add_terms_of(const struct problem *problem, const struct arrays *arrays,
                         int64_t element)
{
    const struct setup *setup = problem->setup;
    const int64_t *sizes = problem->of_y.sizes, channel = element % sizes[3];
    const int64_t pixel = element / sizes[3], image = pixel / sizes[2] / sizes[1];
    int64_t terms = 0;
    float chain = 0, sum = -0.0F;
    for (int64_t tap = 0; tap < setup->rows.span * setup->columns.span; tap++) {
        const int64_t down = pixel_read(setup->rows, problem->is_transposed,
                                        pixel / sizes[2] % sizes[1], tap / setup->columns.span);
        const int64_t across = pixel_read(setup->columns, problem->is_transposed, pixel % sizes[2],
                                          tap % setup->columns.span);
        for (int64_t i = 0; down != BETWEEN && across != BETWEEN && i < setup->in; i++, terms++) {
            if (terms > 0 && terms % 256 == 0) {
                sum += chain;
                chain = 0;
            }
            if (down == OUTSIDE || across == OUTSIDE)
                continue;
            const int64_t at = (((image * setup->rows.size + down) * setup->columns.size + across) *
                                    setup->groups +
                                channel / setup->out) *
                                   setup->in +
                               i;
            const int64_t weight = (tap * setup->in + i) * sizes[3] + channel;
            chain = fmaf(arrays->x[at], arrays->filter[weight], chain);
            arrays->dx[at] += arrays->upstream[element] * arrays->filter[weight];
            arrays->dfilter[weight] += arrays->upstream[element] * arrays->x[at];
        }
    }
    arrays->y[element] = sum + chain;
}

static float *numbers(eg_shape shape, bool are_whole)
{
    float *values = random_floats(eg_shape_count(shape), -4, 4);
    for (size_t i = 0; are_whole && i < eg_shape_count(shape); i++)
        values[i] = roundf(values[i]) + 0.0F;
    return values;
}

static float *zeros(eg_shape shape)
{
    return memset(new_floats(eg_shape_count(shape)), 0, eg_shape_count(shape) * sizeof(float));
}

static struct arrays plain_results(const struct problem *problem, bool are_whole)
{
    struct arrays arrays;
    arrays.x = numbers(problem->of_x, are_whole);
    arrays.filter = numbers(problem->of_filter, are_whole);
    arrays.upstream = numbers(problem->of_y, are_whole);
    arrays.y = zeros(problem->of_y);
    arrays.dx = zeros(problem->of_x);
    arrays.dfilter = zeros(problem->of_filter);
    for (size_t element = 0; element < eg_shape_count(problem->of_y); element++)
        add_terms_of(problem, &arrays, (int64_t)element);
    return arrays;
}

/* Small whole numbers make every order of adding exact. */
static void check_against_loop(struct problem problem)
{
    CHECK_OK(eg_graph_watch(graph, EG_WATCH_MEMORY));
    const struct arrays want = plain_results(&problem, true);
    const eg_expr x = eg_input(graph, problem.of_x, want.x);
    const eg_expr filter = eg_input(graph, problem.of_filter, want.filter);
    const eg_expr upstream = eg_input(graph, problem.of_y, want.upstream);
    const eg_expr y = convolved(&problem, x, filter);
    CHECK(eg_shape_equal(eg_shape_of(y), problem.of_y));
    CHECK(has_value(y, want.y, eg_shape_count(problem.of_y)));
    CHECK(has_value(eg_vjp(y, x, upstream), want.dx, eg_count_of(x)));
    CHECK(has_value(eg_vjp(y, filter, upstream), want.dfilter, eg_count_of(filter)));
}

static void values_and_gradients_match_a_plain_loop(void)
{
    for (size_t i = 0; i < 2 * COUNT(setups); i++)
        check_against_loop(problem_of(&setups[i / 2], i % 2));
}

/* These fold a pointwise convolution, so their terms come in another order. */
static void results_of_few_channels_match_a_plain_loop(void)
{
    static const struct setup few[] = {{2, {5, 3, 1, 1, 2, 0}, {6, 2, 1, 1, 0, 1}, 1, 17, 3},
                                       {1, {4, 4, 2, 1, 1, 1}, {5, 2, 3, 1, 0, -2}, 1, 16, 1},
                                       {1, {9, 7, 2, 1, 3, 3}, {8, 3, 2, 1, 1, 1}, 1, 3, 20}};
    for (size_t i = 0; i < 2 * COUNT(few); i++)
        check_against_loop(problem_of(&few[i / 2], i % 2));
}

static void a_transpose_finds_its_taps_at_any_stride_and_dilation(void)
{
    for (int64_t stride = 2; stride <= 7; stride++) {
        for (int64_t dilation = 1; dilation <= 7; dilation++) {
            const struct setup setup = {1, ONE, {4, 5, stride, dilation, dilation - 4, 0}, 1, 1, 1};
            check_against_loop(problem_of(&setup, true));
        }
    }
}

static void terms_come_in_the_documented_order(void)
{
    eg_graph *one = graph_on("cpu", "EQUIGRAD_THREADS", "1");
    eg_graph *several = graph_on("cpu", "EQUIGRAD_THREADS", "3");
    for (size_t i = 0; i < 2 * COUNT(setups); i++) {
        const struct problem problem = problem_of(&setups[i / 2], i % 2);
        const struct arrays want = plain_results(&problem, false);
        eg_graph *graphs[] = {one, several, graph};
        const float *first = NULL;
        for (size_t on = 0; on < COUNT(graphs); on++) {
            const eg_expr filter = eg_input(graphs[on], problem.of_filter, want.filter);
            const eg_expr y =
                convolved(&problem, eg_input(graphs[on], problem.of_x, want.x), filter);
            CHECK(has_value(y, want.y, eg_shape_count(problem.of_y)));
            const eg_expr gradient = eg_vjp(y, filter, y);
            first = first ? first : value_of(gradient);
            CHECK(has_value(gradient, first, eg_count_of(filter)));
        }
    }
}

static void padding_is_left_out(void)
{
    const eg_conv_options options = {sizeof options, .padding_before = {1}, .padding_after = {1}};
    const eg_expr x = INPUT(EG_SHAPE(2, 1), 1, 2),
                  filter = INPUT(EG_SHAPE(3, 1, 1), INFINITY, 1, 10);
    CHECK_VALUE(eg_conv(x, filter, NULL, &options), 21, INFINITY);
}

static void a_transposed_stride_multiplies_no_zeros(void)
{
    const eg_conv_options options = {sizeof options, .strides = {3}, .output_padding = {1}};
    const eg_expr x = INPUT(EG_SHAPE(2, 1), 1, 2), filter = INPUT(EG_SHAPE(2, 1, 1), INFINITY, 10);
    const eg_expr bias = VECTOR(1);
    CHECK_VALUE(eg_conv_transpose(x, filter, &bias, &options), INFINITY, 11, 1, INFINITY, 21, 1);
}

static eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, numbers(shape, false));
}

static void a_filter_in_panels_is_read_in_place(void)
{
    const eg_expr x = random_input(EG_SHAPE(5, 4, 30));
    const eg_expr panels = random_input(EG_SHAPE(3, 3, 3, 30, 64));
    const eg_expr filter =
        eg_reshape(eg_transpose(panels, EG_AXES(1, 2, 3, 0, 4)), EG_SHAPE(3, 3, 30, 192));
    const eg_conv_options options = {sizeof options, .strides = {2}, .padding_before = {1, 1}};
    const eg_expr ys[] = {eg_conv(x, filter, NULL, &options),
                          eg_conv_transpose(x, filter, NULL, &options)};
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    CHECK_OK(eg_eval(ys, 2));
    CHECK(eg_device_counter(device, EG_COMMANDS) == before + 2);
    const eg_expr dense = eg_input(graph, eg_shape_of(filter), value_of(filter));
    CHECK(has_value(ys[0], value_of(eg_conv(x, dense, NULL, &options)), eg_count_of(ys[0])));
    CHECK(has_value(ys[1], value_of(eg_conv_transpose(x, dense, NULL, &options)),
                    eg_count_of(ys[1])));
}

static eg_expr finished(eg_expr y, const eg_expr *operands)
{
    y = eg_add(eg_mul(eg_add(y, operands[0]), operands[1]), operands[2]);
    y = eg_relu(eg_add(operands[3], y));
    return eg_minimum(y, operands[4]);
}

static void a_norm_a_residual_and_a_clip_join(void)
{
    for (size_t i = 0; i < COUNT(setups); i++) {
        const struct problem problem = problem_of(&setups[i], i % 3 == 2);
        const eg_shape channels = EG_SHAPE(problem.of_y.sizes[3]);
        const eg_shape shapes[] = {channels, channels, channels, problem.of_y, EG_SHAPE(1)};
        eg_expr operands[COUNT(shapes)];
        for (size_t which = 0; which < COUNT(shapes); which++)
            operands[which] = random_input(shapes[which]);
        operands[4] = eg_abs(operands[4]);
        const eg_expr x = random_input(problem.of_x), filter = random_input(problem.of_filter);
        const eg_expr stored[] = {convolved(&problem, x, filter), operands[4]};
        CHECK_OK(eg_eval(stored, 2));
        const float *want = value_of(finished(stored[0], operands));

        const eg_expr y = finished(convolved(&problem, x, filter), operands);
        const uint64_t before = eg_device_counter(device, EG_COMMANDS);
        CHECK_OK(eg_eval(&y, 1));
        CHECK(eg_device_counter(device, EG_COMMANDS) == before + 1);
        CHECK(has_value(y, want, eg_count_of(y)));
    }
}

/* The sums underflow to -0, so the bound's place decides the sign. */
static void a_joined_bound_keeps_its_place(void)
{
    const eg_expr x = INPUT(EG_SHAPE(2, 1), 0x1p-100F, NAN),
                  filter = INPUT(EG_SHAPE(1, 1, 1), -0x1p-100F);
    const eg_expr zero = VECTOR(0);
    CHECK_VALUE(eg_maximum(eg_conv(x, filter, NULL, NULL), zero), 0, NAN);
    CHECK_VALUE(eg_maximum(zero, eg_conv(x, filter, NULL, NULL)), -0.0F, NAN);
    CHECK_VALUE(eg_minimum(zero, eg_conv(x, filter, NULL, NULL)), -0.0F, NAN);
}

static void gradients_have_gradients(void)
{
    for (int i = 0; i < 6; i++) {
        const int rank = 1 + i / 2;
        const eg_conv_options options = {sizeof options, .strides = {2}, .dilations = {1 + i % 3},
                                         .padding_before = {2}, .groups = 2};
        const eg_shape images[] = {EG_SHAPE(4, 4), EG_SHAPE(4, 2, 4), EG_SHAPE(3, 2, 1, 4)};
        const eg_shape taps[] = {EG_SHAPE(2, 2, 6), EG_SHAPE(2, 2, 2, 2), EG_SHAPE(2, 2, 1, 2, 2)};
        const eg_expr x = eg_mul_const(random_input(images[rank - 1]), 0.25F);
        const eg_expr filter = eg_mul_const(random_input(eg_batched(taps[rank - 1], 2)), 0.25F);
        const eg_expr y = eg_sin((i % 2 ? eg_conv_transpose : eg_conv)(x, filter, NULL, &options));
        CHECK_OK(eg_check_gradients(eg_vjp(y, x, y), NULL));
        CHECK_OK(eg_check_gradients(eg_vjp(y, filter, y), NULL));
    }
}

#define CHECK_REFUSED(filter, part, ...)                                                    \
    CHECK_ERROR(                                                                            \
        eg_conv(x, filter, NULL, &(eg_conv_options){sizeof(eg_conv_options), __VA_ARGS__}), \
        EG_INVALID_ARGUMENT, part)

static void bad_options_are_named(void)
{
    const eg_expr x = random_input(EG_SHAPE(3, 4)), filter = random_input(EG_SHAPE(2, 4, 6));
    CHECK_REFUSED(filter, "conv: strides[0] is -1", .strides = {-1});
    CHECK_REFUSED(filter, "dilations[0] is 9223372036854775807", .dilations = {INT64_MAX});
    CHECK_REFUSED(filter, "padding_after[0] is -9223372036854775808", .padding_after = {INT64_MIN});
    CHECK_REFUSED(filter, "a window of 4 does not fit in a padded size of 3", .dilations = {3});
    CHECK_REFUSED(filter, "give axis 1 a value", .strides = {1, 2});
    CHECK_REFUSED(filter, "only for eg_conv_transpose", .output_padding = {1});
    CHECK_REFUSED(filter, "4 groups do not divide", .groups = 4);
    CHECK_REFUSED(filter, "has 4 channels in for each group", .groups = 2);
    const eg_expr deep = eg_constant(graph, EG_SHAPE(1025, 1, 1, 1, 1), 0);
    CHECK_ERROR(eg_conv_transpose(deep, deep, NULL, NULL), EG_INVALID_ARGUMENT, "over 1024 taps");
    CHECK_REFUSED(x, "filter has shape {3,4}", .groups = 1);
    CHECK_REFUSED(random_input(EG_SHAPE(0, 4, 6)), "no taps", .groups = 1);
    CHECK_ERROR(
        eg_conv_transpose(x, filter, NULL,
                          &(eg_conv_options){sizeof(eg_conv_options), .padding_after = {5}}),
        EG_INVALID_ARGUMENT, "leaves axis 0 a size of -1");
}

static void a_width_is_no_name_of_a_padding(void)
{
    const eg_expr x = random_input(EG_SHAPE(4, 4, 1)), filter = random_input(EG_SHAPE(3, 3, 1, 1));
    CHECK_ERROR(eg_conv2d(x, filter, NULL, 2, 2, 1), EG_INVALID_ARGUMENT, "padding_before");
    CHECK_ERROR(eg_max_pool2d(x, 3, 3, 2, 2, 1), EG_INVALID_ARGUMENT, "padding is 1");
}

const struct test tests[] = {
    TEST(values_and_gradients_match_a_plain_loop),
    TEST(results_of_few_channels_match_a_plain_loop),
    TEST(a_transpose_finds_its_taps_at_any_stride_and_dilation),
    TEST(terms_come_in_the_documented_order),
    TEST(padding_is_left_out),
    TEST(a_transposed_stride_multiplies_no_zeros),
    TEST(a_filter_in_panels_is_read_in_place),
    TEST(a_norm_a_residual_and_a_clip_join),
    TEST(a_joined_bound_keeps_its_place),
    TEST(gradients_have_gradients),
    TEST(bad_options_are_named),
    TEST(a_width_is_no_name_of_a_padding),
    {0},
};
