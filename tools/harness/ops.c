/* The table of ops. */
#include "ops.h"

#include <string.h>

static eg_expr const_sub(eg_expr x, float c)
{
    return eg_const_sub(c, x);
}

const struct op_record op_records[] = {
    {"sin", FUNCTION, -10, 10, .function = eg_sin},
    {"cos", FUNCTION, -10, 10, .function = eg_cos},
    {"tan", FUNCTION, -10, 10, .function = eg_tan},
    {"asin", FUNCTION, -0.99F, 0.99F, .function = eg_asin},
    {"acos", FUNCTION, -0.99F, 0.99F, .function = eg_acos},
    {"atan", FUNCTION, -10, 10, .function = eg_atan},
    {"sinh", FUNCTION, -5, 5, .function = eg_sinh},
    {"cosh", FUNCTION, -5, 5, .function = eg_cosh},
    {"tanh", FUNCTION, -5, 5, .function = eg_tanh},
    {"asinh", FUNCTION, -10, 10, .function = eg_asinh},
    {"acosh", FUNCTION, 1.01F, 10, .function = eg_acosh},
    {"atanh", FUNCTION, -0.99F, 0.99F, .function = eg_atanh},
    {"add_const", WITH_CONSTANT, -10, 10, .with_constant = eg_add_const},
    {"const_sub", WITH_CONSTANT, -10, 10, .with_constant = const_sub},
    {"mul_const", WITH_CONSTANT, -10, 10, .with_constant = eg_mul_const},
    {"round", ROUNDING, -10, 10, .rounding = eg_round},
    {"ceil", ROUNDING, -10, 10, .rounding = eg_ceil},
    {"floor", ROUNDING, -10, 10, .rounding = eg_floor},
    {"argmax", ARGMAX, -10, 10, {NULL}},
    {"cumsum", CUMSUM, -10, 10, {NULL}},
    {"add", BINARY, -10, 10, .binary = eg_add},
    {"sub", BINARY, -10, 10, .binary = eg_sub},
    {"mul", BINARY, -10, 10, .binary = eg_mul},
    {"div", BINARY, -10, 10, .binary = eg_div},
    {"sum", SUM, -10, 10, {NULL}},
};

const struct op_record *op_named(const char *name)
{
    for (int i = 0; i < OP_COUNT; i++)
        if (strcmp(name, op_records[i].name) == 0)
            return &op_records[i];
    return NULL;
}

int op_arity(const struct op_record *op)
{
    return op->family == BINARY ? 2 : 1;
}

bool op_takes(const struct op_record *op, unsigned any_of_attributes)
{
    static const unsigned attributes[] = {[WITH_CONSTANT] = TAKES_C,
                                          [ROUNDING] = TAKES_GRADIENT,
                                          [ARGMAX] = TAKES_AXIS | TAKES_GRADIENT,
                                          [CUMSUM] = TAKES_AXIS,
                                          [SUM] = TAKES_AXES};
    return attributes[op->family] & any_of_attributes;
}

bool op_is_step(const struct op_record *op)
{
    return op_takes(op, TAKES_GRADIENT);
}

bool op_is_pointwise(const struct op_record *op)
{
    return op->family == FUNCTION || op->family == WITH_CONSTANT || op->family == ROUNDING;
}

eg_expr op_build(const struct op_record *op, const eg_expr *inputs, const struct attributes *with)
{
    switch (op->family) {
    case FUNCTION:
        return op->function(inputs[0]);
    case WITH_CONSTANT:
        return op->with_constant(inputs[0], with->c);
    case ROUNDING:
        return op->rounding(inputs[0], with->gradient);
    case BINARY:
        return op->binary(inputs[0], inputs[1]);
    case ARGMAX:
        return eg_argmax(inputs[0], with->axis, with->gradient);
    case CUMSUM:
        return eg_cumsum(inputs[0], with->axis);
    default:
        return eg_sum(inputs[0], with->axes);
    }
}
