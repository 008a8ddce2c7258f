/* `equigrad bench --resident N`: the time of ops whose input and output stay on the device. The
 * programs in tools/gpu_peers time the same work in the same way, and print the same form. */
#include "commands.h"
#include "harness/trial.h"
#include "timing.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 11, CALLS_PER_TIMING = 8 };

static const char *const workloads[] = {"mul_const", "round", "sin",    "tanh",
                                        "asinh",     "sum",   "argmax", "cumsum"};

static eg_status enqueue(eg_graph *graph, const struct op_record *op, eg_parameter *input)
{
    eg_graph_clear(graph);
    eg_expr x = eg_use(graph, input);
    eg_expr y = op_build(op, &x, &(struct attributes){.c = 1.5F, .axes = EG_ALL_AXES});
    return eg_eval(&y, 1);
}

/* The median leaves out the first timing, which compiles the kernels. */
static eg_status measure(eg_device *device, eg_graph *graph, const struct op_record *op,
                         eg_parameter *input)
{
    double times[ROUNDS];
    eg_status status = EG_OK;
    for (int round = 0; round < ROUNDS && status == EG_OK; round++) {
        double start = now_in_ns();
        for (int call = 0; call < CALLS_PER_TIMING && status == EG_OK; call++)
            status = enqueue(graph, op, input);
        if (status == EG_OK)
            status = eg_device_wait(device);
        times[round] = now_in_ns() - start;
    }
    if (status == EG_OK)
        printf("%-10s %10.4f ms\n", op->name, median(times, ROUNDS) / CALLS_PER_TIMING / 1e6);
    return status;
}

enum exit_code resident_bench_command(int count, char **arguments)
{
    char *end = NULL;
    long long elements = count == 1 ? strtoll(arguments[0], &end, 10) : 0;
    if (elements < 1 || *end)
        return give_up("bench: --resident takes one number, of elements");
    float *values = must_resize(NULL, (size_t)elements, sizeof *values);
    fill_uniform(values, (size_t)elements, -5, 5);

    eg_device *device;
    eg_graph *graph = NULL;
    eg_parameter *input = NULL;
    eg_status status = eg_device_open(NULL, &device);
    if (status == EG_OK)
        status = eg_graph_new(device, &graph);
    if (status == EG_OK)
        status = eg_parameter_new(device, "input", EG_SHAPE(elements), values, &input);
    if (status == EG_OK)
        printf("%s, %lld elements\n", eg_device_name(device), elements);
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads && status == EG_OK; i++)
        status = measure(device, graph, op_named(workloads[i]), input);
    free(values);
    eg_parameter_free(input);
    eg_graph_free(graph);
    eg_device_close(device);
    return status == EG_OK ? EXIT_AGREEMENT : give_up("%s", eg_last_error());
}
