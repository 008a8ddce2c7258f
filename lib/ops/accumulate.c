/* Adding up the contributions to a gradient. */
#include "batch/stack.h"
#include "ops/compose.h"
#include "plan/lower_move.h"

/* From -0, which changes no term. A stand-in's argument holds many terms. */
static eg_status compute_in_order(eg_graph *graph, const struct node *node, void *out)
{
    const int64_t count = node_count(graph, node);
    TRY(lower_fill(&graph->allocator, -0.0F, out, count));
    for (int which = 0; which < node_arity(node); which++) {
        const struct node *terms = node_argument(graph, node, which);
        struct pattern pattern;
        pattern.start = pattern.per_index = 0;
        pattern.rank = 2;
        pattern.dims[0] = (struct pattern_dim){node_count(graph, terms) / count, 0, 0};
        pattern.dims[1] = (struct pattern_dim){count, 1, 0};
        TRY(lower_scatter(&graph->allocator, &pattern, true, terms->value->memory, NULL, out,
                          count));
    }
    return EG_OK;
}

static const struct op in_order_op;

static eg_expr add_listed(const node_id *terms, size_t count, eg_expr like)
{
    struct node node = {.op = &in_order_op};
    node_id *list;
    REQUIRE("add", graph_add_list(like.graph_, count, &node, &list));
    memcpy(list, terms, count * sizeof *terms);
    return graph_add_like(like, &node);
}

eg_expr add_rows_in_order(eg_expr rows, eg_expr like)
{
    return add_listed(&rows.node_, 1, like);
}

static eg_status join_addends(eg_graph *graph, struct members members, node_id *stand_in)
{
    const eg_expr sum = expr_at(graph, members.nodes[0]);
    const uint32_t count = (uint32_t)node_arity(node_of(sum));
    const eg_shape rows = EG_SHAPE(count, node_count(graph, node_of(sum)));
    if (shape_count(&rows) > MOST_STACKED)
        return EG_OK;
    TRY(stack_operands(graph, members, (struct operand_run){0, count}, &rows, stand_in));
    return added_stand_in(add_rows_in_order(expr_at(graph, *stand_in), sum), stand_in);
}

static const struct op add_op = {"add", 2, IS_MAP | ADDS_CONTRIBUTIONS, MAP_ADD,
                                 .gradient = unchanged_gradient};
static const struct op in_order_op = {"add_in_order",
                                      LISTED,
                                      ADDS_CONTRIBUTIONS | RUNS_ALONE,
                                      .compute = compute_in_order,
                                      unchanged_gradient,
                                      .join = join_addends};

/* A chain of additions fuses, but cannot be batched: each waits for the one before. */
eg_expr add_in_order(eg_graph *graph, const node_id *terms, size_t count)
{
    enum { MANY_TERMS = 8, SMALL = 1 << 13 };
    eg_expr sum = expr_at(graph, terms[0]);
    const int64_t elements = node_count(graph, node_of(sum));
    if (count >= MANY_TERMS && elements > 0 && elements <= SMALL)
        return add_listed(terms, count, sum);
    for (size_t i = 1; i < count && sum.graph_; i++)
        sum =
            graph_add_like(sum, &(struct node){.op = &add_op, .arguments = {sum.node_, terms[i]}});
    return sum;
}
