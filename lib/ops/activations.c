/* Activation functions. */
#include "ops/masks.h"
#include "ops/primitives.h"

#include <math.h>

eg_expr eg_sigmoid(eg_expr x)
{
    return unary(MAP_SIGMOID, x);
}

eg_expr eg_log_sigmoid(eg_expr x)
{
    return unary(MAP_LOG_SIGMOID, x);
}

eg_expr eg_softsign(eg_expr x)
{
    return unary(MAP_SOFTSIGN, x);
}

eg_expr eg_gelu(eg_expr x)
{
    return unary(MAP_GELU, x);
}

eg_expr eg_gelu_tanh(eg_expr x)
{
    return unary(MAP_GELU_TANH, x);
}

static eg_expr relu_gradient(const struct backward_step *step)
{
    return keep_if(step->result, step->upstream);
}

eg_expr eg_relu(eg_expr x)
{
    static const struct op op = {"relu", 1, IS_MAP, MAP_MAXIMUM, .gradient = relu_gradient};
    return with_constant(&op, x, 0);
}

static eg_expr with_finite(const struct op *op, eg_expr x, const char *name, float constant)
{
    if (expr_is_live(x) && !isfinite(constant))
        return error_expr(FAIL(EG_INVALID_ARGUMENT, "%s: %s is %g, but must be finite", op->name,
                               name, (double)constant));
    return with_constant(op, x, constant);
}

static eg_expr elu_gradient(const struct backward_step *step)
{
    return mul_no_nan(step->upstream,
                      with_constant(&elu_slope_op, step->arguments[0], step->constant));
}

eg_expr eg_elu(eg_expr x, float alpha)
{
    static const struct op op = {"elu", 1, IS_MAP | HAS_CONSTANT, MAP_ELU,
                                 .gradient = elu_gradient};
    return with_finite(&op, x, "alpha", alpha);
}

eg_expr eg_selu(eg_expr x)
{
    return unary(MAP_SELU, x);
}

/* With t = beta x, the second derivative is beta sigmoid'(t) (2 - t tanh(t/2)). */
static eg_expr silu_slope_gradient(const struct backward_step *step)
{
    eg_expr t = eg_mul_const(step->arguments[0], step->constant);
    eg_expr bend = eg_const_sub(2, eg_mul(t, eg_tanh(eg_mul_const(t, 0.5F))));
    eg_expr curvature = weigh(unary(MAP_SIGMOID_SLOPE, t), bend);
    return mul_no_nan(step->upstream, eg_mul_const(curvature, step->constant));
}

static eg_expr silu_gradient(const struct backward_step *step)
{
    static const struct op op = {"silu_slope", 1, IS_MAP | HAS_CONSTANT, MAP_SILU_SLOPE,
                                 .gradient = silu_slope_gradient};
    return mul_no_nan(step->upstream, with_constant(&op, step->arguments[0], step->constant));
}

eg_expr eg_silu(eg_expr x, float beta)
{
    static const struct op op = {"silu", 1, IS_MAP | HAS_CONSTANT, MAP_SILU,
                                 .gradient = silu_gradient};
    return with_finite(&op, x, "beta", beta);
}
