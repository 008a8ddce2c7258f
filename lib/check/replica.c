/* Copying graphs between devices. */
#include "check/replica.h"

#include "device/transfer.h"
#include "graph/parameter_uses.h"
#include "ops/gradient_helpers.h"
#include "ops/rows.h"
#include "ops/rule.h"
#include "run/evaluate.h"

#include <equigrad/check.h>

struct node node_definition(const struct node *node)
{
    if (node_is_leaf(node))
        return (struct node){.op = &input_op, .holds_indices = node->holds_indices};
    if (node->op->flags & (HAS_RULE | HAS_CUSTOM_GRADIENT))
        return (struct node){.op = &identity_op, .arguments = {node->arguments[0]}};
    return (struct node){.op = node->op,
                         .arguments = {node->arguments[0], node->arguments[1]},
                         .index = node->index,
                         .dims = node->dims,
                         .reverse = node->reverse,
                         .zero_gradient = node->zero_gradient,
                         .holds_indices = node->holds_indices};
}

static eg_status copy_value(eg_graph *source, const struct node *leaf, struct buffer *value,
                            eg_graph *replica, struct buffer **copy)
{
    if (declared_type(source, leaf) != EG_NO_TYPE)
        return transfer_narrow(source->stream.device, narrow_form(value), replica->stream.device,
                               copy);
    const int64_t count = node_count(source, leaf);
    const eg_type type = leaf->holds_indices ? EG_INT32 : EG_FLOAT64;
    void *values = allocate_zeroed((size_t)count, type_size(type));
    eg_status status =
        values ? transfer_out(source->stream.device, value, values, type, count) : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        status = transfer_in(&replica->stream, values, type, count, copy);
    free(values);
    return status;
}

static eg_status copy_leaf(eg_graph *source, const struct node *leaf, eg_graph *replica,
                           struct node *copy)
{
    struct buffer *fetched = NULL, *value;
    if (!leaf->value)
        TRY(parameter_use_fetch(source, leaf, &fetched));
    const eg_status status =
        copy_value(source, leaf, fetched ? fetched : leaf->value, replica, &value);
    buffer_release(&source->stream, fetched);
    TRY(status);
    TRY(node_set_value(replica, copy, value));
    copy->kept = true;
    return EG_OK;
}

eg_status replica_new(eg_graph *source, const node_list *needed, eg_device *device,
                      eg_graph **replica)
{
    TRY(eg_graph_new(device, replica));
    eg_graph *copy = *replica;
    TRY(eg_graph_watch(copy, source->stream.is_guarded ? EG_WATCH_MEMORY : 0));
    copy->autobatch = EG_AUTOBATCH_OFF;
    TRY(tables_copy(copy, source));
    TRY(ARRAY_RESERVE(&copy->nodes, source->nodes.count));
    for (; copy->nodes.count < source->nodes.count; copy->nodes.count++) {
        const struct node *original = &source->nodes.items[copy->nodes.count];
        struct node *node = &copy->nodes.items[copy->nodes.count];
        *node = node_definition(original);
        if (device->traits.type == EG_FLOAT64)
            bypass_shortcut(original, node);
        node->shape = original->shape;
        node->built_for = original->built_for;
        node->gradient_of.y = NO_NODE;
    }
    for (size_t i = 0; i < needed->count; i++) {
        const struct node *node = &source->nodes.items[needed->items[i]];
        if (!node_is_leaf(node))
            continue;
        TRY(copy_leaf(source, node, copy, &copy->nodes.items[needed->items[i]]));
        /* The checks of gradients read the reference's values in place, as doubles. */
        if (device->traits.type == EG_FLOAT64 && declared_type(source, node) != EG_NO_TYPE)
            TRY(replica_evaluate(copy, &needed->items[i], 1));
    }
    return EG_OK;
}

eg_status replica_evaluate(eg_graph *replica, const node_id *nodes, size_t count)
{
    return evaluate_and_keep_nodes(replica, nodes, count, DENSE_VALUE);
}
