/* The LSTM steps, and DyNet's other forms of them as compositions, against plain loops. */
#include "support.h"

enum { BATCH = 3, INPUTS = 5, CELLS = 2, GATES = 4 * CELLS };

struct step {
    eg_expr x, h, input_weights, state_weights, bias;
};

static eg_expr random_input(eg_shape shape)
{
    return eg_input(graph, shape, random_floats(eg_shape_count(shape), -1, 1));
}

static struct step random_step(void)
{
    struct step step;
    step.x = random_input(eg_batched(EG_SHAPE(INPUTS), BATCH));
    step.h = random_input(eg_batched(EG_SHAPE(CELLS), BATCH));
    step.input_weights = random_input(EG_SHAPE(GATES, INPUTS));
    step.state_weights = random_input(EG_SHAPE(GATES, CELLS));
    step.bias = random_input(EG_SHAPE(GATES));
    return step;
}

static eg_expr gates_of(struct step step)
{
    return eg_lstm_gates(step.x, step.h, step.input_weights, step.state_weights, step.bias);
}

static void check_gates(struct step step)
{
    const float *x = value_of(step.x), *h = value_of(step.h), *bias = value_of(step.bias);
    const float *by_x = value_of(step.input_weights), *by_h = value_of(step.state_weights);
    float want[BATCH * GATES];
    for (int i = 0; i < BATCH * GATES; i++) {
        const int item = i / GATES, gate = i % GATES, block = gate / CELLS;
        double sum = bias[gate] + (block == 1 ? 1.0 : 0.0);
        for (int k = 0; k < INPUTS; k++)
            sum += (double)by_x[gate * INPUTS + k] * x[item * INPUTS + k];
        for (int k = 0; k < CELLS; k++)
            sum += (double)by_h[gate * CELLS + k] * h[item * CELLS + k];
        want[i] = (float)(block == 3 ? tanh(sum) : 1 / (1 + exp(-sum)));
    }
    CHECK(is_close(gates_of(step), want, COUNT(want), 0, 1e-6));
    CHECK_OK(eg_check_gradients(gates_of(step), NULL));
}

static void gates_match_a_plain_loop(void)
{
    check_gates(random_step());
}

/* DyNet drops both products when the weights have noise. */
static void noisy_weights_keep_their_products(void)
{
    eg_random random = {.seed = 1};
    struct step step = random_step();
    step.input_weights = eg_noise(step.input_weights, 0.1F, &random);
    step.state_weights = eg_noise(step.state_weights, 0.1F, &random);
    step.bias = eg_noise(step.bias, 0.1F, &random);
    check_gates(step);
}

static void inputs_may_be_joined_and_dropped(void)
{
    eg_random random = {.seed = 2};
    struct step step = random_step();
    eg_expr parts[] = {random_input(EG_SHAPE(INPUTS - CELLS)), step.h};
    step.x = eg_concat(parts, COUNT(parts), 0);
    check_gates(step);
    step.x = eg_dropout(step.x, 0.5F, EG_NO_AXES, &random);
    step.h = eg_mul(step.h, VECTOR(0, 2));
    check_gates(step);
}

static void infinite_sums_saturate(void)
{
    eg_expr zero = VECTOR(0), weights = eg_constant(graph, EG_SHAPE(4, 1), 1);
    eg_expr bias = VECTOR(-INFINITY, -1, INFINITY, -INFINITY);
    eg_expr gates = eg_lstm_gates(zero, zero, weights, weights, bias);
    CHECK_VALUE(gates, 0, 0.5F, 1, -1);
    CHECK_VALUE(eg_vjp(gates, bias, VECTOR(1)), 0, 0.25F, 0, 0);
}

static void the_cell_and_the_output_take_their_blocks(void)
{
    eg_expr gates = VECTOR(1, 2, 3, 4, 5, 6, 7, 8);
    eg_expr cell = INPUT(eg_batched(EG_SHAPE(2), 2), 100, -100, 0, 1000);
    CHECK_VALUE(eg_lstm_cell(cell, gates), 307, -384, 7, 4016);
    CHECK_VALUE(eg_lstm_output(cell, gates), 5, -6, 0, 6);
    CHECK_VALUE(eg_vjp(eg_lstm_cell(cell, gates), gates, VECTOR(1)), 14, 16, 100, 900, 0, 0, 2, 4);
}

static void leading_axes_are_like_a_batch(void)
{
    struct step step = random_step();
    const float *want = value_of(eg_lstm_cell(step.h, gates_of(step)));
    step.x = eg_reshape(step.x, EG_SHAPE(BATCH, 1, INPUTS));
    step.h = eg_reshape(step.h, EG_SHAPE(BATCH, 1, CELLS));
    eg_expr cell = eg_lstm_cell(step.h, gates_of(step));
    CHECK_SHAPE(cell, "{3,1,2}");
    CHECK(has_value(cell, want, eg_count_of(cell)));
    step.x = random_input(eg_batched(EG_SHAPE(INPUTS), 0));
    CHECK_SHAPE(eg_lstm_output(step.h, gates_of(step)), "{3,1,2} batch 0");
}

static void two_steps_have_second_derivatives(void)
{
    struct step step = random_step();
    eg_expr cell = random_input(EG_SHAPE(CELLS));
    for (int time = 0; time < 2; time++) {
        eg_expr gates = gates_of(step);
        cell = eg_lstm_cell(cell, gates);
        step.h = eg_lstm_output(cell, gates);
    }
    CHECK_OK(eg_check_gradients(step.h, NULL));
    CHECK_OK(eg_check_gradients(eg_vjp(step.h, step.state_weights, step.h), NULL));
}

#define CHECK_REFUSED(x, part) CHECK_ERROR(x, EG_INVALID_ARGUMENT, part)

static void bad_arguments_are_named(void)
{
    const struct step s = random_step();
    CHECK_REFUSED(eg_lstm_gates(s.x, s.h, s.state_weights, s.state_weights, s.bias),
                  "lstm_gates: input_weights has shape {8,2}, but must have {8,5}");
    CHECK_REFUSED(eg_lstm_gates(s.x, s.h, s.input_weights, s.bias, s.bias),
                  "lstm_gates: state_weights has shape {8}");
    CHECK_REFUSED(eg_lstm_gates(s.x, s.h, s.input_weights, s.state_weights, s.h),
                  "lstm_gates: bias has shape {2}");
    eg_expr scalar = INPUT(EG_SCALAR, 1);
    CHECK_REFUSED(eg_lstm_gates(s.x, scalar, s.input_weights, s.state_weights, s.bias),
                  "lstm_gates: h is a scalar");
    CHECK_REFUSED(eg_lstm_cell(s.x, s.bias), "lstm_cell: cell has shape {5}");
    CHECK_REFUSED(eg_lstm_output(scalar, scalar), "lstm_output: cell has shape {}");
}

const struct test tests[] = {
    TEST(gates_match_a_plain_loop),
    TEST(noisy_weights_keep_their_products),
    TEST(inputs_may_be_joined_and_dropped),
    TEST(infinite_sums_saturate),
    TEST(the_cell_and_the_output_take_their_blocks),
    TEST(leading_axes_are_like_a_batch),
    TEST(two_steps_have_second_derivatives),
    TEST(bad_arguments_are_named),
    {0},
};
