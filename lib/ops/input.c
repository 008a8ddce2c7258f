/* Ops that bring values into a graph. */
#include "device/recording.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "ops/compose.h"

const struct op input_op = {.name = "input"};
static const struct op view_op = {.name = "input_view"}, indices_op = {.name = "input_indices"};

static eg_status make_value(eg_graph *graph, const eg_shape *shape, const void *data, eg_type type,
                            bool may_borrow, struct buffer **value)
{
    TRY(shape_check_given(shape));
    int64_t count = shape_count(shape);
    TRY(shape_check_array(shape, "data", data, (size_t)count));
    if (may_borrow && device_can_borrow(graph->stream.device, type))
        return buffer_borrow(&graph->stream, data, value);
    eg_status status = transfer_in(&graph->stream, data, type, count, value);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "shape %s", SHAPE_TEXT(shape));
}

static eg_expr add_leaf(eg_graph *graph, const struct op *op, const eg_shape *shape,
                        const void *data, eg_type type)
{
    if (type != EG_INT32)
        return graph_add(graph, shape, &(struct node){.op = op});
    return graph_add_indices(graph, shape, range_of(data, shape_count(shape)),
                             &(struct node){.op = op});
}

static eg_expr add_input(eg_graph *graph, const struct op *op, const eg_shape *shape,
                         const void *data, eg_type type)
{
    eg_status status = graph_check(graph, op->name);
    if (status != EG_OK)
        return error_expr(status);
    struct buffer *value = NULL;
    status = make_value(graph, shape, data, type, op == &view_op, &value);
    if (status == EG_OK && op == &view_op)
        status = borrowed_add(&graph->borrowed, data, (size_t)shape_count(shape) * type_size(type));
    if (status == EG_OK)
        return graph_set_value(graph, add_leaf(graph, op, shape, data, type), value);
    buffer_release(&graph->stream, value);
    return error_expr(FAIL_IN(status, "%s", op->name));
}

eg_expr eg_input(eg_graph *graph, eg_shape shape, const float *data)
{
    return add_input(graph, &input_op, &shape, data, EG_FLOAT32);
}

eg_expr eg_input_double(eg_graph *graph, eg_shape shape, const double *data)
{
    return add_input(graph, &input_op, &shape, data, EG_FLOAT64);
}

eg_expr eg_input_view(eg_graph *graph, eg_shape shape, const float *data)
{
    return add_input(graph, &view_op, &shape, data, EG_FLOAT32);
}

static eg_status lower_few_indices_node(eg_graph *graph, const struct node *node, void *out)
{
    if (is_rehearsing(&graph->stream))
        return EG_OK;
    TRY(stream_finish(&graph->stream));
    return memory_write(graph->stream.device, operand_at(out), node_attributes(graph, node),
                        EG_INT32, (size_t)node_count(graph, node));
}

/* A few indices wait on the host, so that a batched pass uploads those of all examples at once. */
eg_expr eg_input_indices(eg_graph *graph, eg_shape shape, const int32_t *data)
{
    enum { FEW = 256 };
    static const struct op op = {"input_indices", 0, HOLDS_INLINE_INDICES,
                                 .lower = lower_few_indices_node};
    const bool is_sound =
        data && graph_check(graph, op.name) == EG_OK && shape_check(&shape) == EG_OK;
    const int64_t count = is_sound ? shape_count(&shape) : 0;
    if (count == 0 || count > FEW || graph->is_planned)
        return tagged(add_input(graph, &indices_op, &shape, data, EG_INT32));
    struct node node = {.op = &op};
    REQUIRE(op.name, graph_add_attributes(graph, NULL, (size_t)count * sizeof *data, &node));
    memcpy(graph->attributes.items + node.index, data, (size_t)count * sizeof *data);
    return tagged(graph_add_indices(graph, &shape, range_of(data, count), &node));
}

eg_expr eg_index(eg_graph *graph, int32_t index)
{
    return eg_input_indices(graph, EG_SCALAR, &index);
}
