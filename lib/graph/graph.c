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
    for (size_t i = graph->nodes.count; i-- > count;) {
        const struct node *node = &graph->nodes.items[i];
        buffer_release(&graph->allocator, node->value);
        if (count > 0 && node->op->arity == LISTED)
            graph->lists.count = node->arguments[0];
    }
    graph->nodes.count = count;
    while (graph->memos.count > 0 && graph->memos.items[graph->memos.count - 1].node >= count)
        graph->memos.count--;
}

void eg_graph_clear(eg_graph *graph)
{
    if (!graph || graph->running_rules)
        return;
    graph_truncate(graph, 0);
    parameter_uses_truncate(graph, 0);
    views_truncate(&graph->views, 0);
    graph->has_transposed_factors = false;
    graph->shapes.count = graph->rules.count = graph->names.count = 0;
    graph->lists.count = graph->details.count = 0;
    graph->reverts.count = graph->late_gradients.count = graph->latest_mark = 0;
    graph->first_stamp = graph->stamp += 2;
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
        graph->names.items,          graph->spare_walked.items,    graph->terms.items,
        graph->fetched.items,        graph->parts.items,           graph->reverts.items,
        graph->workspace.items,      graph->lists.items,           graph->details.items,
        graph->memos.items,          graph->late_gradients.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    shared_lock();
    *graph =
        (eg_graph){.stamp = graph->stamp, .first_stamp = graph->stamp, .next_free = free_graphs};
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

eg_status graph_grow(eg_graph *graph, const struct op *op)
{
    enum { MOST_NODES = INT32_MAX };
    if (graph->nodes.count == MOST_NODES)
        return FAIL(EG_OUT_OF_MEMORY, "%s: the graph has reached its limit of %d nodes", op->name,
                    MOST_NODES);
    eg_status status = ARRAY_MAKE_ROOM(&graph->nodes);
    if (graph->nodes.capacity > MOST_NODES)
        graph->nodes.capacity = MOST_NODES;
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", op->name);
}

static uint32_t *recent_shape(eg_graph *graph, const eg_shape *shape)
{
    uint64_t hash = (uint64_t)shape->rank;
    for (int dim = 0; dim <= shape->rank; dim++)
        hash = (hash + (uint64_t)dim_size(shape, dim)) * UINT64_C(0x9e3779b97f4a7c15);
    return &graph->recent_shapes[hash >> 58];
}

/* Field by field, since a trip through the stack would show in a graph of one small product. */
static void set_entry(struct counted_shape *entry, const eg_shape *shape)
{
    entry->shape.rank = shape->rank;
    entry->shape.batch = shape->batch;
    for (int axis = 0; axis < EG_MAX_RANK; axis++)
        entry->shape.sizes[axis] = axis < shape->rank ? shape->sizes[axis] : 0;
    entry->count = shape_count(shape);
    entry->range = (struct index_range){0};
}

eg_expr graph_add(eg_graph *graph, const eg_shape *shape, const struct node *node)
{
    uint32_t *index = recent_shape(graph, shape);
    if (*index >= graph->shapes.count ||
        !eg_shape_equal(graph->shapes.items[*index].shape, *shape)) {
        const eg_shape wanted = *shape; /* which may lie in the table that is to grow */
        eg_status status = ARRAY_MAKE_ROOM(&graph->shapes);
        if (status != EG_OK)
            return error_expr(FAIL_IN(status, "%s", node->op->name));
        *index = (uint32_t)graph->shapes.count++;
        set_entry(&graph->shapes.items[*index], &wanted);
    }
    return graph_append(graph, *index, node);
}

static eg_status check_room(size_t used, size_t wanted)
{
    if (wanted > INT32_MAX - used)
        return FAIL(EG_OUT_OF_MEMORY, "the graph has reached its limit of %d arguments and details",
                    INT32_MAX);
    return EG_OK;
}

eg_status graph_add_list(eg_graph *graph, size_t count, struct node *node, node_id **list)
{
    TRY(check_room(graph->lists.count, count));
    TRY(ARRAY_RESERVE(&graph->lists, graph->lists.count + count));
    node->arguments[0] = (uint32_t)graph->lists.count;
    node->arguments[1] = (uint32_t)count;
    *list = graph->lists.items + graph->lists.count;
    graph->lists.count += count;
    return EG_OK;
}

eg_status graph_add_details(eg_graph *graph, const void *details, size_t bytes, struct node *node)
{
    size_t words = (bytes + sizeof(int64_t) - 1) / sizeof(int64_t);
    TRY(check_room(graph->details.count, words));
    TRY(ARRAY_RESERVE(&graph->details, graph->details.count + words));
    node->index = (uint32_t)graph->details.count;
    if (details)
        memcpy(graph->details.items + node->index, details, bytes);
    graph->details.count += words;
    return EG_OK;
}

eg_expr graph_set_value(eg_graph *graph, eg_expr input, struct buffer *value)
{
    if (expr_is_live(input)) {
        node_of(input)->value = value;
        node_of(input)->kept = true;
    } else {
        buffer_release(&graph->allocator, value);
    }
    return input;
}
