/* For bindings to languages whose users never see a graph, as the Python package. Such a binding
 * keeps one graph for good, lists the expressions that its objects hold, and now and then collects
 * the rest. No call here changes a bit of any result. docs/architecture.md has the method. */
#ifndef EQUIGRAD_BINDING_H
#define EQUIGRAD_BINDING_H

#include <equigrad/rule.h>

/* Drops the nodes that `n` expressions do not need, and renews those in place. All other
 * expressions and marks of the graph become stale. If it fails, none does.
 *
 * The first `differentiable` keep their history. The rest keep only their values, so pass one
 * through eg_detach before any gradient could reach it. Such a value is computed now if that would
 * free most of the graph. So are the tokens that caches still wait for. */
EG_API eg_status eg_graph_collect(eg_graph *graph, eg_expr *xs, size_t n, size_t differentiable);

/* As eg_stop_gradient, but a collection also drops the history behind it. */
EG_API eg_expr eg_detach(eg_expr x);

/* Computes and keeps all that reading `n` expressions, or applying ops to them, could need of the
 * parameters; and the tokens that caches wait for. Those may then be overwritten. An expression
 * that can never be computed, as a stale one, is passed over. */
EG_API eg_status eg_graph_materialize(eg_graph *graph, const eg_expr *xs, size_t n);

/* Computes nothing, but a pass that computes any of those values will keep it. */
EG_API eg_status eg_keep(const eg_expr *xs, size_t n);

/* Computed indices are checked only when an op that uses them runs. This checks, now, those of the
 * ops that were added since its last call. It does nothing in a plan's graph. */
EG_API eg_status eg_graph_check_indices(eg_graph *graph);

/* As eg_with_gradient, but unless that fails, `release` gets the context when the graph drops the
 * rule. It must not use the graph. */
EG_API eg_expr eg_with_owned_gradient(eg_expr y, const eg_expr *inputs, size_t n,
                                      const eg_rule *rule, void *context,
                                      void (*release)(void *context));

/* Whether a gradient of y would reach x, an expression of the same graph. */
EG_API eg_status eg_depends_on(eg_expr y, eg_expr x, bool *depends);

/* Later versions may add fields at the end. */
typedef struct eg_binding_options {
    size_t size; /* of this struct */

    /* Threads take turns with the graph in no fixed order, so they do not count as one when they
     * add to a gradient; see parameter.h. */
    bool is_shared;

    /* Unless NULL, is called between the commands of a pass, which fails with EG_INTERRUPTED if it
     * returns true. It must not use the graph. */
    bool (*is_interrupted)(void *context);
    void *context;
} eg_binding_options;

/* The options outlast eg_graph_clear. NULL restores the defaults. */
EG_API eg_status eg_graph_bind(eg_graph *graph, const eg_binding_options *options);

#endif
