/* Finite differences on a graph. A measurement appends copies of the nodes that depend on the
 * variable, computes them, and drops them again. */
#include "check/finite_diff.h"

#include "autodiff/differentiate.h"
#include "check/dependence.h"
#include "check/replica.h"
#include "ops/gradient_helpers.h"
#include "ops/product.h"

#include <equigrad/check.h>

#include <float.h>
#include <math.h>

/* The fixed cost of computing a node, in elements. */
enum { NODE_WORK = 16 };

/* The points at which the function is evaluated. At TRACE the marked elements are NaN, which
 * spreads to every element that depends on them. */
enum side { ABOVE, BELOW, HALF_ABOVE, HALF_BELOW, TRACE, SIDES };

struct copies {
    node_id at[SIDES]; /* the node itself if it is not perturbed */
    node_id adjoint;   /* the node's gradient by the built-in rules, or NO_NODE */
};

static struct copies unperturbed(node_id id, node_id adjoint)
{
    return (struct copies){{id, id, id, id, id}, adjoint};
}

static eg_status find_subgraph(struct finite_diff *diff, const term_list *terms,
                               const node_list *variables)
{
    struct walk walk;
    TRY(walk_begin(&walk, diff->replica));
    for (size_t i = 0; i < terms->count; i++)
        walk_mark_root(&walk, terms->items[i].node);
    for (size_t i = 0; i < variables->count; i++)
        walk_mark_root(&walk, variables->items[i]);
    return walk_to_boundary(&walk, variables, &diff->subgraph);
}

/* Points `*arguments` at writable storage for a copied node's arguments. */
static eg_status renew_arguments(eg_graph *graph, struct node *node, node_id **arguments)
{
    *arguments = node->arguments;
    return node->op->arity == VARIADIC ? graph_add_list(graph, node->arguments[1], node, arguments)
                                       : EG_OK;
}

/* Copies a node of the replica into the subgraph, and shares its value. */
static eg_expr import_node(struct finite_diff *diff, node_id id, bool as_input)
{
    struct node *original = &diff->replica->nodes.items[id];
    struct node node =
        as_input ? (struct node){.op = &input_op, .holds_indices = original->holds_indices}
                 : node_definition(original);
    node_id *arguments;
    eg_status status = renew_arguments(diff->graph, &node, &arguments);
    if (status != EG_OK)
        return error_expr(status);
    for (int which = 0; which < node_arity(&node); which++)
        arguments[which] =
            position_in(&diff->subgraph, argument_id(diff->replica, original, which));
    eg_expr imported = graph_add(diff->graph, node_shape(diff->replica, original), &node);
    if (expr_is_live(imported)) {
        node_of(imported)->value = buffer_share(original->value);
        node_of(imported)->kept = true;
    }
    return imported;
}

/* Computes each node's adjoint, for the noise estimate: a rounding error in an element changes
 * the function by that error times the element's adjoint. */
static eg_status find_adjoints(struct finite_diff *diff, eg_expr function)
{
    struct origin origin = {function.node_, ONES};
    TRY(eg_expr_status(function));
    TRY(differentiate_all(diff->graph, origin));
    TRY(ARRAY_RESERVE(&diff->copies, diff->subgraph.count));
    diff->perturbed.count = 0;
    for (node_id id = 0; id < diff->subgraph.count; id++) {
        node_id adjoint = gradient_node(&diff->graph->nodes.items[id], origin);
        diff->copies.items[id] = unperturbed(id, adjoint);
        if (adjoint != NO_NODE)
            TRY(ARRAY_APPEND(&diff->perturbed, adjoint));
    }
    TRY(replica_evaluate(diff->graph, diff->perturbed.items, diff->perturbed.count));
    diff->perturbed.count = 0;
    diff->base_nodes = diff->graph->nodes.count;
    return EG_OK;
}

eg_status finite_diff_define(struct finite_diff *diff, const term_list *terms,
                             const node_list *variables)
{
    if (!diff->graph) {
        TRY(eg_graph_new(diff->replica->stream.device, &diff->graph));
        TRY(eg_graph_watch(diff->graph, 0));
    }
    eg_graph_clear(diff->graph);
    TRY(ARRAY_COPY(&diff->graph->attributes, &diff->replica->attributes));
    TRY(find_subgraph(diff, terms, variables));
    for (size_t i = 0; i < diff->subgraph.count; i++)
        TRY(eg_expr_status(import_node(diff, diff->subgraph.items[i],
                                       is_boundary(variables, diff->subgraph.items[i]))));

    eg_expr function = eg_input(diff->graph, EG_SCALAR, &(float){0});
    diff->terms.count = 0;
    for (size_t i = 0; i < terms->count; i++) {
        eg_expr node = expr_at(diff->graph, position_in(&diff->subgraph, terms->items[i].node));
        eg_expr weights = import_node(diff, terms->items[i].weights, true);
        function = eg_add(function, eg_sum(eg_mul(node, weights), EG_ALL_AXES));
        TRY(ARRAY_APPEND(&diff->terms, (struct term){node.node_, weights.node_}));
    }
    return find_adjoints(diff, function);
}

static bool is_perturbed(const struct finite_diff *diff, node_id id)
{
    return diff->copies.items[id].at[ABOVE] != id;
}

eg_status finite_diff_select(struct finite_diff *diff, node_id variable, bool has_real_jumps)
{
    struct copies *copies = diff->copies.items;
    TRY(finite_diff_trace(diff, NULL));
    for (size_t i = 0; i < diff->perturbed.count; i++) {
        node_id id = diff->perturbed.items[i];
        copies[id] = unperturbed(id, copies[id].adjoint);
    }
    diff->perturbed.count = diff->work = 0;
    diff->has_real_jumps = has_real_jumps;

    node_id first = position_in(&diff->subgraph, variable);
    for (node_id id = first; id < diff->subgraph.count; id++) {
        const struct node *node = &diff->graph->nodes.items[id];
        bool depends = id == first;
        for (int which = 0; which < node_arity(node); which++)
            if (passes_gradient(node, which) || (has_real_jumps && is_step_function(node)))
                depends |= is_perturbed(diff, argument_id(diff->graph, node, which));
        if (depends) {
            TRY(ARRAY_APPEND(&diff->perturbed, id));
            copies[id].at[ABOVE] = NO_NODE;
            diff->work += count_at(diff->graph, id) + NODE_WORK;
        }
    }
    return EG_OK;
}

static eg_expr unrounded_product(eg_graph *graph, node_id like, struct node integer_product)
{
    integer_product.op = &product_op;
    return graph_add_like(expr_at(graph, like), &integer_product);
}

/* Adds a copy of a node that reads its arguments' copies on `side`. A step function that passes
 * a gradient becomes its unperturbed value plus its argument's change, or for an integer product
 * that of the plain one. */
static eg_expr perturbed_node(struct finite_diff *diff, node_id id, enum side side)
{
    eg_graph *graph = diff->graph;
    struct node node = node_definition(&graph->nodes.items[id]);
    const struct node base = node;
    node_id *arguments;
    eg_status status = renew_arguments(graph, &node, &arguments);
    if (status != EG_OK)
        return error_expr(status);
    for (int which = 0; which < node_arity(&node); which++)
        arguments[which] = diff->copies.items[argument_id(graph, &base, which)].at[side];
    if (!is_step_function(&node) || !passes_gradient(&node, 0))
        return graph_add_like(expr_at(graph, id), &node);
    if (node.op->flags & NEEDS_INTEGERS)
        return eg_add(expr_at(graph, id), eg_sub(unrounded_product(graph, id, node),
                                                 unrounded_product(graph, id, base)));
    bool is_scaled = node.op->flags & SCALES_GRADIENT && !diff->has_real_jumps;
    eg_expr delta = eg_sub(expr_at(graph, node.arguments[0]), expr_at(graph, base.arguments[0]));
    return eg_add(expr_at(graph, id), is_scaled ? eg_mul_const(delta, node.constant) : delta);
}

static eg_expr perturbed_variable(struct finite_diff *diff, enum side side, const double *delta)
{
    eg_graph *graph = diff->graph;
    node_id variable = diff->perturbed.items[0];
    eg_expr copy = graph_add_like(expr_at(graph, variable), &(struct node){.op = &input_op});
    size_t count = count_at(graph, variable);
    if (!expr_is_live(copy))
        return copy;
    eg_status status = buffer_acquire(&graph->stream, (int64_t)count, &node_of(copy)->value);
    if (status != EG_OK)
        return error_expr(status);
    node_of(copy)->kept = true;

    const double *base = doubles_of(graph, variable);
    static const double multiples[SIDES] = {1, -1, 0.5, -0.5, NAN};
    double *values = doubles_of(graph, copy.node_);
    for (size_t i = 0; i < count; i++)
        values[i] = delta[i] == 0 ? base[i] : base[i] + multiples[side] * delta[i];
    return copy;
}

static eg_status compute_side(struct finite_diff *diff, enum side side, const double *delta)
{
    for (size_t i = 0; i < diff->perturbed.count; i++) {
        node_id id = diff->perturbed.items[i];
        eg_expr copy =
            i == 0 ? perturbed_variable(diff, side, delta) : perturbed_node(diff, id, side);
        TRY(eg_expr_status(copy));
        TRY(replica_evaluate(diff->graph, &copy.node_, 1));
        diff->copies.items[id].at[side] = copy.node_;
    }
    return EG_OK;
}

eg_status finite_diff_trace(struct finite_diff *diff, const double *marks)
{
    graph_truncate(diff->graph, diff->base_nodes);
    diff->has_trace = marks != NULL;
    return marks ? compute_side(diff, TRACE, marks) : EG_OK;
}

/* A node's unperturbed values, and its values on each side. A side that has not been computed
 * has the unperturbed values. */
struct samples {
    size_t count; /* 0 if the node is not perturbed */
    const double *base, *at[SIDES];
};

static struct samples samples_of(const struct finite_diff *diff, node_id id)
{
    const eg_graph *graph = diff->graph;
    const node_id *at = diff->copies.items[id].at;
    struct samples samples = {
        at[ABOVE] == id ? 0 : count_at(graph, id), doubles_of(graph, id), {0}};
    for (int side = 0; side < SIDES; side++)
        samples.at[side] = doubles_of(graph, diff->has_trace || side < HALF_ABOVE ? at[side] : id);
    return samples;
}

/* An element can depend on the perturbation and yet not change, because rounding absorbs it. The
 * trace finds such elements. */
static bool depends_on_delta(const struct samples *samples, size_t i)
{
    return !isnan(samples->base[i]) &&
           (isnan(samples->at[TRACE][i]) || samples->at[ABOVE][i] != samples->base[i] ||
            samples->at[BELOW][i] != samples->base[i]);
}

/* The differences of an element between the side `above` and its opposite, which follows it in
 * the enum. The second difference keeps its sign. */
static struct change change_at(const struct samples *samples, enum side above, size_t i)
{
    double rise = samples->at[above][i] - samples->base[i];
    double fall = samples->base[i] - samples->at[above + 1][i];
    return (struct change){(rise + fall) / 2, rise - fall};
}

/* Elements are differenced before they are summed, so a small one is not lost beside a large
 * one. */
static struct change measure_terms(const struct finite_diff *diff, enum side above, bool *has_nan)
{
    struct change total = {0};
    for (size_t t = 0; t < diff->terms.count; t++) {
        struct samples term = samples_of(diff, diff->terms.items[t].node);
        const double *weights = doubles_of(diff->graph, diff->terms.items[t].weights);
        for (size_t i = 0; i < term.count; i++) {
            *has_nan |= isnan(term.base[i]);
            if (depends_on_delta(&term, i)) {
                struct change change = change_at(&term, above, i);
                total.central += weights[i] * change.central;
                total.second += weights[i] * change.second;
            }
        }
    }
    return (struct change){total.central, fabs(total.second)};
}

static bool is_nonlinear(const struct samples *node, size_t i)
{
    struct change full = change_at(node, ABOVE, i), half = change_at(node, HALF_ABOVE, i);
    double curving = fabs(full.second) + fabs(full.central - 2 * half.central);
    return isfinite(node->base[i]) &&
           !(curving <= 1e-3 * fabs(full.central) + 1e-13 * fabs(node->base[i]));
}

static void measure_noise(const struct finite_diff *diff, node_id id, struct measurement *measured)
{
    struct samples node = samples_of(diff, id);
    node_id adjoint = diff->copies.items[id].adjoint;
    for (size_t i = 0; i < node.count; i++) {
        if (!depends_on_delta(&node, i))
            continue;
        double weight = adjoint == NO_NODE ? 0 : fabs(doubles_of(diff->graph, adjoint)[i]);
        double error =
            DBL_EPSILON * (fabs(node.at[ABOVE][i]) + fabs(node.at[BELOW][i]) + DBL_MIN) * weight;
        measured->noise += isfinite(error) ? error : 0;
        measured->is_nonlinear |= isinf(weight) || is_nonlinear(&node, i);
    }
}

eg_status finite_diff_measure(struct finite_diff *diff, const double *delta,
                              struct measurement *measured)
{
    size_t nodes_before = diff->graph->nodes.count;
    for (enum side side = ABOVE; side < (diff->has_trace ? TRACE : HALF_ABOVE); side++)
        TRY(compute_side(diff, side, delta));
    *measured = (struct measurement){0};
    measured->full = measure_terms(diff, ABOVE, &measured->has_nan);
    if (diff->has_trace) {
        measured->half = measure_terms(diff, HALF_ABOVE, &measured->has_nan);
        for (size_t i = 0; i < diff->perturbed.count; i++)
            measure_noise(diff, diff->perturbed.items[i], measured);
    }
    graph_truncate(diff->graph, nodes_before);
    return EG_OK;
}

const double *finite_diff_builtin_gradient(const struct finite_diff *diff)
{
    node_id adjoint = diff->copies.items[diff->perturbed.items[0]].adjoint;
    return adjoint == NO_NODE ? NULL : doubles_of(diff->graph, adjoint);
}

void finite_diff_free(struct finite_diff *diff)
{
    eg_graph_free(diff->graph);
    free(diff->subgraph.items);
    free(diff->terms.items);
    free(diff->perturbed.items);
    free(diff->copies.items);
}
