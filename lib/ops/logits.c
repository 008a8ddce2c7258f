/* Finds the logits behind probabilities. The search goes back through each op that only passes
 * elements on, until it meets a sigmoid, and then repeats those ops on the sigmoid's argument. */
#include "ops/logits.h"

#include "ops/compose.h"
#include "ops/primitives.h"
#include "ops/rule.h"

enum { DEEPEST_SIGMOID = 8 };

/* The search enters no concatenation below another, or below a gather, since repeating it could
 * cost far more than the probabilities did. */
struct search {
    int depth;
    bool skips_lists;
};

/* The arguments that supply a node's elements. */
struct sources {
    int first, end;
};

static bool is_sigmoid(const struct node *node)
{
    return node->op == &map_ops[MAP_SIGMOID];
}

static bool is_complement(const eg_graph *graph, const struct node *node)
{
    if (!(node->op->flags & IS_MAP) || node->op->primitive != MAP_SUB)
        return false;
    if (node->op->arity == 1)
        return node->op->flags & CONSTANT_FIRST && node->constant == 1;
    const struct node *minuend = node_argument(graph, node, 0);
    return minuend->op == &fill_op && minuend->constant == 1;
}

static struct sources sources_of(const eg_graph *graph, const struct node *node,
                                 struct search search)
{
    const struct op *op = node->op;
    const bool is_move = op->flags & MOVES_ELEMENTS;
    const bool is_copy = op->flags & IS_MAP && op->primitive == MAP_COPY && op->arity == 1;
    /* A user's rule ends the search, and so must the identity that a collection leaves of it. */
    if (search.depth == DEEPEST_SIGMOID || op == &identity_op)
        return (struct sources){0};
    if (op->arity == VARIADIC)
        return (struct sources){
            0, is_move && op->flags & HAS_AXIS && !search.skips_lists ? node_arity(node) : 0};
    if (op == &map_ops[MAP_EITHER])
        return (struct sources){0, 2};
    if (op == &map_ops[MAP_KEEP_IF] || op == &map_ops[MAP_KEEP_UNLESS] ||
        is_complement(graph, node))
        return (struct sources){op->arity - 1, op->arity};
    return (struct sources){0, is_move || is_copy};
}

static struct search below(const struct node *node, struct search search)
{
    return (struct search){search.depth + 1, search.skips_lists || node->op->arity == VARIADIC ||
                                                 node->op->flags & IS_GATHER};
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_SIGMOID bounds it. */

static bool leads_to_sigmoid(const eg_graph *graph, const struct node *node, struct search search)
{
    const struct sources sources = sources_of(graph, node, search);
    for (int which = sources.first; which < sources.end; which++)
        if (leads_to_sigmoid(graph, node_argument(graph, node, which), below(node, search)))
            return true;
    return is_sigmoid(node);
}

static eg_expr moved_logits(eg_expr p, struct search search, bool *is_partial)
{
    eg_graph *graph = p.graph_;
    const struct node original = *node_of(p);
    if (is_sigmoid(&original))
        return expr_at(graph, original.arguments[0]);
    if (!leads_to_sigmoid(graph, &original, search)) {
        *is_partial = true;
        return fill_like(p, 0);
    }
    const struct sources sources = sources_of(graph, &original, search);
    const bool is_variadic = original.op->arity == VARIADIC;
    struct node node = {.op = original.op,
                        .arguments = {original.arguments[0], original.arguments[1]},
                        .index = original.index,
                        .dims = original.dims,
                        .zero_gradient = original.zero_gradient};
    node_id *list;
    if (is_variadic)
        REQUIRE("concat", graph_add_list(graph, (size_t)sources.end, &node, &list));
    for (int which = sources.first; which < sources.end; which++) {
        eg_expr source = expr_at(graph, argument_id(graph, &original, which));
        eg_expr logits = moved_logits(source, below(&original, search), is_partial);
        if (!expr_is_live(logits))
            return logits;
        if (is_complement(graph, &original))
            return broadcast_like(eg_neg(logits), p);
        list = is_variadic ? graph->lists.items + node.arguments[0] : node.arguments;
        list[which] = logits.node_;
    }
    /* A selection gives 0 where it drops an element. */
    *is_partial |= original.zero_gradient;
    return graph_add_like(p, &node);
}

static eg_status list_path(const eg_graph *graph, node_id id, struct search search, node_list *path)
{
    const struct node *node = &graph->nodes.items[id];
    if (!leads_to_sigmoid(graph, node, search))
        return EG_OK;
    const struct sources sources = sources_of(graph, node, search);
    for (int which = sources.first; which < sources.end; which++)
        TRY(list_path(graph, argument_id(graph, node, which), below(node, search), path));
    return ARRAY_APPEND(path, id);
}

/* NOLINTEND(misc-no-recursion) */

bool has_logits(eg_expr p)
{
    return leads_to_sigmoid(p.graph_, node_of(p), (struct search){0});
}

eg_expr logits_of(eg_expr p, bool *is_partial)
{
    return moved_logits(p, (struct search){0}, is_partial);
}

eg_status list_path_to_logits(eg_expr p, node_list *path)
{
    return list_path(p.graph_, p.node_, (struct search){0}, path);
}
