/* Trains a small transformer by replaying one recorded step, and times the step. pytorch_twins.py
 * has the same model, weights and tokens. */
#include "median.h"
#include "support/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { STEPS_PER_TIMING = 4 };

static struct {
    int64_t layers, width, heads, vocabulary, length, batch, steps;
} sizes = {6, 512, 8, 8192, 256, 16, 44};

/* Numbers that the twin can compute too. */
static uint32_t scramble(uint64_t i, uint64_t salt)
{
    return (uint32_t)((i * i + salt * 40503) % (UINT64_C(1) << 31) * 2654435761U);
}

/* The graph's parameters are numbered as they are first used, and made if they are new. */
struct builder {
    eg_model *model;
    eg_graph *graph;
    size_t used;
};

static eg_expr next_parameter(struct builder *builder, eg_shape shape, float mean, float spread)
{
    const size_t number = builder->used++, count = eg_shape_count(shape);
    if (number == eg_model_parameter_count(builder->model)) {
        float *values = resize(NULL, count, sizeof *values);
        for (size_t i = 0; i < count; i++)
            values[i] = mean + spread * ((float)(scramble(i, number) >> 8) * 0x1p-23F - 1);
        eg_model_add(builder->model, NULL, shape, eg_init_values(values));
        free(values);
        must(eg_model_status(builder->model));
    }
    return eg_use(builder->graph, eg_model_parameter(builder->model, number));
}

static eg_expr matrix(struct builder *builder, int64_t rows, int64_t columns)
{
    return next_parameter(builder, EG_SHAPE(rows, columns), 0, 0x1p-5F);
}

static eg_expr linear(struct builder *builder, eg_expr x, int64_t outputs)
{
    const eg_expr weight = matrix(builder, outputs, eg_shape_of(x).sizes[1]);
    const eg_expr bias = next_parameter(builder, EG_SHAPE(outputs), 0, 0);
    return eg_add(eg_matmul(x, eg_transpose(weight, EG_AXES(1, 0))), bias);
}

static eg_expr normalize(struct builder *builder, eg_expr x)
{
    const eg_expr gain = next_parameter(builder, EG_SHAPE(sizes.width), 1, 0);
    const eg_expr bias = next_parameter(builder, EG_SHAPE(sizes.width), 0, 0);
    return eg_layer_norm(x, gain, bias, 1e-5F);
}

static eg_expr heads_of(struct builder *builder, eg_expr x)
{
    const eg_shape item = EG_SHAPE(sizes.length, sizes.heads, sizes.width / sizes.heads);
    return eg_reshape(linear(builder, x, sizes.width), eg_batched(item, sizes.batch));
}

/* All the batch's tokens are the rows of one matrix. */
static eg_expr as_rows(eg_expr x)
{
    return eg_reshape(x, EG_SHAPE(sizes.batch * sizes.length, sizes.width));
}

static eg_expr apply_layer(struct builder *builder, eg_expr x)
{
    const eg_attend_options causal = {.size = sizeof causal, .causal = true};
    const eg_expr normal = normalize(builder, x);
    const eg_expr q = heads_of(builder, normal);
    const eg_expr k = heads_of(builder, normal);
    const eg_expr v = heads_of(builder, normal);
    x = eg_add(x, linear(builder, as_rows(eg_attend(q, k, v, &causal)), sizes.width));
    const eg_expr inner = eg_gelu(linear(builder, normalize(builder, x), 4 * sizes.width));
    return eg_add(x, linear(builder, inner, sizes.width));
}

static eg_expr loss_of(eg_model *model, eg_expr tokens, eg_expr labels)
{
    struct builder builder = {model, eg_graph_of(tokens), 0};
    eg_expr x = eg_take(matrix(&builder, sizes.vocabulary, sizes.width), 0, tokens);
    x = as_rows(eg_add(x, matrix(&builder, sizes.length, sizes.width)));
    for (int64_t layer = 0; layer < sizes.layers; layer++)
        x = apply_layer(&builder, x);
    x = linear(&builder, normalize(&builder, x), sizes.vocabulary);
    return eg_mean(eg_cross_entropy(x, labels), EG_ALL_AXES);
}

struct training {
    eg_model *model;
    eg_trainer *trainer;
    eg_graph *graph; /* for plain steps */
    eg_plan *plan;   /* or else for replayed ones */
    eg_expr tokens, labels, loss;
    size_t count; /* of a batch's tokens */
    int32_t *token_data, *label_data;
};

static void record(struct training *training, eg_device *device)
{
    must(eg_plan_new(device, &training->plan));
    training->tokens = eg_plan_input_indices(training->plan, EG_SHAPE(sizes.batch, sizes.length));
    training->labels = eg_plan_input_indices(training->plan, EG_SHAPE(training->count));
    training->loss = loss_of(training->model, training->tokens, training->labels);
    must(eg_plan_record_training(training->plan, training->trainer, training->loss, NULL, 0));
}

/* A token's label follows from the token, so there is something to learn. */
static void take_step(struct training *training, int64_t step)
{
    for (size_t i = 0; i < training->count; i++) {
        const int64_t token = (scramble(i, (uint64_t)step) >> 8) % sizes.vocabulary;
        training->token_data[i] = (int32_t)token;
        training->label_data[i] = (int32_t)((7 * token + 1) % sizes.vocabulary);
    }
    eg_plan *plan = training->plan;
    if (plan) {
        must(eg_plan_set_indices(plan, training->tokens, training->token_data, training->count));
        must(eg_plan_set_indices(plan, training->labels, training->label_data, training->count));
        must(eg_plan_run(plan));
        return;
    }
    eg_graph *graph = training->graph;
    eg_graph_clear(graph);
    training->loss =
        loss_of(training->model,
                eg_input_indices(graph, EG_SHAPE(sizes.batch, sizes.length), training->token_data),
                eg_input_indices(graph, EG_SHAPE(training->count), training->label_data));
    must(eg_backward(training->loss));
    must(eg_trainer_update(training->trainer));
}

static void train(struct training *training)
{
    const size_t rounds = (size_t)(sizes.steps + STEPS_PER_TIMING - 1) / STEPS_PER_TIMING;
    double *times = resize(NULL, rounds, sizeof *times);
    float loss = 0;
    int64_t step = 0;
    for (size_t round = 0; round < rounds; round++) {
        const double start = seconds_now();
        int taken = 0;
        for (; taken < STEPS_PER_TIMING && step < sizes.steps; taken++)
            take_step(training, step++);
        must(training->plan ? eg_plan_read(training->plan, training->loss, &loss, 1)
                            : eg_read(training->loss, &loss, 1));
        times[round] = (seconds_now() - start) / taken;
    }
    printf("training %10.4f ms %.6f loss\n", median(times, rounds) * 1e3, loss);
    free(times);
}

int main(int argc, char **argv)
{
    bool is_plain = false;
    const struct setting settings[] = {
        {"layers", "of attention and a feed-forward net", &sizes.layers, .least = 1, .most = 1e3},
        {"width", "of a token's state", &sizes.width, .least = 1, .most = 1 << 14},
        {"heads", "which divide the width", &sizes.heads, .least = 1, .most = 1 << 14},
        {"vocabulary", "the number of tokens", &sizes.vocabulary, .least = 1, .most = 1 << 17},
        {"length", "of a sequence", &sizes.length, .least = 1, .most = 1 << 14},
        {"batch", "sequences in a step", &sizes.batch, .least = 1, .most = 1 << 10},
        {"steps", "to take", &sizes.steps, .least = 1, .most = 1e6},
        {"plain", "build a graph for each step, and replay nothing", .flag = &is_plain},
        {0}};
    const struct usage usage = {"", "Trains a transformer, and times its step.", 0, 0,
                                .settings = settings};
    read_command_line(argc, argv, &usage);
    if (sizes.width % sizes.heads != 0)
        fail("--heads must divide --width");

    eg_device *device;
    struct training training = {.count = (size_t)(sizes.batch * sizes.length)};
    training.token_data = resize(NULL, 2 * training.count, sizeof *training.token_data);
    training.label_data = training.token_data + training.count;
    must(eg_device_open(NULL, &device));
    printf("device: %s\n", eg_device_name(device));
    must(eg_model_new(device, 0, &training.model));
    must(eg_trainer_new(training.model, EG_ADAMW, &training.trainer));
    must(eg_trainer_set(training.trainer, EG_RATE, 3e-4));
    must(eg_trainer_set(training.trainer, EG_CLIP_NORM, 1));
    if (is_plain)
        must(eg_graph_new(device, &training.graph));
    else
        record(&training, device);
    train(&training);
    print_hash(training.model);

    eg_plan_free(training.plan);
    eg_graph_free(training.graph);
    eg_trainer_free(training.trainer);
    eg_model_free(training.model);
    eg_device_close(device);
    free(training.token_data);
    return 0;
}
