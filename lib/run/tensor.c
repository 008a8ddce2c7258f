/* The calls on tensors that compute: taking one from an expression, and reading one. */
#include "run/tensor.h"
#include "graph/indices.h"
#include "graph/values.h"
#include "lower/pattern.h"
#include "ops/integer_nodes.h"
#include "run/evaluate.h"
#include "store/parameter.h"

/* Whether the node's value can be shared as it lies, and its layout if so. */
static bool find_layout(eg_graph *graph, const struct node *node, struct tensor_layout *layout)
{
    if (!node->is_view || node_is_narrow(node) || node->value->size_class == BORROWED_CLASS)
        return false;
    layout->offset = node_strides(graph, node)->offset;
    return steps_by_dim(node_strides(graph, node), node_shape(graph, node), layout->strides);
}

static eg_status take_tensor(eg_expr x, eg_tensor **tensor)
{
    eg_graph *graph = x.graph_;
    const eg_type integers = integer_type_of(x);
    TRY(requests_begin(graph, 1)); /* which refuses a plan's graph before that gains a node */
    const eg_expr stored = is_packed(integers) ? packed_words_of(x) : x;
    TRY(eg_expr_status(stored));
    TRY(evaluate_and_keep_as((eg_expr[]){stored, x},
                             is_packed(integers) && !node_is_leaf(node_of(stored)) ? 2 : 1,
                             ANY_VIEW));
    struct buffer *buffer;
    struct tensor_layout layout = {0};
    if (find_layout(graph, node_of(stored), &layout)) {
        buffer = buffer_share(node_of(stored)->value);
    } else {
        TRY(evaluate_and_hold(stored, &buffer));
        layout = dense_layout(expr_shape(x));
    }
    TRY(tensor_adopt(graph->stream.device, expr_shape(x), integers, buffer, &layout, tensor));
    bound_tensor(*tensor, x);
    return EG_OK;
}

eg_status eg_tensor_of(eg_expr x, eg_tensor **tensor)
{
    if (!tensor)
        return FAIL(EG_INVALID_ARGUMENT, "tensor_of: tensor is NULL");
    *tensor = NULL;
    x = untagged(x);
    TRY(expr_check(x, "tensor_of", "x"));
    const eg_status status = take_tensor(x, tensor);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "tensor_of");
}

/* Makes a graph for one call on a tensor. The caller frees it, even on failure. */
static eg_status use_alone(eg_tensor *tensor, bool wants_indices, eg_graph **graph, eg_expr *x)
{
    *graph = NULL;
    if (!tensor)
        return FAIL(EG_INVALID_ARGUMENT, "tensor is NULL");
    if (is_integer(tensor->integers) != wants_indices)
        return FAIL(EG_INVALID_ARGUMENT, "the tensor holds %s",
                    wants_indices ? "numbers, not indices" : "indices, not numbers");
    TRY(eg_graph_new(tensor->device, graph));
    return eg_expr_status(*x = eg_use_tensor(*graph, tensor));
}

static eg_status read_tensor(const char *call, eg_tensor *tensor, void *out, eg_type type,
                             size_t count)
{
    eg_graph *graph;
    eg_expr x;
    eg_status status = use_alone(tensor, is_integer(type), &graph, &x);
    if (status == EG_OK)
        status = type == EG_INT32     ? eg_read_indices(x, out, count)
                 : type == EG_FLOAT32 ? eg_read(x, out, count)
                                      : eg_read_typed(x, type, out, count);
    eg_graph_free(graph);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

eg_status eg_tensor_read(eg_tensor *tensor, float *out, size_t count)
{
    return read_tensor("tensor_read", tensor, out, EG_FLOAT32, count);
}

eg_status eg_tensor_read_indices(eg_tensor *tensor, int32_t *out, size_t count)
{
    return read_tensor("tensor_read_indices", tensor, out, EG_INT32, count);
}

eg_status eg_tensor_read_typed(eg_tensor *tensor, eg_type type, void *out, size_t count)
{
    return read_tensor("tensor_read_typed", tensor, out, type, count);
}

static eg_status adopt_value(eg_expr x, const char *name, eg_parameter **parameter)
{
    struct buffer *value;
    TRY(evaluate_and_hold(x, &value));
    return parameter_adopt(x.graph_->stream.device, name, expr_shape(x), value, parameter);
}

eg_status eg_parameter_of_tensor(eg_tensor *tensor, const char *name, eg_parameter **parameter)
{
    if (!parameter)
        return FAIL(EG_INVALID_ARGUMENT, "parameter_of_tensor: parameter is NULL");
    *parameter = NULL;
    name = name ? name : "";
    eg_graph *graph;
    eg_expr x;
    eg_status status = use_alone(tensor, false, &graph, &x);
    if (status == EG_OK)
        status = adopt_value(x, name, parameter);
    eg_graph_free(graph);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "parameter_of_tensor: \"%.200s\"", name);
}
