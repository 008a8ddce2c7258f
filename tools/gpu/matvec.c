/* Times a matrix times a vector in every stored type, as a replayed plan, so that the host's share
 * is a launch. Each matrix has about the same bytes, which should be far more than a cache holds.
 */
#include "median.h"
#include "support/program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 11, RUNS_PER_TIMING = 8, CHECKED_ROWS = 64 };

struct product {
    eg_type type;
    bool of_integers;
    int64_t rows, depth;
};

static float *ramp(int64_t first, int64_t count)
{
    float *values = resize(NULL, (size_t)count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)((first + i) % 1009 + 1) * 0x1p-6F;
    return values;
}

/* The matrix's rows from `first` on. The device computes them, since the host would take long. */
static eg_parameter *new_matrix(eg_device *device, struct product product, int64_t first)
{
    const int64_t rows = product.rows - first;
    float *down = ramp(first, rows), *across = ramp(0, product.depth);
    eg_graph *graph;
    eg_parameter *matrix;
    must(eg_graph_new(device, &graph));
    must(eg_parameter_new(device, NULL, EG_SHAPE(rows, product.depth), NULL, &matrix));
    must(eg_parameter_assign(matrix,
                             eg_sin(eg_mul(eg_input(graph, EG_SHAPE(rows, 1), down),
                                           eg_input(graph, EG_SHAPE(product.depth), across)))));
    eg_graph_free(graph);
    must(eg_parameter_convert(matrix, product.type));
    free(down);
    free(across);
    return matrix;
}

static eg_expr multiply(struct product product, eg_expr x, eg_parameter *matrix)
{
    const eg_expr weights = eg_use(eg_graph_of(x), matrix);
    return product.of_integers ? eg_integer_product(x, weights)
                               : eg_matmul(x, eg_transpose(weights, EG_AXES(1, 0)));
}

/* The last results must have the CPU's bits. */
static bool is_right(struct product product, const float *vector, const float *results)
{
    const int64_t first = product.rows > CHECKED_ROWS ? product.rows - CHECKED_ROWS : 0;
    const size_t count = (size_t)(product.rows - first);
    float expected[CHECKED_ROWS];
    eg_device *cpu;
    eg_graph *graph;
    must(eg_device_open("cpu", &cpu));
    must(eg_graph_new(cpu, &graph));
    eg_parameter *matrix = new_matrix(cpu, product, first);
    must(eg_read(multiply(product, eg_input(graph, EG_SHAPE(1, product.depth), vector), matrix),
                 expected, count));
    eg_graph_free(graph);
    eg_parameter_free(matrix);
    eg_device_close(cpu);
    return memcmp(results + first, expected, count * sizeof *expected) == 0;
}

static double milliseconds_of(eg_plan *plan)
{
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = seconds_now();
        for (int run = 0; run < RUNS_PER_TIMING; run++)
            must(eg_plan_run(plan));
        must(eg_plan_wait(plan));
        times[round] = seconds_now() - start;
    }
    return median(times, ROUNDS) / RUNS_PER_TIMING * 1e3;
}

static void time_product(eg_device *device, struct product product)
{
    eg_parameter *matrix = new_matrix(device, product, 0);
    float *vector = ramp(500, product.depth);
    float *results = resize(NULL, (size_t)product.rows, sizeof *results);
    eg_plan *plan;
    must(eg_plan_new(device, &plan));
    const eg_expr x = eg_plan_input(plan, EG_SHAPE(1, product.depth));
    const eg_expr y = multiply(product, x, matrix);
    must(eg_plan_record(plan, &y, 1));
    must(eg_plan_set(plan, x, vector, (size_t)product.depth));
    const double milliseconds = milliseconds_of(plan);
    must(eg_plan_read(plan, y, results, (size_t)product.rows));

    const char *type = eg_type_name(product.type), *way = product.of_integers ? ".int8" : "";
    if (!is_right(product, vector, results))
        fail("the product in %s%s has other bits than the CPU's", type, way);
    printf("matvec.%s%s %10.4f ms %zu bytes\n", type, way, milliseconds,
           eg_type_bytes(product.type, eg_parameter_shape(matrix)));
    eg_plan_free(plan);
    eg_parameter_free(matrix);
    free(vector);
    free(results);
}

int main(int argc, char **argv)
{
    int64_t bytes = 1 << 28, depth = 4096;
    const struct setting settings[] = {
        {"bytes", "of each matrix", &bytes, .least = 1, .most = 1e11},
        {"depth", "the vector's length", &depth, .least = 1, .most = 1 << 16},
        {0}};
    const struct usage usage = {"",
                                "Times a matrix times a vector, in every stored type.",
                                0,
                                0,
                                .settings = settings,
                                .footer = ""};
    read_command_line(argc, argv, &usage);
    const struct product products[] = {{.type = EG_FLOAT32},
                                       {.type = EG_BFLOAT16},
                                       {.type = EG_FLOAT16},
                                       {.type = EG_Q8},
                                       {.type = EG_Q4},
                                       {EG_Q8, .of_integers = true},
                                       {EG_Q4, .of_integers = true}};
    eg_device *device;
    must(eg_device_open(NULL, &device));
    printf("device: %s\n", eg_device_name(device));
    for (size_t i = 0; i < sizeof products / sizeof *products; i++) {
        struct product product = products[i];
        product.depth = depth;
        product.rows = (bytes - 1) / (int64_t)eg_type_bytes(product.type, EG_SHAPE(depth)) + 1;
        time_product(device, product);
    }
    eg_device_close(device);
    return 0;
}
