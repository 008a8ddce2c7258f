/* Between integers and numbers. */
#include "ops/to_float.h"

#include "ops/integer_nodes.h"
#include "ops/masks.h"

static const struct op to_bool_op = {"to_bool", VARIADIC, RUNS_ALONE, .lower = lower_integer_node};

eg_expr integers_of_numbers(eg_expr x, eg_type type)
{
    const struct node *node = node_of(x);
    const bool is_comparison = node->op->flags & IS_MAP && node->op->primitive >= MAP_LESS &&
                               node->op->primitive <= MAP_NOT_EQUAL;
    if (type == EG_BOOL && !is_comparison)
        x = compare_const(MAP_NOT_EQUAL, x, 0);
    if (!x.graph_)
        return x;
    struct integer_step step = integer_step_of(INTEGER_OF_FLOAT, type, x);
    step.op = type == EG_BOOL ? &to_bool_op : step.op;
    const eg_shape shape = *expr_shape(x);
    return add_step_of_integers(x.graph_, &shape, type, &step);
}

eg_expr eg_to_float(eg_expr indices)
{
    indices = untagged(indices);
    REQUIRE_LIVE("to_float", indices);
    eg_status status = indices_check(indices, "to_float", "indices");
    if (status != EG_OK)
        return error_expr(status);
    eg_graph *graph = indices.graph_;
    /* A comparison of numbers goes on as it is, so that it fuses with its readers. Once
     * the bools are kept, its operands may be gone. */
    if (node_of(indices)->op == &to_bool_op && !node_of(indices)->kept)
        return expr_at(graph, argument_id(graph, node_of(indices), 0));
    const eg_type type = integer_type_of(indices);
    const eg_shape shape = *expr_shape(indices);
    if (!is_pair(indices) && !(is_unsigned(type) && index_range_of(indices).lowest < 0))
        return graph_add(
            graph, &shape,
            &(struct node){.op = &map_ops[MAP_TO_FLOAT], .arguments = {indices.node_}});
    const struct integer_step step = integer_step_of(INTEGER_TO_FLOAT, type, indices);
    return add_step_of_numbers(graph, &shape, &step);
}
