/* Building elementwise nodes: arithmetic, the functions and rounding. */
#include "ops/compose.h"
#include "ops/integer_nodes.h"
#include "ops/masks.h"
#include "ops/primitives.h"

#include <math.h>

eg_status set_gradient_mode(struct node *node, eg_gradient_mode mode)
{
    if (mode != EG_ZERO_GRADIENT && mode != EG_STRAIGHT_THROUGH)
        return FAIL(EG_INVALID_ARGUMENT,
                    "mode %d is neither EG_ZERO_GRADIENT nor EG_STRAIGHT_THROUGH", (int)mode);
    node->zero_gradient = mode == EG_ZERO_GRADIENT;
    return EG_OK;
}

static eg_expr rounding(enum map_op primitive, eg_expr x, eg_gradient_mode mode)
{
    struct node node = {.op = &map_ops[primitive], .arguments = {x.node_}};
    if (!expr_is_live(x))
        return REJECT_X(node.op->name, x);
    eg_status status = set_gradient_mode(&node, mode);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s", node.op->name));
    return graph_add_like(x, &node);
}

#define FUNCTION(name, primitive)   \
    eg_expr eg_##name(eg_expr x)    \
    {                               \
        return unary(primitive, x); \
    }

FUNCTION(sin, MAP_SIN)
FUNCTION(cos, MAP_COS)
FUNCTION(tan, MAP_TAN)
FUNCTION(asin, MAP_ASIN)
FUNCTION(acos, MAP_ACOS)
FUNCTION(atan, MAP_ATAN)
FUNCTION(sinh, MAP_SINH)
FUNCTION(cosh, MAP_COSH)
FUNCTION(tanh, MAP_TANH)
FUNCTION(asinh, MAP_ASINH)
FUNCTION(acosh, MAP_ACOSH)
FUNCTION(atanh, MAP_ATANH)
FUNCTION(exp, MAP_EXP)
FUNCTION(log, MAP_LOG)
FUNCTION(expm1, MAP_EXPM1)
FUNCTION(log1p, MAP_LOG1P)
FUNCTION(sqrt, MAP_SQRT)
FUNCTION(erf, MAP_ERF)
FUNCTION(lgamma, MAP_LGAMMA)

#define OF_ANY_TYPE(name, op)                                                             \
    eg_expr eg_##name(eg_expr x)                                                          \
    {                                                                                     \
        return is_tagged(x) ? integer_unary(#name, INTEGER_##op, x) : unary(MAP_##op, x); \
    }

OF_ANY_TYPE(neg, NEG)
OF_ANY_TYPE(abs, ABS)
OF_ANY_TYPE(sign, SIGN)

eg_expr eg_square(eg_expr x)
{
    if (!expr_is_live(x))
        return REJECT_X("square", x);
    return eg_mul(x, x);
}

/* The upstream comes in first, since the square alone may leave the range. */
static eg_expr cube_gradient(const struct backward_step *step)
{
    eg_expr x = step->arguments[1];
    return eg_mul_const(mul_no_nan(mul_no_nan(step->upstream, x), x), 3);
}

eg_expr eg_cube(eg_expr x)
{
    static const struct op op = CUSTOM_GRADIENT_OP("cube", cube_gradient);
    if (!expr_is_live(x))
        return REJECT_X("cube", x);
    return custom_gradient(&op, eg_mul(eg_mul(x, x), x), x, 0, 0);
}

eg_expr eg_add(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("add", INTEGER_ADD, a, b, false) : binary(MAP_ADD, a, b);
}

eg_expr eg_sub(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("sub", INTEGER_SUB, a, b, false) : binary(MAP_SUB, a, b);
}

eg_expr eg_mul(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("mul", INTEGER_MUL, a, b, false) : binary(MAP_MUL, a, b);
}

eg_expr eg_div(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("div", INTEGER_DIV, a, b, false) : binary(MAP_DIV, a, b);
}

eg_expr eg_pow(eg_expr a, eg_expr b)
{
    return is_tagged(a) ? integer_binary("pow", INTEGER_POW, a, b, false) : binary(MAP_POW, a, b);
}

eg_expr eg_hypot(eg_expr a, eg_expr b)
{
    return binary(MAP_HYPOT, a, b);
}

eg_expr eg_const_sub(float c, eg_expr x)
{
    static const struct op op = {"const_sub", 1, IS_MAP | HAS_CONSTANT | CONSTANT_FIRST, MAP_SUB,
                                 .gradient = neg_gradient};
    return with_constant(&op, x, c);
}

static eg_expr div_const_gradient(const struct backward_step *step)
{
    return isnormal(step->constant)
               ? eg_div_const(step->upstream, step->constant)
               : div_no_nan(step->upstream, fill_like(step->upstream, step->constant));
}

eg_expr eg_div_const(eg_expr x, float c)
{
    static const struct op op = {"div_const", 1, IS_MAP | HAS_CONSTANT, MAP_DIV,
                                 .gradient = div_const_gradient};
    return with_constant(&op, x, c);
}

eg_expr eg_round(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_ROUND, x, mode);
}

eg_expr eg_round_even(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_ROUND_EVEN, x, mode);
}

eg_expr eg_ceil(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_CEIL, x, mode);
}

eg_expr eg_floor(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_FLOOR, x, mode);
}

eg_expr eg_stop_gradient(eg_expr x)
{
    static const struct op op = {"stop_gradient", 1, IS_MAP | IS_VIEW, MAP_COPY, .gradient = NULL};
    return with_constant(&op, x, 0);
}

const struct op detach_op = {"detach", 1, IS_MAP | IS_VIEW, MAP_COPY, .gradient = NULL};

eg_expr eg_detach(eg_expr x)
{
    return with_constant(&detach_op, x, 0);
}

eg_expr eg_scale_gradient(eg_expr x, float factor)
{
    static const struct op op = {"scale_gradient", 1,
                                 IS_MAP | HAS_CONSTANT | SCALES_GRADIENT | IS_VIEW, MAP_COPY,
                                 .gradient = mul_const_gradient};
    return with_constant(&op, x, factor);
}
