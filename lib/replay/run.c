/* Running a plan: bringing its program up to date, and reporting what failed. */
#include "replay/run.h"

#include "base/float_mode.h"
#include "device/loan.h"
#include "lower/index_check.h"
#include "nn/recorded_update.h"
#include "replay/caches.h"
#include "replay/draws.h"
#include "replay/record.h"
#include "replay/weights.h"

#include <inttypes.h>

static eg_status check_ready(const eg_plan *plan)
{
    if (!plan->is_recorded)
        return FAIL(EG_INVALID_ARGUMENT, "the plan has not been recorded");
    for (size_t i = 0; plan->unset_inputs > 0; i++)
        if (!plan->inputs.items[i].is_set)
            return FAIL(EG_INVALID_ARGUMENT, "input v%" PRIu32 ", of shape %s, has not been set",
                        plan->inputs.items[i].node,
                        SHAPE_TEXT(expr_shape(expr_at(plan->graph, plan->inputs.items[i].node))));
    if (plan->trainer && plan->trainer->uses_average)
        return FAIL(EG_INVALID_ARGUMENT,
                    "the moving average is in use; put the weights back first");
    return EG_OK;
}

/* The ledger's entries refer to the old program, so they are settled first. */
static eg_status record_again(eg_plan *plan)
{
    if (plan->has_program)
        TRY(ledger_report(plan->ledger));
    return record_program(plan);
}

/* Takes the weights, with a program that suits them and the trainer. */
static eg_status take_weights(eg_plan *plan)
{
    if (!plan->has_program || plan->blas != plan_device(plan)->blas ||
        (plan->trainer && plan->update_structure != update_structure(plan->trainer)))
        TRY(record_again(plan));
    for (bool is_fresh = false;; is_fresh = true) {
        TRY(weights_take(plan));
        if (weights_fit(plan))
            return EG_OK;
        weights_return(plan, false);
        if (is_fresh)
            return FAIL(EG_STALE, "a parameter changed while the plan was recorded again");
        TRY(record_again(plan));
    }
}

static void amend(eg_plan *plan)
{
    struct program *program = &plan->program;
    weights_move(plan);
    draws_amend(plan);
    if (!plan->ledger)
        return;
    for (uint32_t i = plan->first_verdict; i < plan->end_of_verdicts; i++)
        if (program_command(program, i)->verdict.step != plan->ledger->steps)
            program_amend(program, i)->verdict.step = plan->ledger->steps;
    for (uint32_t i = plan->end_of_verdicts; plan->trainer && i < program->replay.count; i++)
        if (update_amend(plan->trainer, program_command(program, i)))
            (void)program_amend(program, i);
}

static void undo_results(const struct ledger_entry *entry)
{
    ((eg_plan *)entry->object)->has_results = false;
}

static eg_status explain_fault(const struct ledger_entry *entry, const int32_t *fault)
{
    const eg_plan *plan = entry->object;
    return fault[FAULT_KIND] == BAD_INDEX ? explain_bad_index(&plan->program.recording, fault)
                                          : update_fault(plan->trainer, fault);
}

static void undo_update(const struct ledger_entry *entry)
{
    const eg_plan *plan = entry->object;
    eg_trainer *trainer = plan->trainer;
    trainer->progress.steps = entry->counts[0];
    trainer->progress.averages = entry->counts[1];
    trainer->has_replayed_norm = entry->counts[2];
    trainer->progress.average_weight = entry->number;
    weights_uncount(plan);
}

static void count_update(eg_plan *plan)
{
    eg_trainer *trainer = plan->trainer;
    const struct progress *progress = &trainer->progress;
    ledger_add(plan->ledger, (struct ledger_entry){undo_update, .object = plan,
                                                   .counts = {progress->steps, progress->averages,
                                                              trainer->has_replayed_norm},
                                                   progress->average_weight});
    update_count_step(trainer);
    trainer->has_replayed_norm = true;
}

/* A step that the device refuses may have begun, so it too has a number in the ledger. */
static eg_status run_with_weights(eg_plan *plan)
{
    const eg_status renewed = program_renew_results(&plan->program);
    plan->has_results &= renewed == EG_OK;
    TRY(renewed);
    if (plan->ledger)
        TRY(ledger_begin_step(plan->ledger));
    TRY(caches_begin(plan));
    amend(plan);
    const eg_status status = program_run(&plan->program);
    plan->has_results = status == EG_OK;
    caches_end(plan, status == EG_OK);
    if (status == EG_OK)
        draws_advance(plan);
    if (status == EG_OK && plan->trainer)
        count_update(plan);
    if (plan->ledger) {
        ledger_add(plan->ledger,
                   (struct ledger_entry){undo_results, explain_fault, .object = plan});
        ledger_end_step(plan->ledger);
    }
    return status;
}

static eg_status run(eg_plan *plan)
{
    TRY(check_ready(plan));
    TRY(take_weights(plan));
    const eg_status status = run_with_weights(plan);
    /* A device that failed may have written some of the weights, so older expressions go stale. */
    weights_return(plan, status == EG_OK || status == EG_DEVICE_FAILED);
    if (status == EG_DEVICE_FAILED)
        weights_uncount(plan);
    return status;
}

/* The trainer's lock guards the ledger too, since another thread may be saving. */
static eg_status with_trainer_locked(eg_plan *plan, eg_status (*action)(eg_plan *plan))
{
    if (plan->trainer)
        trainer_lock(plan->trainer);
    float_mode callers = float_mode_enter();
    const eg_status status = action(plan);
    float_mode_leave(&callers);
    if (plan->trainer)
        trainer_unlock(plan->trainer);
    return status;
}

eg_status eg_plan_run(eg_plan *plan)
{
    if (!plan)
        return FAIL(EG_INVALID_ARGUMENT, "plan_run: plan is NULL");
    const eg_status status = with_trainer_locked(plan, run);
    pool_free_retired(plan_device(plan));
    pool_tidy(plan_device(plan));
    return status == EG_OK ? EG_OK : FAIL_IN(status, "plan_run");
}

static eg_status report(eg_plan *plan)
{
    return ledger_report(plan->ledger);
}

eg_status plan_report(eg_plan *plan)
{
    return plan->ledger ? with_trainer_locked(plan, report) : EG_OK;
}

eg_status eg_plan_wait(eg_plan *plan)
{
    if (!plan)
        return FAIL(EG_INVALID_ARGUMENT, "plan_wait: plan is NULL");
    const eg_status status = plan->ledger ? plan_report(plan) : eg_device_wait(plan_device(plan));
    return status == EG_OK ? EG_OK : FAIL_IN(status, "plan_wait");
}
