/* What the loss never reads adds nothing to a gradient, whatever it holds. */
#include "expect.h"

#include "harness/draw.h"

static const float spoilers[] = {NAN, INFINITY, -INFINITY, 0, -FLT_MAX};

/* These multiply matrices, so a zero upstream times an infinity is a NaN, as in IEEE 754. */
static bool is_product(const struct op_record *op)
{
    char word[80];
    (void)snprintf(word, sizeof word, " %s ", op->name);
    return strstr(
        " matmul integer_product affine contract3d_1d contract3d_1d_1d inverse logdet conv2d "
        "det conv conv_transpose "
        "filter1d_narrow circ_conv circ_corr lstm_gates ",
        word);
}

/* The gradients of the inputs, and their derivatives along ones, under an upstream of zeros. */
static bool has_only_zero_gradients(const struct op_record *op, const struct draw *call,
                                    struct random *random)
{
    eg_expr x[MAX_DRAWN];
    for (int i = 0; i < call->count; i++) {
        struct tensor tensor = {0};
        draw_values(call, i, &tensor);
        for (size_t j = 0; j < tensor.count; j++)
            if (random_bits(random) % 2)
                tensor.data[j] = spoilers[random_bits(random) % COUNT(spoilers)];
        x[i] = eg_input_double(graph, tensor.shape, tensor.data);
        free(tensor.data);
    }
    eg_expr y = op_build(&(struct call){op, graph, x, (size_t)call->count, &call->with});
    eg_expr zero = eg_constant(graph, EG_SCALAR, 0), one = eg_constant(graph, EG_SCALAR, 1);
    eg_expr nonzeros = zero;
    for (int i = 0; i < call->count; i++) {
        eg_expr slope = eg_vjp(y, x[i], zero);
        eg_expr bend = eg_vjp(slope, x[(i + 1) % call->count], one);
        nonzeros = eg_add(nonzeros, total(eg_not_equal(slope, zero)));
        nonzeros = eg_add(nonzeros, total(eg_not_equal(bend, zero)));
    }
    return has_value(nonzeros, FLOATS(0), 1);
}

static void no_op_spoils_a_zero_upstream(void)
{
    for (int number = 0; number < op_count(); number++) {
        const struct op_record *op = op_at(number);
        struct random random = random_stream(7, op->name, 0);
        for (int round = 0; round < 2 && !is_product(op); round++) {
            eg_graph_clear(graph);
            struct draw call = draw_call(op, EG_SHAPE(9, 4), &random);
            record(has_only_zero_gradients(op, &call, &random), op->name, __FILE__, __LINE__);
            free(call.with.indices.data);
        }
    }
}

static void constants_that_are_not_finite(void)
{
    eg_expr x = VECTOR(1, 2), first = VECTOR(1, 0);
    CHECK_VALUE(eg_vjp(eg_mul_const(x, INFINITY), x, first), INFINITY, 0);
    CHECK_VALUE(eg_vjp(eg_div_const(x, 0), x, first), INFINITY, 0);
    CHECK_VALUE(eg_vjp(eg_scale_gradient(x, NAN), x, first), NAN, 0);
}

static void the_side_that_where_drops(void)
{
    eg_expr x = VECTOR(-1, 0, 4), zero = eg_constant(graph, EG_SCALAR, 0);
    eg_expr y = eg_where(eg_greater(x, zero), eg_mul(eg_sqrt(x), eg_log(x)), zero);
    eg_expr slope = eg_grad(total(y), x);
    CHECK_NEAR(slope, 1e-6, 0, 0, log(4) / 4 + 0.5);
    CHECK_NEAR(eg_grad(total(slope), x), 1e-6, 0, 0, -log(4) / 32);
}

static void elements_that_are_left_out(void)
{
    eg_expr a = VECTOR(5), quotients = eg_div(a, VECTOR(4, -0.0F));
    CHECK_VALUE(eg_grad(eg_pick(quotients, 0, eg_index(graph, 0)), a), 0.25F);
    CHECK_VALUE(eg_grad(eg_slice(quotients, 0, 0, 1, 1), a), 0.25F);
    CHECK_VALUE(eg_grad(eg_max(quotients, EG_ALL_AXES), a), 0.25F);
    CHECK_VALUE(eg_grad(total(eg_maximum(quotients, VECTOR(0))), a), 0.25F);
    CHECK_VALUE(eg_grad(total(eg_relu(quotients)), a), 0.25F);
}

static void a_nan_that_is_read_stays(void)
{
    eg_expr x = VECTOR(-1, 0);
    CHECK_VALUE(eg_grad(total(eg_sqrt(x)), x), NAN, INFINITY);
    CHECK_VALUE(eg_vjp(eg_square(x), x, VECTOR(NAN, INFINITY)), NAN, NAN);
}

/* At the minimum of (f(x) - target)^2 / 2, f's upstream is 0, and the curvature is f'(x)^2. */
static void curvature_under_a_zero_upstream(void)
{
    for (int number = 0; number < op_count(); number++) {
        const struct op_record *op = op_at(number);
        if (!op->is_elementwise)
            continue;
        struct random random = random_stream(7, op->name, 1);
        struct draw call = draw_call(op, EG_SHAPE(5), &random);
        eg_expr x[MAX_DRAWN];
        for (int i = 0; i < call.count; i++) {
            struct tensor tensor = {0};
            call.shapes[i] = EG_SHAPE(5);
            draw_values(&call, i, &tensor);
            x[i] = eg_input_double(graph, tensor.shape, tensor.data);
            free(tensor.data);
        }
        eg_expr y = op_build(&(struct call){op, graph, x, (size_t)call.count, &call.with});
        eg_expr loss = eg_mul_const(eg_squared_distance(y, eg_stop_gradient(y)), 0.5F);
        for (int i = 0; i < call.count; i++) {
            float want[5];
            CHECK_OK(eg_read(eg_square(eg_grad(total(y), x[i])), want, 5));
            eg_expr curvature = eg_grad(total(eg_grad(loss, x[i])), x[i]);
            record(is_close(curvature, want, 5, 1e-5, 0), op->name, __FILE__, __LINE__);
        }
        free(call.with.indices.data);
    }
}

/* The derivatives of u f'(x) by u are f's, at u = 0 too. */
static void mixed_derivatives_at_a_zero_upstream(void)
{
    eg_expr x = VECTOR(2), u = VECTOR(0);
    const eg_expr functions[] = {eg_log(x), eg_div(VECTOR(1), x), eg_pow(x, VECTOR(3)), eg_exp(x)};
    const double slopes[] = {0.5, -0.25, 12, exp(2)}, bends[] = {-0.25, 0.25, 12, exp(2)};
    for (size_t i = 0; i < COUNT(functions); i++) {
        eg_expr gradient = eg_vjp(functions[i], x, u);
        CHECK_NEAR(eg_grad(gradient, u), 1e-6, slopes[i]);
        CHECK_NEAR(eg_grad(eg_grad(gradient, x), u), 1e-6, bends[i]);
    }
}

const struct test tests[] = {
    TEST(no_op_spoils_a_zero_upstream),
    TEST(constants_that_are_not_finite),
    TEST(the_side_that_where_drops),
    TEST(elements_that_are_left_out),
    TEST(a_nan_that_is_read_stays),
    TEST(curvature_under_a_zero_upstream),
    TEST(mixed_derivatives_at_a_zero_upstream),
    {0},
};
