/* A user's program, for two ranks. Each gives a loss, and both print the sum. */
#include <equigrad/equigrad.h>
#include <equigrad/mpi.h>

#include <stdio.h>

int main(void)
{
    eg_device *device;
    eg_graph *graph;
    eg_model *model;
    eg_mpi_job *job;
    float sum;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    if (eg_device_open(NULL, &device) || eg_graph_new(device, &graph) ||
        eg_model_new(device, 1, &model) || eg_mpi_new(MPI_COMM_WORLD, model, 2, &job))
        return puts(eg_last_error()), 1;
    const int shard = eg_mpi_first_shard(job);
    (void)eg_mpi_backward(job, shard, eg_constant(graph, EG_SCALAR, (float)shard + 1));
    if (eg_mpi_combine(job, &sum))
        return puts(eg_last_error()), 1;
    printf("the sum is %g\n", sum);
    eg_mpi_free(job);
    return MPI_Finalize();
}
