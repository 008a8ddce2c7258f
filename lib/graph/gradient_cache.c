/* The table of displaced gradients, which is also the log that a revert undoes. */
#include "graph/gradient_cache.h"

static uint32_t hash_of(node_id id, struct origin origin)
{
    return hash_end(hash_mix(hash_mix(0, id), (uint64_t)origin.y << 32 | origin.upstream));
}

node_id find_gradient(const eg_graph *graph, node_id id, struct origin origin)
{
    const node_id held = gradient_node(&graph->nodes.items[id], origin);
    if (held != NO_NODE)
        return held;
    const struct hash_index *index = &graph->displaced_index;
    for (uint32_t i = hash_first(index, hash_of(id, origin)); i != NO_ENTRY;
         i = hash_next(index, i)) {
        const struct displaced_gradient *entry = &graph->displaced.items[i];
        if (entry->node == id && same_origin(entry->origin, origin))
            return entry->gradient;
    }
    return NO_NODE;
}

eg_status add_displaced(eg_graph *graph, struct displaced_gradient entry)
{
    if (graph->displaced.count == INT32_MAX)
        return FAIL(EG_OUT_OF_MEMORY, "the graph has reached its limit of %d gradients", INT32_MAX);
    TRY(ARRAY_MAKE_ROOM(&graph->displaced));
    TRY(hash_add(&graph->displaced_index, hash_of(entry.node, entry.origin)));
    graph->displaced.items[graph->displaced.count++] = entry;
    return EG_OK;
}

eg_status displace_gradient(eg_graph *graph, node_id id)
{
    const struct node *node = &graph->nodes.items[id];
    return add_displaced(graph, (struct displaced_gradient){id, node->gradient, node->gradient_of});
}

void restore_gradients(eg_graph *graph, size_t count)
{
    while (graph->displaced.count > count) {
        const struct displaced_gradient *entry = &graph->displaced.items[--graph->displaced.count];
        graph->nodes.items[entry->node].gradient_of = entry->origin;
        graph->nodes.items[entry->node].gradient = entry->gradient;
    }
    hash_truncate(&graph->displaced_index, count);
}
