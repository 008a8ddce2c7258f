/* The smallest whole program: a network with one hidden layer learns exclusive or. */
#include "support/program.h"

#include <inttypes.h>
#include <stdio.h>

enum { CASES = 4, HIDDEN = 8 };

static const float inputs[CASES][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
static const float targets[CASES] = {0, 1, 1, 0};

static eg_expr predict(eg_graph *graph, const eg_layer *hidden, const eg_layer *output)
{
    eg_expr x = eg_input(graph, eg_batched(EG_SHAPE(2), CASES), inputs[0]);
    return eg_sigmoid(eg_layer_apply(output, eg_tanh(eg_layer_apply(hidden, x))));
}

int main(int argc, char **argv)
{
    int64_t seed = 1, steps = 200;
    const struct setting settings[] = {
        {"seed", "decides the first weights", .integer = &seed, .most = 1e15 - 1},
        {"steps", "the number of updates", .integer = &steps, .most = 1e12},
        {0}};
    read_command_line(argc, argv,
                      &(struct usage){"", "Learns exclusive or.", 0, 0, .settings = settings});

    eg_device *device;
    eg_graph *graph;
    eg_model *model;
    eg_trainer *trainer;
    must(eg_device_open(NULL, &device));
    printf("device: %s\n", eg_device_name(device));
    must(eg_graph_new(device, &graph));
    must(eg_model_new(device, (uint64_t)seed, &model));
    eg_layer *hidden = eg_model_add_linear(model, "hidden", 2, HIDDEN, NULL);
    eg_layer *output = eg_model_add_linear(model, "output", HIDDEN, 1, NULL);
    must(eg_model_status(model));
    must(eg_trainer_new(model, EG_ADAM, &trainer));
    must(eg_trainer_set(trainer, EG_RATE, 0.05));

    for (int64_t step = 0; step < steps; step++) {
        eg_expr wanted = eg_input(graph, eg_batched(EG_SHAPE(1), CASES), targets);
        eg_expr losses = eg_binary_log_loss(predict(graph, hidden, output), wanted);
        eg_expr loss = eg_mean(losses, EG_ALL_AXES);
        must(eg_backward(loss));
        must(eg_trainer_update(trainer));
        if (step % (steps / 5 + 1) == 0) {
            float value;
            must(eg_read(loss, &value, 1));
            printf("step %" PRId64 ": loss %.4f\n", step, value);
        }
        eg_graph_clear(graph);
    }

    float chances[CASES];
    must(eg_read(predict(graph, hidden, output), chances, CASES));
    for (int i = 0; i < CASES; i++)
        printf("%g xor %g = %.2f\n", inputs[i][0], inputs[i][1], chances[i]);
    print_hash(model);

    eg_trainer_free(trainer);
    eg_model_free(model);
    eg_graph_free(graph);
    eg_device_close(device);
    return 0;
}
