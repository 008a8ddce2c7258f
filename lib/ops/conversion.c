/* Conversions to a narrow type, and integer products. */
#include "lower/product.h"
#include "lower/stored.h"
#include "ops/compose.h"
#include "ops/product.h"
#include "store/parameter.h"

static eg_status lower_conversion(eg_graph *graph, const struct node *node, void *out)
{
    (void)out; /* which is the node's own buffer */
    return lower_narrow(&graph->stream, argument_operand(graph, node, 0), node->value->storage.rows,
                        node->value, 0);
}

eg_expr eg_convert(eg_expr x, eg_type type)
{
    static const struct op op = {"convert", 1, HAS_TYPE | HAS_GRADIENT_MODE | RUNS_ALONE,
                                 .lower = lower_conversion, unchanged_gradient};
    static const struct op widen_op = {"widen", 1, IS_MAP, MAP_COPY,
                                       .gradient = unchanged_gradient};
    REQUIRE_LIVE("convert", x);
    REQUIRE("convert", check_stored_type(type));
    const struct node node = {is_narrow(type) ? &op : &widen_op, .arguments = {x.node_},
                              .index = is_narrow(type) ? type : 0};
    return graph_add_like(x, &node);
}

static eg_status check_weights(eg_expr x, eg_expr weights, eg_type type)
{
    const eg_shape *of_x = expr_shape(x), *shape = expr_shape(weights);
    if (type != EG_Q8 && type != EG_Q4)
        return FAIL(EG_INVALID_ARGUMENT,
                    "weights must be a parameter, a tensor or a conversion of type q8 or q4, but "
                    "are %s",
                    type_traits[is_narrow(type) ? type : EG_FLOAT32].name);
    if (shape->rank != 2 || shape->batch != 1 || of_x->rank == 0 ||
        of_x->sizes[of_x->rank - 1] != shape->sizes[1])
        return FAIL(EG_INVALID_ARGUMENT,
                    "x has shape %s and weights has shape %s, but they must be {...,k} and {n,k}",
                    SHAPE_TEXT(of_x), SHAPE_TEXT(shape));
    return EG_OK;
}

eg_expr eg_integer_product(eg_expr x, eg_expr weights)
{
    static const struct op op = {"integer_product",
                                 2,
                                 IS_PRODUCT | NEEDS_INTEGERS | HAS_GRADIENT_MODE,
                                 .lower = lower_product_node,
                                 product_gradient,
                                 .lower_with = lower_product_with};
    REQUIRE_LIVE(op.name, x, weights);
    const eg_type type = declared_type(x.graph_, node_of(weights));
    REQUIRE(op.name, check_weights(x, weights, type));
    eg_shape shape = *expr_shape(x);
    shape.sizes[shape.rank - 1] = expr_shape(weights)->sizes[0];
    REQUIRE(op.name, shape_check(&shape));
    const unsigned form = TRANSPOSED_B | (shape.rank == 1 ? NO_ROWS : 0);
    const struct node node = node_of_pair(&op, (struct pair){x.node_, weights.node_, form});
    return graph_add(x.graph_, &shape, &node);
}
