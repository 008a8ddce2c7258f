/* `mpiexec -n 2 bench_ranks`: training on single-threaded ranks beside one of them. It is a program
 * of its own, so that the equigrad command needs no MPI. */
#include "support/program.h"

#include <equigrad/mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LAYERS = 4, WIDTH = 1024, CLASSES = 16, FEWEST_ROUNDS = 3, MOST_ROUNDS = 1001 };
enum { ALL_RANKS, ONE_RANK, WITHOUT_MPI, CONTENDERS };

static int64_t shards = 4, shard_size = 512;

struct contender {
    eg_graph *graph;
    eg_model *model;
    eg_layer *layers[LAYERS + 1];
    eg_trainer *trainer;
    eg_mpi_job *job;
    double times[MOST_ROUNDS];
};

static void open_contender(struct contender *contender, eg_device *device, MPI_Comm ranks)
{
    must(eg_graph_new(device, &contender->graph));
    must(eg_model_new(device, 1, &contender->model));
    for (int i = 0; i <= LAYERS; i++)
        contender->layers[i] =
            eg_model_add_linear(contender->model, NULL, WIDTH, i < LAYERS ? WIDTH : CLASSES, NULL);
    must(eg_trainer_new(contender->model, EG_ADAM, &contender->trainer));
    if (ranks != MPI_COMM_NULL)
        must(eg_mpi_new(ranks, contender->model, (int)shards, &contender->job));
}

static void close_contender(const struct contender *contender)
{
    eg_mpi_free(contender->job);
    eg_trainer_free(contender->trainer);
    eg_model_free(contender->model);
    eg_graph_free(contender->graph);
}

static eg_expr loss_of(const struct contender *contender, int shard)
{
    eg_random random = eg_mpi_random(1, eg_trainer_steps(contender->trainer), shard);
    eg_graph_clear(contender->graph);
    eg_expr x = eg_random_uniform(contender->graph, eg_batched(EG_SHAPE(WIDTH), shard_size), -1, 1,
                                  &random);
    const eg_expr labels = eg_argmax_index(eg_slice(x, 0, 0, CLASSES, 1), 0);
    for (int i = 0; i < LAYERS; i++)
        x = eg_tanh(eg_layer_apply(contender->layers[i], x));
    return eg_mean(eg_cross_entropy(eg_layer_apply(contender->layers[LAYERS], x), labels),
                   EG_ALL_AXES);
}

static double time_step(const struct contender *contender)
{
    const double start = MPI_Wtime();
    eg_mpi_job *job = contender->job;
    for (int shard = eg_mpi_first_shard(job); shard < (job ? eg_mpi_end_shard(job) : shards);
         shard++)
        must(job ? eg_mpi_backward(job, shard, loss_of(contender, shard))
                 : eg_backward(loss_of(contender, shard)));
    if (job)
        must(eg_mpi_combine(job, NULL));
    must(job ? eg_mpi_update(job, contender->trainer) : eg_trainer_update(contender->trainer));
    must(eg_device_wait(eg_model_device(contender->model)));
    return MPI_Wtime() - start;
}

/* Rank 0's word. The others sleep, since a rank that spins may slow it down. */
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

static void report(struct contender *contenders, int rounds, int ranks)
{
    uint64_t hashes[2];
    double times[CONTENDERS];
    for (int i = 0; i < CONTENDERS; i++) {
        qsort(contenders[i].times, (size_t)rounds, sizeof(double), by_value);
        times[i] = contenders[i].times[rounds / 2] * 1e3;
    }
    must(eg_model_hash(contenders[ALL_RANKS].model, &hashes[0]));
    must(eg_model_hash(contenders[ONE_RANK].model, &hashes[1]));
    if (hashes[0] != hashes[1])
        fail("%d ranks and one rank end with different weights", ranks);

    const double gain = times[ONE_RANK] / times[ALL_RANKS], target = 0.8 * ranks;
    printf("%zu weights, %d shards of %d; the median of %d steps\n",
           eg_model_element_count(contenders->model), (int)shards, (int)shard_size, rounds);
    printf("without MPI  %8.1f ms\n", times[WITHOUT_MPI]);
    printf("1 rank       %8.1f ms\n", times[ONE_RANK]);
    printf("%-2d ranks     %8.1f ms  %.2fx the speed of 1 rank  >= %.1f  %s\n", ranks,
           times[ALL_RANKS], gain, target, gain >= target ? "met" : "MISSED");
    print_hash(contenders->model);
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
    read_command_line(
        argc, argv,
        &(struct usage){"", "Times training on the ranks that mpiexec starts.", 0, 0, settings});

    static struct contender contenders[CONTENDERS];
    const MPI_Comm communicators[CONTENDERS] = {MPI_COMM_WORLD, MPI_COMM_SELF, MPI_COMM_NULL};
    const int count = rank == 0 ? CONTENDERS : 1;
    eg_device *device;
    (void)setenv("EQUIGRAD_THREADS", "1", 1);
    must(eg_device_open(NULL, &device));
    for (int i = 0; i < count; i++)
        open_contender(&contenders[i], device, communicators[i]);

    int rounds = 0;
    for (const double end = MPI_Wtime() + seconds;
         goes_on(rounds < FEWEST_ROUNDS || (rounds < MOST_ROUNDS && MPI_Wtime() < end)); rounds++)
        for (int i = 0; i < count; i++)
            contenders[i].times[rounds] = time_step(&contenders[i]);
    if (rank == 0) {
        printf("on %s\n", eg_device_name(device));
        report(contenders, rounds, ranks);
    }
    for (int i = 0; i < count; i++)
        close_contender(&contenders[i]);
    eg_device_close(device);
    MPI_Finalize();
    return 0;
}
