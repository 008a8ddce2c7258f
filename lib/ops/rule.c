/* Attaching a user's gradient rule, and calling it. */
#include "ops/rule.h"

#include "base/options.h"
#include "ops/gradient_helpers.h"

#include <stdlib.h>

/* A rule that differentiates its own result would never end. */
enum { DEEPEST_RULES = 32 };

/* Calls a user's rule, which may start a sweep of its own. The outer sweep's list of nodes is set
 * aside meanwhile. */
static eg_expr call_nested(eg_graph *graph, const struct rule *rule, const eg_rule_step *step)
{
    node_list outer = graph->visited;
    graph->visited = graph->spare_visited;
    graph->spare_visited = (node_list){0};
    graph->running_rules++;
    eg_expr gradient = rule->gradient(step, rule->context);
    graph->running_rules--;
    free(graph->spare_visited.items);
    graph->spare_visited = graph->visited;
    graph->visited = outer;
    return gradient;
}

static eg_status check_gradient(eg_expr gradient, eg_expr input)
{
    TRY(expr_check(gradient, "the result", "it"));
    if (gradient.graph_ != input.graph_)
        return FAIL(EG_INVALID_ARGUMENT, "the result belongs to another graph");
    eg_shape both;
    if (shape_broadcast(expr_shape(gradient), expr_shape(input), &both) != EG_OK ||
        !eg_shape_equal(both, *expr_shape(gradient)))
        return FAIL(EG_INVALID_ARGUMENT, "the result has shape %s, but the input has %s",
                    SHAPE_TEXT(expr_shape(gradient)), SHAPE_TEXT(expr_shape(input)));
    return EG_OK;
}

static eg_status call(eg_expr rule_node, eg_expr upstream, eg_expr *gradient)
{
    eg_graph *graph = rule_node.graph_;
    const struct rule rule = graph->rules.items[node_of(rule_node)->index];
    if (graph->running_rules == DEEPEST_RULES)
        return FAIL(EG_INVALID_ARGUMENT,
                    "rules are nested %d deep; differentiate a step's original, not its result",
                    DEEPEST_RULES);
    eg_expr few[8], *inputs = few;
    if (rule.input_count > sizeof few / sizeof *few &&
        !(inputs = allocate_zeroed(rule.input_count, sizeof *inputs)))
        return EG_OUT_OF_MEMORY;
    for (uint32_t i = 0; i < rule.input_count; i++)
        inputs[i] = expr_at(graph, rule_input(graph, &rule, i));

    *gradient =
        call_nested(graph, &rule,
                    &(eg_rule_step){.graph = graph,
                                    .inputs = inputs,
                                    .input_count = rule.input_count,
                                    .which = rule_node.node_ - rule.first_node,
                                    .upstream = upstream,
                                    .result = expr_at(graph, rule_result(&rule)),
                                    .original = expr_at(graph, rule_original(graph, &rule))});
    if (inputs != few)
        free(inputs);
    return EG_OK;
}

eg_expr rule_apply(eg_expr rule_node, eg_expr upstream)
{
    eg_graph *graph = rule_node.graph_;
    eg_expr input = expr_at(graph, node_of(rule_node)->arguments[1]), gradient;
    node_id outer_building_for = graph->building_for;
    graph->building_for = rule_node.node_;
    eg_status status = call(rule_node, upstream, &gradient);
    if (status == EG_OK)
        status = check_gradient(gradient, input);
    if (status == EG_OK)
        gradient = sum_like(gradient, input);
    graph->building_for = outer_building_for;

    /* Only the outermost of nested rules is named, or their names would crowd out the cause. */
    if (status != EG_OK && !graph->running_rules)
        error_add_context("rule \"%.200s\", input %u", rule_name(graph, node_of(rule_node)),
                          rule_node.node_ -
                              graph->rules.items[node_of(rule_node)->index].first_node);
    return status == EG_OK ? gradient : error_expr(status);
}

static eg_expr rule_node_gradient(const struct backward_step *step)
{
    return step->which == 0 ? step->upstream : rule_apply(step->result, step->upstream);
}

static const struct op rule_op = {"with_gradient", 2, IS_MAP | HAS_RULE | IS_VIEW, MAP_COPY,
                                  .gradient = rule_node_gradient};
const struct op identity_op = {"with_gradient", 1, IS_MAP | IS_VIEW, MAP_COPY,
                               .gradient = unchanged_gradient};

static eg_status check_arguments(const eg_expr *inputs, size_t n, const eg_rule *given,
                                 eg_rule *rule)
{
    TRY(READ_OPTIONS(given, rule, flags));
    if (!rule->gradient)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", given ? "the rule's gradient" : "rule");
    if (rule->flags & ~(unsigned)EG_RULE_IS_ESTIMATE)
        return FAIL(EG_INVALID_ARGUMENT, "the rule has unknown flags, %#x", rule->flags);
    if (n == 0 || n > INT32_MAX || !inputs)
        return FAIL(EG_INVALID_ARGUMENT, "inputs must hold from 1 to %d expressions", INT32_MAX);
    return EG_OK;
}

static eg_status add_rule(eg_graph *graph, const eg_rule *rule, void *context, size_t n)
{
    const char *name = rule->name && *rule->name ? rule->name : rule_op.name;
    size_t start = graph->names.count, size = strlen(name) + 1;
    TRY(ARRAY_RESERVE(&graph->names, start + size));
    memcpy(graph->names.items + start, name, size);
    graph->names.count += size;
    return ARRAY_APPEND(&graph->rules, (struct rule){rule->gradient, NULL, context, start,
                                                     (node_id)graph->nodes.count, (uint32_t)n,
                                                     rule->flags & EG_RULE_IS_ESTIMATE});
}

eg_expr eg_with_owned_gradient(eg_expr y, const eg_expr *inputs, size_t n, const eg_rule *rule,
                               void *context, void (*release)(void *context))
{
    if (!expr_is_live(y))
        return expr_reject(rule_op.name, 1, &y, (const char *[]){"y"});
    eg_rule known = {0};
    eg_status status = check_arguments(inputs, n, rule, &known);
    for (size_t i = 0; status == EG_OK && i < n; i++)
        if (!exprs_are_live(y, inputs[i]))
            return expr_reject(rule_op.name, 2, (eg_expr[]){y, inputs[i]},
                               (const char *[]){"y", "an input"});
    if (status == EG_OK)
        status = add_rule(y.graph_, &known, context, n);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", rule_op.name));

    eg_graph *graph = y.graph_;
    const uint32_t index = (uint32_t)graph->rules.count - 1;
    for (size_t i = 0; i < n && expr_is_live(y); i++)
        y = graph_add_like(y, &(struct node){.op = &rule_op,
                                             .arguments = {y.node_, inputs[i].node_},
                                             .index = index,
                                             .zero_gradient = i == 0});
    if (expr_is_live(y)) {
        graph->rules.items[index].release = release;
    } else {
        graph_truncate(graph, graph->rules.items[index].first_node);
        rules_truncate(graph, index);
    }
    return y;
}

eg_expr eg_with_gradient(eg_expr y, const eg_expr *inputs, size_t n, const eg_rule *rule,
                         void *context)
{
    return eg_with_owned_gradient(y, inputs, n, rule, context, NULL);
}
