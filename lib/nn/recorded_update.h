/* An update as commands that a plan records once and runs many times.
 *
 * The caller of each function holds the trainer's lock and has entered the default float mode.
 * Where there is a gradient set, the caller holds its lock too. */
#ifndef EG_NN_RECORDED_UPDATE_H
#define EG_NN_RECORDED_UPDATE_H

#include "nn/trainer.h"

/* The most numbers that a norm's memory needs. */
enum { RECORDED_NORM_WORDS = 8 };

/* Refuses a method that cannot be replayed. */
eg_status update_check_method(const eg_trainer *trainer);

/* Makes the slots that the next update needs for the gradients in `set`, just as that update would.
 * A new average shares its parameter's buffer. Refuses a set on another device, and a trainer whose
 * average is in use. */
eg_status update_prepare(eg_trainer *trainer, eg_gradients *set);

/* Submits the next update, which writes over the current buffers of the parameters that are not
 * frozen, and of the slots in `states`. Those must be exclusive, not narrow, and without packed
 * forms. A frozen parameter that has an average is read.
 *
 * `fault` is a fault record, and `norm` has RECORDED_NORM_WORDS numbers. If the record holds no
 * fault and a gradient is not finite, the commands set its kind and culprit. If it then holds a
 * fault they change nothing, not even `norm`. Indices must be in range even so.
 *
 * The host reads no memory, and no counter, version or gradient changes. */
eg_status update_submit_in_place(eg_trainer *trainer, eg_gradients *set, struct stream *stream,
                                 void *fault, void *norm);

/* Brings a command of update_submit_in_place up to date for the trainer's next step, and returns
 * whether it changed. Its memory stays, but its number of tasks may not. Other kinds of command are
 * left alone. */
bool update_amend(const eg_trainer *trainer, struct command *command);

/* A hash of all that update_amend cannot bring up to date, but for the tensors' buffers. Commands
 * are right for the next step while this is what it was just after their update_prepare. */
uint64_t update_structure(const eg_trainer *trainer);

/* Advances `progress` as a successful update does. */
void update_count_step(eg_trainer *trainer);

/* Fails with EG_NOT_FINITE and the parameter's name, for a fault record whose kind is NAN_GRADIENT
 * or INFINITE_GRADIENT. */
eg_status update_fault(const eg_trainer *trainer, const int32_t fault[FAULT_WORDS]);

/* Sets the trainer's norm from a download of the memory that an update wrote. */
void update_set_norm(eg_trainer *trainer, const double norm[RECORDED_NORM_WORDS]);

#endif
