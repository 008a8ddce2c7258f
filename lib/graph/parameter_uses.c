/* Parameter nodes. A graph has one for each version that it uses, however often it asks, so that
 * the gradient is accumulated in one place. */
#include "graph/parameter_uses.h"

#include "base/lock.h"
#include "store/parameter.h"
#include <inttypes.h>

static const struct op parameter_op = {.name = "parameter", .flags = HAS_PARAMETER};

/* Returns the slot of the parameter's latest use, or the empty slot where that use belongs. */
static uint32_t *find_slot(const eg_graph *graph, const eg_parameter *parameter)
{
    size_t position = (size_t)((uintptr_t)parameter * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    for (;; position++) {
        uint32_t *slot =
            &graph->parameter_slots.items[position & (graph->parameter_slots.count - 1)];
        if (*slot == 0 || graph->parameter_uses.items[*slot - 1].parameter == parameter)
            return slot;
    }
}

static void fill_slots(eg_graph *graph)
{
    memset(graph->parameter_slots.items, 0, graph->parameter_slots.count * sizeof(uint32_t));
    for (uint32_t i = 0; i < graph->parameter_uses.count; i++)
        *find_slot(graph, graph->parameter_uses.items[i].parameter) = i + 1;
}

eg_status parameter_uses_make_room(eg_graph *graph)
{
    TRY(ARRAY_MAKE_ROOM(&graph->parameter_uses));
    size_t slots = graph->parameter_slots.count;
    if (2 * graph->parameter_uses.count < slots)
        return EG_OK;
    slots = slots ? 2 * slots : 16;
    TRY(ARRAY_RESERVE(&graph->parameter_slots, slots));
    graph->parameter_slots.count = slots;
    fill_slots(graph);
    return EG_OK;
}

eg_expr graph_use_parameter(eg_graph *graph, eg_parameter *parameter)
{
    struct parameter_use *uses = graph->parameter_uses.items;
    uint32_t *slot = find_slot(graph, parameter);
    uint64_t version = parameter->version;
    if (*slot && uses[*slot - 1].version == version)
        return expr_at(graph, uses[*slot - 1].node);

    uint32_t index = (uint32_t)graph->parameter_uses.count;
    eg_expr x =
        graph_add(graph, &parameter->shape, &(struct node){.op = &parameter_op, .index = index});
    if (expr_is_live(x)) {
        uses[index] = (struct parameter_use){parameter_retain(parameter), version, parameter->type,
                                             x.node_, *slot};
        *slot = (uint32_t)++graph->parameter_uses.count;
    }
    return x;
}

eg_status parameter_use_fetch(const eg_graph *graph, const struct node *node, struct buffer **value)
{
    const struct parameter_use *use = &graph->parameter_uses.items[node->index];
    shared_lock();
    uint64_t version = use->parameter->version + parameter_is_claimed(use->parameter);
    if (version == use->version)
        *value = buffer_share(use->parameter->value);
    shared_unlock();
    if (version != use->version)
        return FAIL(EG_STALE,
                    "version %" PRIu64 " of \"%.200s\" is needed, but has been overwritten; the "
                    "current one is %" PRIu64,
                    use->version, use->parameter->name, version);
    return EG_OK;
}

bool parameter_use_is_frozen(const eg_graph *graph, const struct node *node)
{
    return graph->parameter_uses.items[node->index].parameter->is_frozen;
}

/* Slots are emptied in the opposite order to their filling, so no search is cut short. */
void parameter_uses_truncate(eg_graph *graph, size_t count)
{
    if (count == 0)
        graph->parameter_slots.count = 0;
    while (graph->parameter_uses.count > count) {
        const struct parameter_use *use =
            &graph->parameter_uses.items[--graph->parameter_uses.count];
        if (count > 0)
            *find_slot(graph, use->parameter) = use->earlier;
        parameter_release(use->parameter);
    }
}

void parameter_uses_compact(eg_graph *graph, const node_id *moved_to)
{
    struct parameter_use *uses = graph->parameter_uses.items;
    uint32_t count = 0;
    for (size_t i = 0; i < graph->parameter_uses.count; i++) {
        if ((uses[i].node = moved_to[uses[i].node]) == NO_NODE) {
            parameter_release(uses[i].parameter);
            continue;
        }
        graph->nodes.items[uses[i].node].index = count;
        uses[count++] = uses[i];
    }
    graph->parameter_uses.count = count;
    if (graph->parameter_slots.count > 0)
        fill_slots(graph);
}
