/* Scatters of whole entries of a table, which make a sparse gradient. */
#include "ops/gather.h"
#include "ops/integer_nodes.h"
#include "ops/movement.h"

eg_expr scatter_rows(eg_expr rows, eg_expr indices, const eg_shape *table)
{
    indices = untagged(indices);
    REQUIRE_LIVE("scatter", rows, indices);
    const struct pattern pattern = row_pattern(node_count(indices.graph_, node_of(indices)), table);
    return scatter(rows, (struct placement){&pattern, indices.node_}, table);
}

static bool is_of_rows(struct placement placement, int64_t entry_size)
{
    return placement.indices != NO_NODE && placement.pattern->per_index == entry_size &&
           count_whole_entries(placement.pattern) >= 0;
}

/* Joins every other argument into one list. Indices may differ in type, but all fit int32. */
static eg_expr join_arguments(eg_expr x, int first)
{
    eg_graph *graph = x.graph_;
    graph->parts.count = 0;
    for (int which = first; which < node_arity(node_of(x)); which += 2) {
        eg_expr part = expr_at(graph, argument_id(graph, node_of(x), which));
        const eg_shape flat = {1, 1, {node_count(graph, node_of(part))}};
        part =
            reshape_to(node_of(part)->holds_indices ? integer_cast(part, EG_INT32) : part, &flat);
        REQUIRE("scatter", ARRAY_APPEND(&graph->parts, part));
    }
    return untagged(eg_concat(graph->parts.items, graph->parts.count, 0));
}

bool is_scatter_of_rows(eg_expr x, eg_expr *rows, eg_expr *indices)
{
    const eg_graph *graph = x.graph_;
    const struct node *node = node_of(x);
    if (node->op != &scatter_op || node_count(graph, node) == 0)
        return false;
    const int64_t entry_size = node_count(graph, node) / expr_shape(x)->sizes[0];
    for (int which = 0; which < node_arity(node); which += 2)
        if (!is_of_rows(placement_of_part(graph, node, which), entry_size))
            return false;
    *rows = join_arguments(x, 0);
    *indices = join_arguments(x, 1);
    return true;
}
