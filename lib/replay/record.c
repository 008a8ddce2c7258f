/* A step is recorded by ordinary passes on a stream that keeps their commands. So it has the
 * fusion, the batching and the bits of the plain step. */
#include "replay/record.h"

#include "device/packed.h"
#include "graph/values.h"
#include "lower/index_check.h"
#include "lower/move.h"
#include "nn/recorded_update.h"
#include "parameter/gradients.h"
#include "replay/caches.h"
#include "replay/draws.h"
#include "replay/weights.h"
#include "run/evaluate.h"

#include <stdlib.h>

/* A narrow leaf, whose buffer a pass may replace with a widened copy. */
struct saved_leaf {
    node_id node;
    struct buffer *value;
};

struct recorder {
    eg_plan *plan;
    eg_graph *graph;
    bool is_trial; /* it only looks for what must be refused */
    eg_gradients *set;
    ARRAY(struct saved_leaf) leaves;
    ARRAY(eg_expr) exprs;
    ARRAY(void *) kept; /* each output's temporary */
};

static eg_status check_modes(const eg_graph *graph)
{
    if (graph->watches_nan || graph->stream.is_guarded)
        return FAIL(EG_UNAVAILABLE, "a debug mode (EQUIGRAD_CHECK or eg_graph_watch) looks at each "
                                    "value on the host, so it cannot be replayed");
    return EG_OK;
}

/* Points the graph at its parameters' current versions. */
static void refresh_parameters(eg_graph *graph, size_t *bytes)
{
    *bytes = 0;
    for (size_t i = 0; i < graph->parameter_uses.count; i++) {
        struct parameter_use *use = &graph->parameter_uses.items[i];
        use->version = use->parameter->version;
        use->type = use->parameter->type;
        *bytes += eg_shape_count(use->parameter->shape) * sizeof(float);
    }
}

static bool is_trained(const eg_plan *plan, const struct node *node)
{
    for (size_t i = 0; node->op->flags & HAS_PARAMETER && i < plan->weights.written; i++)
        if (plan->weights.parameters.items[i] ==
            plan->graph->parameter_uses.items[node->index].parameter)
            return true;
    return false;
}

static eg_status check_integer_weights(const eg_plan *plan)
{
    const eg_graph *graph = plan->graph;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = &graph->nodes.items[i];
        if (!(node->op->flags & NEEDS_INTEGERS))
            continue;
        const struct node *weights = node_argument(graph, node, 1);
        const eg_type type = declared_type(graph, weights);
        if ((type != EG_Q8 && type != EG_Q4) || is_trained(plan, weights))
            return FAIL(EG_UNAVAILABLE,
                        "%s: its weights are trained or are no longer integers, so it cannot be "
                        "replayed",
                        node->op->name);
    }
    return EG_OK;
}

static bool is_constant(const struct node *node)
{
    return node_is_leaf(node) && !(node->op->flags & HAS_PARAMETER);
}

static eg_status save_leaves(struct recorder *recorder)
{
    const eg_graph *graph = recorder->graph;
    for (node_id id = 0; id < graph->nodes.count; id++) {
        const struct node *node = &graph->nodes.items[id];
        if (!is_constant(node) || !node->is_view)
            continue;
        TRY(ARRAY_APPEND(&recorder->leaves, (struct saved_leaf){id, node->value}));
        buffer_share(node->value);
    }
    return EG_OK;
}

/* Leaves the graph as if it had had no pass. A leaf had its slot for strides before, so giving it
 * one again cannot fail. */
static void forget_passes(struct recorder *recorder)
{
    eg_graph *graph = recorder->graph;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct node *node = &graph->nodes.items[i];
        node->pending_uses = node->computations = 0;
        if (is_constant(node))
            continue;
        node_release(graph, node);
        node->kept = node->keep_after_pass = false;
    }
    for (size_t i = 0; i < recorder->leaves.count; i++) {
        struct node *node = &graph->nodes.items[recorder->leaves.items[i].node];
        node_release(graph, node);
        (void)node_set_value(graph, node, recorder->leaves.items[i].value);
    }
    stream_end(&graph->stream);
    caches_forget_recording(recorder->plan);
}

/* Replaces a hold on real memory, which an update or the next input may write over, with a copy. */
static eg_status detach(struct stream *stream, struct buffer **held, int64_t count)
{
    if (!*held || is_temporary((*held)->memory))
        return EG_OK;
    const struct view view = {*held, NULL, stream->device->traits.type, false};
    struct buffer *copy;
    TRY(buffer_acquire(stream, count, &copy));
    if (count > 0)
        TRY(lower_copy(stream, &view, copy->memory, count));
    pool_release(stream->device, *held);
    *held = copy;
    return EG_OK;
}

/* A user's gradient rule may give a parameter itself as a gradient. */
static eg_status detach_gradients(struct recorder *recorder)
{
    const eg_graph *graph = recorder->graph;
    for (size_t i = 0; i < graph->parameter_uses.count; i++) {
        eg_parameter *parameter = graph->parameter_uses.items[i].parameter;
        struct gradient *gradient = gradients_entry(recorder->set, parameter);
        if (!gradient)
            return EG_OUT_OF_MEMORY;
        const int64_t count = shape_count(&parameter->shape);
        TRY(detach(&recorder->graph->stream, &gradient->dense.value, count));
        for (size_t j = 0; j < gradient->lookups.count; j++)
            TRY(detach(&recorder->graph->stream, &gradient->lookups.items[j].rows,
                       count / parameter->shape.sizes[0] * gradient->lookups.items[j].count));
    }
    return EG_OK;
}

/* A user's rule runs now and not in the runs, so it must build on the graph alone. */
static eg_status record_backward(struct recorder *recorder)
{
    const eg_plan *plan = recorder->plan;
    const uint64_t lockings = plan->trainer->lockings;
    const eg_status status = eg_backward_into(expr_at(plan->graph, plan->loss), recorder->set);
    if (plan->trainer->lockings != lockings)
        plan->graph->rule_misdeed = "uses the trainer";
    if (!draws_are_as_measured(plan))
        plan->graph->rule_misdeed = "draws random numbers";
    return status == EG_OK ? detach_gradients(recorder) : status;
}

static eg_status record_outputs(struct recorder *recorder)
{
    eg_plan *plan = recorder->plan;
    eg_graph *graph = recorder->graph;
    const size_t count = plan->outputs.count;
    TRY(ARRAY_RESERVE(&recorder->exprs, count));
    TRY(ARRAY_RESERVE(&recorder->kept, count));
    for (size_t i = 0; i < count; i++) {
        recorder->exprs.items[i] = expr_at(graph, plan->outputs.items[i].stored);
        node_of(recorder->exprs.items[i])->keep_after_pass = true;
    }
    const eg_status backward = plan->trainer ? record_backward(recorder) : EG_OK;
    if (graph->rule_misdeed)
        return FAIL(EG_UNAVAILABLE, "a gradient rule %s, so it cannot be replayed",
                    graph->rule_misdeed);
    TRY(backward);
    TRY(evaluate_and_keep(recorder->exprs.items, count));
    for (size_t i = 0; i < count; i++) {
        const struct node *node = node_of(recorder->exprs.items[i]);
        struct buffer *held = buffer_share(node->value);
        const eg_status status = detach(&graph->stream, &held, node_count(graph, node));
        recorder->kept.items[i] = held->memory;
        pool_release(plan_device(plan), held);
        TRY(status);
    }
    return EG_OK;
}

static eg_status record_verdict(eg_plan *plan)
{
    const struct recording *recording = &plan->program.recording;
    if (!plan->trainer && recording->checks.count == 0)
        return EG_OK;
    if (!plan->ledger)
        TRY(ledger_new(plan_device(plan), &plan->ledger));
    TRY(ledger_reserve(plan->ledger, 2 + plan->draws.generators.count + plan->caches.caches.count));
    plan->first_verdict = (uint32_t)recording->commands.count;
    TRY(lower_verdict(&plan->graph->stream, plan->ledger->fault->memory));
    plan->end_of_verdicts = (uint32_t)recording->commands.count;
    return EG_OK;
}

static eg_status record_update(const struct recorder *recorder)
{
    eg_plan *plan = recorder->plan;
    eg_trainer *trainer = plan->trainer;
    const uint64_t slot_changes = trainer->slot_changes;
    TRY(update_prepare(trainer, recorder->set));
    if (trainer->slot_changes != slot_changes)
        return EG_STALE; /* with no message, since the next try follows and finds the slots */
    plan->update_structure = update_structure(trainer);
    return update_submit_in_place(trainer, recorder->set, &plan->graph->stream,
                                  plan->ledger->fault->memory, trainer->replayed_norm->memory);
}

/* Taking the weights gives each that the update writes a buffer of its own, so that the commands
 * tell them apart. */
static eg_status bind_weights(eg_plan *plan)
{
    TRY(weights_take(plan));
    const eg_status status = weights_bind(plan);
    weights_return(plan, false);
    return status;
}

/* A constant never moves. Binding it shows where a parameter has the same memory. */
static eg_status bind_constants(eg_plan *plan)
{
    for (size_t i = 0; i < plan->graph->nodes.count; i++) {
        const struct node *node = &plan->graph->nodes.items[i];
        if (is_constant(node) && node->value && node_count(plan->graph, node) > 0)
            TRY(program_bind(&plan->program, node->value));
    }
    return EG_OK;
}

static eg_status record_commands(struct recorder *recorder)
{
    eg_plan *plan = recorder->plan;
    size_t model_bytes;
    TRY(weights_list(plan));
    refresh_parameters(plan->graph, &model_bytes);
    TRY(check_integer_weights(plan));
    if (recorder->is_trial)
        return record_outputs(recorder);

    TRY(bind_weights(plan));
    TRY(bind_constants(plan));
    refresh_parameters(plan->graph, &model_bytes); /* since some may have been widened */
    plan->program.recording.packing_budget = plan->trainer ? 0 : packing_budget(model_bytes);
    TRY(record_outputs(recorder));
    TRY(caches_bind(plan));
    TRY(record_verdict(plan));
    if (plan->trainer) {
        gradients_lock(recorder->set);
        const eg_status status = record_update(recorder);
        gradients_unlock(recorder->set);
        TRY(status);
    }
    return weights_are_bound(plan) ? EG_OK : FAIL(EG_STALE, "a parameter changed meanwhile");
}

static eg_status finish_program(const struct recorder *recorder)
{
    eg_plan *plan = recorder->plan;
    TRY(draws_find(plan));
    for (size_t i = 0; i < plan->outputs.count; i++)
        TRY(program_keep(&plan->program, recorder->kept.items[i], &plan->outputs.items[i].result));
    TRY(program_link(&plan->program));
    TRY(caches_find_uses(plan));
    return program_prepare(&plan->program);
}

static eg_status record_once(eg_plan *plan, bool is_trial)
{
    struct recorder recorder = {plan, plan->graph, .is_trial = is_trial};
    struct stream *stream = &plan->graph->stream;
    TRY(check_modes(plan->graph));
    if (plan->trainer)
        TRY(eg_gradients_new(stream->device, &recorder.set));
    plan->blas = stream->device->blas;
    stream_end(stream);
    stream->recording = &plan->program.recording;
    eg_status status = save_leaves(&recorder);
    if (status == EG_OK)
        status = record_commands(&recorder);
    eg_gradients_free(recorder.set);
    forget_passes(&recorder);
    stream->recording = NULL;
    if (status == EG_OK)
        status = is_trial ? draws_find(plan) : finish_program(&recorder);
    free(recorder.leaves.items);
    free(recorder.exprs.items);
    free(recorder.kept.items);
    return status;
}

/* A first try goes stale if it gives the trainer new slots, and any may if another thread writes a
 * parameter. */
eg_status record_program(eg_plan *plan)
{
    enum { MOST_TRIES = 8 };
    eg_status status = EG_STALE;
    for (int tries = 0; status == EG_STALE && tries < MOST_TRIES; tries++) {
        program_clear(&plan->program);
        status = record_once(plan, false);
    }
    plan->has_results = false;
    plan->has_program = status == EG_OK;
    if (status != EG_OK)
        program_clear(&plan->program);
    return status;
}

eg_status try_recording(eg_plan *plan)
{
    TRY(update_check_method(plan->trainer));
    const eg_status status = record_once(plan, true);
    program_clear(&plan->program);
    return status;
}
