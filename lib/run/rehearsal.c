/* Rehearsing a pass. */
#include "run/rehearsal.h"

#include "device/recording.h"
#include "run/pass.h"

/* A device is cold before its first long pass, and again whenever it has had to compile. */
static bool is_cold(const eg_graph *graph)
{
    enum { LONG_PASS = 64 };
    const eg_device *device = graph->stream.device;
    return device->backend->build_ahead && graph->visited.count >= LONG_PASS &&
           !graph->stream.recording && !graph->stream.is_guarded && !graph->watches_nan &&
           device->blas == EG_BLAS_EXACT && device->rehearsed_at != device->traits.compilations + 1;
}

/* The copy shares the graph's values, so its pass is planned to write over none. */
static eg_status copy_pass(eg_graph *copy, const eg_graph *graph)
{
    TRY(tables_copy(copy, graph));
    TRY(ARRAY_COPY(&copy->parameter_uses, &graph->parameter_uses));
    TRY(ARRAY_COPY(&copy->rules, &graph->rules));
    TRY(ARRAY_COPY(&copy->names, &graph->names));
    TRY(ARRAY_COPY(&copy->visited, &graph->visited));
    TRY(ARRAY_COPY(&copy->requests, &graph->requests));
    TRY(ARRAY_COPY(&copy->view_slots, &graph->view_slots));
    TRY(ARRAY_RESERVE(&copy->slot_of_node, graph->slot_of_node.capacity));
    TRY(ARRAY_COPY(&copy->nodes, &graph->nodes));
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (graph->nodes.items[i].value)
            buffer_share(graph->nodes.items[i].value);
        if (graph->nodes.items[i].is_view)
            copy->slot_of_node.items[i] = graph->slot_of_node.items[i];
    }
    copy->free_slot = graph->free_slot;
    copy->first_batched = graph->first_batched;
    copy->serial = graph->serial;
    copy->watches_nan = copy->stream.is_guarded = false;
    return EG_OK;
}

void rehearse_if_cold(eg_graph *graph)
{
    if (!is_cold(graph))
        return;
    eg_device *device = graph->stream.device;
    const struct message callers = *last_error();
    struct recording recording = {.is_rehearsal = true};
    eg_graph *copy;
    device->rehearsed_at = device->traits.compilations + 1;
    if (eg_graph_new(device, &copy) == EG_OK && copy_pass(copy, graph) == EG_OK) {
        copy->stream.recording = &recording;
        (void)run_pass(copy, NULL);
        device->backend->build_ahead(device->state, recording.commands.items,
                                     recording.commands.count);
    }
    if (copy)
        copy->parameter_uses.count = 0; /* which hold no parameter */
    eg_graph_free(copy);
    recording_free(&recording, device);
    *last_error() = callers;
}
