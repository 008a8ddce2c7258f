/* Exponentiated gradient, whose new weights depend on whole distributions. A graph computes them
 * ahead of the update's commands, which then store them. */
#include "nn/update.h"
#include "parameter/parameter.h"

#include <equigrad/ops.h>

/* The rule takes the weights' logarithms, so one negative weight would make its whole distribution
 * NaN. */
static eg_status check_positive(eg_expr weights)
{
    double least;
    TRY(eg_read_double(eg_min(weights, EG_ALL_AXES), &least, 1));
    if (!(least >= 0))
        return FAIL(EG_INVALID_ARGUMENT,
                    "it holds %g, but this method needs weights that are not negative", least);
    return EG_OK;
}

static eg_expr scaled(eg_expr x, double factor)
{
    const struct tiny_factor parts = tiny_factor_of(factor);
    x = eg_mul_const(x, parts.first);
    return parts.second == 1 ? x : eg_mul_const(x, parts.second);
}

/* A parameter, or each entry of a table, is one distribution. */
static eg_expr proposal_of(eg_expr weights, eg_expr velocity, bool is_table)
{
    const eg_shape shape = eg_shape_of(weights);
    const eg_shape rows = EG_SHAPE(is_table ? shape.sizes[0] : 1, -1);
    return eg_softmax(eg_reshape(eg_add(eg_log(weights), velocity), rows), 1);
}

/* A sparse gradient is coalesced on the host, and the target takes it in that form, so that its
 * rows and the proposal's agree. */
static eg_status propose(eg_trainer *trainer, struct target *target, double factor)
{
    eg_graph *graph = trainer->update->graph;
    eg_parameter *parameter = target->parameter, *moment = target->state->slots[FIRST_MOMENT];
    const bool is_sparse = target->kind == SPARSE_PART;
    eg_expr entries = {0};
    const eg_expr gradient = is_sparse
                                 ? sparse_gradient(graph, target->gradient, parameter, &entries)
                                 : dense_gradient(graph, target->gradient, parameter);
    TRY(eg_expr_status(gradient));
    const eg_expr weights = is_sparse ? eg_lookup(parameter, entries) : eg_use(graph, parameter);
    TRY(check_positive(weights));
    const eg_expr past = is_sparse ? eg_lookup(moment, entries) : eg_use(graph, moment);
    const eg_expr velocity =
        eg_add(scaled(past, trainer->progress.settings[EG_BETA1]), scaled(gradient, factor));
    const eg_expr results[] = {proposal_of(weights, velocity, parameter->is_table), gradient,
                               entries};
    TRY(eg_eval(results, is_sparse ? 3 : 1));
    target->from[PROPOSAL_ROLE] = node_of(results[0])->value->memory;
    if (!is_sparse)
        return EG_OK;
    const struct lookups lookups = {node_of(gradient)->value, node_of(entries)->value,
                                    (int64_t)eg_count_of(entries)};
    return take_lookups(&graph->stream, target, (struct lookup_list){&lookups, 1, NULL});
}

eg_status propose_weights(eg_trainer *trainer, const struct schedule *schedule, double norm)
{
    const double limit = trainer->progress.settings[EG_CLIP_NORM];
    const double clipping = limit > 0 && norm > limit ? limit / norm : 1;
    for (size_t i = 0; i < trainer->update->targets.count; i++) {
        struct target *target = &trainer->update->targets.items[i];
        if (target->kind == FROZEN_PART || (target->kind == SPARSE_PART && !target->has_gradient))
            continue;
        const eg_status status = propose(trainer, target, -schedule->rate * clipping);
        if (status != EG_OK)
            return FAIL_IN(status, "\"%.200s\"", full_name_in(trainer->model, target->parameter));
    }
    return EG_OK;
}
