/* A graph's life, and adding nodes to it. */
#include "graph/graph.h"

#include "base/lock.h"
#include "check/watch.h"
#include "parameter/use.h"

#include <stdlib.h>

/* Freed graphs are recycled rather than returned to the heap, so that an expression which outlives
 * its graph meets a changed stamp, and is reported as stale. */
static eg_graph *free_graphs;

__attribute__((destructor)) static void return_free_graphs(void)
{
    shared_lock();
    while (free_graphs) {
        eg_graph *graph = free_graphs;
        free_graphs = graph->next_free;
        free(graph);
    }
    shared_unlock();
}

eg_status eg_graph_new(eg_device *device, eg_graph **graph)
{
    if (!graph)
        return FAIL(EG_INVALID_ARGUMENT, "graph_new: graph is NULL");
    *graph = NULL;
    if (!device)
        return FAIL(EG_INVALID_ARGUMENT, "graph_new: device is NULL");

    unsigned watches;
    eg_status status = default_watches(&watches);
    if (status != EG_OK)
        return FAIL_IN(status, "graph_new");

    shared_lock();
    eg_graph *fresh = free_graphs;
    if (fresh)
        free_graphs = fresh->next_free;
    shared_unlock();
    if (!fresh && !(fresh = allocate_zeroed(1, sizeof *fresh)))
        return FAIL_IN(EG_OUT_OF_MEMORY, "graph_new");
    fresh->allocator.device = device_retain(device);
    fresh->serving = NO_NODE;
    *graph = fresh;
    return eg_graph_watch(fresh, watches);
}

void graph_truncate(eg_graph *graph, size_t count)
{
    /* Newest first, so that the next step finds the buffers in the order that it wants them. */
    for (size_t i = graph->nodes.count; i-- > count;)
        if (graph->nodes.items[i].value)
            buffer_release(&graph->allocator, graph->nodes.items[i].value);
    graph->nodes.count = count;
}

void eg_graph_clear(eg_graph *graph)
{
    if (!graph || graph->running_rules)
        return;
    graph_truncate(graph, 0);
    parameter_uses_clear(graph);
    views_clear(&graph->views);
    graph->shapes.count = graph->rules.count = graph->names.count = 0;
    graph->stamp++;
}

void eg_graph_free(eg_graph *graph)
{
    if (!graph || !graph->allocator.device || graph->running_rules)
        return;
    eg_graph_clear(graph);
    allocator_flush(&graph->allocator);
    eg_device_close(graph->allocator.device);
    void *arrays[] = {
        graph->nodes.items,          graph->shapes.items,          graph->views.ranges.items,
        graph->parameter_uses.items, graph->parameter_slots.items, graph->marks.items,
        graph->walked.items,         graph->contributions.items,   graph->requests.items,
        graph->outputs.items,        graph->text.chars.items,      graph->rules.items,
        graph->names.items,          graph->spare_walked.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    shared_lock();
    *graph = (eg_graph){.stamp = graph->stamp, .next_free = free_graphs};
    free_graphs = graph;
    shared_unlock();
}

size_t eg_graph_size(const eg_graph *graph)
{
    return graph ? graph->nodes.count : 0;
}

eg_status graph_check(const eg_graph *graph, const char *call)
{
    if (!graph || !graph->allocator.device)
        return FAIL(EG_INVALID_ARGUMENT, "%s: graph is %s", call, graph ? "freed" : "NULL");
    return EG_OK;
}

static eg_status make_room_for_node(eg_graph *graph)
{
    if (graph->nodes.count >= INT32_MAX)
        return FAIL(EG_OUT_OF_MEMORY, "the graph has reached its limit of %d nodes", INT32_MAX);
    return ARRAY_MAKE_ROOM(&graph->nodes);
}

static eg_expr append(eg_graph *graph, uint32_t shape, const struct node *node)
{
    eg_status status = make_room_for_node(graph);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", node->op->name));
    struct node *added = &graph->nodes.items[graph->nodes.count];
    *added = *node;
    added->shape = shape;
    added->gradient_of.y = NO_NODE;
    added->serves = graph->serving;
    return expr_at(graph, (node_id)graph->nodes.count++);
}

eg_expr graph_add_like(eg_expr like, const struct node *node)
{
    return append(like.graph_, node_of(like)->shape, node);
}

eg_expr graph_add(eg_graph *graph, const eg_shape *shape, const struct node *node)
{
    struct counted_shape entry = {
        eg_batched(eg_shape_from(shape->rank, shape->sizes), shape->batch), shape_count(shape)};
    eg_status status = ARRAY_MAKE_ROOM(&graph->shapes);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", node->op->name));
    graph->shapes.items[graph->shapes.count] = entry;
    return append(graph, (uint32_t)graph->shapes.count++, node);
}

eg_expr graph_add_value(eg_graph *graph, const eg_shape *shape, const struct op *op,
                        struct buffer *value)
{
    eg_expr input = graph_add(graph, shape, &(struct node){.op = op, .value = value, .kept = true});
    if (!expr_is_live(input))
        buffer_release(&graph->allocator, value);
    return input;
}
