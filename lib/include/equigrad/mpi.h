/* Data-parallel training over MPI, in libequigrad-mpi. docs/mpi.md is the guide.
 *
 * Each step's data is split into a fixed number of shards, whose gradients are added in a fixed
 * order. So the weights have the same bits whatever the number of ranks and their backends.
 *
 * Every rank must make the calls that are marked collective, in the same order. If one fails on any
 * rank, it fails on all, with the same status and message; except for a NULL job and EG_MPI_FAILED.
 * The gradients of the current step may then be dropped, but the next step can begin.
 *
 * A job belongs to one thread at a time. Devices have threads of their own, so MPI_Init_thread must
 * provide MPI_THREAD_FUNNELED at least. At that level, a call from another thread than the main one
 * gives EG_MPI_FAILED, and the other ranks do not see it. */
#ifndef EQUIGRAD_MPI_H
#define EQUIGRAD_MPI_H

#include <equigrad/files.h>

#include <mpi.h>

typedef struct eg_mpi_job eg_mpi_job;

#define EG_MPI_MAX_SHARDS 65536

/* Collective. Checks that all ranks have parameters of the same names and shapes, and gives them
 * rank 0's weights, in their stored types. There must be a shard for each rank at least. The job
 * has a copy of the communicator, and keeps the model alive. Under MPI_THREAD_MULTIPLE, a failure
 * to make that copy goes to the communicator's own error handler. */
EG_API eg_status eg_mpi_new(MPI_Comm communicator, eg_model *model, int shards, eg_mpi_job **job);

/* Collective. NULL is ignored. */
EG_API void eg_mpi_free(eg_mpi_job *job);

/* Collective. Gives every rank the weights of rank 0 again, as after that has loaded some.
 * Like eg_mpi_load, it drops the current step. */
EG_API eg_status eg_mpi_broadcast(eg_mpi_job *job);

/* This rank's shards are those with first <= shard < end. */
EG_API int eg_mpi_first_shard(const eg_mpi_job *job);
EG_API int eg_mpi_end_shard(const eg_mpi_job *job);

/* A random stream of its own for each shard of each step, below 2^46. They are the streams from
 * 2^62 to 2^63 - 1. */
EG_API eg_random eg_mpi_random(uint64_t seed, uint64_t step, int shard);

/* eg_backward, for one of this rank's shards. They must come in rising order; each may have any
 * number of losses, or none. A failure is also reported to all ranks by eg_mpi_combine. */
EG_API eg_status eg_mpi_backward(eg_mpi_job *job, int shard, eg_expr loss);

/* Collective. Adds up all shards' gradients for the model's parameters, and their losses unless
 * `loss` is NULL. A gradient that is not finite is an EG_NOT_FINITE error that names the rank and
 * the parameter. It ends the step, even if it fails. */
EG_API eg_status eg_mpi_combine(eg_mpi_job *job, float *loss);

/* The latest sum, which may be changed before the update if all ranks do the same. It is the job's
 * own set. */
EG_API eg_gradients *eg_mpi_gradients(eg_mpi_job *job);

/* Collective. Checks that all ranks' trainers have the same method, settings, parameters and
 * count of updates, and updates the model from that sum. */
EG_API eg_status eg_mpi_update(eg_mpi_job *job, eg_trainer *trainer);

/* Collective. eg_trainer_save and eg_trainer_load, on rank 0's file; the others need no access to
 * it, and their `path` is ignored. Saving first checks that all ranks have the same weights. A
 * checkpoint suits any number of ranks, but only its own number of shards. */
EG_API eg_status eg_mpi_save(eg_mpi_job *job, eg_trainer *trainer, const eg_random *random,
                             const char *path);
EG_API eg_status eg_mpi_load(eg_mpi_job *job, eg_trainer *trainer, eg_random *random,
                             const char *path);

/* Collective. Shares the outcome of the caller's own work, with eg_last_error as its message. A
 * rank that has failed may call it in place of any other collective call on the job, which then
 * fails too. */
EG_API eg_status eg_mpi_agree(eg_mpi_job *job, eg_status status);

#endif
