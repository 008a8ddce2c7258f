/* The slots that hold views' strides. */
#include "graph/values.h"

eg_status node_set_view(eg_graph *graph, struct node *node, const struct view *view)
{
    const bool is_dense =
        !view->strides || (!view->is_part && is_contiguous(view->strides) &&
                           view->strides->offset == 0 && !buffer_is_narrow(view->buffer));
    if (!is_dense) {
        const struct view_slot slot = {*view->strides, view->is_part, 0};
        TRY(ARRAY_RESERVE(&graph->slot_of_node, graph->nodes.count));
        if (graph->free_slot == 0) {
            TRY(ARRAY_MAKE_ROOM(&graph->view_slots));
            graph->free_slot = (uint32_t)++graph->view_slots.count;
        }
        const uint32_t number = graph->slot_of_node.items[node - graph->nodes.items] =
            graph->free_slot - 1;
        graph->free_slot = graph->view_slots.items[number].next_free;
        graph->view_slots.items[number] = slot;
    }
    node->is_view = !is_dense;
    node->value = buffer_hold(view->buffer);
    return EG_OK;
}

eg_status node_set_value(eg_graph *graph, struct node *node, struct buffer *value)
{
    if (!buffer_is_narrow(value)) {
        node->value = value;
        return EG_OK;
    }
    const struct strides whole = {0, 1, {{node_count(graph, node), 1}}};
    const eg_status status = node_set_view(graph, node, &(struct view){value, .strides = &whole});
    buffer_release(&graph->stream, value);
    return status;
}

eg_type declared_type(const eg_graph *graph, const struct node *node)
{
    if (node->op->flags & HAS_PARAMETER)
        return graph->parameter_uses.items[node->index].type;
    return node->op->flags & HAS_TYPE ? (eg_type)node->index : EG_NO_TYPE;
}

void node_drop_strides(eg_graph *graph, struct node *node)
{
    view_slot_of(graph, node)->next_free = graph->free_slot;
    graph->free_slot = graph->slot_of_node.items[node - graph->nodes.items] + 1;
    node->is_view = false;
}
