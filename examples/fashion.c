/* Classifies Fashion-MNIST's pictures of clothes with one hidden layer. With --bits, it learns
 * weights and activations of so few bits, by passing gradients straight through the rounding. */
#include "support/images.h"
#include "support/training.h"

#include <stdio.h>
#include <stdlib.h>

#define DEBIAN_FOLDER "/usr/share/datasets/fashion-mnist"

struct dense {
    eg_parameter *weight, *bias;
};

struct network {
    struct dense hidden, output;
    int64_t bits; /* 0 for floats */
    double dropout;
};

/* The linear layer keeps its weight to itself, and this one's is to be rounded. */
static struct dense add_dense(eg_model *model, const char *name, size_t inputs, size_t outputs)
{
    eg_model *nested = eg_model_nest(model, name);
    struct dense dense;
    dense.weight = eg_model_add(nested, "weight", EG_SHAPE(outputs, inputs), eg_init_glorot(1));
    dense.bias = eg_model_add(nested, "bias", EG_SHAPE(outputs), eg_init_constant(0));
    return dense;
}

/* To a multiple of range / levels. */
static eg_expr quantise(eg_expr x, eg_expr range, int levels)
{
    eg_expr unit = eg_stop_gradient(eg_div_const(range, (float)levels));
    return eg_mul(eg_round(eg_div(x, unit), EG_STRAIGHT_THROUGH), unit);
}

static eg_expr apply_dense(eg_graph *graph, const struct dense *dense, eg_expr x, int64_t bits)
{
    eg_expr weight = eg_use(graph, dense->weight), bias = eg_use(graph, dense->bias);
    if (bits) {
        eg_expr row_ranges = eg_max(eg_abs(weight), EG_AXES(1));
        row_ranges = eg_reshape(row_ranges, EG_SHAPE(eg_count_of(row_ranges), 1));
        weight = quantise(weight, row_ranges, (1 << (bits - 1)) - 1);
    }
    return eg_affine((eg_expr[]){bias, weight, x}, 3);
}

static eg_expr score(const struct network *network, eg_graph *graph, eg_expr x, eg_random *random)
{
    eg_expr h = eg_relu(apply_dense(graph, &network->hidden, x, network->bits));
    if (network->bits) {
        eg_expr ceiling = eg_constant(graph, EG_SCALAR, 6);
        h = quantise(eg_minimum(h, ceiling), ceiling, (1 << network->bits) - 1);
    }
    if (random)
        h = eg_dropout(h, (float)network->dropout, EG_NO_AXES, random);
    return apply_dense(graph, &network->output, h, network->bits);
}

/* Room for a batch on the host. */
struct batch {
    float *pixels;
    int32_t *labels;
};

static void put_image(struct batch *batch, size_t place, const struct images *images, size_t number)
{
    const uint8_t *restrict from = images->pixels + number * images->size;
    float *restrict to = batch->pixels + place * images->size;
    for (size_t i = 0; i < images->size; i++)
        to[i] = (float)from[i] * (1.0F / 255);
    batch->labels[place] = images->labels[number];
}

static eg_shape shape_of_images(const struct images *images, size_t count)
{
    return eg_batched(EG_SHAPE(images->size), (int64_t)count);
}

static eg_expr loss_of(const struct network *network, eg_expr x, eg_expr labels, eg_random *random)
{
    return eg_sum(eg_cross_entropy(score(network, eg_graph_of(x), x, random), labels), EG_ALL_AXES);
}

/* The step for a full batch, which is recorded once. */
struct recorded_step {
    eg_plan *plan;
    size_t size; /* 0 if the step cannot be replayed */
    eg_expr pixels, labels, mean_loss;
};

static struct recorded_step record_step(struct run *run, const struct network *network,
                                        const struct images *images, size_t size)
{
    struct recorded_step step;
    must(eg_plan_new(eg_model_device(run->model), &step.plan));
    step.pixels = eg_plan_input(step.plan, shape_of_images(images, size));
    step.labels = eg_plan_input_indices(step.plan, eg_batched(EG_SCALAR, (int64_t)size));
    eg_random *random = eg_plan_random(step.plan, &run->random, 1);
    must(random ? EG_OK : EG_OUT_OF_MEMORY);
    step.mean_loss = eg_div_const(loss_of(network, step.pixels, step.labels, random), (float)size);
    step.size =
        is_recorded(eg_plan_record_training(step.plan, run->trainer, step.mean_loss, NULL, 0))
            ? size
            : 0;
    return step;
}

/* An epoch's last batch may be smaller, and is then built as it comes. */
static void learn_batch(struct run *run, const struct network *network, const struct images *images,
                        const struct recorded_step *step, struct batch *batch)
{
    const size_t count = run->batch_size;
    for (size_t i = 0; i < count; i++)
        put_image(batch, i, images, run->batch[i]);
    if (count != step->size) {
        eg_expr x = eg_input_view(run->graph, shape_of_images(images, count), batch->pixels);
        eg_expr labels =
            eg_input_indices(run->graph, eg_batched(EG_SCALAR, (int64_t)count), batch->labels);
        learn(run, loss_of(network, x, labels, &run->random), count);
        return;
    }
    float mean_loss;
    must(eg_plan_set(step->plan, step->pixels, batch->pixels, count * images->size));
    must(eg_plan_set_indices(step->plan, step->labels, batch->labels, count));
    must(eg_plan_run(step->plan));
    must(eg_plan_read(step->plan, step->mean_loss, &mean_loss, 1));
    note_loss(run, mean_loss, count);
}

static double accuracy(eg_graph *graph, const struct network *network, const struct images *images,
                       struct batch *batch, size_t most)
{
    size_t correct = 0;
    for (size_t next = 0; next < images->count; eg_graph_clear(graph)) {
        size_t count = 0;
        while (count < most && next < images->count)
            put_image(batch, count++, images, next++);
        eg_expr x = eg_input_view(graph, shape_of_images(images, count), batch->pixels);
        correct += count_correct(score(network, graph, x, NULL), batch->labels);
    }
    return (double)correct / (double)images->count;
}

int main(int argc, char **argv)
{
    struct plan plan = {.seed = 1, .epochs = 10, .batch = 128, .rate = 0.002, .anneals = true};
    struct network network = {.dropout = 0.1};
    int64_t hidden = 256;
    const struct setting settings[] = {
        PLAN_SETTINGS(plan),
        {"hidden", "the hidden layer's width", .integer = &hidden, .least = 1, .most = 1e5},
        {"dropout", "of the hidden layer", .real = &network.dropout, .most = 1},
        {"bits", "train weights and activations of N bits", .integer = &network.bits, .least = 2,
         .most = 16},
        {0}};
    const struct usage usage = {"[FOLDER]",
                                "Classifies Fashion-MNIST, or other images in its format. The "
                                "default FOLDER is\n" DEBIAN_FOLDER ". The rate falls to 0 over "
                                "the epochs.",
                                0, 1, .settings = settings};
    const char *folder = read_command_line(argc, argv, &usage)[0];
    struct images training = read_images(folder ? folder : DEBIAN_FOLDER, "train");
    struct images test = read_images(folder ? folder : DEBIAN_FOLDER, "t10k");
    if (test.size != training.size)
        fail("training images have %zu pixels, but test images %zu", training.size, test.size);

    struct run run = open_run(&plan);
    network.hidden = add_dense(run.model, "hidden", training.size, (size_t)hidden);
    network.output = add_dense(run.model, "output", (size_t)hidden, CLASSES);
    note_data(&run, training.pixels, training.count, training.size);
    note_data(&run, training.labels, training.count, 1);
    begin_training(&run, training.count, "images");
    const size_t most = (size_t)plan.batch;
    struct batch batch = {resize(NULL, most * training.size, sizeof *batch.pixels),
                          resize(NULL, most, sizeof *batch.labels)};
    const struct recorded_step step =
        record_step(&run, &network, &training, most < training.count ? most : training.count);
    do {
        while (next_batch(&run))
            learn_batch(&run, &network, &training, &step, &batch);
        printf("test accuracy: %.4f\n", accuracy(run.graph, &network, &test, &batch, most));
    } while (has_epochs_left(&run));

    eg_plan_free(step.plan);
    close_run(&run);
    free(batch.pixels);
    free(batch.labels);
    free_images(&training);
    free_images(&test);
    return 0;
}
