/* Softmaxes, losses and norms along rows, which are one command on a device and mostly
 * compositions on the CPU. */
#include "support.h"

typedef eg_expr row_function(eg_expr x, eg_expr gain, eg_expr labels);

#define ROW_FUNCTION(name, value)                                \
    static eg_expr name(eg_expr x, eg_expr gain, eg_expr labels) \
    {                                                            \
        (void)gain, (void)labels;                                \
        return value;                                            \
    }

ROW_FUNCTION(softmax, eg_softmax(x, -1))
ROW_FUNCTION(log_softmax, eg_log_softmax(x, -1))
ROW_FUNCTION(logsumexp, eg_logsumexp(x, EG_AXES(-1)))
ROW_FUNCTION(cross_entropy, eg_cross_entropy(x, labels))
ROW_FUNCTION(layer_norm, eg_layer_norm(x, gain, eg_neg(gain), 1e-5F))
ROW_FUNCTION(bare_layer_norm, eg_layer_norm(x, gain, gain, 0))
ROW_FUNCTION(rms_norm, eg_rms_norm(x, gain, 1e-5F))

static row_function *const functions[] = {softmax,    log_softmax,     logsumexp, cross_entropy,
                                          layer_norm, bare_layer_norm, rms_norm};

struct sample {
    int64_t rows, length;
    float *x, *gain, *upstream;
    int32_t labels[64];
};

/* The rows after the first have what the ops treat apart: masks, infinities, extremes and ties. */
static struct sample sample_of(int64_t rows, int64_t length)
{
    const size_t count = (size_t)(rows * length);
    struct sample sample = {rows, length, random_floats(count, -9, 9),
                            random_floats((size_t)length, -2, 2),
                            .upstream = random_floats(count, -1, 1)};
    for (int64_t row = 0; row < rows; row++) {
        float *x = sample.x + row * length;
        sample.labels[row] = (int32_t)((length - 1 + row * 7) % length);
        for (int64_t i = 0; i < length; i++) {
            const bool is_last = i + 1 == length;
            const float kinds[] = {x[i],
                                   i % 3 ? x[i] : -INFINITY,
                                   x[i] * 1e30F,
                                   -INFINITY,
                                   -0.0F,
                                   is_last ? INFINITY : x[i],
                                   is_last ? NAN : x[i],
                                   x[i] * 1e-30F,
                                   x[i] + 1e6F,
                                   i == sample.labels[row] ? 40 : x[i]};
            x[i] = kinds[(size_t)row % COUNT(kinds)];
        }
    }
    sample.upstream[count / 2] = 0;
    return sample;
}

struct operands {
    eg_expr x, gain, labels;
};

static struct operands operands_on(eg_graph *on, const struct sample *sample)
{
    return (struct operands){
        eg_input(on, eg_batched(EG_SHAPE(sample->length), sample->rows), sample->x),
        eg_input(on, EG_SHAPE(sample->length), sample->gain),
        eg_input_indices(on, eg_batched(EG_SCALAR, sample->rows), sample->labels)};
}

static eg_expr weighted_sum(eg_graph *on, eg_expr y, const float *weights)
{
    return eg_sum(eg_mul(y, eg_input(on, eg_shape_of(y), weights)), EG_ALL_AXES);
}

enum { VALUE, TO_X, TO_GAIN, SECOND, RESULTS };

/* Other users of x surround the op's own contributions to its gradient. */
static void build(eg_graph *on, row_function *function, const struct sample *sample,
                  eg_expr *results)
{
    const struct operands in = operands_on(on, sample);
    results[VALUE] = function(in.x, in.gain, in.labels);
    eg_expr loss = weighted_sum(on, in.x, sample->upstream);
    loss = eg_add(loss, weighted_sum(on, results[VALUE], sample->upstream));
    loss = eg_add(loss, weighted_sum(on, eg_neg(in.x), sample->upstream));
    results[TO_X] = eg_grad(loss, in.x);
    results[TO_GAIN] = eg_grad(loss, in.gain);
    results[SECOND] =
        eg_grad(eg_add(loss, weighted_sum(on, results[TO_X], sample->upstream)), in.x);
}

static void compare_with_cpu(eg_graph *cpu, int64_t rows, int64_t length, int result_count)
{
    const struct sample sample = sample_of(rows, length);
    for (size_t i = 0; i < COUNT(functions); i++) {
        eg_expr got[RESULTS], want[RESULTS];
        build(graph, functions[i], &sample, got);
        build(cpu, functions[i], &sample, want);
        for (int which = 0; which < result_count; which++) {
            const bool agrees =
                has_value(got[which], value_of(want[which]), eg_count_of(want[which]));
            if (!agrees)
                printf("function %zu, result %d, rows of %d\n", i, which, (int)length);
            CHECK(agrees);
        }
        eg_graph_clear(graph);
        eg_graph_clear(cpu);
    }
}

static void values_and_gradients_have_the_cpus_bits(void)
{
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    const int64_t lengths[] = {2, 9, 64, 129, 520};
    for (size_t i = 0; i < COUNT(lengths); i++)
        compare_with_cpu(cpu, 11, lengths[i], SECOND);
}

static void second_derivatives_have_the_cpus_bits(void)
{
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    compare_with_cpu(cpu, 3, 10, RESULTS);
    compare_with_cpu(cpu, 1, 130, RESULTS);
}

static void long_rows_have_the_cpus_bits(void)
{
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    compare_with_cpu(cpu, 2, 4100, TO_GAIN);
    /* The longest row that is one command, and the shortest that is not. */
    for (int64_t length = 65536; length <= 65537; length++) {
        const float *x = random_floats((size_t)length, -9, 9);
        const eg_expr want = eg_log_softmax(eg_input(cpu, EG_SHAPE(length), x), 0);
        CHECK(has_value(eg_log_softmax(eg_input(graph, EG_SHAPE(length), x), 0), value_of(want),
                        (size_t)length));
    }
}

/* A gradient makes the CPU give up its command for the composition. */
static void a_layer_norms_value_is_one_command_with_the_compositions_bits(void)
{
    static const int64_t lengths[] = {2, 7, 100, 384, 777, 4100, 16384};
    eg_graph *unfused = graph_on("cpu", "EQUIGRAD_FUSION", "never");
    for (size_t i = 0; i < COUNT(lengths); i++) {
        const struct sample sample = sample_of(lengths[i] < 1000 ? 37 : 3, lengths[i]);
        const struct operands in = operands_on(graph, &sample),
                              twin = operands_on(unfused, &sample);
        const eg_expr want = layer_norm(twin.x, twin.gain, twin.labels);
        CHECK(has_value(layer_norm(in.x, in.gain, in.labels), value_of(want), eg_count_of(want)));
        const eg_expr bare = bare_layer_norm(twin.x, twin.gain, twin.labels);
        const float *wanted = value_of(bare);
        const uint64_t before = eg_device_counter(device, EG_COMMANDS);
        CHECK(has_value(bare_layer_norm(in.x, in.gain, in.labels), wanted, eg_count_of(bare)));
        /* The CPU also copies the value to the caller's array. */
        CHECK(eg_device_counter(device, EG_COMMANDS) - before <= 2);
    }
}

static uint64_t launches_to_read(eg_expr x)
{
    const uint64_t before = eg_device_counter(device, EG_LAUNCHES);
    (void)value_of(x);
    return eg_device_counter(device, EG_LAUNCHES) - before;
}

static void a_row_takes_one_launch(void)
{
    for (int64_t length = 10; length <= 3000; length *= 300) {
        const struct sample sample = sample_of(4, length);
        const struct operands in = operands_on(graph, &sample);
        const eg_expr upstream = eg_input(graph, eg_shape_of(in.x), sample.upstream);
        for (size_t i = 0; i < COUNT(functions); i++) {
            const eg_expr y = functions[i](in.x, in.gain, in.labels);
            /* That norm's bias is a negation. */
            CHECK(launches_to_read(y) <= 1U + (functions[i] == layer_norm));
            /* The value may be computed again. */
            if (functions[i] == softmax || functions[i] == log_softmax)
                CHECK(launches_to_read(eg_vjp(y, in.x, upstream)) <= 2);
        }
    }
    const struct sample sample = sample_of(4, 10);
    const struct operands in = operands_on(graph, &sample);
    const eg_expr upstream = eg_input(graph, eg_shape_of(in.labels), sample.upstream);
    const eg_expr losses = eg_cross_entropy(in.x, in.labels);
    CHECK(launches_to_read(eg_vjp(losses, in.x, upstream)) <= 1);

    /* The upstream of a sum is one number for all rows. */
    const eg_expr shared = eg_vjp(eg_sum(losses, EG_ALL_AXES), in.x, INPUT(EG_SCALAR, 3));
    CHECK(launches_to_read(shared) <= 1);
    const eg_expr repeated = eg_vjp(losses, in.x, INPUT(eg_shape_of(losses), 3, 3, 3, 3));
    CHECK(has_value(shared, value_of(repeated), eg_count_of(repeated)));
}

/* Members of a batch have gains and statistics of their own. */
static eg_expr loss_of_members(eg_graph *on, const struct sample *samples, eg_expr *xs, size_t n)
{
    eg_expr loss = eg_constant(on, EG_SCALAR, 0);
    CHECK_OK(eg_graph_set_autobatch(on, EG_AUTOBATCH_ALWAYS));
    for (size_t i = 0; i < n; i++) {
        const struct operands in = operands_on(on, &samples[i]);
        const eg_expr y = layer_norm(xs[i] = in.x, in.gain, in.labels);
        const eg_expr total = eg_logsumexp(eg_softmax(y, -1), EG_AXES(-1));
        loss = eg_add(loss, eg_sum(eg_mul(eg_cross_entropy(y, in.labels), total), EG_ALL_AXES));
    }
    return loss;
}

static struct sample plain_sample(int64_t rows, int64_t length)
{
    struct sample sample = sample_of(rows, length);
    sample.x = random_floats((size_t)(rows * length), -3, 3);
    return sample;
}

static void batched_members_have_the_cpus_bits(void)
{
    enum { MEMBERS = 3 };
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    const struct sample samples[MEMBERS] = {plain_sample(2, 130), plain_sample(2, 130),
                                            plain_sample(2, 130)};
    eg_expr own[MEMBERS], cpus[MEMBERS];
    const eg_expr got = loss_of_members(graph, samples, own, MEMBERS);
    const eg_expr want = loss_of_members(cpu, samples, cpus, MEMBERS);
    CHECK(has_value(got, value_of(want), 1));
    for (int i = 0; i < MEMBERS; i++) {
        own[i] = eg_grad(got, own[i]);
        cpus[i] = eg_grad(want, cpus[i]);
    }
    const eg_expr all = eg_concat(cpus, MEMBERS, 0);
    CHECK(has_value(eg_concat(own, MEMBERS, 0), value_of(all), eg_count_of(all)));
}

/* The checks copy a device's graph, with its row nodes, to the CPU and the reference. */
static void the_checks_pass_a_devices_graph(void)
{
    eg_device *cpu;
    CHECK_OK(eg_device_open("cpu", &cpu));
    for (int64_t length = 10; length <= 130; length *= 13) {
        const struct sample sample = plain_sample(2, length);
        for (size_t i = 0; i < COUNT(functions); i++) {
            const struct operands in = operands_on(graph, &sample);
            const eg_expr loss =
                weighted_sum(graph, functions[i](in.x, in.gain, in.labels), sample.upstream);
            CHECK_OK(eg_check_gradients(loss, NULL));
            CHECK_OK(eg_check_device((eg_expr[]){loss, eg_grad(loss, in.x)}, 2, cpu, NULL));
            eg_graph_clear(graph);
        }
    }
    eg_device_close(cpu);
}

const struct test tests[] = {TEST(values_and_gradients_have_the_cpus_bits),
                             TEST(second_derivatives_have_the_cpus_bits),
                             TEST(long_rows_have_the_cpus_bits),
                             TEST(a_layer_norms_value_is_one_command_with_the_compositions_bits),
                             TEST(a_row_takes_one_launch),
                             TEST(batched_members_have_the_cpus_bits),
                             TEST(the_checks_pass_a_devices_graph),
                             {0}};
