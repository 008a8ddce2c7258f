/* Making, clearing and freeing graphs. */
#include "base/lock.h"
#include "base/options.h"
#include "device/loan.h"
#include "graph/modes.h"
#include "graph/parameter_uses.h"
#include <equigrad/check.h>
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
    eg_autobatch autobatch;
    eg_status status = default_watches(&watches);
    if (status == EG_OK)
        status = default_autobatch(&autobatch);
    if (status != EG_OK)
        return FAIL_IN(status, "graph_new");

    shared_lock();
    eg_graph *fresh = free_graphs;
    if (fresh)
        free_graphs = fresh->next_free;
    shared_unlock();
    if (!fresh && !(fresh = allocate_zeroed(1, sizeof *fresh)))
        return FAIL_IN(EG_OUT_OF_MEMORY, "graph_new");
    static _Atomic uint64_t made;
    fresh->serial = ++made;
    fresh->stream.device = device_retain(device);
    fresh->building_for = fresh->first_batched = NO_NODE;
    fresh->autobatch = autobatch;
    *graph = fresh;
    return eg_graph_watch(fresh, watches);
}

eg_status eg_graph_bind(eg_graph *graph, const eg_binding_options *options)
{
    TRY(graph_check(graph, "graph_bind"));
    eg_binding_options chosen = {0};
    const eg_status status = READ_OPTIONS(options, &chosen, context);
    if (status != EG_OK)
        return FAIL_IN(status, "graph_bind");
    graph->binding = chosen;
    return EG_OK;
}

void eg_graph_clear(eg_graph *graph)
{
    if (!graph || graph->running_rules || graph->is_planned)
        return;
    graph_truncate(graph, 0);
    parameter_uses_truncate(graph, 0);
    borrowed_truncate(&graph->borrowed, 0);
    graph->remembers_gradients = false;
    tables_truncate(graph, (struct table_lengths){0});
    rules_truncate(graph, 0);
    graph->names.count = graph->shape_changes = 0;
    hash_truncate(&graph->displaced_index, graph->displaced.count = 0);
    graph->reverts.count = graph->latest_mark = 0;
    graph->first_stamp = graph->stamp += 2;
    if (graph->stream.device)
        pool_tidy(graph->stream.device);
}

void eg_graph_free(eg_graph *graph)
{
    if (!graph || !graph->stream.device || graph->running_rules || graph->is_planned)
        return;
    eg_graph_clear(graph);
    stream_end(&graph->stream);
    eg_device_close(graph->stream.device);
    tables_free(graph);
    borrowed_free(&graph->borrowed);
    hash_free(&graph->displaced_index);
    if (graph->batcher)
        graph->free_batcher(graph->batcher);
    void *arrays[] = {
        graph->nodes.items,        graph->parameter_uses.items, graph->parameter_slots.items,
        graph->marks.items,        graph->visited.items,        graph->contributions.items,
        graph->requests.items,     graph->outputs.items,        graph->text.chars.items,
        graph->rules.items,        graph->names.items,          graph->spare_visited.items,
        graph->terms.items,        graph->addends.items,        graph->saved.items,
        graph->fetched.items,      graph->parts.items,          graph->reverts.items,
        graph->workspace.items,    graph->memos.items,          graph->displaced.items,
        graph->path.items,         graph->view_slots.items,     graph->slot_of_node.items,
        graph->marked_pages.items, graph->recomputed.items,     graph->tallies.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    shared_lock();
    *graph =
        (eg_graph){.stamp = graph->stamp, .first_stamp = graph->stamp, .next_free = free_graphs};
    free_graphs = graph;
    shared_unlock();
}
