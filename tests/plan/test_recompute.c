/* Recomputing a block's values for its gradients changes no bit, and lowers the peak of memory. */
#include "support.h"

enum { MOST_LAYERS = 12 };

struct network {
    eg_device *device;
    eg_graph *graph;
    eg_parameter *weights[MOST_LAYERS + 1]; /* the last is a gain that all layers share */
    int layers;
    eg_expr x;
};

/* Each network has a device of its own, whose pool then shows its peak. */
static struct network new_network(int layers, int64_t rows, int64_t width, eg_autobatch mode)
{
    struct network net = {.layers = layers};
    CHECK_OK(eg_device_open(NULL, &net.device));
    CHECK_OK(eg_graph_new(net.device, &net.graph));
    CHECK_OK(eg_graph_set_autobatch(net.graph, mode));
    eg_random random = {.seed = 3};
    for (int i = 0; i <= layers; i++) {
        const eg_shape shape = i < layers ? EG_SHAPE(width, width) : EG_SHAPE(width);
        const float *values = value_of(eg_random_uniform(graph, shape, -0.5F, 0.5F, &random));
        CHECK_OK(eg_parameter_new(net.device, "w", shape, values, &net.weights[i]));
    }
    const eg_shape shape = EG_SHAPE(rows, width);
    net.x = eg_input(net.graph, shape, value_of(eg_random_uniform(graph, shape, -1, 1, &random)));
    return net;
}

static void free_network(struct network *net)
{
    eg_graph_free(net->graph);
    for (int i = 0; i <= net->layers; i++)
        eg_parameter_free(net->weights[i]);
    eg_device_close(net->device);
}

static eg_expr layer(const struct network *net, int number, eg_expr x, eg_random *random)
{
    const eg_expr weights = eg_use(net->graph, net->weights[number]);
    eg_expr h = eg_rms_norm(x, eg_use(net->graph, net->weights[net->layers]), 1e-5F);
    h = eg_tanh(eg_matmul(h, weights));
    h = eg_dropout(h, 0.25F, EG_NO_AXES, random);
    h = eg_softmax(eg_matmul(h, eg_transpose(weights, EG_AXES(1, 0))), -1);
    return eg_add(x, eg_mul(h, eg_slice(h, -1, 0, 1, 1)));
}

/* Makes a block of every `span` layers, or none if that is 0. */
static eg_expr loss_of(const struct network *net, int span)
{
    eg_random random = {.seed = 7};
    eg_expr x = net->x;
    eg_mark start = {0};
    for (int i = 0; i < net->layers; i++) {
        if (span && i % span == 0)
            start = eg_graph_checkpoint(net->graph);
        x = layer(net, i, x, &random);
        /* A longer block takes the place of the one before. */
        x = span ? eg_recompute(start, x) : x;
    }
    return eg_sum(eg_square(x), EG_ALL_AXES);
}

static bool have_same_gradients(const struct network *a, const struct network *b)
{
    bool are_equal = true;
    for (int i = 0; i <= a->layers; i++) {
        const size_t count = eg_shape_count(eg_parameter_shape(a->weights[i]));
        float *of_a = new_floats(count), *of_b = new_floats(count);
        CHECK_OK(eg_gradients_read(eg_default_gradients(a->device), a->weights[i], of_a, count));
        CHECK_OK(eg_gradients_read(eg_default_gradients(b->device), b->weights[i], of_b, count));
        are_equal &= of_a[0] != 0 && same_floats(of_a, of_b, count);
    }
    return are_equal;
}

static bool are_same(eg_expr a, eg_expr b)
{
    return has_value(a, value_of(b), eg_count_of(b));
}

static void backward_has_the_same_bits(void)
{
    for (eg_autobatch mode = EG_AUTOBATCH_OFF; mode <= EG_AUTOBATCH_ALWAYS; mode++) {
        struct network plain = new_network(4, 5, 8, mode), other = new_network(4, 5, 8, mode);
        const eg_expr want = loss_of(&plain, 0), got = loss_of(&other, 1 + (int)mode % 2);
        CHECK_OK(eg_backward(want));
        CHECK_OK(eg_backward(got));
        CHECK(are_same(got, want));
        CHECK(have_same_gradients(&other, &plain));
        free_network(&plain);
        free_network(&other);
    }
}

static void derivatives_of_every_order_have_the_same_bits(void)
{
    struct network net = new_network(3, 5, 8, EG_AUTOBATCH_ON);
    eg_expr want = loss_of(&net, 0), got = loss_of(&net, 1);
    for (int order = 1; order <= 3; order++) {
        const eg_expr right = eg_grad(want, net.x), slope = eg_grad(got, net.x);
        CHECK(are_same(slope, right));
        CHECK(are_same(got, want));
        want = eg_sum(eg_square(right), EG_ALL_AXES);
        got = eg_sum(eg_square(slope), EG_ALL_AXES);
    }
    free_network(&net);
}

static uint64_t peak_of_step(int span, eg_autobatch mode, bool reads_first)
{
    struct network net = new_network(MOST_LAYERS, 256, 16, mode);
    const uint64_t before = eg_device_counter(net.device, EG_BYTES_HELD);
    const eg_expr loss = loss_of(&net, span);
    if (reads_first) {
        (void)value_of(loss);
        (void)value_of(eg_grad(loss, net.x));
    } else {
        CHECK_OK(eg_backward(loss));
    }
    const uint64_t peak = eg_device_counter(net.device, EG_BYTES_HELD) - before;
    free_network(&net);
    return peak;
}

static void the_peak_falls(void)
{
    const uint64_t plain = peak_of_step(0, EG_AUTOBATCH_OFF, false);
    CHECK(peak_of_step(1, EG_AUTOBATCH_OFF, false) < plain / 2);
    CHECK(peak_of_step(1, EG_AUTOBATCH_ALWAYS, false) < plain / 2);
    CHECK(peak_of_step(1, EG_AUTOBATCH_ON, true) < plain / 2);
}

static uint64_t commands_to_read(eg_expr x)
{
    const uint64_t before = eg_device_counter(device, EG_COMMANDS);
    (void)value_of(x);
    return eg_device_counter(device, EG_COMMANDS) - before;
}

static eg_expr nested_sums(eg_expr x)
{
    return eg_cumsum(eg_sin(eg_cumsum(x, 0)), 0);
}

static void a_forward_pass_computes_nothing_twice(void)
{
    const eg_expr x = VECTOR(1, 2, 3), plain = nested_sums(x);
    const eg_mark start = eg_graph_checkpoint(graph);
    CHECK(commands_to_read(eg_recompute(start, nested_sums(x))) == commands_to_read(plain));
}

/* The block has a second result, one that is read, one that is kept, and a gradient of its own. */
static eg_expr leaky_block(eg_expr x, bool recomputes, eg_expr *inner)
{
    const eg_mark start = eg_graph_checkpoint(graph);
    const eg_expr kept = eg_cos(x), second = eg_exp(eg_sin(kept));
    CHECK_OK(eg_eval(&kept, 1));
    *inner = eg_tanh(eg_cumsum(second, 0));
    eg_expr y = eg_sin(eg_grad(eg_sum(eg_square(*inner), EG_ALL_AXES), x));
    y = recomputes ? eg_recompute(start, y) : y;
    return eg_grad(eg_sum(eg_mul(y, second), EG_ALL_AXES), x);
}

static void values_may_leave_a_block(void)
{
    const eg_expr x = VECTOR(0.5F, -1, 2);
    float values[2][2][3];
    for (int recomputes = 0; recomputes < 2; recomputes++) {
        eg_expr xs[2];
        xs[0] = leaky_block(x, recomputes, &xs[1]);
        CHECK_OK(eg_read_many(xs, (float *[]){values[recomputes][0], values[recomputes][1]},
                              (size_t[]){3, 3}, 2));
    }
    CHECK(same_floats(values[1][0], values[0][0], 3) && same_floats(values[1][1], values[0][1], 3));
}

static void a_failed_pass_leaves_the_graph_usable(void)
{
    const eg_expr x = VECTOR(1, 2, 3),
                  want = eg_grad(eg_pick(nested_sums(x), 0, eg_index(graph, 2)), x);
    const eg_mark start = eg_graph_checkpoint(graph);
    const eg_expr y = eg_recompute(start, nested_sums(x));
    const eg_expr beyond = eg_argmax_index(VECTOR(0, 0, 0, 1), 0);
    float got[3];
    CHECK_FAILS(eg_read(eg_grad(eg_pick(y, 0, beyond), x), got, 3), EG_INVALID_ARGUMENT, "index 3");
    CHECK(are_same(eg_grad(eg_pick(y, 0, eg_index(graph, 2)), x), want));
}

static void a_revert_drops_the_block(void)
{
    const eg_expr x = VECTOR(1, 2, 3);
    const eg_mark start = eg_graph_checkpoint(graph);
    uint64_t commands[3];
    for (int round = 0; round < 3; round++) {
        const eg_expr y = round == 1 ? eg_recompute(start, nested_sums(x)) : nested_sums(x);
        commands[round] = commands_to_read(eg_vjp(y, x, eg_cumsum(y, 0)));
        CHECK_OK(eg_graph_revert(graph, start));
    }
    CHECK(commands[1] > commands[0] && commands[2] == commands[0]);
}

static void bad_marks_are_refused(void)
{
    const eg_mark stale = eg_graph_checkpoint(graph);
    eg_graph_clear(graph);
    const eg_expr x = VECTOR(1);
    CHECK_ERROR(eg_recompute(stale, x), EG_STALE, "recompute: start");
    CHECK_ERROR(eg_recompute((eg_mark){0}, x), EG_INVALID_ARGUMENT, "recompute");
    CHECK_ERROR(eg_recompute(eg_graph_checkpoint(graph), eg_cumsum(x, 3)), EG_INVALID_ARGUMENT,
                "cumsum");
}

const struct test tests[] = {
    TEST(backward_has_the_same_bits),
    TEST(derivatives_of_every_order_have_the_same_bits),
    TEST(the_peak_falls),
    TEST(a_forward_pass_computes_nothing_twice),
    TEST(values_may_leave_a_block),
    TEST(a_failed_pass_leaves_the_graph_usable),
    TEST(a_revert_drops_the_block),
    TEST(bad_marks_are_refused),
    {0},
};
