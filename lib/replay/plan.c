/* Making a plan, giving it inputs, and choosing what it computes. */
#include "replay/plan.h"

#include "autodiff/differentiate.h"
#include "base/float_mode.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "nn/recorded_update.h"
#include "ops/integer_nodes.h"
#include "replay/caches.h"
#include "replay/draws.h"
#include "replay/record.h"
#include "replay/weights.h"

#include <stdlib.h>

eg_status eg_plan_new(eg_device *device, eg_plan **plan)
{
    if (plan)
        *plan = NULL;
    if (!device || !plan)
        return FAIL(EG_INVALID_ARGUMENT, "plan_new: %s is NULL", device ? "plan" : "device");
    eg_plan *fresh = allocate_zeroed(1, sizeof *fresh);
    const eg_status status = fresh ? eg_graph_new(device, &fresh->graph) : EG_OUT_OF_MEMORY;
    if (status != EG_OK) {
        free(fresh);
        return FAIL_IN(status, "plan_new");
    }
    fresh->graph->is_planned = true;
    fresh->program.device = device;
    *plan = fresh;
    return EG_OK;
}

static void leave_trainer(eg_plan *plan)
{
    weights_clear(&plan->weights);
    ledger_release(plan->ledger);
    eg_trainer_free(plan->trainer);
    plan->ledger = NULL;
    plan->trainer = NULL;
}

void eg_plan_free(eg_plan *plan)
{
    if (!plan)
        return;
    if (plan->trainer)
        trainer_lock(plan->trainer);
    ledger_close_steps(plan->ledger);
    if (plan->trainer)
        trainer_unlock(plan->trainer);
    program_clear(&plan->program);
    leave_trainer(plan);
    caches_free(plan);
    draws_free(&plan->draws);
    plan->graph->is_planned = false;
    eg_graph_free(plan->graph);
    free(plan->inputs.items);
    free(plan->outputs.items);
    free(plan);
}

eg_graph *eg_plan_graph(eg_plan *plan)
{
    return plan ? plan->graph : NULL;
}

static eg_status check_unrecorded(const eg_plan *plan)
{
    if (!plan)
        return FAIL(EG_INVALID_ARGUMENT, "plan is NULL");
    if (plan->is_recorded)
        return FAIL(EG_INVALID_ARGUMENT, "the plan has been recorded");
    if (plan->graph->running_rules)
        return FAIL(EG_INVALID_ARGUMENT, "it cannot be called from a gradient rule");
    return EG_OK;
}

/* An input starts as zeros, since a check may copy the graph's values. */
static eg_status new_input_buffer(eg_plan *plan, const eg_shape *shape, struct buffer **value)
{
    TRY(shape_check(shape));
    TRY(ARRAY_MAKE_ROOM(&plan->inputs));
    TRY(transfer_in(&plan->graph->stream, NULL, EG_FLOAT32, shape_count(shape), value));
    (*value)->shared = (*value)->is_rewritten = true;
    return EG_OK;
}

/* Indices may be anything, so every op that takes them adds a check. */
static eg_expr add_input(eg_plan *plan, const struct op *op, const eg_shape *shape, eg_type type)
{
    REQUIRE(op->name, check_unrecorded(plan));
    REQUIRE(op->name, check_element_type(type));
    REQUIRE(op->name, shape_check_given(shape));
    const eg_shape as_stored =
        is_packed(type) ? EG_SHAPE(packed_words(type, shape_count(shape))) : *shape;
    struct buffer *value;
    REQUIRE(op->name, new_input_buffer(plan, &as_stored, &value));
    const struct node node = {.op = op};
    const eg_expr stored = graph_set_value(
        plan->graph,
        is_integer(type) ? graph_add_indices(plan->graph, &as_stored, ANY_INDEX, &node)
                         : graph_add(plan->graph, shape, &node),
        value);
    const eg_expr input = is_packed(type) ? unpack_words(stored, type, shape, NULL) : stored;
    if (expr_is_live(input)) {
        const bool is_empty = shape_count(shape) == 0;
        plan->inputs.items[plan->inputs.count++] =
            (struct plan_input){input.node_, stored.node_, is_empty};
        plan->unset_inputs += !is_empty;
    }
    return tagged(input);
}

eg_expr eg_plan_input(eg_plan *plan, eg_shape shape)
{
    static const struct op op = {.name = "plan_input"};
    return add_input(plan, &op, &shape, EG_FLOAT32);
}

eg_expr eg_plan_input_indices(eg_plan *plan, eg_shape shape)
{
    static const struct op op = {.name = "plan_input_indices"};
    return add_input(plan, &op, &shape, EG_INT32);
}

eg_expr eg_plan_input_typed(eg_plan *plan, eg_shape shape, eg_type type)
{
    static const struct op op = {.name = "plan_input_typed"};
    return add_input(plan, &op, &shape, type);
}

static eg_status add_outputs(eg_plan *plan, const eg_expr *outputs, size_t n, const char *call)
{
    if (n == 0)
        return EG_OK;
    TRY(tensors_check(outputs, n, call));
    if (outputs->graph_ != plan->graph)
        return FAIL(EG_INVALID_ARGUMENT, "%s: the step was not built in the plan's graph", call);
    for (size_t i = 0; i < n; i++) {
        const eg_expr x = outputs[i],
                      stored = is_packed(integer_type_of(x)) ? packed_words_of(x) : x;
        eg_status status = eg_expr_status(stored);
        if (status == EG_OK)
            status =
                ARRAY_APPEND(&plan->outputs, (struct plan_output){.node = x.node_, stored.node_});
        if (status != EG_OK)
            return FAIL_IN(status, "%s", call);
    }
    return EG_OK;
}

static eg_status record(eg_plan *plan)
{
    qsort(plan->outputs.items, plan->outputs.count, sizeof *plan->outputs.items, compare_nodes);
    draws_measure(plan);
    float_mode callers = float_mode_enter();
    const eg_status status = plan->trainer ? try_recording(plan) : record_program(plan);
    float_mode_leave(&callers);
    plan->is_recorded = status == EG_OK;
    return status;
}

static eg_status begin_recording(eg_plan *plan, const eg_expr *outputs, size_t n, const char *call)
{
    const eg_status status = check_unrecorded(plan);
    if (status != EG_OK)
        return FAIL_IN(status, "%s", call);
    leave_trainer(plan);
    plan->outputs.count = 0;
    return add_outputs(plan, outputs, n, call);
}

eg_status eg_plan_record(eg_plan *plan, const eg_expr *outputs, size_t n)
{
    static const char call[] = "plan_record";
    TRY(begin_recording(plan, outputs, n, call));
    const eg_status status =
        n > 0 ? record(plan) : FAIL(EG_INVALID_ARGUMENT, "a plan needs at least one output");
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

static eg_status record_training(eg_plan *plan, eg_trainer *trainer)
{
    eg_device *device = eg_model_device(trainer->model);
    if (device != plan_device(plan))
        return FAIL(EG_INVALID_ARGUMENT,
                    "the model lives on one device (%s), and the plan on another (%s)",
                    device->name, plan_device(plan)->name);
    if (plan->caches.caches.count > 0)
        return FAIL(EG_UNAVAILABLE, "attend_cached: the size of its gradient grows with the cache, "
                                    "so a training step with a cache cannot be replayed");
    struct ledger *ledger = trainer->ledger;
    if (!ledger)
        TRY(ledger_new(device, &ledger));
    trainer->ledger = ledger;
    if (!trainer->replayed_norm)
        TRY(pool_take_weights(device, RECORDED_NORM_WORDS, false, &trainer->replayed_norm));
    TRY(ledger_settle(trainer->ledger));
    plan->ledger = ledger_retain(trainer->ledger);
    plan->trainer = trainer;
    trainer->plans++;
    return record(plan);
}

eg_status eg_plan_record_training(eg_plan *plan, eg_trainer *trainer, eg_expr loss,
                                  const eg_expr *outputs, size_t n)
{
    static const char call[] = "plan_record_training";
    TRY(begin_recording(plan, outputs, n, call));
    if (!trainer)
        return FAIL(EG_INVALID_ARGUMENT, "%s: trainer is NULL", call);
    TRY(loss_check(loss, call));
    TRY(add_outputs(plan, &loss, 1, call));
    plan->loss = loss.node_;
    trainer_lock(trainer);
    const eg_status status = record_training(plan, trainer);
    trainer_unlock(trainer);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}
