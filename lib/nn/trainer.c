/* Creating, restarting and freeing a trainer, and swapping its moving average in and out. */
#include "base/float_mode.h"
#include "base/lock.h"
#include "device/transfer.h"
#include "nn/methods.h"
#include "nn/recorded_update.h"
#include "nn/update.h"

#include <math.h>
#include <stdlib.h>

const char *method_name(eg_method method)
{
    return methods[method].name;
}

const char *slot_name(enum slot slot)
{
    static const char *const names[SLOT_COUNT] = {"moment1",           "moment2",    "moment3",
                                                  "remainder1",        "remainder2", "average",
                                                  "average_remainder", "owed_decay"};
    return names[slot];
}

eg_status eg_trainer_new(eg_model *model, eg_method method, eg_trainer **trainer)
{
    if (trainer)
        *trainer = NULL;
    if (!model || !trainer)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_new: %s is NULL", model ? "trainer" : "model");
    if ((unsigned)method >= METHOD_COUNT)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_new: method %d is not an eg_method", (int)method);
    eg_trainer *fresh = allocate_zeroed(1, sizeof *fresh);
    eg_status status =
        fresh ? update_new(eg_model_device(model), &fresh->update) : EG_OUT_OF_MEMORY;
    if (status != EG_OK) {
        free(fresh);
        return FAIL_IN(status, "trainer_new");
    }
    fresh->model = model_retain(model);
    fresh->method = method;
    for (int setting = 0; setting < SETTING_COUNT; setting++)
        fresh->progress.settings[setting] = default_setting(method, (eg_setting)setting);
    *trainer = fresh;
    return EG_OK;
}

static void drop_slots(eg_trainer *trainer, enum slot end)
{
    trainer->slot_changes++;
    for (size_t i = 0; i < trainer->states.count; i++) {
        for (enum slot slot = 0; slot < end; slot++) {
            eg_parameter_free(trainer->states.items[i].slots[slot]);
            trainer->states.items[i].slots[slot] = NULL;
        }
    }
}

void eg_trainer_free(eg_trainer *trainer)
{
    if (!trainer || trainer->plans-- > 0)
        return;
    ledger_release(trainer->ledger);
    pool_release(eg_model_device(trainer->model), trainer->replayed_norm);
    drop_slots(trainer, SLOT_COUNT);
    for (size_t i = 0; i < trainer->states.count; i++)
        pool_release(eg_model_device(trainer->model), trainer->states.items[i].saved_weights);
    update_free(trainer->update);
    model_release(trainer->model);
    for (size_t i = 0; i < trainer->notes.count; i++)
        free(trainer->notes.items[i].value);
    free(trainer->notes.items);
    free(trainer->states.items);
    free(trainer);
}

eg_model *eg_trainer_model(const eg_trainer *trainer)
{
    return trainer ? trainer->model : NULL;
}

eg_method eg_trainer_method(const eg_trainer *trainer)
{
    return trainer ? trainer->method : EG_SGD;
}

/* Replayed steps count only once they are known to have succeeded. */
uint64_t eg_trainer_steps(const eg_trainer *trainer)
{
    if (!trainer || !trainer->ledger)
        return trainer ? trainer->progress.steps : 0;
    eg_trainer *settled = (eg_trainer *)trainer;
    trainer_lock(settled);
    (void)ledger_settle(settled->ledger);
    const uint64_t steps = settled->progress.steps;
    trainer_unlock(settled);
    return steps;
}

eg_status trainer_settle(eg_trainer *trainer)
{
    double words[RECORDED_NORM_WORDS];
    TRY(ledger_settle(trainer->ledger));
    if (!trainer->has_replayed_norm)
        return EG_OK;
    TRY(transfer_out(eg_model_device(trainer->model), trainer->replayed_norm, words, EG_FLOAT64,
                     NORM_WORDS));
    const float_mode callers = float_mode_enter();
    update_set_norm(trainer, words);
    float_mode_leave(&callers);
    trainer->has_replayed_norm = false;
    return EG_OK;
}

double eg_trainer_norm(const eg_trainer *trainer)
{
    if (!trainer || !trainer->ledger)
        return trainer ? trainer->norm : NAN;
    eg_trainer *settled = (eg_trainer *)trainer;
    trainer_lock(settled);
    const double norm = trainer_settle(settled) == EG_OK ? settled->norm : NAN;
    trainer_unlock(settled);
    return norm;
}

eg_status eg_trainer_restart(eg_trainer *trainer)
{
    if (!trainer)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_restart: trainer is NULL");
    trainer_lock(trainer);
    const eg_status status = ledger_settle(trainer->ledger);
    if (status == EG_OK) {
        drop_slots(trainer, AVERAGE);
        trainer->progress.steps = 0;
    }
    trainer_unlock(trainer);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "trainer_restart");
}

eg_status eg_trainer_set_piecewise(eg_trainer *trainer, bool is_piecewise)
{
    if (!trainer)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_set_piecewise: trainer is NULL");
    trainer->is_piecewise = is_piecewise;
    return EG_OK;
}

static void swap_average(eg_trainer *trainer, bool in_use)
{
    struct parameter_state *states = trainer->states.items;
    eg_parameter **parameters = trainer->model->parameters.items;
    for (size_t i = 0; in_use && i < trainer->states.count; i++)
        if (states[i].slots[AVERAGE])
            states[i].saved_weights = parameter_hold(parameters[i]);
    shared_lock();
    for (size_t i = 0; i < trainer->states.count; i++) {
        if (!states[i].saved_weights || !states[i].slots[AVERAGE])
            continue;
        parameter_replace_locked(parameters[i], in_use
                                                    ? buffer_share(states[i].slots[AVERAGE]->value)
                                                    : states[i].saved_weights);
        if (!in_use)
            states[i].saved_weights = NULL;
    }
    shared_unlock();
}

static eg_status use_average(eg_trainer *trainer, bool in_use)
{
    TRY(ledger_settle(trainer->ledger));
    if (in_use && trainer->progress.averages == 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "no average has been taken; set EG_AVERAGE_PERIOD, then update");
    if (in_use != trainer->uses_average)
        swap_average(trainer, in_use);
    trainer->uses_average = in_use;
    return EG_OK;
}

eg_status eg_trainer_use_average(eg_trainer *trainer, bool in_use)
{
    if (!trainer)
        return FAIL(EG_INVALID_ARGUMENT, "trainer_use_average: trainer is NULL");
    trainer_lock(trainer);
    const eg_status status = use_average(trainer, in_use);
    trainer_unlock(trainer);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "trainer_use_average");
}

bool eg_trainer_uses_average(const eg_trainer *trainer)
{
    return trainer && trainer->uses_average;
}
