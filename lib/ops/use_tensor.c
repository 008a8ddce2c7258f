/* A tensor as an input of a graph: a leaf that holds its buffer, and a view of that. */
#include "ops/gather.h"
#include "ops/integer_nodes.h"
#include "store/tensor.h"

static const struct op dense_op = {.name = "tensor"}, view_op = SLICE_OP("tensor", 0);
static const struct op narrow_op = {.name = "tensor", .flags = HAS_TYPE};
static const struct op memory_op = {.name = "tensor_memory", .flags = MAY_HAVE_GAPS};

static struct index_range range_of_tensor(const eg_tensor *tensor)
{
    return tensor->has_bounds
               ? (struct index_range){tensor->lowest_index, tensor->highest_index, false}
               : ANY_INDEX;
}

static eg_expr add_leaf(eg_graph *graph, const struct op *op, const eg_tensor *tensor,
                        const eg_shape *shape)
{
    const struct index_range range =
        is_packed(tensor->integers) ? ANY_INDEX : range_of_tensor(tensor);
    const struct node node = {.op = op,
                              .index = op == &narrow_op ? tensor->buffer->storage.type : 0};
    const eg_expr leaf = tensor->integers ? graph_add_indices(graph, shape, range, &node)
                                          : graph_add(graph, shape, &node);
    return leaf_with_value(graph, leaf, buffer_share(tensor->buffer));
}

static eg_expr use_packed(eg_graph *graph, const eg_tensor *tensor)
{
    const eg_shape of_words = EG_SHAPE(packed_words(tensor->integers, shape_count(&tensor->shape)));
    const struct index_range range = range_of_tensor(tensor);
    return unpack_words(add_leaf(graph, &dense_op, tensor, &of_words), tensor->integers,
                        &tensor->shape, tensor->has_bounds ? &range : NULL);
}

/* No element repeats if each stride steps over all that the shorter ones reach. */
static bool may_repeat_elements(const eg_shape *shape, const struct tensor_layout *layout)
{
    for (int dim = 0; dim <= shape->rank; dim++) {
        int64_t reach = 0;
        for (int other = 0; other <= shape->rank; other++)
            if (other != dim && imaxabs(layout->strides[other]) <= imaxabs(layout->strides[dim]))
                reach += imaxabs(layout->strides[other]) * (dim_size(shape, other) - 1);
        if (dim_size(shape, dim) > 1 && imaxabs(layout->strides[dim]) <= reach)
            return true;
    }
    return false;
}

eg_expr eg_use_tensor(eg_graph *graph, eg_tensor *tensor)
{
    const eg_status status = graph_check(graph, "use_tensor");
    if (status != EG_OK)
        return error_expr(status);
    if (!tensor)
        return REFUSE("use_tensor: tensor is NULL");
    if (tensor->device != graph->stream.device)
        return REFUSE("use_tensor: the tensor lives on one device (%s), and the graph on another "
                      "(%s)",
                      tensor->device->name, graph->stream.device->name);
    if (is_packed(tensor->integers))
        return tagged(use_packed(graph, tensor));
    if (tensor_is_dense(tensor))
        return tagged(add_leaf(graph, buffer_is_narrow(tensor->buffer) ? &narrow_op : &dense_op,
                               tensor, &tensor->shape));

    const eg_shape whole_shape = EG_SHAPE(tensor->memory.bytes / type_size(tensor->memory.type));
    const struct tensor_layout layout = layout_of_memory(&tensor->shape, &tensor->memory);
    const eg_expr whole = add_leaf(graph, &memory_op, tensor, &whole_shape);
    if (!expr_is_live(whole))
        return whole;
    struct pattern pattern = pattern_of(&tensor->shape);
    pattern.start = layout.offset;
    for (int dim = 0; dim <= tensor->shape.rank; dim++)
        pattern.dims[dim].whole = layout.strides[dim];
    const eg_expr view =
        gather(&view_op, whole, (struct placement){&pattern, NO_NODE}, &tensor->shape, 0);
    /* Only a check asks for the leaf's gradient, and a view's rule cannot add repeated elements. */
    if (expr_is_live(view))
        node_of(view)->zero_gradient = may_repeat_elements(&tensor->shape, &layout);
    return tagged(view);
}
