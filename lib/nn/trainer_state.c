/* Locking a trainer's state, and growing it as its model gains parameters. */
#include "base/lock.h"
#include "device/loan.h"
#include "nn/trainer.h"

/* The mutex is made at its first use in each process, since a fork may have copied it locked. It is
 * recursive because a plan holds it while users' gradient rules run. */
void trainer_lock(eg_trainer *trainer)
{
    shared_lock();
    if (trainer->generation != process_generation())
        trainer->mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    trainer->generation = process_generation();
    shared_unlock();
    pthread_mutex_lock(&trainer->mutex);
    trainer->lockings++;
    postpone_loans();
}

void trainer_unlock(eg_trainer *trainer)
{
    pthread_mutex_unlock(&trainer->mutex);
    resume_loans(eg_model_device(trainer->model));
}

eg_status trainer_reserve_states(eg_trainer *trainer)
{
    TRY(ARRAY_RESERVE(&trainer->states, trainer->model->parameters.count));
    trainer->states.count = trainer->model->parameters.count;
    return EG_OK;
}
