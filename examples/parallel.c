/* Training on several processes, as in `mpiexec -n 4 parallel`. It learns to add modulo a prime.
 * The lines that one process would not need are marked. */
#include "support/program.h"

#include <equigrad/mpi.h>

#include <inttypes.h>
#include <stdio.h>

enum { PRIME = 31, WIDTH = 32, HIDDEN = 128, SHARD_SIZE = 32, STEPS_BETWEEN_REPORTS = 50 };

struct network {
    eg_layer *numbers, *hidden, *output;
};

/* The examples and the dropout depend on the step and the shard, and never on the rank. */
static eg_expr loss_of(const struct network *network, eg_graph *graph, uint64_t first_example,
                       eg_random *random)
{
    int32_t pairs[SHARD_SIZE][2], sums[SHARD_SIZE];
    for (uint64_t i = 0; i < SHARD_SIZE; i++) {
        pairs[i][0] = (int32_t)((first_example + i) % PRIME);
        pairs[i][1] = (int32_t)((first_example + i) / PRIME * 12 % PRIME);
        sums[i] = (pairs[i][0] + pairs[i][1]) % PRIME;
    }
    eg_expr x = eg_input_indices(graph, eg_batched(EG_SHAPE(2), SHARD_SIZE), pairs[0]);
    x = eg_sum(eg_layer_apply(network->numbers, x), EG_AXES(0));
    x = eg_dropout(eg_relu(eg_layer_apply(network->hidden, x)), 0.1F, EG_NO_AXES, random);
    eg_expr labels = eg_input_indices(graph, eg_batched(EG_SCALAR, SHARD_SIZE), sums);
    return eg_mean(eg_cross_entropy(eg_layer_apply(network->output, x), labels), EG_ALL_AXES);
}

int main(int argc, char **argv)
{
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided); /* MPI */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);                          /* MPI */

    int64_t seed = 1, steps = 300, shards = 8;
    const char *save = NULL, *resume = NULL;
    const struct setting settings[] = {
        {"seed", "decides all that is random", .integer = &seed, .most = 1e15 - 1},
        {"steps", "the number of updates in all", .integer = &steps, .most = 1e12,
         .may_change = true},
        {"shards", "of each step; no fewer than ranks", .integer = &shards, .least = 1,
         .most = 1e4},
        {"save", "write a checkpoint at each report", .path = &save, .is_saved_to = true},
        {"resume", "go on from a checkpoint, with any number of ranks", .path = &resume},
        {0}};
    read_command_line(argc, argv,
                      &(struct usage){"", "Learns to add, on the ranks that mpiexec starts.", 0, 0,
                                      .settings = settings});

    eg_device *device;
    eg_graph *graph;
    eg_model *model;
    eg_trainer *trainer;
    must(eg_device_open(NULL, &device));
    printf("rank %d: %s\n", rank, eg_device_name(device));
    must(eg_graph_new(device, &graph));
    must(eg_model_new(device, (uint64_t)seed, &model));
    struct network network;
    network.numbers = eg_model_add_embedding(model, "numbers", PRIME, WIDTH, NULL);
    network.hidden = eg_model_add_linear(model, "hidden", WIDTH, HIDDEN, NULL);
    network.output = eg_model_add_linear(model, "output", HIDDEN, PRIME, NULL);
    must(eg_trainer_new(model, EG_ADAM, &trainer));
    must(eg_trainer_set(trainer, EG_RATE, 0.01));
    note_settings(trainer);

    eg_mpi_job *job;
    must(eg_mpi_new(MPI_COMM_WORLD, model, (int)shards, &job)); /* MPI */
    if (resume)
        must(eg_mpi_load(job, trainer, NULL, resume)); /* MPI: for eg_trainer_load */

    for (uint64_t step = eg_trainer_steps(trainer); step < (uint64_t)steps;) {
        for (int shard = eg_mpi_first_shard(job); shard < eg_mpi_end_shard(job);
             shard++) {                                                    /* MPI */
            eg_random random = eg_mpi_random((uint64_t)seed, step, shard); /* MPI */
            const uint64_t first = (step * (uint64_t)shards + (uint64_t)shard) * SHARD_SIZE;
            eg_expr loss = eg_div_const(loss_of(&network, graph, first, &random), (float)shards);
            (void)eg_mpi_backward(job, shard, loss); /* MPI: for eg_backward */
            eg_graph_clear(graph);
        }
        float loss;
        must(eg_mpi_combine(job, &loss));  /* MPI: reports any rank's failure above */
        must(eg_mpi_update(job, trainer)); /* MPI: for eg_trainer_update */

        if (++step % STEPS_BETWEEN_REPORTS != 0 && step < (uint64_t)steps)
            continue;
        if (save)
            must(eg_mpi_save(job, trainer, NULL, save)); /* MPI: for eg_trainer_save */
        if (rank == 0)
            printf("step %" PRIu64 ": loss %.4f\n", step, loss);
    }
    if (rank == 0)
        print_hash(model);

    eg_mpi_free(job); /* MPI */
    eg_trainer_free(trainer);
    eg_model_free(model);
    eg_graph_free(graph);
    eg_device_close(device);
    MPI_Finalize(); /* MPI */
    return 0;
}
