/* Comparisons, and ops that choose between their arguments. */
#include "ops/integer_nodes.h"
#include "ops/masks.h"
#include "ops/primitives.h"
#include "ops/to_float.h"
#include <equigrad/stored.h>

#define COMPARISON(name, op, is_swapped)                                            \
    eg_expr eg_##name(eg_expr a, eg_expr b)                                         \
    {                                                                               \
        return is_tagged(a) ? integer_binary(#name, INTEGER_##op, a, b, is_swapped) \
                            : with_condition(#name, MAP_##op, a, b, is_swapped);    \
    }

COMPARISON(less, LESS, false)
COMPARISON(less_equal, LESS_EQUAL, false)
COMPARISON(greater, LESS, true)
COMPARISON(greater_equal, LESS_EQUAL, true)
COMPARISON(equal, EQUAL, false)
COMPARISON(not_equal, NOT_EQUAL, false)

static eg_expr where_of_integers(eg_expr condition, eg_expr a, eg_expr b, const eg_shape *shape)
{
    if (integer_type_of(a) != integer_type_of(b))
        return REFUSE("where: a holds %s and b holds %s; see eg_cast", eg_type_name(eg_type_of(a)),
                      eg_type_name(eg_type_of(b)));
    if (!node_of(condition)->holds_indices)
        condition = integers_of_numbers(condition, EG_BOOL);
    return condition.graph_ ? tagged(integer_where(condition, a, b, shape)) : condition;
}

eg_expr eg_where(eg_expr condition, eg_expr a, eg_expr b)
{
    condition = untagged(condition);
    if (is_tagged(a) && is_tagged(b)) {
        a = untagged(a);
        b = untagged(b);
    }
    REQUIRE_LIVE("where", condition, a, b);
    eg_shape first_two, all;
    eg_status status = shape_broadcast(expr_shape(condition), expr_shape(a), &first_two);
    if (status == EG_OK)
        status = shape_broadcast(&first_two, expr_shape(b), &all);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "where: condition has shape %s, a has %s and b has %s",
                                  SHAPE_TEXT(expr_shape(condition)), SHAPE_TEXT(expr_shape(a)),
                                  SHAPE_TEXT(expr_shape(b))));
    if (node_of(a)->holds_indices)
        return where_of_integers(condition, a, b, &all);
    if (node_of(condition)->holds_indices)
        condition = eg_to_float(condition);
    eg_expr from_a = keep_if(condition, a);
    return binary(MAP_EITHER, from_a, keep_unless(condition, b));
}

eg_expr eg_minimum(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("minimum", INTEGER_MINIMUM, a, b, false)
                        : binary(MAP_MINIMUM, a, b);
}

eg_expr eg_maximum(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("maximum", INTEGER_MAXIMUM, a, b, false)
                        : binary(MAP_MAXIMUM, a, b);
}

static eg_expr with_slope_gradient(const struct backward_step *step)
{
    return weigh(step->upstream, step->arguments[0]);
}

eg_expr with_slope(eg_expr slope, eg_expr x)
{
    static const struct op op = {"mul", 2, IS_MAP, MAP_MUL, .gradient = with_slope_gradient};
    const struct node node = {
        .op = &op, .arguments = {slope.node_, x.node_}, .zero_gradient = true};
    return add_broadcast(op.name, slope, x, &node);
}
