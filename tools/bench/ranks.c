/* `mpiexec -n 2 bench_ranks`: training on single-threaded ranks beside one of them. It is a program
 * of its own, so that the equigrad command needs no MPI. */
#include "support/program.h"

#include <equigrad/mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAYERS = 4, WIDTH = 1024, CLASSES = 16, MIN_ROUNDS = 3, MAX_ROUNDS = 1001 };
enum { ALL_RANKS, ONE_RANK, WITHOUT_MPI, IMPLEMENTATIONS };

static int64_t shards = 4, shard_size = 512;

struct implementation {
    eg_graph *graph;
    eg_model *model;
    eg_layer *layers[LAYERS + 1];
    eg_trainer *trainer;
    eg_mpi_job *job;
    double times[MAX_ROUNDS];
};

static void open_implementation(struct implementation *implementation, eg_device *device,
                                MPI_Comm ranks)
{
    must(eg_graph_new(device, &implementation->graph));
    must(eg_model_new(device, 1, &implementation->model));
    for (int i = 0; i <= LAYERS; i++)
        implementation->layers[i] = eg_model_add_linear(implementation->model, NULL, WIDTH,
                                                        i < LAYERS ? WIDTH : CLASSES, NULL);
    must(eg_trainer_new(implementation->model, EG_ADAM, &implementation->trainer));
    if (ranks != MPI_COMM_NULL)
        must(eg_mpi_new(ranks, implementation->model, (int)shards, &implementation->job));
}

static void close_implementation(const struct implementation *implementation)
{
    eg_mpi_free(implementation->job);
    eg_trainer_free(implementation->trainer);
    eg_model_free(implementation->model);
    eg_graph_free(implementation->graph);
}

static eg_expr loss_of(const struct implementation *implementation, int shard)
{
    eg_random random = eg_mpi_random(1, eg_trainer_steps(implementation->trainer), shard);
    eg_graph_clear(implementation->graph);
    eg_expr x = eg_random_uniform(implementation->graph, eg_batched(EG_SHAPE(WIDTH), shard_size),
                                  -1, 1, &random);
    const eg_expr labels = eg_argmax_index(eg_slice(x, 0, 0, CLASSES, 1), 0);
    for (int i = 0; i < LAYERS; i++)
        x = eg_tanh(eg_layer_apply(implementation->layers[i], x));
    return eg_mean(eg_cross_entropy(eg_layer_apply(implementation->layers[LAYERS], x), labels),
                   EG_ALL_AXES);
}

static double time_step(const struct implementation *implementation)
{
    const double start = MPI_Wtime();
    eg_mpi_job *job = implementation->job;
    for (int shard = eg_mpi_first_shard(job); shard < (job ? eg_mpi_end_shard(job) : shards);
         shard++)
        must(job ? eg_mpi_backward(job, shard, loss_of(implementation, shard))
                 : eg_backward(loss_of(implementation, shard)));
    if (job)
        must(eg_mpi_combine(job, NULL));
    must(job ? eg_mpi_update(job, implementation->trainer)
             : eg_trainer_update(implementation->trainer));
    must(eg_device_wait(eg_model_device(implementation->model)));
    return MPI_Wtime() - start;
}

/* Broadcasts rank 0's decision. The other ranks sleep while they wait, since a spinning rank could
 * slow rank 0 down. */
static bool goes_on(int verdict)
{
    MPI_Request request;
    MPI_Ibcast(&verdict, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), !is_done;)
        (void)nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return verdict;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(struct implementation *implementations, int rounds, int ranks)
{
    uint64_t hashes[2];
    double times[IMPLEMENTATIONS];
    for (int i = 0; i < IMPLEMENTATIONS; i++) {
        qsort(implementations[i].times, (size_t)rounds, sizeof(double), by_value);
        times[i] = implementations[i].times[rounds / 2] * 1e3;
    }
    must(eg_model_hash(implementations[ALL_RANKS].model, &hashes[0]));
    must(eg_model_hash(implementations[ONE_RANK].model, &hashes[1]));
    if (hashes[0] != hashes[1])
        fail("%d ranks and one rank end with different weights", ranks);

    const double gain = times[ONE_RANK] / times[ALL_RANKS], target = 0.8 * ranks;
    printf("%zu weights, %d shards of %d; the median of %d steps\n",
           eg_model_element_count(implementations->model), (int)shards, (int)shard_size, rounds);
    printf("without MPI  %8.1f ms\n", times[WITHOUT_MPI]);
    printf("1 rank       %8.1f ms\n", times[ONE_RANK]);
    printf("%-2d ranks     %8.1f ms  %.2fx the speed of 1 rank  >= %.1f  %s\n", ranks,
           times[ALL_RANKS], gain, target, gain >= target ? "met" : "MISSED");
    print_hash(implementations->model);
}

int main(int argc, char **argv)
{
    int rank, ranks, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double seconds = 10;
    const struct setting settings[] = {
        {"seconds", "how long to take turns", .real = &seconds, .most = 1e4},
        {"shards", "of each step", .integer = &shards, .least = 1, .most = 1e4},
        {"examples", "in each shard", .integer = &shard_size, .least = 1, .most = 1e5},
        {0}};
    read_command_line(argc, argv,
                      &(struct usage){"", "Times training on the ranks that mpiexec starts.", 0, 0,
                                      .settings = settings});

    static struct implementation implementations[IMPLEMENTATIONS];
    const MPI_Comm communicators[IMPLEMENTATIONS] = {MPI_COMM_WORLD, MPI_COMM_SELF, MPI_COMM_NULL};
    const int count = rank == 0 ? IMPLEMENTATIONS : 1;
    eg_device *device;
    (void)setenv("EQUIGRAD_THREADS", "1", 1);
    must(eg_device_open(NULL, &device));
    for (int i = 0; i < count; i++)
        open_implementation(&implementations[i], device, communicators[i]);

    int rounds = 0;
    for (const double end = MPI_Wtime() + seconds;
         goes_on(rounds < MIN_ROUNDS || (rounds < MAX_ROUNDS && MPI_Wtime() < end)); rounds++)
        for (int i = 0; i < count; i++)
            implementations[i].times[rounds] = time_step(&implementations[i]);
    if (rank == 0) {
        printf("on %s\n", eg_device_name(device));
        report(implementations, rounds, ranks);
    }
    for (int i = 0; i < count; i++)
        close_implementation(&implementations[i]);
    eg_device_close(device);
    MPI_Finalize();
    return 0;
}
