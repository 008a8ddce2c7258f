/* A depth-first sort with its own stack, since a chain may be as long as the model. */
#include "onnx/sort.h"

#include <stdlib.h>

/* Returns the next value that the node reads and whose producer is not sorted yet, or NULL. */
static const struct definition *next_unsorted(const eg_onnx *onnx, struct node *node)
{
    while (node->sorted_inputs < node->inputs.count + node->captures.count) {
        const size_t place = node->sorted_inputs++;
        const value_id id = place < node->inputs.count
                                ? node->inputs.items[place]
                                : node->captures.items[place - node->inputs.count];
        const struct node *source = id == NO_VALUE ? NULL : onnx->values.items[id].producer;
        if (source && source->owner == node->owner && source->state != SORTED)
            return &onnx->values.items[id];
    }
    return NULL;
}

/* The sorted nodes grow from the start of `places`, and the stack from its end. */
static eg_status sort_into(const eg_onnx *onnx, const struct body *body, struct node **places)
{
    const size_t count = body->nodes.count;
    size_t sorted = 0, top = count;
    for (size_t i = 0; i < count; i++) {
        if (body->nodes.items[i]->state == UNSEEN)
            places[--top] = body->nodes.items[i];
        while (top < count) {
            struct node *node = places[top];
            node->state = OPEN;
            const struct definition *needed = next_unsorted(onnx, node);
            if (needed && needed->producer->state == OPEN)
                return FAIL(EG_BAD_FILE, "it has a cycle: %s depends on itself",
                            QUOTED(needed->name));
            if (needed) {
                places[--top] = needed->producer;
            } else {
                node->state = SORTED;
                places[sorted++] = places[top++];
            }
        }
    }
    return EG_OK;
}

eg_status sort_nodes(eg_onnx *onnx, struct body *body)
{
    struct node **places = allocate_zeroed(body->nodes.count, ITEM_SIZE(&body->nodes));
    const eg_status status = places ? sort_into(onnx, body, places) : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        copy_items(body->nodes.items, places, body->nodes.count * ITEM_SIZE(&body->nodes));
    free(places);
    return status;
}
