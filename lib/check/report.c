/* Reports. They keep copies of their texts, so they outlive graphs and devices. */
#include "check/report.h"

#include "device/transfer.h"
#include "graph/print.h"
#include "ops/rule.h"

#include <math.h>
#include <stdlib.h>

enum { NAME_SIZE = 256 };

static _Thread_local struct {
    eg_report report;
    char op[NAME_SIZE], gradient_of[NAME_SIZE], device[NAME_SIZE], variable[NAME_SIZE];
} current;

eg_report *last_report(void)
{
    current.report.op = current.op;
    current.report.gradient_of = current.gradient_of;
    current.report.device = current.device;
    current.report.variable = current.variable;
    return &current.report;
}

const eg_report *eg_last_report(void)
{
    return last_report();
}

void report_reset(void)
{
    current.report = (eg_report){0};
    report_finding(EG_NO_FINDING, NULL, 0, 0, 0);
}

static double float_rank(double x)
{
    uint32_t bits;
    memcpy(&bits, &(float){(float)x}, sizeof bits);
    return bits >> 31 ? -1.0 - (bits & INT32_MAX) : bits;
}

double ulp_distance(double a, double b)
{
    if (isnan(a) || isnan(b))
        return isnan(a) && isnan(b) ? 0 : INFINITY;
    return fabs(float_rank(a) - float_rank(b));
}

static void set_name(char *name, const char *text)
{
    (void)snprintf(name, NAME_SIZE, "%s", text);
}

void report_finding(eg_finding finding, const eg_device *device, size_t element, double got,
                    double want)
{
    eg_report *report = &current.report;
    report->finding = finding;
    report->node = report->variable_element = 0;
    report->element = element;
    report->input = NAN;
    report->got = got;
    report->want = want;
    report->ulp = ulp_distance(got, want);
    *current.op = *current.gradient_of = *current.variable = '\0';
    set_name(current.device, eg_device_name(device));
}

static const char *op_name(const eg_graph *graph, const struct node *node)
{
    return node->op->attributes & HAS_RULE ? rule_name(graph, node) : node->op->name;
}

eg_status blame(const eg_graph *graph, const struct node *node)
{
    struct text text = {0};
    current.report.node = original_of(graph, (node_id)(node - graph->nodes.items));
    node = &graph->nodes.items[current.report.node];
    set_name(current.op, op_name(graph, node));
    add_definition(&text, graph, current.report.node);
    if (node->serves != NO_NODE) {
        set_name(current.gradient_of, op_name(graph, &graph->nodes.items[node->serves]));
        text_add(&text, ", in the backward step of ");
        add_definition(&text, graph, node->serves);
    }
    error_add_context("%.500s", text.failed ? current.op : text_result(&text));
    free(text.chars.items);
    return EG_CHECK_FAILED;
}

/* The element of `part` that lands on this one of `whole`, when it is broadcast. */
static size_t source_element(const eg_shape *part, const eg_shape *whole, size_t element)
{
    dim_set stretched = shape_stretched(part, whole);
    size_t source = 0, stride = 1;
    for (int dim = whole->rank; dim >= 0; dim--) {
        size_t size = (size_t)dim_size(whole, dim);
        if (!(stretched & dim_bit(dim))) {
            source += element % size * stride;
            stride *= size;
        }
        element /= size;
    }
    return source;
}

void report_inputs(const eg_graph *graph, const struct node *node)
{
    unsigned attributes = node->op->attributes;
    if (!(attributes & (IS_MAP | HAS_AXIS)) ||
        attributes & (HAS_AXES | HAS_RULE | IS_SHORTCUT | MOVES_ELEMENTS))
        return;
    struct message message = *last_error();
    for (int which = 0; which < node->op->arity; which++) {
        const struct node *argument = node_argument(graph, node, which);
        double *values;
        if (transfer_to_doubles(graph->allocator.device, argument->value,
                                node_count(graph, argument), &values) == EG_OK) {
            double input = values[source_element(node_shape(graph, argument),
                                                 node_shape(graph, node), current.report.element)];
            message_add(&message, "%s %.9g", which ? " and" : "; the input there is", input);
            if (which == 0)
                current.report.input = input;
        }
        free(values);
    }
    *last_error() = message;
}

struct message report_variable(const eg_graph *graph, const struct node *leaf, size_t element)
{
    struct message name;
    current.report.variable_element = element;
    (void)snprintf(current.variable, NAME_SIZE, "v%td", leaf - graph->nodes.items);
    message_set(&name, "input %s", current.variable);
    if (leaf->op->attributes & HAS_PARAMETER) {
        struct text text = {0};
        set_name(current.variable,
                 eg_parameter_name(graph->parameter_uses.items[leaf->index].parameter));
        add_quoted(&text, current.variable);
        message_set(&name, "parameter %s", text.failed ? "" : text_result(&text));
        free(text.chars.items);
    }
    return name;
}
