/* A pass: computing the requested nodes, and whatever they need that the graph does not hold. */
#ifndef EG_RUN_EVALUATE_H
#define EG_RUN_EVALUATE_H

#include "batch/batch.h"

/* Starts a new list of up to `count` requests. */
eg_status requests_begin(eg_graph *graph, size_t count);

static inline void requests_add(eg_graph *graph, struct request request)
{
    graph->requests.items[graph->requests.count++] = request;
}

/* On success each requested node has its `value`, until requests_end. On failure the graph holds
 * what it held before. */
eg_status requests_evaluate(eg_graph *graph);
void requests_end(eg_graph *graph);

/* Computes and keeps one or more live expressions of one graph, in a whole pass. */
eg_status evaluate_and_keep_as(const eg_expr *xs, size_t n, enum value_form accepts);

static inline eg_status evaluate_and_keep(const eg_expr *xs, size_t n)
{
    return evaluate_and_keep_as(xs, n, DENSE_VALUE);
}

/* Runs a batched pass that keeps the loss and gives its parameters' gradients to the sink. Computes
 * nothing unless the outcome is BATCHED. */
eg_status evaluate_batched_gradients(eg_expr loss, const struct gradient_sink *sink,
                                     enum batching *outcome);

/* Takes a reference to the node's dense value, or to a copy if the value is the caller's memory. */
eg_status hold_value(eg_graph *graph, const struct node *node, struct buffer **held);

/* Keeps x, and takes a hold on a dense buffer of it, which has its declared type if it has one. */
eg_status evaluate_and_hold(eg_expr x, struct buffer **held);

/* As evaluate_and_keep_as, for nodes that are given by number. */
eg_status evaluate_and_keep_nodes(eg_graph *graph, const node_id *nodes, size_t count,
                                  enum value_form accepts);

#endif
