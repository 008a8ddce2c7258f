/* An unrecorded update. The host waits once, for the norm, and so knows of a gradient that is not
 * finite before anything changes. */
#include "nn/update.h"

#include "base/float_mode.h"
#include "device/transfer.h"
#include "graph/graph.h"
#include "nn/recorded_update.h"

#include <stdlib.h>

eg_status update_new(eg_device *device, struct update **update)
{
    if (!(*update = allocate_zeroed(1, sizeof **update)))
        return EG_OUT_OF_MEMORY;
    eg_status status = eg_graph_new(device, &(*update)->graph);
    if (status != EG_OK) {
        free(*update);
        return status;
    }
    /* An update reports NaNs itself, by the parameter's name, and has no like examples to batch. */
    (*update)->graph->watches_nan = false;
    (*update)->graph->autobatch = EG_AUTOBATCH_OFF;
    return EG_OK;
}

void update_free(struct update *update)
{
    eg_graph_free(update->graph);
    free(update->targets.items);
    free(update->changes.items);

    free(update);
}

static eg_status read_norm(const eg_trainer *trainer, const struct buffer *buffer, double *norm)
{
    eg_device *device = eg_model_device(trainer->model);
    double words[NORM_WORDS];
    /* A download that converts would allocate. */
    float floats[NORM_WORDS];
    const bool is_wide = device->traits.type == EG_FLOAT64;
    TRY(transfer_out(device, buffer, is_wide ? (void *)words : floats, device->traits.type,
                     NORM_WORDS));
    for (int i = 0; !is_wide && i < NORM_WORDS; i++)
        words[i] = floats[i];
    if (words[NORM_KIND] != NO_FAULT)
        return update_fault(trainer,
                            (int32_t[FAULT_WORDS]){[FAULT_KIND] = (int32_t)words[NORM_KIND],
                                                   [FAULT_CULPRIT] = (int32_t)words[NORM_CULPRIT]});
    *norm = norm_of(words);
    return EG_OK;
}

static eg_status run_update(eg_trainer *trainer, eg_gradients *set, const struct buffer *words)
{
    struct stream *stream = &trainer->update->graph->stream;
    const struct schedule schedule = next_schedule(trainer);
    double norm = 0;
    TRY(list_targets(trainer, set));
    TRY(take_gradients(trainer->update, stream));
    TRY(submit_norm(trainer, stream, NULL, words->memory));
    TRY(read_norm(trainer, words, &norm));
    TRY(make_slots(trainer, &schedule));
    if (schedule.rule.kind == PROPOSED_RULE)
        TRY(propose_weights(trainer, &schedule, norm));
    TRY(change_targets(trainer, &(struct update_context){stream, &schedule, NULL, words->memory}));

    for (size_t i = 0; i < trainer->states.count; i++)
        gradient_reset(set, trainer->model->parameters.items[i]);
    trainer->norm = norm;
    trainer->has_replayed_norm = false;
    update_count_step(trainer);
    return EG_OK;
}

static eg_status locked_update(eg_trainer *trainer, eg_gradients *set)
{
    eg_graph *graph = trainer->update->graph;
    struct buffer *words = NULL;
    trainer_lock(trainer);
    gradients_lock(set);
    float_mode callers = float_mode_enter();
    eg_status status = ledger_report(trainer->ledger);
    if (status == EG_OK)
        status = buffer_acquire(&graph->stream, NORM_WORDS, &words);
    if (status == EG_OK)
        status = run_update(trainer, set, words);
    float_mode_leave(&callers);
    buffer_release(&graph->stream, words);
    end_targets(trainer->update, &graph->stream);
    eg_graph_clear(graph);
    gradients_unlock(set);
    trainer_unlock(trainer);
    return status;
}

static eg_status checked_update(const char *call, eg_trainer *trainer, eg_gradients *set)
{
    if (!trainer || !set)
        return FAIL(EG_INVALID_ARGUMENT, "%s: %s is NULL", call, trainer ? "set" : "trainer");
    eg_status status = update_check(trainer, set);
    if (status == EG_OK)
        status = locked_update(trainer, set);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

eg_status eg_trainer_update(eg_trainer *trainer)
{
    return checked_update("trainer_update", trainer,
                          trainer ? eg_default_gradients(eg_model_device(trainer->model)) : NULL);
}

eg_status eg_trainer_update_from(eg_trainer *trainer, eg_gradients *set)
{
    return checked_update("trainer_update_from", trainer, set);
}
