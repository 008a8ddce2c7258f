/* The values of nodes. A node's value is its whole buffer, unless the node is a view. The graph
 * then keeps the view's strides in a slot. A narrow buffer is always held as a view, so whatever
 * cannot read a view gets a dense copy of floats. */
#ifndef EG_GRAPH_VALUES_H
#define EG_GRAPH_VALUES_H

#include "graph/graph.h"

static inline struct view_slot *view_slot_of(const eg_graph *graph, const struct node *node)
{
    return &graph->view_slots.items[graph->slot_of_node.items[node - graph->nodes.items]];
}

/* Returns NULL for a dense value. Making another view may invalidate the pointer. */
static inline const struct strides *node_strides(const eg_graph *graph, const struct node *node)
{
    return node->is_view ? &view_slot_of(graph, node)->strides : NULL;
}

static inline struct view node_view(const eg_graph *graph, const struct node *node)
{
    return (struct view){node->value, node_strides(graph, node),
                         node->holds_indices ? EG_INT32 : graph->stream.device->traits.type,
                         node->is_view && view_slot_of(graph, node)->is_part};
}

/* Returns the position of the value's first element. */
static inline struct operand node_operand(const eg_graph *graph, const struct node *node)
{
    return (struct operand){node->value->memory,
                            node->is_view ? node_strides(graph, node)->offset : 0};
}

static inline struct operand argument_operand(const eg_graph *graph, const struct node *node,
                                              int which)
{
    return node_operand(graph, node_argument(graph, node, which));
}

/* Gives a node that has no value a reference to the view's buffer, and a copy of its strides. */
eg_status node_set_view(eg_graph *graph, struct node *node, const struct view *view);

/* Gives a node that has no value all of a buffer, and takes that over even if this fails. */
eg_status node_set_value(eg_graph *graph, struct node *node, struct buffer *value);

static inline bool node_is_narrow(const struct node *node)
{
    return node->is_view && buffer_is_narrow(node->value);
}

/* The narrow type of a parameter, a tensor or a conversion, or else EG_NO_TYPE. Once such a node
 * has a value, narrow_form finds its buffer of that type. */
eg_type declared_type(const eg_graph *graph, const struct node *node);

void node_drop_strides(eg_graph *graph, struct node *node);

static inline void node_release(eg_graph *graph, struct node *node)
{
    buffer_release(&graph->stream, node->value);
    node->value = NULL;
    if (__builtin_expect(node->is_view, 0))
        node_drop_strides(graph, node);
}

/* A pass releases a value after its last use, unless the node is to keep it. */
static inline void end_use(eg_graph *graph, struct node *node)
{
    if (node->kept || --node->pending_uses > 0)
        return;
    node->kept = node->keep_after_pass;
    if (!node->kept)
        node_release(graph, node);
}

/* Whether the computation that has the last `uses` of a value may write over it. */
static inline bool can_overwrite(const struct node *node, uint32_t uses)
{
    return node->pending_uses == uses && !node->kept && !node->keep_after_pass && !node->is_view &&
           buffer_is_exclusive(node->value);
}

static inline void count_computation(struct node *node)
{
    node->computations = (uint8_t)(node->computations + (node->computations < MANY_COMPUTATIONS));
}

#endif
