/* `equigrad bench`. A timing covers all that a user does: clearing the graph, building the
 * expression and reading its value. Ours and the peer's alternate, and each figure is a median. */
#include "commands.h"
#include "harness/ops.h"
#include "peers.h"
#include "timing.h"

#include <math.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ELEMENTS = 65536, ROUNDS = 201, CALLS_PER_TIMING = 4 };

static alignas(64) float input[ELEMENTS], output[ELEMENTS];

static bool is_workload(const struct op_record *op)
{
    return op->family == FUNCTION || op->family == CUMSUM || op->family == ARGMAX ||
           op->family == SUM;
}

static eg_status run_ours(eg_graph *graph, const struct op_record *op)
{
    eg_graph_clear(graph);
    eg_expr x = eg_input_view(graph, EG_SHAPE(ELEMENTS), input);
    eg_expr y = op_build(op, &x, &(struct attributes){.axes = EG_ALL_AXES});
    return eg_read(y, output, eg_count_of(y));
}

/* Prints the op's row. `*ratio` is our speed over the peer's, or NaN if there is none. */
static eg_status measure(eg_graph *graph, const struct op_record *op, double *ratio)
{
    eg_graph_clear(graph);
    fill_uniform(input, ELEMENTS, op->low, op->high);
    struct peer peer = peer_for(op->name);
    double our_times[ROUNDS], peer_times[ROUNDS];
    eg_status status = EG_OK;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_in_ns();
        for (int call = 0; call < CALLS_PER_TIMING && status == EG_OK; call++)
            status = run_ours(graph, op);
        double middle = now_in_ns();
        for (int call = 0; call < CALLS_PER_TIMING && peer.name; call++)
            peer.run(&peer, input, output, ELEMENTS);
        our_times[round] = middle - start;
        peer_times[round] = now_in_ns() - middle;
    }
    if (status != EG_OK)
        return status;

    double ours = median(our_times, ROUNDS) / CALLS_PER_TIMING / ELEMENTS;
    double theirs = median(peer_times, ROUNDS) / CALLS_PER_TIMING / ELEMENTS;
    *ratio = peer.name ? theirs / ours : NAN;
    if (peer.name)
        printf("%-8s %9.3f %9.3f %7.2fx  %s\n", op->name, ours, theirs, *ratio, peer.name);
    else
        printf("%-8s %9.3f %9s %8s  none found\n", op->name, ours, "-", "-");
    return EG_OK;
}

static eg_status measure_all(eg_graph *graph, const bool *chosen)
{
    double log_sum = 0;
    int functions = 0;
    printf("%d elements, in ns per element; median of %d interleaved timings\n\n", ELEMENTS,
           ROUNDS);
    printf("%-8s %9s %9s %8s\n", "op", "equigrad", "peer", "speed");
    for (int i = 0; i < OP_COUNT; i++) {
        double ratio = NAN;
        eg_status status = chosen[i] ? measure(graph, &op_records[i], &ratio) : EG_OK;
        if (status != EG_OK)
            return status;
        if (op_records[i].family == FUNCTION && !isnan(ratio)) {
            log_sum += log(ratio);
            functions++;
        }
    }
    if (functions > 1)
        printf("\ngeometric mean of %d functions: %.2fx libmvec's speed\n", functions,
               exp(log_sum / functions));
    return EG_OK;
}

enum exit_code bench_command(int count, char **arguments)
{
    if (count > 0 && strcmp(arguments[0], "--resident") == 0)
        return resident_bench_command(count - 1, arguments + 1);
    bool chosen[OP_COUNT];
    for (int i = 0; i < OP_COUNT; i++)
        chosen[i] = count == 0 && is_workload(&op_records[i]);
    for (int i = 0; i < count; i++) {
        const struct op_record *op = op_named(arguments[i]);
        if (!op || !is_workload(op))
            return give_up("bench: unknown workload \"%s\"; there are the 12 functions, cumsum, "
                           "argmax and sum",
                           arguments[i]);
        chosen[op - op_records] = true;
    }

    /* The peers have one thread. */
    (void)setenv("EQUIGRAD_THREADS", "1", 1);
    eg_device *device;
    eg_graph *graph = NULL;
    eg_status status = eg_device_open(NULL, &device);
    if (status == EG_OK)
        status = eg_graph_new(device, &graph);
    if (status == EG_OK) {
        printf("%s\n", eg_device_name(device));
        status = measure_all(graph, chosen);
    }
    eg_graph_free(graph);
    eg_device_close(device);
    return status == EG_OK ? EXIT_AGREEMENT : give_up("%s", eg_last_error());
}
