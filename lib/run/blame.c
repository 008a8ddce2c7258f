/* Describing nodes in the report and in the error message. */
#include "run/blame.h"

#include "device/transfer.h"
#include "graph/print.h"

#include <stdlib.h>

static const char *op_name(const eg_graph *graph, const struct node *node)
{
    return node->op->flags & HAS_RULE ? rule_name(graph, node) : node->op->name;
}

eg_status blame(const eg_graph *graph, const struct node *node)
{
    struct text text = {0};
    const node_id id = original_of(graph, (node_id)(node - graph->nodes.items));
    node = &graph->nodes.items[id];
    const bool is_backward = node->built_for != NO_NODE;
    last_report()->node = id;
    report_op(op_name(graph, node),
              is_backward ? op_name(graph, &graph->nodes.items[node->built_for]) : "");
    add_definition(&text, graph, id);
    if (is_backward) {
        text_add(&text, ", in the backward step of ");
        add_definition(&text, graph, node->built_for);
    }
    error_add_context("%.500s", text.failed ? last_report()->op : text_result(&text));
    free(text.chars.items);
    return EG_CHECK_FAILED;
}

/* Returns the element of the first shape that broadcasting puts at `element` of the second. */
static size_t source_element(const eg_shape *part, const eg_shape *whole, size_t element)
{
    dim_set broadcast = shape_broadcast_dims(part, whole);
    size_t source = 0, stride = 1;
    for (int dim = whole->rank; dim >= 0; dim--) {
        size_t size = (size_t)dim_size(whole, dim);
        if (!(broadcast & dim_bit(dim))) {
            source += element % size * stride;
            stride *= size;
        }
        element /= size;
    }
    return source;
}

eg_status node_to_doubles(const eg_graph *graph, const struct node *node, double **values)
{
    const int64_t count = node_count(graph, node);
    if (!node->holds_indices)
        return transfer_to_doubles(graph->stream.device, node->value, count, values);
    *values = allocate_zeroed((size_t)count, sizeof **values);
    int32_t *words = *values ? allocate_zeroed((size_t)count, sizeof *words) : NULL;
    const eg_status status =
        words ? transfer_out(graph->stream.device, node->value, words, EG_INT32, count)
              : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        convert_elements(*values, EG_FLOAT64, words, EG_INT32, (size_t)count);
    free(words);
    return status;
}

void report_inputs(const eg_graph *graph, const struct node *node)
{
    unsigned flags = node->op->flags;
    if (!(flags & (IS_MAP | HAS_AXIS)) ||
        flags & (HAS_AXES | HAS_RULE | HAS_CUSTOM_GRADIENT | MOVES_ELEMENTS))
        return;
    struct message message = *last_error();
    for (int which = 0; which < node->op->arity; which++) {
        const struct node *argument = node_argument(graph, node, which);
        double *values;
        if (node_to_doubles(graph, argument, &values) == EG_OK) {
            double input = values[source_element(node_shape(graph, argument),
                                                 node_shape(graph, node), last_report()->element)];
            message_add(&message, "%s %.9g", which ? " and" : "; the input there is", input);
            if (which == 0)
                last_report()->input = input;
        }
        free(values);
    }
    *last_error() = message;
}

struct message report_variable(const eg_graph *graph, const struct node *leaf, size_t element)
{
    struct message name;
    if (!(leaf->op->flags & HAS_PARAMETER)) {
        message_set(&name, "v%td", leaf - graph->nodes.items);
        report_variable_name(name.text, element);
        message_set(&name, "input %s", last_report()->variable);
        return name;
    }
    struct text text = {0};
    report_variable_name(eg_parameter_name(graph->parameter_uses.items[leaf->index].parameter),
                         element);
    add_quoted(&text, last_report()->variable);
    message_set(&name, "parameter %s", text.failed ? "" : text_result(&text));
    free(text.chars.items);
    return name;
}
