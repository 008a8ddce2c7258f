/* The backward sweep, which builds gradients as more nodes of the graph.
 *
 * A node's gradient is the sum of its users' contributions, in the order that autodiff/order.h
 * gives the users. Contributions that an op can combine, such as several products into one, take
 * the place of the first of them. So a gradient's nodes depend on the expression alone, and not
 * on the target that was asked for. Later calls for the same origin (the output and its
 * upstream) can therefore share them. */
#include "autodiff/differentiate.h"

#include "autodiff/order.h"
#include "graph/parameter_uses.h"
#include "ops/accumulate.h"
#include "ops/gradient_helpers.h"

#include <inttypes.h>
#include <stdlib.h>

/* A node's contributions form a linked list, encoded in 32 bits. Most lists have one item, and
 * are just that node's number, which is then already the gradient. A longer list is the index of
 * its first cell, plus FIRST_CELL. */
#define FIRST_CELL UINT32_C(0x80000000)
#define EMPTY_LIST UINT32_MAX

struct contribution {
    node_id node;
    uint32_t rest;
    bool may_combine;
};

struct sweep {
    eg_graph *graph;
    struct origin origin;
    enum targets { OLDEST_NODE, EVERY_NODE, PARAMETERS } targets;
    node_id oldest; /* no earlier node is visited */

    /* A private sweep bypasses the gradient cache, and its caller restores the nodes' fields. A
     * sweep inside a user's rule is private, since the outer sweep is still using those fields.
     * So is eg_backward's, whose gradients no expression can refer to. */
    bool is_private;
    bool is_repeated; /* the cache already has gradients of this origin */
};

/* A caller who has asked for this many gradients of one origin is likely to ask for many more. */
enum { SWEEPS_BEFORE_WIDENING = 4 };

static bool has_gradient(const struct sweep *sweep, const struct node *node)
{
    return gradient_node(node, sweep->origin) != NO_NODE;
}

/* Whether a gradient flows from `node` into that argument, and on to a target. */
static bool flows(const struct sweep *sweep, const struct node *node, int which)
{
    return passes_gradient(node, which) &&
           argument_id(sweep->graph, node, which) >= sweep->oldest &&
           node_argument(sweep->graph, node, which)->leads_to_target;
}

/* Gives the node its gradient from the cache, or else an empty list of contributions. */
static eg_status prepare_node(const struct sweep *sweep, node_id id)
{
    eg_graph *graph = sweep->graph;
    struct node *node = &graph->nodes.items[id];
    node_id cached = NO_NODE;
    if (sweep->is_repeated) {
        if (has_gradient(sweep, node))
            return EG_OK;
        cached = find_gradient(graph, id, sweep->origin);
    }
    if ((node->gradient_of.y != NO_NODE || cached != NO_NODE) && !sweep->is_private)
        TRY(displace_gradient(graph, id));
    node->gradient_of.y = NO_NODE;
    node->contributions = EMPTY_LIST;
    if (cached != NO_NODE) {
        node->gradient_of = sweep->origin;
        node->gradient = cached;
    }
    return EG_OK;
}

static eg_status find_paths_from_targets(const struct sweep *sweep)
{
    eg_graph *graph = sweep->graph;
    for (size_t i = 0; i < graph->visited.count; i++) {
        const node_id id = graph->visited.items[i];
        struct node *node = &graph->nodes.items[id];
        bool leads = sweep->targets == PARAMETERS
                         ? node->op->flags & HAS_PARAMETER && !parameter_use_is_frozen(graph, node)
                         : sweep->targets == EVERY_NODE || id == sweep->oldest;
        for (int which = 0; !leads && which < node_arity(node); which++)
            leads = flows(sweep, node, which);
        /* A branch is used rather than `= leads`, so that the processor need not wait for the
         * previous node's flag. */
        node->leads_to_target = false;
        if (!leads || node->holds_indices)
            continue;
        node->leads_to_target = true;
        TRY(prepare_node(sweep, id));
    }
    return EG_OK;
}

/* Users are visited from the last to the first, so adding at the front leaves a list in order. */
static inline eg_status contribute(eg_graph *graph, node_id to, eg_expr contribution,
                                   size_t first_new)
{
    if (!expr_is_live(contribution))
        return error_recall(contribution);
    uint32_t *list = &graph->nodes.items[to].contributions;
    /* A contribution that the rule did not just build has other users, so combining it would
     * repeat its work. */
    bool may_combine = contribution.node_ >= first_new && node_of(contribution)->op->combine;
    if (*list == EMPTY_LIST && !may_combine) {
        *list = contribution.node_;
        return EG_OK;
    }
    TRY(ARRAY_APPEND(&graph->contributions,
                     (struct contribution){contribution.node_, *list, may_combine}));
    *list = FIRST_CELL + (uint32_t)graph->contributions.count - 1;
    return EG_OK;
}

static struct contribution take_first(const eg_graph *graph, uint32_t *list)
{
    struct contribution cell = *list < FIRST_CELL ? (struct contribution){*list, EMPTY_LIST, false}
                                                  : graph->contributions.items[*list - FIRST_CELL];
    *list = cell.rest;
    return cell;
}

/* Removes the first contribution from the list, with all the others that its op can combine, and
 * returns them as one term. */
static eg_expr take_term(eg_graph *graph, uint32_t *list)
{
    const struct contribution first = take_first(graph, list);
    if (!first.may_combine)
        return expr_at(graph, first.node);
    const struct op *op = graph->nodes.items[first.node].op;
    graph->terms.count = 0;
    eg_status status = ARRAY_APPEND(&graph->terms, first.node);
    for (uint32_t *link = list; status == EG_OK && *link >= FIRST_CELL && *link != EMPTY_LIST;) {
        struct contribution *cell = &graph->contributions.items[*link - FIRST_CELL];
        if (cell->may_combine && graph->nodes.items[cell->node].op->combine == op->combine) {
            status = ARRAY_APPEND(&graph->terms, cell->node);
            *link = cell->rest;
        } else {
            link = &cell->rest;
        }
    }
    if (status != EG_OK)
        return error_expr(status);
    return graph->terms.count == 1 ? expr_at(graph, first.node)
                                   : op->combine(graph, graph->terms.items, graph->terms.count);
}

static eg_status add_contributions(const struct sweep *sweep, node_id id)
{
    eg_graph *graph = sweep->graph;
    uint32_t list = graph->nodes.items[id].contributions;
    if (list >= FIRST_CELL) {
        for (graph->addends.count = 0; list != EMPTY_LIST;) {
            const eg_expr term = take_term(graph, &list);
            if (!expr_is_live(term))
                return error_recall(term);
            TRY(ARRAY_APPEND(&graph->addends, term.node_));
        }
        const eg_expr sum = add_terms(graph, graph->addends.items, graph->addends.count);
        if (!expr_is_live(sum))
            return error_recall(sum);
        graph->nodes.items[id].gradient = sum.node_;
    }
    /* A node older than the latest checkpoint is logged, so that a revert can drop its gradient. */
    if (id < graph->latest_mark && !sweep->is_private)
        TRY(displace_gradient(graph, id));
    graph->nodes.items[id].gradient_of = sweep->origin;
    return EG_OK;
}

static eg_status pass_gradient_on(const struct sweep *sweep, node_id id)
{
    eg_graph *graph = sweep->graph;
    for (int which = node_arity(&graph->nodes.items[id]); which-- > 0;) {
        const struct node *node = &graph->nodes.items[id];
        if (!flows(sweep, node, which) || has_gradient(sweep, node_argument(graph, node, which)))
            continue;
        node_id to = argument_id(graph, node, which);
        const struct backward_step step = backward_step_of(graph, id, which, node->gradient);
        size_t first_new = graph->nodes.count;
        TRY(contribute(graph, to, step.op->gradient(&step), first_new));
    }
    return EG_OK;
}

/* Hides a caller's upstream behind a copy if it is a fill or a product. Rules simplify those by
 * reading their arguments, which would leave the upstream itself without a gradient. */
static eg_expr opaque(eg_expr x)
{
    static const struct op op = {"upstream", 1, IS_MAP | IS_VIEW, MAP_COPY,
                                 .gradient = unchanged_gradient};
    if (node_of(x)->op != &fill_op && !(node_of(x)->op->flags & IS_PRODUCT))
        return x;
    return graph_add_like(x, &(struct node){.op = &op, .arguments = {x.node_}});
}

static eg_expr seed(const struct sweep *sweep)
{
    eg_expr y = expr_at(sweep->graph, sweep->origin.y);
    if (sweep->origin.upstream == ONES)
        return fill_like(y, 1);
    return broadcast_like(opaque(expr_at(sweep->graph, sweep->origin.upstream)), y);
}

static eg_status build_gradients(const struct sweep *sweep)
{
    eg_graph *graph = sweep->graph;
    for (size_t i = graph->visited.count; i-- > 0;) {
        node_id id = graph->visited.items[i];
        if (!graph->nodes.items[id].leads_to_target)
            continue;
        graph->building_for = id;
        if (!has_gradient(sweep, &graph->nodes.items[id])) {
            if (id == sweep->origin.y)
                TRY(contribute(graph, id, seed(sweep), SIZE_MAX));
            TRY(add_contributions(sweep, id));
        }
        TRY(pass_gradient_on(sweep, id));
    }
    return EG_OK;
}

static eg_status save_walked(const eg_graph *graph, saved_nodes *saved)
{
    TRY(ARRAY_RESERVE(saved, graph->visited.count));
    for (; saved->count < graph->visited.count; saved->count++)
        saved->items[saved->count] = graph->nodes.items[graph->visited.items[saved->count]];
    return EG_OK;
}

static void restore_walked(eg_graph *graph, const saved_nodes *saved)
{
    for (size_t i = 0; i < saved->count; i++) {
        struct node *node = &graph->nodes.items[graph->visited.items[i]];
        node->gradient_of = saved->items[i].gradient_of;
        node->gradient = saved->items[i].gradient;
        node->leads_to_target = saved->items[i].leads_to_target;
    }
}

/* Runs a sweep. Unless `saved` is NULL, the visited nodes are first copied there for
 * restore_walked. */
static eg_status differentiate(const struct sweep *sweep, saved_nodes *saved)
{
    eg_graph *graph = sweep->graph;
    TRY(list_in_post_order(graph, sweep->origin.y, sweep->oldest));
    if (saved)
        TRY(save_walked(graph, saved));
    TRY(find_paths_from_targets(sweep));

    size_t outer_contributions = graph->contributions.count;
    node_id outer_building_for = graph->building_for;
    eg_status status = build_gradients(sweep);
    graph->contributions.count = outer_contributions;
    graph->building_for = outer_building_for;
    return status;
}

static struct sweep shared_sweep(eg_graph *graph, struct origin origin, enum targets targets,
                                 node_id oldest)
{
    graph->remembers_gradients = true;
    return (struct sweep){graph, origin, targets, oldest,
                          .is_repeated = find_gradient(graph, origin.y, origin) != NO_NODE};
}

/* A sweep for each of n inputs would take quadratic time. So after a few sweeps of one origin,
 * the next builds the gradient of every node, and goes twice as far back as its target.
 *
 * In a binding's graph that distance depends on the collections. A user's rule may draw numbers,
 * so they must not decide whether it runs, and the sweep goes all the way. */
static eg_status find_shared_gradient(eg_expr x, struct origin origin, node_id *found)
{
    eg_graph *graph = x.graph_;
    if ((*found = find_gradient(graph, x.node_, origin)) != NO_NODE)
        return EG_OK;
    struct sweep sweep = shared_sweep(graph, origin, OLDEST_NODE, x.node_);
    struct node *y = &graph->nodes.items[origin.y];
    if (!sweep.is_repeated)
        y->repeated_sweeps = 0;
    if (y->repeated_sweeps < SWEEPS_BEFORE_WIDENING) {
        y->repeated_sweeps++;
    } else if (graph->binding.is_shared && graph->rules.count > 0) {
        sweep.oldest = 0;
        sweep.targets = EVERY_NODE;
    } else if (x.node_ < origin.y) {
        node_id span = origin.y - x.node_;
        sweep.oldest = x.node_ > span ? x.node_ - span : 0;
        sweep.targets = EVERY_NODE;
    }
    TRY(differentiate(&sweep, NULL));
    *found = gradient_node(node_of(x), origin);
    return EG_OK;
}

static eg_status find_private_gradient(eg_expr x, struct origin origin, node_id *found)
{
    saved_nodes saved = {0};
    const eg_status status = differentiate(
        &(struct sweep){x.graph_, origin, OLDEST_NODE, x.node_, .is_private = true}, &saved);
    *found = gradient_node(node_of(x), origin);
    restore_walked(x.graph_, &saved);
    free(saved.items);
    return status;
}

static eg_expr gradient(const char *call, eg_expr y, eg_expr x, node_id upstream)
{
    const struct origin origin = {y.node_, upstream};
    node_id found;
    const eg_status status = y.graph_->running_rules ? find_private_gradient(x, origin, &found)
                                                     : find_shared_gradient(x, origin, &found);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", call));
    return found != NO_NODE ? expr_at(x.graph_, found) : fill_like(x, 0);
}

eg_expr eg_vjp(eg_expr y, eg_expr x, eg_expr upstream)
{
    if (!exprs_are_live(y, x) || !exprs_are_live(y, upstream))
        return expr_reject("vjp", 3, (eg_expr[]){y, x, upstream},
                           (const char *[]){"y", "x", "upstream"});
    eg_shape both;
    if (shape_broadcast(expr_shape(y), expr_shape(upstream), &both) != EG_OK ||
        !eg_shape_equal(both, *expr_shape(y)))
        return error_expr(FAIL(EG_INVALID_ARGUMENT,
                               "vjp: upstream has shape %s, which does not stretch to y's %s",
                               SHAPE_TEXT(expr_shape(upstream)), SHAPE_TEXT(expr_shape(y))));
    return gradient("vjp", y, x, upstream.node_);
}

eg_status loss_check(eg_expr loss, const char *call)
{
    TRY(expr_check(loss, call, "loss"));
    int64_t count = node_count(loss.graph_, node_of(loss));
    if (count != 1)
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s: loss must hold one number, but its shape %s holds %" PRId64, call,
                    SHAPE_TEXT(expr_shape(loss)), count);
    return EG_OK;
}

eg_expr eg_grad(eg_expr loss, eg_expr x)
{
    if (!exprs_are_live(loss, x))
        return expr_reject("grad", 2, (eg_expr[]){loss, x}, (const char *[]){"loss", "x"});
    eg_status status = loss_check(loss, "grad");
    return status == EG_OK ? gradient("grad", loss, x, ONES) : error_expr(status);
}

/* The uses of a parameter are listed in the order of its versions. */
static eg_status visit_parameters(const struct sweep *sweep, gradient_visitor *visit, void *context)
{
    eg_graph *graph = sweep->graph;
    size_t first = graph->parameter_uses.count, end = 0;
    for (size_t i = 0; i < graph->visited.count; i++) {
        const struct node *node = &graph->nodes.items[graph->visited.items[i]];
        if (!(node->op->flags & HAS_PARAMETER) || !node->leads_to_target)
            continue;
        first = node->index < first ? node->index : first;
        end = node->index < end ? end : node->index + 1;
    }
    for (size_t i = first; i < end; i++) {
        const struct parameter_use *use = &graph->parameter_uses.items[i];
        const struct node *node = &graph->nodes.items[use->node];
        if (has_gradient(sweep, node) && node->leads_to_target)
            TRY(visit(expr_at(graph, node->gradient), use->parameter, context));
    }
    return EG_OK;
}

eg_status differentiate_parameters(eg_expr loss, gradient_visitor *visit, void *context)
{
    eg_graph *graph = loss.graph_;
    const struct sweep sweep = {graph, {loss.node_, ONES}, PARAMETERS, .is_private = true};
    graph->saved.count = 0;
    eg_status status = differentiate(&sweep, graph->remembers_gradients ? &graph->saved : NULL);
    if (status == EG_OK)
        status = visit_parameters(&sweep, visit, context);
    for (size_t i = 0; !graph->remembers_gradients && i < graph->visited.count; i++)
        graph->nodes.items[graph->visited.items[i]].gradient_of.y = NO_NODE;
    restore_walked(graph, &graph->saved);
    return status;
}

eg_status differentiate_all(eg_graph *graph, struct origin origin)
{
    const struct sweep sweep = shared_sweep(graph, origin, EVERY_NODE, 0);
    return differentiate(&sweep, NULL);
}
