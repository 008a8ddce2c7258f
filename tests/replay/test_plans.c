/* Plans of expressions: what varies from run to run, what is refused, and bad indices. */
#include "plans.h"

static eg_expr layers(eg_expr x, eg_expr weights)
{
    for (int i = 0; i < 3; i++)
        x = eg_tanh(eg_matmul(x, weights));
    return x;
}

static void runs_see_new_inputs_and_new_weights(void)
{
    enum { SIDE = 48, AREA = SIDE * SIDE };
    const eg_shape square = EG_SHAPE(SIDE, SIDE);
    eg_parameter *weights;
    CHECK_OK(eg_parameter_new(device, "weights", square, random_floats(AREA, -1, 1), &weights));
    eg_plan *plan = new_plan();
    const eg_expr x = eg_plan_input(plan, square), left = eg_plan_input(plan, square);
    const eg_expr y = layers(layers(x, eg_use(eg_plan_graph(plan), weights)), left);
    CHECK_OK(eg_plan_record(plan, &y, 1));
    for (int run = 0; run < 6; run++) {
        const float *data = random_floats(2 * (size_t)AREA, -1, 1);
        if (run == 2)
            CHECK_OK(eg_parameter_write(weights, random_floats(AREA, -1, 1), AREA));
        if (run == 4)
            CHECK_OK(eg_parameter_convert(weights, EG_BFLOAT16));
        CHECK_OK(eg_plan_set(plan, x, data, AREA));
        CHECK_OK(eg_plan_set(plan, left, data + AREA, AREA));
        CHECK_OK(eg_plan_run(plan));
        CHECK(replays_as(plan, y,
                         layers(layers(eg_input(graph, square, data), eg_use(graph, weights)),
                                eg_input(graph, square, data + AREA))));
    }
    eg_parameter_free(weights);
    CHECK_OK(eg_plan_run(plan));
    eg_plan_free(plan);
}

static void parameters_that_shared_a_buffer_may_part(void)
{
    eg_parameter *a, *b;
    CHECK_OK(eg_parameter_new(device, "a", EG_SHAPE(2), FLOATS(1, 2), &a));
    CHECK_OK(eg_parameter_new(device, "b", EG_SHAPE(2), NULL, &b));
    CHECK_OK(eg_parameter_assign(b, eg_use(graph, a)));
    eg_plan *plan = new_plan();
    eg_graph *in = eg_plan_graph(plan);
    const eg_expr outputs[] = {eg_sub(eg_use(in, a), eg_use(in, b)), eg_use(in, a)};
    CHECK_OK(eg_plan_record(plan, outputs, 2));
    CHECK_OK(eg_parameter_write(b, FLOATS(10, 20), 2));
    CHECK_OK(eg_plan_run(plan));
    CHECK_OK(eg_parameter_write(a, FLOATS(0, 0), 2));
    CHECK(replays_as(plan, outputs[0], VECTOR(-9, -18)));
    CHECK(replays_as(plan, outputs[1], VECTOR(1, 2)));
    eg_plan_free(plan);
    eg_parameter_free(a);
    eg_parameter_free(b);
}

/* Long enough for the CPU's strips and threads. */
static void large_rows_and_their_gradients_replay(void)
{
    enum { ROWS = 96, LENGTH = 1000, ALL = ROWS * LENGTH };
    eg_plan *plan = new_plan();
    const eg_expr x = eg_plan_input(plan, EG_SHAPE(ROWS, LENGTH));
    const eg_expr y = eg_softmax(eg_softmax(x, 1), 1), outputs[] = {y, eg_vjp(y, x, x)};
    CHECK_OK(eg_plan_record(plan, outputs, 2));
    for (int run = 0; run < 2; run++) {
        const float *data = random_floats(ALL, -3, 3);
        CHECK_OK(eg_plan_set(plan, x, data, ALL));
        CHECK_OK(eg_plan_run(plan));
        const eg_expr plain_x = eg_input(graph, EG_SHAPE(ROWS, LENGTH), data);
        const eg_expr plain_y = eg_softmax(eg_softmax(plain_x, 1), 1);
        CHECK(replays_as(plan, y, plain_y));
        CHECK(replays_as(plan, outputs[1], eg_vjp(plain_y, plain_x, plain_x)));
    }
    eg_plan_free(plan);
}

static eg_expr fading(eg_expr x, eg_expr factors)
{
    for (int i = 0; i < 5; i++)
        x = eg_mul(x, factors);
    return x;
}

/* The CPU multiplies tiny numbers in another way. Zeros meet infinities in the gradient. */
static void products_fade_into_subnormals_alike(void)
{
    enum { FEW = 37 };
    const eg_shape shape = EG_SHAPE(FEW);
    eg_plan *plan = new_plan();
    const eg_expr x = eg_plan_input(plan, shape), factors = eg_plan_input(plan, shape);
    const eg_expr y = fading(x, factors), outputs[] = {y, eg_vjp(y, x, x)};
    CHECK_OK(eg_plan_record(plan, outputs, 2));
    for (int run = 0; run < 20; run++) {
        float *tiny = random_floats(FEW, -0x1p-118F, 0x1p-118F),
              *by = random_floats(FEW, -0.3F, 0.3F);
        tiny[run] = -0.0F;
        by[run] = by[run + 1] = INFINITY;
        CHECK_OK(eg_plan_set(plan, x, tiny, FEW));
        CHECK_OK(eg_plan_set(plan, factors, by, FEW));
        CHECK_OK(eg_plan_run(plan));
        const eg_expr plain_x = eg_input(graph, shape, tiny);
        const eg_expr plain_y = fading(plain_x, eg_input(graph, shape, by));
        CHECK(replays_as(plan, y, plain_y));
        CHECK(replays_as(plan, outputs[1], eg_vjp(plain_y, plain_x, plain_x)));
    }
    eg_plan_free(plan);
}

static void the_arena_holds_only_what_is_in_use(void)
{
    enum { LONG = 1 << 18, SUMS = 24 };
    eg_plan *plan = new_plan();
    eg_expr y = eg_plan_input(plan, EG_SHAPE(LONG));
    for (int i = 0; i < SUMS; i++)
        y = eg_cumsum(y, 0);
    eg_device_trim(device);
    const uint64_t before = counted(EG_BYTES_HELD), commands = counted(EG_COMMANDS);
    CHECK_OK(eg_plan_record(plan, &y, 1));
    CHECK(counted(EG_BYTES_HELD) - before < UINT64_C(3) * LONG * 8);
    CHECK(counted(EG_COMMANDS) == commands);
    eg_plan_free(plan);
}

static eg_expr noisy(eg_graph *in, eg_random *randoms)
{
    const eg_expr noise = eg_random_normal(in, EG_SHAPE(37), 0, 1, &randoms[0]);
    return eg_dropout(eg_dropout(noise, 0.5F, EG_NO_AXES, &randoms[1]), 0.1F, EG_NO_AXES, randoms);
}

static void draws_follow_their_generators(void)
{
    eg_random randoms[] = {{.seed = 3, .counter = 5}, {.seed = 3, .counter = 5}}, plain[2];
    memcpy(plain, randoms, sizeof plain);
    eg_plan *plan = new_plan();
    const eg_expr y = noisy(eg_plan_graph(plan), eg_plan_random(plan, randoms, 2));
    CHECK(!eg_plan_random(plan, randoms + 1, 1) && strstr(eg_last_error(), "already"));
    CHECK_OK(eg_plan_record(plan, &y, 1));
    for (int run = 0; run < 4; run++) {
        if (run == 2)
            randoms[1] = plain[1] = (eg_random){UINT64_MAX, 7, UINT64_MAX - 3};
        CHECK(memcmp(randoms, plain, sizeof plain) == 0);
        CHECK_OK(eg_plan_run(plan));
        CHECK(replays_as(plan, y, noisy(graph, plain)));
    }
    eg_plan_free(plan);
}

static eg_expr picked(eg_expr table, eg_expr rows, eg_expr labels)
{
    return eg_cross_entropy_ignoring(eg_take(table, 0, rows), labels, -100);
}

static void a_bad_index_stops_later_runs_until_it_is_reported(void)
{
    enum { TAKEN = 70 };
    const float *values = random_floats(15, -1, 1);
    int32_t rows[TAKEN] = {4, 2}, labels[TAKEN] = {2, -100, 1};
    eg_random random = {.seed = 1};
    eg_plan *plan = new_plan();
    const eg_expr row_input = eg_plan_input_indices(plan, eg_batched(EG_SCALAR, TAKEN));
    const eg_expr label_input = eg_plan_input_indices(plan, eg_batched(EG_SCALAR, TAKEN));
    const eg_expr y =
        picked(eg_input(eg_plan_graph(plan), EG_SHAPE(5, 3), values), row_input, label_input);
    const eg_expr outputs[] = {y, eg_noise(y, 1, eg_plan_random(plan, &random, 1)), row_input};
    CHECK_OK(eg_plan_record(plan, outputs, 3));
    CHECK_OK(eg_plan_set_indices(plan, label_input, labels, TAKEN));

    uint64_t after_first = 0;
    for (int run = 0; run < 4; run++) {
        rows[40] = run == 1 ? 5 : run == 2 ? -1 : 0;
        CHECK_OK(eg_plan_set_indices(plan, row_input, rows, TAKEN));
        CHECK_OK(eg_plan_run(plan));
        after_first = run == 0 ? random.counter : after_first;
    }
    float results[TAKEN];
    CHECK_FAILS(eg_plan_read(plan, y, results, TAKEN), EG_INVALID_ARGUMENT,
                "the last 3 runs changed nothing: take: index 5 is out of range for size 5");
    CHECK(random.counter == after_first && after_first > 0);
    CHECK_OK(eg_plan_wait(plan));
    CHECK_FAILS(eg_plan_read(plan, y, results, TAKEN), EG_INVALID_ARGUMENT, "its last run failed");

    CHECK_OK(eg_plan_run(plan));
    int32_t read[TAKEN];
    CHECK_OK(eg_plan_read_indices(plan, row_input, read, TAKEN));
    CHECK(memcmp(read, rows, sizeof rows) == 0);
    CHECK(replays_as(plan, y,
                     picked(eg_input(graph, EG_SHAPE(5, 3), values),
                            eg_input_indices(graph, eg_batched(EG_SCALAR, TAKEN), rows),
                            eg_input_indices(graph, eg_batched(EG_SCALAR, TAKEN), labels))));

    labels[TAKEN - 1] = INT32_MIN;
    CHECK_OK(eg_plan_set_indices(plan, label_input, labels, TAKEN));
    CHECK_OK(eg_plan_run(plan));
    CHECK_FAILS(eg_plan_wait(plan), EG_INVALID_ARGUMENT,
                "cross_entropy_ignoring: index -2147483648 is out of range for size 3");
    eg_plan_free(plan);
}

static void an_error_that_nobody_waits_for_is_reported_in_time(void)
{
    eg_plan *plan = new_plan();
    const eg_expr index = eg_plan_input_indices(plan, EG_SCALAR);
    const eg_expr y = eg_take(eg_input(eg_plan_graph(plan), EG_SHAPE(1), FLOATS(1)), 0, index);
    CHECK_OK(eg_plan_record(plan, &y, 1));
    CHECK_OK(eg_plan_set_indices(plan, index, INTS(1), 1));
    int runs = 0;
    while (runs < 2000 && eg_plan_run(plan) == EG_OK)
        runs++;
    CHECK(runs == 1024 && strstr(eg_last_error(), "the last 1024 runs changed nothing"));
    eg_plan_free(plan);
}

static void check_refusal(eg_plan *plan, eg_expr output, const char *part)
{
    CHECK_FAILS(eg_plan_record(plan, &output, 1), EG_UNAVAILABLE, part);
    CHECK(strstr(eg_last_error(), "cannot be replayed") != NULL);
}

static void what_cannot_be_replayed_is_refused_by_name(void)
{
    eg_plan *plan = new_plan();
    const eg_expr x = eg_plan_input(plan, EG_SHAPE(2, 2)), y = eg_neg(x);
    eg_random own = {.seed = 1};
    check_refusal(plan, eg_inverse(x), "inverse");
    check_refusal(plan, eg_neg(eg_logdet(y)), "logdet");
    check_refusal(plan, eg_dropout(x, 0.5F, EG_NO_AXES, &own), "eg_plan_random");
    CHECK_OK(eg_graph_watch(eg_plan_graph(plan), EG_WATCH_NAN));
    check_refusal(plan, y, "debug mode");
    CHECK_OK(eg_graph_watch(eg_plan_graph(plan), 0));

    CHECK_OK(eg_plan_record(plan, &y, 1));
    CHECK_OK(eg_plan_set(plan, x, FLOATS(1, 2, 3, 4), 4));
    CHECK_OK(eg_plan_run(plan));
    CHECK(replays_as(plan, y, VECTOR(-1, -2, -3, -4)));
    eg_plan_free(plan);
}

static void misuse_is_an_error(void)
{
    const eg_status bad = EG_INVALID_ARGUMENT;
    float out[2];
    eg_plan *plan = new_plan();
    eg_graph *in = eg_plan_graph(plan);
    const eg_mark mark = eg_graph_checkpoint(in);
    const eg_expr x = eg_plan_input(plan, EG_SHAPE(2)), y = eg_neg(x), other = VECTOR(1, 2);
    const eg_expr indices = eg_plan_input_indices(plan, EG_SHAPE(0));
    CHECK_FAILS(eg_read(y, out, 2), bad, "belongs to a plan");
    CHECK_FAILS(eg_backward(eg_sum(y, EG_ALL_AXES)), bad, "belongs to a plan");
    CHECK_FAILS(eg_graph_revert(in, mark), bad, "belongs to a plan");
    eg_graph_clear(in);
    eg_graph_free(in);
    CHECK_FAILS(eg_plan_run(plan), bad, "has not been recorded");
    CHECK_FAILS(eg_plan_read(plan, y, out, 2), bad, "not recorded as an output");
    CHECK_FAILS(eg_plan_record(plan, &other, 1), bad, "plan's graph");
    CHECK_FAILS(eg_plan_record(plan, NULL, 0), bad, "at least one output");
    CHECK_FAILS(eg_plan_record(plan, NULL, 1), bad, "NULL");
    CHECK_FAILS(eg_plan_record_training(plan, NULL, y, NULL, 0), bad, "trainer is NULL");

    CHECK_OK(eg_plan_record(plan, &y, 1));
    CHECK_FAILS(eg_plan_record(plan, &y, 1), bad, "has been recorded");
    CHECK_ERROR(eg_plan_input(plan, EG_SCALAR), bad, "has been recorded");
    CHECK_FAILS(eg_plan_run(plan), bad, "of shape {2}, has not been set");
    CHECK_FAILS(eg_plan_read(plan, y, out, 2), bad, "has not run");
    CHECK_FAILS(eg_plan_set(plan, y, out, 2), bad, "eg_plan_input");
    CHECK_FAILS(eg_plan_set(plan, other, out, 2), bad, "plan's graph");
    CHECK_FAILS(eg_plan_set(plan, x, out, 3), bad, "plan_set");
    CHECK_FAILS(eg_plan_set(plan, x, NULL, 2), bad, "NULL");
    CHECK_FAILS(eg_plan_set(plan, indices, out, 0), bad, "indices");
    CHECK_FAILS(eg_plan_set_indices(plan, x, INTS(1, 2), 2), bad, "indices");
    CHECK_FAILS(eg_plan_read(plan, x, out, 2), bad, "not recorded as an output");
    eg_plan_free(plan);
    CHECK_ERROR(y, EG_STALE, "");

    CHECK_FAILS(eg_plan_new(NULL, &plan), bad, "device is NULL");
    CHECK_FAILS(eg_plan_run(NULL), bad, "NULL");
    CHECK_FAILS(eg_plan_wait(NULL), bad, "NULL");
    CHECK_FAILS(eg_plan_set(NULL, other, out, 2), bad, "NULL");
    CHECK_ERROR(eg_plan_input(NULL, EG_SCALAR), bad, "NULL");
    CHECK(!plan && !eg_plan_graph(NULL) && !eg_plan_random(NULL, NULL, 1) &&
          !eg_plan_cache(NULL, NULL));
    eg_plan_free(NULL);
}

const struct test tests[] = {TEST(runs_see_new_inputs_and_new_weights),
                             TEST(parameters_that_shared_a_buffer_may_part),
                             TEST(large_rows_and_their_gradients_replay),
                             TEST(products_fade_into_subnormals_alike),
                             TEST(the_arena_holds_only_what_is_in_use),
                             TEST(draws_follow_their_generators),
                             TEST(a_bad_index_stops_later_runs_until_it_is_reported),
                             TEST(an_error_that_nobody_waits_for_is_reported_in_time),
                             TEST(what_cannot_be_replayed_is_refused_by_name),
                             TEST(misuse_is_an_error),
                             {0}};
