/* Elementwise ops: how they are built, and their gradient rules. */
#include "ops/internal.h"

/* The op of each primitive. */
static const struct op map_ops[MAP_OP_COUNT];

static eg_expr with_constant(const struct op *op, eg_expr x, float constant)
{
    if (!expr_is_live(x))
        return REJECT_X(op->name, x);
    return graph_add_like(x,
                          &(struct node){.op = op, .arguments = {x.node_}, .constant = constant});
}

static eg_expr unary(enum map_op primitive, eg_expr x)
{
    return with_constant(&map_ops[primitive], x, 0);
}

static eg_expr binary(enum map_op primitive, eg_expr a, eg_expr b)
{
    const struct op *op = &map_ops[primitive];
    if (!exprs_are_live(a, b))
        return expr_reject(op->name, 2, (eg_expr[]){a, b}, (const char *[]){"a", "b"});
    struct node node = {.op = op, .arguments = {a.node_, b.node_}};
    if (node_of(a)->shape == node_of(b)->shape)
        return graph_add_like(a, &node);

    eg_shape shape;
    eg_status status = shape_broadcast(expr_shape(a), expr_shape(b), &shape);
    if (status != EG_OK)
        return error_expr(FAIL_IN(status, "%s: a has shape %s and b has shape %s", op->name,
                                  SHAPE_TEXT(expr_shape(a)), SHAPE_TEXT(expr_shape(b))));
    if (eg_shape_equal(shape, *expr_shape(a)))
        return graph_add_like(a, &node);
    return graph_add(a.graph_, &shape, &node);
}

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

/* Rules for the arithmetic ops. */

static eg_expr negate(eg_expr x)
{
    return unary(MAP_NEG, x);
}

eg_expr unchanged_gradient(const struct backward_step *step)
{
    return step->upstream;
}

#define copy_gradient unchanged_gradient
#define round_gradient unchanged_gradient
#define ceil_gradient unchanged_gradient
#define floor_gradient unchanged_gradient

static eg_expr neg_gradient(const struct backward_step *step)
{
    return negate(step->upstream);
}

static eg_expr mul_const_gradient(const struct backward_step *step)
{
    return eg_mul_const(step->upstream, step->constant);
}

static eg_expr add_gradient(const struct backward_step *step)
{
    return sum_like(step->upstream, step->arguments[step->which]);
}

static eg_expr sub_gradient(const struct backward_step *step)
{
    return step->which == 0 ? add_gradient(step) : negate(add_gradient(step));
}

static eg_expr mul_gradient(const struct backward_step *step)
{
    return sum_like(eg_mul(step->upstream, step->arguments[1 - step->which]),
                    step->arguments[step->which]);
}

static eg_expr div_gradient(const struct backward_step *step)
{
    eg_expr a = step->arguments[0], b = step->arguments[1];
    if (step->which == 0)
        return sum_like(eg_div(step->upstream, b), a);
    /* (a / b) / b, since b * b leaves the range long before the slope does. */
    return negate(sum_like(eg_mul(step->upstream, eg_div(step->result, b)), b));
}

/* Rules for the functions: upstream times the derivative, in terms of the argument x and the
 * result y. Each names one new node at most in any argument list, since C leaves the order of
 * arguments open, and the order of nodes decides the bits of higher derivatives. */
#define DERIVATIVE(name, derivative)                                              \
    static eg_expr name##_gradient(const struct backward_step *step)              \
    {                                                                             \
        __attribute__((unused)) eg_expr x = step->arguments[0], y = step->result; \
        return eg_mul(step->upstream, derivative);                                \
    }

DERIVATIVE(sin, eg_cos(x))
DERIVATIVE(cos, negate(eg_sin(x)))
DERIVATIVE(tan, unary(MAP_TAN_SLOPE, x))
DERIVATIVE(asin, unary(MAP_ASIN_SLOPE, x))
DERIVATIVE(acos, negate(unary(MAP_ASIN_SLOPE, x)))
DERIVATIVE(atan, unary(MAP_ATAN_SLOPE, x))
DERIVATIVE(sinh, eg_cosh(x))
DERIVATIVE(cosh, eg_sinh(x))
DERIVATIVE(tanh, unary(MAP_TANH_SLOPE, x))
DERIVATIVE(asinh, unary(MAP_ASINH_SLOPE, x))
DERIVATIVE(acosh, unary(MAP_ACOSH_SLOPE, x))
DERIVATIVE(atanh, unary(MAP_ATANH_SLOPE, x))

/* x * y comes first: it is near 1 where x is huge and y tiny. */
DERIVATIVE(tan_slope, eg_mul(eg_mul_const(eg_tan(x), 2), y))
DERIVATIVE(asin_slope, eg_mul(eg_mul(eg_mul(x, y), y), y))
DERIVATIVE(atan_slope, eg_mul(eg_mul_const(eg_mul(x, y), -2), y))
DERIVATIVE(tanh_slope, eg_mul(eg_mul_const(eg_tanh(x), -2), y))
DERIVATIVE(asinh_slope, negate(eg_mul(eg_mul(eg_mul(x, y), y), y)))
DERIVATIVE(acosh_slope, negate(eg_mul(eg_mul(eg_mul(x, y), y), y)))
DERIVATIVE(atanh_slope, eg_mul(eg_mul_const(eg_mul(x, y), 2), y))

#define IS_ROUNDING(primitive) \
    ((primitive) == MAP_ROUND || (primitive) == MAP_CEIL || (primitive) == MAP_FLOOR)
#define MAP_OP(constant, name, operands, cost)                                        \
    {#name, operands, IS_MAP | (IS_ROUNDING(MAP_##constant) ? HAS_GRADIENT_MODE : 0), \
     MAP_##constant, .gradient = name##_gradient},

static const struct op map_ops[MAP_OP_COUNT] = {MAP_OPS(MAP_OP)};

/* The public functions. */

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

eg_expr eg_add(eg_expr a, eg_expr b)
{
    return binary(MAP_ADD, a, b);
}

eg_expr eg_sub(eg_expr a, eg_expr b)
{
    return binary(MAP_SUB, a, b);
}

eg_expr eg_mul(eg_expr a, eg_expr b)
{
    return binary(MAP_MUL, a, b);
}

eg_expr eg_div(eg_expr a, eg_expr b)
{
    return binary(MAP_DIV, a, b);
}

eg_expr eg_add_const(eg_expr x, float c)
{
    static const struct op op = {"add_const", 1, IS_MAP | HAS_CONSTANT, MAP_ADD,
                                 .gradient = unchanged_gradient};
    return with_constant(&op, x, c);
}

eg_expr eg_const_sub(float c, eg_expr x)
{
    static const struct op op = {"const_sub", 1, IS_MAP | HAS_CONSTANT | CONSTANT_FIRST, MAP_SUB,
                                 .gradient = neg_gradient};
    return with_constant(&op, x, c);
}

eg_expr eg_mul_const(eg_expr x, float c)
{
    static const struct op op = {"mul_const", 1, IS_MAP | HAS_CONSTANT, MAP_MUL,
                                 .gradient = mul_const_gradient};
    return with_constant(&op, x, c);
}

eg_expr eg_round(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_ROUND, x, mode);
}

eg_expr eg_ceil(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_CEIL, x, mode);
}

eg_expr eg_floor(eg_expr x, eg_gradient_mode mode)
{
    return rounding(MAP_FLOOR, x, mode);
}
