/* A batched pass. Batched nodes are added to the graph, computed by an ordinary pass, and dropped.
 * So they fuse and run as any other nodes do, and the graph that the user sees never changes. */
#include "batch/batch.h"

#include "batch/batcher.h"
#include "device/transfer.h"
#include "graph/values.h"

#include <stdlib.h>

/* Whether the schedule saves about a command for every other node. */
static bool pays(const struct batcher *batcher)
{
    enum { COMMANDS_PER_PRODUCT = 16 };
    size_t saved = 0;
    for (size_t i = 0; i < batcher->batches.count; i++) {
        const struct batch *batch = &batcher->batches.items[i];
        const struct op *op =
            node_at(batcher, batcher->signatures.items[batch->signature].first)->op;
        saved += (size_t)(batch->size - 1) * (op->flags & IS_PRODUCT ? COMMANDS_PER_PRODUCT : 1);
    }
    return 2 * saved > batcher->forward.count + batcher->backward.count;
}

/* Whether the node's value comes from outside the pass. */
static bool is_external(const struct node *node)
{
    return node->kept || node->op->flags & HAS_PARAMETER;
}

/* Repeats a request for the batched node that holds the same value. */
static eg_status request_batched(struct batcher *batcher, struct request request)
{
    eg_graph *graph = batcher->graph;
    const node_id id = request.node;
    if (!is_external(&graph->nodes.items[id])) {
        request.keep |= graph->nodes.items[id].keep_after_pass;
        request.accepts = DENSE_VALUE;
        graph->building_for = id;
        TRY(batched_node_for(batcher, id, &request.node));
        if (request.node < batcher->table) {
            static const struct op copy_op = {"copy", 1, IS_MAP | IS_VIEW, MAP_COPY,
                                              .gradient = NULL};
            const eg_shape shape = *node_shape(graph, &graph->nodes.items[id]);
            TRY(add_batched_node(graph, &shape,
                                 &(struct node){.op = &copy_op, .arguments = {request.node}},
                                 &request.node));
        }
        TRY(ARRAY_APPEND(&batcher->outputs, (struct output){id, request.node}));
    }
    return ARRAY_APPEND(&batcher->requests, request);
}

/* Lists the outputs: first the requested nodes, then the nodes that are only to be kept. */
static eg_status request_outputs(struct batcher *batcher, size_t *requested)
{
    eg_graph *graph = batcher->graph;
    batcher->outputs.count = 0;
    for (size_t i = 0; i < graph->requests.count; i++)
        TRY(request_batched(batcher, graph->requests.items[i]));
    *requested = batcher->outputs.count;
    for (size_t i = 0; i < graph->visited.count; i++) {
        struct node *node = &graph->nodes.items[graph->visited.items[i]];
        if (!batcher->seeks_gradients)
            node->pending_uses = 0;
        if (is_external(node))
            continue;
        if (!batcher->seeks_gradients)
            count_computation(node);
        if (node->keep_after_pass)
            TRY(request_batched(batcher, (struct request){.node = graph->visited.items[i]}));
    }
    return EG_OK;
}

/* Gives the original nodes their values. */
static void take_outputs(const struct batcher *batcher, size_t requested)
{
    eg_graph *graph = batcher->graph;
    for (size_t i = 0; i < batcher->outputs.count; i++) {
        struct node *node = &graph->nodes.items[batcher->outputs.items[i].node];
        if (!node->value)
            node->value = buffer_share(graph->nodes.items[batcher->outputs.items[i].batched].value);
        node->pending_uses++;
        if (i >= requested)
            end_use(graph, node);
    }
}

static void swap_passes(struct batcher *batcher)
{
    eg_graph *graph = batcher->graph;
    const request_list requests = graph->requests;
    const node_list visited = graph->visited;
    graph->requests = batcher->requests;
    graph->visited = batcher->visited;
    batcher->requests = requests;
    batcher->visited = visited;
}

/* Builds the gradients, and lets the sink request them. The sink adds to the graph's requests, so
 * the batched pass is swapped in meanwhile. */
static eg_status request_gradients(struct batcher *batcher, const struct gradient_sink *sink)
{
    eg_graph *graph = batcher->graph;
    link_uses(batcher, graph->requests.items[0].node);
    TRY(emit_gradients(batcher, graph->requests.items[0].node));
    TRY(ARRAY_RESERVE(&batcher->requests, 2 * graph->parameter_uses.count));
    swap_passes(batcher);
    eg_status status = EG_OK;
    for (size_t i = 0; i < graph->parameter_uses.count && status == EG_OK; i++) {
        const struct parameter_use *use = &graph->parameter_uses.items[i];
        node_id gradient;
        status = gradient_of_parameter(batcher, use->node, &gradient);
        if (status == EG_OK && gradient != NO_NODE)
            status = sink->request(expr_at(graph, gradient), use->parameter, sink->context);
    }
    swap_passes(batcher);
    return status;
}

static eg_status plan(struct batcher *batcher, const struct gradient_sink *sink,
                      bool *is_worthwhile)
{
    static const struct op table_op = {.name = "indices"};
    eg_graph *graph = batcher->graph;
    batcher->seeks_gradients = sink != NULL;
    batcher->saves_launches =
        !graph->stream.device->traits.host_memory || graph->autobatch == EG_AUTOBATCH_ALWAYS;
    batcher->requests.count = 0;
    TRY(add_batched_node(graph, &(eg_shape){.rank = 1, .batch = 1},
                         &(struct node){.op = &table_op, .holds_indices = true}, &batcher->table));
    graph->nodes.items[batcher->table].kept = true;
    if (sink && is_external(node_at(batcher, graph->requests.items[0].node)))
        return fall_back(batcher, "the loss has been kept");
    if (sink)
        TRY(walk_from_loss(batcher, graph->requests.items[0].node));
    TRY(classify_nodes(batcher));
    find_loops_of_signatures(batcher);
    TRY(schedule_batches(batcher));
    *is_worthwhile = graph->autobatch == EG_AUTOBATCH_ALWAYS || pays(batcher);
    if (!*is_worthwhile)
        return EG_OK;
    TRY(add_zeros_nodes(batcher));
    TRY(emit_batches(batcher));
    return sink ? request_gradients(batcher, sink) : EG_OK;
}

/* Replaces the graph's requests with those for the batched nodes, and uploads the index table. */
static eg_status hand_over(struct batcher *batcher)
{
    eg_graph *graph = batcher->graph;
    TRY(request_outputs(batcher, &batcher->requested_outputs));
    if (batcher->saves_launches)
        TRY(merge_stacks(batcher));
    if (batcher->indices.count > 0)
        TRY(transfer_in(&graph->stream, batcher->indices.items, EG_INT32,
                        (int64_t)batcher->indices.count,
                        &graph->nodes.items[batcher->table].value));
    swap_passes(batcher);
    return EG_OK;
}

static void batcher_free(struct batcher *batcher)
{
    hash_free(&batcher->signature_index);
    hash_free(&batcher->batch_index);
    hash_free(&batcher->stack_index);
    void *arrays[] = {
        batcher->indices.items,  batcher->slots.items,       batcher->signatures.items,
        batcher->edges.items,    batcher->forward.items,     batcher->backward.items,
        batcher->batches.items,  batcher->order.items,       batcher->sort_scratch.items,
        batcher->singles.items,  batcher->members.items,     batcher->locations.items,
        batcher->stacked.items,  batcher->stacks.items,      batcher->source_numbers.items,
        batcher->sources.items,  batcher->outputs.items,     batcher->requests.items,
        batcher->visited.items,  batcher->uses.items,        batcher->readers.items,
        batcher->groups.items,   batcher->terms.items,       batcher->cotangents.items,
        batcher->incoming.items, batcher->combinable.items,  batcher->combined.items,
        batcher->addends.items,  batcher->addend_ends.items, batcher->is_needed.items};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        free(arrays[i]);
    free(batcher);
}

static void drop_batched_nodes(const struct batcher *batcher)
{
    eg_graph *graph = batcher->graph;
    graph_truncate(graph, graph->first_batched);
    tables_truncate(graph, batcher->before.lengths);
    graph->shape_changes = batcher->before.shape_changes;
    graph->building_for = batcher->before.building_for;
    graph->first_batched = NO_NODE;
}

eg_status batch_begin(eg_graph *graph, const struct gradient_sink *sink, enum batching *outcome)
{
    if (!graph->batcher && !(graph->batcher = allocate_zeroed(1, sizeof *graph->batcher)))
        return EG_OUT_OF_MEMORY;
    struct batcher *batcher = graph->batcher;
    graph->free_batcher = batcher_free;
    batcher->graph = graph;
    batcher->before =
        (struct graph_state){tables_measure(graph), graph->shape_changes, graph->building_for};
    batcher->fallback_reason = "a gradient rule failed on a batch";
    graph->first_batched = (node_id)graph->nodes.count;

    bool is_worthwhile = false;
    eg_status status = plan(batcher, sink, &is_worthwhile);
    *outcome = is_worthwhile ? BATCHED : NOT_WORTH_BATCHING;
    if (sink && status != EG_OK && status != EG_OUT_OF_MEMORY) {
        *outcome = NEEDS_GRADIENT_NODES;
        status = EG_OK;
    } else if (status == EG_OK && is_worthwhile) {
        status = hand_over(batcher);
    }
    if (status != EG_OK || *outcome != BATCHED)
        drop_batched_nodes(batcher);
    return status;
}

void batch_end(eg_graph *graph, bool has_succeeded)
{
    swap_passes(graph->batcher);
    if (has_succeeded)
        take_outputs(graph->batcher, graph->batcher->requested_outputs);
    drop_batched_nodes(graph->batcher);
}

const char *batch_fallback_reason(const eg_graph *graph)
{
    return graph->batcher->fallback_reason;
}
