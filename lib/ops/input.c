/* Ops that bring values into a graph. */
#include "device/recording.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "ops/compose.h"
#include "ops/integer_nodes.h"
#include <stdlib.h>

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

/* `integers` is the type that words stand for, or EG_NO_TYPE for numbers. */
static eg_expr add_leaf(eg_graph *graph, const struct op *op, const eg_shape *shape,
                        const void *data, eg_type integers)
{
    if (integers == EG_NO_TYPE)
        return graph_add(graph, shape, &(struct node){.op = op});
    return graph_add_integers(graph, shape, integers, range_of(data, shape_count(shape)),
                              &(struct node){.op = op});
}

/* For any integer type, the data is words. */
static eg_expr add_input(eg_graph *graph, const struct op *op, const eg_shape *shape,
                         const void *data, eg_type type)
{
    eg_status status = graph_check(graph, op->name);
    if (status != EG_OK)
        return error_expr(status);
    const eg_type integers = is_integer(type) ? type : EG_NO_TYPE;
    type = is_integer(type) ? EG_INT32 : type;
    struct buffer *value = NULL;
    status = make_value(graph, shape, data, type, op == &view_op, &value);
    if (status == EG_OK && op == &view_op)
        status = borrowed_add(&graph->borrowed, data, (size_t)shape_count(shape) * type_size(type));
    if (status == EG_OK)
        return graph_set_value(graph, add_leaf(graph, op, shape, data, integers), value);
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

enum { FEW = 256 };

/* A few words wait on the host, so that a batched pass uploads those of all examples at once. */
static eg_expr input_words(eg_graph *graph, const eg_shape *shape, eg_type type,
                           const int32_t *data)
{
    static const struct op op = {"input_indices", 0, HOLDS_INLINE_INDICES,
                                 .lower = lower_few_indices_node};
    const bool is_sound =
        data && graph_check(graph, op.name) == EG_OK && shape_check(shape) == EG_OK;
    const int64_t count = is_sound ? shape_count(shape) : 0;
    if (count == 0 || count > FEW || graph->is_planned)
        return add_input(graph, &indices_op, shape, data, type);
    struct node node = {.op = &op};
    REQUIRE(op.name, graph_add_attributes(graph, NULL, (size_t)count * sizeof *data, &node));
    memcpy(graph->attributes.items + node.index, data, (size_t)count * sizeof *data);
    return graph_add_integers(graph, shape, type, range_of(data, count), &node);
}

eg_expr eg_input_indices(eg_graph *graph, eg_shape shape, const int32_t *data)
{
    return tagged(input_words(graph, &shape, EG_INT32, data));
}

eg_expr eg_index(eg_graph *graph, int32_t index)
{
    return eg_input_indices(graph, EG_SCALAR, &index);
}

static const char typed_call[] = "input_typed";

/* `words` has room for the elements. */
static eg_expr input_widened(eg_graph *graph, const eg_shape *shape, eg_type type, const void *data,
                             int32_t *words)
{
    const size_t count = (size_t)shape_count(shape);
    bool fits = true;
    for (size_t i = 0; i < count; i++) {
        const int64_t value = load_integer(type, data, i);
        words[i] = (int32_t)value;
        fits &= words[i] == value;
    }
    if (fits || type == EG_UINT32)
        return input_words(graph, shape, type, words);
    const eg_expr low = input_words(graph, shape, EG_INT32, words);
    for (size_t i = 0; i < count; i++)
        words[i] = (int32_t)(load_integer(type, data, i) >> 32);
    return graph_add_pair(type, low, input_words(graph, shape, EG_INT32, words));
}

/* Bytes stay packed, and other types are widened here, which tells their range. */
static eg_expr input_many(eg_graph *graph, const eg_shape *shape, eg_type type, const void *data)
{
    const bool packs = type_size(type) == 1;
    const int64_t count = shape_count(shape);
    const eg_shape of_words = EG_SHAPE(packs ? packed_words(type, count) : count);
    int32_t *words = allocate_zeroed((size_t)of_words.sizes[0], sizeof *words);
    REQUIRE(typed_call, words ? EG_OK : EG_OUT_OF_MEMORY);
    if (packs)
        memcpy(words, data, (size_t)count);
    const eg_expr x = packs
                          ? unpack_words(add_input(graph, &indices_op, &of_words, words, EG_INT32),
                                         type, shape, NULL)
                          : input_widened(graph, shape, type, data, words);
    free(words);
    return x;
}

static eg_expr input_narrow(eg_graph *graph, const eg_shape *shape, eg_type type, const void *data)
{
    static const struct op op = {.name = "input", .flags = HAS_TYPE};
    const struct storage storage = storage_of(type, shape);
    struct buffer *value;
    REQUIRE(typed_call, transfer_narrow_in(graph->stream.device, data, &storage, &value));
    return leaf_with_value(graph, graph_add(graph, shape, &(struct node){.op = &op, .index = type}),
                           value);
}

eg_expr eg_input_typed(eg_graph *graph, eg_shape shape, eg_type type, const void *data)
{
    const eg_status status = graph_check(graph, typed_call);
    if (status != EG_OK)
        return error_expr(status);
    REQUIRE(typed_call, check_element_type(type));
    REQUIRE(typed_call, shape_check_given(&shape));
    REQUIRE(typed_call, shape_check_array(&shape, "data", data, (size_t)shape_count(&shape)));
    if (type == EG_FLOAT32)
        return named(typed_call, eg_input(graph, shape, data));
    if (is_narrow(type))
        return input_narrow(graph, &shape, type, data);
    int32_t words[FEW];
    return tagged(named(typed_call, shape_count(&shape) > FEW
                                        ? input_many(graph, &shape, type, data)
                                        : input_widened(graph, &shape, type, data, words)));
}
