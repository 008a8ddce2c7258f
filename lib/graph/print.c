/* Graphs as text and as Graphviz. */
#include "graph/print.h"

#include "base/decimal.h"
#include "graph/indices.h"
#include "lower/product.h"

#include <inttypes.h>
#include <stdlib.h>

void add_quoted(struct text *text, const char *name)
{
    text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            text_add(text, "\\x%02x", *c);
        else
            text_add(text, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
    text_add(text, "\"");
}

static void add_dims(struct text *text, dim_set dims)
{
    for (int dim = 0; dim < MAX_DIMS; dim++) {
        if (!(dims & dim_bit(dim)))
            continue;
        if (dim == 0)
            text_add(text, "batch");
        else
            text_add(text, "%s%d", dims & (dim_bit(dim) - 1) ? "," : "", dim - 1);
    }
}

static void add_call(struct text *text, const eg_graph *graph, const struct node *node)
{
    const struct op *op = node->op;
    text_add(text, "%s(", op->name);
    for (int which = 0; which < node_arity(node); which++)
        text_add(text, "%sv%" PRIu32, which ? ", " : "", argument_id(graph, node, which));
    if (op->flags & HAS_PARAMETER)
        add_quoted(text, eg_parameter_name(graph->parameter_uses.items[node->index].parameter));
    if (op->flags & HAS_RULE) {
        text_add(text, ", rule=");
        add_quoted(text, rule_name(graph, node));
    }
    if (op->flags & HAS_TYPE)
        text_add(text, "%stype=%s", node_arity(node) ? ", " : "", type_traits[node->index].name);
    if (op->flags & HAS_CONSTANT) {
        text_add(text, "%sc=", node_arity(node) ? ", " : "");
        text_add(text, "%s", float_text(node->constant).chars);
    }
    if (op->flags & (HAS_AXIS | HAS_AXES)) {
        text_add(text, op->flags & HAS_AXES ? ", axes=[" : ", axis=");
        add_dims(text, node->dims);
        text_add(text, "%s", op->flags & HAS_AXES ? "]" : "");
    }
    if (op->flags & IS_PRODUCT && node->dims & (TRANSPOSED_A | TRANSPOSED_B))
        text_add(text, ", transposed=%s%s", node->dims & TRANSPOSED_A ? "a" : "",
                 node->dims & TRANSPOSED_B ? "b" : "");
    if (node->reverse)
        text_add(text, ", reverse=true");
    if (op->flags & HAS_GRADIENT_MODE)
        text_add(text, ", gradient=%s", node->zero_gradient ? "zero" : "straight_through");
    text_add(text, ")");
}

void add_definition(struct text *text, const eg_graph *graph, size_t id)
{
    const struct node *node = &graph->nodes.items[id];
    text_add(text, "v%zu = ", id);
    add_call(text, graph, node);
    text_add(text, " : ");
    if (node->holds_indices)
        text_add(text, "%s ", integers_name(graph->shapes.items[node->shape].integers.type));
    text_add(text, "%s", SHAPE_TEXT(node_shape(graph, node)));
}

/* Graphviz reads escapes and HTML entities even in a quoted label. */
static void add_dot_label(struct text *text, const char *label)
{
    for (const char *c = label; *c; c++) {
        if (*c == '&')
            text_add(text, "&amp;");
        else
            text_add(text, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
}

const char *eg_expr_text(eg_expr x)
{
    if (expr_check(untagged(x), "expr_text", "x") != EG_OK)
        return NULL;
    text_reset(&x.graph_->text);
    add_call(&x.graph_->text, x.graph_, node_of(x));
    return text_result(&x.graph_->text);
}

const char *eg_graph_text(eg_graph *graph)
{
    if (graph_check(graph, "graph_text") != EG_OK)
        return NULL;
    text_reset(&graph->text);
    for (size_t id = 0; id < graph->nodes.count; id++) {
        add_definition(&graph->text, graph, id);
        text_add(&graph->text, "\n");
    }
    return text_result(&graph->text);
}

const char *eg_graph_dot(eg_graph *graph)
{
    if (graph_check(graph, "graph_dot") != EG_OK)
        return NULL;
    struct text *text = &graph->text, label = {0};
    text_reset(text);
    text_add(text, "digraph equigrad {\n  rankdir=LR;\n  node [shape=box];\n");
    for (size_t id = 0; id < graph->nodes.count && !label.failed; id++) {
        text_reset(&label);
        add_definition(&label, graph, id);
        text_add(text, "  v%zu [label=\"", id);
        add_dot_label(text, label.failed ? "" : text_result(&label));
        text_add(text, "\"];\n");
        const struct node *node = &graph->nodes.items[id];
        for (int which = 0; which < node_arity(node); which++)
            text_add(text, "  v%" PRIu32 " -> v%zu;\n", argument_id(graph, node, which), id);
    }
    text_add(text, "}\n");
    free(label.chars.items);
    return label.failed ? NULL : text_result(text);
}
