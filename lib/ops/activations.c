/* Activation functions. */
#include "ops/maps.h"
#include "ops/masks.h"

eg_expr eg_sigmoid(eg_expr x)
{
    return unary(MAP_SIGMOID, x);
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
