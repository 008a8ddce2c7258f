/* What the workloads compute: each formula as an expression, and beside it in plain C. */
#include "problem.h"

#include <math.h>
#include <string.h>

static eg_expr build_function(const struct problem *problem, const eg_expr *inputs)
{
    return problem->formula->function(inputs[0]);
}

static void plain_function(const struct problem *problem, const struct array *outputs)
{
    const double step = 1e-8;
    double (*exact)(double) = problem->formula->exact;
    const float *x = problem->inputs[0].data, *upstream = problem->inputs[1].data;
    for (size_t i = 0; i < outputs[0].count; i++)
        outputs[0].data[i] = (float)exact(x[i]);
    for (size_t i = 0; i < outputs[1].count; i++)
        outputs[1].data[i] =
            upstream[i] * (float)((exact(x[i] + step) - exact(x[i] - step)) / (2 * step));
}

/* An op of x and the constant c. */
#define SIMPLE_OP(name, expression, in_plain_c)                                          \
    static eg_expr build_##name(const struct problem *problem, const eg_expr *inputs)    \
    {                                                                                    \
        __attribute__((unused)) float c = problem->constant;                             \
        eg_expr x = inputs[0];                                                           \
        return expression;                                                               \
    }                                                                                    \
    static void plain_##name(const struct problem *problem, const struct array *outputs) \
    {                                                                                    \
        __attribute__((unused)) float c = problem->constant;                             \
        for (size_t i = 0; i < outputs->count; i++) {                                    \
            float x = problem->inputs[0].data[i];                                        \
            outputs->data[i] = in_plain_c;                                               \
        }                                                                                \
    }

SIMPLE_OP(add_const, eg_add_const(x, c), (x + c))
SIMPLE_OP(const_sub, eg_const_sub(c, x), (c - x))
SIMPLE_OP(mul_const, eg_mul_const(x, c), (x * c))
SIMPLE_OP(round, eg_round(x, EG_ZERO_GRADIENT), roundf(x))
SIMPLE_OP(ceil, eg_ceil(x, EG_ZERO_GRADIENT), ceilf(x))
SIMPLE_OP(floor, eg_floor(x, EG_ZERO_GRADIENT), floorf(x))

static eg_expr build_cumsum(const struct problem *problem, const eg_expr *inputs)
{
    return eg_cumsum(inputs[0], problem->setup.axis);
}

static void scan_row(const float *x, float *y, size_t length)
{
    float sum = 0;
    for (size_t i = 0; i < length; i++)
        y[i] = sum += x[i];
}

static void scan_columns(const float *x, float *y, size_t length, size_t columns)
{
    memcpy(y, x, columns * sizeof *y);
    for (size_t i = columns; i < length * columns; i++)
        y[i] = y[i - columns] + x[i];
}

static void plain_cumsum(const struct problem *problem, const struct array *outputs)
{
    const struct array *x = &problem->inputs[0];
    size_t length = (size_t)x->shape.sizes[problem->setup.axis], columns = 1;
    for (int axis = problem->setup.axis + 1; axis < x->shape.rank; axis++)
        columns *= (size_t)x->shape.sizes[axis];
    for (size_t start = 0; start < x->count; start += length * columns) {
        if (columns == 1)
            scan_row(x->data + start, outputs->data + start, length);
        else
            scan_columns(x->data + start, outputs->data + start, length, columns);
    }
}

static eg_expr build_argmax(const struct problem *problem, const eg_expr *inputs)
{
    return eg_argmax(inputs[0], problem->setup.axis, EG_ZERO_GRADIENT);
}

/* Of a vector. */
static void plain_argmax(const struct problem *problem, const struct array *outputs)
{
    const float *x = problem->inputs[0].data;
    size_t best_at = 0;
    float best = x[0];
    for (size_t i = 1; i < outputs->count; i++) {
        if (x[i] > best) {
            best = x[i];
            best_at = i;
        }
    }
    memset(outputs->data, 0, outputs->count * sizeof(float));
    outputs->data[best_at] = 1;
}

static eg_expr build_sum(const struct problem *problem, const eg_expr *inputs)
{
    (void)problem;
    return eg_sum(inputs[0], EG_ALL_AXES);
}

static void plain_sum(const struct problem *problem, const struct array *outputs)
{
    float sum = 0;
    for (size_t i = 0; i < problem->inputs[0].count; i++)
        sum += problem->inputs[0].data[i];
    *outputs->data = sum;
    for (size_t i = 0; i < outputs[1].count; i++)
        outputs[1].data[i] = *problem->inputs[1].data;
}

static eg_expr build_dot(const struct problem *problem, const eg_expr *inputs)
{
    (void)problem;
    return eg_sum(eg_mul(inputs[0], inputs[1]), EG_ALL_AXES);
}

static void plain_dot(const struct problem *problem, const struct array *outputs)
{
    float sum = 0;
    for (size_t i = 0; i < problem->inputs[0].count; i++)
        sum += problem->inputs[0].data[i] * problem->inputs[1].data[i];
    *outputs->data = sum;
}

static eg_expr build_bias(const struct problem *problem, const eg_expr *inputs)
{
    (void)problem;
    return eg_add(inputs[0], inputs[1]);
}

static void plain_bias(const struct problem *problem, const struct array *outputs)
{
    const struct array *x = &problem->inputs[0], *bias = &problem->inputs[1];
    for (size_t start = 0; start < x->count; start += bias->count)
        for (size_t i = 0; i < bias->count; i++)
            outputs->data[start + i] = x->data[start + i] + bias->data[i];
}

/* round(8 tanh(1 - sin(2x + c))) / 8, with a straight-through gradient. */
static eg_expr build_chain(const struct problem *problem, const eg_expr *inputs)
{
    eg_expr angle = eg_add_const(eg_mul_const(inputs[0], 2), problem->constant);
    eg_expr smooth = eg_tanh(eg_const_sub(1, eg_sin(angle)));
    return eg_mul_const(eg_round(eg_mul_const(smooth, 8), EG_STRAIGHT_THROUGH), 0.125F);
}

static void plain_chain(const struct problem *problem, const struct array *outputs)
{
    const float *x = problem->inputs[0].data, *upstream = problem->inputs[1].data;
    for (size_t i = 0; i < outputs[0].count; i++) {
        float angle = 2 * x[i] + problem->constant, smooth = tanhf(1 - sinf(angle));
        outputs[0].data[i] = roundf(8 * smooth) / 8;
        outputs[1].data[i] = upstream[i] * (smooth * smooth - 1) * cosf(angle) * 2;
    }
}

static const char chain_builtins[] = "float8 angle = 2 * x + c, smooth = tanh(1 - sin(angle));"
                                     "y = round(8 * smooth) * 0.125f;"
                                     "dx = dy * (smooth * smooth - 1) * cos(angle) * 2;";

/* tanh(1 - sin(0.9 x)), over and over. */
enum { OPS_PER_LAYER = 4 };

static eg_expr build_tiny(const struct problem *problem, const eg_expr *inputs)
{
    eg_expr x = inputs[0];
    for (int ops = 0; ops < problem->setup.ops; ops += OPS_PER_LAYER)
        x = eg_tanh(eg_const_sub(1, eg_sin(eg_mul_const(x, 0.9F))));
    return x;
}

static void plain_tiny(const struct problem *problem, const struct array *outputs)
{
    for (size_t i = 0; i < outputs[0].count; i++) {
        float x = problem->inputs[0].data[i], slope = problem->inputs[1].data[i];
        for (int ops = 0; ops < problem->setup.ops; ops += OPS_PER_LAYER) {
            float angle = 0.9F * x;
            x = tanhf(1 - sinf(angle));
            slope *= (x * x - 1) * cosf(angle) * 0.9F;
        }
        outputs[0].data[i] = x;
        outputs[1].data[i] = slope;
    }
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

#define FUNCTION(f, from, to)                                                                  \
    .name = #f, .low = (from), .high = (to), .build = build_function, .plain = plain_function, \
    .function = eg_##f, .exact = (f), .builtins = "y = " #f "(x);"

const struct formula basic_formulas[] = {
    {FUNCTION(sin, -10, 10)},
    {FUNCTION(cos, -10, 10)},
    {FUNCTION(tan, -10, 10)},
    {FUNCTION(asin, -0.99F, 0.99F)},
    {FUNCTION(acos, -0.99F, 0.99F)},
    {FUNCTION(atan, -10, 10)},
    {FUNCTION(sinh, -5, 5)},
    {FUNCTION(cosh, -5, 5)},
    {FUNCTION(tanh, -5, 5)},
    {FUNCTION(asinh, -10, 10)},
    {FUNCTION(acosh, 1.01F, 10)},
    {FUNCTION(atanh, -0.99F, 0.99F)},
    {FUNCTION(exp, -10, 10)},
    {FUNCTION(log, 0.01F, 10)},
    {FUNCTION(erf, -3, 3)},
    {FUNCTION(lgamma, 0.1F, 10)},
    {FUNCTION(sigmoid, -10, 10)},
    {FORMULA(add_const, -10, 10)},
    {FORMULA(const_sub, -10, 10)},
    {FORMULA(mul_const, -10, 10)},
    {FORMULA(round, -10, 10), .has_steps = true},
    {FORMULA(ceil, -10, 10)},
    {FORMULA(floor, -10, 10)},
    {FORMULA(cumsum, -10, 10), .sums = RUNNING_SUMS},
    {FORMULA(argmax, -10, 10)},
    {FORMULA(sum, -10, 10), .sums = ONE_SUM},
    {FORMULA(dot, -1, 1), .operand = FULL_OPERAND, .sums = ONE_SUM},
    {FORMULA(bias, -10, 10), .operand = ROW_OPERAND},
    {FORMULA(chain, -5, 5), .builtins = chain_builtins, .has_steps = true},
    {FORMULA(tiny, -1, 1)},
    {0},
};
